//! Live feeds. A stream sleeps until its bell rings, and then reads what is new as a page would.

use std::{pin::pin, sync::Arc, time::Duration};

use fanline_shared::{Error, Micros, PostId, Result, UserId};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{sleep, timeout};

use super::{Feed, Staleness, viewer::Reached, walk::Walk};
use crate::{
    cache::Bell,
    domain::{Entry, Item, Place},
    store,
};

/// One post may wake every stream. Only so many read at once, which leaves room for pages.
pub const AT_ONCE: usize = 256;
/// So many of the largest items fit in a reply.
const ITEMS_PER_UPDATE: usize = 32;
const PAUSE: Duration = Duration::from_millis(10);
const RECHECK: Duration = Duration::from_secs(1);

pub struct Update {
    /// Oldest first.
    pub items: Vec<Item>,
    pub deleted: Vec<PostId>,
    /// Everything up to here has been sent.
    pub head: Place,
}

struct Watch {
    feed: Arc<Feed>,
    user: UserId,
    bell: Bell,
    head: Place,
    /// A follow that the bell does not listen for yet came after this time of the feed's log.
    follows_known_until: Micros,
    /// A walk goes newest first and a stream oldest first, so a backlog is cut into slices. These are their tops,
    /// lowest last.
    tops: Vec<Place>,
    deleted: Vec<Entry>,
}

impl Feed {
    pub async fn watch(
        self: Arc<Self>,
        user: UserId,
        newer_than: Option<Place>,
    ) -> Result<impl Stream<Item = Result<Update>> + use<>> {
        let mut bell = self.watchers.add(user);
        let viewer = self.viewer(Some(user), Staleness::default(), Reached::default()).await?;
        bell.listen(&viewer.reader, viewer.reached.feed)?;
        let head = newer_than.unwrap_or(Place::end_of(viewer.reached.feed));
        let greeting = newer_than.is_none().then(|| Ok(Update { items: Vec::new(), deleted: Vec::new(), head }));
        let (follows_known_until, tops) = (viewer.reached.feed, vec![Place::TOP]);
        let watch = Watch { feed: self.clone(), user, bell, head, follows_known_until, tops, deleted: Vec::new() };
        let updates = stream::try_unfold(watch, async |mut watch| Ok(Some((watch.next().await?, watch))));
        Ok(stream::iter(greeting).chain(updates))
    }

    async fn tell_of_deleted_repost(&self, post: Entry) -> Result<()> {
        let mut parts = pin!(store::reactions::reposts(self.db.readers(), post.post(), None));
        while let Some(reposts) = parts.try_next().await? {
            reposts.iter().for_each(|&(_, reposter)| self.watchers.tell_followers_of_delete(reposter, post));
        }
        Ok(())
    }
}

impl Watch {
    async fn next(&mut self) -> Result<Update> {
        loop {
            if self.tops.is_empty() {
                let news = self.bell.answer().await?;
                self.head = self.head.max(Place::end_of(news.quiet_until));
                self.follows_known_until = self.follows_known_until.max(news.quiet_until);
                (self.deleted, self.tops) = (news.deleted, vec![Place::TOP]);
            }
            let feed = self.feed.clone();
            let _turn = feed.watch_turns.acquire().await.map_err(|_| Error::stopping())?;
            // Boxed, so that an idle stream does not hold the room for a read.
            if let Some(update) = Box::pin(self.read_slice(&feed)).await? {
                return Ok(update);
            }
        }
    }

    /// Sends the lowest slice, or cuts it if it is too long.
    async fn read_slice(&mut self, feed: &Feed) -> Result<Option<Update>> {
        let mut walk = feed.walk(self.user, Staleness::default()).await?;
        self.bell.listen(&walk.viewer.reader, self.follows_known_until)?;
        self.follows_known_until = walk.viewer.reached.feed;
        let top = self.tops.pop().unwrap_or(Place::TOP).min(Place::end_of(walk.viewer.reached.feed));
        let mut found = walk.take(self.head.next()..top.next(), ITEMS_PER_UPDATE + 1, |_| true).await?.found;
        if let Some(one_too_many) = found.get(ITEMS_PER_UPDATE) {
            self.tops.extend([top, one_too_many.entry.place]);
            return Ok(None);
        }
        found.reverse();
        self.head = self.head.max(top);
        let (items, deleted) = (walk.viewer.items(found).await?, self.visible_deletes(&walk).await?);
        Ok((!items.is_empty() || !deleted.is_empty()).then_some(Update { items, deleted, head: self.head }))
    }

    async fn visible_deletes(&mut self, walk: &Walk<'_>) -> Result<Vec<PostId>> {
        let deleted = std::mem::take(&mut self.deleted);
        let authors: Vec<_> = deleted.iter().map(|post| post.actor).collect();
        let authors = self.feed.people.authors.get_many(&authors).await?;
        let was_shown = |(post, author): &(Entry, _)| {
            post.actor != self.user && !walk.mutes(post.actor) && walk.viewer.can_see(post.actor, author).is_ok()
        };
        Ok(deleted.into_iter().zip(authors).filter(was_shown).map(|(post, _)| post.post()).collect())
    }
}

/// While any stream is open, keeps the tail polling and does for all of them what a tail cannot wait for.
pub async fn run(feed: Arc<Feed>) {
    loop {
        feed.watchers.wait_for_one().await;
        let (mut moves, _keeps_the_graph_polled) = (feed.feed_tail.moves(), feed.graph_tail.moves());
        while !feed.watchers.is_empty() {
            let time = moves.borrow_and_update().time;
            // A follow that came before one of these posts rings its bell here.
            if feed.graph_tail.barrier().await.is_ok() {
                feed.watchers.set_rung_until(time);
            }
            for post in feed.watchers.take_deleted_reposts() {
                while feed.tell_of_deleted_repost(post).await.is_err() {
                    sleep(RECHECK).await;
                }
            }
            sleep(PAUSE).await;
            let _ = timeout(RECHECK, moves.changed()).await;
        }
    }
}
