//! Running a scalar program over broadcast operands.

use super::{alike::map_alike, allocate, launch};
use crate::{
    backend::{AnyDevice, Array, Input, Kernel, Map},
    base::{Class, DType, Error, Layout, Result, Shape, ShapeText, broadcast_shapes, element_count, error, per_axis},
    ir::{Composite, Mask, Program, Source},
    raw::{
        DynTensor, Operand,
        operand::Value,
        tape::{Op, Recording, Saved},
        tensor::{mixed_kinds, require_one_device},
    },
};
use smallvec::SmallVec;
use std::sync::Arc;

/// Applies an op with one result to operands of which at least one is a tensor.
#[inline]
pub(crate) fn map<const N: usize>(op: &'static Composite, mut operands: [Operand; N]) -> Result<DynTensor> {
    map_taking(op, &mut operands)
}

/// As [`map`], on operands that stay where they are. An owned one may be gone afterwards.
pub(crate) fn map_taking<const N: usize>(op: &'static Composite, operands: &mut [Operand; N]) -> Result<DynTensor> {
    map_alike(op, operands).unwrap_or_else(|| map_any(op, operands))
}

#[inline(never)]
fn map_any(op: &'static Composite, operands: &mut [Operand]) -> Result<DynTensor> {
    Elementwise::new(op, operands)?.run()
}

/// A program whose operands have been checked against it and against each other.
pub(crate) struct Elementwise<'a, 'o> {
    pub(super) program: &'a Arc<Program>,
    pub(super) operands: &'a mut [Operand<'o>],
    pub(super) shape: Shape,
    pub(super) device: AnyDevice,
    /// For each kind, the precision that holds all the operands of that kind.
    promoted: [Option<DType>; 3],
    stored: Option<DType>,
    row_major: bool,
}

pub(crate) type Results = SmallVec<[DynTensor; 2]>;

impl<'a, 'o> Elementwise<'a, 'o> {
    /// The shape and the device are those of the operands, of which at least one is a tensor.
    #[inline]
    pub fn new(op: &'static Composite, operands: &'a mut [Operand<'o>]) -> Result<Self> {
        Elementwise::of_program(program_for(op, operands)?, operands, None)
    }

    /// On `device`, over at least `shape`. No operand need be a tensor.
    pub fn over(
        shape: &[usize],
        device: &AnyDevice,
        op: &'static Composite,
        operands: &'a mut [Operand<'o>],
    ) -> Result<Self> {
        Elementwise::of_program(program_for(op, operands)?, operands, Some((shape, device)))
    }

