//! Regrouping and reordering axes.

use super::{Primitive, Results, Rules, bind_one, one, rules};
use crate::{
    base::{Layout, PerAxis, Result, Shape, ShapeText, element_count, ensure},
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
    sorting::sort_by_number,
};

struct Reshape<'a>(&'a [usize]);

impl Primitive for Reshape<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let x = operands[0].given();
        one(match x.layout().reshaped(self.0) {
            Some(layout) => x.with_layout(layout),
            None => x.copied(x.dtype())?.with_layout(Layout::contiguous(self.0)),
        })
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let shape = items.shape_for_all(self.0)?;
        items.bind(&Reshape(&shape))
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(Reshaped, Needs::NOTHING)
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

struct Reshaped;

impl Derivative for Reshaped {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, move |input| gradient.reshaped(&input.shape))
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        let result = push.result();
        push.through(|tangent| tangent.reshaped(&result.shape))
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        crate::raw::tape::Role::Moves
    }
}

#[derive(Clone)]
struct Permute(PerAxis<usize>);

impl Primitive for Permute {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let x = operands[0].given();
        one(x.with_layout(x.layout().permuted(&self.0)))
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(&Permute([0].into_iter().chain(self.0.iter().map(|axis| axis + 1)).collect()))
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(self.clone(), Needs::NOTHING)
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

impl Derivative for Permute {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient().unpermuted(&self.0);
        step.give(0, |_| Ok(gradient))
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| Ok(tangent.permuted(&self.0)))
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        crate::raw::tape::Role::Moves
    }
}

impl DynTensor {
    /// The same elements in row-major order: a view where strides allow, and otherwise a copy.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<DynTensor> {
        if shape == self.shape() {
            return Ok(self.unchanged());
        }
        let (have, want) = (self.numel(), element_count(shape)?);
        let (from, to) = (self.describe(), ShapeText::unnamed(shape));
        ensure!(have == want, Shape, "{from} has {have} elements, but {to} has {want}");
        bind_one(&Reshape(shape), &mut [self.into()])
    }

    /// With an axis of size 1 at `axis`.
    pub(crate) fn unsqueezed(&self, axis: usize) -> Result<DynTensor> {
        let mut shape = Shape::from_slice(self.shape());
        shape.insert(axis, 1);
        self.reshaped(&shape)
    }

    /// Without `axes`, each of which has size 1.
    pub(crate) fn squeezed(&self, axes: &[usize]) -> Result<DynTensor> {
        let kept = self.shape().iter().enumerate().filter(|(axis, _)| !axes.contains(axis));
        self.reshaped(&kept.map(|(_, &size)| size).collect::<Shape>())
    }

    /// Axis `i` of the result is axis `order[i]`. `order` must hold each axis once.
    pub(crate) fn permuted(&self, order: &[usize]) -> DynTensor {
        if order.is_sorted() {
            return self.unchanged();
        }
        bind_one(&Permute(order.into()), &mut [self.into()]).expect("nothing is computed")
    }

    /// Undoes [`DynTensor::permuted`].
    pub(crate) fn unpermuted(&self, order: &[usize]) -> DynTensor {
        let mut inverse: PerAxis<usize> = (0..order.len()).collect();
        sort_by_number(&mut inverse, |&axis| order[axis] as u64);
        self.permuted(&inverse)
    }

    pub(crate) fn swapped(&self, first: usize, second: usize) -> DynTensor {
        let mut order: PerAxis<usize> = (0..self.rank()).collect();
        order.swap(first, second);
        self.permuted(&order)
    }

    /// With the last two axes swapped.
    pub(crate) fn transposed(&self) -> DynTensor {
        self.swapped(self.rank() - 2, self.rank() - 1)
    }

    /// With the axis at `from` put at `to`, and the others in their order.
    pub(crate) fn axis_moved(&self, from: usize, to: usize) -> DynTensor {
        let mut order: PerAxis<usize> = (0..self.rank()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.permuted(&order)
    }

    /// With `axis` and the next as one.
    pub(crate) fn merged(&self, axis: usize) -> Result<DynTensor> {
        let mut shape = Shape::from_slice(self.shape());
        let outer = shape.remove(axis);
        shape[axis] *= outer;
        self.reshaped(&shape)
    }

    /// With `axis` as two of these sizes.
    pub(crate) fn unmerged(&self, axis: usize, [outer, inner]: [usize; 2]) -> Result<DynTensor> {
        let mut shape = Shape::from_slice(self.shape());
        shape[axis] = inner;
        shape.insert(axis, outer);
        self.reshaped(&shape)
    }
}
