//! Causes, and the one place where a file's name is put in front of them.

use crate::{Error, ErrorKind};
use std::{fmt::Display, path::Path};

/// What went wrong, as a clause that follows a file's name.
pub(super) type Cause = Box<dyn std::error::Error>;

pub(super) fn cannot_read(path: &Path, cause: impl Into<Cause>) -> Error {
    explained(format_args!("cannot read {}", path.display()), cause)
}

pub(super) fn cannot_write(path: &Path, cause: impl Into<Cause>) -> Error {
    explained(format_args!("cannot write {}", path.display()), cause)
}

/// An error of the library's own keeps its kind, so that a program can tell a wrong shape from a bad file.
pub(super) fn explained(context: impl Display, cause: impl Into<Cause>) -> Error {
    let cause = cause.into();
    Error::new(cause.downcast_ref().map_or(ErrorKind::Io, Error::kind), format!("{context}: {cause}"))
}

/// For a callback that must give an [`Error`].
pub(super) fn as_error(cause: Cause) -> Error {
    cause.downcast().map_or_else(|other| Error::new(ErrorKind::Io, other.to_string()), |own| *own)
}

/// Text from a file, made safe to print on a terminal.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", text.escape_debug())
}

/// Returns a [`Cause`].
macro_rules! refuse {
    ($($cause:tt)+) => {
        return Err(format!($($cause)+).into())
    };
}

/// Returns a [`Cause`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        if $condition {
        } else {
            $crate::io::error::refuse!($($cause)+)
        }
    };
}

pub(super) use {refuse, require};