    #[inline]
    pub fn of_program(
        program: &'a Arc<Program>,
        operands: &'a mut [Operand<'o>],
        over: Option<(&[usize], &AnyDevice)>,
    ) -> Result<Self> {
        let mut shape = over.map_or_else(Shape::new, |(shape, _)| per_axis(shape));
        let mut device = over.map(|(_, device)| device.clone());
        let mut promoted = [None::<DType>; 3];
        for (position, &class) in program.inputs.iter().enumerate() {
            if let Value::Scalar(value) = &mut operands[position].0 {
                *value = value.coerce(class).ok_or_else(|| mixed_kinds(class, value.class()))?;
            }
            let operand = &operands[position];
            if let Some(tensor) = operand.tensor() {
                if tensor.class() != class {
                    tensor.require(&format!("operand {}", position + 1), &[class])?;
                }
                require_one_device(device.get_or_insert_with(|| tensor.device().clone()), tensor.device())?;
                let widest = &mut promoted[class as usize];
                *widest = widest.map_or(Some(tensor.dtype()), |dtype| dtype.promote(tensor.dtype()));
            }
            if let Err(from_right) = broadcast_shapes(&mut shape, text_of(operand).sizes) {
                return Err(clash(&operands[..=position], &shape, from_right));
            }
        }
        element_count(&shape)?;
        let device = device.ok_or_else(|| error!(Value, "at least one operand must be a tensor"))?;
        Ok(Elementwise { program, operands, shape, device, promoted, stored: None, row_major: false })
    }

    /// Stores the results of this precision's kind in it, instead of in the operands' promoted precision.
    pub fn storing(mut self, dtype: DType) -> Self {
        self.stored = Some(dtype);
        self
    }

    /// Makes the results contiguous. Otherwise their axes are nested as an operand's are.
    pub fn row_major(mut self) -> Self {
        self.row_major = true;
        self
    }

    /// Runs a program with one result.
    pub fn run(mut self) -> Result<DynTensor> {
        let pending = self.start_recording();
        let mut result = self.make_output(0, self.result_dtype(0));
        self.execute(&mut [&mut result.inner_mut().array])?;
        self.finish_recording(pending, std::slice::from_mut(&mut result));
        Ok(result)
    }

    /// Runs a program with any number of results.
    pub fn run_all(self) -> Result<Results> {
        let dtypes: SmallVec<[DType; 8]> = (0..self.program.outputs.len()).map(|i| self.result_dtype(i)).collect();
        self.run_into(&dtypes)
    }

    pub(super) fn run_into(mut self, dtypes: &[DType]) -> Result<Results> {
        let pending = self.start_recording();
        let mut results: Results = dtypes.iter().enumerate().map(|(i, &dtype)| self.make_output(i, dtype)).collect();
        let mut arrays: SmallVec<[_; 4]> = results.iter_mut().map(|result| &mut result.inner_mut().array).collect();
        self.execute(&mut arrays)?;
        drop(arrays);
        self.finish_recording(pending, &mut results);
        Ok(results)
    }

    fn execute(&self, outputs: &mut [&mut Array]) -> Result<()> {
        with_map(self.program, self.operands, self.precision(), |map| execute(map, &self.device, outputs))
    }

    pub(super) fn result_dtype(&self, output: usize) -> DType {
        let class = self.program.output_class(output);
        let stored = self.stored.filter(|dtype| dtype.class() == class);
        stored.or(self.promoted[class as usize]).unwrap_or(class.default_dtype())
    }

    /// What `Float` values are computed in. Without a `Float` operand to round them, f64 keeps ranges exact.
    pub(super) fn precision(&self) -> DType {
        match self.promoted[Class::Float as usize] {
            Some(dtype) if self.stored != Some(DType::F64) => dtype.accumulator(),
            _ => DType::F64,
        }
    }

    #[inline]
    pub(super) fn recording(&self) -> Option<Recording> {
        let has_float_result = || (0..self.program.outputs.len()).any(|i| self.program.output_class(i) == Class::Float);
        Recording::of(self.operands.iter().map(Operand::tensor)).filter(|_| has_float_result())
    }

    /// Saves the operands that the derivative reads. That shares their buffers, which keeps them from being reused.
    fn start_recording(&self) -> Option<Pending> {
        let recording = self.recording()?;
        let wanted = (0..self.operands.len()).fold(0, |mask, i| mask | Mask::from(recording.tracks(i)) << i);
        let derivative =
            self.program.derivative(wanted, Mask::MAX >> (Mask::BITS as usize - self.program.outputs.len()));
        let (mut saved, mut results) = (Vec::new(), SmallVec::new());
        for &source in &derivative.sources {
            match source {
                Source::Input(input) => saved.push((source, save(&self.operands[input]))),
                Source::Output(output) => results.push(output),
                Source::Gradient(_) => {}
            }
        }
        Some(Pending { recording, saved, results })
    }

    fn finish_recording(&self, pending: Option<Pending>, results: &mut [DynTensor]) {
        if let Some(Pending { recording, mut saved, results: needed }) = pending {
            saved.extend(needed.iter().map(|&i| (Source::Output(i), Saved::Result(results[i].array().clone()))));
            recording.finish(Op::Map { program: self.program.clone(), saved }, results);
        }
    }

    /// Takes over an owned operand that nothing else can see, or allocates.
    fn make_output(&mut self, output: usize, dtype: DType) -> DynTensor {
        let suits = |layout: &Layout| if self.row_major { layout.is_contiguous() } else { layout.is_dense() };
        for operand in self.operands.iter_mut() {
            let fits = |tensor: &DynTensor| {
                tensor.dtype() == dtype && tensor.layout().has_shape(&self.shape) && suits(tensor.layout())
            };
            if matches!(&operand.0, Value::Owned(tensor) if fits(tensor))
                && let Some(tensor) = take_as_output(operand, output)
            {
                return tensor;
            }
        }
        let mut tensors = self.operands.iter().filter_map(Operand::tensor).map(DynTensor::layout);
        let model =
            tensors.find(|layout| layout.has_shape(&self.shape) && layout.strides.iter().all(|&stride| stride != 0));
        let layout = match model {
            Some(model) if !self.row_major && !model.is_contiguous() && model.is_dense() => {
                Layout::dense(&self.shape, model.memory_order().into_iter())
            }
            _ => Layout::contiguous(&self.shape),
        };
        DynTensor::new(allocate(&self.device, layout, dtype), self.device.clone())
    }
}

