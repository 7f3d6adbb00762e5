//! Tensors whose rows are blocks, and their ways into floats and into quantized weights.

use super::converted::Converted;
use crate::io::error::{Cause, as_error, require};
use crate::io::{memory, stored};
use crate::quantized::{DynQuantized, Scheme};
use crate::{Cpu, DType, Device, DynTensor, Result};
use std::{fmt, io::Read, ops::Range};

/// Fills the bytes with these rows, as the file has them.
pub(in crate::io) type ReadRows<'a> = dyn FnMut(Range<usize>, &mut [u8]) -> Result<(), Cause> + 'a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::io) enum BlockType {
    /// Its scheme is one of GGUF's.
    Computed(Scheme),
    Converted(Converted),
}

impl BlockType {
    /// The weights and the bytes of a block.
    fn block(self) -> (usize, usize) {
        match self {
            BlockType::Computed(scheme) => scheme.block().expect("a type of GGUF has blocks"),
            BlockType::Converted(from) => from.block(),
        }
    }

    /// The scheme that a layer's weight gets.
    pub fn held_as(self) -> Scheme {
        match self {
            BlockType::Computed(scheme) => scheme,
            BlockType::Converted(from) => from.scheme(),
        }
    }

    /// The bytes of so many weights, which are whole blocks.
    pub fn bytes_of(self, weights: usize) -> usize {
        let (len, bytes) = self.block();
        weights / len * bytes
    }

    /// The bytes of a tensor, whose shape a file claims.
    pub fn checked_len(self, shape: &[usize]) -> Result<usize, Cause> {
        let (count, len) = (stored::element_count(shape)?, self.block().0);
        require!(
            shape.last().unwrap_or(&1).is_multiple_of(len),
            "{self} takes rows of whole blocks of {len}, but its shape is {}",
            stored::shape_text(shape)
        );
        Ok(self.bytes_of(count))
    }

    /// The weights, on [`Cpu`]. Only a few rows are in memory twice.
    pub fn quantized(self, shape: &[usize], read: &mut ReadRows) -> Result<DynQuantized> {
        let (columns, mut original) = (shape.last().copied().unwrap_or(1), Vec::new());
        DynQuantized::from_blocks(self.held_as(), shape, &mut |rows, blocks| {
            let BlockType::Converted(from) = self else { return read(rows, blocks).map_err(as_error) };
            let len = self.bytes_of(rows.len() * columns);
            if original.len() != len {
                original = memory::zeroed(len)?;
            }
            read(rows, &mut original).map_err(as_error)?;
            from.convert(&original, blocks);
            Ok(())
        })
    }

    /// The values in f32, on [`Cpu`].
    pub fn floats(self, source: &mut dyn Read, shape: &[usize]) -> Result<DynTensor, Cause> {
        let values = match self {
            _ if shape.contains(&0) => DynTensor::zeros(shape, DType::F32, &Cpu)?,
            BlockType::Computed(_) => {
                self.quantized(shape, &mut |_, blocks| Ok(source.read_exact(blocks)?))?.dequantize()?.contiguous()?
            }
            BlockType::Converted(from) => {
                const BLOCKS_AT_A_TIME: usize = 256;
                let mut values = DynTensor::unfilled(shape, DType::F32, &Cpu.to_any())?;
                let mut room = memory::zeroed(BLOCKS_AT_A_TIME * self.block().1)?;
                for weights in values.as_mut_slice::<f32>()?.chunks_mut(BLOCKS_AT_A_TIME * self.block().0) {
                    let blocks = &mut room[..self.bytes_of(weights.len())];
                    source.read_exact(blocks)?;
                    from.expand(blocks, weights);
                }
                values
            }
        };
        values.eval()?;
        Ok(values)
    }
}

impl fmt::Display for BlockType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            BlockType::Computed(scheme) => scheme.fmt(f),
            BlockType::Converted(from) => write!(f, "{from:?}"),
        }
    }
}
