//! Convolution as matrix products, a chunk of patches at a time.
//!
//! Large images are a batch of products, which cuBLAS reads and writes in place. Small or unaligned ones are joined
//! side by side into one product, at the cost of a copy.

use super::{
    Conv,
    patches::{Chunk, ROW_ALIGNMENT},
};
use crate::{
    backend::{Array, Input, Map},
    base::{Class, DType, Layout, Result, Scalar, SliceRange},
    ir::composite,
};

/// Smaller images waste too much of the tiles at their edges to be multiplied one by one.
const LEAST_SEPARATE_PIXELS: usize = 256;

fn transposed(matrices: &Array) -> Array {
    matrices.view(matrices.layout.permuted(&[0, 2, 1]))
}

/// `(image, channel, pixel)`, if strides can say that.
fn separate(images: &Array) -> Option<Array> {
    let shape = images.shape();
    Some(images.view(images.layout.reshaped(&[shape[0], shape[1], shape[2] * shape[3]])?))
}

fn pixel_sizes(images: &Array) -> [usize; 3] {
    [0, 2, 3].map(|axis| images.shape()[axis])
}

impl Conv<'_> {
    /// The weight as `(group, output, input, row, column)`.
    pub(super) fn grouped(&self, weight: &Array) -> Array {
        let [_, inputs, rows, columns] = self.weight_shape();
        let layout = weight.layout.reshaped(&[self.groups, self.group_outputs, inputs, rows, columns]);
        weight.view(layout.expect("an axis can always be split"))
    }

    pub(super) fn by_products(
        &self,
        input: &Array,
        grouped: &Array,
        bias: Option<&Array>,
        output: &Array,
    ) -> Result<()> {
        if self.suits_tiles() {
            return self.by_tiles(input, grouped, bias, output);
        }
        let filters = self.filters(grouped)?;
        let pixels = self.slides[0].outputs * self.slides[1].outputs;
        let needs_no_scratch = self.is_pointwise() && self.suits_a_batch(pixels) && input.layout.is_contiguous();
        for chunk in self.chunks(if needs_no_scratch { usize::MAX } else { self.most_pixels(self.dtype) }) {
            self.multiply(&filters, &self.unfolded(input, &chunk)?, bias, &chunk.of(output))?;
        }
        Ok(())
    }

    pub(super) fn input_gradient_by_products(&self, gradient: &Array, weight: &Array, result: &Array) -> Result<()> {
        let (grouped, wide) = (self.grouped(weight), self.dtype.accumulator());
        // Unfolding the gradient and folding the input's patches are the same work, so the smaller matrix decides.
        let is_smaller = self.group_outputs * self.dtype.size_in_bytes() <= self.group_inputs * wide.size_in_bytes();
        if let Some(reversed) =
            self.reversed().filter(|reversed| is_smaller || self.is_pointwise() || reversed.suits_tiles())
        {
            let mut layout = grouped.layout.permuted(&[0, 2, 1, 3, 4]);
            for (axis, slide) in (3..).zip(self.slides) {
                layout.narrow(axis, SliceRange { start: slide.taps - 1, len: slide.taps, step: -1 });
            }
            return reversed.by_products(gradient, &weight.view(layout), None, result);
        }

        let chunks = self.chunks(self.most_pixels(wide));
        // The parts of one image overlap where their patches do.
        let adds = chunks[0].sizes()[1..] != self.output_shape()[2..];
        let widened =
            (adds && wide != result.dtype).then(|| self.stream.new_array(&self.input_shape(), wide)).transpose()?;
        let sums = widened.as_ref().unwrap_or(result);
        if adds {
            self.stream.fill(Scalar::Float(0.0), sums)?;
        }
        let filters = transposed(&self.filters(&grouped)?);
        for chunk in &chunks {
            let patches = self.new_sheet(self.inputs() * self.taps(), chunk.sizes(), wide)?;
            self.multiply(&filters, &chunk.of(gradient), None, &patches)?;
            self.fold(&patches, chunk, sums, adds)?;
        }
        widened.map_or(Ok(()), |sums| self.stream.copy(&sums, result))
    }

    pub(super) fn weight_gradient_by_products(&self, input: &Array, gradient: &Array, result: &Array) -> Result<()> {
        let (depth, wide) = (self.group_inputs * self.taps(), self.dtype.accumulator());
        // A sum for each image is worth having if it is smaller than the copies that would join the images.
        let [images, outputs, rows, columns] = self.output_shape();
        let copied = (outputs + if self.is_pointwise() { depth } else { 0 }) * rows * columns;
        let is_smaller = outputs * depth * wide.size_in_bytes() <= copied * self.dtype.size_in_bytes();
        let apart = is_smaller && images > 1 && self.suits_a_batch(rows * columns);
        let chunks = self.chunks(self.most_pixels(self.dtype));

        let count = if apart { chunks[0].sizes()[0] } else { self.groups };
        let [shape, kept] = [count, self.groups].map(|count| [count, self.group_outputs, depth]);
        self.sum_written(&shape, &kept, result, |sums| {
            for (position, chunk) in chunks.iter().enumerate() {
                let (gradient, patches) = (chunk.of(gradient), self.unfolded(input, chunk)?);
                let as_matrices = if apart { Conv::separate_or_copied } else { Conv::joined_or_copied };
                let (gradient, patches) = (as_matrices(self, &gradient)?, as_matrices(self, &patches)?);
                let target = sums.view(Layout::contiguous(&[gradient.shape()[0], self.group_outputs, depth]));
                self.stream.gemm(1.0, [&gradient, &transposed(&patches)], position.min(1) as f64, &target)?;
            }
            Ok(())
        })
    }

    /// The most pixels of the output whose patches, in this precision, and sums fit the scratch memory.
    fn most_pixels(&self, patches: DType) -> usize {
        let sums = self.outputs() * self.dtype.accumulator().size_in_bytes();
        self.stream.scratch_bytes() / (self.inputs() * self.taps() * patches.size_in_bytes() + sums)
    }

    fn chunks(&self, most_pixels: usize) -> Vec<Chunk> {
        Chunk::covering([self.images, self.slides[0].outputs, self.slides[1].outputs], most_pixels).collect()
    }

    fn suits_a_batch(&self, pixels: usize) -> bool {
        self.groups == 1 && pixels >= LEAST_SEPARATE_PIXELS && (pixels * self.dtype.size_in_bytes()).is_multiple_of(16)
    }

    /// A grouped weight as `(group, output, input and tap)`.
    fn filters(&self, grouped: &Array) -> Result<Array> {
        let shape = [self.groups, self.group_outputs, self.group_inputs * self.taps()];
        let is_aligned = self.dtype.size_in_bytes() > 2 || shape[2].is_multiple_of(ROW_ALIGNMENT);
        if let Some(layout) = grouped.layout.reshaped(&shape).filter(|_| is_aligned) {
            return Ok(grouped.view(layout));
        }
        let pitch = shape[2].next_multiple_of(ROW_ALIGNMENT);
        let mut copy = self.stream.new_array(&[shape[0], shape[1], pitch], self.dtype)?;
        copy.layout.narrow(2, SliceRange::span(0, shape[2]));
        let split = copy.layout.reshaped(grouped.shape()).expect("an axis can always be split");
        self.stream.copy(grouped, &copy.view(split))?;
        Ok(copy)
    }

    /// Sets each pixel of `target` to the filters times that pixel of `source`, plus the bias.
    fn multiply(&self, filters: &Array, source: &Array, bias: Option<&Array>, target: &Array) -> Result<()> {
        let (stream, sizes @ [_, rows, columns]) = (self.stream, pixel_sizes(target));
        let bias = bias.map(|bias| {
            let mut layout = bias.layout.clone();
            [1, 2].into_iter().for_each(|axis| layout.insert_axis(axis, 1, 0));
            bias.view(layout)
        });
        let in_place = match separate(target).filter(|_| self.suits_a_batch(rows * columns)) {
            Some(matrices) => Some((self.separate_or_copied(source)?, matrices)),
            None => self.joined(target).map(|matrices| Ok((self.joined_or_copied(source)?, matrices))).transpose()?,
        };
        if let Some((source, matrices)) = in_place {
            bias.as_ref().map_or(Ok(()), |bias| stream.copy(bias, target))?;
            return stream.gemm(1.0, [filters, &source], if bias.is_some() { 1.0 } else { 0.0 }, &matrices);
        }

        let precision = self.dtype.accumulator();
        let sums = self.new_sheet(target.shape()[1], sizes, if bias.is_some() { precision } else { target.dtype })?;
        stream.gemm(1.0, [filters, &self.joined_or_copied(source)?], 0.0, &self.joined_or_copied(&sums)?)?;
        let Some(bias) = &bias else { return stream.copy(&sums, target) };
        let program = composite!(Float, |sum, bias| sum + bias).program(Class::Float);
        stream.run_map(Map { program, inputs: &[Input::Array(&sums), Input::Array(bias)], precision }, &[target])
    }

    /// `(group, channel, image and pixel)`, if strides can say that.
    fn joined(&self, images: &Array) -> Option<Array> {
        let shape = [self.groups, images.shape()[1] / self.groups, pixel_sizes(images).iter().product()];
        Some(images.view(images.layout.permuted(&[1, 0, 2, 3]).reshaped(&shape)?))
    }

    fn joined_or_copied(&self, images: &Array) -> Result<Array> {
        self.joined(images).map_or_else(|| Ok(self.joined(&self.on_a_sheet(images)?).expect("a sheet is joined")), Ok)
    }

    fn separate_or_copied(&self, images: &Array) -> Result<Array> {
        separate(images).map_or_else(|| Ok(separate(&self.on_a_sheet(images)?).expect("a sheet has whole images")), Ok)
    }

    fn on_a_sheet(&self, images: &Array) -> Result<Array> {
        let sheet = self.new_sheet(images.shape()[1], pixel_sizes(images), images.dtype)?;
        self.stream.copy(images, &sheet)?;
        Ok(sheet)
    }
}
