use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::{sync::Semaphore, task::yield_now};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};

use super::Reply;
use crate::{Error, Result};

pub type ReplyStream<M> = stream::BoxStream<'static, Result<M, Status>>;

/// Admits the endless streams of one RPC. A stream does its work as the client reads, so a slow one holds little.
pub struct Streams {
    slots: Arc<Semaphore>,
    shutdown: CancellationToken,
}

impl Streams {
    pub fn at_most(count: usize, shutdown: &CancellationToken) -> Self {
        Self { slots: Semaphore::new(count).into(), shutdown: shutdown.clone() }
    }

    /// For `WatchChanges`, each of whose streams reads the log from SQL.
    pub fn of_changes(shutdown: &CancellationToken) -> Self {
        Self::at_most(256, shutdown)
    }

    /// Each batch is the messages of one piece of work. At shutdown the stream ends with UNAVAILABLE, so that the
    /// client resumes it elsewhere.
    pub fn open<M: Send + 'static>(
        &self,
        batches: impl Stream<Item = Result<impl IntoIterator<Item = M, IntoIter: Send>>> + Send + 'static,
    ) -> Reply<ReplyStream<M>> {
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| Error::overloaded())?;
        let last = stream::once(async move {
            drop(slot);
            Err(Error::stopping())
        });
        let messages = batches.map_ok(|batch| stream::iter(batch).map(Ok).chain(pause())).try_flatten();
        let messages = messages.take_until(self.shutdown.clone().cancelled_owned()).chain(last);
        Ok(Response::new(messages.map(|message| Ok(message?)).boxed()))
    }
}

/// tonic polls a stream until it is pending, and only then hands over its messages, which may wait for the client without
/// end. This leaves the stream between two pieces of work, where it holds no turn and no database connection.
fn pause<T>() -> impl Stream<Item = T> {
    stream::once(yield_now()).flat_map(|()| stream::empty())
}
