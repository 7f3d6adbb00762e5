//! Batch norm as one primitive. Differentiating its steps one by one would take twice the passes over memory.

use super::{AxisSet, Elementwise, Primitive, Results, Rules, bind_one, map, one, reduce::after_items, rules};
use crate::{
    backend::Reduction,
    base::{DType, Result},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

const X: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;
/// The position of the first of the moments.
const MOMENTS: usize = 3;

/// `[x, weight?, bias?, mean, inverse deviation, scale]`. All broadcast to `x`, and the last three are constants.
#[derive(Clone)]
pub(crate) struct BatchNormOp {
    /// Every axis but that of the channels.
    pub axes: AxisSet,
    pub eps: f64,
    pub dtype: DType,
}

/// One value a channel of each, with the other axes kept.
pub(crate) struct Moments {
    pub mean: DynTensor,
    /// Unbiased.
    pub variance: DynTensor,
    inverse_deviation: DynTensor,
    /// The inverse deviation times the weight.
    scale: DynTensor,
}

impl BatchNormOp {
    /// The result, and the moments, through which no gradient flows. The bias is shaped as the weight is.
    pub fn apply(
        &self,
        x: &DynTensor,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
    ) -> Result<(DynTensor, Moments)> {
        let moments = self.moments(&x.detach(), weight.map(DynTensor::detach).as_ref())?;
        let Moments { mean, inverse_deviation, scale, .. } = &moments;
        let operands = [Some(x), weight, bias, Some(mean), Some(inverse_deviation), Some(scale)];
        Ok((bind_one(self, &mut operands.map(Operand::optional))?, moments))
    }

    /// How many values a channel has.
    fn count(&self, x: &DynTensor) -> f64 {
        self.axes.iter().map(|&axis| x.shape()[axis] as f64).product()
    }

    fn moments(&self, x: &DynTensor, weight: Option<&DynTensor>) -> Result<Moments> {
        let (axes, count) = (&self.axes, self.count(x));
        let mean = x.reduced_as(Reduction::Sum, axes, self.dtype.accumulator())?.div(count)?;
        let square = composite!(Float, |x, mean| (x - mean) * (x - mean));
        let spread = Elementwise::new(square, &mut [x.into(), (&mean).into()])?.reduce(Reduction::Sum, axes)?;
        let rest = composite!(Float, |spread, count, eps, weight| => {
            let inverse_deviation = (spread / count + eps).rsqrt();
            [spread / (count - 1.0), inverse_deviation, inverse_deviation * weight]
        });
        let weight = weight.map_or(1.0.into(), Operand::from);
        let rest = Elementwise::new(rest, &mut [spread.into(), count.into(), self.eps.into(), weight])?.run_all()?;
        let [variance, inverse_deviation, scale] = [0, 1, 2].map(|result| rest[result].clone());
        Ok(Moments { mean, variance, inverse_deviation, scale })
    }

    /// With `n` the normalised input, its slope takes `v` to `(v - mean(v) - n mean(v n)) scale`, in either direction.
    fn sums(&self, saved: &Saved, v: &DynTensor, total: DynTensor) -> Result<Sums> {
        let (x, [mean, inverse_deviation, scale]) = (saved.operand(X), self.moments_of(saved)?);
        let product = composite!(Float, |v, x, mean| v * (x - mean));
        let product =
            Elementwise::new(product, &mut [v.into(), x.into(), (&mean).into()])?.reduce(Reduction::Sum, &self.axes)?;
        let per_channel = composite!(Float, |product, total, inverse_deviation, count| => {
            let with_normalised = product * inverse_deviation;
            [with_normalised, with_normalised / count * inverse_deviation, total / count]
        });
        let operands = &mut [product.into(), total.into(), inverse_deviation.into(), self.count(x).into()];
        let per_channel = Elementwise::new(per_channel, operands)?.run_all()?;
        let [with_normalised, slope, offset] = [0, 1, 2].map(|result| per_channel[result].clone());
        Ok(Sums { with_normalised, slope, offset, mean, scale })
    }

    /// A further derivative must see how the moments depend on the operands.
    fn moments_of(&self, saved: &Saved) -> Result<[DynTensor; 3]> {
        if !saved.operands().any(DynTensor::is_differentiated) {
            return Ok([0, 1, 2].map(|moment| saved.operand(MOMENTS + moment).clone()));
        }
        let Moments { mean, inverse_deviation, scale, .. } = self.moments(saved.operand(X), saved.optional(WEIGHT))?;
        Ok([mean, inverse_deviation, scale])
    }

    fn total(&self, v: &DynTensor) -> Result<DynTensor> {
        v.reduced_as(Reduction::Sum, &self.axes, self.dtype.accumulator())
    }
}

/// What a gradient or a tangent `v` comes to in each channel.
struct Sums {
    /// The sum of `v` times the normalised input.
    with_normalised: DynTensor,
    slope: DynTensor,
    offset: DynTensor,
    mean: DynTensor,
    scale: DynTensor,
}

impl Sums {
    fn through_input(self, x: &DynTensor, v: DynTensor, dtype: DType) -> Result<DynTensor> {
        let Sums { mean, slope, offset, scale, .. } = self;
        let of_x = composite!(Float, |x, v, mean, slope, offset, scale| (v - offset - (x - mean) * slope) * scale);
        let operands = &mut [x.into(), v.into(), mean.into(), slope.into(), offset.into(), scale.into()];
        Elementwise::new(of_x, operands)?.storing(dtype).run()
    }
}

impl Primitive for BatchNormOp {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let affine = composite!(Float, |x, mean, scale, bias| (x - mean) * scale + bias);
        let [x, mean, scale] = [X, MOMENTS, MOMENTS + 2].map(|position| operands[position].borrowed());
        let bias = operands[BIAS].tensor().map_or(0.0.into(), Operand::from);
        one(Elementwise::new(affine, &mut [x, mean, scale, bias])?.storing(self.dtype).run()?)
    }

    fn batch(&self, mut items: Items) -> Result<Results> {
        let rank = items.item_shape(X).len();
        items.spread(X)?;
        items.aligned(rank)?.bind(&BatchNormOp { axes: after_items(&self.axes), ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(self.clone(), Needs::operands(!(1 << BIAS)))
    }
}

impl Derivative for BatchNormOp {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        let total = self.total(&gradient)?;
        step.give(BIAS, |_| Ok(total.clone()))?;
        if step.wanted(X).or(step.wanted(WEIGHT)).is_none() {
            return Ok(());
        }
        let sums = self.sums(&saved, &gradient, total)?;
        step.give(WEIGHT, |_| Ok(sums.with_normalised.clone()))?;
        step.give(X, |slot| sums.through_input(saved.operand(X), gradient, slot.dtype.into()))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let (x, wide) = (saved.operand(X), self.dtype.accumulator());
        let of_x =
            push.take(X).map(|v| self.sums(&saved, &v, self.total(&v)?)?.through_input(x, v, wide)).transpose()?;
        let (of_weight, of_bias) = (push.take(WEIGHT), push.take(BIAS));
        if of_weight.is_none() && of_bias.is_none() {
            return Ok(smallvec![of_x]);
        }
        let [mean, inverse_deviation, _] = self.moments_of(&saved)?;
        let [of_x, of_weight, of_bias] = [of_x, of_weight, of_bias].map(|term| term.map_or(0.0.into(), Operand::from));
        let sum = composite!(Float, |of_x, x, mean, inverse_deviation, of_weight, of_bias| {
            of_x + (x - mean) * inverse_deviation * of_weight + of_bias
        });
        Ok(smallvec![Some(map(sum, [of_x, x.into(), mean.into(), inverse_deviation.into(), of_weight, of_bias])?)])
    }
}
