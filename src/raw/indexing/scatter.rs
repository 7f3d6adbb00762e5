//! Writing at indices. Each op gives a new tensor, with the precision of the one that it is called on.

use crate::{
    backend::Combine,
    base::{Class, DType, Layout, Result, Scalar, ShapeText, SliceRange, ensure, error},
    ir::composite,
    raw::{DynTensor, Operand, Write, map, op, tensor::mixed_kinds},
};

/// How [`Tensor::scatter_reduce`](crate::Tensor::scatter_reduce) combines the values that go to one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScatterReduce {
    /// Their sum.
    Sum,
    /// Their product.
    // Not `Prod`: rustc prints the whole path of a type whose name is not unique.
    #[doc(alias = "prod")]
    Product,
    /// Their mean. That of integers is rounded down.
    Mean,
    /// The largest, or NaN if any is.
    #[doc(alias = "amax")]
    Max,
    /// The smallest, or NaN if any is.
    #[doc(alias = "amin")]
    Min,
}

/// Takes a tensor, an axis, an index and values of the index's shape.
type WriteAt<'a> = dyn Fn(&DynTensor, usize, &DynTensor, &DynTensor) -> Result<DynTensor> + 'a;

impl DynTensor {
    /// Writes each of `values` to its position of `axis` in `index`. See [`Tensor::scatter`](crate::Tensor::scatter).
    ///
    /// `values` is a scalar, or a tensor that is at least as large as `index` or broadcasts to it.
    ///
    /// # Errors
    /// As for [`DynTensor::gather`], and if `values` is of another kind or is too small.
    #[track_caller]
    pub fn scatter<'a>(&self, axis: isize, index: &DynTensor, values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.scatter_as("scatter", Combine::Replace, axis, index, values.into())
    }

    /// As [`DynTensor::scatter`], adding to what is there. See [`Tensor::scatter_add`](crate::Tensor::scatter_add).
    ///
    /// # Errors
    /// As for [`DynTensor::scatter`], and if this is `Bool`.
    #[track_caller]
    pub fn scatter_add<'a>(&self, axis: isize, index: &DynTensor, values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.scatter_as("scatter_add", Combine::Add, axis, index, values.into())
    }

    /// As [`DynTensor::scatter`], combining the values that go to one place, and what is there if `include_self`. See
    /// [`Tensor::scatter_reduce`](crate::Tensor::scatter_reduce).
    ///
    /// # Errors
    /// As for [`DynTensor::scatter_add`].
    #[track_caller]
    pub fn scatter_reduce(
        &self,
        axis: isize,
        index: &DynTensor,
        values: &DynTensor,
        reduce: ScatterReduce,
        include_self: bool,
    ) -> Result<DynTensor> {
        op("scatter_reduce", || {
            self.require("the tensor", &[Class::Float, Class::Int, Class::Complex])?;
            let (combine, neutral) = reduce.on(self.dtype());
            let start = if include_self { self.clone() } else { self.scatter(axis, index, neutral)? };
            if reduce != ScatterReduce::Mean {
                return start.scatter_as("scatter_reduce", combine, axis, index, values.into());
            }
            let wide = if self.dtype().is_int() { DType::I64 } else { self.dtype().accumulator() };
            let totals = start.in_precision(wide)?.scatter_add(axis, index, values)?;
            let counts = DynTensor::full(self.shape(), i64::from(include_self), DType::I64, self.device())?;
            let counts = counts.scatter_add(axis, index, 1)?.cast(wide)?;
            let mean = composite!(Float Int, |total, count| {
                let count = count.max(1.0);
                match total.class() {
                    Class::Float => total / count,
                    _ => total / count - total.fmod(count).lt(0.0).select(count.constant(1.0), 0.0),
                }
            });
            map(mean, [totals.into(), counts.into()])?.in_precision(self.dtype())
        })
    }

    /// Adds each position of `axis` of `source` to the one that `index` lists for it. See
    /// [`Tensor::index_add`](crate::Tensor::index_add).
    ///
    /// # Errors
    /// As for [`DynTensor::index_copy`], and if this is `Bool`.
    #[track_caller]
    pub fn index_add(&self, axis: isize, index: &DynTensor, source: &DynTensor) -> Result<DynTensor> {
        op("index_add", || {
            self.listed(axis, index, source, &|x, axis, at, values| x.combined(Combine::Add, axis, at, values))
        })
    }

    /// As [`DynTensor::index_add`], combining as [`DynTensor::scatter_reduce`] does. See
    /// [`Tensor::index_reduce`](crate::Tensor::index_reduce).
    ///
    /// # Errors
    /// As for [`DynTensor::index_add`].
    #[track_caller]
    pub fn index_reduce(
        &self,
        axis: isize,
        index: &DynTensor,
        source: &DynTensor,
        reduce: ScatterReduce,
        include_self: bool,
    ) -> Result<DynTensor> {
        op("index_reduce", || {
            self.listed(axis, index, source, &|x, axis, at, values| {
                x.scatter_reduce(axis as isize, at, values, reduce, include_self)
            })
        })
    }

    /// Writes each position of `axis` of `source` to the one that `index` lists for it. See
    /// [`Tensor::index_copy`](crate::Tensor::index_copy).
    ///
    /// # Errors
    /// As for [`DynTensor::index_select`], and unless `source` has the kind and the shape that that would give.
    #[track_caller]
    pub fn index_copy(&self, axis: isize, index: &DynTensor, source: &DynTensor) -> Result<DynTensor> {
        op("index_copy", || {
            self.listed(axis, index, source, &|x, axis, at, values| x.combined(Combine::Replace, axis, at, values))
        })
    }

    /// Fills the positions of `axis` that `index` lists. See [`Tensor::index_fill`](crate::Tensor::index_fill).
    ///
    /// # Errors
    /// As for [`DynTensor::index_select`], and if `value` is of another kind, or is a tensor that does not broadcast to
    /// this shape.
    #[track_caller]
    pub fn index_fill<'a>(&self, axis: isize, index: &DynTensor, value: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let value = value.into();
        op("index_fill", || self.along(axis, |x, axis| x.filled_at(axis, index, value)))
    }

    /// `x[i, j, ..] = values` with index tensors. See [`Tensor::index_put`](crate::Tensor::index_put).
    ///
    /// # Errors
    /// As for [`DynTensor::index`], and if `values` is of another kind or does not broadcast to what that would give.
    #[track_caller]
    pub fn index_put<'a>(&self, indices: &[&DynTensor], values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let values = values.into();
        op("index_put", || self.combine_rows(Combine::Replace, 0, indices, values))
    }

    /// `x[:, i, j, ..] = values`: as [`DynTensor::index_put`], along `axis` and those after it. See
    /// [`Tensor::index_put_from`](crate::Tensor::index_put_from).
    ///
    /// # Errors
    /// As for [`DynTensor::index_put`], and if there is no such axis.
    #[track_caller]
    pub fn index_put_from<'a>(
        &self,
        axis: isize,
        indices: &[&DynTensor],
        values: impl Into<Operand<'a>>,
    ) -> Result<DynTensor> {
        let values = values.into();
        op("index_put_from", || self.combine_rows(Combine::Replace, self.axis(axis)?, indices, values))
    }

    /// As [`DynTensor::index_put`], adding to what is there. See [`Tensor::index_put_add`](crate::Tensor::index_put_add).
    ///
    /// # Errors
    /// As for [`DynTensor::index_put`], and if this is `Bool`.
    #[track_caller]
    pub fn index_put_add<'a>(&self, indices: &[&DynTensor], values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let values = values.into();
        op("index_put_add", || self.combine_rows(Combine::Add, 0, indices, values))
    }

    /// Writes `values` to these positions in row-major order. See [`Tensor::put`](crate::Tensor::put).
    ///
    /// # Errors
    /// As for [`DynTensor::take`], and if `values` is of another kind, or neither broadcasts to `index` nor has as many
    /// elements.
    #[track_caller]
    pub fn put<'a>(&self, index: &DynTensor, values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let values = values.into();
        op("put", || self.combine_flat(Combine::Replace, index, values))
    }

    /// As [`DynTensor::put`], adding to what is there. See [`Tensor::put_add`](crate::Tensor::put_add).
    ///
    /// # Errors
    /// As for [`DynTensor::put`], and if this is `Bool`.
    #[track_caller]
    pub fn put_add<'a>(&self, index: &DynTensor, values: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let values = values.into();
        op("put_add", || self.combine_flat(Combine::Add, index, values))
    }

    #[track_caller]
    fn scatter_as(
        &self,
        name: &'static str,
        combine: Combine,
        axis: isize,
        index: &DynTensor,
        values: Operand,
    ) -> Result<DynTensor> {
        op(name, || {
            if self.is_scalar_axis(axis) {
                return self.unsqueezed(0)?.scatter_as(name, combine, 0, &index.atleast_1d()?, values)?.reshaped(&[]);
            }
            let axis = self.axis(axis)?;
            let (reach, mut values) = (self.reach_of(axis, index)?, self.tensor_of(values, combine)?);
            if values.rank() == index.rank()
                && values.shape().iter().zip(index.shape()).all(|(has, needs)| has >= needs)
            {
                values = values.corner(index.shape());
            }
            let written = self.corner(&reach).combined(combine, axis, index, &values)?;
            if *reach == *self.shape() {
                return Ok(written);
            }
            let corner = move |layout: &mut Layout| {
                reach.iter().enumerate().for_each(|(axis, &size)| layout.narrow(axis, SliceRange::span(0, size)));
            };
            let mut whole = self.alias();
            whole.write(corner, Write::Replace, written.into())?;
            Ok(whole)
        })
    }

    /// Gives `write` a list of positions as an index of the shape of `source`.
    fn listed(&self, axis: isize, index: &DynTensor, source: &DynTensor, write: &WriteAt) -> Result<DynTensor> {
        if self.is_scalar_axis(axis) {
            return self.unsqueezed(0)?.listed(0, index, &source.atleast_1d()?, write)?.reshaped(&[]);
        }
        let axis = self.axis(axis)?;
        let spread = self.spread_index(axis, index)?;
        ensure!(
            source.shape() == spread.shape(),
            Shape,
            "{} positions on axis {} of {} take a source of shape {}, not {}",
            index.numel(),
            self.axis_name(axis),
            self.describe(),
            spread.describe(),
            source.describe()
        );
        write(self, axis, &spread, source)
    }

    fn filled_at(&self, axis: usize, index: &DynTensor, value: Operand) -> Result<DynTensor> {
        let spread = self.spread_index(axis, index)?;
        if value.tensor().is_none() {
            return self.scatter(axis as isize, &spread, value);
        }
        // Scattered, the value would get the gradient of a position as often as that is listed.
        let unlisted = DynTensor::zeros(&[self.shape()[axis]], DType::Bool, self.device())?;
        self.masked_fill(&unlisted.put(index, true)?.stretched_along(axis, self.shape())?, value)
    }

    fn combine_flat(&self, combine: Combine, index: &DynTensor, values: Operand) -> Result<DynTensor> {
        self.require_index("an index", index)?;
        let values = match values.tensor() {
            Some(each) if each.numel() == index.numel() => each.reshaped(index.shape())?.into(),
            _ => values,
        };
        self.flat()?.combine_rows(combine, 0, &[index], values)?.reshaped(self.shape())
    }

    fn combine_rows(
        &self,
        combine: Combine,
        first: usize,
        indices: &[&DynTensor],
        values: Operand,
    ) -> Result<DynTensor> {
        let (table, rows) = self.rows_at(first, indices)?;
        let (picked, spread) = (table.shape_of_rows(first, &rows), table.spread_index(first, &rows.flat()?)?);
        let values = self.tensor_of(values, combine)?;
        values.require_broadcast_to(ShapeText::unnamed(&picked))?;
        table
            .combined(combine, first, &spread, &values.expanded(&picked)?.reshaped(spread.shape())?)?
            .reshaped(self.shape())
    }

    fn combined(&self, combine: Combine, axis: usize, index: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        if combine != Combine::Replace {
            self.require("the tensor", &[Class::Float, Class::Int, Class::Complex])?;
        }
        self.clone().scattered(combine, axis, index, true, values)
    }

    /// `values` as a tensor. A scalar takes this tensor's precision and device.
    fn tensor_of(&self, values: Operand, combine: Combine) -> Result<DynTensor> {
        if combine == Combine::Replace {
            values.require_within(self.dtype())?;
        }
        let Some(value) = values.scalar() else {
            return values.tensor().cloned().ok_or_else(|| error!(Value, "the values must be a tensor or a scalar"));
        };
        value.coerce(self.class()).ok_or_else(|| mixed_kinds(self.class(), value.class()))?;
        DynTensor::filled(&[], value, self.dtype(), self.device())
    }
}

impl ScatterReduce {
    /// How two values meet, and the value of `dtype` that changes nothing.
    fn on(self, dtype: DType) -> (Combine, Scalar) {
        let (lowest, highest) = if dtype.is_int() {
            let (lowest, highest) = dtype.integer_range();
            (lowest.into(), highest.into())
        } else {
            (f64::NEG_INFINITY.into(), f64::INFINITY.into())
        };
        match self {
            ScatterReduce::Sum | ScatterReduce::Mean => (Combine::Add, Scalar::Int(0)),
            ScatterReduce::Product => (Combine::Mul, Scalar::Int(1)),
            ScatterReduce::Max => (Combine::Max, lowest),
            ScatterReduce::Min => (Combine::Min, highest),
        }
    }
}
