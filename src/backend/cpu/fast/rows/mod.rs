//! Softmax, the norms and cross-entropy: the forms that work row by row over the last axis.

#[cfg(test)]
mod tests;

use crate::{
    backend::{
        Array, FastBackward, Indexing, Input,
        cpu::{contiguous_as, memory::new_array, out_of_memory},
        fast::{Gradients, operand},
    },
    base::{DType, Result},
};
use dimwise_kernels::{
    Isa,
    convert::convert,
    elementwise::{FloatBinary, FloatCompute, Operand},
    memory::{OutOfMemory, Scratch},
    parallel::{Chunks, Split, chunks, items_per_task, try_for_each_chunk},
    rows::{CrossEntropy, LogSumExp, Norm, NormGradients, NormStatistics, RowKernels, Softmax},
};
use half::{bf16, f16};
use std::{
    borrow::Cow,
    ops::{Deref, Range},
};

/// About how many additions one element of a row costs.
const WORK_PER_ELEMENT: usize = 4;
/// Each task of a norm's backward pass has its own totals for the weight and the bias. This keeps them few.
const LEAST_ROWS_PER_TOTAL: usize = 16;
/// The numbers that are saved for each row.
pub(super) const NORM_SAVED: usize = size_of::<NormStatistics<f32>>() / size_of::<f32>();
pub(super) const CROSS_ENTROPY_SAVED: usize = size_of::<LogSumExp<f32>>() / size_of::<f32>();

pub(super) fn softmax<T: RowKernels>(x: &Array, log: bool, output: &mut Array) -> Result<()> {
    let (rows, x) = (Rows::of(x), contiguous(x)?);
    let form = Softmax { width: rows.width, log };
    rows.in_parallel(rows.split(output), |part, output| {
        let input = rows.widened(&x, part)?;
        narrowing(output, x.dtype, |output| T::softmax(form, &input, output))
    })
}

pub(super) fn softmax_backward<T: RowKernels>(
    gradient: &Array,
    output: &Array,
    log: bool,
    of_x: &mut Array,
) -> Result<()> {
    let (rows, output, gradient) = (Rows::of(output), contiguous(output)?, contiguous(gradient)?);
    let form = Softmax { width: rows.width, log };
    rows.in_parallel(chunks(of_x.as_mut_slice(), rows.elements_per_task()), |part, of_x| {
        T::softmax_backward(form, &rows.widened(&output, part.clone())?, &rows.widened(&gradient, part)?, of_x);
        Ok(())
    })
}

pub(super) fn norm<T: RowKernels>(
    x: &Array,
    inputs: &[Input],
    centred: bool,
    eps: f64,
    output: &mut Array,
    saved: &mut [&mut Array],
) -> Result<()> {
    let (rows, x, wide) = (Rows::of(x), contiguous(x)?, x.dtype.accumulator());
    let parameter = |position| operand(inputs, position).map(|array| contiguous_as(array, wide)).transpose();
    let (weight, bias) = (parameter(1)?, parameter(2)?);
    let (weight, bias) = (weight.as_deref().map(Array::as_slice), bias.as_deref().map(Array::as_slice));
    let form = Norm { width: rows.width, centred, eps, weight, bias };
    let statistics = saved.first_mut().map(|saved| chunks(saved.as_mut_slice(), rows.per_task));
    rows.in_parallel((rows.split(output), statistics), |part, (output, statistics)| {
        let input = rows.widened(&x, part)?;
        narrowing(output, x.dtype, |output| T::norm(form, &input, output, statistics))
    })
}

