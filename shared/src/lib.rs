//! What both services are built from.
//!
//! Each service keeps the truth and an ordered change [`log`] in SQL. The [`writer`] appends to the log, a [`tail`]
//! follows it, and an [`exact_cache`] is a view that the tail keeps current.

mod backlog;
mod command;
mod draft;
mod error;
pub mod exact_cache;
pub mod grpc;
mod id;
pub mod log;
pub mod program;
pub mod redis;
mod settings;
pub mod sql;
pub mod tail;
mod tasks;
pub mod telemetry;
mod time;
pub mod visibility;
pub mod writer;

pub use backlog::queue_for;
pub use command::{Command, check_health};
pub use draft::Draft;
pub use error::{Error, Reason, Result};
pub use id::{PostId, UserId};
pub use settings::Settings;
pub use tasks::Tasks;
pub use time::{Clock, Micros};
