//! The training loop, and the state that it needs to stop and go on.

use crate::model::{CONTEXT, Gpt};
use crate::text::{Text, batch};
use dimwise::{
    Result,
    io::{Checkpoint, CheckpointWriter},
    optim::{AdamW, Group, Schedule},
    prelude::*,
};
use indicatif::{ProgressBar, ProgressStyle};
use std::{path::Path, time::Instant};

pub const BATCH: usize = 16;
const PEAK_LR: f64 = 3e-3;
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
}

impl<Dev: Device> Training<Dev> {
    pub fn new(seed: u64, device: &Dev) -> Self {
        let mut rng = Rng::new(seed);
        let gains_and_biases = Group::matching(|_, value| value.rank() < 2).weight_decay(0.0);
        let optimizer = AdamW::new(PEAK_LR).betas(0.9, 0.99).weight_decay(0.1).group(gains_and_biases);
        Training { model: Gpt::new(&mut rng, device), optimizer, rng, step: 0, decay_steps: DECAY_STEPS }
    }

    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let checkpoint = Checkpoint::open(path)?;
        checkpoint.restore(&mut self.model, &mut self.optimizer)?;
        self.rng = checkpoint.rng("batches")?;
        self.step = checkpoint.value("step")?;
        self.decay_steps = checkpoint.value("decay_steps")?;
        Ok(())
    }

    fn save(&self, path: &Path) -> Result<()> {
        CheckpointWriter::new(&self.model, &self.optimizer)?
            .rng("batches", &self.rng)
            .value("step", self.step)
            .value("decay_steps", self.decay_steps)
            .save(path)
    }

    pub fn run_until(&mut self, total: u64, text: &Text, save_to: Option<&Path>, device: &Dev) -> Result<()> {
        let schedule = Schedule::cosine(PEAK_LR, PEAK_LR / 10.0, self.decay_steps).warm_up(self.decay_steps / 20);
        let style =
            ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {eta} left").expect("the template is valid");
        let progress = ProgressBar::new(total).with_style(style).with_position(self.step);
        progress.reset_eta();
        let (first, start) = (self.step, Instant::now());
        while self.step < total {
            let loss = self.model.loss(&batch(&text.training_windows(BATCH, &mut self.rng)?, device)?)?;
            self.optimizer.set_lr(schedule.lr(self.step));
            self.optimizer.step(&mut self.model, &loss.backward()?)?;
            self.step += 1;

            let rate = (self.step - first) as f64 * (BATCH * CONTEXT) as f64 / start.elapsed().as_secs_f64();
            progress.set_message(format!("loss {:.3}  {rate:.0} tokens/s", loss.item::<f32>()?));
            progress.inc(1);
            // The bar draws only on a terminal, and a log should show progress too.
            if progress.is_hidden() && (self.step.is_multiple_of(total.div_ceil(10)) || self.step == total) {
                eprintln!("{}/{total}  {}", self.step, progress.message());
            }
            if let Some(path) = save_to.filter(|_| self.step.is_multiple_of(SAVE_EVERY) && self.step < total) {
                self.save(path)?;
            }
        }
        progress.finish();
        save_to.map_or(Ok(()), |path| self.save(path))
    }
}
