//! Reductions.

use super::{
    Elementwise, Primitive, Results, Rules, bind_one, computed_as, identity::identity, map, map::with_map,
    products::product_of_others, rules,
};
use crate::{
    backend::{AnyDevice, Kernel, Reduction},
    base::{Class, DType, PerAxis, Result, Shape, ShapeText, bail, per_axis},
    ir::{Mask, Program, Sym, composite},
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use std::sync::Arc;

/// Different axes, as positions from the front.
pub(crate) type AxisSet = PerAxis<usize>;

/// Reduces what a program gives over `shape`. If it is differentiated, the program is the identity.
#[derive(Clone, Copy)]
struct Reduce<'a> {
    reduction: Reduction,
    axes: &'a [usize],
    program: &'a Arc<Program>,
    precision: DType,
    shape: &'a [usize],
    device: &'a AnyDevice,
    dtype: DType,
}

impl Primitive for Reduce<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let mut kept = per_axis(self.shape);
        self.axes.iter().for_each(|&axis| kept[axis] = 1);
        with_map(self.program, operands, self.precision, |first| {
            let kernel = Kernel::Reduce { reduction: self.reduction, first: first.code(), shape: per_axis(self.shape) };
            computed_as(self.device, &kernel, first.inputs, &kept, self.dtype)
        })
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let (shape, axes) = (&items.shape_for_all(self.shape)?, &after_items(self.axes));
        items.aligned(self.shape.len())?.bind(&Reduce { shape, axes, ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        let (reduction, axes) = (self.reduction, per_axis(self.axes));
        let needs = if reduction == Reduction::Sum { Needs::NOTHING } else { Needs::ALL };
        self.dtype.is_float().then(|| rules(Reduced { reduction, axes }, needs))?
    }
}

/// The same axes, behind one that holds the items of a `vmap`.
pub(super) fn after_items(axes: &[usize]) -> AxisSet {
    axes.iter().map(|axis| axis + 1).collect()
}

struct Reduced {
    reduction: Reduction,
    axes: AxisSet,
}

impl Derivative for Reduced {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, |input| match self.reduction {
            Reduction::Sum => gradient.in_precision(input.dtype.into())?.expanded(&input.shape),
            Reduction::Prod => product_of_others(saved.operand(0), &self.axes)?.mul(gradient),
            _ => self.at_extremes(&saved, gradient.div(self.ties(&saved)?)?),
        })
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let dtype = push.result().dtype.into();
        let total = |terms: DynTensor, dtype| terms.reduced_as(Reduction::Sum, &self.axes, dtype);
        push.through(|tangent| match self.reduction {
            Reduction::Sum => total(tangent, dtype),
            Reduction::Prod => total(product_of_others(saved.operand(0), &self.axes)?.mul(tangent)?, dtype),
            _ => total(self.at_extremes(&saved, tangent)?, dtype.accumulator())?.div(self.ties(&saved)?),
        })
    }
}

impl Reduced {
    /// How many elements equal each extreme. They share its derivative evenly.
    fn ties(&self, saved: &Saved) -> Result<DynTensor> {
        let ones = composite!(Float, |x, extreme| is_extreme(x, extreme).select(1.0, 0.0));
        let operands = &mut [saved.operand(0).detach().into(), saved.result().detach().into()];
        Elementwise::new(ones, operands)?
            .storing(saved.operand(0).dtype().accumulator())
            .reduce(Reduction::Sum, &self.axes)
    }

    /// `values` where the operand has an extreme, and zero elsewhere.
    fn at_extremes(&self, saved: &Saved, values: DynTensor) -> Result<DynTensor> {
        let masked = composite!(Float, |x, extreme, values| is_extreme(x, extreme).select(values, 0.0));
        map(masked, [saved.operand(0).detach().into(), saved.result().detach().into(), values.into()])
    }
}

/// Whether `x` is what a maximum or minimum picked. Where there is a NaN, it picked that.
pub(super) fn is_extreme<'g>(x: Sym<'g>, extreme: Sym<'g>) -> Sym<'g> {
    x.eq(extreme) | x.ne(x)
}

