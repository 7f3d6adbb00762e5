//! Norms, lookups, gates, dropout and attention.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{Result, prelude::*};

/// In so many runs, each element is all but certain to be both kept and dropped. The reference has the same number.
const DROPOUT_RUNS: usize = 48;

pub fn dynamic(call: &Call) -> Outcome {
    let (x, other) = (|| call.tensor(0), || call.tensor(1));
    let optional = |position, name| call.optional::<DynTensor>(position, name);
    let (weight, bias) = (|position| optional(position, "weight"), |position| optional(position, "bias"));
    let eps = || call.named("eps").unwrap_or(if call.op == "rms_norm" { f64::EPSILON } else { 1e-5 });
    let normalised = || Vec::from_iter(-(call.get::<Vec<usize>>(1, "normalized_shape").len() as isize)..0);
    Ok(vec![match call.op.as_str() {
        "layer_norm" if normalised() == [-1] => x().layer_norm(weight(2).as_ref(), bias(3).as_ref(), eps())?,
        "layer_norm" => x().layer_norm_over(&normalised(), weight(2).as_ref(), bias(3).as_ref(), eps())?,
        "rms_norm" if normalised() == [-1] => x().rms_norm(weight(2).as_ref(), eps())?,
        "rms_norm" => x().rms_norm_over(&normalised(), weight(2).as_ref(), eps())?,
        "group_norm" => x().group_norm(call.get(1, "num_groups"), weight(2).as_ref(), bias(3).as_ref(), eps())?,
        "instance_norm" => {
            // These only update running statistics, which are no result.
            let _ = ["running_mean", "running_var", "momentum"].map(|name| call.named::<Arg>(name));
            assert_ne!(call.named("use_input_stats"), Some(false));
            x().group_norm(x().shape()[1], weight(3).as_ref(), bias(4).as_ref(), eps())?
        }
        "batch_norm" => {
            let (mean, variance) = (optional(1, "running_mean"), optional(2, "running_var"));
            let (channel, _) = (isize::from(x().rank() > 1), call.named::<f64>("momentum"));
            match (mean, variance, call.named("training") == Some(true)) {
                (Some(mean), Some(variance), false) => {
                    x().batch_norm(channel, &mean, &variance, weight(3).as_ref(), bias(4).as_ref(), eps())?
                }
                _ => x().batch_norm_train(channel, weight(3).as_ref(), bias(4).as_ref(), eps())?.0,
            }
        }
        "batch_norm_train" => x().batch_norm_train(1, weight(1).as_ref(), bias(2).as_ref(), eps())?.0,
        "local_response_norm" => {
            let [alpha, beta, k] =
                [("alpha", 1e-4), ("beta", 0.75), ("k", 1.0)].map(|(name, usual)| call.named(name).unwrap_or(usual));
            x().local_response_norm(1, call.get(1, "size"), alpha, beta, k)?
        }
        "glu" => x().glu(call.get(1, "dim"))?,
        "prelu" => x().prelu(1, &call.get(1, "weight"))?,
        "bilinear" => x().bilinear(&other(), &call.tensor(2), bias(3).as_ref())?,
        "embedding_of_table" => other().embedding_with(&x(), lookup(call))?,
        "embedding_bag" => embedding_bag(call)?,
        "dropout" => return dropout(call, |x, p, rng| x.dropout(p, rng)),
        "alpha_dropout" => return dropout(call, |x, p, rng| x.alpha_dropout(p, rng)),
        "dropout2d" => return dropout(call, |x, p, rng| x.feature_dropout(&after_channels(x), p, rng)),
        "dropout3d" => return dropout(call, |x, p, rng| x.feature_dropout(&[-3, -2, -1], p, rng)),
        "feature_alpha_dropout" => {
            return dropout(call, |x, p, rng| x.feature_alpha_dropout(&after_channels(x), p, rng));
        }
        "scaled_dot_product_attention" => {
            let (mask, dropout) = (call.named::<DynTensor>("attn_mask"), call.named("dropout_p").unwrap_or(0.0));
            attend([&x(), &other(), &call.tensor(2)], attention(call).mask(mask.as_ref()), dropout)?
        }
        "multi_head_attention_forward" => return Ok(multi_head_attention(call)?),
        _ => return Err(Stop::Unknown),
    }])
}

fn lookup(call: &Call) -> EmbeddingOptions {
    // This only chooses how PyTorch stores the gradient.
    call.named::<bool>("sparse");
    let mut options = EmbeddingOptions::new();
    if let Some(id) = call.named::<isize>("padding_idx") {
        options = options.padding_idx(id.rem_euclid(call.tensor(0).shape()[0] as isize) as usize);
    }
    if let Some(limit) = call.named("max_norm") {
        options = options.max_norm(limit, call.named("norm_type").unwrap_or(2.0));
    }
    if call.named("scale_grad_by_freq") == Some(true) { options.scale_grad_by_freq() } else { options }
}

