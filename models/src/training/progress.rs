//! The progress bar of a training loop.

use super::{Metrics, TensorBoard};
use dimwise::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{ops::Range, path::Path};

/// How many steps the means are taken over.
const WINDOW: usize = 20;

/// A bar on the terminal, with the time left and the mean of each value over the latest 20 steps.
///
/// It is drawn on standard error, and only if that is a terminal.
#[derive(Debug)]
#[doc(alias = "tqdm")]
pub struct Progress {
    bar: ProgressBar,
    first_step: u64,
    metrics: Metrics,
    log: Option<TensorBoard>,
}

impl Progress {
    /// A bar for these steps, as [`Loader::steps`](super::Loader::steps) gives them.
    pub fn new(steps: Range<u64>) -> Progress {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len}, {eta} left  {wide_msg}");
        let bar = ProgressBar::new(steps.end).with_style(style.expect("the template is valid"));
        let bar = bar.with_position(steps.start).with_finish(ProgressFinish::Abandon);
        bar.reset_eta();
        Progress { bar, first_step: steps.start, metrics: Metrics::of_latest(WINDOW), log: None }
    }

    /// Also writes each value to a [`TensorBoard`] log in `folder`, which goes on from the first of the steps.
    ///
    /// # Errors
    /// As for [`TensorBoard::create`].
    pub fn logged_in(self, folder: impl AsRef<Path>) -> Result<Progress> {
        Ok(Progress { log: Some(TensorBoard::resume(folder, self.first_step)?), ..self })
    }

    /// Marks `step` as done, with its values. It may be called again for the same step, as after an evaluation.
    ///
    /// # Errors
    /// If the log cannot be written.
    pub fn update(&mut self, step: u64, values: &[(&str, f64)]) -> Result<()> {
        values.iter().for_each(|&(name, value)| self.metrics.add(name, value));
        self.bar.set_position(step.saturating_add(1));
        self.bar.set_message(self.metrics.to_string());
        self.log.as_mut().map_or(Ok(()), |log| log.scalars(step, values))
    }

    /// The means that the bar shows.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Prints a line on standard output, without tearing the bar.
    pub fn println(&self, line: impl std::fmt::Display) {
        self.bar.suspend(|| println!("{line}"));
    }
}
