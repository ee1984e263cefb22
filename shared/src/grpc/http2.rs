//! Accepts connections and hands their calls to the gate.
//!
//! The servers of tonic and hyper give every call a task and several layers. That makes a refusal too costly under
//! overload, where there are several for each call that is served.

use std::{
    io::ErrorKind,
    sync::Arc,
    task::{Context, Waker},
    time::Duration,
};

use anyhow::Context as _;
use futures_util::{StreamExt, TryStreamExt, stream};
use h2::{
    Ping, PingPong,
    server::{Builder, Connection},
};
use prost::bytes::Bytes;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{
    corked::{self, Corked},
    drained::Drained,
    gate::Gate,
    outgoing,
};

/// A client that froze or vanished leaves its streams open. Pings notice.
const PING: Duration = Duration::from_secs(30);
/// Enough for a proxy that carries many feed streams. It also bounds health watches, which need no credentials.
const STREAMS_PER_CONNECTION: u32 = 16_384;
const MAX_HEADER_BYTES: u32 = 16 << 10;
const CALL_WINDOW: u32 = 1 << 20;
/// h2 writes what it has whenever it is asked for a call, so calls are taken in batches and their refusals go together.
const CALLS_AT_ONCE: usize = 64;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that is out of files fails every accept at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

struct Server {
    gate: Gate,
    tls: Option<TlsAcceptor>,
    closing: CancellationToken,
}

/// After `closing`, tells the clients to go, and ends when their calls have.
pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, gate: Gate, closing: CancellationToken) {
    let (server, mut connections) = (Arc::new(Server { gate, tls, closing }), JoinSet::new());
    let mut accept = Box::pin(corked::connections(listener).take_until(server.closing.cancelled()));
    while let Some(socket) = accept.next().await {
        while connections.try_join_next().is_some() {}
        match socket {
            Ok(socket) => drop(connections.spawn(server.clone().connect(socket))),
            Err(cause) if matches!(cause.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(cause) => {
                tracing::warn!(%cause, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(accept);
    while connections.join_next().await.is_some() {}
}

impl Server {
    async fn connect(self: Arc<Self>, socket: Corked) {
        let connection = async {
            let Some(tls) = &self.tls else { return self.converse(socket, false).await };
            let handshake = self.closing.run_until_cancelled(timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)));
            let socket = handshake.await.context("the service is stopping")???;
            let has_certificate = socket.get_ref().1.peer_certificates().is_some();
            self.converse(socket, has_certificate).await
        };
        if let Err(cause) = connection.await {
            tracing::debug!(cause = format!("{cause:#}"), "a connection failed");
        }
    }

    async fn converse(&self, socket: impl AsyncRead + AsyncWrite + Unpin, has_certificate: bool) -> anyhow::Result<()> {
        let mut http2 = Builder::new();
        // h2 closes a connection that has many unread requests, or many that were refused or cancelled early. Under
        // overload an honest client does all three, and would get an error that it does not retry.
        http2
            .max_header_list_size(MAX_HEADER_BYTES)
            .initial_window_size(CALL_WINDOW)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .initial_connection_window_size(512 * STREAMS_PER_CONNECTION)
            .max_pending_accept_reset_streams(STREAMS_PER_CONNECTION as usize)
            .max_local_error_reset_streams(None);
        let handshake = self.closing.run_until_cancelled(timeout(2 * PING, http2.handshake(socket)));
        let mut connection = handshake.await.context("the service is stopping")???;
        let pings = connection.ping_pong().context("pings are taken")?;
        let calls = async {
            if let Some(ended) = self.closing.run_until_cancelled(self.accept(&mut connection, has_certificate)).await {
                return ended;
            }
            connection.graceful_shutdown();
            self.accept(&mut connection, has_certificate).await
        };
        tokio::select! {
            biased;
            ended = calls => ended,
            gone = keep_alive(pings) => gone,
        }
    }

    async fn accept(
        &self,
        connection: &mut Connection<impl AsyncRead + AsyncWrite + Unpin, Bytes>,
        has_certificate: bool,
    ) -> anyhow::Result<()> {
        let mut batches = stream::poll_fn(|cx| connection.poll_accept(cx)).try_ready_chunks(CALLS_AT_ONCE);
        while let Some(calls) = batches.try_next().await.map_err(|error| error.1)? {
            for (request, mut caller) in calls {
                match self.gate.call(request.map(Drained::new), has_certificate) {
                    // After a stall, abandoned calls would take the room of those behind them.
                    Ok(_) if caller.poll_reset(&mut Context::from_waker(Waker::noop())).is_ready() => {}
                    Ok(call) => drop(tokio::spawn(outgoing::send(caller, call))),
                    Err(refusal) => drop(caller.send_response(refusal, true)),
                }
            }
        }
        Ok(())
    }
}

async fn keep_alive(mut pings: PingPong) -> anyhow::Result<()> {
    loop {
        sleep(PING).await;
        timeout(PING, pings.ping(Ping::opaque())).await.context("the caller does not answer pings")??;
    }
}
