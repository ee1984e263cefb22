//! Sends a call's reply no faster than its caller reads, and gives the call up if the caller does.

use std::future::poll_fn;

use futures_util::stream::{self, PollNext};
use h2::server::SendResponse;
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use prost::bytes::Bytes;
use tokio_util::sync::CancellationToken;
use tonic::{Status, body::Body, codegen::http::Response};

use crate::Error;

pub async fn send(mut caller: SendResponse<Bytes>, call: impl Future<Output = Response<Body>>) -> Option<()> {
    let (head, mut body) = unless(call, poll_fn(|cx| caller.poll_reset(cx))).await?.into_parts();
    let is_whole = body.is_end_stream();
    let mut stream = caller.send_response(Response::from_parts(head, ()), is_whole).ok().filter(|_| !is_whole)?;
    loop {
        // tonic ends every body with trailers, and puts its errors there.
        let frame = unless(body.frame(), poll_fn(|cx| stream.poll_reset(cx))).await??.ok()?;
        let data = match frame.into_data() {
            Ok(data) => data,
            Err(frame) => return stream.send_trailers(frame.into_trailers().ok()?).ok(),
        };
        // Any room shows that what was sent before is on its way. Reserving more would hold up the other calls.
        stream.reserve_capacity(1);
        while stream.capacity() == 0 {
            poll_fn(|cx| stream.poll_capacity(cx)).await?.ok()?;
        }
        stream.send_data(data, false).ok()?;
    }
}

/// For a reply, which ends at its first trailers. After `closing`, sends what is ready and ends with UNAVAILABLE.
pub fn until(closing: CancellationToken, body: Body) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let end = stream::once(async move {
        closing.cancelled().await;
        let mut trailers = Default::default();
        Status::from(Error::stopping()).add_header(&mut trailers).map(|()| Frame::trailers(trailers))
    });
    Body::new(StreamBody::new(stream::select_with_strategy(BodyStream::new(body), end, |(): &mut ()| PollNext::Left)))
}

async fn unless<T>(work: impl Future<Output = T>, cancelled: impl Future) -> Option<T> {
    tokio::select! {
        biased;
        done = work => Some(done),
        _ = cancelled => None,
    }
}
