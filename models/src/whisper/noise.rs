//! What Whisper leaves out at random while it is trained: whole layers, and spans of the spectrogram.

use crate::axes::Batch;
use dimwise::nn::{Generator, Mode};
use dimwise::{Result, prelude::*};

type Blanks<A, Dev> = Tensor<Bool, (Batch, A), Dev>;

/// The runs that SpecAugment zeroes along one axis. They may overlap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spans {
    /// Their total length, as a share of the axis.
    pub share: f64,
    pub length: usize,
    pub fewest: usize,
}

#[derive(Clone, Debug, Module)]
pub(super) struct Noise {
    rng: Generator,
    mode: Mode,
}

impl Noise {
    pub fn new(rng: &mut Rng) -> Noise {
        Noise { rng: Generator::new(rng.fork()), mode: Mode::Train }
    }

    /// Whether to run a layer that is skipped with this `chance`.
    pub fn keeps_layer(&self, chance: f64) -> Result<bool> {
        Ok(self.mode == Mode::Eval || chance == 0.0 || self.uniform()? >= chance)
    }

    /// True inside each row's spans, if there are any.
    pub fn spans<A: Dim, Dev: Device>(
        &self,
        spans: Option<Spans>,
        dims @ (Batch(rows), axis): (Batch, A),
        device: &Dev,
    ) -> Result<Option<Blanks<A, Dev>>> {
        let Some(Spans { share, length, fewest }) = spans.filter(|_| self.mode == Mode::Train) else { return Ok(None) };
        let size = axis.size();
        let count = ((share * size as f64 / length as f64 + self.uniform()?) as usize).max(fewest).min(size / length);
        let mut hidden = vec![false; rows * size];
        for row in hidden.chunks_mut(size) {
            let starts = self.rng.with(|rng| Int::randperm(Dyn(size - length + 1), rng, &Cpu)).to_vec::<i64>()?;
            starts.into_iter().take(count).for_each(|start| row[start as usize..][..length].fill(true));
        }
        Bool::from_vec(hidden, dims, device).map(Some)
    }

    fn uniform(&self) -> Result<f64> {
        self.rng.with(|rng| Float::rand((), rng, &Cpu)).item()
    }
}
