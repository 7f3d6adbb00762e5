//! The launches of `patches.cu`, and the chunks that keep its matrices small.

use super::{
    super::super::{runtime::Kernel, strided::needs_wide_index},
    Conv, THREADS,
    slide::Slide,
};
use crate::{
    backend::Array,
    base::{DType, Layout, Result, SliceRange},
};
use dimwise_cuda_kernels::PATCHES;
use std::{array, ops::Range};

/// As in `unfold`.
const LANES: usize = 4;
/// As in `fold`.
const CHANNELS: usize = 8;
/// Tensor cores need rows that start at multiples of 16 bytes.
pub(super) const ROW_ALIGNMENT: usize = 8;
/// The threads that a multiprocessor runs at once.
const RESIDENT_THREADS: usize = 2048;

/// Some images, rows and columns.
pub(super) struct Chunk([Range<usize>; 3]);

impl Chunk {
    /// Chunks of about equal size that cover `sizes`, with at most `most_pixels` in each. The first is the largest.
    pub fn covering(sizes: [usize; 3], most_pixels: usize) -> impl Iterator<Item = Chunk> {
        let steps: [usize; 3] = array::from_fn(|axis| {
            let most = (most_pixels / sizes[axis + 1..].iter().product::<usize>()).max(1);
            sizes[axis].div_ceil(sizes[axis].div_ceil(most))
        });
        let counts: [usize; 3] = array::from_fn(|axis| sizes[axis].div_ceil(steps[axis]));
        (0..counts.iter().product()).map(move |number: usize| {
            Chunk(array::from_fn(|axis| {
                let start = number / counts[axis + 1..].iter().product::<usize>() % counts[axis] * steps[axis];
                start..sizes[axis].min(start + steps[axis])
            }))
        })
    }

    pub fn sizes(&self) -> [usize; 3] {
        self.0.each_ref().map(|range| range.len())
    }

    /// This part of `(image, channel, row, column)`.
    pub fn of(&self, images: &Array) -> Array {
        let mut layout = images.layout.clone();
        for (axis, range) in [0, 2, 3].into_iter().zip(&self.0) {
            layout.narrow(axis, SliceRange::span(range.start, range.len()));
        }
        images.view(layout)
    }
}

pub(super) fn innermost_first(images: &Array) -> [isize; 4] {
    [3, 2, 1, 0].map(|axis| images.layout.strides[axis])
}

impl Conv<'_> {
    /// New `(image, channel, row, column)`, with each channel's pixels from all the images in one aligned line.
    pub(super) fn new_sheet(
        &self,
        channels: usize,
        [images, rows, columns]: [usize; 3],
        dtype: DType,
    ) -> Result<Array> {
        let pitch = (images * rows * columns).next_multiple_of(ROW_ALIGNMENT);
        let mut layout = Layout::contiguous(&[images, channels, rows, columns]);
        layout.strides[..2].copy_from_slice(&[(rows * columns) as isize, pitch as isize]);
        Ok(Array { layout, ..self.stream.new_array(&[channels, pitch], dtype)? })
    }

    pub(super) fn is_pointwise(&self) -> bool {
        self.slides.iter().all(|slide| slide.is_pointwise())
    }

    /// What the taps meet at a chunk of the outputs, as images with a channel for each input channel and tap.
    pub(super) fn unfolded(&self, input: &Array, chunk: &Chunk) -> Result<Array> {
        if self.is_pointwise() {
            return Ok(chunk.of(input));
        }
        let ([down, across], [images, rows, columns]) = (self.slides_of(chunk), chunk.sizes());
        let input = Chunk([chunk.0[0].clone(), 0..down.inputs, 0..across.inputs]).of(input);
        let patches = self.new_sheet(self.inputs() * self.taps(), chunk.sizes(), self.dtype)?;
        let pitch = patches.layout.strides[1] as usize;
        let count = pitch / LANES * self.inputs();
        let mut grid = self.stream.grid(count.div_ceil(THREADS), THREADS);
        grid.blocks[1] =
            (self.stream.gpu.multiprocessors * RESIDENT_THREADS / count).clamp(1, down.taps.min(256)) as u32;

        let mut launch = self.stream.launch(self.patch_kernel("unfold", &input, &patches)?);
        launch.reads(&input).strides(&innermost_first(&input)).writes(&patches).size(pitch);
        [down, across].iter().for_each(|slide| slide.pass(&mut launch));
        launch.extents(&[columns, rows, images]).extents(&[pitch / LANES, self.inputs()]);
        // SAFETY: the kernel checks each position that it reads, and writes whole aligned packs of the sheet's lines.
        unsafe { launch.run(grid) }?;
        drop(launch);
        Ok(patches)
    }

    /// Sums a chunk's sheet of patches into the images that they came from, or with `adds`, onto them.
    pub(super) fn fold(&self, patches: &Array, chunk: &Chunk, images: &Array, adds: bool) -> Result<()> {
        let [(rows, down), (columns, across)] =
            self.slides_of(chunk).map(|slide| if adds { slide.within_reach() } else { (0..slide.inputs, slide) });
        let images = Chunk([chunk.0[0].clone(), rows, columns]).of(images);
        let work = [across.inputs, down.inputs, self.inputs().div_ceil(CHANNELS), images.shape()[0]];
        let count: usize = work.iter().product();
        let mut launch = self.stream.launch(self.patch_kernel("fold", &images, patches)?);
        launch.reads(patches).size(patches.layout.strides[1] as usize);
        launch.writes(&images).strides(&innermost_first(&images));
        [down, across].iter().for_each(|slide| slide.pass(&mut launch));
        launch.extents(&work).size(count).size(self.inputs()).value(u32::from(adds));
        // SAFETY: the kernel visits each element of the images once, and checks each position in the patches.
        unsafe { launch.run(self.stream.grid(count.div_ceil(THREADS), THREADS)) }
    }

    fn slides_of(&self, chunk: &Chunk) -> [Slide; 2] {
        array::from_fn(|axis| self.slides[axis].for_outputs(&chunk.0[1 + axis]))
    }

    fn patch_kernel(&self, name: &'static str, images: &Array, patches: &Array) -> Result<&'static Kernel> {
        let is_wide = self.slides.iter().any(|slide| slide.is_wide())
            || needs_wide_index(images.layout.numel(), &[&images.layout, &patches.layout]);
        self.stream.gpu.kernel(PATCHES, name, &[("T", images.dtype.into()), ("WIDE_INDEX", is_wide.into())])
    }
}
