//! Rope, and the typed calls of layers.

use super::{networks::attention, windows::interpolation};
use crate::{
    call::{Call, Outcome, Stop},
    typed::{boolean, float},
};
use dimwise::prelude::*;

pub fn dynamic(call: &Call) -> Outcome {
    match call.op.as_str() {
        "rope" => Ok(vec![call.tensor(0).rope(-2, rope(call))?]),
        _ => Err(Stop::Unknown),
    }
}

pub fn typed(call: &Call) -> Outcome {
    let (vector, matrix) = (|position| call.float::<Rank1>(position), |position| call.float::<Rank2>(position));
    let (signals, images) = (|position| call.float::<Rank3>(position), |position| call.float::<Rank4>(position));
    let optional = |position| vector(position).ok();
    Ok(vec![match call.op.as_str() {
        "layer_norm" => matrix(0)?.layer_norm(optional(2).as_ref(), optional(3).as_ref(), eps(call)).into_dyn(),
        "rms_norm" => matrix(0)?.rms_norm(optional(2).as_ref(), eps(call)).into_dyn(),
        "group_norm" => {
            let groups = call.get(1, "num_groups");
            signals(0)?.group_norm(groups, optional(2).as_ref(), optional(3).as_ref(), eps(call)).into_dyn()
        }
        "batch_norm_train" => {
            images(0)?.batch_norm_train(Axis::<1>, optional(1).as_ref(), optional(2).as_ref(), eps(call)).0.into_dyn()
        }
        "rope" => signals(0)?.rope(Axis::<1>, rope(call)).into_dyn(),
        "scaled_dot_product_attention" => {
            let (q, k, v, mask) = (images(0)?, images(1)?, images(2)?, call.named::<DynTensor>("attn_mask"));
            match mask.clone().map(boolean::<Rank2>) {
                Some(Ok(seen)) => scaled_dot_product_attention(&q, &k, &v, attention(call).mask(Keep(seen))).into_dyn(),
                _ => {
                    let added = mask.map(float::<Rank2>).transpose()?;
                    scaled_dot_product_attention(&q, &k, &v, attention(call).mask(added.map(Bias))).into_dyn()
                }
            }
        }
        "conv1d" => signals(0)?.conv1d(&signals(1)?, optional(2).as_ref(), conv(call)).into_dyn(),
        "conv2d" => images(0)?.conv2d(&images(1)?, optional(2).as_ref(), conv(call)).into_dyn(),
        "conv_transpose1d" => signals(0)?.conv_transpose1d(&signals(1)?, optional(2).as_ref(), conv(call)).into_dyn(),
        "conv_transpose2d" => images(0)?.conv_transpose2d(&images(1)?, optional(2).as_ref(), conv(call)).into_dyn(),
        "max_pool2d" => images(0)?.max_pool2d(pool(call)).into_dyn(),
        "avg_pool2d" => images(0)?.avg_pool2d(pool(call)).into_dyn(),
        "adaptive_avg_pool2d" => images(0)?.adaptive_avg_pool2d(new_sizes(call)).into_dyn(),
        "interpolate" => images(0)?.interpolate(new_sizes(call), interpolation(call)).into_dyn(),
        _ => return Err(Stop::Unknown),
    }])
}

fn eps(call: &Call) -> f64 {
    call.named("eps").unwrap_or(1e-5)
}

fn rope(call: &Call) -> RopeOptions {
    let pairing = if call.get(4, "interleaved") { Pairing::Interleaved } else { Pairing::Halves };
    let options = RopeOptions::new().rotary_dim(call.get(1, "rotary_dim")).offset(call.get(2, "offset"));
    options.theta(call.get(3, "theta")).pairing(pairing)
}

fn conv(call: &Call) -> ConvOptions<usize, usize, usize, usize> {
    let setting = |name, default: usize| call.named(name).unwrap_or(default);
    let options = ConvOptions::new().stride(setting("stride", 1)).padding(setting("padding", 0));
    options.dilation(setting("dilation", 1)).groups(setting("groups", 1))
}

fn pool(call: &Call) -> PoolOptions<(usize, usize), usize, usize> {
    let kernel: usize = call.get(1, "kernel_size");
    let (stride, padding) = (call.named("stride").unwrap_or(kernel), call.named::<usize>("padding").unwrap_or(0));
    let options = PoolOptions::new((kernel, kernel)).stride(stride).padding(padding);
    if call.named("ceil_mode") == Some(true) { options.ceil_mode() } else { options }
}

fn new_sizes(call: &Call) -> (usize, usize) {
    let sizes: [usize; 2] = call.get::<Vec<usize>>(1, "size").try_into().expect("there are two sizes");
    sizes.into()
}
