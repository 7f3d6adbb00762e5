//! The op that the user called. Errors and tape nodes carry its name, not those of the steps inside it.

use super::{anomaly, profile::Span};
use crate::base::Result;
use std::{cell::Cell, panic::Location};

/// A call of an op, in the user's source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub op: &'static str,
    pub location: &'static Location<'static>,
}

thread_local! {
    static CURRENT: Cell<Option<Site>> = const { Cell::new(None) };
}

/// Puts the enclosing site back when dropped.
pub(crate) struct Entered(Option<Site>);

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl Site {
    #[track_caller]
    pub fn current() -> Site {
        CURRENT.get().unwrap_or(Site { op: "unnamed", location: Location::caller() })
    }

    /// Credits what follows to `site`. With `None`, the next op counts as the user's own: use that to call user code.
    #[inline]
    pub fn enter(site: Option<Site>) -> Entered {
        Entered(CURRENT.replace(site))
    }
}

/// Runs the body of a public op, which must be `#[track_caller]`. Within another op it only runs the body.
#[track_caller]
#[inline]
pub(crate) fn op<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    /// Ends the user's own op when dropped.
    struct Outermost(#[expect(dead_code, reason = "it ends when dropped")] Option<Span>);
    impl Drop for Outermost {
        #[inline]
        fn drop(&mut self) {
            CURRENT.set(None);
        }
    }

    let site = Site { op: name, location: Location::caller() };
    let outermost = CURRENT.get().is_none().then(|| {
        CURRENT.set(Some(site));
        Outermost(Span::begin(name, false))
    });
    let outcome = body();
    if outermost.is_some() && anomaly::is_watching() {
        anomaly::op_ended(site);
    }
    outcome.map_err(|error| error.in_op(name))
}
