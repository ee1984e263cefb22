//! The in-process views of the feed's log, and how each change reaches them.

use std::sync::Arc;

use fanline_shared::{
    Micros, PostId, Result, Settings, Tasks, UserId,
    exact_cache::{ExactCache, Value},
    log::{Position, Record},
    sql::Database,
    tail::View,
};
use foldhash::HashMap;
use parking_lot::RwLock;

use super::{
    Deletions, Watchers,
    recent::{Logged, Recent},
};
use crate::{
    domain::{Account, Change, Delivery, Entry, LivePost, Place, Post, Reaction, ReactionKind, Reader, Window},
    store::{self, reactions::Reactor},
};

/// A user's likes are one value, since a cache by user and post would miss on every new post. So are their reposts.
const REACTIONS_PER_USER: usize = 256;
/// A list of this length may have been cut off.
pub const FIRST_REPOSTS: usize = 256;

pub struct FeedViews {
    pub posts: ExactCache<PostId, Option<LivePost>>,
    pub outboxes: ExactCache<UserId, Arc<Window>>,
    pub accounts: ExactCache<UserId, Account>,
    /// The highest posts that a user has reacted to, for each [`ReactionKind`].
    pub reacted: [ExactCache<UserId, Arc<Window>>; 2],
    /// Oldest first.
    pub first_reposts: ExactCache<PostId, Arc<Vec<Reactor>>>,
    /// When a reaction was made, for what the two above do not reach.
    pub reactions: ExactCache<Reaction, Option<Micros>>,
    pub recent: RwLock<Recent>,
    /// The entries that were taken out lately.
    pub removed: RwLock<Recent>,
    /// Each actor's highest pulled entry, live or not.
    pulled: RwLock<HashMap<UserId, Place>>,
    watchers: Arc<Watchers>,
    deletions: Deletions,
    db: Database,
}

impl FeedViews {
    pub fn spawn(
        db: Database,
        delivery: Delivery,
        watchers: Arc<Watchers>,
        deletions: Deletions,
        settings: &Settings,
        tasks: &mut Tasks,
    ) -> Self {
        let (readers, share) = (db.readers(), |percent| settings.cache_share(percent));
        let sized = (readers.clone(), delivery.outbox_entries());
        let reacted =
            [("likes", 7, ReactionKind::Like), ("reposts", 3, ReactionKind::Repost)].map(|(name, percent, kind)| {
                ExactCache::spawn(
                    name,
                    share(percent),
                    tasks,
                    (readers.clone(), kind),
                    |(db, kind), users| async move {
                        Ok(in_arcs(store::reactions::of_users(&db, kind, &users, REACTIONS_PER_USER).await?))
                    },
                )
            });
        Self {
            posts: ExactCache::spawn("posts", share(40), tasks, readers.clone(), |db, ids| async move {
                store::posts::live(&db, &ids).await
            }),
            outboxes: ExactCache::spawn("outboxes", share(12), tasks, sized, |(db, capacity), actors| async move {
                Ok(in_arcs(store::entries::outboxes(&db, &actors, capacity).await?))
            }),
            accounts: ExactCache::spawn("accounts", share(2), tasks, readers.clone(), |db, users| async move {
                let found = store::accounts::load(&db, users.clone()).await?;
                Ok(users.iter().map(|user| found.get(user).copied().unwrap_or_default()).collect())
            }),
            first_reposts: ExactCache::spawn("first_reposts", share(3), tasks, readers.clone(), |db, ids| async move {
                Ok(in_arcs(store::reactions::first_reposts(&db, &ids, FIRST_REPOSTS).await?))
            }),
            reactions: ExactCache::spawn("reactions", share(3), tasks, readers.clone(), |db, keys| async move {
                let found = store::reactions::existing(&db, &keys).await?;
                Ok(keys.iter().map(|key| found.get(key).copied()).collect())
            }),
            reacted,
            recent: RwLock::default(),
            removed: RwLock::default(),
            pulled: RwLock::default(),
            watchers,
            deletions,
            db,
        }
    }

    /// Those whom the reader follows who have a pulled entry at or above `floor`.
    pub fn pulled_follows(&self, reader: &Reader, floor: Place) -> Vec<UserId> {
        let pulled = self.pulled.read();
        if pulled.len() < reader.follows.len() {
            pulled.iter().filter(|&(&id, &top)| top >= floor && reader.follows(id)).map(|(&id, _)| id).collect()
        } else {
            reader.follows.iter().copied().filter(|id| pulled.get(id).is_some_and(|&top| top >= floor)).collect()
        }
    }

