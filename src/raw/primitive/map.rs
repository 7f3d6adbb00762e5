//! A scalar program, run over broadcast operands. Its derivatives are other programs.

use super::{Elementwise, Primitive, Results, Rules, allocate, launch};
use crate::{
    backend::{AnyDevice, Array, Input, Kernel, Map, Reduction},
    base::{Class, DType, Layout, Result},
    ir::{self, Mask, Program, Source},
    raw::{
        DynTensor, Operand,
        operand::Value,
        tape::{Derivative, Kept, Needs, Push, Saved, Step, Tangents, mask_of},
        transform::Items,
    },
};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) struct Mapping<'a> {
    pub program: &'a Arc<Program>,
    pub precision: DType,
    pub shape: &'a [usize],
    pub device: &'a AnyDevice,
    /// Of each result.
    pub dtypes: &'a [DType],
    /// Whether the results must be contiguous. Otherwise their axes are nested as an operand's are.
    pub row_major: bool,
}

impl Primitive for Mapping<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let mut results = Results::new();
        for (output, &dtype) in self.dtypes.iter().enumerate() {
            results.push(self.output(operands, output, dtype));
        }
        let mut arrays: SmallVec<[_; 4]> = results.iter_mut().map(|result| &mut result.inner_mut().array).collect();
        with_map(self.program, operands, self.precision, |map| execute(map, self.device, &mut arrays))?;
        drop(arrays);
        Ok(results)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let shape = &items.shape_for_all(self.shape)?;
        items.aligned(self.shape.len())?.bind(&Mapping { shape, ..*self })
    }

    fn derivative(&self, _: &[Operand], wanted: Mask) -> Rules {
        let outputs = self.program.outputs.len();
        (0..outputs).find(|&output| self.program.output_class(output) == Class::Float)?;
        let mut needs = Needs::NOTHING;
        for source in &self.program.derivative(wanted, Mask::MAX >> (Mask::BITS as usize - outputs)).sources {
            match source {
                Source::Input(input) => needs.operands |= 1 << input,
                Source::Output(output) => needs.results |= 1 << output,
                Source::Gradient(_) | Source::Tangent(_) => {}
            }
        }
        Some((self.program.clone(), needs))
    }
}

impl Mapping<'_> {
    /// Takes over an owned operand that nothing else can see, or allocates.
    fn output(&self, operands: &mut [Operand], output: usize, dtype: DType) -> DynTensor {
        let suits = |layout: &Layout| if self.row_major { layout.is_contiguous() } else { layout.is_dense() };
        for operand in operands.iter_mut() {
            let fits = |tensor: &DynTensor| {
                tensor.dtype() == dtype && tensor.layout().has_shape(self.shape) && suits(tensor.layout())
            };
            if matches!(&operand.0, Value::Owned(tensor) if fits(tensor))
                && let Some(tensor) = take_as_output(operand, output)
            {
                return tensor;
            }
        }
        let mut tensors = operands.iter().filter_map(Operand::tensor).map(DynTensor::layout);
        let model =
            tensors.find(|layout| layout.has_shape(self.shape) && layout.strides.iter().all(|&stride| stride != 0));
        let layout = match model {
            Some(model) if !self.row_major && !model.is_contiguous() && model.is_dense() => {
                Layout::dense(self.shape, model.memory_order().into_iter())
            }
            _ => Layout::contiguous(self.shape),
        };
        DynTensor::new(allocate(self.device, layout, dtype), self.device.clone())
    }
}

impl Derivative for Program {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (node, mut iotas) = (step.node, Vec::new());
        let result = node.outputs.iter().flatten().next().expect("a node has a Float result");
        let over = Some((&result.shape[..], &result.device));
        let mut values = values_of(saved, &mut iotas);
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
        for input in 0..self.inputs.len() {
            let Some(slot) = step.wanted(input) else { continue };
            let derivative = self.derivative(1 << input, seeded);
            let operands = || derivative.sources.iter().map(|&source| values[position(&values, source)].1.borrowed());
            if let Some(gradient) = passed_on(&derivative, &values) {
                step.give(input, |_| Ok(gradient.clone()))?;
            } else if slot.shape != result.shape {
                let mut operands: SmallVec<[_; 6]> = operands().collect();
                let pass =
                    Elementwise::of_program(&derivative.program, &mut operands, over)?.storing(slot.dtype.into());
                let axes = DynTensor::stretched_axes(&slot.shape, &result.shape);
                step.give(input, |_| pass.reduce(Reduction::Sum, &axes))?;
            } else {
                together |= 1 << input;
            }
        }
        if together == 0 {
            return Ok(());
        }
        let derivative = self.derivative(together, seeded);
        let gradients = run_last(&derivative, values, over)?;
        let inputs = (0..self.inputs.len()).filter(|input| together >> input & 1 == 1);
        inputs.zip(gradients).try_for_each(|(input, gradient)| step.give(input, |_| Ok(gradient)))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let (result, mut iotas) = (push.result(), Vec::new());
        let derivative = self.tangents(mask_of(push.tangents.iter().map(Option::is_some)));
        let mut values = values_of(saved, &mut iotas);
        let tangents = push.tangents.into_iter().enumerate();
        values.extend(tangents.filter_map(|(input, tangent)| Some((Source::Tangent(input), tangent?.into()))));
        let mut tangents = match passed_on(&derivative, &values) {
            _ if derivative.gives == 0 => Results::new(),
            Some(tangent) => smallvec![tangent.clone(); derivative.program.outputs.len()],
            None => run_last(&derivative, values, Some((&result.shape, &result.device)))?,
        }
        .into_iter();
        Ok((0..self.outputs.len())
            .map(|output| (derivative.gives >> output & 1 == 1).then(|| tangents.next())?)
            .collect())
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        use crate::raw::tape::Role;
        if self.inputs.len() == 1 && matches!(self.steps[..], [(ir::Step::Input(_), _)]) {
            Role::Moves
        } else {
            Role::Computes
        }
    }
}

