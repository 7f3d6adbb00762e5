//! Weights that are frozen in fewer bytes, or laid out for many products.

mod making;
mod ops;
mod packed;
mod scheme;
mod uniform;

pub use scheme::{Bits, Granularity, Mapping, Scheme};

use super::{DynTensor, op};
use crate::{
    backend::{AnyDevice, Device},
    base::{Result, Shape, ShapeText, bail},
};
use packed::Packed;
use std::fmt;
use uniform::Parts;

/// A [`Quantized`](crate::Quantized) whose shape and device are known at run time only.
///
/// Its stored parts are matrices, with a row for each position of the leading axes.
///
/// ```
/// # use dimwise::{prelude::*, quantized::DynQuantized};
/// let weight = DynQuantized::new(tensor![[0.0, 1.0, 15.0]].as_dyn(), Scheme::Q4)?;
/// assert_eq!((weight.shape(), weight.scheme(), weight.size_in_bytes()), (&[1, 3][..], Scheme::Q4, 7));
/// assert_eq!(weight.values()?.to_vec::<u8>()?, [0, 1, 15]);
/// assert_eq!(weight.stored_values().to_vec::<u8>()?, [0x10, 0x0f]);
/// assert_eq!((weight.scales().item::<f32>()?, weight.zero_points().unwrap().item::<u8>()?), (1.0, 0));
/// assert_eq!(weight.dequantize()?.to_vec::<f32>()?, [0.0, 1.0, 15.0]);
/// assert_eq!(weight.to(&Meta)?.device(), &Meta.to_any());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
pub struct DynQuantized {
    scheme: Scheme,
    shape: Shape,
    held: Held,
}

#[derive(Clone)]
enum Held {
    Uniform(Parts),
    Packed(Packed),
}

impl DynQuantized {
    /// The weights that the values stand for, in f32.
    #[track_caller]
    pub fn dequantize(&self) -> Result<DynTensor> {
        op("dequantize", || {
            let matrix = match &self.held {
                Held::Uniform(parts) => parts.dequantized(),
                Held::Packed(packed) => packed.dequantized(0..packed.shape[0]),
            };
            matrix?.reshaped(&self.shape)
        })
    }

    /// How the weights were quantized.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The sizes of the weights' axes.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The shape as messages write it.
    pub fn shape_text(&self) -> impl fmt::Display {
        ShapeText::unnamed(&self.shape)
    }

    /// Where the weights are.
    pub fn device(&self) -> &AnyDevice {
        self.tensors()[0].expect("the first is always there").device()
    }

    /// What a file holds. In a uniform scheme that is the values, the scales and any zero points. In one of GGUF's it is
    /// a new u8 tensor on [`Cpu`](crate::Cpu), with the blocks of each row.
    ///
    /// ```
    /// # use dimwise::{prelude::*, quantized::DynQuantized};
    /// let weight = DynQuantized::new(Float::ones((Dyn(3), Dyn(64)), &Cpu).as_dyn(), Scheme::Q4_0)?;
    /// assert_eq!(weight.stored_parts()?[0].shape(), [3, 2 * 18]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If blocks cannot be read, as on `Meta`, or there is no memory for them.
    #[track_caller]
    pub fn stored_parts(&self) -> Result<Vec<DynTensor>> {
        match &self.held {
            Held::Uniform(_) => Ok(self.tensors().into_iter().flatten().cloned().collect()),
            Held::Packed(packed) => op("stored_parts", || Ok(vec![packed.blocks()?])),
        }
    }

    /// One u8 for each weight, in the weights' shape.
    ///
    /// # Errors
    /// If the scheme is not uniform. [`Self::stored_values`], [`Self::scales`] and [`Self::zero_points`] then panic.
    #[track_caller]
    pub fn values(&self) -> Result<DynTensor> {
        op("values", || self.parts()?.unpacked()?.reshaped(&self.shape))
    }

    /// The u8 values as they lie in memory and in files. With 4 bits, a row has half as many, rounded up.
    #[track_caller]
    pub fn stored_values(&self) -> &DynTensor {
        &self.uniform("stored_values").values
    }

    /// The f32 scales, of shape `(1, 1)`, `(rows, 1)` or `(rows, blocks)` by the [`Granularity`].
    #[track_caller]
    pub fn scales(&self) -> &DynTensor {
        &self.uniform("scales").scales
    }

    /// The u8 zero points of an affine scheme, one for each scale.
    #[track_caller]
    pub fn zero_points(&self) -> Option<&DynTensor> {
        self.uniform("zero_points").zero_points.as_ref()
    }

    /// The bytes that the weights take in memory.
    pub fn size_in_bytes(&self) -> usize {
        self.tensors().into_iter().flatten().map(|part| part.numel() * part.dtype().size_in_bytes()).sum()
    }

    /// The same weights on `device`.
    ///
    /// # Errors
    /// As for [`DynTensor::to`].
    #[track_caller]
    pub fn to(&self, device: &impl Device) -> Result<DynQuantized> {
        let held = op("to", || match &self.held {
            Held::Uniform(parts) => parts.with_each(|part| part.to(device)).map(Held::Uniform),
            Held::Packed(packed) => packed.to(&device.to_any()).map(Held::Packed),
        })?;
        Ok(DynQuantized { scheme: self.scheme, shape: self.shape.clone(), held })
    }

    /// Computes the parts now, so that no later failure can take them away.
    pub(crate) fn eval(&self) -> Result<()> {
        DynTensor::eval_all(&Vec::from_iter(self.tensors().into_iter().flatten()))
    }

    /// The operands that a product takes after its activations.
    fn tensors(&self) -> [Option<&DynTensor>; 3] {
        match &self.held {
            Held::Uniform(parts) => [Some(&parts.values), Some(&parts.scales), parts.zero_points.as_ref()],
            Held::Packed(packed) => [Some(&packed.bytes), None, None],
        }
    }

    fn parts(&self) -> Result<&Parts> {
        let Held::Uniform(parts) = &self.held else {
            bail!(
                Value,
                "only a uniform scheme has them, and this is {}. Use `dequantize` or `stored_parts`",
                self.scheme
            )
        };
        Ok(parts)
    }

    #[track_caller]
    fn uniform(&self, method: &str) -> &Parts {
        match self.parts() {
            Ok(parts) => parts,
            Err(error) => panic!("{method}: {error}"),
        }
    }
}

impl fmt::Debug for DynQuantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantized({}, {})", self.shape_text(), self.scheme)
    }
}
