//! Rounding to the values that a quantized tensor could hold, for training with that error in view.

use crate::{
    base::{Class, DType, Result, Shape, bail, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, Operand, map, op},
};
use std::ops::RangeInclusive;

impl DynTensor {
    /// Quantizes to `levels` and back, with one scale and one zero point.
    /// See [`Tensor::fake_quantize_per_tensor_affine`](crate::Tensor::fake_quantize_per_tensor_affine).
    ///
    /// # Errors
    /// If the tensor is not `Float`, `scale` is not positive and finite, or `zero_point` is not one of the `levels`.
    #[track_caller]
    pub fn fake_quantize_per_tensor_affine(
        &self,
        scale: f64,
        zero_point: i64,
        levels: RangeInclusive<i64>,
    ) -> Result<DynTensor> {
        op("fake_quantize_per_tensor_affine", || {
            ensure!(
                scale > 0.0 && scale.is_finite(),
                Value,
                "the scale must be positive and finite, but it is {scale}"
            );
            ensure!(levels.contains(&zero_point), Value, "the zero point {zero_point} is not in {levels:?}");
            self.fake_quantized(scale.into(), zero_point.into(), levels)
        })
    }

    /// Quantizes to `levels` and back, with a scale and a zero point for each position of `axis`.
    /// See [`Tensor::fake_quantize_per_channel_affine`](crate::Tensor::fake_quantize_per_channel_affine).
    ///
    /// # Errors
    /// As for [`DynTensor::fake_quantize_per_tensor_affine`], and if `scales` is not a `Float` vector or `zero_points`
    /// an `Int` vector as long as `axis`.
    #[track_caller]
    pub fn fake_quantize_per_channel_affine(
        &self,
        scales: &DynTensor,
        zero_points: &DynTensor,
        axis: isize,
        levels: RangeInclusive<i64>,
    ) -> Result<DynTensor> {
        op("fake_quantize_per_channel_affine", || {
            let axis = self.axis(axis)?;
            let column = self.along_channels(axis, "scales", scales, Class::Float)?;
            self.along_channels(axis, "zero_points", zero_points, Class::Int)?;

            let is_bad = map(composite!(Float, |scale| !(scale.gt(0.0) & scale.lt(f64::INFINITY))), [scales.into()])?;
            let guarded = scales.guarded(&is_bad, &|| "each scale must be positive and finite".to_owned())?;
            if guarded.is_none()
                && let Some(scale) = scales.first_where(&is_bad)?
            {
                bail!(Value, "each scale must be positive and finite, but there is {scale}");
            }
            let scales = guarded.as_ref().unwrap_or(scales).reshaped(&column)?;

            let is_bad = zero_points.lt(*levels.start())?.bitwise_or(zero_points.gt(*levels.end())?)?;
            let guarded = zero_points.guarded(&is_bad, &|| format!("a zero point is not in {levels:?}"))?;
            if guarded.is_none()
                && let Some(zero_point) = zero_points.first_where(&is_bad)?
            {
                bail!(Value, "the zero point {zero_point} is not in {levels:?}");
            }
            let zero_points = guarded.as_ref().unwrap_or(zero_points).reshaped(&column)?;
            self.fake_quantized(scales.into(), zero_points.into(), levels)
        })
    }

    /// The shape in which `vector`, which must have a value for each position of `axis`, broadcasts along it.
    fn along_channels(&self, axis: usize, role: &str, vector: &DynTensor, class: Class) -> Result<Shape> {
        vector.require(role, &[class])?;
        ensure!(
            vector.shape() == [self.shape()[axis]],
            Shape,
            "{role} must have one value for each position of axis {} of {}, but its shape is {}",
            self.axis_name(axis),
            self.describe(),
            vector.describe()
        );
        let mut shape = Shape::from_elem(1, self.rank() - axis);
        shape[0] = vector.numel();
        Ok(shape)
    }

    fn fake_quantized(&self, scale: Operand, zero_point: Operand, levels: RangeInclusive<i64>) -> Result<DynTensor> {
        self.require("the tensor", &[Class::Float])?;
        let function = composite!(Float, |x, scale, zero_point: Int, lowest: Int, highest: Int| {
            snapped(x, scale, (lowest - zero_point).cast(DType::F64), (highest - zero_point).cast(DType::F64))
        });
        let operands = &mut [self.into(), scale, zero_point, (*levels.start()).into(), (*levels.end()).into()];
        Elementwise::new(function, operands)?.storing(self.dtype()).run()
    }
}

/// The nearest multiple of `scale`, from `fewest` to `most` steps. Gradients pass straight through the rounding.
fn snapped<'g>(x: Sym<'g>, scale: Sym<'g>, fewest: Sym<'g>, most: Sym<'g>) -> Sym<'g> {
    let steps = (x * scale.reciprocal()).round();
    let is_within = steps.ge(fewest) & steps.le(most);
    (steps.max(fewest).min(most) * scale).with_derivative(
        &[x, scale, is_within],
        &[|at| at.c.select(at.g, 0.0), |at| at.g * (at.y - at.c.select(at.a, 0.0)) / at.b],
    )
}
