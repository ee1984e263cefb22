//! Finds a post's earliest repost by a source, from the smaller of its reposters and the sources.

use std::{future::ready, pin::pin};

use fanline_shared::Result;
use futures_util::TryStreamExt;

use super::walk::Walk;
use crate::{
    cache::FIRST_REPOSTS,
    domain::{Entry, LivePost, Place, Reaction, ReactionKind::Repost},
    store::{self, reactions::Reactor},
};

impl Walk<'_> {
    pub(super) async fn first_repost(&self, live: &LivePost) -> Result<Option<Entry>> {
        let (views, post) = (&self.viewer.feed.views, live.post.id);
        let earliest = views.first_reposts.get(post).await?;
        let mut first = self.first_source(&earliest);
        if first.is_none() && earliest.len() == FIRST_REPOSTS {
            first = if live.counts.reposts < self.viewer.reader.follows.len() as i64 {
                self.read_on(live, earliest.last().copied()).await?
            } else {
                self.ask_each_source(live).await?
            };
        }
        Ok(first.map(|(time, actor)| Entry { place: Place { time, post }, actor }))
    }

    async fn read_on(&self, live: &LivePost, after: Option<Reactor>) -> Result<Option<Reactor>> {
        let db = &self.viewer.feed.db;
        let parts = store::reactions::reposts(db.readers(), live.post.id, after);
        db.in_turn(pin!(parts.try_filter_map(|part| ready(Ok(self.first_source(&part))))).try_next()).await
    }

    async fn ask_each_source(&self, live: &LivePost) -> Result<Option<Reactor>> {
        let sources = self.sources();
        let reposts: Vec<_> =
            sources.iter().map(|&user| Reaction { user, kind: Repost, post: live.post.place() }).collect();
        let times = self.viewer.feed.views.reactions.get_many(&reposts).await?;
        Ok(times.into_iter().zip(&*sources).filter_map(|(time, &user)| Some((time?, user))).min())
    }

    fn first_source(&self, reposts: &[Reactor]) -> Option<Reactor> {
        reposts.iter().copied().find(|&(_, user)| self.is_source(user))
    }
}
