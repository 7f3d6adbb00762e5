//! Collectives on tensors. Each typed method is a thin shell over an untyped one.

use super::reduction::{Reduction, Rule};
use super::{World, job_error};
use crate::optim::Shard;
use crate::shape::{HasAxis, Resized, Selector};
use crate::{DType, Device, Dim, Dims, DynTensor, Error, ErrorKind, Kind, Result, Tensor};

/// The shape `D` with a new size along the axis that `S` chooses.
type ResizedAlong<D, S, At> =
    <D as HasAxis<<S as Selector>::Key, At>>::Put<Resized<<D as HasAxis<<S as Selector>::Key, At>>::Axis, usize>>;

impl World {
    /// Joins the ranks' tensors element by element. Every rank gets the same bits.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::{Max, World}, prelude::*};
    /// World::run(|world| -> Result<()> {
    ///     let last = world.all_reduce(&tensor![world.rank() as i64], Max)?;
    ///     assert_eq!(last.item::<i64>()?, world.size() as i64 - 1);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is being tracked, since no gradient flows between ranks, and as for every [collective call](World).
    pub fn all_reduce<K: Kind, D: Dims, Dev: Device, R: Reduction<K>>(
        &self,
        x: &Tensor<K, D, Dev>,
        reduction: R,
    ) -> Result<Tensor<K, D, Dev>> {
        let terms = format!("the reduction {reduction:?}\n{} {:?}", x.as_dyn().dtype(), x.dims());
        Tensor::from_dyn(self.all_reduce_dyn(x.as_dyn(), R::RULE, &terms)?, x.dims(), &x.device())
    }

    /// The tensor of rank `root`. The other ranks pass one of the same shape and precision, whose values do not count.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::World, prelude::*};
    /// World::run(|world| -> Result<()> {
    ///     let own = tensor![world.rank() as i64 + 7];
    ///     assert_eq!(world.broadcast(&own, 0)?.item::<i64>()?, 7);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such rank, and as for [`World::all_reduce`].
    pub fn broadcast<K: Kind, D: Dims, Dev: Device>(
        &self,
        x: &Tensor<K, D, Dev>,
        root: usize,
    ) -> Result<Tensor<K, D, Dev>> {
        let terms = format!("the root {root}\n{} {:?}", x.as_dyn().dtype(), x.dims());
        Tensor::from_dyn(self.broadcast_dyn("broadcast", x.as_dyn(), root, &terms)?, x.dims(), &x.device())
    }

    /// Joins the ranks' tensors end to end along `axis`, in the order of the ranks. They may differ in its size.
    ///
    /// An axis that is sized at run time keeps its name, and a fixed one becomes `Dyn`.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::World, prelude::*};
    /// dims! { Batch, Class = 10 }
    /// World::run(|world| -> Result<()> {
    ///     let own = Float::zeros((Batch(world.share_of(5).len()), Class), &Cpu);
    ///     assert_eq!(world.all_gather(&own, Batch)?.dims(), (Batch(5), Class));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`World::all_reduce`].
    pub fn all_gather<K: Kind, D: Dims + HasAxis<S::Key, At>, Dev: Device, S: Selector, At>(
        &self,
        x: &Tensor<K, D, Dev>,
        _axis: S,
    ) -> Result<Tensor<K, ResizedAlong<D, S, At>, Dev>> {
        let (axis, others) = (D::POSITION, x.dims().without());
        let terms = format!("axis {axis} chosen\n{} {others:?} besides that axis", x.as_dyn().dtype());
        let joined = self.all_gather_dyn(x.as_dyn(), axis, &terms)?;
        let dims = x.dims().put(Dim::nearest(joined.shape()[axis]));
        Tensor::from_dyn(joined, dims, &x.device())
    }

    /// As [`World::all_reduce`], but each rank gets only [its share](World::share_of) of `axis`.
    ///
    /// An axis that is sized at run time keeps its name, and a fixed one becomes `Dyn`.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::{Mean, World}, prelude::*};
    /// dims! { Row, Column }
    /// World::run(|world| -> Result<()> {
    ///     let own = world.reduce_scatter(&Float::ones((Row(2), Column(5)), &Cpu), Column, Mean)?;
    ///     assert_close!(own, Float::ones((Row(2), Column(world.share_of(5).len())), &Cpu));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`World::all_reduce`].
    pub fn reduce_scatter<K: Kind, D: Dims + HasAxis<S::Key, At>, Dev: Device, S: Selector, At, R: Reduction<K>>(
        &self,
        x: &Tensor<K, D, Dev>,
        _axis: S,
        reduction: R,
    ) -> Result<Tensor<K, ResizedAlong<D, S, At>, Dev>> {
        let (axis, dtype) = (D::POSITION, x.as_dyn().dtype());
        let terms = format!("the reduction {reduction:?}\naxis {axis} chosen\n{dtype} {:?}", x.dims());
        let own = self.reduce_scatter_dyn(x.as_dyn(), axis, R::RULE, &terms)?;
        let dims = x.dims().put(Dim::nearest(own.shape()[axis]));
        Tensor::from_dyn(own, dims, &x.device())
    }

