//! Going through a data set in batches.

use super::Shard;
use crate::shape::{HasAxis, Selector};
use crate::{Axis, Device, Dim, Dims, Dyn, Int, Kind, Resizable, Rng, Tensor};
use rand_core::TryRng;

/// Cuts a number of examples into batches, in order or shuffled.
///
/// An epoch's batches depend only on the seed and the epoch's number. So there is no state to save (to resume, `skip`
/// the batches that are done), and tensors that are batched separately stay aligned.
///
/// ```
/// # use dimwise::{optim::Batches, prelude::*};
/// dims! { Example, Batch }
/// let labels = Int::arange(Example(10), &Cpu);
/// let inputs = labels.to_float() * 0.5;
/// let batches = Batches::new(10, Batch(4)).shuffled(&mut Rng::new(0)).drop_last();
/// assert_eq!(batches.len(), 2);
/// for epoch in 0..3 {
///     for (x, y) in batches.of(&inputs, Example, epoch).zip(batches.of(&labels, Example, epoch)) {
///         assert_eq!(x.dims(), (Batch(4),));
///         assert_close!(x, y.to_float() * 0.5);
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[doc(alias = "DataLoader", alias = "BatchSampler")]
pub struct Batches<Batch: Resizable> {
    examples: usize,
    size: Batch,
    seed: Option<u64>,
    drops_last: bool,
    shard: Shard,
}

impl<Batch: Resizable> Batches<Batch> {
    /// Batches of `size`, in order. The last is smaller if `size` does not divide `examples`.
    ///
    /// # Panics
    /// If `size` is 0.
    #[track_caller]
    pub fn new(examples: usize, size: Batch) -> Self {
        assert!(size.size() > 0, "Batches: a batch must hold at least one example, but its size is 0");
        Batches { examples, size, seed: None, drops_last: false, shard: Shard::new(0, 1) }
    }

    /// Gives each epoch a random order of its own, from a seed that is drawn from `rng`.
    pub fn shuffled(self, rng: &mut Rng) -> Self {
        let Ok(seed) = rng.try_next_u64();
        Batches { seed: Some(seed), ..self }
    }

    /// Leaves out a last batch that would be smaller than the others.
    pub fn drop_last(self) -> Self {
        Batches { drops_last: true, ..self }
    }

    /// Gives only this part of each batch, which is empty if a batch is too small to reach it.
    ///
    /// [`World::shard`](crate::distributed::World::shard) does this for each rank of a job.
    ///
    /// ```
    /// # use dimwise::{optim::{Batches, Shard}, prelude::*};
    /// let second_halves = Batches::new(5, Dyn(4)).sharded(Shard::new(1, 2));
    /// let positions: Vec<_> = second_halves.indices(0, &Cpu).map(|part| part.to_vec::<i64>().unwrap()).collect();
    /// assert_eq!(positions, [vec![2, 3], vec![]]);
    /// ```
    pub fn sharded(self, shard: Shard) -> Self {
        Batches { shard, ..self }
    }

    /// The number of batches in an epoch.
    pub fn len(&self) -> usize {
        if self.drops_last { self.examples / self.size.size() } else { self.examples.div_ceil(self.size.size()) }
    }

    /// Whether an epoch has no batches.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The positions of each batch's examples, in the epoch with this number.
    ///
    /// ```
    /// # use dimwise::{optim::Batches, prelude::*};
    /// let last = Batches::new(5, Dyn(3)).indices(0, &Cpu).last().unwrap();
    /// assert_eq!(last.to_vec::<i64>()?, [3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn indices<Dev: Device>(
        &self,
        epoch: u64,
        device: &Dev,
    ) -> impl ExactSizeIterator<Item = Tensor<Int, (Batch,), Dev>> + use<Batch, Dev> {
        let (examples, size, shard) = (self.examples, self.size.size(), self.shard);
        let order = match self.seed {
            Some(seed) => Int::randperm(Dyn(examples), &mut Rng::new(seed.wrapping_add(epoch)), device),
            None => Int::arange(Dyn(examples), device),
        };
        (0..self.len()).map(move |number| {
            let start = number * size;
            let part = shard.of(size.min(examples - start));
            order.narrow(Axis::<0>, start + part.start, part.len()).with_axis(Axis::<0>, Batch::sized(part.len()))
        })
    }

    /// The batches of `data`, whose examples lie along `axis`, in the epoch with this number. That axis becomes `Batch`.
    ///
    /// # Panics
    /// If the axis has another size than the number of examples.
    #[track_caller]
    pub fn of<K: Kind, D: Dims + HasAxis<S::Key, At>, Dev: Device, S: Selector, At>(
        &self,
        data: &Tensor<K, D, Dev>,
        axis: S,
        epoch: u64,
    ) -> impl ExactSizeIterator<Item = Tensor<K, D::Put<Batch>, Dev>> + use<Batch, K, D, Dev, S, At> {
        let (examples, dims) = (self.examples, data.dims());
        let found = dims.axis().size();
        assert!(found == examples, "Batches: there are {examples} examples, but that axis of {dims:?} has {found}");
        let data = data.clone();
        self.indices(epoch, &data.device())
            .map(move |index| data.index_select(axis, &index).expect("each index is that of an example"))
    }
}
