//! The training loop, and the state that it needs to stop and go on.

use crate::model::{CONTEXT, Gpt};
use crate::text::{Text, batch};
use dimwise::{
    Result,
    autograd::Gradients,
    distributed::World,
    io::{Checkpoint, CheckpointWriter},
    optim::{AdamW, Group, Schedule},
    prelude::*,
};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::{num::NonZero, path::Path, time::Instant};

const BATCH: NonZero<usize> = NonZero::new(16).unwrap();
const PEAK_LR: f64 = 3e-3;
/// A key's bias has no effect, so its gradient is only rounding error. AdamW's usual 1e-8 would make steps of that.
const EPS: f64 = 1e-6;
const DECAY_STEPS: u64 = 300;
const SAVE_EVERY: u64 = 100;

pub struct Training<Dev: Device> {
    pub model: Gpt<Dev>,
    optimizer: AdamW,
    pub rng: Rng,
    /// How many steps are done.
    pub step: u64,
    /// The schedule has a length of its own. If it followed the run's, a longer run could not continue a shorter one.
    pub decay_steps: u64,
    /// How many windows a step trains on, over all ranks.
    pub batch: NonZero<usize>,
}

impl<Dev: Device> Training<Dev> {
    pub fn new(seed: u64, device: &Dev) -> Self {
        let mut rng = Rng::new(seed);
        let gains_and_biases = Group::matching(|_, value| value.rank() < 2).weight_decay(0.0);
        let optimizer = AdamW::new(PEAK_LR).betas(0.9, 0.99).eps(EPS).weight_decay(0.1).group(gains_and_biases);
        Training { model: Gpt::new(&mut rng, device), optimizer, rng, step: 0, decay_steps: DECAY_STEPS, batch: BATCH }
    }

    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let checkpoint = Checkpoint::open(path)?;
        checkpoint.restore(&mut self.model, &mut self.optimizer)?;
        self.rng = checkpoint.rng("batches")?;
        self.step = checkpoint.value("step")?;
        self.decay_steps = checkpoint.value("decay_steps")?;
        self.batch = checkpoint.value("batch")?;
        Ok(())
    }

    fn save(&self, path: &Path) -> Result<()> {
        CheckpointWriter::new(&self.model, &self.optimizer)?
            .rng("batches", &self.rng)
            .value("step", self.step)
            .value("decay_steps", self.decay_steps)
            .value("batch", self.batch)
            .save(path)
    }

    pub fn run_until(
        &mut self,
        total: u64,
        text: &Text,
        save_to: Option<&Path>,
        world: &World,
        device: &Dev,
    ) -> Result<()> {
        world.broadcast_module(&mut self.model)?;
        let schedule = Schedule::cosine(PEAK_LR, PEAK_LR / 10.0, self.decay_steps).warm_up(self.decay_steps / 20);
        let style =
            ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {eta} left").expect("the template is valid");
        let progress = ProgressBar::new(total).with_style(style).with_position(self.step);
        let reports = world.rank() == 0;
        if !reports {
            progress.set_draw_target(ProgressDrawTarget::hidden());
        }
        progress.reset_eta();
        let (first, start) = (self.step, Instant::now());
        while self.step < total {
            self.optimizer.set_lr(schedule.lr(self.step));
            let loss = self.take_step(text, world, device)?;

            let rate = (self.step - first) as f64 * (self.batch.get() * CONTEXT) as f64 / start.elapsed().as_secs_f64();
            progress.set_message(format!("loss {loss:.3}  {rate:.0} tokens/s"));
            progress.inc(1);
            // The bar draws only on a terminal, and a log should show progress too.
            if reports && progress.is_hidden() && (self.step.is_multiple_of(total.div_ceil(10)) || self.step == total) {
                eprintln!("{}/{total}  {}", self.step, progress.message());
            }
            if let Some(path) = save_to.filter(|_| self.step.is_multiple_of(SAVE_EVERY) && self.step < total) {
                world.on_rank_zero(|| self.save(path))?;
            }
        }
        progress.finish();
        if let Some(path) = save_to {
            world.on_rank_zero(|| self.save(path))?;
        }
        Ok(())
    }

    /// Gives the loss of the whole batch.
    fn take_step(&mut self, text: &Text, world: &World, device: &Dev) -> Result<f64> {
        // Every rank draws the same windows, so that the number of ranks does not change what is learnt.
        let windows = text.training_windows(self.batch.get(), &mut self.rng)?;
        let own = &windows[world.share_of(windows.len())];
        let (loss, gradients) = if own.is_empty() {
            (Float::zeros((), device), Gradients::new())
        } else {
            let loss = self.model.loss(&batch(own, device)?)?;
            let gradients = loss.backward()?;
            (loss, gradients)
        };
        let gradients = world.average_gradients(&self.model, gradients, own.len())?;
        self.optimizer.step(&mut self.model, &gradients)?;
        self.step += 1;
        world.average(loss.item()?, own.len())
    }
}
