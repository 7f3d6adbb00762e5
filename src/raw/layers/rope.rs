//! Rotary position embedding.

use crate::{
    backend::{AnyDevice, Device, FastForm, Rotation},
    base::{DType, FloatType, Layout, Result, Shape, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, fast, op},
};
use smallvec::smallvec;

/// Which features rotary embedding turns together. See [`crate::Tensor::rope`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pairing {
    /// Each feature of the first half with its like in the second, as in Hugging Face's Llama checkpoints.
    #[default]
    Halves,
    /// Neighbours, as in GPT-J.
    Interleaved,
}

/// The settings of [`crate::Tensor::rope`].
///
/// ```
/// # use dimwise::prelude::*;
/// let options = RopeOptions::new().theta(500_000.0).offset(12);
/// assert_ne!(options, RopeOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RopeOptions {
    theta: f64,
    offset: usize,
    rotary_dim: Option<usize>,
    pairing: Pairing,
}

impl Default for RopeOptions {
    fn default() -> Self {
        RopeOptions::new()
    }
}

impl RopeOptions {
    /// Turns all the features, paired by halves, with a theta of 10,000 and positions from 0.
    pub const fn new() -> Self {
        RopeOptions { theta: 10_000.0, offset: 0, rotary_dim: None, pairing: Pairing::Halves }
    }

    /// The base of the frequencies: pair `i` of `n` turns by `theta^(-i / n)` radians a position.
    pub const fn theta(self, theta: f64) -> Self {
        RopeOptions { theta, ..self }
    }

    /// The first position, such as the length of a KV cache.
    pub const fn offset(self, offset: usize) -> Self {
        RopeOptions { offset, ..self }
    }

    /// Turns only the first `features`, and leaves the rest as they are.
    pub const fn rotary_dim(self, features: usize) -> Self {
        RopeOptions { rotary_dim: Some(features), ..self }
    }

    /// Which features turn together.
    pub const fn pairing(self, pairing: Pairing) -> Self {
        RopeOptions { pairing, ..self }
    }
}

impl DynTensor {
    /// Turns pairs of the last axis by angles that grow along `position`. See [`crate::Tensor::rope`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, `position` is not an axis before the last, theta is not positive, or the features
    /// to turn are odd in number or more than there are.
    #[track_caller]
    #[doc(alias = "rotary_embedding")]
    pub fn rope(&self, position: isize, options: RopeOptions) -> Result<DynTensor> {
        op("rope", || {
            let (position, last) = self.rope_axes(position)?;
            let turned = options.rotary_dim.unwrap_or(self.shape()[last]);
            ensure!(turned.is_multiple_of(2), Shape, "{turned} features of {} do not form pairs", self.describe());
            self.require_pairs(turned / 2)?;
            let (shape, dtype) = ([self.shape()[position], turned / 2], self.float_dtype_with(&[])?.accumulator());
            let (cos, sin) = angle_tables(shape, options.offset, options.theta, dtype, self.device())?;
            self.turned(position, &cos, &sin, options.pairing)
        })
    }

    /// [`DynTensor::rope`] with the cosines and sines given. See [`crate::Tensor::rope_with`].
    ///
    /// # Errors
    /// If an operand is not `Float`, `position` is not an axis before the last, or the tables are not both
    /// `(positions, pairs)` with at most half as many pairs as there are features.
    #[track_caller]
    pub fn rope_with(&self, position: isize, cos: &DynTensor, sin: &DynTensor, pairing: Pairing) -> Result<DynTensor> {
        op("rope_with", || {
            let (position, _) = self.rope_axes(position)?;
            self.float_dtype_with(&[Some(cos), Some(sin)])?;
            ensure!(
                cos.rank() == 2 && cos.shape() == sin.shape() && cos.shape()[0] == self.shape()[position],
                Shape,
                "both tables need one row for each position on axis {} of {}, but they are {} and {}",
                self.axis_name(position),
                self.describe(),
                cos.describe(),
                sin.describe()
            );
            self.require_pairs(cos.shape()[1])?;
            self.turned(position, cos, sin, pairing)
        })
    }