/// All that a derivative may read.
type Values<'a> = SmallVec<[(Source, Operand<'a>); 6]>;

/// The layouts go to `iotas`, since an operand only borrows one.
fn values_of(saved: Saved, iotas: &mut Vec<(Source, Layout)>) -> Values<'_> {
    let mut values = Values::new();
    for (source, kept) in saved.0 {
        match kept {
            Kept::Tensor(tensor) => values.push((source, tensor.into())),
            Kept::Scalar(scalar) => values.push((source, scalar.into())),
            Kept::Iota(layout) => iotas.push((source, *layout)),
        }
    }
    values.extend(iotas.iter().map(|(source, layout)| (*source, Operand::iota(layout))));
    values
}

/// Runs a derivative, which may write over the values.
fn run_last(derivative: &ir::Derivative, mut values: Values, over: Option<(&[usize], &AnyDevice)>) -> Result<Results> {
    let take = |&source| values.swap_remove(position(&values, source)).1;
    let mut operands: SmallVec<[_; 6]> = derivative.sources.iter().map(take).collect();
    Elementwise::of_program(&derivative.program, &mut operands, over)?.run_all()
}

fn position(values: &Values, source: Source) -> usize {
    values.iter().position(|(own, _)| *own == source).expect("the forward pass saved what the derivative reads")
}

/// A gradient or a tangent, if that is all that the derivative is.
fn passed_on<'a>(derivative: &ir::Derivative, values: &'a Values) -> Option<&'a DynTensor> {
    match (&derivative.program.steps[..], &derivative.sources[..]) {
        ([(ir::Step::Input(_), _)], &[source @ (Source::Gradient(_) | Source::Tangent(_))]) => {
            values[position(values, source)].1.tensor()
        }
        _ => None,
    }
}

/// Takes over an owned operand that nothing else can see, which the program then reads from that output.
#[inline]
pub(super) fn take_as_output(operand: &mut Operand, output: usize) -> Option<DynTensor> {
    let Value::Owned(tensor) = &mut operand.0 else { return None };
    // A small slice would keep the whole of a large buffer alive.
    let is_whole = tensor.numel().checked_mul(tensor.dtype().size_in_bytes()) == Some(tensor.array().buffer.byte_len());
    if !(is_whole && tensor.is_writable()) {
        return None;
    }
    let Value::Owned(tensor) = std::mem::replace(&mut operand.0, Value::Output(output)) else { return None };
    Some(tensor.renewed())
}

#[inline(always)]
pub(super) fn input_of<'a>(operand: &'a Operand) -> Input<'a> {
    match &operand.0 {
        Value::Borrowed(tensor) => Input::Array(tensor.array()),
        Value::Owned(tensor) => Input::Array(tensor.array()),
        Value::Scalar(value) => Input::Scalar(*value),
        Value::Iota(layout) => Input::Iota(layout),
        Value::Output(output) => Input::Output(*output),
        Value::Absent => Input::Absent,
    }
}

/// Lends `body` the program with its operands as a device sees them.
#[inline]
pub(super) fn with_map<R>(
    program: &Arc<Program>,
    operands: &[Operand],
    precision: DType,
    body: impl FnOnce(Map) -> R,
) -> R {
    let mut inputs = SmallVec::<[Input; 16]>::new();
    operands.iter().for_each(|operand| inputs.push(input_of(operand)));
    body(Map { program, inputs: &inputs, precision })
}

pub(super) fn execute(map: Map, device: &AnyDevice, outputs: &mut [&mut Array]) -> Result<()> {
    launch(device, &Kernel::Map(map.code()), map.inputs, outputs)
}
