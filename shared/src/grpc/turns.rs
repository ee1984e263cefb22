//! Keeps few reads running at once, while the others that were admitted wait in order.
//!
//! The runtime has no priorities, so a connection or a barrier waits behind every read that can run.

use std::{pin::pin, time::Duration};

use tokio::{runtime::Handle, sync::Semaphore, time::timeout};

use crate::{Error, Result};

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

    /// Refuses a read that has waited a third of its time. Started later, every read might run out of it half done.
    pub async fn run<T>(&self, time: Duration, read: impl Future<Output = T>) -> Result<T> {
        let turn = timeout(time / 3, self.0.acquire()).await.map_err(|_| Error::overloaded())?;
        let mut read = pin!(read);
        if let Ok(answer) = timeout(LONGEST, &mut read).await {
            return Ok(answer);
        }
        drop(turn);
        Ok(read.await)
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future::pending};

    use futures_util::{future::join_all, poll};

    use super::*;
    use crate::Reason;

    #[tokio::test]
    async fn few_reads_start_at_once_and_the_next_waits_for_a_stuck_one_only_if_it_has_time() {
        let (turns, started, long) = (Turns::new(1024), Cell::new(0), Duration::from_secs(30));
        let stuck = async || {
            started.set(started.get() + 1);
            pending::<()>().await;
        };
        let mut reads = pin!(tokio::task::unconstrained(join_all((0..140).map(|_| turns.run(long, stuck())))));
        assert!(poll!(&mut reads).is_pending());
        assert_eq!(started.get(), PER_THREAD);
        assert_eq!(turns.run(LONGEST, async {}).await.unwrap_err().reason(), Reason::Overloaded);
        tokio::select! {
            _ = reads => unreachable!(),
            answer = turns.run(long, async { "answer" }) => assert_eq!(answer, Ok("answer")),
        }
    }
}
