//! Cross-entropy. The forward pass saves two numbers a row, so that each pass reads the logits once.

use super::{
    super::super::runtime::Launch,
    Stream,
    plan::{Plan, Style},
};
use crate::{
    backend::{Array, FastResult},
    base::Result,
};
use dimwise_cuda_kernels::CROSS_ENTROPY;

const STYLE: Style = Style { held: 32, rereads: false, streams_ragged: true, sharing: 128, streaming: 256 };
/// The numbers in a `LogSumExp`.
const SAVED: usize = 2;

pub(super) fn forward(
    stream: &Stream,
    logits: &Array,
    labels: &Array,
    ignored: Option<i64>,
    for_backward: bool,
) -> Result<FastResult> {
    let [logits] = stream.by_rows([logits])?;
    let (plan, wide) = (Plan::new(STYLE, &[&logits], &[]), logits.dtype.accumulator());
    let output = stream.new_array(&[plan.count], wide)?;
    let saved = for_backward.then(|| stream.new_array(&[plan.count, SAVED], wide)).transpose()?;
    let grid = plan.grid(stream, plan.blocks());
    // SAFETY: the plan walks the logits' rows, the other arrays have an entry for each, and a label is checked first.
    unsafe {
        start(stream, &plan, "cross_entropy", &logits, labels, ignored)?
            .writes(&output)
            .writes(saved.as_ref())
            .reports_bad_index("cross_entropy", plan.width)
            .run(grid)
    }?;
    Ok(FastResult { output, saved: Vec::from_iter(saved) })
}

pub(super) fn backward(
    stream: &Stream,
    logits: &Array,
    labels: &Array,
    ignored: Option<i64>,
    saved: &Array,
    gradient: &Array,
) -> Result<Array> {
    let [logits] = stream.by_rows([logits])?;
    let (plan, result) = (Plan::new(STYLE, &[&logits], &[]), stream.new_array(logits.shape(), logits.dtype)?);
    let grid = plan.grid(stream, plan.blocks());
    // SAFETY: as above, and the result has the logits' shape and precision. No label is used as an address.
    unsafe {
        start(stream, &plan, "cross_entropy_backward", &logits, labels, ignored)?
            .reads(saved)
            .reads(gradient)
            .value(gradient.layout.strides[0] as i64)
            .writes(&result)
            .run(grid)
    }?;
    Ok(result)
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
