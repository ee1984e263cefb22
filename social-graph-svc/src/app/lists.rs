//! Pages of users.

use std::{cmp::Reverse, time::Duration};

use fanline_shared::{Micros, Result, UserId, sql::Order, tail::Freshness};
use serde::{Deserialize, Serialize};

use super::{Graph, Row, Set};
use crate::{
    domain::{EdgeKind, List, Place, Standing},
    store,
};

#[derive(Serialize)]
pub enum Query {
    Following(UserId),
    Followers(UserId),
    Requests(UserId),
    Blocks(UserId),
    Mutes(UserId),
    Set(Set),
}

/// Where a walk goes on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cursor {
    after: Place,
    /// The log time that the previous page saw.
    seen: Micros,
}

pub struct Page {
    pub rows: Vec<Row>,
    pub total: usize,
    pub next: Option<Cursor>,
}

/// The next rows of a list, and its whole length.
type Slice = (Vec<Place>, usize);

impl Graph {
    pub async fn list(
        &self,
        query: &Query,
        viewer: Option<UserId>,
        cursor: Option<Cursor>,
        size: usize,
        max_staleness: Duration,
    ) -> Result<Page> {
        let not_before = cursor.map(|cursor| cursor.seen).unwrap_or_default();
        let seen = self.tail.pass(Freshness { max_staleness, not_before }).await?.time;
        let (after, limit) = (cursor.map(|cursor| cursor.after), size + 1);
        let edges = async |user, list: fn(_, _) -> List, kind, total: fn(Standing) -> i64| {
            let total = total(self.visible(&[user], viewer).await?[0].user.standing) as usize;
            let page = store::edges::page(self.db.readers(), list(user, kind), Order::NewestFirst, after, limit);
            Ok((self.db.in_turn(page).await?, total))
        };
        let slice: Result<Slice> = match *query {
            Query::Following(user) => edges(user, List::Outgoing, EdgeKind::Follow, |of| of.following_count).await,
            Query::Followers(user) => edges(user, List::Incoming, EdgeKind::Follow, |of| of.follower_count).await,
            Query::Requests(user) => edges(user, List::Incoming, EdgeKind::Request, |of| of.request_count).await,
            Query::Blocks(user) => edges(user, List::Outgoing, EdgeKind::Block, |of| of.block_count).await,
            Query::Mutes(user) => self.mutes(user, after, limit).await,
            Query::Set(ref set) => self.members(set, viewer).await.map(|members| ascending(&members, after, limit)),
        };
        let (places, total) = slice?;
        let ids: Vec<_> = places.iter().take(size).map(|place| place.other).collect();
        let next = (places.len() > size).then(|| Cursor { after: places[size - 1], seen });
        Ok(Page { rows: self.rows(&ids, viewer).await?, total, next })
    }

    /// Mutes expire with no write, so no stored count can be their total.
    async fn mutes(&self, user: UserId, after: Option<Place>, limit: usize) -> Result<Slice> {
        let (circle, now) = (self.views.circles.get(user).await?, Micros::now());
        let in_force = circle.mutes.iter().filter(|mute| mute.until > now);
        let mut places: Vec<_> = in_force.map(|mute| Place { time: mute.since, other: mute.target }).collect();
        let total = places.len();
        places.retain(|&place| after.is_none_or(|after| place < after));
        places.sort_unstable_by_key(|&place| Reverse(place));
        places.truncate(limit);
        Ok((places, total))
    }
}

fn ascending(members: &[UserId], after: Option<Place>, limit: usize) -> Slice {
    let left = &members[after.map_or(0, |after| members.partition_point(|&member| member <= after.other))..];
    (left.iter().take(limit).map(|&other| Place { time: Micros(0), other }).collect(), members.len())
}
