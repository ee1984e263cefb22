//! What every call passes through: credentials, load shedding, its deadline, metrics and its trace.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use foldhash::HashMap;
use futures_util::FutureExt as _;
use hyper::body::Incoming;
use metrics::{Counter, Histogram};
use opentelemetry::{KeyValue, context::FutureExt, trace::TraceContextExt};
use prost::Message;
use tokio::{
    sync::{Semaphore, SetOnce},
    task::yield_now,
    time::timeout,
};
use tonic::{Code, Status, body::Body, codegen::http, service::Routes};
use tower::Service;
use tracing::Instrument;

use super::{Access, drained::Drained, turns::Turns};
use crate::{Error, Reason, Result, Settings, telemetry::trace};

/// A read that takes longer is waiting for a store that does not answer.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(2);
/// tonic's client has a timer of its own, which gives CANCELLED. Ours should be first.
const HEAD_START: Duration = Duration::from_millis(2);

type Request = http::Request<Drained>;
type Response = http::Response<Body>;

#[derive(Clone)]
pub struct Gate(Arc<State>);

struct State {
    access: Access,
    /// By path.
    methods: HashMap<String, Method>,
    /// Health and reflection.
    builtin: Routes,
    routes: SetOnce<Routes>,
    slots: Semaphore,
    turns: Turns,
    overloaded: OnceLock<http::HeaderMap>,
    exports_traces: bool,
}

struct Method {
    name: String,
    is_read: bool,
    /// feed-svc bounds its own calls, and shedding one would fail many.
    is_internal: bool,
    /// By status code.
    calls: [OnceLock<Counter>; Code::Unauthenticated as usize + 1],
    duration: Histogram,
}

impl Method {
    fn calls(&self, code: Code) -> &Counter {
        let register =
            || metrics::counter!("fanline_calls_total", "method" => self.name.clone(), "code" => format!("{code:?}"));
        self.calls[code as usize].get_or_init(register)
    }
}

impl Gate {
    pub fn new(services: &[&str], builtin: Routes, settings: &Settings) -> anyhow::Result<Self> {
        let mut methods = HashMap::default();
        for file in prost_types::FileDescriptorSet::decode(fanline_proto::DESCRIPTORS)?.file {
            for service in &file.service {
                let full_name = format!("{}.{}", file.package(), service.name());
                if !services.contains(&&*full_name) {
                    continue;
                }
                for name in service.method.iter().map(|method| method.name().to_owned()) {
                    let method = Method {
                        is_read: ["Get", "List", "Scroll", "Suggest", "Count", "Read", "Watch"]
                            .iter()
                            .any(|verb| name.starts_with(verb)),
                        is_internal: full_name.contains(".internal."),
                        calls: Default::default(),
                        duration: metrics::histogram!("fanline_call_duration_seconds", "method" => name.clone()),
                        name,
                    };
                    method.calls(Code::Ok).increment(0);
                    methods.insert(format!("/{full_name}/{}", method.name), method);
                }
            }
        }
        let (access, slots) = (settings.access.clone(), Semaphore::new(settings.max_calls as usize));
        let exports_traces = settings.telemetry.otlp_endpoint.is_some();
        let (routes, turns, overloaded) = (SetOnce::new(), Turns::new(settings.max_calls as usize), OnceLock::new());
        Ok(Self(Arc::new(State { access, methods, builtin, routes, slots, turns, overloaded, exports_traces })))
    }

    /// Until this, only health and reflection answer.
    pub fn open(&self, routes: Routes) {
        let _ = self.0.routes.set(routes.prepare());
    }

    /// The first poll is on the connection's task. It only refuses, and leaves any other work for the next.
    pub fn call(
        &self,
        request: http::Request<Incoming>,
        has_certificate: bool,
    ) -> impl Future<Output = Result<Response, Infallible>> + use<> {
        let (state, request) = (self.0.clone(), request.map(Drained::new));
        async move {
            let (path, admitted) = (request.uri().path(), state.access.admit(request.headers(), has_certificate));
            let Some(method) = state.methods.get(path) else {
                return Ok(match admitted {
                    Err(error) if !path.starts_with("/grpc.health.") => refuse(error),
                    _ => Box::pin(yield_now().then(|()| route(&state.builtin, request))).await,
                });
            };
            Ok(if state.exports_traces && !method.is_internal || trace::is_marked(request.headers()) {
                Box::pin(state.traced(method, request, admitted)).await
            } else {
                state.measured(method, request, admitted).await.0
            })
        }
    }
}

