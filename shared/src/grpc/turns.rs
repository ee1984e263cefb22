//! Keeps few reads running at once, while the others that were admitted wait in order.
//!
//! The runtime has no priorities, so a connection or a barrier waits behind every read that can run.

use std::{pin::pin, time::Duration};

use tokio::{runtime::Handle, sync::Semaphore, time::timeout};

/// Enough to keep a thread busy while most of them wait for a store.
const PER_THREAD: usize = 128;
/// A read that takes longer is waiting for a slow store, and makes way for those that may not need it.
const LONGEST: Duration = Duration::from_millis(100);

pub struct Turns(Semaphore);

impl Turns {
    /// More calls are allowed for the sake of slow stores, so they get more turns too.
    pub fn new(max_calls: usize) -> Self {
        Self(Semaphore::new(PER_THREAD.max(max_calls / 8) * Handle::current().metrics().num_workers()))
    }

    pub async fn run<T>(&self, read: impl Future<Output = T>) -> T {
        let turn = self.0.acquire().await;
        let mut read = pin!(read);
        if let Ok(answer) = timeout(LONGEST, &mut read).await {
            return answer;
        }
        drop(turn);
        read.await
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future::pending};

    use futures_util::{future::join_all, poll};

    use super::*;

    #[tokio::test]
    async fn few_reads_start_at_once_and_the_next_gets_past_stuck_ones() {
        let (turns, started) = (Turns::new(1024), Cell::new(0));
        let stuck = async || {
            started.set(started.get() + 1);
            pending::<()>().await;
        };
        let mut reads = pin!(tokio::task::unconstrained(join_all((0..140).map(|_| turns.run(stuck())))));
        assert!(poll!(&mut reads).is_pending());
        assert_eq!(started.get(), PER_THREAD);
        tokio::select! {
            _ = reads => unreachable!(),
            answer = turns.run(async { "answer" }) => assert_eq!(answer, "answer"),
        }
    }
}
