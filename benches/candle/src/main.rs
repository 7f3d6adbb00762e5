//! candle's side of the benchmark. `compare.py --candle` builds and runs it.

mod ops;
#[path = "../../cases/serve.rs"]
mod serve;
mod training;

use candle_core::utils::get_num_threads;
use serve::{Job, Outcome, Side, Work};
use std::{hint::black_box, process::ExitCode};

struct Candle;

impl Side for Candle {
    fn about(&self) -> String {
        format!("candle 0.11 ({} threads)", get_num_threads())
    }

    fn prepare(&self, job: &Job) -> Outcome<Option<Work>> {
        Ok(match ops::prepare(job)? {
            None => training::prepare(job)?,
            work => work,
        })
    }
}

fn work<T>(mut run: impl FnMut() -> candle_core::Result<T> + 'static) -> Work {
    Box::new(move || drop(black_box(run().expect("the job's sizes fit its workload"))))
}

fn main() -> ExitCode {
    serve::exit_code(serve::serve(&Candle))
}
