//! A tensor as it lies in a file, and its way from and to memory.

use super::error::{Cause, explained, quoted, refuse, require};
use super::file::{self, OpenFile};
use super::gguf::{self, blocks::BlockType};
use super::{decode, torch, zip};
use crate::{AnyDevice, DType, Device, DynTensor, Error, Meta, Result};
use std::{collections::BTreeMap, ops::Range, sync::Arc};

/// The most axes that a stored tensor may have, as in NumPy.
pub(super) const MOST_AXES: usize = 64;

pub(super) type Metadata = BTreeMap<String, String>;

/// What a file lists. No values have been read.
#[derive(Default)]
pub(super) struct Contents {
    /// An entry is an error if it alone is at fault, so that the others can be read.
    pub tensors: BTreeMap<String, Result<StoredTensor>>,
    pub metadata: Metadata,
    pub gguf: Option<gguf::Metadata>,
}

/// A tensor whose place and size have been checked against its file.
pub(super) struct StoredTensor {
    pub file: Arc<OpenFile>,
    pub place: Place,
    pub encoding: Encoding,
}

pub(super) enum Place {
    Plain(Range<usize>),
    Zipped { member: zip::Member, header_len: usize },
    Strided(torch::Window),
}

/// How a run of bytes is to be understood.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Encoding {
    pub element: StoredType,
    pub shape: Vec<usize>,
    pub big_endian: bool,
    pub column_major: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum StoredType {
    Native(DType),
    I8,
    I16,
    U16,
    U64,
    /// Each row is whole blocks.
    Blocks(BlockType),
    Object,
    Unsupported(String),
}

impl StoredType {
    /// The type in memory.
    pub fn dtype(&self) -> Result<DType, Cause> {
        Ok(match self {
            StoredType::Native(dtype) => *dtype,
            StoredType::I8 | StoredType::I16 | StoredType::U16 => DType::I32,
            StoredType::U64 => DType::I64,
            StoredType::Blocks(_) => DType::F32,
            StoredType::Object => {
                refuse!(
                    "it is an object array, which NumPy stores as a pickle. A pickle can run code and is never loaded"
                )
            }
            StoredType::Unsupported(name) => refuse!("its element type is {}, which dimwise lacks", quoted(name)),
        })
    }

    /// The bytes that one element takes in the file, if that is known.
    pub fn size(&self) -> Option<usize> {
        match self {
            StoredType::Native(dtype) => Some(dtype.size_in_bytes()),
            StoredType::I8 => Some(1),
            StoredType::I16 | StoredType::U16 => Some(2),
            StoredType::U64 => Some(8),
            StoredType::Blocks(_) | StoredType::Object | StoredType::Unsupported(_) => None,
        }
    }
}

/// The number of elements in a shape that is within the limits.
pub(super) fn element_count(shape: &[usize]) -> Result<usize, Cause> {
    require!(shape.len() <= MOST_AXES, "it has {} axes, and the limit is {MOST_AXES}", shape.len());
    // An empty axis does not excuse the others, since strides multiply them all the same.
    let bits = shape.iter().try_fold(u64::BITS as usize, |bits, &size| bits.checked_mul(size.max(1)));
    require!(bits.is_some(), "its shape {} claims more elements than can be addressed", shape_text(shape));
    Ok(shape.iter().product())
}

/// A shape as Python and this library's messages write it.
pub(super) fn shape_text(shape: &[usize]) -> String {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" })
}

impl StoredTensor {
    pub fn error(&self, name: &str, cause: impl Into<Cause>) -> Error {
        explained(format_args!("cannot read {} from {}", quoted(name), self.file.path.display()), cause)
    }

    /// Where its rows are in the file, if they lie there one after another.
    pub fn row_major_bytes(&self) -> Option<Range<usize>> {
        match &self.place {
            Place::Plain(range) if !self.encoding.column_major => Some(range.clone()),
            _ => None,
        }
    }

    /// The values, or the reason that they could not be had: the tensor never holds a failure for later.
    pub fn read(&self, device: &AnyDevice) -> Result<DynTensor, Cause> {
        let dtype = self.encoding.element.dtype()?;
        if Meta::from_any(device).is_some() {
            return Ok(DynTensor::zeros(&self.encoding.shape, dtype, device)?);
        }
        let values = self.file.read(|bytes| match &self.place {
            Place::Plain(range) => decode::tensor(&mut file::stream_of(bytes, range.clone()), &self.encoding),
            Place::Zipped { member, header_len } => {
                member.read(bytes, *header_len, |source| decode::tensor(source, &self.encoding))
            }
            Place::Strided(window) => window.read(bytes, &self.encoding),
        })?;
        let values = values.to(device)?;
        values.eval()?;
        Ok(values)
    }
}

/// The logical values in row-major order, whatever the tensor's strides.
pub(super) fn little_endian_bytes(tensor: &DynTensor) -> Result<Vec<u8>> {
    let mut bytes = tensor.to_bytes()?;
    if cfg!(target_endian = "big") {
        swap_bytes(&mut bytes, tensor.dtype().real().size_in_bytes());
    }
    Ok(bytes)
}

pub(super) fn byte_len(tensor: &DynTensor) -> usize {
    tensor.numel().saturating_mul(tensor.dtype().size_in_bytes())
}

pub(super) fn swap_bytes(bytes: &mut [u8], element_size: usize) {
    bytes.chunks_exact_mut(element_size).for_each(<[u8]>::reverse);
}
