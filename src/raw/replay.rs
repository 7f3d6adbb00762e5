//! Running code a second time with the random numbers that it drew the first time.

use crate::backend::Random;
use std::cell::RefCell;

thread_local! {
    /// The logs that are open on this thread, innermost last.
    static LOGS: RefCell<Vec<Log>> = const { RefCell::new(Vec::new()) };
}

enum Log {
    Recording(Vec<Random>),
    Replaying(std::vec::IntoIter<Random>),
}

/// The random tensors that some code drew, in order.
#[derive(Clone)]
pub(crate) struct Draws(Vec<Random>);

impl Draws {
    pub fn record<T>(body: impl FnOnce() -> T) -> (T, Draws) {
        let _open = OpenLog::new(Log::Recording(Vec::new()));
        let result = body();
        LOGS.with_borrow_mut(|logs| match logs.last_mut() {
            Some(Log::Recording(draws)) => (result, Draws(std::mem::take(draws))),
            _ => unreachable!("logs close in the order they opened"),
        })
    }

    /// Within `body`, random tensors repeat these, and no generator advances for them.
    pub fn replay<T>(&self, body: impl FnOnce() -> T) -> T {
        let _open = OpenLog::new(Log::Replaying(self.0.clone().into_iter()));
        body()
    }
}

/// The numbers for the next random tensor: the replayed ones, or else `fresh`.
pub(super) fn next_draw(fresh: impl FnOnce() -> Random) -> Random {
    LOGS.with_borrow_mut(|logs| {
        // A replay is not part of what the recordings outside it saw.
        let innermost_replay = logs.iter().rposition(|log| matches!(log, Log::Replaying(_)));
        let visible = &mut logs[innermost_replay.unwrap_or(0)..];
        let replayed = if let Some(Log::Replaying(draws)) = visible.first_mut() { draws.next() } else { None };
        let draw = replayed.unwrap_or_else(fresh);
        for log in visible {
            if let Log::Recording(draws) = log {
                draws.push(draw);
            }
        }
        draw
    })
}

struct OpenLog;

impl OpenLog {
    fn new(log: Log) -> OpenLog {
        LOGS.with_borrow_mut(|logs| logs.push(log));
        OpenLog
    }
}

impl Drop for OpenLog {
    fn drop(&mut self) {
        LOGS.with_borrow_mut(Vec::pop);
    }
}