/// A node that waits for the results it must save.
struct Pending {
    recording: Recording,
    saved: Vec<(Source, Saved)>,
    results: SmallVec<[usize; 2]>,
}

fn save(operand: &Operand) -> Saved {
    match &operand.0 {
        Value::Borrowed(tensor) => Saved::Tensor((*tensor).clone()),
        Value::Owned(tensor) => Saved::Tensor(tensor.clone()),
        Value::Scalar(value) => Saved::Scalar(*value),
        Value::Iota(layout) => Saved::Iota((*layout).clone()),
        Value::Output(_) => unreachable!("operands are saved before any is taken as an output"),
    }
}

/// The trace of `op` for the kind of these operands. A tensor decides that kind; failing one, the scalars do.
#[inline]
pub(super) fn program_for(op: &'static Composite, operands: &[Operand]) -> Result<&'static Arc<Program>> {
    let free = || operands.iter().zip(op.operands).filter(|(_, own)| own.is_none()).map(|(operand, _)| operand);
    let mut tensors = free().filter_map(Operand::tensor);
    let class = if let Some(first) = tensors.next() {
        if let Some(other) = tensors.find(|other| other.class() != first.class()) {
            return Err(mixed_kinds(first.class(), other.class()));
        }
        first.require("the tensor", op.kinds)?;
        first.class()
    } else {
        let scalars = || free().filter_map(Operand::scalar).map(|value| value.class());
        let widest = scalars().find(|&class| class == Class::Float).or(scalars().next());
        widest.filter(|class| op.kinds.contains(class)).unwrap_or(op.kinds[0])
    };
    Ok(op.program(class))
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
    let Value::Owned(mut tensor) = std::mem::replace(&mut operand.0, Value::Output(output)) else { return None };
    let inner = tensor.inner_mut();
    (inner.origin, inner.labels) = (None, &[]);
    tensor.mutated();
    Some(tensor)
}

#[inline(always)]
pub(super) fn input_of<'a>(operand: &'a Operand) -> Input<'a> {
    match &operand.0 {
        Value::Borrowed(tensor) => Input::Array(tensor.array()),
        Value::Owned(tensor) => Input::Array(tensor.array()),
        Value::Scalar(value) => Input::Scalar(*value),
        Value::Iota(layout) => Input::Iota(layout),
        Value::Output(output) => Input::Output(*output),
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

fn text_of<'a>(operand: &'a Operand) -> ShapeText<'a> {
    match (&operand.0, operand.tensor()) {
        (_, Some(tensor)) => tensor.describe(),
        (Value::Iota(layout), _) => ShapeText::unnamed(&layout.shape),
        _ => ShapeText::unnamed(&[]),
    }
}

/// Says which earlier operand the last one disagrees with, on the axis that is `from_right` from the end.
#[cold]
fn clash(operands: &[Operand], so_far: &[usize], from_right: usize) -> Error {
    let size_in = |text: &ShapeText| text.sizes.len().checked_sub(from_right).map_or(1, |axis| text.sizes[axis]);
    let mut texts = operands.iter().map(text_of);
    let right = texts.next_back().unwrap_or(ShapeText::unnamed(&[]));
    let left = texts.find(|text| size_in(text) != 1).unwrap_or(ShapeText::unnamed(so_far));
    let label = left.labels.iter().rev().nth(from_right - 1).filter(|label| label.has_name());
    let axis = label.map_or(format!("-{from_right}"), ToString::to_string);
    error!(
        Shape,
        "axis {axis} is {} on the left but {} on the right: {left} and {right}. \
         Axes are matched from the right, and only a size of 1 stretches.",
        size_in(&left),
        size_in(&right)
    )
}
