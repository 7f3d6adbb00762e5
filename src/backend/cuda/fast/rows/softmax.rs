//! Softmax and its logarithm.

use super::{
    Stream,
    plan::{Plan, Style},
};
use crate::{
    backend::{Array, FastResult},
    base::Result,
};
use dimwise_cuda_kernels::SOFTMAX;

const STYLE: Style = Style { held: 32, rereads: true, streams_ragged: true, sharing: 128, streaming: 1024 };
/// A thread's values would spill from the registers that it has among 1,024.
const HALF_STYLE: Style = Style { streaming: 512, ..STYLE };

pub(super) fn forward(stream: &Stream, x: &Array, log: bool) -> Result<FastResult> {
    let [x] = stream.by_rows([x])?;
    Ok(FastResult { output: run(stream, "softmax", &[&x], log)?, saved: Vec::new() })
}

pub(super) fn backward(stream: &Stream, output: &Array, gradient: &Array, log: bool) -> Result<Array> {
    let [output, gradient] = stream.by_rows([output, gradient])?;
    run(stream, "softmax_backward", &[&output, &gradient], log)
}

fn run(stream: &Stream, name: &'static str, operands: &[&Array], log: bool) -> Result<Array> {
    let style = if operands[0].dtype.size_in_bytes() == 2 { HALF_STYLE } else { STYLE };
    let (plan, result) = (Plan::new(style, operands, &[]), stream.new_array(operands[0].shape(), operands[0].dtype)?);
    let mut launch = plan.launch(stream, (SOFTMAX, name), Some(("LOG", log.into())), operands)?;
    // SAFETY: the plan walks the rows of the operands, whose shape and precision the result has.
    unsafe { launch.writes(&result).run(plan.grid(stream, plan.blocks())) }?;
    drop(launch);
    Ok(result)
}
