//! Hands a job's tasks to the calling thread and to helpers on a private rayon pool.
//!
//! The caller never blocks inside rayon. If it were itself a worker of the user's pool, a `join` would let it steal
//! one of the user's jobs, which would then run under this thread's thread-local state.

use std::any::Any;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::shares::{Cursors, Shares};
use crate::memory::has_room_for;

/// How long a helper watches for the next job before it goes back to rayon, which puts it to sleep.
const LINGER: Duration = Duration::from_micros(80);
/// How long a helper that has run out of tasks watches while others finish theirs.
const LINGER_DURING_JOB: Duration = Duration::from_micros(500);
/// Spins between two looks at the clock, or before the first yield.
const SPINS: u32 = 128;
/// More threads than this are not started, whatever is asked for.
const MAX_THREADS: usize = 1024;
const STACK_BYTES: usize = 2 << 20;
/// What a thread allocates as it starts, beside its stack. It ends the process if that fails.
const STARTING_BYTES: usize = 256 << 10;
/// How long the calling thread works alone after the system has refused to start helpers.
const RETRY_AFTER: Duration = Duration::from_secs(1);

// The gate is one word: the helpers inside the job, whether it admits more, and the job's serial number.
const INSIDE: u64 = 0xFFFF;
const OPEN: u64 = 1 << 16;
const SERIAL: u64 = 1 << 17;

/// Where the one job in flight is posted. It has a cache line to itself, since helpers spin on it.
#[repr(align(128))]
struct Board {
    gate: AtomicU64,
    job: AtomicPtr<Job<'static>>,
}

static BOARD: Board = Board { gate: AtomicU64::new(0), job: AtomicPtr::new(ptr::null_mut()) };
static BOARD_TAKEN: AtomicBool = AtomicBool::new(false);
/// They belong to whoever has taken the board.
static CURSORS: Cursors = Cursors::new();
/// Helpers that are watching the board, or have been asked to.
static AWAKE: AtomicUsize = AtomicUsize::new(0);
/// Zero until the default has been looked up.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The pool, or when the system last refused to start it, and the thread count that it was built for.
static POOL: Mutex<Option<(usize, Result<ThreadPool, Instant>)>> = Mutex::new(None);

/// The number of threads that a large operation uses, the calling one included.
///
/// The default is `DIMWISE_THREADS`, then `RAYON_NUM_THREADS`, then the machine's available parallelism.
pub fn thread_count() -> usize {
    match THREADS.load(Relaxed) {
        0 => {
            let default = default_thread_count();
            THREADS.compare_exchange(0, default, Relaxed, Relaxed).err().unwrap_or(default)
        }
        count => count,
    }
}

/// Sets the number of threads for the operations that start from now on. Zero restores the default.
pub fn set_thread_count(count: usize) {
    THREADS.store(count.min(MAX_THREADS), Relaxed);
}

#[cold]
fn default_thread_count() -> usize {
    ["DIMWISE_THREADS", "RAYON_NUM_THREADS"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok()?.trim().parse::<NonZero<usize>>().ok())
        .or_else(|| thread::available_parallelism().ok())
        .map_or(1, |count| count.get().min(MAX_THREADS))
}

/// Calls `task(i)` once for each `i` in `0..tasks`, on several threads, and returns when all calls have.
///
/// Each thread starts on a stretch of the tasks, in order. When the pool is busy, with another thread's job or with the
/// one that this call is nested in, they all run on the calling thread, so a task must never wait for another.
/// They do so too when no helper can be started.
///
/// # Panics
/// If a task does, once no other is running. Tasks that had not started may be skipped.
pub fn for_each(tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    let threads = if tasks > 1 { thread_count() } else { 1 };
    if threads == 1 || BOARD_TAKEN.swap(true, Acquire) {
        return (0..tasks).for_each(task);
    }
    let job = Job { task, shares: CURSORS.share_out(tasks, threads), panic: Mutex::new(None) };
    {
        let _posted = Posted::new(&job);
        wake_helpers(threads.min(tasks) - 1, threads);
        job.work(0);
    }
    if let Some(payload) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        panic::resume_unwind(payload);
    }
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    shares: Shares<'a>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    /// Runs tasks until none is left to claim. The caller is thread 0.
    fn work(&self, thread: usize) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.shares.claims(thread).for_each(self.task)));
        if let Err(payload) = outcome {
            self.shares.abandon();
            let mut first = self.panic.lock().unwrap_or_else(PoisonError::into_inner);
            match *first {
                None => *first = Some(payload),
                // Dropping a payload may itself panic, and a helper must reach the gate to leave.
                Some(_) => std::mem::forget(payload),
            }
        }
    }
}