pub(super) fn norm_backward<T: RowKernels + FloatCompute>(
    x: &Array,
    pass: FastBackward,
    centred: bool,
    eps: f64,
    [of_x, of_weight, of_bias, _]: Gradients<&mut Array>,
) -> Result<()> {
    let (mut rows, x, wide) = (Rows::of(x), contiguous(x)?, x.dtype.accumulator());
    rows.per_task = rows.per_task.max(LEAST_ROWS_PER_TOTAL);
    let gradient = contiguous(pass.gradient)?;
    let weight = operand(pass.inputs, 1).map(|weight| contiguous_as(weight, wide)).transpose()?;
    let form = Norm { width: rows.width, centred, eps, weight: weight.as_deref().map(Array::as_slice), bias: None };
    let statistics = pass.saved[0].expect_array().as_slice();

    let totals_shape = [rows.count.div_ceil(rows.per_task), rows.width];
    let totals = |is_wanted: bool| is_wanted.then(|| new_array(&totals_shape, wide)).transpose();
    let (mut weight, mut bias) = (totals(of_weight.is_some())?, totals(of_bias.is_some())?);
    let split = [(of_x, rows.elements_per_task()), (weight.as_mut(), rows.width), (bias.as_mut(), rows.width)]
        .map(|(array, per_task)| array.map(|array| chunks(array.as_mut_slice(), per_task)));
    rows.in_parallel(split, |part, [input, weight, bias]| {
        let (x, gradient) = (rows.widened(&x, part.clone())?, rows.widened(&gradient, part.clone())?);
        T::norm_backward(form, &x, &statistics[part], &gradient, NormGradients { input, weight, bias });
        Ok(())
    })?;
    for (totals, total) in [weight.zip(of_weight), bias.zip(of_bias)].into_iter().flatten() {
        sum_rows::<T>(totals, total);
    }
    Ok(())
}

/// Adds up the rows of a matrix, by halves.
fn sum_rows<T: FloatCompute>(mut matrix: Array, total: &mut Array) {
    let Rows { mut count, width, .. } = Rows::of(&matrix);
    let (add, values) = (T::binary(FloatBinary::Add), matrix.as_mut_slice::<T>());
    while count > 1 {
        let (kept, folded) = values[..count * width].split_at_mut(count.div_ceil(2) * width);
        add.call(Operand::Output, Operand::Slice(folded), &mut kept[..folded.len()]);
        count = count.div_ceil(2);
    }
    total.as_mut_slice().copy_from_slice(&values[..width]);
}

pub(super) fn cross_entropy<T: RowKernels>(
    logits: &Array,
    labels: &Array,
    ignored_label: Option<i64>,
    output: &mut Array,
    saved: &mut [&mut Array],
) -> Result<()> {
    let (rows, logits) = (Rows::of(logits), contiguous(logits)?);
    let labels = contiguous_as(labels, DType::I64)?;
    let form = CrossEntropy { classes: rows.width, labels: labels.as_slice(), ignored_label };
    if let Some(label) = form.first_bad_label() {
        return Err(Indexing::out_of_range(label, rows.width));
    }
    let saved = match saved {
        [saved] => &mut **saved,
        _ => &mut new_array(&[rows.count, CROSS_ENTROPY_SAVED], output.dtype)?,
    };
    let split = (chunks(output.as_mut_slice(), rows.per_task), chunks(saved.as_mut_slice(), rows.per_task));
    rows.in_parallel(split, |part, (losses, saved)| {
        let form = CrossEntropy { labels: &form.labels[part.clone()], ..form };
        T::cross_entropy(form, &rows.widened(&logits, part)?, losses, saved);
        Ok(())
    })
}

pub(super) fn cross_entropy_backward<T: RowKernels>(
    logits: &Array,
    labels: &Array,
    pass: FastBackward,
    ignored_label: Option<i64>,
    of_logits: &mut Array,
) -> Result<()> {
    let (rows, logits, wide) = (Rows::of(logits), contiguous(logits)?, logits.dtype.accumulator());
    let (labels, gradient) = (contiguous_as(labels, DType::I64)?, contiguous_as(pass.gradient, wide)?);
    let (labels, gradient, saved) = (labels.as_slice(), gradient.as_slice(), pass.saved[0].expect_array().as_slice());
    rows.in_parallel(rows.split(of_logits), |part, result| {
        let form = CrossEntropy { classes: rows.width, labels: &labels[part.clone()], ignored_label };
        let (saved, gradient) = (&saved[part.clone()], &gradient[part.clone()]);
        let input = rows.widened(&logits, part)?;
        narrowing(result, logits.dtype, |result| T::cross_entropy_backward(form, &input, saved, gradient, result))
    })
}

