//! The host's side of `slide.cuh`.

use super::super::super::runtime::Launch;
use crate::backend::ConvGeometry;
use std::{array, ops::Range};

/// How a kernel moves along one axis.
#[derive(Clone, Copy)]
pub(super) struct Slide {
    pub stride: usize,
    /// Where the first tap of the first output falls.
    origin: isize,
    pub dilation: usize,
    pub taps: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Slide {
    /// Down the images and across them.
    pub fn both(geometry: ConvGeometry, input: &[usize], weight: &[usize]) -> [Slide; 2] {
        array::from_fn(|axis| {
            let (inputs, taps, padding) = (input[2 + axis], weight[2 + axis], geometry.padding[axis]);
            let outputs = (inputs + 2 * padding - (taps - 1) * geometry.dilation[axis] - 1) / geometry.stride[axis] + 1;
            // A step that is never taken may be of any size.
            let stride = if outputs == 1 { 1 } else { geometry.stride[axis] };
            let dilation = if taps == 1 { 1 } else { geometry.dilation[axis] };
            Slide { stride, origin: -(padding as isize), dilation, taps, inputs, outputs }
        })
    }

    /// Whether each output meets its own input and no other.
    pub fn is_pointwise(self) -> bool {
        self.taps == 1 && self.stride == 1 && self.origin == 0 && self.inputs == self.outputs
    }

    /// From the first tap to the last.
    fn span(self) -> usize {
        (self.taps - 1) * self.dilation
    }

    /// Whether a position, in the padding too, needs `WIDE_INDEX`. A strip may hang over the end.
    pub fn is_wide(self) -> bool {
        let last = self.outputs.saturating_mul(self.stride).saturating_add(self.span());
        last.max(self.inputs).saturating_add(self.origin.unsigned_abs()) > 1 << 30
    }

    /// From the outputs to the inputs, with the taps in reverse order. The stride must be 1.
    pub fn reversed(self) -> Slide {
        Slide { origin: -self.origin - self.span() as isize, inputs: self.outputs, outputs: self.inputs, ..self }
    }

    /// For some of the outputs, counted from the first of them.
    pub fn for_outputs(self, outputs: &Range<usize>) -> Slide {
        Slide { origin: self.origin + (outputs.start * self.stride) as isize, outputs: outputs.len(), ..self }
    }

    /// The inputs from the first tap to the last, and this slide counted from the first of them.
    pub fn within_reach(self) -> (Range<usize>, Slide) {
        let end = self.origin + ((self.outputs - 1) * self.stride + self.span() + 1) as isize;
        let [start, end] = [self.origin, end].map(|position| position.clamp(0, self.inputs as isize));
        (start as usize..end as usize, Slide { origin: self.origin - start, inputs: (end - start) as usize, ..self })
    }

    pub fn pass(self, launch: &mut Launch) {
        launch.structure(|slide| {
            slide.extents(&[self.stride]).value(self.origin as i64).size(self.dilation);
            slide.size(self.taps).size(self.inputs).size(self.outputs);
        });
    }
}
