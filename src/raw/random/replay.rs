//! Running code a second time with the random numbers that it drew the first time.

use std::{cell::RefCell, collections::VecDeque};

thread_local! {
    /// The logs that are open on this thread, innermost last.
    static LOGS: RefCell<Vec<Log>> = const { RefCell::new(Vec::new()) };
}

/// The state of a generator before a draw: its seed, and the draw's number.
type State = [u64; 2];

enum Log {
    Recording(Draws),
    Replaying(Draws),
}

/// What some code drew, in order, as runs of one generator's draws: the first of them, and how many there are.
#[derive(Clone, Default)]
pub(crate) struct Draws(VecDeque<(State, u64)>);

impl Draws {
    pub fn record<T>(body: impl FnOnce() -> T) -> (T, Draws) {
        let _open = OpenLog::new(Log::Recording(Draws::default()));
        let result = body();
        LOGS.with_borrow_mut(|logs| match logs.last_mut() {
            Some(Log::Recording(draws)) => (result, std::mem::take(draws)),
            _ => unreachable!("logs close in the order they opened"),
        })
    }

    /// Within `body`, the draws on this thread repeat these.
    pub fn replay<T>(&self, body: impl FnOnce() -> T) -> T {
        let _open = OpenLog::new(Log::Replaying(self.clone()));
        body()
    }

    fn push(&mut self, state: State) {
        match self.0.back_mut() {
            Some(([seed, first], count)) if [*seed, first.wrapping_add(*count)] == state => *count += 1,
            _ => self.0.push_back((state, 1)),
        }
    }

    fn pop(&mut self) -> Option<State> {
        let ([seed, first], count) = self.0.pop_front()?;
        if count > 1 {
            self.0.push_front(([seed, first.wrapping_add(1)], count - 1));
        }
        Some([seed, first])
    }
}

/// The state to make the next draw from: the replayed one, or else the generator's `own`.
pub(super) fn next_draw(own: State) -> State {
    LOGS.with_borrow_mut(|logs| {
        // A replay is not part of what the recordings outside it saw.
        let innermost_replay = logs.iter().rposition(|log| matches!(log, Log::Replaying(_)));
        let visible = &mut logs[innermost_replay.unwrap_or(0)..];
        let replayed = if let Some(Log::Replaying(draws)) = visible.first_mut() { draws.pop() } else { None };
        let state = replayed.unwrap_or(own);
        for log in visible {
            if let Log::Recording(draws) = log {
                draws.push(state);
            }
        }
        state
    })
}

/// Hides the draws of `body` from the open logs. A replay of nothing does that.
pub(super) fn unlogged<T>(body: impl FnOnce() -> T) -> T {
    Draws::default().replay(body)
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
