//! Timing, and the protocol that `compare.py` speaks. candle's side uses this file too.
//!
//! Each line on stdin gets one line on stdout:
//!
//! | request | answer |
//! |---|---|
//! | a case's name | its median seconds |
//! | `about` | the library's version and settings |
//! | `time BUDGET JOB` | the median seconds and the peak bytes, or `absent` if there is no such workload |
//! | `forget` | `done`. Until then, each job keeps its operands for its next round |

use std::{
    collections::{HashMap, hash_map::Entry},
    error::Error,
    io,
    process::ExitCode,
    time::Instant,
};

/// One run of a job, with its operands made beforehand.
pub type Work = Box<dyn FnMut()>;
pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// A shorter sample would mostly time the clock.
const SHORTEST_SAMPLE_SECONDS: f64 = 2e-4;
/// As above, for the wait that ends a sample on a GPU.
const SHORTEST_QUEUED_SAMPLE_SECONDS: f64 = 5e-3;
const FEWEST_SAMPLES: usize = 3;
/// How long a case is sampled for, unless a request says.
pub const BUDGET_SECONDS: f64 = 0.35;

/// Each case's name and job.
pub fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../cases.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut columns = line.split('|').map(str::trim);
        Some((columns.next()?, columns.nth(1)?))
    })
}

pub fn job_of(case: &str) -> Option<&'static str> {
    cases().find(|(name, _)| *name == case).map(|(_, job)| job)
}

/// A workload and its sizes, written as in `cases.txt`.
pub struct Job<'a> {
    pub workload: &'a str,
    pub sizes: Vec<usize>,
    /// The operands, counted from 1, that are stored with their last two axes swapped.
    pub transposed: Vec<usize>,
    /// Whether the operands and the weights are bf16, and not f32.
    #[allow(dead_code, reason = "only the cases for a GPU have it, and candle does not run those")]
    pub is_bf16: bool,
}

impl<'a> Job<'a> {
    pub fn parse(text: &'a str) -> Outcome<Self> {
        let (rest, is_bf16) = text.strip_suffix(" bf16").map_or((text, false), |rest| (rest, true));
        let mut words = rest.split_whitespace();
        let workload = words.next().ok_or("the job is empty")?;
        let mut job = Job { workload, sizes: vec![], transposed: vec![], is_bf16 };
        for word in words {
            let (list, digits) = word.strip_prefix('T').map_or((&mut job.sizes, word), |n| (&mut job.transposed, n));
            list.push(digits.parse().map_err(|_| format!("`{word}` in `{text}` is not a size, nor T1 or T2"))?);
        }
        Ok(job)
    }
}

/// A library under test.
pub trait Side {
    fn about(&self) -> String;

    /// Nothing, if there is no such workload with so many sizes.
    fn prepare(&self, job: &Job) -> Outcome<Option<Work>>;

    /// The most bytes that tensors held since the last call, or zero if the library does not count them.
    fn take_peak_bytes(&self) -> usize {
        0
    }

    /// What waits for the work, if that is queued and not done at once.
    fn waiter(&self) -> Option<&dyn Fn()> {
        None
    }
}

/// Warms up, and then takes samples for `budget` seconds.
pub fn median_seconds(work: &mut Work, budget: f64, wait: Option<&dyn Fn()>) -> f64 {
    let shortest = if wait.is_some() { SHORTEST_QUEUED_SAMPLE_SECONDS } else { SHORTEST_SAMPLE_SECONDS };
    let mut time = |repeats: u32| {
        let start = Instant::now();
        (0..repeats).for_each(|_| work());
        wait.inspect(|wait| wait());
        start.elapsed().as_secs_f64()
    };
    let mut repeats = 1;
    // A GPU's first run compiles kernels, so it says nothing of the later ones.
    if time(1) < budget || wait.is_some() {
        while time(repeats) < shortest {
            repeats *= 2;
        }
    }
    let (mut samples, start) = (Vec::new(), Instant::now());
    while samples.len() < FEWEST_SAMPLES || start.elapsed().as_secs_f64() < budget {
        samples.push(time(repeats) / f64::from(repeats));
    }
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}

/// Answers requests until stdin ends.
pub fn serve(side: &impl Side) -> Outcome<()> {
    let mut prepared = HashMap::new();
    for line in io::stdin().lines() {
        match line?.trim().splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["about"] => println!("{}", side.about()),
            ["time", budget, job] => println!("{}", time(side, &mut prepared, job, budget.parse()?)?),
            ["forget"] => {
                prepared.clear();
                println!("done");
            }
            [""] => {}
            [case] => {
                let work = job_of(case).map(|job| side.prepare(&Job::parse(job)?)).transpose()?.flatten();
                let mut work = work.ok_or_else(|| format!("there is no case `{case}`"))?;
                println!("{}", median_seconds(&mut work, BUDGET_SECONDS, side.waiter()));
            }
            ref words => {
                return Err(format!("`{}` is not a case, about, time BUDGET JOB or forget", words.join(" ")).into());
            }
        }
    }
    Ok(())
}

fn time(side: &impl Side, prepared: &mut HashMap<String, Work>, job: &str, budget: f64) -> Outcome<String> {
    let work = match prepared.entry(job.to_owned()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => match side.prepare(&Job::parse(job)?)? {
            Some(work) => entry.insert(work),
            None => return Ok("absent".to_owned()),
        },
    };
    side.take_peak_bytes();
    let seconds = median_seconds(work, budget, side.waiter());
    Ok(format!("{seconds} {}", side.take_peak_bytes()))
}

pub fn exit_code(outcome: Outcome<()>) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
