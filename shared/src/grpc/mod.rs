//! The edge that both services share: checking fields, tokens, statuses, import streams and serving.

mod access;
mod changes;
mod client;
pub mod corked;
mod drained;
pub mod field;
mod gate;
mod http2;
mod import;
mod outgoing;
mod serve;
mod status;
mod streams;
mod token;
mod turns;

pub use access::{Access, Identity};
pub(crate) use changes::resume_token;
pub use changes::watch_changes;
pub use client::{Credentials, Dialer, Link};
pub use import::{ImportTally, import};
pub use serve::serve;
pub use streams::{ReplyStream, Streams};
pub use token::Tokens;

pub type Reply<M> = Result<tonic::Response<M>, tonic::Status>;

/// Replies stay below the 4 MiB that gRPC clients accept by default.
pub const MAX_REPLY_BYTES: usize = 3 << 20;

/// The rows of a batch read. It has no next page, so it is refused once the rows for the ids in `field` are too large.
pub fn whole_batch<M: prost::Message>(field: &str, rows: impl Iterator<Item = M>) -> crate::Result<Vec<M>> {
    let mut bytes = 0;
    let fitting = |row: M| {
        bytes += row.encoded_len();
        (bytes <= MAX_REPLY_BYTES).then_some(row)
    };
    let too_large = || crate::Error::in_field(crate::Reason::ReplyTooLarge, field, "would make a reply of over 3 MiB");
    rows.map(fitting).collect::<Option<_>>().ok_or_else(too_large)
}
