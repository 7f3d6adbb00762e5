//! Convolution: as matrix products of patches, or directly where a group has one input channel.

mod depthwise;
mod patches;
mod products;
mod slide;
mod tiles;

use super::super::runtime::Stream;
use crate::{
    backend::{Array, ConvGeometry, FastBackward, FastResult, Input, Map, Outline, Reduction, fast::operand},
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

pub(super) fn forward(stream: &Stream, geometry: ConvGeometry, inputs: &[Option<&Array>]) -> Result<FastResult> {
    let ([input, weight], bias) = (operands(inputs), operand(inputs, 2));
    let conv = Conv::new(stream, geometry, input, weight);
    let output = match conv.is_depthwise() {
        true => conv.depthwise(input, weight, bias, false)?,
        false => conv.by_products(input, &conv.grouped(weight), bias)?,
    };
    Ok(FastResult { output, saved: Vec::new() })
}

pub(super) fn backward(stream: &Stream, geometry: ConvGeometry, pass: FastBackward) -> Result<Vec<Option<Array>>> {
    let ([input, weight], gradient) = (operands(pass.inputs), pass.gradient);
    let conv = Conv::new(stream, geometry, input, weight);
    let compute = |position| match (position, conv.is_depthwise()) {
        (0, true) => conv.depthwise_input_gradient(gradient, weight),
        (0, false) => conv.input_gradient_by_products(gradient, weight),
        (1, true) => conv.depthwise_weight_gradient(input, gradient),
        (1, false) => conv.weight_gradient_by_products(input, gradient),
        _ => conv.summed(gradient, &[1, conv.outputs(), 1, 1], &[conv.outputs()]),
    };
    pass.wanted.iter().enumerate().map(|(position, wanted)| wanted.then(|| compute(position)).transpose()).collect()
}

/// The input's gradient has its precision. The others are sums over the batch, and stay as wide as they were summed.
pub(super) fn outline_gradients(inputs: &[Option<Outline>], wanted: &[bool]) -> Option<Vec<Outline>> {
    let of_input = |position: usize| {
        let Outline { layout, dtype } = inputs.get(position)?.as_ref()?;
        Some(Outline::contiguous(&layout.shape, if position == 0 { *dtype } else { dtype.accumulator() }))
    };
    (0..wanted.len()).filter(|&position| wanted[position]).map(of_input).collect()
}

/// The input and the weight.
fn operands<'a>(inputs: &[Option<&'a Array>]) -> [&'a Array; 2] {
    [0, 1].map(|position| inputs[position].expect("a convolution has an input and a weight"))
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

    /// `terms` summed down to the shape `kept`, in f32 or f64, and then given the shape `result`.
    fn summed(&self, terms: &Array, kept: &[usize], result: &[usize]) -> Result<Array> {
        let precision = self.dtype.accumulator();
        if terms.shape() == kept && terms.dtype == precision && terms.layout == Layout::contiguous(kept) {
            return Ok(terms.view(Layout::contiguous(result)));
        }
        let sums = self.stream.new_array(kept, precision)?;
        let program = composite!(Float, |a| a).program(Class::Float);
        let identity = Map { program, inputs: &[Input::Array(terms)], precision };
        self.stream.run_reduce(Reduction::Sum, identity, terms.shape(), &sums)?;
        Ok(sums.view(Layout::contiguous(result)))
    }
}
