//! Random fills, with the CPU's numbers.

use super::{program::THREADS, runtime::Stream};
use crate::{
    backend::{Array, Distribution, Random},
    base::{DType, Result},
};
use dimwise_cuda_kernels::RANDOM;

/// What one counter of the generator gives.
const COUNTER_BYTES: usize = 16;
/// The counters that a thread takes, so that starting it costs little beside its work.
const REPEATS: usize = 4;

impl Stream {
    pub fn run_random(&self, random: Random, output: &Array) -> Result<()> {
        let distribution = match random.distribution {
            Distribution::Uniform => "uniform",
            Distribution::Normal => "normal",
            Distribution::Bits => "bits",
        };
        // A uniform number has no more bits than its type, so that it never rounds up to one.
        let bits = match output.dtype {
            DType::F64 => f64::MANTISSA_DIGITS,
            DType::F16 => half::f16::MANTISSA_DIGITS,
            DType::BF16 => half::bf16::MANTISSA_DIGITS,
            _ => f32::MANTISSA_DIGITS,
        };
        let (word, word_bytes) = if output.dtype.size_in_bytes() == 8 { ("u64", 8) } else { ("u32", 4) };
        let defines = [
            ("DISTRIBUTION", distribution.into()),
            ("T", output.dtype.into()),
            ("Word", word.into()),
            ("BITS", (bits as usize).into()),
        ];
        let count = output.layout.numel();
        let grid = self.grid(count.div_ceil(COUNTER_BYTES / word_bytes * THREADS * REPEATS), THREADS);
        let mut launch = self.launch(self.gpu.kernel(RANDOM, "fill_random", &defines)?);
        // SAFETY: the kernel writes `count` elements of a contiguous array.
        unsafe { launch.value(random.key).value(random.stream).size(count).writes(output).run(grid) }
    }
}