/// Keeps a job on the board. Dropping it waits until no helper can see the job, and frees the board.
struct Posted<'a>(std::marker::PhantomData<&'a Job<'a>>);

impl<'a> Posted<'a> {
    /// The caller has taken the board.
    fn new(job: &'a Job<'a>) -> Self {
        BOARD.job.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        BOARD.gate.fetch_add(SERIAL + OPEN, SeqCst);
        Self(std::marker::PhantomData)
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        BOARD.gate.fetch_and(!OPEN, SeqCst);
        let mut spins = 0;
        while BOARD.gate.load(Acquire) & INSIDE != 0 {
            if spins < SPINS {
                spins += 1;
                hint::spin_loop();
            } else {
                thread::yield_now();
            }
        }
        BOARD_TAKEN.store(false, Release);
    }
}

/// Counts one more helper as awake, unless there are `wanted` already.
fn enlist(wanted: usize) -> bool {
    AWAKE.fetch_update(SeqCst, SeqCst, |awake| (awake < wanted).then(|| awake + 1)).is_ok()
}

fn wake_helpers(wanted: usize, threads: usize) {
    if AWAKE.load(SeqCst) >= wanted {
        return;
    }
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    pool.take_if(|(count, pool)| *count != threads || pool.as_ref().is_err_and(|when| when.elapsed() > RETRY_AFTER));
    let (_, Ok(pool)) = pool.get_or_insert_with(|| (threads, start_helpers(threads - 1).ok_or_else(Instant::now)))
    else {
        return;
    };
    while enlist(wanted) {
        pool.spawn(move || help(threads));
    }
}

fn start_helpers(count: usize) -> Option<ThreadPool> {
    if !has_room_for(count * (STACK_BYTES + STARTING_BYTES)) {
        return None;
    }
    let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
    builder.thread_name(|i| format!("dimwise-{i}")).build().ok()
}

/// Works on each job that is posted, until none comes for a while or the thread count changes.
fn help(threads: usize) {
    let (thread, mut last_serial) = (rayon_core::current_thread_index().map_or(0, |index| index + 1), 0);
    loop {
        while let Some(serial) = enter_next_job(last_serial, threads) {
            last_serial = serial;
            // SAFETY: this helper entered while the gate was open, so the pointer is the posted job's, and its poster
            // keeps the job and all that it borrows alive until the helper has left, on the line after.
            unsafe { (*BOARD.job.load(Relaxed)).work(thread) };
            BOARD.gate.fetch_sub(1, Release);
        }
        AWAKE.fetch_sub(1, SeqCst);
        // A job posted just now may have counted on this helper, and so woken no other.
        let needed = admits(BOARD.gate.load(SeqCst), last_serial) && THREADS.load(Relaxed) == threads;
        if !(needed && enlist(threads - 1)) {
            return;
        }
    }
}

fn admits(gate: u64, last_serial: u64) -> bool {
    gate & OPEN != 0 && gate / SERIAL != last_serial
}

/// Spins until a job other than the last one is open, enters it, and gives its serial number.
fn enter_next_job(last_serial: u64, threads: usize) -> Option<u64> {
    let mut last_gate = 0;
    let mut quiet_since = Instant::now();
    while THREADS.load(Relaxed) == threads {
        for _ in 0..SPINS {
            let gate = BOARD.gate.load(Relaxed);
            if admits(gate, last_serial) && BOARD.gate.compare_exchange_weak(gate, gate + 1, Acquire, Relaxed).is_ok() {
                return Some(gate / SERIAL);
            }
            hint::spin_loop();
        }
        let gate = BOARD.gate.load(Relaxed);
        let job_running = gate & (OPEN | INSIDE) != 0;
        if gate != last_gate {
            (last_gate, quiet_since) = (gate, Instant::now());
        } else if quiet_since.elapsed() > if job_running { LINGER_DURING_JOB } else { LINGER } {
            return None;
        } else if job_running {
            // The thread that is still working may be waiting for this very core.
            thread::yield_now();
        }
    }
    None
}
