//! The launches of `depthwise.cu`.

use super::{
    super::super::{
        runtime::{Launch, WARP},
        strided::needs_wide_index,
    },
    Conv, THREADS,
};
use crate::{backend::Array, base::Result};
use dimwise_cuda_kernels::DEPTHWISE;

/// As in the kernels.
const STRIP: usize = 8;
/// The warps that a multiprocessor is given to sum the weight's gradient.
const WARPS_WANTED: usize = 64;
/// A smaller output is not worth compiling a kernel for its side.
const LEAST_SPECIALISED: usize = 8192;

impl<'a> Conv<'a> {
    /// With `flips`, each kernel is read in reverse order.
    pub(super) fn depthwise(
        &self,
        input: &Array,
        weight: &Array,
        bias: Option<&Array>,
        flips: bool,
        output: &Array,
    ) -> Result<()> {
        let (stream, shape) = (self.stream, self.output_shape());
        let (input, weight) = (stream.contiguous_as(input, self.dtype)?, stream.contiguous_as(weight, self.dtype)?);
        let bias = bias.map(|bias| stream.contiguous_as(bias, self.dtype)).transpose()?;
        let strips = [shape[3], shape[2].div_ceil(STRIP), shape[1], shape[0]];
        let count: usize = strips.iter().product();
        let mut launch = self.start("convolve", self.square(), [&input, &weight, output])?;
        self.pass_plan(launch.reads(&*input).reads(&*weight).reads(bias.as_deref()).writes(output));
        launch.extents(&strips).size(count).value(u32::from(flips));
        // SAFETY: the arrays are contiguous and of the plan's sizes, and the kernel checks each position in a plane.
        unsafe { launch.run(stream.grid(count.div_ceil(THREADS), THREADS)) }
    }

    pub(super) fn depthwise_input_gradient(&self, gradient: &Array, weight: &Array, result: &Array) -> Result<()> {
        if let Some(reversed) = self.reversed().filter(|_| self.group_outputs == 1) {
            return reversed.depthwise(gradient, weight, None, true, result);
        }
        let (stream, shape) = (self.stream, self.input_shape());
        let gradient = stream.contiguous_as(gradient, self.dtype)?;
        let weight = stream.contiguous_as(weight, self.dtype)?;
        let strips = [shape[3], shape[2].div_ceil(STRIP), shape[1], shape[0]];
        let count: usize = strips.iter().product();
        let mut launch = self.start("input_gradient", None, [&gradient, &weight, result])?;
        self.pass_plan(launch.reads(&*gradient).reads(&*weight).writes(result));
        // SAFETY: as for the forward pass.
        unsafe { launch.extents(&strips).size(count).run(stream.grid(count.div_ceil(THREADS), THREADS)) }
    }

    pub(super) fn depthwise_weight_gradient(&self, input: &Array, gradient: &Array, result: &Array) -> Result<()> {
        let (stream, [images, channels, height, width]) = (self.stream, self.output_shape());
        let (input, gradient) = (stream.contiguous_as(input, self.dtype)?, stream.contiguous_as(gradient, self.dtype)?);
        let strips = [width, height.div_ceil(STRIP), images];
        let strip_count: usize = strips.iter().product();
        let runs = if self.square().is_some() { 1 } else { self.taps() };
        let wanted = (stream.gpu.multiprocessors * WARPS_WANTED).div_ceil(runs * channels);
        let parts = wanted.min(strip_count.div_ceil(2 * WARP));
        let (tasks, weights) = (runs * parts * channels, channels * self.taps());
        self.sum_written(&[parts, weights], &[1, weights], result, |partials| {
            let mut launch = self.start("weight_gradient", self.square(), [&input, &gradient, partials])?;
            self.pass_plan(launch.reads(&*input).reads(&*gradient).writes(partials));
            launch.extents(&[runs, parts, channels]).size(tasks).extents(&strips).size(strip_count);
            // SAFETY: as for the forward pass, and there is a partial for each tap of each task.
            unsafe { launch.run(stream.grid(tasks.div_ceil(THREADS / WARP), THREADS)) }
        })
    }

    /// `SIDE` and `STEP`, where they apply.
    fn square(&self) -> Option<[usize; 2]> {
        let [down, across] = self.slides;
        let is_usual = matches!((down.taps, down.stride), (3 | 5 | 7, 1 | 2)) && across.taps == down.taps;
        let is_large = self.output_shape().iter().product::<usize>() >= LEAST_SPECIALISED;
        (is_usual && is_large && down.dilation == 1 && across.dilation == 1).then_some([down.taps, down.stride])
    }

    fn start(&self, name: &'static str, square: Option<[usize; 2]>, arrays: [&Array; 3]) -> Result<Launch<'a>> {
        let [side, step] = square.unwrap_or_default();
        let is_wide = self.slides.iter().any(|slide| slide.is_wide())
            || arrays.iter().any(|array| needs_wide_index(array.layout.numel(), &[]));
        let defines =
            [("T", self.dtype.into()), ("SIDE", side.into()), ("STEP", step.into()), ("WIDE_INDEX", is_wide.into())];
        Ok(self.stream.launch(self.stream.gpu.kernel(DEPTHWISE, name, &defines)?))
    }

    fn pass_plan(&self, launch: &mut Launch) {
        launch.structure(|plan| {
            self.slides.iter().for_each(|slide| slide.pass(plan));
            plan.extents(&[self.group_outputs]).size(self.inputs()).size(self.outputs());
        });
    }
}
