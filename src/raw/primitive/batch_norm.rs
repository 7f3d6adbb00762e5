//! Batch norm as one node of the tape. Differentiating its steps one by one would take twice the passes over memory.

use super::{AxisSet, Elementwise};
use crate::{
    backend::Reduction,
    base::{DType, Result},
    ir::composite,
    raw::{
        DynTensor, Operand, no_grad,
        tape::{Op, Recording},
    },
};

/// What the gradient rule needs. The weight broadcasts to `x`.
#[derive(Clone)]
pub(crate) struct BatchNormOp {
    pub x: DynTensor,
    pub weight: Option<DynTensor>,
    /// Every axis but that of the channels.
    pub axes: AxisSet,
    pub eps: f64,
}

/// One value a channel of each, with the other axes kept.
#[derive(Clone)]
pub(crate) struct Moments {
    pub mean: DynTensor,
    /// Unbiased.
    pub variance: DynTensor,
    pub inverse_deviation: DynTensor,
    /// The inverse deviation times the weight.
    pub scale: DynTensor,
}

impl BatchNormOp {
    /// How many values a channel has.
    pub fn count(&self) -> f64 {
        self.axes.iter().map(|&axis| self.x.shape()[axis] as f64).product()
    }

    /// This is written with recorded ops, for the sake of higher derivatives.
    pub fn moments(&self, wide: DType) -> Result<Moments> {
        let BatchNormOp { x, weight, axes, eps } = self;
        let mean = x.reduced_as(Reduction::Sum, axes, wide)?.div(self.count())?;
        let square = composite!(Float, |x, mean| (x - mean) * (x - mean));
        let spread = Elementwise::new(square, &mut [x.into(), (&mean).into()])?.reduce(Reduction::Sum, axes)?;
        let rest = composite!(Float, |spread, count, eps, weight| => {
            let inverse_deviation = (spread / count + eps).rsqrt();
            [spread / (count - 1.0), inverse_deviation, inverse_deviation * weight]
        });
        let weight = weight.as_ref().map_or(1.0.into(), Operand::from);
        let rest =
            Elementwise::new(rest, &mut [spread.into(), self.count().into(), (*eps).into(), weight])?.run_all()?;
        let [variance, inverse_deviation, scale] = [0, 1, 2].map(|result| rest[result].clone());
        Ok(Moments { mean, variance, inverse_deviation, scale })
    }

    /// The result in `dtype`, and the moments, through which no gradient flows. The bias is shaped as the weight is.
    pub fn run(self, bias: Option<&DynTensor>, dtype: DType) -> Result<(DynTensor, Moments)> {
        let (mut output, moments) = no_grad(|| -> Result<_> {
            let moments = self.moments(dtype.accumulator())?;
            let affine = composite!(Float, |x, mean, scale, bias| (x - mean) * scale + bias);
            let bias = bias.map_or(0.0.into(), Operand::from);
            let operands = &mut [(&self.x).into(), (&moments.mean).into(), (&moments.scale).into(), bias];
            Ok((Elementwise::new(affine, operands)?.storing(dtype).run()?, moments.clone()))
        })?;
        if let Some(recording) = Recording::of([Some(&self.x), self.weight.as_ref(), bias]) {
            recording.finish(Op::BatchNorm(Box::new((self, moments.clone()))), std::slice::from_mut(&mut output));
        }
        Ok((output, moments))
    }
}
