use std::{borrow::Cow, fmt, sync::Arc};

pub use fanline_proto::common::ErrorReason as Reason;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that a caller may see, so it never holds text from SQL or Redis. Cheap to clone, since one failed
/// batch fails many calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Arc<Details>);

#[derive(Debug, PartialEq, Eq)]
struct Details {
    reason: Reason,
    field: Option<String>,
    is_hidden: bool,
    message: Cow<'static, str>,
}

impl Error {
    pub fn new(reason: Reason, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Arc::new(Details { reason, field: None, is_hidden: false, message: message.into() }))
    }

    /// A read of something that the viewer cannot see.
    pub(crate) fn hidden(reason: Reason, message: &'static str) -> Self {
        Self(Arc::new(Details { reason, field: None, is_hidden: true, message: message.into() }))
    }

    pub fn user_deleted(user: crate::UserId) -> Self {
        Self::new(Reason::UserDeleted, format!("user {} is deleted", user.0))
    }

    /// A fault in one field of the request. The message reads as the field's name and then `problem`.
    pub fn in_field(reason: Reason, field: impl fmt::Display, problem: impl fmt::Display) -> Self {
        let message = format!("{field} {problem}").into();
        Self(Arc::new(Details { reason, field: Some(field.to_string()), is_hidden: false, message }))
    }

    pub fn invalid(field: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self::in_field(Reason::InvalidField, field, problem)
    }

    /// Logs the `cause`, which the caller must not see.
    pub fn unavailable(store: &'static str, cause: impl fmt::Display) -> Self {
        tracing::warn!(%cause, "{store} did not answer");
        Self::new(Reason::StoreUnavailable, format!("{store} did not answer; try again"))
    }

    pub fn overloaded() -> Self {
        Self::overloads().increment(1);
        Self::overloaded_uncounted()
    }

    pub(crate) fn overloads() -> metrics::Counter {
        metrics::counter!("fanline_shed_total")
    }

    /// For one who sends the same error many times, and adds each to [`Self::overloads`].
    pub(crate) fn overloaded_uncounted() -> Self {
        Self::new(Reason::Overloaded, "too many calls are waiting; try again after a pause")
    }

    /// The task that would have answered has ended.
    pub fn stopping() -> Self {
        Self::new(Reason::StoreUnavailable, "the service is stopping; try again")
    }

    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// The reason as callers see it, such as `POST_NOT_FOUND`.
    pub fn reason_name(&self) -> &'static str {
        self.0.reason.as_str_name().trim_start_matches("ERROR_REASON_")
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.0.is_hidden
    }

    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<sea_orm::DbErr> for Error {
    fn from(cause: sea_orm::DbErr) -> Self {
        Self::unavailable("the database", cause)
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(cause: tokio::time::error::Elapsed) -> Self {
        Self::unavailable("a store", cause)
    }
}

impl<T> From<tokio::sync::mpsc::error::TrySendError<T>> for Error {
    fn from(cause: tokio::sync::mpsc::error::TrySendError<T>) -> Self {
        match cause {
            tokio::sync::mpsc::error::TrySendError::Full(_) => Self::overloaded(),
            tokio::sync::mpsc::error::TrySendError::Closed(_) => Self::stopping(),
        }
    }
}
