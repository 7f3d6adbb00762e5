//! dimwise's side of the benchmark. `compare.py` runs it beside PyTorch's.
//!
//! With `--serve` it reads case names on stdin and prints each one's median seconds. Otherwise it times the cases that
//! are named, or all of them; `--list` gives their names.

mod ops;
mod training;

use std::{
    env, io,
    process::ExitCode,
    time::{Duration, Instant},
};

/// One run of a case, with its operands made beforehand.
type Work = Box<dyn FnMut()>;
type Case = (&'static str, fn() -> Work);

const BUDGET: Duration = Duration::from_millis(350);

fn median_seconds(mut work: Work) -> f64 {
    let mut time = |repeats: u32| {
        let start = Instant::now();
        (0..repeats).for_each(|_| work());
        start.elapsed().as_secs_f64() / f64::from(repeats)
    };
    time(1);
    let repeats = ((2e-4 / time(1)) as u32).clamp(1, 100_000);
    let (mut samples, start) = (Vec::new(), Instant::now());
    while samples.len() < 5 || start.elapsed() < BUDGET {
        samples.push(time(repeats));
    }
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}

fn main() -> ExitCode {
    let cases = [ops::CASES, training::CASES].concat();
    let all_names = || cases.iter().map(|(name, _)| name.to_string());
    let (flags, named): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|argument| argument.starts_with("--"));
    if flags.iter().any(|flag| flag == "--list") {
        all_names().for_each(|name| println!("{name}"));
        return ExitCode::SUCCESS;
    }
    let serves = flags.iter().any(|flag| flag == "--serve");
    let names: Box<dyn Iterator<Item = String>> = if serves {
        Box::new(io::stdin().lines().map_while(Result::ok).filter(|line| !line.trim().is_empty()))
    } else if named.is_empty() {
        Box::new(all_names())
    } else {
        Box::new(named.into_iter())
    };

    for name in names {
        let Some((name, make)) = cases.iter().find(|(known, _)| *known == name.trim()) else {
            eprintln!(
                "error: there is no case `{name}`. The cases are: {}",
                all_names().collect::<Vec<_>>().join(", ")
            );
            return ExitCode::FAILURE;
        };
        let seconds = median_seconds(make());
        if serves {
            println!("{seconds}");
        } else {
            println!("{name:<20} {:>10.2?}", Duration::from_secs_f64(seconds));
        }
    }
    ExitCode::SUCCESS
}
