//! The same values, laid out in memory in five ways.

use dimwise::{AnyDevice, DType, DynTensor, Element, Result, SliceEntry};

#[derive(Clone, Copy, Debug)]
pub enum Arrangement {
    Contiguous,
    AxesReversed,
    EverySecond,
    Offset,
    NegativeStrides,
}

impl Arrangement {
    pub const ALL: [Arrangement; 5] =
        [Self::Contiguous, Self::AxesReversed, Self::EverySecond, Self::Offset, Self::NegativeStrides];

    /// `filler` goes in the gaps of the buffer, where no op should look.
    pub fn tensor<T: Element>(
        self,
        values: &[T],
        filler: T,
        shape: &[usize],
        dtype: DType,
        device: &AnyDevice,
    ) -> Result<DynTensor> {
        let buffer = |values: &[T], shape: &[usize]| DynTensor::from_slice(values, shape, device)?.to_dtype(dtype);
        match self {
            Self::Contiguous => buffer(values, shape),
            Self::AxesReversed => {
                let order: Vec<isize> = (0..shape.len() as isize).rev().collect();
                buffer(values, shape)?.permute(&order)?.contiguous()?.permute(&order)
            }
            Self::EverySecond => {
                let spaced: Vec<T> = values.iter().flat_map(|&value| [value, filler]).collect();
                buffer(&spaced, &[shape, &[2]].concat())?.slice(&[SliceEntry::Ellipsis, 0.into()])
            }
            Self::Offset => {
                let padding = vec![filler; values.len()];
                buffer(&[&padding, values, &padding].concat(), &[&[3], shape].concat())?.slice(&[1.into()])
            }
            Self::NegativeStrides => {
                let reversed: Vec<T> = values.iter().rev().copied().collect();
                let backwards = SliceEntry::Range { start: None, end: None, step: -1 };
                buffer(&reversed, shape)?.slice(&vec![backwards; shape.len()])
            }
        }
    }
}
