//! Fills a window with the entries of a reader's sources: from the inbox if it can, or else from their outboxes.

use fanline_shared::{Micros, Result, UserId};
use metrics::Counter;

use super::{Feed, walk::Walk};
use crate::{
    cache::Inbox,
    domain::{Place, Window},
    store,
};

/// Looking up a cached outbox costs about as much as passing over this many undelivered entries.
const ENTRIES_PER_OUTBOX: usize = 16;
const ALWAYS_SCANNED: usize = 4096;

/// What an inbox gave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    /// The window is filled, and the inbox goes on below it.
    Partial,
    /// The window is filled, down to the inbox's floor.
    Last,
    /// The window is untouched.
    Nothing,
}

pub struct Counters {
    from_inbox: Counter,
    from_outboxes: Counter,
}

impl Counters {
    pub fn new() -> Self {
        let pages = |source| metrics::counter!("fanline_first_pages_total", "source" => source);
        Self { from_inbox: pages("inbox"), from_outboxes: pages("outboxes") }
    }
}

/// The reader's follows version, the time to read down from, and how many entries.
type Question = (Micros, Micros, usize);

/// The top of an inbox, read while the barriers were being passed. An inbox may be read at any time, since its
/// watermark says what it lacks.
pub struct EarlyRead(Question, Option<Inbox>);

impl Feed {
    /// For a first window of this capacity.
    pub(super) async fn read_early(&self, user: UserId, capacity: usize) -> Option<EarlyRead> {
        let (version, limit) = (self.people.readers.cached(user)?.follows_version, entries_for(&Window::new(capacity)));
        let inbox = self.inboxes.as_ref()?.read(user, version, Micros::MAX, limit).await?;
        Some(EarlyRead((version, Micros::MAX, limit), inbox))
    }
}

/// One more for the last entry of the previous page, which shares the ceiling's time.
fn entries_for(window: &Window) -> usize {
    window.fetch_limit() + 1
}

impl Walk<'_> {
    /// `last` is what the inbox gave to the window above.
    pub(super) async fn fill(&mut self, window: &mut Window, last: Yield) -> Result<Yield> {
        let feed = self.viewer.feed;
        let wants_inbox = last == Yield::Partial && !self.viewer.reader.follows.is_empty();
        let inbox = if wants_inbox { self.fill_from_inbox(window).await? } else { Yield::Nothing };
        if inbox == Yield::Nothing {
            feed.fill_from_outboxes(&self.sources(), window).await?;
        }
        if self.filter.include_own {
            feed.fill_from_outboxes(&[self.user], window).await?;
        }
        if wants_inbox && window.ceiling() == Place::TOP {
            if inbox == Yield::Nothing { &feed.counters.from_outboxes } else { &feed.counters.from_inbox }.increment(1);
        }
        Ok(inbox)
    }

    /// Merges the inbox, what fan-out has not delivered yet, and the outboxes of sources whom it passes over.
    async fn fill_from_inbox(&mut self, window: &mut Window) -> Result<Yield> {
        let (feed, reader) = (self.viewer.feed, &self.viewer.reader);
        let Some(inboxes) = &feed.inboxes else { return Ok(Yield::Nothing) };
        let limit = entries_for(window) * self.follows_per_source();
        let read = match self.early_read.take() {
            Some(EarlyRead(asked, inbox)) if asked == (reader.follows_version, window.ceiling().time, limit) => {
                Some(inbox)
            }
            _ => inboxes.read(self.user, reader.follows_version, window.ceiling().time, limit).await,
        };
        let inbox = match read {
            Some(Some(inbox)) => inbox,
            Some(None) => {
                feed.rebuilds.request(self.user);
                return Ok(Yield::Nothing);
            }
            None => return Ok(Yield::Nothing),
        };
        let floor = inbox.entries.get(limit - 1).map(|last| last.place).or(inbox.floor).unwrap_or(Place::TOP);
        if floor >= window.ceiling() || feed.trusts(inbox.watermark).await != Ok(true) {
            return Ok(Yield::Nothing);
        }
        {
            let recent = feed.views.recent.read();
            // A tail that has started over since the barrier has not read everything again yet.
            if feed.feed_tail.position().is_none_or(|position| position.time < self.viewer.reached.feed) {
                return Ok(Yield::Nothing);
            }
            let worth_scanning = ALWAYS_SCANNED + ENTRIES_PER_OUTBOX * reader.follows.len();
            let Some(undelivered) = recent.since(inbox.watermark.feed).filter(|all| all.len() <= worth_scanning) else {
                return Ok(Yield::Nothing);
            };
            window.raise_floor(floor);
            let entries = inbox.entries.into_iter().chain(undelivered.map(|logged| logged.entry));
            window.extend(entries.filter(|entry| self.is_source(entry.actor)));
        }
        let mut pulled = feed.views.pulled_follows(reader, window.floor());
        pulled.retain(|&user| self.is_source(user));
        feed.fill_from_outboxes(&pulled, window).await?;
        Ok(if Some(window.floor()) > inbox.floor { Yield::Partial } else { Yield::Last })
    }
}

impl Feed {
    /// Asks SQL only about the actors whose cached outbox ends above the window's floor.
    pub(super) async fn fill_from_outboxes(&self, actors: &[UserId], window: &mut Window) -> Result<()> {
        let outboxes = self.views.outboxes.get_many(actors).await?;
        for outbox in &outboxes {
            window.draw_from(outbox);
        }
        let too_short = actors.iter().zip(&outboxes).filter(|(_, outbox)| outbox.floor() > window.floor());
        let too_short: Vec<_> = too_short.map(|(&actor, _)| actor).collect();
        if !too_short.is_empty() {
            self.db.in_turn(store::entries::fill(self.db.readers(), &too_short, window)).await?;
        }
        Ok(())
    }
}