impl Elementwise<'_, '_> {
    /// Reduces the program's one result over `axes`, which stay with size 1. Undifferentiated, that is a single pass.
    ///
    /// Sums and products of integers are i64, unless [`Elementwise::storing`] gives a `Float` result another precision.
    pub fn reduce(self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        if self.is_on_planes() {
            let result = self.run()?;
            return result.reduced(reduction, axes);
        }
        let is_position = matches!(reduction, Reduction::ArgMax | Reduction::ArgMin);
        let is_differentiated = self.operands.iter().filter_map(Operand::tensor).any(DynTensor::is_differentiated);
        if is_differentiated && !is_position && self.result_dtype(0).is_float() {
            let (dtype, precision) = (self.result_dtype(0), self.precision());
            return self.storing(precision).run()?.reduced_as(reduction, axes, dtype);
        }
        self.reduce_in_one_pass(reduction, axes)
    }

    fn reduce_in_one_pass(self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        let value = self.result_dtype(0);
        let dtype = match reduction {
            Reduction::Sum | Reduction::Prod if value.is_int() => DType::I64,
            Reduction::Sum | Reduction::Prod | Reduction::Max | Reduction::Min => value,
            Reduction::ArgMax | Reduction::ArgMin => DType::I64,
        };
        let has_identity = matches!(reduction, Reduction::Sum | Reduction::Prod) || dtype == DType::Bool;
        for &axis in axes {
            if self.shape[axis] == 0 && !has_identity {
                let whole = self.operands.iter().filter_map(Operand::tensor).find(|x| *x.shape() == *self.shape);
                let shape = whole.map_or(ShapeText::unnamed(&self.shape), DynTensor::describe);
                let name = whole.map_or(axis.to_string(), |whole| whole.axis_name(axis));
                bail!(Shape, "axis {name} of {shape} is empty, so it has no largest or smallest value");
            }
        }
        let (program, precision, shape, device) = (self.program, self.precision(), &self.shape, &self.device);
        bind_one(&Reduce { reduction, axes, program, precision, shape, device, dtype }, self.operands)
    }
}

impl DynTensor {
    /// Reduces over `axes`, which stay with size 1. Sums and products take `Float` and `Int` only.
    pub(crate) fn reduced(&self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        self.reduced_as(reduction, axes, self.dtype())
    }

    /// As [`DynTensor::reduced`], with a `Float` result stored in `dtype`.
    pub(crate) fn reduced_as(&self, reduction: Reduction, axes: &[usize], dtype: DType) -> Result<DynTensor> {
        match reduction {
            Reduction::Sum if self.is_complex() => {
                return self.map_planes(&mut |plane| plane.reduced_as(reduction, axes, dtype.real()));
            }
            Reduction::Prod if self.is_complex() => return self.in_precision(dtype)?.complex_prod(axes),
            Reduction::Sum | Reduction::Prod => self.require("the tensor", &[Class::Float, Class::Int])?,
            _ => self.require("the tensor", &[Class::Float, Class::Int, Class::Bool])?,
        }
        Elementwise::new(identity(), &mut [self.into()])?.storing(dtype).reduce_in_one_pass(reduction, axes)
    }

    /// Undoes broadcasting: sums over the axes that `shape` was stretched on, and stores that in `dtype`.
    pub(crate) fn summed_to(&self, shape: &[usize], dtype: DType) -> Result<DynTensor> {
        let axes = DynTensor::stretched_axes(shape, self.shape());
        let summed =
            if axes.is_empty() { self.in_precision(dtype) } else { self.reduced_as(Reduction::Sum, &axes, dtype) };
        summed?.reshaped(shape)
    }

    /// The axes of `to` on which broadcasting changed the size of `from`.
    pub(crate) fn stretched_axes(from: &[usize], to: &[usize]) -> AxisSet {
        let mut padded = Shape::from_elem(1, to.len() - from.len());
        padded.extend_from_slice(from);
        (0..to.len()).filter(|&axis| padded[axis] != to[axis]).collect()
    }
}
