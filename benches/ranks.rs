//! Times a training step of the `gpt` example's model on several ranks of one thread, against one rank of one thread.
//!
//! `cargo bench -p dimwise-benches --features mpi --bench ranks` starts two ranks by way of `mpirun`. Started as the ranks of a
//! job, on any hosts, the executable times that job instead.

#[allow(dead_code, reason = "only the training step is timed")]
#[path = "../examples/gpt/model.rs"]
mod model;

use dimwise::distributed::{Sum, World};
use dimwise::{Result, optim::AdamW, prelude::*};
use model::{Batch, Byte, Bytes, CONTEXT, Gpt, Seq};
use std::{env, error::Error, process::Command, time::Instant};

/// The global batch, which is the example's.
const BATCH: usize = 16;
const ROUNDS: usize = 11;
const STEPS: usize = 3;

struct Trainer {
    model: Gpt<Cpu>,
    optimizer: AdamW,
    text: Bytes<Cpu>,
}

impl Trainer {
    fn new(windows: usize) -> Trainer {
        let rng = &mut Rng::new(0);
        let model = Gpt::new(rng, &Cpu);
        let text = Idx::randint((Batch(windows), Seq(CONTEXT + 1)), Byte, rng, &Cpu);
        // A memorised batch drives gradients into denormals, which would time something else: hence the tiny rate.
        Trainer { model, optimizer: AdamW::new(1e-6), text }
    }

    fn step(&mut self, world: Option<&World>) -> Result<()> {
        let mut gradients = self.model.loss(&self.text)?.backward()?;
        if let Some(world) = world {
            gradients = world.average_gradients(&self.model, gradients, self.text.size(Batch))?;
        }
        self.optimizer.step(&mut self.model, &gradients)
    }
}

fn mean_seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..STEPS).try_for_each(|_| work())?;
    Ok(start.elapsed().as_secs_f64() / STEPS as f64)
}

/// The least, the median and the most.
fn spread(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    [0, sorted.len() / 2, sorted.len() - 1].map(|position| sorted[position])
}

fn measure(world: &World) -> Result<()> {
    Cpu::set_thread_count(1);
    let (mut alone, mut together) = (Trainer::new(BATCH), Trainer::new(world.share_of(BATCH).len()));
    let mut apart = Trainer::new(together.text.size(Batch));
    apart.step(None)?;
    together.step(Some(world))?;
    let bytes = world.bytes_contributed();
    world.on_rank_zero(|| alone.step(None))?;

    let flat = Float::zeros((Dyn(together.model.parameter_count()),), &Cpu);
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        // The other ranks sleep meanwhile.
        let one = world.on_rank_zero(|| mean_seconds(|| alone.step(None)))?;
        let all = mean_seconds(|| together.step(Some(world)))?;
        // What the machine allows: the ranks wait for each other, and send nothing.
        let silent = mean_seconds(|| apart.step(None).and_then(|()| world.barrier()))?;
        let exchange = mean_seconds(|| world.all_reduce(&flat, Sum).map(drop))?;
        if let Some(one) = one {
            // As it goes, so that a run that is cut short still shows what it measured.
            let [one_ms, all_ms, silent_ms] = [one, all, silent].map(|seconds| 1e3 * seconds);
            println!(
                "round {round}: {one_ms:.1} ms alone, {all_ms:.1} ms together, {silent_ms:.1} ms with no averaging"
            );
            rounds.push([one, all, exchange, silent]);
        }
    }
    if world.rank() == 0 {
        let [one, all, exchange] = [0, 1, 2].map(|column| 1e3 * spread(rounds.iter().map(|round| round[column]))[1]);
        println!("step on 1 rank: {one:.1} ms");
        println!("step on {} ranks: {all:.1} ms", world.size());
        for (name, column) in [("throughput ratio", 1), ("ratio with no averaging", 3)] {
            let [least, ratio, most] = spread(rounds.iter().map(|round| round[0] / round[column]));
            println!("{name}: {ratio:.2} (from {least:.2} to {most:.2} over {ROUNDS} rounds)");
        }
        println!("bytes averaged in a step: {bytes}");
        println!("an all-reduce of that size: {exchange:.1} ms");
    }
    Ok(())
}

fn launch() -> Result<(), Box<dyn Error>> {
    let mut mpirun = Command::new("mpirun");
    mpirun.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    let status = mpirun.args(["-n", "2"]).arg(env::current_exe()?).arg("--launched").status();
    let status = status.map_err(|cause| format!("cannot start mpirun: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("mpirun ended with {status}").into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    World::run(|world| match world.size() {
        1 if env::args().any(|argument| argument == "--launched") => Err("mpirun did not start one job".into()),
        1 => launch(),
        _ => Ok(measure(world)?),
    })
}
