//! The batched matrix product.

use super::{allocate, launch};
use crate::{
    backend::{AnyDevice, Array, Input, Kernel},
    base::{
        Class, DType, Layout, Result, Scalar, Shape, ShapeText, bail, broadcast_shapes, element_count, ensure, error,
    },
    raw::{
        DynTensor,
        tape::{Op, Recording},
    },
};

impl DynTensor {
    /// `(.., m, k)` times `(.., k, n)`, with the leading axes broadcast.
    pub(crate) fn product(&self, right: &DynTensor) -> Result<DynTensor> {
        self.scaled_product(right, Scalar::Int(1), None)
    }

    /// `alpha * self · right + beta * addend`, where the addend broadcasts to the product.
    pub(crate) fn scaled_product(
        &self,
        right: &DynTensor,
        alpha: Scalar,
        addend: Option<(&DynTensor, Scalar)>,
    ) -> Result<DynTensor> {
        let (shape, mut dtype) = product_shape(self, right)?;
        if let Some((addend, _)) = addend {
            dtype = dtype.promote(self.common_dtype(addend)?).unwrap_or(dtype);
            addend.require_broadcast_to(ShapeText::unnamed(&shape))?;
        }

        // One tall product is faster than many short ones, and so is the gradient of the shared factor.
        if self.rank() > 2 && right.rank() == 2 && addend.is_none_or(|(addend, _)| addend.rank() <= 1) {
            let (inner, rows) = self.shape().split_last().expect("the rank is above 2");
            let tall = self.reshaped(&[rows.iter().product(), *inner])?;
            return tall.scaled_product(right, alpha, addend)?.reshaped(&shape);
        }

        let (alpha, beta) = (factor(alpha, dtype)?, factor(addend.map_or(Scalar::Int(0), |(_, beta)| beta), dtype)?);
        let (left, right) = (self.as_factor(dtype)?, right.as_factor(dtype)?);
        let addend = addend.map(|(addend, _)| addend.in_precision(dtype)).transpose()?;
        let mut output = allocate(self.device(), Layout::contiguous(&shape), dtype);
        let added = addend.as_ref().map(|addend| Input::Array(addend.array()));
        multiply(self.device(), [left.array(), right.array()], alpha, added.map(|input| (input, beta)), &mut output)?;

        let mut result = DynTensor::new(output, self.device().clone());
        if let Some(recording) = Recording::of([Some(&left), Some(&right), addend.as_ref()]) {
            let column_major = [&left, &right].map(|factor| is_column_major(factor.layout()));
            let factors = [recording.tracks(1).then_some(left), recording.tracks(0).then_some(right)];
            let op = Op::Matmul { factors, column_major, alpha: alpha.to_f64(), beta: beta.to_f64() };
            recording.finish(op, std::slice::from_mut(&mut result));
        }
        Ok(result)
    }

    /// Sets this tensor, which has the product's shape, to `alpha * left · right + beta * self`.
    pub(crate) fn add_product(
        &mut self,
        left: &DynTensor,
        right: &DynTensor,
        alpha: Scalar,
        beta: Scalar,
    ) -> Result<()> {
        let (shape, dtype) = product_shape(left, right)?;
        let (own, product) = (self.describe(), ShapeText::unnamed(&shape));
        ensure!(own.sizes == product.sizes, Shape, "a product of shape {product} does not fit in place in {own}");
        self.common_dtype(left)?;
        let fits = self.dtype().promote(dtype) == Some(self.dtype());
        if !fits || Recording::of([Some(&*self), Some(left), Some(right)]).is_some() {
            let result = left.scaled_product(right, alpha, Some((self, beta)))?.in_precision(self.dtype())?;
            self.replace_with(result);
            return Ok(());
        }
        let (alpha, beta) = (factor(alpha, self.dtype())?, factor(beta, self.dtype())?);
        let (left, right) = (left.as_factor(self.dtype())?, right.as_factor(self.dtype())?);
        self.make_writable(true)?;
        self.mutated();
        let output = &mut self.inner_mut().array;
        multiply(left.device(), [left.array(), right.array()], alpha, Some((Input::Output(0), beta)), output)
    }

    /// Devices read half-precision factors of an f32 product as they are.
    fn as_factor(&self, dtype: DType) -> Result<DynTensor> {
        if dtype == DType::F32 { Ok(self.clone()) } else { self.in_precision(dtype) }
    }
}

fn factor(value: Scalar, dtype: DType) -> Result<Scalar> {
    let class = dtype.class();
    value.coerce(class).ok_or_else(|| error!(Kind, "a product of {class} tensors cannot be scaled by {value}"))
}

fn is_column_major(layout: &Layout) -> bool {
    matches!(layout.strides[..], [.., 1, columns] if columns != 1)
}

fn product_shape(left: &DynTensor, right: &DynTensor) -> Result<(Shape, DType)> {
    let dtype = left.common_dtype(right)?;
    left.require("a factor", &[Class::Float, Class::Int])?;
    let (left_text, right_text) = (left.describe(), right.describe());
    let ([left_batch @ .., rows, left_inner], [right_batch @ .., right_inner, columns]) = (left.shape(), right.shape())
    else {
        bail!(Shape, "each factor needs at least two axes: {left_text} and {right_text}");
    };
    let mismatch = |from_right: usize, left_size: usize, right_size: usize| {
        let name = left.axis_name(left.rank() - from_right);
        error!(
            Shape,
            "axis {name} is {left_size} on the left but {right_size} on the right: {left_text} and {right_text}"
        )
    };
    if left_inner != right_inner {
        return Err(mismatch(1, *left_inner, *right_inner));
    }
    let mut shape = Shape::from_slice(left_batch);
    broadcast_shapes(&mut shape, right_batch).map_err(|from_right| {
        mismatch(from_right + 2, left_batch[left_batch.len() - from_right], right_batch[right_batch.len() - from_right])
    })?;
    shape.extend([*rows, *columns]);
    element_count(&shape)?;
    Ok((shape, dtype))
}

fn multiply(
    device: &AnyDevice,
    factors: [&Array; 2],
    alpha: Scalar,
    addend: Option<(Input, Scalar)>,
    output: &mut Array,
) -> Result<()> {
    let batch = &output.shape()[..output.layout.rank() - 2];
    let [left, right] = factors.map(|factor| {
        let mut shape = Shape::from_slice(batch);
        shape.extend_from_slice(&factor.shape()[factor.layout.rank() - 2..]);
        (*shape != *factor.shape()).then(|| factor.view(factor.layout.expanded(&shape)))
    });
    let (left, right) = (left.as_ref().unwrap_or(factors[0]), right.as_ref().unwrap_or(factors[1]));
    let (left, right, alpha) = (Input::Array(left), Input::Array(right), Input::Scalar(alpha));
    let inputs: &[Input] = match addend.filter(|(_, beta)| beta.to_f64() != 0.0) {
        Some((addend, beta)) => &[left, right, alpha, addend, Input::Scalar(beta)],
        None => &[left, right, alpha],
    };
    launch(device, &Kernel::Matmul, inputs, &mut [output])
}