    /// The cosines and sines for [`DynTensor::rope_with`], of shape `[positions, pairs]`. See [`crate::rope_tables`].
    ///
    /// # Errors
    /// If theta is not positive, or the shape has more elements than can be addressed.
    #[track_caller]
    pub fn rope_tables(
        shape: [usize; 2],
        offset: usize,
        theta: f64,
        dtype: FloatType,
        device: &impl Device,
    ) -> Result<(DynTensor, DynTensor)> {
        op("rope_tables", || angle_tables(shape, offset, theta, dtype.into(), &device.to_any()))
    }

    /// The axes of the positions and of the features.
    fn rope_axes(&self, position: isize) -> Result<(usize, usize)> {
        let (position, last) = (self.axis(position)?, self.axis(-1)?);
        ensure!(
            position != last,
            Shape,
            "axis {} of {} holds the features, so it cannot hold the positions too",
            self.axis_name(last),
            self.describe()
        );
        Ok((position, last))
    }

    fn require_pairs(&self, pairs: usize) -> Result<()> {
        let last = self.rank() - 1;
        ensure!(
            pairs <= self.shape()[last] / 2,
            Shape,
            "axis {} of {} is too short for {pairs} pairs",
            self.axis_name(last),
            self.describe()
        );
        Ok(())
    }

    fn turned(&self, position: usize, cos: &DynTensor, sin: &DynTensor, pairing: Pairing) -> Result<DynTensor> {
        let rotation = Rotation { position, interleaved: pairing == Pairing::Interleaved, backwards: false };
        fast(FastForm::Rope(rotation), &[Some(self), Some(cos), Some(sin)], rope_composite)
    }
}

/// One pass does it: with the two sides of a pair on an axis of their own, flipping that gives each its partner.
fn rope_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::Rope(rotation), &[Some(input), Some(cos), Some(sin)]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    let Rotation { position, interleaved, backwards } = rotation;
    let (last, pairs) = (input.rank() - 1, cos.shape()[1]);
    let (split, pair_axis, side_axis) =
        if interleaved { ([pairs, 2], last, last + 1) } else { ([2, pairs], last + 1, last) };
    let front = input.narrowed(last, 0, 2 * pairs);
    let x = front.reshaped(&input.shape()[..last].iter().copied().chain(split).collect::<Shape>())?;

    let mut table_shape = Shape::from_elem(1, last + 2);
    (table_shape[position], table_shape[pair_axis]) = (input.shape()[position], pairs);
    let (cos, sin) = (cos.reshaped(&table_shape)?, sin.reshaped(&table_shape)?);
    let sin = if backwards { sin.mul(-1.0)? } else { sin };
    let mut side_shape = Shape::from_elem(1, last + 2);
    side_shape[side_axis] = 2;
    let side = Layout::contiguous(&side_shape);

    let turn = composite!(Float, |x, partner, cos, sin, side: Int| {
        x * cos + partner * sin * (side.cast(DType::F64) * 2.0 - 1.0)
    });
    let operands = &mut [(&x).into(), x.flipped(side_axis).into(), cos.into(), sin.into(), Operand::iota(&side)];
    let front = Elementwise::new(turn, operands)?.storing(input.dtype()).run()?.reshaped(front.shape())?;
    match input.shape()[last] - 2 * pairs {
        0 => Ok(front),
        rest => DynTensor::joined(&[&front, &input.narrowed(last, 2 * pairs, rest)], last),
    }
}

/// With no `Float` tensor among its operands the program runs in f64, which keeps far positions accurate.
fn angle_tables(
    shape: [usize; 2],
    offset: usize,
    theta: f64,
    dtype: DType,
    device: &AnyDevice,
) -> Result<(DynTensor, DynTensor)> {
    ensure!(theta > 0.0, Value, "theta must be above 0, but it is {theta}");
    element_count(&shape)?;
    let [row, pair] =
        [smallvec![1, 0], smallvec![0, 1]].map(|strides| Layout { shape: shape[..].into(), strides, offset: 0 });
    let tables = composite!(Float, |row: Int, pair: Int, offset, theta, pairs| => {
        let angle = (row.cast(DType::F64) + offset) * theta.pow(-pair.cast(DType::F64) / pairs);
        [angle.cos(), angle.sin()]
    });
    let (offset, pairs) = (offset as f64, shape[1] as f64);
    let operands = &mut [Operand::iota(&row), Operand::iota(&pair), offset.into(), theta.into(), pairs.into()];
    let tables = Elementwise::over(&shape, device, tables, operands)?.storing(dtype).run_all()?;
    Ok((tables[0].clone(), tables[1].clone()))
}
