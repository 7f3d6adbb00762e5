//! Running totals.

use super::{
    Primitive, Results, Rules, bind_one, computed_as, map,
    products::{largest_exponent, running_exponents, shifted},
    rules,
};
use crate::{
    backend::{Input, Kernel, Scan},
    base::{Class, DType, Result},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

#[derive(Clone, Copy)]
struct Running {
    scan: Scan,
    axis: usize,
}

impl DynTensor {
    /// Running totals along `axis`. Those of integers are i64.
    pub(crate) fn scanned(&self, scan: Scan, axis: usize) -> Result<DynTensor> {
        self.require(
            "the tensor",
            if scan == Scan::LogSumExp { &[Class::Float] } else { &[Class::Float, Class::Int, Class::Complex] },
        )?;
        if self.is_complex() && scan == Scan::Prod {
            // A tensor too large for memory has faulted. The result need only carry that, and its steps would fill memory.
            return if self.fault().is_some() { self.square() } else { self.complex_cumprod(axis) };
        }
        bind_one(&Running { scan, axis }, &mut [self.into()])
    }
}

impl Primitive for Running {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let x = operands[0].given();
        let dtype = if x.dtype().is_int() { DType::I64 } else { x.dtype() };
        let kernel = Kernel::Scan { scan: self.scan, axis: self.axis };
        computed_as(x.device(), &kernel, &[Input::Array(x.array())], x.shape(), dtype)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(&Running { axis: self.axis + 1, ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, if self.scan == Scan::Sum { Needs::NOTHING } else { Needs::ALL })
    }

    fn acts_on_planes(&self) -> bool {
        self.scan == Scan::Sum
    }
}

impl Derivative for Running {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (gradient, axis) = (step.gradient(), self.axis);
        step.give(0, |_| {
            let Some(Slopes { entry, onward, exit }) = self.slopes(&saved)? else {
                return Ok(gradient.flipped(axis).scanned(Scan::Sum, axis)?.flipped(axis));
            };
            let backward = shifted(&onward.flipped(axis), axis, 1, 0.0)?;
            recurrence(gradient.mul(exit)?.flipped(axis), backward, axis)?.flipped(axis).mul(entry)
        })
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| match self.slopes(&saved)? {
            Some(Slopes { entry, onward, exit }) => {
                let later = shifted(&onward.flipped(self.axis), self.axis, 1, 0.0)?.flipped(self.axis);
                recurrence(tangent.mul(entry)?, shifted(&later, self.axis, 1, 0.0)?, self.axis)?.mul(exit)
            }
            None => tangent.scanned(Scan::Sum, self.axis),
        })
    }
}

/// Element `i` reaches total `j` by `entry[i]`, by each of `onward[i + 1..=j]`, and by `exit[j]`.
struct Slopes {
    entry: DynTensor,
    onward: DynTensor,
    exit: DynTensor,
}

impl Running {
    /// In at least f32. Those of a sum are all 1.
    fn slopes(&self, saved: &Saved) -> Result<Option<Slopes>> {
        let wide = |x: &DynTensor| x.in_precision(x.dtype().accumulator());
        match self.scan {
            Scan::Sum => Ok(None),
            Scan::Prod => Slopes::of_product(&wide(saved.operand(0))?, self.axis).map(Some),
            Scan::LogSumExp => Slopes::of_log_sum(wide(saved.operand(0))?, wide(saved.result())?, self.axis).map(Some),
        }
    }
}

impl Slopes {
    fn of_product(input: &DynTensor, axis: usize) -> Result<Slopes> {
        // The exit takes half of each total's exponent and the factors keep the other, so that both stay in range.
        let limit = largest_exponent(input.dtype()) / 2.0;
        let half = composite!(Float, |exponent, limit| (exponent * 0.5).max(-limit).min(limit).round().exp2());
        let scales = map(half, [running_exponents(input, axis)?.into(), limit.into()])?;
        let ratios = shifted(&scales, axis, 1, 1.0)?.div(&scales)?;
        let factors = input.mul(&ratios)?;
        let before = shifted(&factors.scanned(Scan::Prod, axis)?, axis, 1, 1.0)?;
        Ok(Slopes { entry: before.mul(ratios)?, onward: factors, exit: scales })
    }

    fn of_log_sum(input: DynTensor, totals: DynTensor, axis: usize) -> Result<Slopes> {
        let share = composite!(Float, |part, total| {
            let is_empty = total.eq(f64::NEG_INFINITY);
            is_empty.select(0.0, is_empty.select(0.0, part - total).exp())
        });
        let onward = map(share, [shifted(&totals, axis, 1, f64::NEG_INFINITY)?.into(), (&totals).into()])?;
        Ok(Slopes { exit: input.constant(&[], 1.0)?, entry: map(share, [input.into(), totals.into()])?, onward })
    }
}

/// `s[i] = terms[i] + factors[i] * s[i - 1]` along `axis`, by doubling each element's reach until it spans the axis.
///
/// The first factor must be finite.
fn recurrence(mut terms: DynTensor, mut factors: DynTensor, axis: usize) -> Result<DynTensor> {
    let mut reach = 1;
    while reach < terms.shape()[axis] {
        let earlier = shifted(&terms, axis, reach, 0.0)?;
        terms =
            map(composite!(Float, |s, a, earlier| s + a * earlier), [terms.into(), (&factors).into(), earlier.into()])?;
        factors = factors.mul(shifted(&factors, axis, reach, 0.0)?)?;
        reach *= 2;
    }
    Ok(terms)
}