fn embedding_bag(call: &Call) -> Result<DynTensor> {
    let mode = match call.named::<String>("mode").as_deref() {
        Some("sum") => BagMode::Sum,
        Some("max") => BagMode::Max,
        _ => BagMode::Mean,
    };
    let [offsets, weights] = ["offsets", "per_sample_weights"].map(|name| call.named::<DynTensor>(name));
    let bags = call.tensor(1).embedding_bag(&call.tensor(0), offsets.as_ref(), weights.as_ref(), mode, lookup(call))?;
    let spare = usize::from(call.named("include_last_offset") == Some(true));
    bags.narrow(0, 0, bags.shape()[0] - spare)
}

fn after_channels(x: &DynTensor) -> Vec<isize> {
    (2..x.rank() as isize).collect()
}

/// The lowest and the highest value that each element takes, which no generator's choices decide.
fn dropout(call: &Call, apply: fn(&DynTensor, f64, &mut Rng) -> Result<DynTensor>) -> Outcome {
    let (x, p, rng) = (call.tensor(0), call.named("p").unwrap_or(0.5), &mut Rng::new(0));
    let p = if call.named("training").unwrap_or(!call.op.contains("alpha")) { p } else { 0.0 };
    if p == 0.0 || p == 1.0 {
        return Ok(vec![apply(&x, p, rng)?]);
    }
    let runs = (0..DROPOUT_RUNS).map(|_| apply(&x, p, rng)).collect::<Result<Vec<_>>>()?;
    let runs = DynTensor::stack(&Vec::from_iter(&runs), 0)?;
    Ok(vec![runs.amin(&[0])?, runs.amax(&[0])?])
}

pub fn attention(call: &Call) -> AttentionOptions {
    // Grouping follows from the shapes.
    call.named::<bool>("enable_gqa");
    let options = call.named("scale").map_or(AttentionOptions::new(), |scale| AttentionOptions::new().scale(scale));
    if call.named("is_causal") == Some(true) { options.causal() } else { options }
}

/// The weights that attention gives the keys.
fn attention_weights<'a>(
    q: &DynTensor,
    k: &DynTensor,
    options: AttentionOptions<impl Into<Option<&'a DynTensor>>>,
) -> Result<DynTensor> {
    let keys = k.size(-2)?;
    q.scaled_dot_product_attention(k, &DynTensor::eye(keys, keys, k.dtype(), k.device())?, options)
}

/// Attention with dropout, which is then undone: the scale is taken off, and what was dropped is added back.
fn attend([q, k, v]: [&DynTensor; 3], plain: AttentionOptions<Option<&DynTensor>>, dropout: f64) -> Result<DynTensor> {
    let options = || plain.dropout(dropout, &mut Rng::new(0));
    let mixed = q.scaled_dot_product_attention(k, v, options())?;
    if dropout == 0.0 {
        return Ok(mixed);
    }
    let dropped = attention_weights(q, k, options())?.eq(0.0)?.if_else(attention_weights(q, k, plain)?, 0.0)?;
    mixed.mul(1.0 - dropout)?.add(dropped.matmul(v)?)
}

/// The projections and the attention that `nn::Attention` is made of, and the weights, averaged over the heads.
fn multi_head_attention(call: &Call) -> Result<Vec<DynTensor>> {
    let (features, heads) = (call.get::<usize>(3, "embed_dim_to_check"), call.get::<isize>(4, "num_heads"));
    let packed = call.optional::<DynTensor>(5, "in_proj_weight");
    assert_eq!(call.named("use_separate_proj_weight"), Some(packed.is_none()));
    assert!(!call.get::<bool>(9, "add_zero_attn"));
    let part = |all: &DynTensor, i: usize| all.narrow(0, (i * features) as isize, features);
    // From `(position, .., feature)` to `(.., head, position, feature)`.
    let projected = |i: usize| {
        let own = call.named::<DynTensor>(["q_proj_weight", "k_proj_weight", "v_proj_weight"][i]);
        let weight = own.map_or_else(|| part(packed.as_ref().expect("there is a weight"), i), Ok)?;
        let mut x = call.tensor(i).linear(&weight, Some(&part(&call.tensor(6), i)?))?;
        if i > 0 {
            x = DynTensor::cat(&[&x, &call.tensor(6 + i).expand_as(&x.narrow(0, 0, 1)?)?], 0)?;
        }
        x.unflatten(-1, &[heads, -1])?.movedim(&[0], &[-2])
    };
    let (q, k, v) = (projected(0)?, projected(1)?, projected(2)?);
    let mask = call.named::<DynTensor>("attn_mask").map(|mask| {
        let mask = mask.pad(&[(-1, 0, 1)], PadMode::Zeros)?;
        if mask.rank() == 3 && q.rank() == 4 { mask.unflatten(0, &[-1, heads]) } else { Ok(mask) }
    });
    let (mask, dropout) = (mask.transpose()?, call.get(10, "dropout_p"));
    let options = AttentionOptions::new().mask(mask.as_ref());
    let mixed = attend([&q, &k, &v], options, if call.named("training") == Some(false) { 0.0 } else { dropout })?;
    let output = mixed.movedim(&[-2], &[0])?.flatten(-2, -1)?.linear(&call.tensor(11), Some(&call.tensor(12)))?;
    Ok(vec![output, attention_weights(&q, &k, options)?.mean(&[-3])?])
}
