//! The gradients of a convolution, as a primitive that the device's kernels serve under every transform.
//!
//! The sum of `gradient * conv(x, weight)` is linear in each of the three. The convolution and its two gradients are that
//! sum's slopes, so each of them has the others as its derivatives.

use super::{Composite, Fast, fast};
use crate::{
    backend::{ConvGeometry, FastForm, Input, Kernel, Reduction},
    base::{Result, Shape},
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules,
        primitive::{bind_one, launch::offer, one, rules},
        tape::{Derivative, GradOptions, Needs, Push, Saved, Step, Tangents, sum_of},
        transform::Items,
    },
};

const X: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;

/// Its operands.
const OTHER: usize = 0;
const GRADIENT: usize = 1;

/// The gradient `of` the input or the weight, from the other of them and the result's gradient.
#[derive(Clone)]
pub(super) struct ConvGradient {
    geometry: ConvGeometry,
    composite: Composite,
    of: usize,
    shape: Shape,
}

impl ConvGradient {
    /// The wanted gradients of a convolution that saved its operands.
    pub fn each(
        geometry: ConvGeometry,
        composite: Composite,
        saved: &Saved,
        gradient: &DynTensor,
        wanted: &[bool],
    ) -> Result<Results> {
        let one_of = |of| match of {
            BIAS => {
                gradient.reduced_as(Reduction::Sum, &[0, 2, 3], gradient.dtype().accumulator())?.squeezed(&[0, 2, 3])
            }
            _ => ConvGradient { geometry, composite, of, shape: saved.operand(of).shape().into() }
                .apply(saved.operand(1 - of), gradient),
        };
        [X, WEIGHT, BIAS].into_iter().filter(|&of| wanted[of]).map(one_of).collect()
    }

    fn apply(&self, other: &DynTensor, gradient: &DynTensor) -> Result<DynTensor> {
        bind_one(self, &mut [other.in_precision(gradient.dtype())?.into(), gradient.into()])
    }

    /// The convolution's operands, with `own` in the place of the one whose gradient this is.
    fn operands<'a>(&self, own: &'a DynTensor, other: &'a DynTensor) -> [Option<&'a DynTensor>; 3] {
        if self.of == X { [Some(own), Some(other), None] } else { [Some(other), Some(own), None] }
    }
}

impl Primitive for ConvGradient {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (other, gradient) = (operands[OTHER].given(), operands[GRADIENT].given());
        // Only its shape counts.
        let own = other.constant(&[], 0.0)?.expanded(&self.shape)?;
        let (form, wanted) = (FastForm::Conv(self.geometry), [self.of == X, self.of == WEIGHT, false]);
        let tensors = self.operands(&own, other).into_iter().chain([Some(gradient)]);
        let inputs = Vec::from_iter(tensors.map(|tensor| Input::from(tensor.map(DynTensor::array))));
        if let Some(results) =
            offer(other.device(), &Kernel::FastBackward { form, wanted: wanted[..].into() }, &inputs)?
        {
            return Ok(results);
        }
        let (fast, own) = (Fast { form, composite: self.composite, operands: wanted.len() }, own.anchored()?);
        Ok(fast.by_composite(&self.operands(&own, other), gradient, &wanted, GradOptions::new())?.into())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let (count, mut all) = (items.count, self.clone());
        let shape = items.shape_for_all(&self.shape)?;
        if count == 0 {
            return one(items.operand(GRADIENT).constant(&shape, 0.0)?);
        }
        if self.of == X && !items.is_mapped[OTHER] {
            all.shape[0] *= count;
            let merged = all.apply(items.operand(OTHER), &items.operand(GRADIENT).merged(0)?)?;
            return one(merged.unmerged(0, [count, self.shape[0]])?);
        }
        // Each item has weights of its own, so its channels become groups of their own.
        let items = items.spread_all()?;
        let side_by_side = |images: &DynTensor| images.axis_moved(0, 1).merged(1);
        let (other, axis) = match self.of {
            X => (items.operand(OTHER).merged(0)?, 1),
            _ => (side_by_side(items.operand(OTHER))?, 0),
        };
        all.geometry.groups *= count;
        all.shape[axis] *= count;
        let grouped = all.apply(&other, &side_by_side(items.operand(GRADIENT))?)?;
        one(grouped.unmerged(axis, [count, self.shape[axis]])?.axis_moved(axis, 0))
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(self.clone(), Needs::operands(Mask::MAX))
    }
}

impl Derivative for ConvGradient {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (other, gradient) = (saved.operand(OTHER), saved.operand(GRADIENT));
        let own = step.gradient().in_precision(gradient.dtype())?;
        let of_other = ConvGradient { of: 1 - self.of, shape: other.shape().into(), ..*self };
        step.give(OTHER, |_| of_other.apply(&own, gradient))?;
        step.give(GRADIENT, |_| fast(FastForm::Conv(self.geometry), &self.operands(&own, other), self.composite))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let terms = [
            push.take(OTHER).map(|tangent| self.apply(&tangent, saved.operand(GRADIENT))),
            push.take(GRADIENT).map(|tangent| self.apply(saved.operand(OTHER), &tangent)),
        ];
        sum_of(terms)
    }
}
