//! Attention on the tiled kernel, which reads every precision and layout in place.

use crate::{
    backend::{
        Array, FastBackward, Input,
        cpu::{map::copy_converting, matmul::Accumulator, new_array, out_of_memory},
        fast::{self, operand, operands},
    },
    base::{DType, Result},
};
use dimwise_kernels::attention::{Attention, Gradients, Saved, Sizes};

/// The numbers that turn a query's scores into weights.
pub(super) const NORMALIZER: usize = 2;
/// Swaps the heads and the positions. The kernel writes each position's heads together.
const SWAPPED: [usize; 4] = [0, 2, 1, 3];
const MASK: usize = 3;
const SCALES: usize = 4;

/// The settings and operands of one call.
pub(super) struct Call<'a> {
    pub scale: f64,
    pub causal: bool,
    pub inputs: &'a [Input<'a>],
}

impl Call<'_> {
    /// It saves the normalizers and, in half precision, the result as it was summed.
    pub fn forward(&self, output: &mut Array, saved: &mut [&mut Array]) -> Result<()> {
        let run = if output.dtype == DType::F64 { Self::forward_as::<f64> } else { Self::forward_as::<f32> };
        run(self, output, saved)
    }

    pub fn backward(&self, pass: FastBackward, gradients: fast::Gradients<&mut Array>) -> Result<()> {
        let run = if pass.gradient.dtype == DType::F64 { Self::backward_as::<f64> } else { Self::backward_as::<f32> };
        run(self, pass, gradients)
    }

    fn attention<T: Accumulator>(&self) -> Attention<'_, T> {
        let [query, key, value] = operands(self.inputs);
        let (&[batch, heads, queries, key_width], &[_, kv_heads, keys, value_width]) = (query.shape(), value.shape())
        else {
            unreachable!("the core passes attention operands of rank 4")
        };
        Attention {
            sizes: Sizes { batch, heads, kv_heads, queries, keys, key_width, value_width },
            scale: T::from_f64(self.scale),
            causal: self.causal,
            query: T::operand(query),
            key: T::operand(key),
            value: T::operand(value),
            mask: operand(self.inputs, MASK).map(T::operand),
            scales: operand(self.inputs, SCALES).map(|_| operands(&self.inputs[SCALES..]).map(T::operand)),
        }
    }

    fn forward_as<T: Accumulator>(&self, output: &mut Array, saved: &mut [&mut Array]) -> Result<()> {
        let attention = self.attention::<T>();
        let Sizes { batch, heads, queries, .. } = attention.sizes;
        let mut saved = saved.iter_mut();
        let normalizers = match saved.next() {
            Some(normalizers) => &mut **normalizers,
            None => &mut new_array(&[batch, heads, queries, NORMALIZER], T::DTYPE)?,
        };
        let normalizers = normalizers.as_mut_slice::<T>().as_chunks_mut().0;
        if output.dtype == T::DTYPE {
            return T::attend(&attention, output.elements_mut(), normalizers).map_err(out_of_memory);
        }
        let sums = match saved.next() {
            Some(sums) => &mut **sums,
            None => &mut heads_together(output.shape(), T::DTYPE)?,
        };
        T::attend(&attention, sums.elements_mut(), normalizers).map_err(out_of_memory)?;
        copy_converting(sums, output);
        Ok(())
    }

    fn backward_as<T: Accumulator>(&self, pass: FastBackward, gradients: fast::Gradients<&mut Array>) -> Result<()> {
        // The kernel writes all three gradients, wanted or not.
        let (mut unwanted, mut targets) = ([None, None, None], <[&mut [T]; 3]>::default());
        for (position, (gradient, unwanted)) in gradients.into_iter().zip(&mut unwanted).enumerate() {
            let target = match gradient {
                Some(gradient) => gradient,
                None => unwanted.insert(new_array(self.inputs[position].expect_array().shape(), T::DTYPE)?),
            };
            targets[position] = target.elements_mut();
        }
        let ([result, normalizers], [query, key, value]) = (operands(pass.saved), targets);
        let output = operand(pass.saved, 2).unwrap_or(result).elements();
        let normalizers = normalizers.as_slice::<T>().as_chunks().0;
        let saved = Saved { output, normalizers, gradient: T::operand(pass.gradient) };
        T::attend_backward(&self.attention(), &saved, Gradients { query, key, value }).map_err(out_of_memory)
    }
}

fn heads_together(shape: &[usize], dtype: DType) -> Result<Array> {
    let array = new_array(&SWAPPED.map(|axis| shape[axis]), dtype)?;
    Ok(Array { layout: array.layout.permuted(&SWAPPED), ..array })
}
