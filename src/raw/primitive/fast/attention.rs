//! The tangent of attention, in five products and two passes over the scores.

use crate::{
    backend::Reduction,
    base::{Layout, Result, Scalar},
    ir::composite,
    raw::{
        DynTensor, Elementwise, Operand, map,
        tape::{Push, Saved},
        transform::push_forward,
    },
};
use smallvec::smallvec;

const MASK: usize = 3;

pub(super) fn tangent(scale: f64, causal: bool, saved: &Saved, mut push: Push) -> Result<DynTensor> {
    let (result, kv_heads) = (push.result(), saved.operand(1).shape()[1]);
    // The heads that share a KV head get an axis of their own, along which its keys and values stretch.
    let grouped = |x: &DynTensor| {
        let (heads, wide) = (x.shape()[1], x.in_precision(x.dtype().accumulator())?);
        wide.unmerged(1, if heads == 1 { [1, 1] } else { [kv_heads, heads / kv_heads] })
    };
    let [q, k, v] = [0, 1, 2].map(|operand| grouped(saved.operand(operand)));
    let [of_q, of_k, of_v, of_mask] =
        [0, 1, 2, MASK].map(|operand| push.take(operand).as_ref().map(grouped).transpose());
    let (q, k, v) = (q?, k?.transposed(), v?);
    let plus = |left: &DynTensor, right: &DynTensor, scale: f64, total: Option<DynTensor>| {
        left.scaled_product(right, Scalar::Float(scale), total.as_ref().map(|total| (total, Scalar::Int(1))))
    };

    let mask = saved.optional(MASK).map(|mask| grouped(&mask.without_repeats())).transpose()?;
    let (bias, is_blind) = bias_of(mask, causal, [q.shape()[3], v.shape()[3]], &q)?.unzip();
    let scores = plus(&q, &k, scale, bias)?;
    let mut of_scores = of_mask?;
    if let Some(of_q) = of_q? {
        of_scores = Some(plus(&of_q, &k, scale, of_scores)?);
    }
    if let Some(of_k) = of_k? {
        of_scores = Some(plus(&q, &of_k.transposed(), scale, of_scores)?);
    }
    let softmax = |scores: &[DynTensor]| Ok(vec![scores[0].softmax(-1)?]);
    let (weights, of_weights) = push_forward([(&scores, of_scores.as_ref())], softmax)?.remove(0);
    drop((scores, of_scores));

    let mut total = of_weights.map(|of_weights| of_weights.product(&v)).transpose()?;
    if let Some(of_v) = of_v? {
        total = Some(plus(&weights, &of_v, 1.0, total)?);
    }
    let total = total.expect("an operand has a tangent");
    is_blind.map_or(Ok(total.clone()), |is_blind| is_blind.if_else(0.0, total))?.reshaped(&result.shape)
}

/// What is added to the scores, and which queries see no key. Nothing is added for those, so that no weight is NaN.
fn bias_of(
    mask: Option<DynTensor>,
    causal: bool,
    [queries, keys]: [usize; 2],
    like: &DynTensor,
) -> Result<Option<(DynTensor, DynTensor)>> {
    let bias = match (mask, causal) {
        (None, false) => return Ok(None),
        (Some(mask), false) => mask,
        (mask, true) => {
            let ahead = Layout { shape: smallvec![queries, keys], strides: smallvec![-1, 1], offset: 0 };
            let hide =
                composite!(Float, |mask, ahead: Int, reach: Int| ahead.le(reach).select(mask, f64::NEG_INFINITY));
            let reach = keys as i64 - queries as i64;
            let operands = &mut [mask.map_or(0.0.into(), Operand::from), Operand::iota(&ahead), reach.into()];
            Elementwise::over(&ahead.shape, like.device(), hide, operands)?.storing(like.dtype()).run()?
        }
    };
    let is_blind = bias.detach().reduced(Reduction::Max, &[bias.rank() - 1])?.eq(f64::NEG_INFINITY)?;
    let cleared = composite!(Float, |bias, is_blind: Bool| is_blind.select(0.0, bias));
    Ok(Some((map(cleared, [bias.into(), (&is_blind).into()])?, is_blind)))
}
