//! People you may know.

use std::time::Duration;

use fanline_shared::{Result, UserId, queue_for, sql::Order};

use super::{Graph, Row};
use crate::{
    domain::{Candidate, Candidates, EdgeKind, List, may_suggest},
    store,
};

/// Of someone who follows more, only the newest follows are counted.
const MAX_FOLLOWS: usize = 5000;
const CIRCLES_AT_ONCE: usize = 256;
const MAX_VIA: usize = 3;

pub struct Suggestion {
    pub row: Row,
    pub shared: usize,
    pub via: Vec<UserId>,
}

impl Graph {
    /// Also tells whether some of the user's follows were left uncounted.
    pub async fn suggest(
        &self,
        user: UserId,
        min_shared: usize,
        size: usize,
        max_staleness: Duration,
    ) -> Result<(Vec<Suggestion>, bool)> {
        self.catch_up(max_staleness).await?;
        let own = self.views.circles.get(user).await?;
        let approximate = own.follows.len() > MAX_FOLLOWS;
        let follows = if approximate { &self.newest_follows(user).await? } else { &own.follows };

        let _turn = if follows.len() > 2 * CIRCLES_AT_ONCE { Some(queue_for(&self.heavy).await?) } else { None };
        let (mut candidates, mut circles) = (Candidates::default(), Vec::new());
        for some in follows.chunks(CIRCLES_AT_ONCE) {
            for circle in self.views.circles.get_many(some).await? {
                candidates.count(&circle);
                circles.push(circle);
                tokio::task::coop::consume_budget().await;
            }
        }

        let mut candidates = candidates.best_first(min_shared).filter(|of| of.user != user && !own.follows(of.user));
        let is_wanted = |row: &Row| row.relationship.is_some_and(|to| may_suggest(&row.user.standing, &to));
        let mut suggestions = Vec::new();
        while suggestions.len() < size {
            let next: Vec<Candidate> = candidates.by_ref().take(size).collect();
            if next.is_empty() {
                break;
            }
            let rows = self.rows(&next.iter().map(|candidate| candidate.user).collect::<Vec<_>>(), Some(user)).await?;
            for (row, Candidate { shared, .. }) in rows.into_iter().zip(next).filter(|(row, _)| is_wanted(row)) {
                let via = follows.iter().zip(&circles).filter(|(_, circle)| circle.follows(row.id));
                let via = via.map(|(&id, _)| id).take(MAX_VIA.min(shared)).collect();
                suggestions.push(Suggestion { row, shared, via });
            }
        }
        suggestions.truncate(size);
        Ok((suggestions, approximate))
    }

    /// Ascending.
    async fn newest_follows(&self, user: UserId) -> Result<Vec<UserId>> {
        let list = List::Outgoing(user, EdgeKind::Follow);
        let places =
            self.db.in_turn(store::edges::page(self.db.readers(), list, Order::NewestFirst, None, MAX_FOLLOWS)).await?;
        let mut follows: Vec<_> = places.into_iter().map(|place| place.other).collect();
        follows.sort_unstable();
        Ok(follows)
    }
}
