//! Layer norm and RMS norm.

use super::{
    super::super::runtime::{Grid, WARP},
    Stream,
    plan::{Plan, Style},
};
use crate::{
    backend::{
        Array, FastBackward, Input,
        fast::{Gradients, operand},
    },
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
pub(in super::super) const SAVED: usize = 3;

pub(in super::super) fn forward(
    stream: &Stream,
    inputs: &[Input],
    centred: bool,
    eps: f64,
    output: &Array,
    saved: Option<&Array>,
) -> Result<()> {
    let (x, weight, bias) = (inputs[0].expect_array(), operand(inputs, 1), operand(inputs, 2));
    let ([x], weight, bias) = (stream.by_rows([x])?, contiguous(stream, weight)?, contiguous(stream, bias)?);
    let plan = Plan::new(FORWARD, &[&x], &[weight.as_deref(), bias.as_deref()]);
    // SAFETY: the plan walks the rows of `x`, which the output is like. The rest have an entry for each column or row.
    unsafe {
        plan.launch(stream, (NORM, "norm_rows"), Some(("BACKWARD", false.into())), &[&x])?
            .reads(weight.as_deref())
            .reads(bias.as_deref())
            .value(u32::from(centred))
            .value(eps)
            .writes(output)
            .writes(saved)
            .run(plan.grid(stream, plan.blocks()))
    }
}

/// One pass gives the input's gradient and each block's part of the others, and a small launch adds up those parts.
pub(in super::super) fn backward(
    stream: &Stream,
    pass: FastBackward,
    centred: bool,
    [of_x, of_weight, of_bias, _]: Gradients<&Array>,
) -> Result<()> {
    let (x, saved) = (pass.inputs[0].expect_array(), pass.saved[0].expect_array());
    let ([x, gradient], weight) = (stream.by_rows([x, pass.gradient])?, contiguous(stream, operand(pass.inputs, 1))?);
    let plan = Plan::new(BACKWARD, &[&x, &gradient], &[weight.as_deref()]);
    let has_totals = of_weight.is_some() || of_bias.is_some();

    let resident = stream.gpu.multiprocessors * (RESIDENT_THREADS / plan.threads());
    let grid = plan.grid(stream, if has_totals { plan.steady_blocks(resident) } else { plan.blocks() });
    let parts = [grid.blocks[0] as usize, plan.width];
    let [weight_parts, bias_parts] =
        [of_weight, of_bias].map(|total| total.map(|_| stream.new_array(&parts, x.dtype.accumulator())));
    let (weight_parts, bias_parts) = (weight_parts.transpose()?, bias_parts.transpose()?);
    let own = Some(("BACKWARD", true.into()));
    // SAFETY: as in the forward pass, and the parts have a row for each block.
    unsafe {
        plan.launch(stream, (NORM, "norm_backward"), own, &[&x, &gradient])?
            .reads(weight.as_deref())
            .reads(saved)
            .value(u32::from(centred))
            .writes(of_x)
            .writes(weight_parts.as_ref())
            .writes(bias_parts.as_ref())
            .run(grid)
    }?;

    if has_totals {
        let blocks = [plan.width.div_ceil(WARP) as u32, 1 + u32::from(of_bias.is_some()), 1];
        let mut launch = stream.launch(stream.gpu.kernel(NORM, "norm_totals", &plan.defines(own))?);
        launch.value(grid.blocks[0]).value(plan.width as u32).reads(weight_parts.as_ref()).reads(bias_parts.as_ref());
        launch.writes(of_weight).writes(of_bias);
        // SAFETY: a total is present wherever its parts are, and has their width.
        unsafe { launch.run(Grid { blocks, threads: [WARP as u32, ADDERS as u32, 1], shared_bytes: 0 }) }?;
    }
    Ok(())
}

fn contiguous<'a>(stream: &Stream, vector: Option<&'a Array>) -> Result<Option<Cow<'a, Array>>> {
    vector.map(|vector| stream.contiguous_as(vector, vector.dtype)).transpose()
}
