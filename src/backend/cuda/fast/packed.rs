//! The host's side of `packed.cu`.

use super::super::runtime::{Launch, Stream};
use crate::{
    backend::Array,
    base::{DType, Result},
};
use dimwise_cuda_kernels::PACKED;
use dimwise_kernels::packed::{Format, PANEL};
use std::ops::Range;

/// The columns that a thread decodes at a time.
const STEP: usize = 32;
const THREADS: usize = 256;
/// Those of a product, which share out a panel's rows and steps.
const MOST_PRODUCT_THREADS: usize = 512;

pub(super) struct Packed<'a> {
    pub stream: &'a Stream,
    pub format: Format,
    pub shape: [usize; 2],
    pub bytes: &'a Array,
}

impl<'a> Packed<'a> {
    /// Only floats may not be.
    pub fn is_in_steps(&self) -> bool {
        self.shape[1].is_multiple_of(STEP)
    }

    /// The matrix must be in steps, and `x` have at most 8 rows, which are aligned runs.
    pub fn multiply(&self, x: &Array, output: &Array) -> Result<()> {
        let (count, steps) = (x.shape()[0], self.shape[1] / STEP);
        let mut launch = self.launch("multiply_packed", x.dtype, count.next_power_of_two())?;
        launch.reads(x).value(x.layout.strides[0] as i64).value(count as u32).writes(output);
        let threads = (steps.next_multiple_of(2) * PANEL).min(MOST_PRODUCT_THREADS);
        // SAFETY: the kernel keeps to the rows and steps that there are, and its threads are whole warps.
        unsafe { launch.run(self.stream.grid(self.shape[0].div_ceil(PANEL), threads)) }
    }

    pub fn pick(&self, rows: &Array, output: &Array) -> Result<()> {
        self.expand(Some(&*self.stream.contiguous_as(rows, DType::I64)?), 0, output)
    }

    pub fn expanded(&self, rows: &Range<usize>, dtype: DType) -> Result<Array> {
        let panel = self.stream.new_array(&[rows.len(), self.shape[1]], dtype)?;
        self.expand(None, rows.start, &panel)?;
        Ok(panel)
    }

    /// Fills a new array with the listed rows, or else with those from `first` on.
    fn expand(&self, listed: Option<&Array>, first: usize, output: &Array) -> Result<()> {
        let count = output.shape()[0];
        let mut launch = self.launch("expand_packed", output.dtype, 1)?;
        launch.reads(listed).size(first).size(count).writes(output);
        let items = count.next_multiple_of(PANEL) * self.shape[1].div_ceil(STEP);
        // SAFETY: the kernel clamps each row, and the output has the matrix's columns for each.
        unsafe { launch.run(self.stream.grid(items.div_ceil(THREADS), THREADS)) }
    }

    /// The matrix is its first argument.
    fn launch(&self, kernel: &'static str, dtype: DType, rows: usize) -> Result<Launch<'a>> {
        let float = match self.format {
            Format::F16 => DType::F16,
            Format::BF16 => DType::BF16,
            _ => DType::F32,
        };
        let mut defines = vec![("T", dtype.into()), ("ROWS", rows.into()), ("Weight", float.into())];
        defines.push(("BITS", self.format.coding().map_or(0, |coding| coding.bits).into()));
        defines.extend(self.format.coding().into_iter().flat_map(|coding| {
            [
                ("IS_UNEVEN", coding.is_uneven.into()),
                ("OFFSET", usize::from(coding.offset).into()),
                ("STEPS", coding.steps.into()),
                ("GROUPS", coding.groups.into()),
                ("SCALE_BITS", coding.scale_bits.into()),
                ("SCALE_OFFSET", usize::from(coding.scale_offset).into()),
                ("HAS_MIN", coding.has_min.into()),
            ]
        }));
        let mut launch = self.stream.launch(self.stream.gpu.kernel(PACKED, kernel, &defines)?);
        let [rows, columns] = self.shape;
        launch.structure(|launch| {
            _ = launch.reads(self.bytes).size(self.format.panel_bytes(columns)).size(rows).size(columns)
        });
        Ok(launch)
    }
}
