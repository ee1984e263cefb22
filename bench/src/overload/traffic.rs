//! The calls of an overload. Each kind goes to one service, or the other would serve five times its share.

use fanline_proto::{feed::*, graph::*};
use fanline_tests::request;
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use super::light::{Encoded, Method};
use crate::world::{World, content};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of the 1,000 readers who follow most.
    Ranked,
    /// The pages, likes and publishes of the mix.
    Mix,
    Pages,
    Follows,
}

pub struct Traffic<'a> {
    /// Those who have read before.
    pub readers: Vec<i64>,
    kind: Kind,
    world: &'a World,
}

impl<'a> Traffic<'a> {
    pub fn new(kind: Kind, world: &'a World) -> Self {
        let mut readers = world.readers.clone();
        readers.sort_by_key(|&reader| std::cmp::Reverse(world.graph.follows(reader).len()));
        match kind {
            Kind::Ranked => readers.truncate(1000),
            Kind::Follows => readers.truncate(1),
            Kind::Mix | Kind::Pages => {}
        }
        Self { readers, kind, world }
    }

    pub fn page(&self, user_id: i64) -> Encoded {
        let order = if self.kind == Kind::Ranked { FeedOrder::Ranked } else { FeedOrder::Latest };
        Encoded::new(Method::GetFeed, &request!(GetFeedRequest { user_id, order: order.into() }))
    }

    pub fn draw(&self, rng: &mut StdRng) -> Encoded {
        let World { graph, history, .. } = self.world;
        let (reader, anyone) = (*self.readers.choose(rng).unwrap(), rng.random_range(graph.users()));
        match (self.kind, rng.random_range(0..98)) {
            (Kind::Mix, 0..5) => {
                let post_id = *history.newest(graph.follows(reader), 20).choose(rng).unwrap();
                Encoded::new(Method::Like, &LikeRequest { user_id: reader, post_id })
            }
            (Kind::Mix, 5..8) => {
                Encoded::new(Method::Publish, &request!(PublishRequest { author_id: anyone, content: Some(content()) }))
            }
            (Kind::Follows, _) => {
                let users = *graph.users().end();
                let target_id = 1 + (anyone + rng.random_range(0..users - 1)) % users;
                Encoded::new(Method::Follow, &FollowRequest { user_id: anyone, target_id })
            }
            _ => self.page(reader),
        }
    }
}
