//! Dropout of whole channels, and the kind that self-normalising networks need.

use crate::{
    backend::Distribution,
    base::{Class, DType, Result, Shape, ensure},
    ir::composite,
    raw::{DynTensor, Rng, map, op},
};

/// Where SELU levels off, which is minus the product of its two constants.
const SELU_FLOOR: f64 = -1.758_099_340_847_376_6;

impl DynTensor {
    /// As [`DynTensor::dropout`], with one draw for all the positions along `shared`.
    /// See [`crate::Tensor::feature_dropout`].
    ///
    /// # Errors
    /// As for [`DynTensor::dropout`], and if an axis is missing or named twice.
    #[track_caller]
    pub fn feature_dropout(&self, shared: &[isize], probability: f64, rng: &mut Rng) -> Result<DynTensor> {
        op("feature_dropout", || {
            let scale = if probability < 1.0 { 1.0 / (1.0 - probability) } else { 0.0 };
            self.dropped(shared, probability, [scale, 0.0, 0.0], rng)
        })
    }

    /// Sets elements at random to SELU's lowest value, and keeps a mean of 0 and a variance of 1.
    /// See [`crate::Tensor::alpha_dropout`].
    ///
    /// # Errors
    /// As for [`DynTensor::dropout`].
    #[track_caller]
    pub fn alpha_dropout(&self, probability: f64, rng: &mut Rng) -> Result<DynTensor> {
        op("alpha_dropout", || self.feature_alpha_dropout(&[], probability, rng))
    }

    /// As [`DynTensor::alpha_dropout`], with one draw for all the positions along `shared`.
    /// See [`crate::Tensor::feature_alpha_dropout`].
    ///
    /// # Errors
    /// As for [`DynTensor::feature_dropout`].
    #[track_caller]
    pub fn feature_alpha_dropout(&self, shared: &[isize], probability: f64, rng: &mut Rng) -> Result<DynTensor> {
        op("feature_alpha_dropout", || {
            let variance = (1.0 - probability) * (1.0 + probability * SELU_FLOOR * SELU_FLOOR);
            let scale = if probability < 1.0 { variance.sqrt().recip() } else { 0.0 };
            let shift = -scale * SELU_FLOOR * probability;
            self.dropped(shared, probability, [scale, shift, scale * SELU_FLOOR + shift], rng)
        })
    }

    /// What is kept becomes `x * scale + shift`, and the rest `fill`. As in PyTorch, a NaN stays either way.
    fn dropped(&self, shared: &[isize], probability: f64, affine: [f64; 3], rng: &mut Rng) -> Result<DynTensor> {
        self.require("the tensor", &[Class::Float])?;
        ensure!((0.0..=1.0).contains(&probability), Value, "the probability {probability} is outside [0, 1]");
        let mut shape = Shape::from_slice(self.shape());
        self.axes(shared)?.iter().for_each(|&axis| shape[axis] = 1);
        if probability == 0.0 {
            return Ok(self.unchanged());
        }
        let draws = self.drawn_for(Distribution::Uniform, &shape, DType::F32, rng)?;
        let kept = map(composite!(Float, |draw, p| draw.ge(p)), [draws.into(), probability.into()])?;
        let mixed = composite!(Float, |x, kept: Bool, scale, shift, fill| {
            x * kept.select(scale, 0.0) + kept.select(shift, fill)
        });
        let [scale, shift, fill] = affine.map(Into::into);
        map(mixed, [self.into(), kept.into(), scale, shift, fill])
    }
}
