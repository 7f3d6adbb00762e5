//! This crate's errors are dimwise's, so that one `?` serves both.

use dimwise::{Error, ErrorKind, Result};
use std::fmt::Display;

/// An [`Error`] of this kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        dimwise::Error::new(dimwise::ErrorKind::$kind, format!($($message)+))
    };
}

macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if $condition {
        } else {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};

/// Turns another crate's error into ours.
pub(crate) trait Context<T> {
    /// The message is `WHAT: CAUSE`.
    fn context(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(ErrorKind::Io, format!("{what}: {cause}")))
    }
}
