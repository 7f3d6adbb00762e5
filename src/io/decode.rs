//! Turning a stream of stored elements into a tensor, with no other copy of them in memory.

use super::error::{Cause, refuse};
use super::stored::{self, Encoding, StoredType};
use crate::{Cpu, DType, Device, DynTensor, Element, Result, bf16, f16};
use bytemuck::Pod;
use std::io::Read;

/// How many bytes of narrow integers are widened at a time.
const CHUNK_BYTES: usize = 16 << 10;

/// The logical values, contiguous and on [`Cpu`].
pub(super) fn tensor(source: &mut dyn Read, encoding: &Encoding) -> Result<DynTensor, Cause> {
    if let StoredType::Blocks(blocks) = encoding.element {
        return blocks.floats(source, &encoding.shape);
    }
    let dtype = encoding.element.dtype()?;
    let mut shape = encoding.shape.clone();
    if encoding.column_major {
        shape.reverse();
    }
    // Any byte but zero is true, as in NumPy and PyTorch, whereas a tensor holds only 0 and 1.
    let held = if dtype == DType::Bool { DType::U8 } else { dtype.real() };
    let parts: &[usize] = if dtype.is_complex() { &[2] } else { &[] };
    let mut values = DynTensor::unfilled(&[&shape, parts].concat(), held, &Cpu.to_any())?;
    fill(&mut values, source, encoding)?;
    values = if dtype.is_complex() { values.view_as_complex()?.contiguous() } else { values.to_dtype(dtype) }?;
    if encoding.column_major {
        values = values.permute(&(0..shape.len() as isize).rev().collect::<Vec<_>>())?.contiguous()?;
    }
    values.eval()?;
    Ok(values)
}

fn fill(values: &mut DynTensor, source: &mut dyn Read, encoding: &Encoding) -> Result<(), Cause> {
    let size = match encoding.element {
        StoredType::Native(dtype) => dtype.real().size_in_bytes(),
        ref other => other.size().unwrap_or(1),
    };
    let mut read = |bytes: &mut [u8]| -> Result<(), Cause> {
        source.read_exact(bytes)?;
        if encoding.big_endian != cfg!(target_endian = "big") {
            stored::swap_bytes(bytes, size);
        }
        Ok(())
    };
    match encoding.element {
        StoredType::I8 => widen(values, read, |element| i8::from_ne_bytes(element).into()),
        StoredType::I16 => widen(values, read, |element| i16::from_ne_bytes(element).into()),
        StoredType::U16 => widen(values, read, |element| u16::from_ne_bytes(element).into()),
        StoredType::U64 => {
            read(bytes_of(values)?)?;
            match values.as_slice::<i64>()?.iter().find(|value| value.is_negative()).map(|value| value.cast_unsigned())
            {
                Some(value) => refuse!("the u64 value {value} does not fit in i64, the widest integer of dimwise"),
                None => Ok(()),
            }
        }
        _ => read(bytes_of(values)?),
    }
}

fn widen<const N: usize>(
    values: &mut DynTensor,
    mut read: impl FnMut(&mut [u8]) -> Result<(), Cause>,
    widened: impl Fn([u8; N]) -> i32,
) -> Result<(), Cause> {
    let mut buffer = [0; CHUNK_BYTES];
    for chunk in values.as_mut_slice::<i32>()?.chunks_mut(CHUNK_BYTES / N) {
        let narrow = &mut buffer[..chunk.len() * N];
        read(narrow)?;
        chunk.iter_mut().zip(narrow.as_chunks().0).for_each(|(value, &element)| *value = widened(element));
    }
    Ok(())
}

/// The memory of a tensor of numbers.
fn bytes_of(values: &mut DynTensor) -> Result<&mut [u8]> {
    fn cast<T: Element + Pod>(values: &mut DynTensor) -> Result<&mut [u8]> {
        values.as_mut_slice::<T>().map(bytemuck::cast_slice_mut)
    }
    match values.dtype() {
        DType::F64 | DType::C128 => cast::<f64>(values),
        DType::F32 | DType::C64 => cast::<f32>(values),
        DType::F16 => cast::<f16>(values),
        DType::BF16 => cast::<bf16>(values),
        DType::I64 => cast::<i64>(values),
        DType::I32 => cast::<i32>(values),
        DType::U32 => cast::<u32>(values),
        DType::U8 | DType::Bool => cast::<u8>(values),
    }
}
