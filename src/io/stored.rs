//! A tensor as it lies in a file, and its way from and to memory.

use super::error::{Cause, explained, quoted, refuse, require};
use super::{mapped::MappedFile, npz};
use crate::{AnyDevice, DType, DynTensor, Error, ErrorKind, Result};
use std::{borrow::Cow, collections::BTreeMap, ops::Range, sync::Arc};

/// The most axes that a stored tensor may have, as in NumPy.
const MOST_AXES: usize = 64;

pub(super) type Metadata = BTreeMap<String, String>;

/// What a file lists. No values have been read.
#[derive(Default)]
pub(super) struct Contents {
    pub tensors: BTreeMap<String, StoredTensor>,
    pub metadata: Metadata,
}

/// A tensor whose place and size have been checked against its file.
pub(super) struct StoredTensor {
    pub file: Arc<MappedFile>,
    pub place: Place,
    pub encoding: Encoding,
}

pub(super) enum Place {
    Plain(Range<usize>),
    Zipped { member: npz::Member, header_len: usize },
}

/// How a run of bytes is to be understood.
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
    /// The other tensors of its file can still be read.
    Unsupported(String),
}

impl StoredType {
    /// The type in memory.
    pub fn dtype(&self) -> Result<DType, Cause> {
        Ok(match self {
            StoredType::Native(dtype) => *dtype,
            StoredType::I8 | StoredType::I16 | StoredType::U16 => DType::I32,
            StoredType::U64 => DType::I64,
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
            StoredType::Unsupported(_) => None,
        }
    }

    /// Elements in native byte order as those of [`StoredType::dtype`].
    fn widen<'a>(&self, bytes: Cow<'a, [u8]>) -> Result<Cow<'a, [u8]>, Cause> {
        fn to_i32<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> i32) -> Cow<'static, [u8]> {
            bytes.as_chunks().0.iter().flat_map(|&element| value(element).to_ne_bytes()).collect()
        }
        Ok(match self {
            StoredType::I8 => to_i32(&bytes, |element| i8::from_ne_bytes(element).into()),
            StoredType::I16 => to_i32(&bytes, |element| i16::from_ne_bytes(element).into()),
            StoredType::U16 => to_i32(&bytes, |element| u16::from_ne_bytes(element).into()),
            StoredType::U64 => {
                let mut values = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
                if let Some(value) = values.find(|&value| i64::try_from(value).is_err()) {
                    refuse!("the u64 value {value} does not fit in i64, the widest integer of dimwise");
                }
                bytes
            }
            StoredType::Native(_) | StoredType::Unsupported(_) => bytes,
        })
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
    /// Whether reading the values can still find fault with the file, as a checksum or a value out of range can.
    pub fn has_unchecked_values(&self) -> bool {
        matches!(self.place, Place::Zipped { .. }) || !self.encoding.element.dtype().is_ok_and(DType::is_float)
    }

    pub fn error(&self, name: &str, cause: impl Into<Cause>) -> Error {
        explained(format_args!("cannot read {} from {}", quoted(name), self.file.path.display()), cause)
    }

    pub fn read(&self, device: &AnyDevice) -> Result<DynTensor, Cause> {
        let Encoding { element, shape, big_endian, column_major } = &self.encoding;
        let dtype = element.dtype()?;
        let mut bytes = match &self.place {
            Place::Plain(range) => Cow::Borrowed(&self.file.bytes[range.clone()]),
            Place::Zipped { member, header_len } => member.read(&self.file.bytes, *header_len)?,
        };
        if *big_endian != cfg!(target_endian = "big") {
            swap_bytes(bytes.to_mut(), element.size().unwrap_or(1));
        }
        let bytes = element.widen(bytes)?;
        let upload = |shape: &[usize]| match DynTensor::from_bytes(&bytes, shape, dtype, device) {
            Err(error) if error.kind() == ErrorKind::Value => Err(Error::new(ErrorKind::Io, error.to_string())),
            outcome => outcome,
        };
        if !column_major {
            return Ok(upload(shape)?);
        }
        let reversed: Vec<usize> = shape.iter().rev().copied().collect();
        let order: Vec<isize> = (0..shape.len() as isize).rev().collect();
        Ok(upload(&reversed)?.permute(&order)?.contiguous()?)
    }
}

/// The logical values in row-major order, whatever the tensor's strides.
pub(super) fn little_endian_bytes(tensor: &DynTensor) -> Result<Vec<u8>> {
    let mut bytes = tensor.to_bytes()?;
    if cfg!(target_endian = "big") {
        swap_bytes(&mut bytes, tensor.dtype().size_in_bytes());
    }
    Ok(bytes)
}

pub(super) fn byte_len(tensor: &DynTensor) -> usize {
    tensor.numel().saturating_mul(tensor.dtype().size_in_bytes())
}

fn swap_bytes(bytes: &mut [u8], element_size: usize) {
    bytes.chunks_exact_mut(element_size).for_each(<[u8]>::reverse);
}
