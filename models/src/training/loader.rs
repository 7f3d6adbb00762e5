//! Batches for a training loop.

use super::prefetch::Prefetch;
use crate::axes::Batch;
use crate::error::{Context, ensure};
use dimwise::{Error, Result, prelude::*};
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range, str::FromStr, sync::Arc};

const MOST_THREADS: usize = 256;
/// Sets the generators of batches apart from those of epochs.
const BATCH_KEY: u64 = u64::from_be_bytes(*b"my batch");

/// Makes a batch of the examples at these positions.
type Collate<T> = dyn Fn(&[i64], &mut Rng) -> Result<T> + Send + Sync;

/// Goes through examples in batches of type `T`, which threads make ahead of time.
///
/// A step's batch depends only on the seed and the step's number, which counts on through the epochs. So the batches are
/// the same with any number of threads, and after [`Loader::resume`].
#[must_use]
#[doc(alias = "DataLoader")]
pub struct Loader<T> {
    collate: Arc<Collate<T>>,
    start: Bookmark,
    epochs: u64,
    threads: usize,
}

/// Where a [`Loader`] is, with its seed. It is text to a checkpoint's `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    step: u64,
    seed: u64,
    #[serde(flatten)]
    cut: Cut,
}

/// How the examples are cut into batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Cut {
    examples: usize,
    batch: usize,
    is_shuffled: bool,
    drops_last: bool,
}

impl<T: Send + 'static> Loader<T> {
    /// One epoch, in order, on one thread. The last batch is smaller if `size` does not divide the examples.
    ///
    /// `collate` makes a batch of some examples. Any random numbers must come from the generator that it is given.
    ///
    /// # Errors
    /// If there are no examples, or `size` is 0.
    pub fn new<Example: Send + Sync + 'static>(
        examples: Vec<Example>,
        size: Batch,
        collate: impl Fn(&[&Example], &mut Rng) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        ensure!(!examples.is_empty(), Value, "Loader: there are no examples");
        ensure!(size.size() > 0, Value, "Loader: a batch must hold at least one example, but its size is 0");
        let cut = Cut { examples: examples.len(), batch: size.size(), is_shuffled: false, drops_last: false };
        let collate = Arc::new(move |positions: &[i64], rng: &mut Rng| {
            collate(&Vec::from_iter(positions.iter().map(|&position| &examples[position as usize])), rng)
        });
        Ok(Loader { collate, start: Bookmark { step: 0, seed: 0, cut }, epochs: 1, threads: 1 })
    }

    /// Gives each epoch a random order of its own, from a seed that is drawn from `rng`.
    pub fn shuffled(mut self, rng: &mut Rng) -> Self {
        [self.start.seed, _] = rng.fork().state();
        self.start.cut.is_shuffled = true;
        self
    }

    /// Leaves out each epoch's last batch, if it would be smaller than the others.
    pub fn drop_last(mut self) -> Self {
        self.start.cut.drops_last = true;
        self
    }

    /// Goes through the examples this many times.
    pub fn epochs(self, epochs: u64) -> Self {
        Loader { epochs, ..self }
    }

    /// Makes batches on this many threads, taken as at least 1 and at most 256. Each works up to two batches ahead.
    #[doc(alias = "num_workers")]
    pub fn threads(self, threads: usize) -> Self {
        Loader { threads: threads.clamp(1, MOST_THREADS), ..self }
    }

    /// The number of batches in an epoch.
    pub fn steps_per_epoch(&self) -> u64 {
        self.start.cut.steps()
    }

    /// The steps that [`Loader::iter`] goes through. Its end is the length of the whole run, as a schedule needs it.
    pub fn steps(&self) -> Range<u64> {
        let end = self.epochs.saturating_mul(self.steps_per_epoch());
        self.start.step.min(end)..end
    }

    /// Each step's number and batch. After an error, the later batches still come.
    ///
    /// # Panics
    /// At the step for which `collate` panicked, with that panic.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Result<T>)> + use<T> {
        let mut maker = Maker { collate: self.collate.clone(), start: self.start, order: None };
        Prefetch::new(self.steps(), self.threads, move |step| maker.batch(step))
    }

    /// The place just after `step`, whatever the threads have made beyond it.
    pub fn bookmark_after(&self, step: u64) -> Bookmark {
        Bookmark { step: step.saturating_add(1), ..self.start }
    }

    /// Goes on from a bookmark, with its seed. The epochs and threads may differ from those of the first run.
    ///
    /// # Errors
    /// If the number of examples, the batch size, shuffling or dropping differs.
    pub fn resume(&mut self, bookmark: Bookmark) -> Result<()> {
        let (then, now) = (bookmark.cut, self.start.cut);
        ensure!(then == now, Value, "Loader: the bookmark is for {then}, but this loader has {now}");
        self.start = bookmark;
        Ok(())
    }
}

impl<T> fmt::Debug for Loader<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Loader({}; {} epochs from step {})", self.start.cut, self.epochs, self.start.step)
    }
}

/// One thread's means of making batches.
struct Maker<T> {
    collate: Arc<Collate<T>>,
    start: Bookmark,
    /// The latest epoch, and its positions.
    order: Option<(u64, Vec<i64>)>,
}

impl<T> Maker<T> {
    fn batch(&mut self, step: u64) -> Result<T> {
        let Bookmark { seed, cut, .. } = self.start;
        let (epoch, number) = (step / cut.steps(), (step % cut.steps()) as usize);
        let order = match &mut self.order {
            Some((latest, order)) if *latest == epoch => order,
            stale => &mut stale.insert((epoch, cut.order(&mut Rng::from_state([seed, epoch]).fork())?)).1,
        };
        let positions = order.chunks(cut.batch).nth(number).expect("the step is within the epoch");
        (self.collate)(positions, &mut Rng::from_state([seed ^ BATCH_KEY, step]).fork())
    }
}

impl<T> Clone for Maker<T> {
    fn clone(&self) -> Self {
        Maker { collate: self.collate.clone(), start: self.start, order: None }
    }
}

impl Cut {
    fn steps(self) -> u64 {
        (if self.drops_last { self.examples / self.batch } else { self.examples.div_ceil(self.batch) }) as u64
    }

    fn order(self, rng: &mut Rng) -> Result<Vec<i64>> {
        let all = Dyn(self.examples);
        if self.is_shuffled { Int::randperm(all, rng, &Cpu) } else { Int::arange(all, &Cpu) }.to_vec()
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.is_shuffled { "shuffled" } else { "in order" };
        let whole = if self.drops_last { "whole " } else { "" };
        write!(f, "{} examples, {order}, in {whole}batches of {}", self.examples, self.batch)
    }
}

impl fmt::Display for Bookmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Bookmark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Bookmark> {
        serde_json::from_str(text).context("it is not a loader's bookmark")
    }
}
