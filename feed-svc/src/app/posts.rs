//! Posts by id and by author, and reactions to them.

use fanline_shared::{Error, PostId, Reason, Result, UserId, sql::Order, visibility::can_see};
use serde::{Deserialize, Serialize};

use super::{Feed, Staleness, viewer::Reached};
use crate::{
    domain::{Author, Item, Outcome, Place, Post, ReactionKind, Window, Write},
    store::{self, reactions::Reactor},
};

/// Where a list goes on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ListCursor<P> {
    after: P,
    reached: Reached,
}

pub struct ListPage<R, P> {
    pub rows: Vec<R>,
    pub total: i64,
    pub next: Option<ListCursor<P>>,
}

impl Feed {
    pub async fn get_posts(&self, ids: &[PostId], viewer: Option<UserId>, staleness: Staleness) -> Result<Vec<Item>> {
        let viewer = self.viewer(viewer, staleness, Reached::default()).await?;
        let found = viewer.find(ids).await?;
        viewer.items(found.into_iter().flatten().collect()).await
    }

    pub async fn list_author_posts(
        &self,
        author: UserId,
        viewer: Option<UserId>,
        cursor: Option<ListCursor<Place>>,
        size: usize,
        staleness: Staleness,
    ) -> Result<ListPage<Item, Place>> {
        let viewer = self.viewer(viewer, staleness, cursor.map(|cursor| cursor.reached).unwrap_or_default()).await?;
        let profile = self.people.authors.get(author).await?;
        if profile.deleted {
            return Ok(ListPage { rows: Vec::new(), total: 0, next: None });
        }
        viewer.can_see(author, &profile)?;

        let (outbox, mut found) = (self.views.outboxes.get(author).await?, Vec::new());
        let mut window = Window::between(outbox.floor(), cursor.map_or(Place::TOP, |cursor| cursor.after), size + 1);
        window.draw_from(&outbox);
        loop {
            let posts = viewer.find(&window.posts()).await?;
            found.extend(
                window.entries().iter().zip(posts).filter_map(|(&entry, post)| post.filter(|post| post.entry == entry)),
            );
            let below = window.floor().min(window.ceiling());
            if found.len() > size || below <= Place::BOTTOM {
                break;
            }
            window = Window::between(Place::BOTTOM, below, size + 1);
            self.db.in_turn(store::entries::fill_with_posts(self.db.readers(), author, &mut window)).await?;
        }
        let count = found.len();
        let rows = viewer.page(found, size).await?;
        let next = rows
            .last()
            .filter(|_| rows.len() < count)
            .map(|last| ListCursor { after: last.place(), reached: viewer.reached });
        Ok(ListPage { rows, total: self.views.accounts.get(author).await?.post_count, next })
    }

    pub async fn list_likers(
        &self,
        (post, order): (PostId, Order),
        viewer: Option<UserId>,
        cursor: Option<ListCursor<Reactor>>,
        size: usize,
        staleness: Staleness,
    ) -> Result<ListPage<Author, Reactor>> {
        let viewer = self.viewer(viewer, staleness, cursor.map(|cursor| cursor.reached).unwrap_or_default()).await?;
        let (total, after) = (viewer.find_one(post).await?.live.counts.likes, cursor.map(|cursor| cursor.after));
        let likes = store::reactions::of_post(self.db.readers(), ReactionKind::Like, post, order, after, size + 1);
        let likes = self.db.in_turn(likes).await?;
        let users: Vec<_> = likes.iter().take(size).map(|&(_, user)| user).collect();
        let profiles = self.people.authors.get_many(&users).await?;
        let next = (likes.len() > size).then(|| ListCursor { after: likes[size - 1], reached: viewer.reached });
        Ok(ListPage { rows: profiles, total, next })
    }

    pub async fn react(&self, user: UserId, kind: ReactionKind, post: PostId) -> Result<Outcome> {
        self.catch_up_with_deletions().await?;
        let author_id = self.views.posts.get(post).await?.ok_or_else(Post::not_found)?.post.author;
        let author = self.people.authors.get(author_id).await?;
        // Both ends know of a block, and a crowd on one post should not each need a load.
        let sight = match self.people.readers.cached(user) {
            Some(reader) => reader.sight(user, author_id),
            None if author.is_private => self.people.readers.get(user).await?.sight(user, author_id),
            None => self.people.readers.get(author_id).await?.sight(author_id, user),
        };
        if author.deleted || can_see(sight, author.is_private).is_err() {
            return Err(Post::not_found());
        } else if author.is_private && kind == ReactionKind::Repost {
            return Err(Error::new(Reason::PrivateAccount, "a private account's posts cannot be reposted"));
        }
        self.writer.write(Write::React { user, post, kind }).await
    }
}
