//! Where a program's time goes, op by op.

use crate::backend::Array;
use crate::sorting::sort_by_number;
use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fmt,
    time::{Duration, Instant},
};

thread_local! {
    static PROFILING: Cell<bool> = const { Cell::new(false) };
    static RECORDER: RefCell<Recorder> = RefCell::default();
}

/// Runs `body`, and gives its result with the time, calls and bytes of each op that it ran on this thread.
///
/// An op's gradient has a row of its own. A device that works late, as `Lazy` does, spends its time in the op that reads.
///
/// ```
/// # use dimwise::{prelude::*, inspect::profile};
/// let x = Float::ones((Dyn(1000),), &Cpu).requires_grad();
/// let (_, report) = profile(|| x.exp().exp().sum_all().backward());
/// let exp = report.ops().iter().find(|row| row.name == "exp" && !row.is_gradient).unwrap();
/// assert_eq!((exp.calls, exp.bytes), (2, 16_000));
/// assert!(report.to_string().contains("exp (gradient)"));
/// ```
#[doc(alias = "profiler")]
pub fn profile<T>(body: impl FnOnce() -> T) -> (T, Profile) {
    struct Restore(bool, Recorder);
    impl Drop for Restore {
        fn drop(&mut self) {
            PROFILING.set(self.0);
            RECORDER.set(std::mem::take(&mut self.1));
        }
    }
    let _restore = Restore(PROFILING.replace(true), RECORDER.take());
    let start = Instant::now();
    let result = body();
    (result, Profile::new(start.elapsed(), RECORDER.take()))
}

/// What [`profile`] measured. It prints as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    elapsed: Duration,
    ops: Vec<OpProfile>,
}

/// The totals for one op, or for its gradient.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpProfile {
    /// The name of the op that the program called.
    pub name: &'static str,
    /// Whether this is the op's share of backward passes.
    pub is_gradient: bool,
    /// How often it ran. A gradient counts once for each step that the op recorded.
    pub calls: u64,
    /// The time spent in it, less that of the rows within it, as gradients are within `backward`.
    pub time: Duration,
    /// The size of the operands and results of its kernels.
    pub bytes: u64,
}

impl Profile {
    fn new(elapsed: Duration, recorder: Recorder) -> Profile {
        let mut ops: Vec<_> = recorder.totals.into_values().collect();
        sort_by_number(&mut ops, |op| u64::MAX - op.time.as_nanos() as u64);
        Profile { elapsed, ops }
    }

    /// The time that the whole closure took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// A row for each op, the slowest first.
    pub fn ops(&self) -> &[OpProfile] {
        &self.ops
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |op: &OpProfile| format!("{}{}", op.name, if op.is_gradient { " (gradient)" } else { "" });
        let width = self.ops.iter().map(|op| label(op).len()).fold("outside ops".len(), usize::max);
        let share = |time: Duration| 100.0 * time.div_duration_f64(self.elapsed.max(Duration::from_nanos(1)));
        writeln!(f, "{:width$}  {:>10}  {:>6}  {:>8}  {:>10}", "op", "time", "share", "calls", "MB")?;
        for op in &self.ops {
            let (time, calls, megabytes) = (op.time, op.calls, op.bytes as f64 / 1e6);
            writeln!(f, "{:width$}  {time:>10.2?}  {:>5.1}%  {calls:>8}  {megabytes:>10.2}", label(op), share(time))?;
        }
        let outside = self.elapsed.saturating_sub(self.ops.iter().map(|op| op.time).sum());
        write!(f, "{:width$}  {outside:>10.2?}  {:>5.1}%", "outside ops", share(outside))
    }
}

#[derive(Default)]
struct Recorder {
    /// The ops that are running, innermost last, each with when it began and the time of those within it.
    open: Vec<(OpProfile, Instant, Duration)>,
    totals: HashMap<(&'static str, bool), OpProfile>,
}

/// Counts the time until it is dropped towards one op.
pub(crate) struct Span(());

impl Span {
    /// `None` unless a profile is being taken.
    #[inline]
    pub fn begin(name: &'static str, is_gradient: bool) -> Option<Span> {
        is_profiling().then(|| Span::open(OpProfile { name, is_gradient, ..OpProfile::default() }))
    }

    #[cold]
    fn open(op: OpProfile) -> Span {
        RECORDER.with_borrow_mut(|recorder| recorder.open.push((op, Instant::now(), Duration::ZERO)));
        Span(())
    }
}

impl Drop for Span {
    #[cold]
    fn drop(&mut self) {
        RECORDER.with_borrow_mut(|Recorder { open, totals }| {
            let Some((op, start, within)) = open.pop() else { return };
            let elapsed = start.elapsed();
            if let Some((.., outer_within)) = open.last_mut() {
                *outer_within += elapsed;
            }
            let total = totals.entry((op.name, op.is_gradient)).or_insert(OpProfile { bytes: 0, ..op });
            total.calls += 1;
            total.time += elapsed.saturating_sub(within);
            total.bytes = total.bytes.saturating_add(op.bytes);
        });
    }
}

#[inline]
pub(crate) fn is_profiling() -> bool {
    PROFILING.get()
}

/// Counts a kernel's operands and results towards the op that is running. A broadcast element counts once.
#[inline]
pub(crate) fn touched<'a>(arrays: impl IntoIterator<Item = &'a Array>) {
    if is_profiling() {
        arrays.into_iter().for_each(count_bytes);
    }
}

#[cold]
fn count_bytes(array: &Array) {
    let elements = array.layout.distinct_len();
    RECORDER.with_borrow_mut(|recorder| {
        if let Some((op, ..)) = recorder.open.last_mut() {
            op.bytes = op.bytes.saturating_add(elements.saturating_mul(array.dtype.size_in_bytes()) as u64);
        }
    });
}
