//! What every call passes through: credentials, load shedding, its deadline, metrics and its trace.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use foldhash::HashMap;
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, lazy},
};
use http_body_util::{BodyStream, StreamBody};
use metrics::{Counter, Histogram};
use prost::Message;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SetOnce},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status, body::Body, codegen::http, service::Routes};
use tower::Service;

use super::{Access, drained::Drained, outgoing, turns::Turns};
use crate::{
    Error, Reason, Result, Settings,
    backlog::{self, Backlog, Place},
    telemetry::trace::{self, Trace},
};

/// A read that takes longer is waiting for a store that does not answer.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(2);
/// tonic's client has a timer of its own, which gives CANCELLED. Ours should be first.
const HEAD_START: Duration = Duration::from_millis(2);

type Request = http::Request<Drained>;
type Response = http::Response<Body>;
type Refusal = http::Response<()>;

#[derive(Clone)]
pub struct Gate(Arc<State>);

struct State {
    access: Access,
    /// By path.
    methods: HashMap<String, Arc<Method>>,
    /// Health and reflection.
    builtin: Routes,
    /// Ends their streams, which would hold up the drain.
    closing: CancellationToken,
    routes: SetOnce<Routes>,
    slots: Arc<Semaphore>,
    turns: Turns,
    /// Under overload this is most replies, so it is encoded once.
    overloaded: Refusal,
    shed: Counter,
    unknown_method: Refusal,
    exports_traces: bool,
}

struct Method {
    name: String,
    is_read: bool,
    /// feed-svc bounds its own calls, and shedding one would fail many.
    is_internal: bool,
    backlog: Backlog,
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

    /// A stream counts when it has opened.
    fn finish(&self, headers: &mut http::HeaderMap, trace: Option<Trace>) {
        let code = headers.get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
        self.calls(code).increment(1);
        let _logged = trace.map(|trace| trace.end(code, headers));
        tracing::debug!(method = self.name, ?code, "answered");
    }
}

impl Gate {
    pub fn new(
        services: &[&str],
        builtin: Routes,
        settings: &Settings,
        closing: &CancellationToken,
    ) -> anyhow::Result<Self> {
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
                        backlog: Backlog::default(),
                        calls: Default::default(),
                        duration: metrics::histogram!("fanline_call_duration_seconds", "method" => name.clone()),
                        name,
                    };
                    method.calls(Code::Ok).increment(0);
                    methods.insert(format!("/{full_name}/{}", method.name), Arc::new(method));
                }
            }
        }
        Ok(Self(Arc::new(State {
            access: settings.access.clone(),
            methods,
            builtin,
            closing: closing.clone(),
            routes: SetOnce::new(),
            slots: Arc::new(Semaphore::new(settings.max_calls as usize)),
            turns: Turns::new(settings.max_calls as usize),
            overloaded: refuse(Error::overloaded_uncounted()),
            shed: Error::overloads(),
            unknown_method: Status::unimplemented(format!("no such method; this port serves {}", services[0]))
                .into_http(),
            exports_traces: settings.telemetry.otlp_endpoint.is_some(),
        })))
    }

    /// Until this, only health and reflection answer.
    pub fn open(&self, routes: Routes) {
        let _ = self.0.routes.set(routes.prepare());
    }

    /// Refuses at once, or returns the work.
    pub fn call(&self, request: Request, has_certificate: bool) -> Result<BoxFuture<'static, Response>, Refusal> {
        let (path, admitted) = (request.uri().path(), self.0.access.admit(request.headers(), has_certificate));
        let Some(method) = self.0.methods.get(path) else {
            return match admitted {
                Err(error) if !path.starts_with("/grpc.health.") => Err(refuse(error)),
                _ if !path.starts_with("/grpc.") => Err(self.0.unknown_method.clone()),
                _ => Ok(Box::pin(self.0.clone().answer_builtin(request))),
            };
        };
        let is_traced = self.0.exports_traces && !method.is_internal || trace::is_marked(request.headers());
        let trace = is_traced.then(|| Trace::begin(&path[1..], request.headers()));
        let (slot, place) = match admitted.map_err(refuse).and_then(|()| self.0.make_room(method, &request)) {
            Ok(room) => room,
            Err(mut refusal) => {
                method.finish(refusal.headers_mut(), trace);
                return Err(refusal);
            }
        };
        let (state, method, arrival) = (self.0.clone(), method.clone(), place.arrival());
        Ok(Box::pin(place.during(async move {
            let answer = state.answer(&method, request, arrival);
            let answer = match &trace {
                Some(trace) => Box::pin(trace.cover(answer)).await,
                None => answer.await,
            };
            let mut response = answer.unwrap_or_else(refuse);
            // Calls that are refused at once are left out, or they would hide how long the others take.
            method.duration.record(arrival.elapsed());
            method.finish(response.headers_mut(), trace);
            drop(slot);
            response
        })))
    }
}

impl State {
    fn make_room(&self, method: &Method, request: &Request) -> Result<(Option<OwnedSemaphorePermit>, Place), Refusal> {
        let room = || {
            let slot = if method.is_internal { None } else { Some(self.slots.clone().try_acquire_owned().ok()?) };
            // One that has passed gets its own status, and no full queue of ours is as long as a long one.
            let is_at_risk = |time: &Duration| (HEAD_START..READ_TIMEOUT).contains(time) && !method.is_internal;
            let deadline = deadline(request).filter(is_at_risk);
            Some((slot, method.backlog.join(deadline)?))
        };
        room().ok_or_else(|| {
            self.shed.increment(1);
            self.overloaded.clone()
        })
    }

    async fn answer_builtin(self: Arc<Self>, request: Request) -> Response {
        let mut request = request.map(Body::new);
        // Reflection would read on after its reply has ended, which keeps the call open.
        if request.uri().path().starts_with("/grpc.reflection.") {
            let closing = self.closing.clone().cancelled_owned();
            request = request.map(|body| Body::new(StreamBody::new(BodyStream::new(body).take_until(closing))));
        }
        let Ok(response) = self.builtin.clone().call(request).await;
        response.map(|body| outgoing::until(self.closing.clone(), body))
    }

    /// Dropping this drops the call's work, and a write that has not begun.
    async fn answer(&self, method: &Method, request: Request, arrival: Instant) -> Result<Response> {
        let deadline = deadline(&request).map(|time| time.saturating_sub(arrival.elapsed() + HEAD_START));
        let work = async {
            let starting =
                |_| Error::new(Reason::StoreUnavailable, "the service is waiting for its database; try again");
            let call = route(timeout(START_TIMEOUT, self.routes.wait()).await.map_err(starting)?.clone(), request);
            Ok(if method.is_read && !method.is_internal {
                self.turns.run(lazy(|_| backlog::start()).then(|()| call)).await
            } else {
                call.await
            })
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

async fn route(mut routes: Routes, request: Request) -> Response {
    let Ok(response) = routes.call(request).await;
    response
}

fn refuse<B: Default>(error: Error) -> http::Response<B> {
    Status::from(error).into_http()
}

fn deadline(request: &Request) -> Option<Duration> {
    let text = request.headers().get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let nanoseconds = [3_600_000_000_000, 60_000_000_000, 1_000_000_000, 1_000_000, 1000, 1]["HMSmun".find(unit)?];
    Duration::from_nanos(nanoseconds).checked_mul(count.parse().ok()?)
}
