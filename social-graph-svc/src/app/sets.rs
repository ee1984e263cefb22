//! Set operations. Each works from its smallest operand, and no long list of followers is ever loaded.

use fanline_shared::{Result, UserId, queue_for, visibility::can_see};
use futures_util::future::join_all;
use serde::Serialize;

use super::{Graph, Row};
use crate::{
    cache::FEW_FOLLOWERS,
    domain::{EdgeKind::Follow, List, Pair, intersection, union},
    store,
};

#[derive(Serialize)]
pub enum Set {
    Mutuals(UserId),
    CommonFollows(Vec<UserId>),
    CommonFollowers(Vec<UserId>),
    Union(Vec<UserId>),
    Difference(Pair),
    KnownFollowers(Pair),
}

impl Graph {
    /// Ascending.
    pub(super) async fn members(&self, set: &Set, viewer: Option<UserId>) -> Result<Vec<UserId>> {
        match *set {
            Set::Mutuals(user) => {
                self.visible(&[user], viewer).await?;
                self.followed_by_and_following(Some(user), &[user]).await
            }
            Set::CommonFollows(ref users) => self.common_follows(&self.visible(users, viewer).await?).await,
            Set::CommonFollowers(ref users) => {
                self.visible(users, viewer).await?;
                self.followed_by_and_following(None, users).await
            }
            Set::Union(ref users) => {
                self.visible(users, viewer).await?;
                Ok(union(&self.views.circles.get_many(users).await?))
            }
            Set::Difference(Pair { user, target }) => {
                self.visible(&[target], viewer).await?;
                let circles = self.views.circles.get_many(&[user, target]).await?;
                Ok(circles[1].follows.iter().copied().filter(|&id| id != user && !circles[0].follows(id)).collect())
            }
            Set::KnownFollowers(Pair { user, target }) => {
                // The user can see whom their own follows follow, so the target's privacy hides nothing here.
                can_see(self.rows(&[target], viewer).await?[0].sight(), false)?;
                self.followed_by_and_following(Some(user), &[target]).await
            }
        }
    }

    /// Those whom `follower` follows, if there is one, and who follow all the `targets`.
    pub(super) async fn followed_by_and_following(
        &self,
        follower: Option<UserId>,
        targets: &[UserId],
    ) -> Result<Vec<UserId>> {
        let followers = self.views.followers.get_many(targets).await?;
        if let Some(followers) = followers.into_iter().collect::<Option<Vec<_>>>() {
            let circle = self.views.circles.get_many(follower.as_slice()).await?;
            let lists =
                followers.iter().map(|list| list.as_slice()).chain(circle.iter().map(|circle| &*circle.follows));
            return Ok(intersection(&lists.collect::<Vec<_>>()));
        }
        let mut lists = Vec::new();
        for &target in targets {
            lists.push((self.views.users.get(target).await?.standing.follower_count, List::Incoming(target, Follow)));
        }
        if let Some(user) = follower {
            lists.push((self.views.users.get(user).await?.standing.following_count, List::Outgoing(user, Follow)));
        }
        lists.sort_unstable_by_key(|&(length, _)| length);
        let _turn = if lists[0].0 > FEW_FOLLOWERS as i64 { Some(queue_for(&self.heavy).await?) } else { None };
        let shortest_first: Vec<_> = lists.into_iter().map(|(_, list)| list).collect();
        self.db.in_turn(store::sets::intersection(self.db.readers(), &shortest_first)).await
    }

    async fn common_follows(&self, users: &[Row]) -> Result<Vec<UserId>> {
        if let Some(sets) = &self.sets {
            if let Some(members) = sets.intersection(users.iter().map(|row| (row.id, row.user.standing))).await {
                return Ok(members);
            }
            metrics::counter!("fanline_follow_set_misses_total").increment(1);
        }
        let circles = self.views.circles.get_many(&users.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
        if let Some(sets) = &self.sets {
            join_all(users.iter().zip(&circles).map(|(row, circle)| sets.store(row.id, circle))).await;
        }
        Ok(intersection(&circles.iter().map(|circle| &*circle.follows).collect::<Vec<_>>()))
    }
}