    fn add_entry(&self, entry: Entry, pulled: bool, position: Position) {
        self.outboxes.update(entry.actor, |outbox| Arc::make_mut(outbox).insert(entry));
        if pulled {
            let mut pulled = self.pulled.write();
            let top = pulled.entry(entry.actor).or_default();
            *top = entry.place.max(*top);
        } else {
            self.recent.write().push(Logged { position, entry });
        }
        self.watchers.tell_of_entry(entry.actor);
    }

    fn remove_entry(&self, entry: Entry, position: Position) {
        self.outboxes.invalidate(entry.actor);
        self.removed.write().push(Logged { position, entry });
    }

    fn add_reaction(&self, reaction: Reaction, time: Micros) {
        let Reaction { user, kind, post } = reaction;
        self.reactions.invalidate(reaction);
        self.reacted[kind as usize]
            .update(user, |posts| Arc::make_mut(posts).insert(Entry { place: post, actor: user }));
        if kind == ReactionKind::Repost {
            self.first_reposts.update(post.post, |first| {
                if first.len() < FIRST_REPOSTS && first.last() < Some(&(time, user)) {
                    Arc::make_mut(first).push((time, user));
                }
            });
        }
    }

    fn remove_reaction(&self, reaction: Reaction) {
        let Reaction { user, kind, post } = reaction;
        self.reactions.invalidate(reaction);
        self.reacted[kind as usize].update(user, |posts| Arc::make_mut(posts).remove(post));
        if kind == ReactionKind::Repost {
            self.first_reposts.invalidate(post.post);
        }
    }
}

impl View<Change> for FeedViews {
    async fn restart(&self, position: Position) -> Result<()> {
        let pulled = store::entries::pulled(self.db.readers()).await?;
        *self.pulled.write() = pulled;
        *self.recent.write() = Recent::after(position);
        *self.removed.write() = Recent::after(position);
        self.posts.clear();
        self.outboxes.clear();
        self.accounts.clear();
        self.reacted.iter().for_each(ExactCache::clear);
        self.first_reposts.clear();
        self.reactions.clear();
        self.deletions.suspect();
        self.watchers.forget_deletes();
        self.watchers.tell_everyone();
        Ok(())
    }

    fn apply(&self, record: &Record<Change>) {
        for change in &record.changes {
            match *change {
                Change::Published { entry, pulled, .. } => {
                    self.posts.invalidate(entry.place.post);
                    self.add_entry(entry, pulled, record.position);
                }
                Change::Updated(entry) => self.posts.invalidate(entry.place.post),
                Change::Deleted { entry, was_reposted, .. } => {
                    self.posts.invalidate(entry.place.post);
                    self.remove_entry(entry, record.position);
                    self.watchers.tell_of_delete(entry, record.position.time, was_reposted);
                }
                Change::Reacted { reaction, time, pulled, .. } => {
                    self.add_reaction(reaction, time);
                    if let Some(entry) = reaction.entry(time) {
                        self.add_entry(entry, pulled, record.position);
                    }
                }
                Change::Unreacted { reaction, time, .. } => {
                    self.remove_reaction(reaction);
                    if let Some(entry) = reaction.entry(time) {
                        self.remove_entry(entry, record.position);
                    }
                }
                Change::Counts(post, counts) => self.posts.update(post, |cached| {
                    if let Some(live) = cached {
                        live.counts = counts;
                    }
                }),
                Change::Account(user, account) => self.accounts.update(user, |cached| *cached = account),
                Change::MarkedRead(_) | Change::UserErased(_) => {}
            }
        }
    }
}

fn in_arcs<T>(values: Vec<T>) -> Vec<Arc<T>> {
    values.into_iter().map(Arc::new).collect()
}

impl Value for LivePost {
    fn heap_bytes(&self) -> usize {
        self.post.heap_bytes()
    }
}

impl Value for Post {
    fn heap_bytes(&self) -> usize {
        size_of::<(usize, usize)>() + self.content.0.len()
    }
}

impl Value for Window {
    fn heap_bytes(&self) -> usize {
        self.allocated_bytes()
    }
}

impl Value for Account {}
