//! The tangent of attention, in five products and two passes over the scores.
//!
//! The queries go a block at a time, so memory is linear in the sequence, and hidden keys mostly cost nothing.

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

const QUERIES_AT_ONCE: usize = 64;

const HEADS: usize = 1;
/// Once the heads are grouped, the axis of the positions, and that of a mask's keys.
const ROWS: usize = 3;
const COLUMNS: usize = 4;

/// `[q, k, v, mask]`, or their tangents.
type Operands = [Option<DynTensor>; 4];

pub(super) fn tangent(scale: f64, causal: bool, saved: &Saved, mut push: Push) -> Result<DynTensor> {
    let &[_, kv_heads, keys, _] = saved.operand(1).shape() else { unreachable!("the keys have four axes") };
    let queries = saved.operand(0).shape()[2];
    // The heads that share a KV head get an axis of their own, along which its keys and values stretch.
    let grouped = |operands: Operands| -> Result<Operands> {
        let [q, k, v, mask] = operands.map(|x| {
            let group = |x: DynTensor| {
                let (heads, wide) = (x.shape()[HEADS], x.in_precision(x.dtype().accumulator())?);
                wide.unmerged(HEADS, if heads == 1 { [1, 1] } else { [kv_heads, heads / kv_heads] })
            };
            x.map(group).transpose()
        });
        Ok([q?, k?, v?, mask?])
    };
    let [q, k, v, mask] = [0, 1, 2, 3].map(|operand| saved.optional(operand).cloned());
    let values = grouped([q, k, v, mask.map(|mask| mask.without_repeats())])?;
    let tangents = grouped([0, 1, 2, 3].map(|operand| push.take(operand)))?;

    let block = |first: usize| {
        let count = QUERIES_AT_ONCE.min(queries - first);
        let reach = causal.then_some((keys + first) as i64 - queries as i64);
        let seen = reach.map_or(keys, |reach| (reach + count as i64).max(1) as usize);
        let cut = |x: &Option<DynTensor>, axis: usize, first: usize, count: usize| {
            x.as_ref().map(|x| if x.shape()[axis] == 1 { x.clone() } else { x.narrowed(axis, first, count) })
        };
        let [values, tangents] = [&values, &tangents].map(|[q, k, v, mask]| {
            let mask = cut(&cut(mask, ROWS, first, count), COLUMNS, 0, seen);
            [cut(q, ROWS, first, count), cut(k, ROWS, 0, seen), cut(v, ROWS, 0, seen), mask]
        });
        of_block(scale, reach, values, tangents)
    };
    let blocks = (0..queries).step_by(QUERIES_AT_ONCE).map(block).collect::<Result<Vec<_>>>()?;
    DynTensor::joined(&Vec::from_iter(&blocks), ROWS)?.reshaped(&push.result().shape)
}

/// With a `reach`, a query sees the keys up to that far ahead of its own position.
fn of_block(
    scale: f64,
    reach: Option<i64>,
    values: Operands,
    [of_q, of_k, of_v, of_mask]: Operands,
) -> Result<DynTensor> {
    let [Some(q), Some(k), Some(v), mask] = values else { unreachable!("only the mask is optional") };
    let plus = |left: &DynTensor, right: &DynTensor, scale: f64, total: Option<DynTensor>| {
        left.scaled_product(right, Scalar::Float(scale), total.as_ref().map(|total| (total, Scalar::Int(1))))
    };
    let (bias, is_blind) = bias_of(mask, reach, &q, &k)?.unzip();
    let scores = plus(&q, &k.transposed(), scale, bias)?;
    let mut of_scores = of_mask;
    for (queries, keys) in [of_q.zip(Some(k)), Some(q).zip(of_k)].into_iter().flatten() {
        of_scores = Some(plus(&queries, &keys.transposed(), scale, of_scores)?);
    }
    let softmax = |scores: &[DynTensor]| Ok(vec![scores[0].softmax(-1)?]);
    let (weights, of_weights) = push_forward([(&scores, of_scores.as_ref())], softmax)?.remove(0);
    drop((scores, of_scores));

    let mut total = None;
    for (weights, values) in [of_weights.zip(Some(v)), Some(weights).zip(of_v)].into_iter().flatten() {
        total = Some(plus(&weights, &values, 1.0, total)?);
    }
    let total = total.expect("an operand has a tangent");
    match is_blind {
        Some(is_blind) => is_blind.if_else(0.0, total),
        None => Ok(total),
    }
}

/// What is added to the scores, and which queries see no key. Nothing is added for those, so that no weight is NaN.
fn bias_of(
    mask: Option<DynTensor>,
    reach: Option<i64>,
    q: &DynTensor,
    k: &DynTensor,
) -> Result<Option<(DynTensor, DynTensor)>> {
    let bias = match (mask, reach) {
        (None, None) => return Ok(None),
        (Some(mask), None) => mask,
        (mask, Some(reach)) => {
            let ahead =
                Layout { shape: smallvec![q.shape()[ROWS], k.shape()[ROWS]], strides: smallvec![-1, 1], offset: 0 };
            let hide =
                composite!(Float, |mask, ahead: Int, reach: Int| ahead.le(reach).select(mask, f64::NEG_INFINITY));
            let operands = &mut [mask.map_or(0.0.into(), Operand::from), Operand::iota(&ahead), reach.into()];
            Elementwise::over(&ahead.shape, q.device(), hide, operands)?.storing(q.dtype()).run()?
        }
    };
    let is_blind = bias.detach().reduced(Reduction::Max, &[bias.rank() - 1])?.eq(f64::NEG_INFINITY)?;
    let cleared = composite!(Float, |bias, is_blind: Bool| is_blind.select(0.0, bias));
    Ok(Some((map(cleared, [bias.into(), (&is_blind).into()])?, is_blind)))
}
