//! Products with quantized weights, on kernels that take contiguous operands and sum in f32.

use crate::{
    backend::{
        Array, Input,
        cpu::{contiguous_as, through},
        fast::{operand, operands},
    },
    base::{DType, Result},
};
use dimwise_kernels::{memory::OutOfMemory, quantized::Weights};

type Kernel = fn(&Weights, &[f32], &mut [f32]) -> Result<(), OutOfMemory>;

pub(super) struct Call<'a> {
    packed: bool,
    block: usize,
    x: &'a Array,
    values: &'a Array,
    scales: &'a Array,
    zero_points: Option<&'a Array>,
}

impl<'a> Call<'a> {
    pub fn new(packed: bool, block: usize, inputs: &[Input<'a>]) -> Self {
        let [x, values, scales] = operands(inputs);
        Call { packed, block, x, values, scales, zero_points: operand(inputs, 3) }
    }

    pub fn forward(&self, output: &mut Array) -> Result<()> {
        self.product(self.x, output, |weights, x, output| weights.linear(x, output))
    }

    pub fn backward(&self, gradient: &Array, of_x: &mut Array) -> Result<()> {
        self.product(gradient, of_x, |weights, gradient, of_x| weights.input_gradient(gradient, of_x))
    }

    fn product(&self, left: &Array, output: &mut Array, kernel: Kernel) -> Result<()> {
        let (values, scales) = (contiguous_as(self.values, DType::U8)?, contiguous_as(self.scales, DType::F32)?);
        let zero_points = self.zero_points.map(|zero_points| contiguous_as(zero_points, DType::U8)).transpose()?;
        let weights = Weights {
            shape: [values.shape()[0], self.x.shape()[1]],
            packed: self.packed,
            block: self.block,
            values: values.as_slice(),
            scales: scales.as_slice(),
            zero_points: zero_points.as_deref().map(Array::as_slice),
        };
        let left = contiguous_as(left, DType::F32)?;
        through(DType::F32, output, |output| kernel(&weights, left.as_slice(), output.as_mut_slice()))
    }
}
