//! Matrix products in every precision, on kernels that sum in f64, f32 or i64.

use super::{contiguous_as, memory::new_array, out_of_memory};
use crate::{
    backend::{Array, Input, Matmul, is_deterministic},
    base::{DType, Layout, Result, bail},
};
use bytemuck::Pod;
use dimwise_kernels::{
    attention::Attend,
    conv::Convolve,
    convert::convert,
    matmul::{Addend, Elements, Multiply, Operand, Product, Sizes, Strided, matmul_i64},
};
use half::{bf16, f16};
use std::borrow::Cow;

/// A type that the float kernels sum in.
pub(super) trait Accumulator: Multiply + Attend + Convolve {
    const DTYPE: DType;

    /// The buffer of an array whose precision is summed in this type.
    fn elements(array: &Array) -> Elements<'_, Self>;

    /// That array as a batch of matrices, read in place.
    fn operand(array: &Array) -> Operand<'_, Self> {
        strided(Self::elements(array), &array.layout)
    }
}

impl Accumulator for f64 {
    const DTYPE: DType = DType::F64;

    fn elements(array: &Array) -> Elements<'_, f64> {
        array.elements::<f64>().into()
    }
}

impl Accumulator for f32 {
    const DTYPE: DType = DType::F32;

    fn elements(array: &Array) -> Elements<'_, f32> {
        match array.dtype {
            DType::F16 => array.elements::<f16>().into(),
            DType::BF16 => array.elements::<bf16>().into(),
            // Only attention has such operands.
            DType::U8 => array.elements::<i8>().into(),
            _ => array.elements::<f32>().into(),
        }
    }
}

fn strided<Data>(data: Data, layout: &Layout) -> Strided<'_, Data> {
    Strided { data, offset: layout.offset, strides: &layout.strides }
}

fn sizes<'a>(product: &Matmul<'a>) -> Sizes<'a> {
    let (batch, &[rows, depth]) = product.left.shape().split_last_chunk().expect("the core passes matrices");
    Sizes { batch, rows, depth, columns: product.right.shape()[batch.len() + 1] }
}

pub(super) fn matmul(product: Matmul, output: &mut Array) -> Result<()> {
    match output.dtype {
        DType::F64 => write_floats::<f64>(product, output)?,
        DType::F32 => write_floats::<f32>(product, output)?,
        DType::I64 => write_integers(product, output)?,
        DType::F16 => convert::<f32, f16>(widened(product, output)?.as_slice(), output.as_mut_slice()),
        DType::BF16 => convert::<f32, bf16>(widened(product, output)?.as_slice(), output.as_mut_slice()),
        DType::I32 => wrap(&widened(product, output)?, output, |sum| sum as i32),
        DType::U32 => wrap(&widened(product, output)?, output, |sum| sum as u32),
        DType::U8 => wrap(&widened(product, output)?, output, |sum| sum as u8),
        other => bail!(Kind, "matrices of {other} cannot be multiplied"),
    }
    Ok(())
}

/// The result for a narrow `output`, in the precision that it is summed in.
fn widened(product: Matmul, output: &Array) -> Result<Array> {
    let addend = match product.addend {
        Some((Input::Output(_), beta)) => Some((Input::Array(output), beta)),
        other => other,
    };
    let mut sums = new_array(output.shape(), output.dtype.accumulator())?;
    matmul(Matmul { addend, ..product }, &mut sums)?;
    Ok(sums)
}

fn wrap<T: Pod>(sums: &Array, output: &mut Array, narrow: impl Fn(i64) -> T) {
    for (element, &sum) in output.as_mut_slice().iter_mut().zip(sums.as_slice()) {
        *element = narrow(sum);
    }
}

fn write_floats<T: Accumulator>(product: Matmul, output: &mut Array) -> Result<()> {
    let expanded;
    let addend = match product.addend {
        Some((Input::Array(array), beta)) => {
            expanded = array.layout.expanded(output.shape());
            Some((Addend::Operand(strided(T::elements(array), &expanded)), T::from_f64(beta.to_f64())))
        }
        Some((_, beta)) => Some((Addend::Output, T::from_f64(beta.to_f64()))),
        None => None,
    };
    let (left, right, alpha) = (T::operand(product.left), T::operand(product.right), product.alpha.to_f64());
    let multiply = if is_deterministic() { T::matmul } else { T::tuned_matmul };
    multiply(&Product { sizes: sizes(&product), alpha: T::from_f64(alpha), left, right, addend }, output.as_mut_slice())
        .map_err(out_of_memory)
}

fn write_integers(product: Matmul, output: &mut Array) -> Result<()> {
    fn as_i64(array: &Array) -> Result<Cow<'_, Array>> {
        if array.dtype == DType::I64 { Ok(Cow::Borrowed(array)) } else { contiguous_as(array, DType::I64) }
    }
    let (left, right) = (as_i64(product.left)?, as_i64(product.right)?);
    let mut sums = new_array(output.shape(), DType::I64)?;
    let (left, right) = (strided(left.elements(), &left.layout), strided(right.elements(), &right.layout));
    matmul_i64(sizes(&product), left, right, sums.as_mut_slice());

    if let Some((Input::Array(addend), _)) = product.addend {
        let expanded = addend.view(addend.layout.expanded(output.shape()));
        output.as_mut_slice::<i64>().copy_from_slice(contiguous_as(&expanded, DType::I64)?.as_slice());
    }
    let (alpha, beta) = (product.alpha.to_i64(), product.addend.map_or(0, |(_, beta)| beta.to_i64()));
    for (element, &sum) in output.as_mut_slice::<i64>().iter_mut().zip(sums.as_slice()) {
        *element = alpha.wrapping_mul(sum).wrapping_add(beta.wrapping_mul(*element));
    }
    Ok(())
}
