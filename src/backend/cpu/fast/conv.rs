//! Convolution on the blocked and depthwise kernels, which take contiguous f32 or f64.

use crate::{
    backend::{
        Array, ConvGeometry, FastBackward, Input, Map, Reduction,
        cpu::{contiguous_as, matmul::Accumulator, out_of_memory, reduce::reduce, through},
        fast::{Gradients, operand, operands},
    },
    base::{Class, DType, Layout, Result},
    ir::composite,
};
use dimwise_kernels::{conv::Sizes, memory::OutOfMemory};

type GradientKernel<T> = fn(&Sizes, &[T], &[T], &mut [T]) -> Result<(), OutOfMemory>;

pub(super) fn forward(geometry: ConvGeometry, inputs: &[Input], output: &mut Array) -> Result<()> {
    let run = if output.dtype == DType::F64 { forward_as::<f64> } else { forward_as::<f32> };
    run(geometry, inputs, output)
}

pub(super) fn backward(geometry: ConvGeometry, pass: FastBackward, gradients: Gradients<&mut Array>) -> Result<()> {
    let run = if pass.gradient.dtype == DType::F64 { backward_as::<f64> } else { backward_as::<f32> };
    run(geometry, pass, gradients)
}

fn sizes(geometry: ConvGeometry, input: &[usize], weight: &[usize]) -> Sizes {
    let ConvGeometry { stride, padding, dilation, groups } = geometry;
    let (&[batch, _, height, width], &[outputs, group_inputs, rows, columns]) = (input, weight) else {
        unreachable!("the core passes convolution operands of rank 4")
    };
    let (group_outputs, image, kernel) = (outputs / groups, [height, width], [rows, columns]);
    Sizes { batch, groups, group_inputs, group_outputs, image, kernel, stride, padding, dilation }
}

fn forward_as<T: Accumulator>(geometry: ConvGeometry, inputs: &[Input], output: &mut Array) -> Result<()> {
    let [input, weight] = operands(inputs);
    let sizes = sizes(geometry, input.shape(), weight.shape());
    let (input, weight) = (contiguous_as(input, T::DTYPE)?, contiguous_as(weight, T::DTYPE)?);
    let bias = operand(inputs, 2).map(|bias| contiguous_as(bias, T::DTYPE)).transpose()?;
    let bias = bias.as_deref().map(Array::as_slice);
    through(T::DTYPE, output, |sums| {
        T::convolve(&sizes, input.as_slice(), weight.as_slice(), bias, sums.as_mut_slice())
    })
}

fn backward_as<T: Accumulator>(
    geometry: ConvGeometry,
    pass: FastBackward,
    [of_input, of_weight, of_bias, _]: Gradients<&mut Array>,
) -> Result<()> {
    let [input, weight] = operands(pass.inputs);
    let sizes = sizes(geometry, input.shape(), weight.shape());
    let gradient = contiguous_as(pass.gradient, T::DTYPE)?;
    let write = |result: &mut Array, other: &Array, kernel: GradientKernel<T>| {
        kernel(&sizes, gradient.as_slice(), contiguous_as(other, T::DTYPE)?.as_slice(), result.as_mut_slice())
            .map_err(out_of_memory)
    };
    of_input.map_or(Ok(()), |result| write(result, weight, T::input_gradient))?;
    of_weight.map_or(Ok(()), |result| write(result, input, T::weight_gradient))?;
    of_bias.map_or(Ok(()), |result| sum_channels(&gradient, result))
}

fn sum_channels(images: &Array, sums: &mut Array) -> Result<()> {
    let program = composite!(Float, |a| a).program(Class::Float);
    let identity = Map { program, inputs: &[Input::Array(images)], precision: images.dtype };
    // A reduction's output has its input's rank. A view would share the buffer, which could then not be written.
    let flat = std::mem::replace(&mut sums.layout, Layout::contiguous(&[1, images.shape()[1], 1, 1]));
    let outcome = reduce(Reduction::Sum, identity, images.shape(), sums);
    sums.layout = flat;
    outcome
}
