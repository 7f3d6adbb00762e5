//! Softmax and its logarithm.

use super::{
    Stream,
    plan::{Plan, Style},
};
use crate::{
    backend::{Array, FastBackward},
    base::Result,
};
use dimwise_cuda_kernels::SOFTMAX;

const STYLE: Style = Style { held: 32, rereads: true, streams_ragged: true, sharing: 128, streaming: 1024 };
/// A thread's values would spill from the registers that it has among 1,024.
const HALF_STYLE: Style = Style { streaming: 512, ..STYLE };

pub(in super::super) fn forward(stream: &Stream, x: &Array, log: bool, output: &Array) -> Result<()> {
    let [x] = stream.by_rows([x])?;
    run(stream, "softmax", &[&x], log, output)
}

pub(in super::super) fn backward(stream: &Stream, pass: FastBackward, log: bool, of_x: &Array) -> Result<()> {
    let [output, gradient] = stream.by_rows([pass.saved[0].expect_array(), pass.gradient])?;
    run(stream, "softmax_backward", &[&output, &gradient], log, of_x)
}

fn run(stream: &Stream, name: &'static str, operands: &[&Array], log: bool, result: &Array) -> Result<()> {
    let style = if operands[0].dtype.size_in_bytes() == 2 { HALF_STYLE } else { STYLE };
    let plan = Plan::new(style, operands, &[]);
    let mut launch = plan.launch(stream, (SOFTMAX, name), Some(("LOG", log.into())), operands)?;
    // SAFETY: the plan walks the rows of the operands, whose shape and precision the result has.
    unsafe { launch.writes(result).run(plan.grid(stream, plan.blocks())) }
}
