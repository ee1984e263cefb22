//! Refuses a call on arrival if so many are ahead of it that it would miss its deadline.
//!
//! Otherwise a full queue that is longer than the deadline does all its work for callers who have gone. What is too long
//! is learnt from the calls that queued and were late, so nothing is refused while calls have time to spare.

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{Error, Result};

/// So few calls are not late because of one another, and they show when the trouble is over.
const ALWAYS_ADMITTED: u32 = 64;
/// A call is late past this part of its deadline. The rest is for its time in the connection, and for the slowest calls.
const LATE_AFTER: f64 = 0.8;
/// A call that queued for less than this part of its deadline was held up by a store, and a shorter queue would not help.
const PROMPT_WITHIN: f64 = 0.125;
/// The queue settles at the length at which this share of the calls is late.
const LATE_SHARE: f64 = 0.05;
/// How far the pace moves while the whole queue is served once.
const GAIN: f64 = 0.03;
const FORGET_AFTER: Duration = Duration::from_secs(5);

tokio::task_local!(static PLACE: Place);

/// The calls of one method that are in progress. Each method has its own, as it may wait for another store.
#[derive(Default)]
pub struct Backlog(Arc<Mutex<State>>);

/// Held until the call is answered or given up.
pub struct Place(Arc<Mutex<State>>, Call);

#[derive(Default)]
struct State {
    calls: u32,
    /// The seconds of deadline that a call needs for each one ahead of it.
    pace: f64,
    last_late: Option<Instant>,
}

struct Call {
    arrival: Instant,
    /// `None` until it has left the gate's queue.
    queued: Cell<Option<Duration>>,
    gave_up: Cell<bool>,
    ahead: u32,
    deadline: Option<f64>,
}

impl Backlog {
    pub fn join(&self, deadline: Option<Duration>) -> Option<Place> {
        let now = Instant::now();
        let call = self.0.lock().admit(deadline, now)?;
        Some(Place(self.0.clone(), call))
    }
}

impl Place {
    pub fn arrival(&self) -> Instant {
        self.1.arrival
    }

    pub fn during<T>(self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        PLACE.scope(self, work)
    }
}

/// The current call has left the gate's queue. Without this, all of its time counts as queueing, as a write's does.
pub fn start() {
    PLACE.with(|Place(_, call)| call.queued.set(Some(call.arrival.elapsed())));
}

/// Waits for a turn at something scarce, for at most half of the time that the current call has left. The other half is
/// for the turn, which a call that is about to be given up would spend for nothing.
pub async fn queue_for(turns: &Semaphore) -> Result<SemaphorePermit<'_>> {
    if let Ok(turn) = turns.try_acquire() {
        return Ok(turn);
    }
    let (turn, since) = (async { turns.acquire().await.map_err(|_| Error::stopping()) }, Instant::now());
    let Ok(Some(left)) = PLACE.try_with(|Place(_, call)| call.time_left(since)) else { return turn.await };
    let turn = timeout(left / 2, turn).await;
    PLACE.with(|Place(_, call)| {
        call.queued.update(|queued| queued.map(|time| time + since.elapsed()));
        call.gave_up.set(turn.is_err());
    });
    turn.map_err(|_| Error::overloaded())?
}

impl Call {
    fn time_left(&self, now: Instant) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.deadline?).saturating_sub(now - self.arrival))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let now = Instant::now();
        self.0.lock().finish(&self.1, now);
    }
}

impl State {
    fn admit(&mut self, deadline: Option<Duration>, now: Instant) -> Option<Call> {
        if self.last_late.take_if(|time| now - *time > FORGET_AFTER).is_some() {
            self.pace = 0.0;
        }
        let (ahead, deadline) = (self.calls, deadline.map(|time| time.as_secs_f64()));
        if ahead >= ALWAYS_ADMITTED && deadline.is_some_and(|time| time < f64::from(ahead) * self.pace) {
            return None;
        }
        self.calls += 1;
        Some(Call { arrival: now, queued: Cell::new(None), gave_up: Cell::new(false), ahead, deadline })
    }

    /// The pace is a moving average. It is `deadline / ahead`, which admits no more, when [`LATE_SHARE`] are late.
    fn finish(&mut self, call: &Call, now: Instant) {
        self.calls -= 1;
        let Some(deadline) = call.deadline else { return };
        let ahead = f64::from(call.ahead.max(ALWAYS_ADMITTED));
        let was_prompt = call.queued.get().is_some_and(|time| time.as_secs_f64() <= deadline * PROMPT_WITHIN);
        let is_slow = (now - call.arrival).as_secs_f64() >= deadline * LATE_AFTER;
        let is_late = (is_slow || call.gave_up.get()) && !was_prompt;
        if is_late {
            self.last_late = Some(now);
            if call.ahead < ALWAYS_ADMITTED {
                return;
            }
        }
        let sample = if is_late { deadline / ahead / LATE_SHARE } else { 0.0 };
        self.pace += (sample - self.pace) * GAIN / ahead;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const DEADLINE: Duration = Duration::from_millis(100);

    /// A queue of at most 1,024 calls, in steps of a millisecond.
    struct Server {
        state: State,
        queue: VecDeque<Call>,
        now: Instant,
    }

    impl Server {
        fn new() -> Self {
            Self { state: State::default(), queue: VecDeque::new(), now: Instant::now() }
        }

        /// Runs for two seconds, and returns how many calls were served in time and how many were refused.
        fn run(&mut self, arrivals: usize, capacity: usize, latency: Duration) -> (usize, usize) {
            let (mut in_time, mut refused) = (0, 0);
            for _ in 0..2000 {
                self.now += MS;
                for _ in 0..capacity {
                    let Some(call) = self.queue.pop_front_if(|call| self.now - call.arrival >= latency) else { break };
                    in_time += usize::from(self.now - call.arrival <= DEADLINE);
                    self.state.finish(&call, self.now);
                }
                for _ in 0..arrivals {
                    match (self.queue.len() < 1024).then(|| self.state.admit(Some(DEADLINE), self.now)).flatten() {
                        Some(call) => self.queue.push_back(call),
                        None => refused += 1,
                    }
                }
            }
            (in_time, refused)
        }
    }

    #[test]
    fn an_overloaded_queue_shrinks_until_its_calls_are_in_time() {
        for capacity in [1, 3, 8, 40] {
            let mut server = Server::new();
            server.run(5 * capacity, capacity, MS);
            for _ in 0..10 {
                let (in_time, _) = server.run(5 * capacity, capacity, MS);
                assert!(in_time >= 1900 * capacity, "{in_time} at {capacity}");
            }
        }
    }

    #[test]
    fn many_slow_calls_are_admitted_while_they_are_in_time_and_again_after_an_outage() {
        let mut server = Server::new();
        assert_eq!(server.run(10, 100, 75 * MS).1, 0);
        assert!(server.run(10, 100, DEADLINE).1 > 10_000);
        for _ in 0..3 {
            server.run(0, 100, MS);
        }
        assert_eq!(server.run(10, 100, 75 * MS).1, 0);
    }
}
