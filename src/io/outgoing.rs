//! A tensor that is about to be written.

use super::error::{Cause, explained, quoted};
use super::stored;
use crate::{DType, DynTensor, quantized::DynQuantized};
use std::io::Write;

pub(super) type Named = [(String, Outgoing)];

#[derive(Clone, Debug)]
pub(super) enum Outgoing {
    Plain(DynTensor),
    /// Its bytes are its blocks, which are made only while they are written. A uniform scheme has none.
    Quantized(DynQuantized),
}

impl Outgoing {
    /// The type and the shape of its bytes, to a format that knows nothing of blocks.
    pub fn as_plain(&self) -> (DType, Vec<usize>) {
        match self {
            Outgoing::Plain(values) => (values.dtype(), values.shape().to_vec()),
            Outgoing::Quantized(weights) => {
                let (&columns, leading) = weights.shape().split_last().unwrap_or((&1, &[]));
                let row_bytes = weights.scheme().block().map_or(0, |(len, bytes)| columns / len * bytes);
                (DType::U8, vec![leading.iter().product(), row_bytes])
            }
        }
    }

    pub fn byte_len(&self) -> usize {
        match self {
            Outgoing::Plain(values) => stored::byte_len(values),
            Outgoing::Quantized(_) => self.as_plain().1.iter().product(),
        }
    }

    pub fn write(&self, out: &mut dyn Write, name: &str) -> Result<(), Cause> {
        let named = |cause| explained(quoted(name), cause);
        Ok(match self {
            Outgoing::Plain(values) => out.write_all(&stored::little_endian_bytes(values).map_err(named)?),
            Outgoing::Quantized(weights) => out.write_all(weights.stored_parts().map_err(named)?[0].as_slice()?),
        }?)
    }
}

/// Runs of at most `most` bytes, but for a larger tensor, which has a run to itself.
pub(super) fn partition(tensors: &Named, most: usize) -> Vec<&Named> {
    let (mut runs, mut start, mut filled) = (Vec::new(), 0, 0_usize);
    for (position, (_, tensor)) in tensors.iter().enumerate() {
        let len = tensor.byte_len();
        filled = filled.saturating_add(len);
        if filled > most && position > start {
            runs.push(&tensors[start..position]);
            (start, filled) = (position, len);
        }
    }
    runs.push(&tensors[start..]);
    runs
}
