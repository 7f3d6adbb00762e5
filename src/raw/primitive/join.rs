//! Putting tensors end to end.

use super::{Primitive, Results, Rules, Write, allocate, bind_one, needs_rules, one, rules};
use crate::{
    base::{DType, Layout, Result, Shape, SliceRange, element_count, ensure, error},
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;
use std::sync::Arc;

/// A tensor's room doubles until it has this many bytes, and then grows by a quarter.
const DOUBLING_BYTES: usize = 128 << 10;

struct Join<'a> {
    axis: usize,
    shape: &'a [usize],
    dtype: DType,
}

impl Primitive for Join<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let device = operands[0].given().device();
        let mut result = DynTensor::new(allocate(device, Layout::contiguous(self.shape), self.dtype), device.clone());
        let mut start = 0;
        for part in operands.iter().map(Operand::given) {
            result.write_span(self.axis, start, part)?;
            start += part.shape()[self.axis];
        }
        one(result)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let shape = &items.shape_for_all(self.shape)?;
        items.spread_all()?.bind(&Join { axis: self.axis + 1, shape, dtype: self.dtype })
    }

    fn derivative(&self, operands: &[Operand], _: Mask) -> Rules {
        let sizes = operands.iter().map(|part| part.given().shape()[self.axis]).collect();
        rules(Joined { axis: self.axis, sizes }, Needs::NOTHING)
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

struct Joined {
    axis: usize,
    sizes: Vec<usize>,
}

impl Derivative for Joined {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        let mut start = 0;
        for (part, &size) in self.sizes.iter().enumerate() {
            step.give(part, |_| Ok(gradient.narrowed(self.axis, start, size)))?;
            start += size;
        }
        Ok(())
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        let result = push.result();
        let zeros = DynTensor::zeros(&[], result.dtype, &result.device)?.expanded(&result.shape)?;
        let parts = push.tangents.into_iter().zip(&self.sizes);
        let parts =
            Vec::from_iter(parts.map(|(part, &size)| part.unwrap_or_else(|| zeros.narrowed(self.axis, 0, size))));
        Ok(smallvec![Some(DynTensor::joined(&Vec::from_iter(&parts), self.axis)?)])
    }
}

impl DynTensor {
    /// The parts end to end along `axis`, which the first must have, in the precision that holds them all.
    pub(crate) fn joined(parts: &[&DynTensor], axis: usize) -> Result<DynTensor> {
        let (shape, dtype) = joined_shape(parts, axis)?;
        let mut operands = Vec::from_iter(parts.iter().copied().map(Operand::from));
        for operand in operands.iter_mut().filter(|operand| dtype.is_complex() && !operand.is_complex()) {
            *operand = operand.given().to_complex()?.into();
        }
        bind_one(&Join { axis, shape: &shape, dtype: dtype.real() }, &mut operands)
    }

    /// Grows `axis` by `rows`, in amortised constant time a row unless that is recorded or transformed. The precision is kept.
    pub(crate) fn extend(&mut self, axis: usize, rows: &DynTensor) -> Result<()> {
        let (shape, _) = joined_shape(&[self, rows], axis)?;
        if needs_rules([&*self, rows]) {
            let result = DynTensor::joined(&[self, &rows.in_precision(self.dtype())?], axis)?;
            let earlier = self.forced_copies();
            self.replace_with(result);
            self.inner_mut().forced_copies = earlier.saturating_add(1);
            return Ok(());
        }
        // Spare room needs no bookkeeping: in a buffer that nothing shares, any place that no element has is free.
        let start = self.shape()[axis];
        let mut grown = Layout { shape, ..self.layout().clone() };
        let capacity = self.array().buffer.byte_len() / self.dtype().size_in_bytes();
        if !(self.is_writable() && grown.fits(capacity) && !grown.may_overlap()) {
            let mut roomy = grown.shape.clone();
            let (needed, is_small) = (roomy[axis], grown.numel() < DOUBLING_BYTES / self.dtype().size_in_bytes());
            roomy[axis] =
                if is_small { needed.max(start.saturating_mul(2)) } else { needed.saturating_add(needed / 4) };
            element_count(&roomy)?;
            let mut old = self.detach();
            self.inner_mut().array = allocate(old.device(), Layout::contiguous(&roomy), old.dtype());
            self.write_span(axis, 0, &old)?;
            if let Some(buffer) = Arc::get_mut(&mut self.inner_mut().array.buffer).filter(|_| !is_small) {
                buffer.mark_growing();
            }
            if let Some(buffer) = Arc::get_mut(&mut old.inner_mut().array.buffer) {
                buffer.mark_outgrown();
            }
            grown = Layout { shape: grown.shape, ..self.layout().clone() };
        }
        self.inner_mut().array.layout = grown;
        self.write_span(axis, start, rows)?;
        self.mutated();
        Ok(())
    }

    fn write_span(&mut self, axis: usize, start: usize, values: &DynTensor) -> Result<()> {
        let mut region = self.layout().clone();
        region.narrow(axis, SliceRange::span(start, values.shape()[axis]));
        self.write_region(region, Write::Replace, values.into())
    }
}

fn joined_shape(parts: &[&DynTensor], axis: usize) -> Result<(Shape, DType)> {
    let first = parts[0];
    let (mut shape, mut dtype) = (Shape::from_slice(first.shape()), first.dtype());
    for (position, part) in parts.iter().enumerate().skip(1) {
        dtype = dtype.promote(first.common_dtype(part)?).unwrap_or(dtype);
        let (left, right, number) = (first.describe(), part.describe(), position + 1);
        ensure!(part.rank() == first.rank(), Shape, "tensors 1 and {number} differ in rank: {left} and {right}");
        if let Some(other) = (0..first.rank()).find(|&other| other != axis && part.shape()[other] != shape[other]) {
            let (name, along) = (first.axis_name(other), first.axis_name(axis));
            return Err(error!(
                Shape,
                "axis {name} is {} in tensor 1 but {} in tensor {number}: {left} and {right}. Only axis {along} may differ.",
                shape[other],
                part.shape()[other]
            ));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    element_count(&shape)?;
    Ok((shape, dtype))
}
