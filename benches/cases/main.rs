//! dimwise's side of the benchmark. `compare.py` runs it beside its peers, with `--serve`.
//!
//! Alone, it times each argument, which is a case of `cases.txt` or a job such as `"matmul 100 200 300"`. With none, it
//! times every case. `--list` gives their names.

mod llama;
mod ops;
mod serve;
mod training;

use dimwise::Cpu;
use serve::{BUDGET_SECONDS, Job, Outcome, Side, Work, cases, job_of};
use std::{env, process::ExitCode, time::Duration};

struct Dimwise;

impl Side for Dimwise {
    fn about(&self) -> String {
        let (version, isa, threads) = (env!("CARGO_PKG_VERSION"), Cpu::instruction_set(), Cpu::thread_count());
        format!("dimwise {version} ({isa:?}, {threads} threads)")
    }

    fn prepare(&self, job: &Job) -> Outcome<Option<Work>> {
        Ok(ops::prepare(job)?.or_else(|| training::prepare(job)).or_else(|| llama::prepare(job)))
    }

    fn take_peak_bytes(&self) -> usize {
        let peak = Cpu::pool_stats().peak_bytes_in_use;
        Cpu::reset_peak();
        peak
    }
}

fn run() -> Outcome<()> {
    let (flags, named): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let all: Vec<_> = cases().map(|(name, _)| name.to_owned()).collect();
    if flags.iter().any(|flag| flag == "--serve") {
        return serve::serve(&Dimwise);
    }
    if flags.iter().any(|flag| flag == "--list") {
        println!("{}", all.join("\n"));
        return Ok(());
    }
    for name in if named.is_empty() { &all } else { &named } {
        let job = job_of(name).unwrap_or(name);
        let unknown = || format!("`{name}` is no case, nor a workload and its sizes. The cases are {}", all.join(", "));
        let mut work = Dimwise.prepare(&Job::parse(job)?)?.ok_or_else(unknown)?;
        println!("{name:<20} {:>10.2?}", Duration::from_secs_f64(serve::median_seconds(&mut work, BUDGET_SECONDS)));
    }
    Ok(())
}

fn main() -> ExitCode {
    serve::exit_code(run())
}