    fn all_reduce_dyn(&self, x: &DynTensor, rule: Rule, terms: &str) -> Result<DynTensor> {
        let operand = untracked(x).and_then(|x| rule.encode(&x));
        let reduced = self.link.transfer("all_reduce", terms, operand, |to, x| to.all_reduce(x, rule.combine))?;
        self.deliver("all_reduce", rule.decode(reduced, x.dtype(), self.size()), x)
    }

    pub(super) fn broadcast_dyn(&self, op: &str, x: &DynTensor, root: usize, terms: &str) -> Result<DynTensor> {
        let operand = match self.size() {
            size if root >= size => Err(job_error(format!("there is no rank {root} in a world of {size}"))),
            _ => untracked(x).and_then(packed),
        };
        let values = self.link.transfer(op, terms, operand, |to, x| to.broadcast(x, root))?;
        self.deliver(op, unpacked(&values, x.dtype()), x)
    }

    fn all_gather_dyn(&self, x: &DynTensor, axis: usize, terms: &str) -> Result<DynTensor> {
        let op = "all_gather";
        let rows = self.link.agree(op, terms, untracked(x).and_then(|x| swap_first(&packed(x)?, axis)))?;
        let lengths = self.link.exchange(op, &rows.shape()[..1]);
        let block = lengths.iter().copied().fold(0, usize::max);
        let blocks = self.link.transfer(op, terms, padded(&rows, block), |to, x| to.all_gather(x))?;
        let part = |(rank, &length)| blocks.narrow(0, (rank * block) as isize, length);
        let joined = cat_all(lengths.iter().enumerate().map(part));
        self.deliver(op, joined.and_then(|joined| unpacked(&swap_first(&joined, axis)?, x.dtype())), x)
    }

    fn reduce_scatter_dyn(&self, x: &DynTensor, axis: usize, rule: Rule, terms: &str) -> Result<DynTensor> {
        let (len, ranks) = (x.shape()[axis], self.size());
        let operand = untracked(x).and_then(|x| {
            let rows = rule.encode(&swap_first(&x, axis)?)?;
            let shares = (0..ranks).map(|rank| Shard::new(rank, ranks).of(len));
            cat_all(
                shares.map(|share| padded(&rows.narrow(0, share.start as isize, share.len())?, len.div_ceil(ranks))),
            )
        });
        let block = self.link.transfer("reduce_scatter", terms, operand, |to, x| to.reduce_scatter(x, rule.combine))?;
        let own = block.narrow(0, 0, self.share_of(len).len());
        self.deliver("reduce_scatter", own.and_then(|own| swap_first(&rule.decode(own, x.dtype(), ranks)?, axis)), x)
    }

    /// Gives `result` on the device of `operand`, if every rank can.
    fn deliver(&self, op: &str, result: Result<DynTensor>, operand: &DynTensor) -> Result<DynTensor> {
        let result = result.and_then(|result| result.to(operand.device()));
        if self.size() == 1 {
            return result;
        }
        self.link.agree(op, "its result", result.and_then(|result| result.eval().map(|()| result)))
    }
}

fn untracked(x: &DynTensor) -> Result<DynTensor> {
    if x.is_differentiated() {
        let message = "the tensor is tracked, but no gradient flows between ranks. `detach` it first";
        return Err(Error::new(ErrorKind::Autograd, message));
    }
    Ok(x.detach())
}

/// In a precision that a transport carries.
fn packed(x: DynTensor) -> Result<DynTensor> {
    match x.dtype() {
        DType::Bool => x.to_dtype(DType::U8),
        dtype if dtype.is_complex() => x.view_as_real(),
        _ => Ok(x),
    }
}

fn unpacked(x: &DynTensor, dtype: DType) -> Result<DynTensor> {
    if dtype.is_complex() { x.view_as_complex() } else { x.to_dtype(dtype) }
}

/// Exchanges `axis` with the first, so doing it twice undoes it.
fn swap_first(x: &DynTensor, axis: usize) -> Result<DynTensor> {
    if axis == 0 { Ok(x.clone()) } else { x.transpose(0, axis as isize) }
}

/// Lengthens the first axis with zeros, since a transport moves as much for each rank.
fn padded(rows: &DynTensor, length: usize) -> Result<DynTensor> {
    let mut missing = rows.shape().to_vec();
    missing[0] = length - missing[0];
    if missing[0] == 0 {
        return Ok(rows.clone());
    }
    DynTensor::cat(&[rows, &DynTensor::zeros(&missing, rows.dtype(), rows.device())?], 0)
}

/// Joins the parts along the first axis.
pub(super) fn cat_all(parts: impl Iterator<Item = Result<DynTensor>>) -> Result<DynTensor> {
    let parts = parts.collect::<Result<Vec<_>>>()?;
    DynTensor::cat(&Vec::from_iter(&parts), 0)
}
