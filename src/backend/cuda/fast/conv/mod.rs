//! Convolution: as matrix products of patches, or directly where a group has one input channel.

mod depthwise;
mod patches;
mod products;
mod slide;
mod tiles;

use super::super::runtime::Stream;
use crate::{
    backend::{
        Array, ConvGeometry, FastBackward, Input, Map, Reduction,
        fast::{Gradients, operand, operands},
    },
    base::{Class, DType, Layout, Result},
    ir::composite,
};
use slide::Slide;

const THREADS: usize = 256;

/// A convolution's sizes.
#[derive(Clone, Copy)]
struct Conv<'a> {
    stream: &'a Stream,
    slides: [Slide; 2],
    images: usize,
    groups: usize,
    group_inputs: usize,
    group_outputs: usize,
    dtype: DType,
}

pub(super) fn forward(stream: &Stream, geometry: ConvGeometry, inputs: &[Input], output: &Array) -> Result<()> {
    let ([input, weight], bias) = (operands(inputs), operand(inputs, 2));
    let conv = Conv::new(stream, geometry, input, weight);
    match conv.is_depthwise() {
        true => conv.depthwise(input, weight, bias, false, output),
        false => conv.by_products(input, &conv.grouped(weight), bias, output),
    }
}

pub(super) fn backward(
    stream: &Stream,
    geometry: ConvGeometry,
    pass: FastBackward,
    gradients: Gradients<&Array>,
) -> Result<()> {
    let ([input, weight], gradient) = (operands(pass.inputs), pass.gradient);
    let conv = Conv::new(stream, geometry, input, weight);
    gradients.into_iter().enumerate().try_for_each(|(position, result)| match (position, result, conv.is_depthwise()) {
        (_, None, _) => Ok(()),
        (0, Some(result), true) => conv.depthwise_input_gradient(gradient, weight, result),
        (0, Some(result), false) => conv.input_gradient_by_products(gradient, weight, result),
        (1, Some(result), true) => conv.depthwise_weight_gradient(input, gradient, result),
        (1, Some(result), false) => conv.weight_gradient_by_products(input, gradient, result),
        (_, Some(result), _) => conv.sum(gradient, &[1, conv.outputs(), 1, 1], result),
    })
}

impl<'a> Conv<'a> {
    fn new(stream: &'a Stream, geometry: ConvGeometry, input: &Array, weight: &Array) -> Conv<'a> {
        Conv {
            stream,
            slides: Slide::both(geometry, input.shape(), weight.shape()),
            images: input.shape()[0],
            groups: geometry.groups,
            group_inputs: weight.shape()[1],
            group_outputs: weight.shape()[0] / geometry.groups,
            dtype: input.dtype,
        }
    }

    fn inputs(&self) -> usize {
        self.groups * self.group_inputs
    }

    fn outputs(&self) -> usize {
        self.groups * self.group_outputs
    }

    fn taps(&self) -> usize {
        self.slides[0].taps * self.slides[1].taps
    }

    fn input_shape(&self) -> [usize; 4] {
        [self.images, self.inputs(), self.slides[0].inputs, self.slides[1].inputs]
    }

    fn weight_shape(&self) -> [usize; 4] {
        [self.outputs(), self.group_inputs, self.slides[0].taps, self.slides[1].taps]
    }

    fn output_shape(&self) -> [usize; 4] {
        [self.images, self.outputs(), self.slides[0].outputs, self.slides[1].outputs]
    }

    /// Patches pay only when many output channels read them, and the kernel is large.
    fn is_depthwise(&self) -> bool {
        self.group_inputs == 1 && (self.group_outputs <= 4 || self.taps() <= 25)
    }

    /// The convolution that gives the input's gradient from the output's, if there is one.
    fn reversed(&self) -> Option<Conv<'a>> {
        self.slides.iter().all(|slide| slide.stride == 1).then(|| Conv {
            slides: self.slides.map(Slide::reversed),
            group_inputs: self.group_outputs,
            group_outputs: self.group_inputs,
            ..*self
        })
    }

    /// Sums `terms` down to the shape `kept`, into `total`, which has as many elements.
    fn sum(&self, terms: &Array, kept: &[usize], total: &Array) -> Result<()> {
        let program = composite!(Float, |a| a).program(Class::Float);
        let identity = Map { program, inputs: &[Input::Array(terms)], precision: total.dtype };
        self.stream.run_reduce(Reduction::Sum, identity, terms.shape(), &total.view(Layout::contiguous(kept)))
    }

    /// As [`Conv::sum`], for terms of `shape` that `write` gives. With nothing to sum it writes the total itself.
    fn sum_written(
        &self,
        shape: &[usize],
        kept: &[usize],
        total: &Array,
        write: impl FnOnce(&Array) -> Result<()>,
    ) -> Result<()> {
        if shape == kept {
            return write(&total.view(Layout::contiguous(kept)));
        }
        let terms = self.stream.new_array(shape, total.dtype)?;
        write(&terms)?;
        self.sum(&terms, kept, total)
    }
}
