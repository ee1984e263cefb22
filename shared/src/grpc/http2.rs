//! Accepts connections and hands their calls to the gate.
//!
//! tonic's own server gives every call a task and several layers, which makes refusing one too costly under overload.

use std::{
    io::ErrorKind,
    pin::pin,
    sync::Arc,
    task::{Context, Waker},
    time::Duration,
};

use anyhow::Context as _;
use futures_util::StreamExt;
use hyper::{server::conn::http2::Builder, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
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
    gate::Gate,
};

/// A client that froze or vanished leaves its streams open. Pings notice.
const PING: Duration = Duration::from_secs(30);
/// Enough for a proxy that carries many feed streams. It also bounds health watches, which need no credentials.
const STREAMS_PER_CONNECTION: u32 = 16_384;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that is out of files fails every accept at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

struct Server {
    gate: Gate,
    tls: Option<TlsAcceptor>,
    closing: CancellationToken,
}

/// After `stop`, tells the clients to go, and ends when their calls have.
pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, gate: Gate, stop: impl Future<Output = ()>) {
    let (server, mut connections) = (Arc::new(Server { gate, tls, closing: CancellationToken::new() }), JoinSet::new());
    let mut accept = Box::pin(corked::connections(listener).take_until(stop));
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
    server.closing.cancel();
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
        let mut http2 = Builder::new(SpawnIfUnfinished);
        // h2 closes a connection that has many unread requests, or many that were refused or cancelled early. Under
        // overload an honest client does all three, and would get an error that it does not retry.
        http2
            .timer(TokioTimer::new())
            .auto_date_header(false)
            .keep_alive_interval(PING)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .initial_connection_window_size(512 * STREAMS_PER_CONNECTION)
            .max_pending_accept_reset_streams(STREAMS_PER_CONNECTION as usize)
            .max_local_error_reset_streams(None);
        let calls = service_fn(|request| self.gate.call(request, has_certificate));
        let mut connection = pin!(http2.serve_connection(TokioIo::new(socket), calls));
        if let Some(ended) = self.closing.run_until_cancelled(&mut connection).await {
            return Ok(ended?);
        }
        connection.as_mut().graceful_shutdown();
        Ok(connection.await?)
    }
}

/// A refusal is ready at once, so it needs no task and waits behind none.
#[derive(Clone)]
struct SpawnIfUnfinished;

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for SpawnIfUnfinished {
    fn execute(&self, call: F) {
        let mut call = Box::pin(call);
        if call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(call);
        }
    }
}
