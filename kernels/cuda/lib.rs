//! The CUDA C++ sources of `dimwise`, as text for NVRTC. This crate is an internal part of it, with no stable API.
//!
//! NVRTC has no headers, so each constant is its files joined in order. Every module starts with the macros that the
//! head of its `.cu` file lists, and then [`PRELUDE`].

/// Joins files, so that a compiler message still names the right file and line.
macro_rules! files {
    ($($file:literal),+) => {
        concat!($("#line 1 \"", $file, "\"\n", include_str!($file)),+)
    };
}

/// Element types, conversions, vector loads and reductions across threads.
pub const PRELUDE: &str = files!("prelude.cuh");

/// What the printed form of a scalar program is written with. That form goes between this and [`MAP`] or [`REDUCE`].
pub const BEFORE_PROGRAM: &str = files!("strided.cuh", "primitives.cuh", "special.cuh", "operands.cuh");
/// Runs a scalar program for each element.
pub const MAP: &str = files!("map.cu");
/// Runs a scalar program, and reduces its result.
pub const REDUCE: &str = files!("reduce.cu");

/// Softmax and its logarithm.
pub const SOFTMAX: &str = files!("strided.cuh", "rows.cuh", "log_sum_exp.cuh", "softmax.cu");
/// The cross-entropy of rows of logits.
pub const CROSS_ENTROPY: &str = files!("strided.cuh", "rows.cuh", "log_sum_exp.cuh", "cross_entropy.cu");
/// Layer norm and RMS norm.
pub const NORM: &str = files!("strided.cuh", "rows.cuh", "norm.cu");
/// Rotary position embedding.
pub const ROPE: &str = files!("strided.cuh", "rope.cu");
/// Max pooling over two axes.
pub const MAX_POOL: &str = files!("strided.cuh", "max_pool.cu");

/// Reads a table at indices.
pub const GATHER: &str = files!("strided.cuh", "indexing.cuh", "gather.cu");
/// Writes a table at indices, without sorting them.
pub const SCATTER: &str = files!("strided.cuh", "primitives.cuh", "indexing.cuh", "combine.cuh", "scatter.cu");
/// Writes a table at indices that [`SORT`] has put in order.
pub const SCATTER_SORTED: &str =
    files!("strided.cuh", "primitives.cuh", "entry.cuh", "combine.cuh", "scatter_sorted.cu");
/// Sorts lines of values or of indices.
pub const SORT: &str = files!("strided.cuh", "indexing.cuh", "entry.cuh", "sort.cu");
/// Reports whether a mask holds anywhere.
pub const REFUSE: &str = files!("refuse.cu");
/// Running totals.
pub const SCAN: &str = files!("primitives.cuh", "scan.cu");
/// Random numbers.
pub const RANDOM: &str = files!("random.cu");

/// One of attention's kernel files, after the files that they all share.
macro_rules! attention {
    ($file:literal) => {
        files!(
            "instructions.cuh",
            "attention/tiles.cuh",
            "attention/products.cuh",
            "attention/products_hopper.cuh",
            "attention/problem.cuh",
            "attention/scores.cuh",
            "attention/infinities.cuh",
            $file
        )
    };
}

/// Attention's forward pass.
pub const ATTENTION: &str = attention!("attention/forward.cu");
/// Attention's forward pass for few queries.
pub const ATTENTION_DECODE: &str = attention!("attention/decode.cu");
/// The gradients of attention's queries.
pub const ATTENTION_QUERY_GRADIENTS: &str = attention!("attention/backward_queries.cu");
/// The gradients of attention's keys and values.
pub const ATTENTION_KEY_GRADIENTS: &str = attention!("attention/backward_keys.cu");

/// Multiplies a few rows by a matrix, which may be quantized.
pub const FEW_ROWS: &str = files!("strided.cuh", "quantized.cuh", "few_rows.cu");
/// Multiplies some rows of half precision by a quantized matrix, on tensor cores.
pub const QUANTIZED_TILES: &str = files!("strided.cuh", "instructions.cuh", "quantized.cuh", "quantized_tiles.cu");
/// Multiplies a few rows by a packed matrix, and expands rows of one.
pub const PACKED: &str = files!("packed.cuh", "packed.cu");
/// Expands quantized weights.
pub const DEQUANTIZE: &str = files!("strided.cuh", "quantized.cuh", "dequantize.cu");
/// Lays out what a convolution's taps meet as a matrix, and adds such a matrix back up.
pub const PATCHES: &str = files!("strided.cuh", "slide.cuh", "patches.cu");
/// Convolves as a matrix product, gathering the patches as it goes.
pub const CONV_TILES: &str = files!("strided.cuh", "instructions.cuh", "slide.cuh", "conv_tiles.cu");
/// Convolves channels one by one.
pub const DEPTHWISE: &str = files!("strided.cuh", "slide.cuh", "depthwise.cu");