impl State {
    async fn traced(&self, method: &Method, request: Request, admitted: Result<()>) -> Response {
        let (context, logged) = trace::begin(&request.uri().path()[1..], request.headers());
        let request_id = request.headers().get(trace::REQUEST_ID).cloned();
        let (mut response, code) =
            self.measured(method, request, admitted).with_context(context.clone()).instrument(logged).await;
        response.headers_mut().extend(request_id.map(|id| (trace::REQUEST_ID, id)));
        context.span().set_attribute(KeyValue::new("rpc.response.status_code", format!("{code:?}")));
        if matches!(code, Code::Unavailable | Code::DeadlineExceeded) {
            context.span().set_status(opentelemetry::trace::Status::error(code.description()));
        }
        context.span().end();
        response
    }

    /// A stream counts when it has opened.
    async fn measured(&self, method: &Method, request: Request, admitted: Result<()>) -> (Response, Code) {
        let response = match admitted.map(|()| (!method.is_internal).then(|| self.slots.try_acquire()).transpose()) {
            Err(error) => refuse(error),
            Ok(Err(_)) => self.shed(),
            // Boxed, so that a refusal does not pay for copying its room.
            Ok(Ok(_slot)) => Box::pin(self.timed(method, request)).await,
        };
        let code =
            response.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
        method.calls(code).increment(1);
        tracing::debug!(method = method.name, ?code, "answered");
        (response, code)
    }

    /// Under overload this is most replies, so it is encoded once.
    fn shed(&self) -> Response {
        let (error, mut response) = (Error::overloaded(), Response::default());
        response.headers_mut().clone_from(self.overloaded.get_or_init(|| refuse(error).into_parts().0.headers));
        response
    }

    /// Calls that are refused at once are left out, or they would hide how long the others take.
    async fn timed(&self, method: &Method, request: Request) -> Response {
        let arrival = Instant::now();
        yield_now().await;
        let response = self.answer(method, request, arrival).await.unwrap_or_else(refuse);
        method.duration.record(arrival.elapsed());
        response
    }

    /// Dropping this drops the call's work, and a write that has not begun.
    async fn answer(&self, method: &Method, request: Request, arrival: Instant) -> Result<Response> {
        let deadline = deadline(&request).map(|time| time.saturating_sub(arrival.elapsed() + HEAD_START));
        let work = async {
            let starting =
                |_| Error::new(Reason::StoreUnavailable, "the service is waiting for its database; try again");
            let call = route(timeout(START_TIMEOUT, self.routes.wait()).await.map_err(starting)?, request);
            if method.is_read && !method.is_internal {
                self.turns.run(deadline.unwrap_or(READ_TIMEOUT), call).await
            } else {
                Ok(call.await)
            }
        };
        match deadline.filter(|&time| time < READ_TIMEOUT || !method.is_read) {
            Some(time) => timeout(time, work)
                .await
                .map_err(|_| Error::new(Reason::DeadlinePassed, "the call's deadline has passed"))?,
            None if method.is_read => timeout(READ_TIMEOUT, work).await?,
            None => work.await,
        }
    }
}

async fn route(routes: &Routes, request: Request) -> Response {
    let Ok(response) = routes.clone().call(request).await;
    response
}

fn refuse(error: Error) -> Response {
    Status::from(error).into_http()
}

fn deadline(request: &Request) -> Option<Duration> {
    let text = request.headers().get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let nanoseconds = [3_600_000_000_000, 60_000_000_000, 1_000_000_000, 1_000_000, 1000, 1]["HMSmun".find(unit)?];
    Duration::from_nanos(nanoseconds).checked_mul(count.parse().ok()?)
}
