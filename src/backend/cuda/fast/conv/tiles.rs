//! The launches of `conv_tiles.cu`.

use super::{
    super::super::{runtime::Define, strided::needs_wide_index},
    Conv, THREADS,
    patches::innermost_first,
};
use crate::{
    backend::Array,
    base::{DType, Result},
};
use dimwise_cuda_kernels::CONV_TILES;

/// The threads of a block, and so the pixels of its tile.
const TILE_PIXELS: usize = 128;
/// The depth of a step, in words.
const LINE: usize = 16;
/// With fewer in a group, most of a tile is padding.
const LEAST_CHANNELS: usize = 16;
/// With more, so many outputs share each patch that laying it out for cuBLAS costs little.
const MOST_OUTPUTS: usize = 128;

impl Conv<'_> {
    pub(super) fn suits_tiles(&self) -> bool {
        let has_instructions = self.dtype != DType::F64 && self.stream.gpu.capability >= 80;
        let has_channels =
            self.group_inputs >= LEAST_CHANNELS && (LEAST_CHANNELS..=MOST_OUTPUTS).contains(&self.group_outputs);
        let fills_the_gpu = self.tiles().iter().product::<usize>() >= self.stream.gpu.multiprocessors;
        has_instructions && has_channels && fills_the_gpu && !self.is_pointwise()
    }

    /// `OUTPUTS`.
    fn tile_outputs(&self) -> usize {
        self.group_outputs.next_power_of_two().clamp(32, 64)
    }

    /// How many there are along a group's outputs, the pixels and the groups.
    fn tiles(&self) -> [usize; 3] {
        let pixels = self.images * self.slides[0].outputs * self.slides[1].outputs;
        [self.group_outputs.div_ceil(self.tile_outputs()), pixels.div_ceil(TILE_PIXELS), self.groups]
    }

    pub(super) fn by_tiles(&self, input: &Array, grouped: &Array, bias: Option<&Array>, output: &Array) -> Result<()> {
        let (stream, [down, across], tiles) = (self.stream, self.slides, self.tiles());
        let runs = self.group_inputs.div_ceil(LINE * 4 / self.dtype.size_in_bytes());
        let steps = [across.taps, down.taps, runs, tiles[0], self.groups];
        let words = steps.iter().product::<usize>() * self.tile_outputs() * LINE;
        let arranged = stream.new_array(&[words], DType::U32)?;
        let bias = bias.map(|bias| stream.contiguous_as(bias, self.dtype)).transpose()?;
        let is_wide = self.slides.iter().any(|slide| slide.is_wide())
            || needs_wide_index(words.max(output.layout.numel()), &[&input.layout, &grouped.layout]);
        let defines: [(_, Define); 4] = [
            ("ELEMENT", self.dtype.into()),
            ("TENSOR_CORES", (self.dtype != DType::F32 || stream.blas.uses_tf32()).into()),
            ("OUTPUTS", self.tile_outputs().into()),
            ("WIDE_INDEX", is_wide.into()),
        ];

        let mut launch = stream.launch(stream.gpu.kernel(CONV_TILES, "arrange_weights", &defines)?);
        launch.reads(grouped).strides(&[4, 3, 2, 1, 0].map(|axis| grouped.layout.strides[axis])).writes(&arranged);
        launch.extents(&steps).size(words).size(self.group_inputs).size(self.group_outputs);
        // SAFETY: the kernel checks each channel that it reads, and writes each word once.
        unsafe { launch.run(stream.grid(words.div_ceil(THREADS), THREADS)) }?;

        let mut launch = stream.launch(stream.gpu.kernel(CONV_TILES, "convolve_tiles", &defines)?);
        launch.reads(input).strides(&innermost_first(input)).reads(&arranged).reads(bias.as_deref()).writes(output);
        self.slides.iter().for_each(|slide| slide.pass(&mut launch));
        launch.extents(&tiles).extents(&[across.outputs, down.outputs, self.images]);
        launch.size(self.group_inputs).size(self.group_outputs);
        // SAFETY: the arranged weights are whole steps, and the kernel checks each pixel, channel and tap.
        unsafe { launch.run(stream.grid(tiles.iter().product(), TILE_PIXELS)) }
    }
}
