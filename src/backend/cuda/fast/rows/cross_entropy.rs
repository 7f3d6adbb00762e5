//! Cross-entropy. The forward pass saves two numbers a row, so that each pass reads the logits once.

use super::{
    super::super::runtime::Launch,
    Stream,
    plan::{Plan, Style},
};
use crate::{
    backend::{Array, FastBackward, fast::operands},
    base::Result,
};
use dimwise_cuda_kernels::CROSS_ENTROPY;

const STYLE: Style = Style { held: 32, rereads: false, streams_ragged: true, sharing: 128, streaming: 256 };
/// The numbers in a `LogSumExp`.
pub(in super::super) const SAVED: usize = 2;

pub(in super::super) fn forward(
    stream: &Stream,
    [logits, labels]: [&Array; 2],
    ignored: Option<i64>,
    output: &Array,
    saved: Option<&Array>,
) -> Result<()> {
    let [logits] = stream.by_rows([logits])?;
    let plan = Plan::new(STYLE, &[&logits], &[]);
    let mut launch = start(stream, &plan, "cross_entropy", &logits, labels, ignored)?;
    launch.writes(output).writes(saved).reports_bad_index("cross_entropy", plan.width);
    // SAFETY: the plan walks the logits' rows, the other arrays have an entry for each, and a label is checked first.
    unsafe { launch.run(plan.grid(stream, plan.blocks())) }
}

pub(in super::super) fn backward(
    stream: &Stream,
    pass: FastBackward,
    ignored: Option<i64>,
    of_logits: &Array,
) -> Result<()> {
    let ([logits, labels], gradient) = (operands(pass.inputs), pass.gradient);
    let [logits] = stream.by_rows([logits])?;
    let plan = Plan::new(STYLE, &[&logits], &[]);
    let mut launch = start(stream, &plan, "cross_entropy_backward", &logits, labels, ignored)?;
    launch.reads(pass.saved[0].expect_array()).reads(gradient).value(gradient.layout.strides[0] as i64);
    // SAFETY: as above, and the result has the logits' shape and precision. No label is used as an address.
    unsafe { launch.writes(of_logits).run(plan.grid(stream, plan.blocks())) }
}

/// A launch with its arguments up to the `Labels`.
fn start<'a>(
    stream: &'a Stream,
    plan: &Plan,
    name: &'static str,
    logits: &'a Array,
    labels: &'a Array,
    ignored: Option<i64>,
) -> Result<Launch<'a>> {
    let mut launch = plan.launch(stream, (CROSS_ENTROPY, name), None, &[logits])?;
    launch.structure(|fields| {
        fields.reads(labels).value(labels.layout.strides[0] as i64);
        fields.value(ignored.unwrap_or(0)).size(ignored.is_some().into());
    });
    Ok(launch)
}
