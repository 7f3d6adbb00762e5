//! Layer norm and RMS norm.

use super::{
    super::super::runtime::{Grid, WARP},
    Stream, operand,
    plan::{Plan, Style},
};
use crate::{
    backend::{Array, FastBackward, FastResult},
    base::Result,
};
use dimwise_cuda_kernels::NORM;
use std::borrow::Cow;

const FORWARD: Style = Style { held: 32, rereads: true, streams_ragged: false, sharing: 128, streaming: 512 };
/// A thread also holds two totals for each of its columns. `sharing` is `SHARING_THREADS` in `norm.cu`.
const BACKWARD: Style = Style { held: 16, sharing: 256, ..FORWARD };
/// The threads of the backward kernel that a multiprocessor has the registers for.
const RESIDENT_THREADS: usize = 512;
/// As in `norm.cu`.
const ADDERS: usize = 16;
/// The numbers in a `Statistics`.
const SAVED: usize = 3;

pub(super) fn forward(
    stream: &Stream,
    x: &Array,
    [weight, bias]: [Option<&Array>; 2],
    centred: bool,
    eps: f64,
    for_backward: bool,
) -> Result<FastResult> {
    let ([x], weight, bias) = (stream.by_rows([x])?, contiguous(stream, weight)?, contiguous(stream, bias)?);
    let plan = Plan::new(FORWARD, &[&x], &[weight.as_deref(), bias.as_deref()]);
    let output = stream.new_array(x.shape(), x.dtype)?;
    let saved = for_backward.then(|| stream.new_array(&[plan.count, SAVED], x.dtype.accumulator())).transpose()?;
    // SAFETY: the plan walks the rows of `x`, which the output is like. The rest have an entry for each column or row.
    unsafe {
        plan.launch(stream, (NORM, "norm_rows"), Some(("BACKWARD", false.into())), &[&x])?
            .reads(weight.as_deref())
            .reads(bias.as_deref())
            .value(u32::from(centred))
            .value(eps)
            .writes(&output)
            .writes(saved.as_ref())
            .run(plan.grid(stream, plan.blocks()))
    }?;
    Ok(FastResult { output, saved: Vec::from_iter(saved) })
}

/// One pass gives the input's gradient and each block's part of the others, and a small launch adds up those parts.
pub(super) fn backward(
    stream: &Stream,
    x: &Array,
    saved: &Array,
    pass: FastBackward,
    centred: bool,
) -> Result<Vec<Option<Array>>> {
    let ([x, gradient], weight) = (stream.by_rows([x, pass.gradient])?, contiguous(stream, operand(pass.inputs, 1))?);
    let plan = Plan::new(BACKWARD, &[&x, &gradient], &[weight.as_deref()]);
    let is_wanted = |position: usize| operand(pass.inputs, position).is_some() && pass.wanted[position];
    let if_wanted = |position, shape: &[usize], dtype| is_wanted(position).then(|| stream.new_array(shape, dtype));
    let has_totals = is_wanted(1) || is_wanted(2);

    let resident = stream.gpu.multiprocessors * (RESIDENT_THREADS / plan.threads());
    let grid = plan.grid(stream, if has_totals { plan.steady_blocks(resident) } else { plan.blocks() });
    let parts = [grid.blocks[0] as usize, plan.width];
    let [weight_parts, bias_parts] = [1, 2].map(|position| if_wanted(position, &parts, x.dtype.accumulator()));
    let (weight_parts, bias_parts) = (weight_parts.transpose()?, bias_parts.transpose()?);
    let of_x = if_wanted(0, x.shape(), x.dtype).transpose()?;
    let own = Some(("BACKWARD", true.into()));
    // SAFETY: as in the forward pass, and the parts have a row for each block.
    unsafe {
        plan.launch(stream, (NORM, "norm_backward"), own, &[&x, &gradient])?
            .reads(weight.as_deref())
            .reads(saved)
            .value(u32::from(centred))
            .writes(of_x.as_ref())
            .writes(weight_parts.as_ref())
            .writes(bias_parts.as_ref())
            .run(grid)
    }?;

    let [of_weight, of_bias] = [1, 2].map(|position| if_wanted(position, &[plan.width], x.dtype));
    let (of_weight, of_bias) = (of_weight.transpose()?, of_bias.transpose()?);
    if has_totals {
        let blocks = [plan.width.div_ceil(WARP) as u32, 1 + u32::from(is_wanted(2)), 1];
        let mut launch = stream.launch(stream.gpu.kernel(NORM, "norm_totals", &plan.defines(own))?);
        launch.value(grid.blocks[0]).value(plan.width as u32).reads(weight_parts.as_ref()).reads(bias_parts.as_ref());
        launch.writes(of_weight.as_ref()).writes(of_bias.as_ref());
        // SAFETY: a total is present wherever its parts are, and has their width.
        unsafe { launch.run(Grid { blocks, threads: [WARP as u32, ADDERS as u32, 1], shared_bytes: 0 }) }?;
    }
    Ok([of_x, of_weight, of_bias].into_iter().take(pass.inputs.len()).collect())
}

fn contiguous<'a>(stream: &Stream, vector: Option<&'a Array>) -> Result<Option<Cow<'a, Array>>> {
    vector.map(|vector| stream.contiguous_as(vector, vector.dtype)).transpose()
}
