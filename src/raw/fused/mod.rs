//! A user's closure over scalars, run as one pass over memory.

mod expr;

pub use expr::{Condition, Expr, ExprOrNumber};

use crate::{
    base::{Result, ensure},
    ir::Program,
    raw::{DynTensor, Elementwise, Operand, anomaly, op},
};
use smallvec::SmallVec;
use std::sync::Arc;

/// A closure over scalars that runs on [`DynTensor`]s as one pass over memory, on any device, with its derivatives.
///
/// For typed tensors, use [`Tensor::map`](crate::Tensor::map) and its kin. Making one costs a few microseconds: the
/// program is shared by all closures of the same structure, whatever numbers they capture.
///
/// ```
/// # use dimwise::{fused::Fused, prelude::*};
/// let polar = Fused::new(2, |xy| vec![(xy[0].square() + xy[1].square()).sqrt(), xy[1].atan2(xy[0])]);
/// let results = polar.apply(&[tensor![3.0, 2.0].as_dyn().into(), 0.0.into()])?;
/// assert_eq!(results[0].to_vec::<f32>()?, [3.0, 2.0]);
/// assert_eq!(results[1].to_vec::<f32>()?, [0.0, 0.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fused {
    program: Arc<Program>,
    constants: Vec<f64>,
}

impl Fused {
    /// The most operands and results that a closure can have in all.
    const MAX_TENSORS: usize = Program::MAX_OPERANDS / 2;

    /// Calls `function` once, with a scalar for each of its `operands`.
    pub fn new(operands: usize, function: impl for<'t> FnOnce(&[Expr<'t>]) -> Vec<Expr<'t>>) -> Fused {
        let (program, constants) = Program::interned(operands, |scalars| {
            function(&scalars.iter().copied().map(Expr).collect::<Vec<_>>()).iter().map(|result| result.0).collect()
        });
        Fused { program, constants }
    }

    /// The results, over the operands broadcast together and in the precision that holds them all.
    ///
    /// # Errors
    /// If the count of operands is wrong, one is not `Float`, none is a tensor, or their shapes or devices clash.
    #[track_caller]
    pub fn apply(&self, operands: &[Operand]) -> Result<Vec<DynTensor>> {
        self.apply_owned(operands.iter().map(Operand::borrowed).collect())
    }

    /// Runs the closure on `targets` and then `rest`, and stores each result in the target at its position.
    ///
    /// A target keeps its shape and precision, and its buffer too unless that is shared or the op is recorded.
    ///
    /// ```
    /// # use dimwise::{fused::Fused, prelude::*};
    /// let mut average = tensor![0.0, 4.0].into_dyn();
    /// Fused::new(2, |x| vec![0.75 * x[0] + 0.25 * x[1]]).update(&mut [&mut average], &[8.0.into()])?;
    /// assert_eq!(average.to_vec::<f32>()?, [2.0, 5.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Fused::apply`], and if there is not one target for each result, or a result has another shape.
    #[track_caller]
    pub fn update(&self, targets: &mut [&mut DynTensor], rest: &[Operand]) -> Result<()> {
        op("fused", || Elementwise::update(&self.program, targets, &self.operands_after(targets.len(), rest)?))
    }

    /// Does all that can fail in [`Fused::update`], such as copying a target that is shared, and changes no value.
    ///
    /// That update then needs no memory, unless it is recorded. So several can be made to happen all or none.
    ///
    /// ```
    /// # use dimwise::{fused::Fused, prelude::*};
    /// let halve = Fused::new(1, |x| vec![0.5 * x[0]]);
    /// let mut small = tensor![4.0].into_dyn();
    /// let mut vast = small.expand(&[1 << 30, 1 << 30])?;
    /// halve.reserve(&mut [&mut small], &[])?;
    /// assert!(halve.reserve(&mut [&mut vast], &[]).is_err());
    /// assert_eq!(small.item::<f32>()?, 4.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Fused::update`], and if an operand has failed or memory runs out. Under
    /// [`detect_anomalies`](crate::autograd::detect_anomalies), if there has been one or the update would be one.
    #[track_caller]
    pub fn reserve(&self, targets: &mut [&mut DynTensor], rest: &[Operand]) -> Result<()> {
        if anomaly::is_watching() {
            // Only the results can show an anomaly, so the update is tried on copies.
            let mut copies = Vec::from_iter(targets.iter().map(|target| target.detach()));
            self.update(&mut Vec::from_iter(&mut copies), rest)?;
            anomaly::require_none()?;
        }
        op("fused", || Elementwise::reserve(&self.program, targets, &self.operands_after(targets.len(), rest)?))
    }

    fn operands_after<'a>(&self, targets: usize, rest: &'a [Operand]) -> Result<SmallVec<[Operand<'a>; 16]>> {
        self.check_counts(targets + rest.len())?;
        let results = self.program.outputs.len();
        ensure!(targets == results, Value, "the closure has {results} results, but {targets} targets were given");
        Ok(rest.iter().map(Operand::borrowed).chain(self.constants()).collect())
    }

    #[track_caller]
    pub(crate) fn apply_owned(&self, mut operands: Vec<Operand>) -> Result<Vec<DynTensor>> {
        op("fused", || {
            self.check_counts(operands.len())?;
            operands.extend(self.constants());
            Ok(Elementwise::of_program(&self.program, &mut operands, None)?.run_all()?.into_vec())
        })
    }

    fn constants<'a>(&self) -> impl Iterator<Item = Operand<'a>> {
        self.constants.iter().map(|&value| value.into())
    }

    fn check_counts(&self, given: usize) -> Result<()> {
        let (taken, results) = (self.program.inputs.len() - self.constants.len(), self.program.outputs.len());
        ensure!(given == taken, Value, "the closure takes {taken} operands, but {given} were given");
        ensure!(results > 0, Value, "the closure has no results");
        let most = Fused::MAX_TENSORS;
        ensure!(
            taken + results <= most,
            Value,
            "the closure has {taken} operands and {results} results, over {most} in all"
        );
        Ok(())
    }
}
