//! A request that is read to its end even if its call is answered first, as a refused one is.
//!
//! h2 holds each small frame that arrives for a finished call against the connection for good, and closes it after some
//! thousands. The calls in progress would then fail with a status that clients do not retry.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use hyper::body::{Body, Bytes, Frame, Incoming};
use tokio::{runtime::Handle, time::timeout};

/// A request follows its headers at once, unless its sender is far away or overloaded too.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Drained(Option<Incoming>);

impl Drained {
    pub fn new(body: Incoming) -> Self {
        Self(Some(body))
    }
}

impl Body for Drained {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.0.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(cx))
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

fn poll_discard(body: &mut Incoming, cx: &mut Context<'_>) -> Poll<()> {
    while !body.is_end_stream() && matches!(ready!(Pin::new(&mut *body).poll_frame(cx)), Some(Ok(_))) {}
    Poll::Ready(())
}
