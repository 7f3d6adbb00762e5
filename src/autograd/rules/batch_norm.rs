//! The gradients of batch norm, in two sums and one elementwise pass.

use super::Step;
use crate::{
    backend::Reduction,
    base::Result,
    ir::composite,
    raw::{BatchNormOp, Elementwise, Moments},
};

/// With `n` the normalised input, the input's gradient is `(g - mean(g) - n mean(g n)) scale`.
pub(super) fn batch_norm(step: &mut Step, op: BatchNormOp, saved: Moments) -> Result<()> {
    let (gradient, wide) = (step.gradient(), saved.mean.dtype());
    let total = gradient.reduced_as(Reduction::Sum, &op.axes, wide)?;
    step.give(2, |_| Ok(total.clone()))?;
    if step.wanted(0).or(step.wanted(1)).is_none() {
        return Ok(());
    }

    // A further derivative must see how the moments depend on the operands.
    let Moments { mean, inverse_deviation, scale, .. } = if step.is_recorded() { op.moments(wide)? } else { saved };
    let product = composite!(Float, |g, x, mean| g * (x - mean));
    let product = Elementwise::new(product, &mut [(&gradient).into(), (&op.x).into(), (&mean).into()])?
        .reduce(Reduction::Sum, &op.axes)?;
    let per_channel = composite!(Float, |product, total, inverse_deviation, count| => {
        let of_weight = product * inverse_deviation;
        [of_weight, of_weight / count * inverse_deviation, total / count]
    });
    let operands = &mut [product.into(), total.into(), inverse_deviation.into(), op.count().into()];
    let per_channel = Elementwise::new(per_channel, operands)?.run_all()?;
    let [of_weight, slope, offset] = [0, 1, 2].map(|result| &per_channel[result]);
    step.give(1, |_| Ok(of_weight.clone()))?;
    step.give(0, |slot| {
        let of_x = composite!(Float, |x, g, mean, slope, offset, scale| (g - offset - (x - mean) * slope) * scale);
        let operands = &mut [op.x.into(), gradient.into(), mean.into(), slope.into(), offset.into(), scale.into()];
        Elementwise::new(of_x, operands)?.storing(slot.dtype.into()).run()
    })
}
