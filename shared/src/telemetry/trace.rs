//! Takes a trace and a request id from a call's headers, and passes them on.

use std::sync::LazyLock;

use opentelemetry::{
    Context, KeyValue,
    context::FutureExt,
    propagation::{Extractor, Injector, TextMapCompositePropagator, TextMapPropagator},
    trace::{SpanKind, Status, TraceContextExt, Tracer},
};
use opentelemetry_propagator_b3::{B3Encoding, Propagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::{
    Code,
    codegen::http::{HeaderMap, HeaderName, HeaderValue},
    metadata::MetadataMap,
};
use tracing::{Instrument, span::EnteredSpan};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MARKS: [&str; 4] = ["x-request-id", "traceparent", "b3", "x-b3-traceid"];

/// The last one wins when a call has both.
static PROPAGATOR: LazyLock<TextMapCompositePropagator> = LazyLock::new(|| {
    let b3 = Propagator::with_encoding(B3Encoding::SingleAndMultiHeader);
    TextMapCompositePropagator::new(vec![Box::new(b3), Box::new(TraceContextPropagator::new())])
});

struct RequestId(HeaderValue);

struct Headers<H>(H);

impl Extractor for Headers<&HeaderMap> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(HeaderName::as_str).collect()
    }
}

impl Injector for Headers<&mut HeaderMap> {
    fn set(&mut self, key: &str, value: String) {
        if let (Ok(key), Ok(value)) = (HeaderName::try_from(key), HeaderValue::try_from(value)) {
            self.0.insert(key, value);
        }
    }
}

pub fn is_marked(headers: &HeaderMap) -> bool {
    // A call has few headers, and comparing their names is cheaper than hashing ours.
    headers.keys().any(|name| MARKS.contains(&name.as_str()))
}

/// The span of a call, for traces and for logs.
pub struct Trace {
    context: Context,
    logged: tracing::Span,
}

impl Trace {
    pub fn begin(method: &str, headers: &HeaderMap) -> Self {
        let tracer = opentelemetry::global::tracer("fanline");
        let parent = PROPAGATOR.extract_with_context(&Context::new(), &Headers(headers));
        let attributes = [KeyValue::new("rpc.system.name", "grpc"), KeyValue::new("rpc.method", method.to_owned())];
        let span = tracer.span_builder(method.to_owned()).with_kind(SpanKind::Server).with_attributes(attributes);
        let context = parent.with_span(span.start_with_context(&tracer, &parent));
        let (request_id, trace_id) = (headers.get(REQUEST_ID), context.span().span_context().trace_id());
        let logged =
            tracing::info_span!("call", method, %trace_id, request_id = request_id.and_then(|id| id.to_str().ok()));
        let context = request_id.map_or_else(|| context.clone(), |id| context.with_value(RequestId(id.clone())));
        Self { context, logged }
    }

    pub fn cover<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        work.with_context(self.context.clone()).instrument(self.logged.clone())
    }

    /// Returns the request id in the reply's headers. What is logged while the result is held is still the call's.
    pub fn end(self, code: Code, reply: &mut HeaderMap) -> EnteredSpan {
        reply.extend(self.context.get::<RequestId>().map(|id| (REQUEST_ID, id.0.clone())));
        let span = self.context.span();
        span.set_attribute(KeyValue::new("rpc.response.status_code", format!("{code:?}")));
        if matches!(code, Code::Unavailable | Code::DeadlineExceeded) {
            span.set_status(Status::error(code.description()));
        }
        span.end();
        self.logged.entered()
    }
}

/// What the present call would pass on, for work that another task does for it.
pub fn current() -> Option<Context> {
    Context::map_current(|context| context.has_active_span().then(|| context.clone()))
}

pub fn pass_on(metadata: &mut MetadataMap) {
    if let Some(context) = current() {
        PROPAGATOR.inject_context(&context, &mut Headers(metadata.as_mut()));
        metadata.as_mut().extend(context.get::<RequestId>().map(|id| (REQUEST_ID, id.0.clone())));
    }
}
