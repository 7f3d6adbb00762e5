//! A matrix in blocks, laid out as the kernels want it. Only they and `dimwise_kernels::packed` know how.

use crate::{
    backend::{AnyDevice, Cpu, Device, FastForm, Meta, bytes_for_weights},
    base::{DType, Result, bail, element_count},
    raw::{DynTensor, fast},
};
use dimwise_kernels::packed::{Format, PANEL};
use std::ops::Range;

/// About how many weights are on their way into a matrix at a time.
const WEIGHTS_AT_A_TIME: usize = 1 << 18;

/// Writes these rows as a file holds them.
pub(super) type WriteRows<'a> = dyn FnMut(Range<usize>, &mut [u8]) -> Result<()> + 'a;

#[derive(Clone)]
pub(super) struct Packed {
    pub format: Format,
    /// The rows, and the columns, which are whole blocks.
    pub shape: [usize; 2],
    /// A contiguous vector of u8.
    pub bytes: DynTensor,
}

impl Packed {
    /// On the CPU. No more of it is ever in memory twice than `write` gives at a time.
    pub fn written_by(format: Format, shape @ [rows, columns]: [usize; 2], write: &mut WriteRows) -> Result<Packed> {
        let (cpu, panel_bytes, row_bytes) = (Cpu.to_any(), format.panel_bytes(columns), row_bytes(format, columns));
        let step = rows.min(WEIGHTS_AT_A_TIME.div_ceil(columns)).next_multiple_of(PANEL);
        let mut bytes = DynTensor::new(bytes_for_weights(packed_len(format, shape)?)?, cpu.clone());
        let mut room = DynTensor::unfilled(&[step.min(rows), row_bytes], DType::U8, &cpu)?;
        let parts = bytes.as_mut_slice::<u8>()?.chunks_mut(step / PANEL * panel_bytes);
        for (first, part) in (0..rows).step_by(step).zip(parts) {
            let end = rows.min(first + step);
            let blocks = &mut room.as_mut_slice::<u8>()?[..(end - first) * row_bytes];
            write(first..end, blocks)?;
            if let Err([row, column]) = format.pack(columns, blocks, part) {
                bail!(
                    Value,
                    "each scale must be finite in f16, but that of the weights at {:?} is not",
                    [first + row, column]
                );
            }
        }
        Ok(Packed { format, shape, bytes })
    }

    pub fn on_meta(format: Format, shape: [usize; 2]) -> Result<Packed> {
        Ok(Packed { format, shape, bytes: DynTensor::zeros(&[packed_len(format, shape)?], DType::U8, &Meta)? })
    }

    pub fn to(&self, device: &AnyDevice) -> Result<Packed> {
        Ok(Packed { bytes: self.bytes.to(device)?, ..*self })
    }

    /// The u8 rows as a file holds them, on the CPU.
    pub fn blocks(&self) -> Result<DynTensor> {
        let ([rows, columns], bytes) = (self.shape, self.bytes.to(&Cpu)?);
        let mut blocks = DynTensor::unfilled(&[rows, row_bytes(self.format, columns)], DType::U8, &Cpu.to_any())?;
        self.format.unpack(columns, bytes.as_slice()?, blocks.as_mut_slice()?);
        Ok(blocks)
    }

    /// The f32 weights of these rows.
    pub fn dequantized(&self, rows: Range<usize>) -> Result<DynTensor> {
        self.picked(&DynTensor::arange(rows.len(), DType::I64, self.bytes.device())?.add(rows.start as i64)?)
    }

    /// The f32 weights of the row that each of a vector of ids names.
    pub fn looked_up(&self, ids: &DynTensor) -> Result<DynTensor> {
        // Reading an ordinary table checks the ids, now or as late as the device does.
        let zeros = DynTensor::zeros(&[], DType::I64, self.bytes.device())?.expanded(&[self.shape[0], 1])?;
        self.picked(&ids.embedding(&zeros)?.squeezed(&[1])?.add(ids)?)
    }

    fn picked(&self, rows: &DynTensor) -> Result<DynTensor> {
        let form = FastForm::PackedRows { format: self.format, shape: self.shape };
        fast(form, &[Some(rows), Some(&self.bytes)], rows_without_a_kernel)
    }
}

fn rows_without_a_kernel(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::PackedRows { format, shape }, &[Some(rows), Some(bytes)]) = (form, inputs) else {
        unreachable!("rows are picked from packed bytes")
    };
    let has_values = rows.numel() > 0 && rows.fault().is_none() && bytes.fault().is_none();
    if has_values && Meta::from_any(bytes.device()).is_none() {
        return Packed { format, shape, bytes: bytes.to(&Cpu)? }.picked(&rows.to(&Cpu)?)?.to(bytes.device());
    }
    // There are no values to give, only a shape and any failure.
    rows.add(bytes.narrowed(0, 0, 1))?.to_dtype(DType::F32)?.unsqueezed(1)?.expanded(&[rows.numel(), shape[1]])
}

/// The bytes of a row in a file.
pub(super) fn row_bytes(format: Format, columns: usize) -> usize {
    columns / format.block_len() * format.block_bytes()
}

fn packed_len(format: Format, [rows, columns]: [usize; 2]) -> Result<usize> {
    element_count(&[rows.div_ceil(PANEL), columns / format.block_len(), format.panel_bytes(format.block_len())])
}