fn contiguous(array: &Array) -> Result<Cow<'_, Array>> {
    contiguous_as(array, array.dtype)
}

/// The rows of a non-empty array, and how they are dealt out to tasks.
#[derive(Clone, Copy)]
struct Rows {
    count: usize,
    width: usize,
    per_task: usize,
}

impl Rows {
    fn of(array: &Array) -> Rows {
        let width = array.shape().last().copied().unwrap_or(1);
        let count = array.layout.numel() / width;
        Rows { count, width, per_task: items_per_task(count, width.saturating_mul(WORK_PER_ELEMENT)) }
    }

    fn elements_per_task(self) -> usize {
        self.per_task * self.width
    }

    /// Each task's bytes of an output that may be in half precision. See [`narrowing`].
    fn split(self, output: &mut Array) -> Chunks<'_, u8> {
        let bytes_per_task = self.elements_per_task() * output.dtype.size_in_bytes();
        chunks(output.as_mut_slice(), bytes_per_task)
    }

    /// Calls `task` with each range of rows and its share of `outputs`, on the caller's instruction set.
    fn in_parallel<S: Split>(
        self,
        outputs: S,
        task: impl Fn(Range<usize>, S::Part) -> Result<(), OutOfMemory> + Sync,
    ) -> Result<()> {
        let isa = Isa::current();
        try_for_each_chunk(outputs, |index, outputs| {
            let start = index * self.per_task;
            isa.scope(|| task(start..self.count.min(start + self.per_task), outputs))
        })
        .map_err(out_of_memory)
    }

    /// Some rows of a contiguous array, in the type `T` that it is computed in.
    fn widened<T: RowKernels>(self, array: &Array, part: Range<usize>) -> Result<Widened<'_, T>, OutOfMemory> {
        let elements = part.start * self.width..part.end * self.width;
        if !matches!(array.dtype, DType::F16 | DType::BF16) {
            return Ok(Widened::InPlace(&array.as_slice()[elements]));
        }
        let mut wide = Scratch::<T>::new(elements.len())?;
        let singles: &mut [f32] = bytemuck::cast_slice_mut(&mut wide);
        match array.dtype {
            DType::F16 => convert(&array.as_slice::<f16>()[elements], singles),
            _ => convert(&array.as_slice::<bf16>()[elements], singles),
        }
        Ok(Widened::Converted(wide))
    }
}

enum Widened<'a, T> {
    InPlace(&'a [T]),
    Converted(Scratch<T>),
}

impl<T: RowKernels> Deref for Widened<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Widened::InPlace(values) => values,
            Widened::Converted(values) => values,
        }
    }
}

/// Has `compute` fill `output`, whose elements are of `dtype`, in the type `T` that those are computed in.
fn narrowing<T: RowKernels>(
    output: &mut [u8],
    dtype: DType,
    compute: impl FnOnce(&mut [T]),
) -> Result<(), OutOfMemory> {
    if !matches!(dtype, DType::F16 | DType::BF16) {
        compute(bytemuck::cast_slice_mut(output));
        return Ok(());
    }
    let mut singles = Scratch::<f32>::new(output.len() / dtype.size_in_bytes())?;
    compute(bytemuck::cast_slice_mut(&mut singles));
    match dtype {
        DType::F16 => convert(&singles[..], bytemuck::cast_slice_mut::<u8, f16>(output)),
        _ => convert(&singles[..], bytemuck::cast_slice_mut::<u8, bf16>(output)),
    }
    Ok(())
}
