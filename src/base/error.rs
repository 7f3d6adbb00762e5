//! The one error type.

use std::{fmt, sync::Arc};

/// The result of anything that can fail on its data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. It prints as a sentence that names the operation and the values at fault.
#[derive(Clone, thiserror::Error)]
#[error("{}{}{}", .0.op.unwrap_or(""), if .0.op.is_some() { ": " } else { "" }, .0.message)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    op: Option<&'static str>,
    message: String,
}

/// The broad cause of an [`Error`], for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Sizes, ranks or axes do not fit the operation.
    Shape,
    /// A tensor is of the wrong kind or precision.
    Kind,
    /// Operands are on different devices, or a device is missing or cannot do what was asked.
    Device,
    /// An index is out of range.
    Index,
    /// A value or an argument is not allowed: a zero divisor, a singular matrix, a malformed pattern.
    Value,
    /// A gradient cannot be computed.
    Autograd,
    /// The device failed, as by running out of memory. Every read of a tensor that depends on the failure gives this.
    Fault,
    /// A file could not be read or written, or is not what it should be.
    Io,
    /// The ranks of a job disagree, or another one has failed or finished.
    Distributed,
}

impl Error {
    /// Makes an error, as a custom operation or a loader might.
    ///
    /// ```
    /// use dimwise::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::Value, "the temperature is negative");
    /// assert_eq!(error.to_string(), "the temperature is negative");
    /// ```
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Arc::new(Details { kind, op: None, message: message.into() }))
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Names the operation, replacing the name of any step inside it. A fault keeps the place where it arose.
    #[cold]
    pub(crate) fn in_op(mut self, op: &'static str) -> Error {
        if self.0.kind != ErrorKind::Fault || self.0.op.is_none() {
            Arc::make_mut(&mut self.0).op = Some(op);
        }
        self
    }
}

/// The same sentence as `Display`, since this is what `unwrap` and a failing `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `error!(Shape, "axis {axis} ...")` makes an [`Error`].
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::base::Error::new($crate::base::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns the [`error!`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::base::error!($($error)+))
    };
}

/// Returns the [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if $condition {
        } else {
            $crate::base::bail!($($error)+)
        }
    };
}

pub(crate) use {bail, ensure, error};
