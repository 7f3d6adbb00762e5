//! Catching the panics that tests expect.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

thread_local! {
    /// The file and line of this thread's latest panic.
    static PLACE: RefCell<Option<(String, u32)>> = const { RefCell::new(None) };
}

/// The message of the panic that `mistake` raises, which must point at the line of this call or one just below it.
#[track_caller]
pub fn panic_message<T>(mistake: impl FnOnce() -> T) -> String {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PLACE.set(panic.location().map(|place| (place.file().to_owned(), place.line())));
            report(panic);
        }));
    });

    let message = message_of_any_panic(mistake);
    let (caller, (file, line)) = (Location::caller(), PLACE.take().expect("a panic has a place"));
    let is_here = file == caller.file() && (caller.line()..caller.line() + 5).contains(&line);
    assert!(is_here, "the panic points at {file}:{line}, not at its caller");
    message
}

/// As [`panic_message`], wherever the panic points.
#[track_caller]
pub fn message_of_any_panic<T>(mistake: impl FnOnce() -> T) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(mistake)) else { panic!("nothing panicked") };
    payload.downcast::<String>().map_or_else(|other| other.downcast_ref::<&str>().unwrap().to_string(), |text| *text)
}
