//! The gradient of a scalar program is its derivative, run as another program.

use super::Step;
use crate::{
    backend::Reduction,
    base::{Layout, Result},
    ir::{self, Derivative, Mask, Program, Source},
    raw::{DynTensor, Elementwise, Operand, tape::Saved},
};
use smallvec::SmallVec;

type Values<'a> = SmallVec<[(Source, Operand<'a>); 6]>;

pub(super) fn map(step: &mut Step, program: &Program, saved: Vec<(Source, Saved)>) -> Result<()> {
    let node = step.node;
    let result = node.outputs.iter().flatten().next().expect("a node has a Float result");
    let over = Some((&result.shape[..], &result.device));

    let iotas: SmallVec<[(Source, Layout); 1]> = saved
        .iter()
        .filter_map(
            |(source, value)| if let Saved::Iota(layout) = value { Some((*source, layout.clone())) } else { None },
        )
        .collect();
    let mut values: Values = iotas.iter().map(|(source, layout)| (*source, Operand::iota(layout))).collect();
    for (source, value) in saved {
        match (source, value) {
            (_, Saved::Tensor(tensor)) => values.push((source, tensor.into())),
            (_, Saved::Scalar(scalar)) => values.push((source, scalar.into())),
            (Source::Output(output), Saved::Result(array)) => values.push((source, node.result(output, array).into())),
            _ => {}
        }
    }
    let mut seeded = 0;
    for (output, gradient) in step.gradients.iter_mut().enumerate() {
        if let Some(gradient) = gradient.take() {
            seeded |= 1 << output;
            values.push((Source::Gradient(output), gradient.into()));
        }
    }

    // A gradient that is passed on as it is costs nothing, and a broadcast one is summed as it is computed.
    // The others share one pass, which comes last so that it can reuse the buffers of what it reads.
    let mut together: Mask = 0;
    for input in 0..program.inputs.len() {
        let Some(slot) = step.wanted(input) else { continue };
        let derivative = program.derivative(1 << input, seeded);
        let operands = || derivative.sources.iter().map(|&source| values[position(&values, source)].1.borrowed());
        if let Some(gradient) = passed_on(&derivative, &values) {
            step.give(input, |_| Ok(gradient.clone()))?;
        } else if slot.shape != result.shape {
            let mut operands: SmallVec<[_; 6]> = operands().collect();
            let pass = Elementwise::of_program(&derivative.program, &mut operands, over)?.storing(slot.dtype.into());
            let axes = DynTensor::stretched_axes(&slot.shape, &result.shape);
            step.give(input, |_| pass.reduce(Reduction::Sum, &axes))?;
        } else {
            together |= 1 << input;
        }
    }
    if together == 0 {
        return Ok(());
    }
    let derivative = program.derivative(together, seeded);
    let take = |&source| values.swap_remove(position(&values, source)).1;
    let mut operands: SmallVec<[_; 6]> = derivative.sources.iter().map(take).collect();
    let gradients = Elementwise::of_program(&derivative.program, &mut operands, over)?.run_all()?;
    drop((operands, values));
    let inputs = (0..program.inputs.len()).filter(|input| together >> input & 1 == 1);
    inputs.zip(gradients).try_for_each(|(input, gradient)| step.give(input, |_| Ok(gradient)))
}

fn position(values: &Values, source: Source) -> usize {
    values.iter().position(|(own, _)| *own == source).expect("the forward pass saved what the derivative reads")
}

/// The gradient of a result, if that is all that the derivative is.
fn passed_on<'a>(derivative: &Derivative, values: &'a Values) -> Option<&'a DynTensor> {
    match (&derivative.program.steps[..], &derivative.sources[..]) {
        ([(ir::Step::Input(_), _)], &[source @ Source::Gradient(_)]) => values[position(values, source)].1.tensor(),
        _ => None,
    }
}
