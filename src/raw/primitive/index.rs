//! Reading and writing at positions that come from a tensor.

use super::{
    Primitive, Results, Rules, bind_one, computed_as, launch, map, one, products::product_of_partners,
    reduce::is_extreme, rules,
};
use crate::{
    backend::{Combine, Input, Kernel},
    base::{Class, DType, Error, ErrorKind, Result, ShapeText, ensure, error},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        tensor::axis_name,
        transform::Items,
    },
};
use smallvec::smallvec;

const TABLE: usize = 0;
const INDEX: usize = 1;
const VALUES: usize = 2;

/// `[table, index]`.
#[derive(Clone, Copy)]
struct Gather {
    axis: usize,
    wraps: bool,
}

impl Gather {
    fn read(self, table: &DynTensor, saved: &Saved) -> Result<DynTensor> {
        table.gathered(self.axis, saved.operand(INDEX), self.wraps)
    }

    fn write(self, table: DynTensor, combine: Combine, values: &DynTensor, saved: &Saved) -> Result<DynTensor> {
        table.scattered(combine, self.axis, saved.operand(INDEX), self.wraps, values)
    }

    fn for_each_item(self) -> Gather {
        Gather { axis: self.axis + 1, ..self }
    }
}

impl Primitive for Gather {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (table, index, Gather { axis, wraps }) = (operands[TABLE].given(), operands[INDEX].given(), *self);
        let inputs = [table.array(), index.array()].map(Input::Array);
        computed_as(table.device(), &Kernel::Gather { axis, wraps }, &inputs, index.shape(), table.dtype())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        if items.is_mapped[TABLE] {
            return items.spread_all()?.bind(&self.for_each_item());
        }
        // The items' indices go end to end. Stretched over the items, the table would get a gradient for each.
        let sizes = [items.count, items.item_shape(INDEX)[self.axis]];
        let index = items.operand(INDEX).axis_moved(0, self.axis).merged(self.axis)?;
        let read = bind_one(self, &mut [items.operand(TABLE).into(), index.into()])?;
        one(read.unmerged(self.axis, sizes)?.axis_moved(self.axis, 0))
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs::operands(1 << INDEX))
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

impl Derivative for Gather {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.add_in_place(TABLE, |total| self.write(total, Combine::Add, &gradient, &saved))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| self.read(&tangent, &saved))
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        crate::raw::tape::Role::Moves
    }
}

/// `[table, index, values]`. The values have the index's shape, and the table's precision.
#[derive(Clone, Copy)]
struct Scatter {
    at: Gather,
    combine: Combine,
}

impl Primitive for Scatter {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (mut table, Gather { axis, wraps }) = (operands[TABLE].take(), self.at);
        let (index, values) = (operands[INDEX].given(), operands[VALUES].given());
        if index.numel() > 0 {
            table.make_writable(true)?;
            let kernel = Kernel::Scatter { combine: self.combine, axis, wraps };
            let inputs = [values.array(), index.array()].map(Input::Array);
            launch(index.device(), &kernel, &inputs, &mut [&mut table.inner_mut().array])?;
        }
        one(table.renewed())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(&Scatter { at: self.at.for_each_item(), ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, if self.acts_on_planes() { Needs::operands(1 << INDEX) } else { Needs::ALL })
    }

    fn acts_on_planes(&self) -> bool {
        matches!(self.combine, Combine::Replace | Combine::Add)
    }
}

impl Derivative for Scatter {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (gradient, at, saved) = (step.gradient(), self.at, &saved);
        match self.combine {
            Combine::Add | Combine::Replace => {
                step.give(VALUES, |_| at.read(&gradient, saved))?;
                step.give(TABLE, |_| match self.combine {
                    Combine::Replace => {
                        let zero = gradient.constant(&[], 0.0)?;
                        at.write(gradient, Combine::Replace, &zero, saved)
                    }
                    _ => Ok(gradient),
                })
            }
            Combine::Mul => {
                step.give(TABLE, |_| self.slope_of_table(saved)?.mul(&gradient))?;
                step.give(VALUES, |_| self.slope_of_values(saved)?.mul(at.read(&gradient, saved)?))
            }
            Combine::Max | Combine::Min => {
                let Winners { in_table, in_values, ties } = self.winners(saved)?;
                let share = gradient.div(ties)?;
                step.give(VALUES, |_| in_values.if_else(at.read(&share, saved)?, 0.0))?;
                step.give(TABLE, |_| in_table.if_else(share, 0.0))
            }
        }
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let (at, saved, result) = (self.at, &saved, push.result());
        let (of_table, of_values) = (push.take(TABLE), push.take(VALUES));
        let combined = |combine, table: Option<Result<DynTensor>>, values: Option<Result<DynTensor>>| {
            let table = table.unwrap_or_else(|| result.zeros())?;
            let values = values.unwrap_or_else(|| table.constant(&[], 0.0))?;
            at.write(table, combine, &values, saved)
        };
        Ok(smallvec![Some(match self.combine {
            Combine::Add | Combine::Replace => combined(self.combine, of_table.map(Ok), of_values.map(Ok))?,
            Combine::Mul => combined(
                Combine::Add,
                of_table.map(|tangent| self.slope_of_table(saved)?.mul(tangent)),
                of_values.map(|tangent| self.slope_of_values(saved)?.mul(tangent)),
            )?,
            Combine::Max | Combine::Min => {
                let Winners { in_table, in_values, ties } = self.winners(saved)?;
                let won = |mask: DynTensor| move |tangent| mask.if_else(tangent, 0.0);
                combined(Combine::Add, of_table.map(won(in_table)), of_values.map(won(in_values)))?.div(ties)?
            }
        })])
    }
}

