//! Max pooling. The forward pass saves which element of each window it chose.

use super::super::{
    runtime::{Launch, Stream},
    strided::needs_wide_index,
};
use crate::{
    backend::{Array, FastBackward, PoolGeometry},
    base::{DType, Result},
};
use dimwise_cuda_kernels::MAX_POOL;

/// As in `max_pool.cu`.
const THREADS: usize = 256;
/// The kernels add up a few lengths, and number a window's elements, in 32 bits.
const MOST_LENGTH: usize = 1 << 28;

pub(super) fn accepts(geometry: &PoolGeometry, shape: &[usize]) -> bool {
    let area = geometry.kernel[0].saturating_mul(geometry.kernel[1]);
    shape[shape.len() - 2..].iter().chain(&geometry.stride).chain([&area]).all(|&length| length <= MOST_LENGTH)
}

pub(super) fn forward(
    stream: &Stream,
    geometry: &PoolGeometry,
    x: &Array,
    output: &Array,
    taps: Option<&Array>,
) -> Result<()> {
    let x = stream.contiguous_as(x, x.dtype)?;
    let grid = stream.grid(output.layout.numel().div_ceil(THREADS), THREADS);
    let mut launch = start(stream, "max_pool", geometry, &x, output, output.shape())?;
    // SAFETY: each window is cut down to its plane, and the other arrays have an element for each window.
    unsafe { launch.reads(&*x).writes(output).writes(taps).run(grid) }
}

pub(super) fn backward(stream: &Stream, geometry: &PoolGeometry, pass: FastBackward, of_x: &Array) -> Result<()> {
    let gradient = stream.contiguous_as(pass.gradient, of_x.dtype)?;
    let grid = stream.grid(of_x.layout.numel().div_ceil(THREADS), THREADS);
    let mut launch = start(stream, "max_pool_backward", geometry, of_x, &gradient, of_x.shape())?;
    // SAFETY: only windows that exist are read, and no tap is used as an address.
    unsafe { launch.reads(&*gradient).reads(pass.saved[0].expect_array()).writes(of_x).run(grid) }
}

pub(super) fn tap_type(geometry: &PoolGeometry) -> DType {
    if geometry.kernel[0] * geometry.kernel[1] <= 1 << u8::BITS { DType::U8 } else { DType::U32 }
}

/// A launch over the elements of `visited`, with its arguments up to the pointers.
fn start<'a>(
    stream: &'a Stream,
    name: &'static str,
    geometry: &PoolGeometry,
    input: &Array,
    output: &Array,
    visited: &[usize],
) -> Result<Launch<'a>> {
    let (down, count) = (visited.len() - 2, visited.iter().product());
    let defines = [
        ("STORED", input.dtype.into()),
        ("TAP", tap_type(geometry).into()),
        ("WIDE_INDEX", needs_wide_index(input.layout.numel().max(output.layout.numel()), &[]).into()),
    ];
    let mut launch = stream.launch(stream.gpu.kernel(MAX_POOL, name, &defines)?);
    let PoolGeometry { kernel, stride, padding, counts } = geometry;
    for side in 0..2 {
        let lengths = [input.shape()[down + side], counts[side], kernel[side], padding[side]];
        launch.structure(|slide| {
            slide.extents(&[stride[side]]).value(lengths.map(|length| length as u32));
        });
    }
    launch.extents(&[visited[down + 1], visited[down], visited[..down].iter().product()]).size(count);
    Ok(launch)
}
