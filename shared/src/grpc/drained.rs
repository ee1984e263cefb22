//! A request that is read to its end even if its call is answered first, as a refused one is.
//!
//! h2 holds each small frame that arrives for a finished call against the connection for good, and closes it after some
//! thousands. The calls in progress would then fail with a status that clients do not retry.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use h2::RecvStream;
use http_body::{Body, Frame};
use prost::bytes::Bytes;
use tokio::{runtime::Handle, time::timeout};

/// A request follows its headers at once, unless its sender is far away or overloaded too.
const PATIENCE: Duration = Duration::from_secs(1);

/// `None` once it has ended. A gRPC request has no trailers.
pub struct Drained(Option<RecvStream>);

impl Drained {
    pub fn new(body: RecvStream) -> Self {
        Self(Some(body))
    }
}

impl Body for Drained {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let data = ready!(poll_data(body, cx));
        self.0.take_if(|_| data.is_none());
        Poll::Ready(data.map(|data| data.map(Frame::data)))
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        // Most have arrived whole, and need no task.
        if let Some(mut body) = self.0.take()
            && poll_discard(&mut body, &mut Context::from_waker(Waker::noop())).is_pending()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(timeout(PATIENCE, std::future::poll_fn(move |cx| poll_discard(&mut body, cx))));
        }
    }
}

/// Lets the caller send as much again.
fn poll_data(body: &mut RecvStream, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, h2::Error>>> {
    body.poll_data(cx).map_ok(|data| {
        let _ = body.flow_control().release_capacity(data.len());
        data
    })
}

fn poll_discard(body: &mut RecvStream, cx: &mut Context<'_>) -> Poll<()> {
    while matches!(ready!(poll_data(body, cx)), Some(Ok(_))) {}
    Poll::Ready(())
}