/// Which elements became an extreme, and how many became each. They share its derivative evenly.
struct Winners {
    in_table: DynTensor,
    in_values: DynTensor,
    ties: DynTensor,
}

impl Scatter {
    fn winners(&self, saved: &Saved) -> Result<Winners> {
        let (result, wide) = (saved.result().detach(), saved.result().dtype().accumulator());
        let won = |operand: usize, extreme: DynTensor| {
            map(composite!(Float, |x, extreme| is_extreme(x, extreme)), [saved.operand(operand).into(), extreme.into()])
        };
        let (in_values, in_table) = (won(VALUES, self.at.read(&result, saved)?)?, won(TABLE, result)?);
        let ties = self.at.write(in_table.cast(wide)?, Combine::Add, &in_values.cast(wide)?, saved)?;
        Ok(Winners { in_table, in_values, ties })
    }

    /// Of a product.
    fn slope_of_table(&self, saved: &Saved) -> Result<DynTensor> {
        self.at.write(saved.operand(TABLE).ones_like()?, Combine::Mul, saved.operand(VALUES), saved)
    }

    /// Of a product.
    fn slope_of_values(&self, saved: &Saved) -> Result<DynTensor> {
        let (table, axis) = (saved.operand(TABLE), self.at.axis);
        let from_front = composite!(Int, |index, size| index.lt(0.0).select(index + size, index));
        let places =
            map(from_front, [saved.operand(INDEX).in_precision(DType::I64)?.into(), table.shape()[axis].into()])?;
        product_of_partners(saved.operand(VALUES), &places, axis)?.mul(self.at.read(table, saved)?)
    }
}

impl DynTensor {
    /// Reads along `axis` at `index`, which has this tensor's sizes on every other axis and gives the result its shape.
    ///
    /// To select whole rows, expand the index over the other axes. If it `wraps`, a negative one counts from the end.
    pub(crate) fn gathered(&self, axis: usize, index: &DynTensor, wraps: bool) -> Result<DynTensor> {
        self.gathered_unnamed(axis, index, wraps).map_err(|error| self.with_axis_named(axis, error))
    }

    /// As [`DynTensor::gathered`], for a caller that says itself which axis a bad index was meant for.
    pub(crate) fn gathered_unnamed(&self, axis: usize, index: &DynTensor, wraps: bool) -> Result<DynTensor> {
        self.check_index(axis, index)?;
        bind_one(&Gather { axis, wraps }, &mut [self.into(), index.into()])
    }

    /// Combines `values`, which broadcast to `index`, into this tensor. `index` is as for [`DynTensor::gathered`].
    ///
    /// The result has this tensor's precision, and its buffer if nothing shares that.
    pub(crate) fn scattered(
        self,
        combine: Combine,
        axis: usize,
        index: &DynTensor,
        wraps: bool,
        values: &DynTensor,
    ) -> Result<DynTensor> {
        self.check_index(axis, index)?;
        self.common_dtype(values)?;
        let (dtype, wide) = (self.dtype(), self.dtype().accumulator());
        if dtype.is_float() && dtype != wide && matches!(combine, Combine::Add | Combine::Mul) {
            return self.in_precision(wide)?.scattered(combine, axis, index, wraps, values)?.in_precision(dtype);
        }
        values.require_broadcast_to(index.describe())?;
        let values = values.in_precision(dtype)?.expanded(index.shape())?;
        let (labels, shape) = (self.labels(), self.layout().shape.clone());
        let table = ShapeText { sizes: &shape, labels };
        let name = || axis_name(table, axis);
        ensure!(
            index.numel() == 0 || self.numel() > 0,
            Index,
            "axis {} of {table} is empty, so no index is in range",
            name()
        );
        let operands = &mut [self.into(), index.into(), values.into()];
        bind_one(&Scatter { at: Gather { axis, wraps }, combine }, operands)
            .map_err(|error| with_axis_named(table, axis, error))
    }

    fn check_index(&self, axis: usize, index: &DynTensor) -> Result<()> {
        index.require("the index", &[Class::Int])?;
        index.require_device_of(self)?;
        let agrees = |other: usize| other == axis || index.shape()[other] == self.shape()[other];
        ensure!(
            index.rank() == self.rank() && (0..self.rank()).all(agrees),
            Shape,
            "the index {} must match the tensor {} on every axis but {}",
            index.describe(),
            self.describe(),
            self.axis_name(axis)
        );
        Ok(())
    }

    pub(crate) fn with_axis_named(&self, axis: usize, error: Error) -> Error {
        with_axis_named(self.describe(), axis, error)
    }
}

fn with_axis_named(table: ShapeText, axis: usize, error: Error) -> Error {
    if error.kind() != ErrorKind::Index {
        return error;
    }
    error!(Index, "{error}: axis {} of {table}", axis_name(table, axis))
}
