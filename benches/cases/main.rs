//! dimwise's side of the benchmark. `compare.py` runs it beside its peers, with `--serve`.
//!
//! Alone, it times each argument, which is a case of `cases.txt` or a job such as `"matmul 100 200 300"`. With none, it
//! times every case. `--list` gives their names, and `--device=NAME` picks another device than the CPU.
//! `--deterministic` turns autotuning off.

#[cfg(feature = "linalg")]
mod linalg;
mod llama;
mod lora;
mod ops;
mod serve;
mod training;
mod transforms;
#[cfg(feature = "audio")]
mod whisper;

use dimwise::prelude::*;
use serve::{BUDGET_SECONDS, Job, Outcome, Side, Work, cases, job_of};
use std::{env, process::ExitCode, time::Duration};

struct Dimwise {
    device: AnyDevice,
    wait: Option<Box<dyn Fn()>>,
}

impl Dimwise {
    fn on(device: AnyDevice) -> Dimwise {
        let queue = device.clone();
        let wait: Box<dyn Fn()> = Box::new(move || queue.synchronize().expect("the device works"));
        Dimwise { wait: Cpu::from_any(&device).is_none().then_some(wait), device }
    }
}

/// The precision of a job's operands and weights.
fn precision_of(job: &Job) -> dimwise::FloatType {
    if job.is_bf16 { BF16 } else { F32 }
}

impl Side for Dimwise {
    fn about(&self) -> String {
        let (version, isa, threads) = (env!("CARGO_PKG_VERSION"), Cpu::instruction_set(), Cpu::thread_count());
        #[cfg(feature = "cuda")]
        if let Some(gpu) = Cuda::from_any(&self.device) {
            return format!("dimwise {version} ({})", gpu.name());
        }
        format!("dimwise {version} ({isa}, {threads} threads)")
    }

    fn prepare(&self, job: &Job) -> Outcome<Option<Work>> {
        let device = &self.device;
        #[cfg(feature = "linalg")]
        if let Some(work) = linalg::prepare(job, device) {
            return Ok(Some(work));
        }
        #[cfg(feature = "audio")]
        if let Some(work) = whisper::prepare(job, device)? {
            return Ok(Some(work));
        }
        Ok(ops::prepare(job, device)?
            .or_else(|| training::prepare(job, device))
            .or_else(|| transforms::prepare(job, device))
            .or_else(|| lora::prepare(job, device))
            .or_else(|| llama::prepare(job, device)))
    }

    fn take_peak_bytes(&self) -> usize {
        let peak = Cpu::memory().peak_bytes_in_use;
        Cpu::reset_peak();
        peak
    }

    fn waiter(&self) -> Option<&dyn Fn()> {
        self.wait.as_deref()
    }
}

fn run() -> Outcome<()> {
    let (flags, named): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let all: Vec<_> = cases().map(|(name, _)| name.to_owned()).collect();
    let side = Dimwise::on(flags.iter().find_map(|flag| flag.strip_prefix("--device=")).unwrap_or("cpu").parse()?);
    dimwise::set_deterministic(flags.iter().any(|flag| flag == "--deterministic"));
    if flags.iter().any(|flag| flag == "--serve") {
        return serve::serve(&side);
    }
    if flags.iter().any(|flag| flag == "--list") {
        println!("{}", all.join("\n"));
        return Ok(());
    }
    for name in if named.is_empty() { &all } else { &named } {
        let job = job_of(name).unwrap_or(name);
        let unknown = || format!("`{name}` is no case, nor a workload and its sizes. The cases are {}", all.join(", "));
        let work = side.prepare(&Job::parse(job)?)?;
        if work.is_none() && all.contains(name) {
            println!("{name:<20} needs a feature that is off");
            continue;
        }
        let mut work = work.ok_or_else(unknown)?;
        let seconds = serve::median_seconds(&mut work, BUDGET_SECONDS, side.waiter());
        println!("{name:<20} {:>10.2?}", Duration::from_secs_f64(seconds));
    }
    Ok(())
}

fn main() -> ExitCode {
    serve::exit_code(run())
}
