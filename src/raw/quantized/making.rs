//! Making quantized weights: from floats, and from what a file holds.

use super::packed::{Packed, row_bytes};
use super::scheme::{Form, Scheme};
use super::uniform::Parts;
use super::{DynQuantized, Held};
use crate::{
    backend::{Cpu, Device, Meta},
    base::{Class, DType, Error, Result, ShapeText, bail, ensure, error},
    raw::{DynTensor, op},
};
use dimwise_kernels::packed::Format;
use std::ops::Range;

impl DynQuantized {
    /// Finds the values that stand for `weights`. See [`Quantized::new`](crate::Quantized::new).
    ///
    /// # Errors
    /// If `weights` is not `Float`, is empty or has an element that the scheme cannot hold, or a row is not whole blocks.
    #[track_caller]
    pub fn new(weights: &DynTensor, scheme: Scheme) -> Result<DynQuantized> {
        DynQuantized::with_importance(weights, scheme, None)
    }

    /// As [`DynQuantized::new`], with less error in the columns that matter more.
    ///
    /// `importance` has a number for each column, such as the mean square of the activations that it will meet. A uniform
    /// scheme has no choice to make, and so no use for it.
    ///
    /// ```
    /// # use dimwise::{prelude::*, quantized::DynQuantized};
    /// let weights = Float::randn((Dyn(64), Dyn(32)), &mut Rng::new(0), &Cpu).into_dyn();
    /// let importance = Vec::from_iter((0..32).map(|column| if column == 0 { 1e3 } else { 1.0 }));
    /// let error = |importance| -> dimwise::Result<f32> {
    ///     let quantized = DynQuantized::with_importance(&weights, Scheme::Q4_1, importance)?;
    ///     quantized.dequantize()?.sub(&weights)?.narrow(1, 0, 1)?.abs()?.sum_all()?.item()
    /// };
    /// assert!(error(Some(&importance))? < 0.5 * error(None)?);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`DynQuantized::new`], and if `importance` has another length, or a number that is negative or not finite.
    #[track_caller]
    pub fn with_importance(weights: &DynTensor, scheme: Scheme, importance: Option<&[f32]>) -> Result<DynQuantized> {
        op("quantize", || {
            weights.require("the weights", &[Class::Float])?;
            let (shape, matrix_shape) = (weights.shape(), scheme.matrix_shape(weights.shape())?);
            let held = match scheme.form {
                Form::Uniform(uniform) => {
                    require_importance(importance, matrix_shape[1])?;
                    let single = weights.detach().to_dtype(DType::F32)?;
                    if let Some(weight) = weights.first_where(&single.isfinite()?.bitwise_not()?)? {
                        bail!(Value, "each weight must be finite in f32, but there is {weight}");
                    }
                    Held::Uniform(Parts::of(&single.reshaped(&matrix_shape)?, uniform)?)
                }
                Form::Packed(format) if Meta::from_any(weights.device()).is_some() => {
                    Held::Packed(Packed::on_meta(format, matrix_shape)?)
                }
                Form::Packed(format) => {
                    let matrix = weights.detach().reshaped(&matrix_shape)?;
                    let rows = &mut |rows: Range<usize>| Ok(matrix.narrowed(0, rows.start, rows.len()));
                    Held::Packed(searched(format, matrix_shape, importance, rows)?.to(weights.device())?)
                }
            };
            let quantized = DynQuantized { scheme, shape: shape.into(), held };
            // A fault must not pass for a result, since the caller is about to drop the original.
            quantized.eval()?;
            Ok(quantized)
        })
    }

    /// As [`DynQuantized::with_importance`], on [`Cpu`], for weights that need never all be in memory.
    ///
    /// `read` gives a matrix of the rows that it is asked for, which come in order. A uniform scheme asks for all at once.
    ///
    /// ```
    /// # use dimwise::{prelude::*, quantized::DynQuantized};
    /// let weights = DynQuantized::from_rows(Scheme::Q8_0, &[1000, 64], None, &mut |rows| {
    ///     DynTensor::full(&[rows.len(), 64], 127.0, F32, &Cpu)
    /// })?;
    /// assert_eq!(weights.dequantize()?.amin_all()?.item::<f32>()?, 127.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`DynQuantized::with_importance`], and if `read` fails or gives another shape.
    #[track_caller]
    pub fn from_rows(
        scheme: Scheme,
        shape: &[usize],
        importance: Option<&[f32]>,
        read: &mut dyn FnMut(Range<usize>) -> Result<DynTensor>,
    ) -> Result<DynQuantized> {
        op("quantize", || {
            let matrix_shape @ [rows, columns] = scheme.matrix_shape(shape)?;
            let checked = &mut |rows: Range<usize>| {
                let found = read(rows.clone())?;
                found.require("the weights", &[Class::Float])?;
                let is_right = found.shape() == [rows.len(), columns];
                ensure!(is_right, Shape, "the rows {rows:?} of {columns} columns came as {}", found.describe());
                Ok(found)
            };
            let Form::Packed(format) = scheme.form else {
                return DynQuantized::with_importance(
                    &checked(0..rows)?.to(&Cpu)?.reshaped(shape)?,
                    scheme,
                    importance,
                );
            };
            let held = Held::Packed(searched(format, matrix_shape, importance, checked)?);
            Ok(DynQuantized { scheme, shape: shape.into(), held })
        })
    }

    /// Weights on [`Cpu`], from blocks as a GGUF file holds them.
    ///
    /// `read` fills the bytes with the blocks of the rows that it is asked for, which come in order.
    ///
    /// ```
    /// # use dimwise::{f16, prelude::*, quantized::DynQuantized};
    /// let weights = DynQuantized::from_blocks(Scheme::Q8_0, &[32], &mut |_, bytes| {
    ///     bytes.fill(3);
    ///     bytes[..2].copy_from_slice(&f16::from_f32(0.5).to_le_bytes());
    ///     Ok(())
    /// })?;
    /// assert_eq!(weights.dequantize()?.to_vec::<f32>()?, [1.5; 32]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the scheme is uniform, a row is not whole blocks, `read` fails, or a scale is not finite.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the arguments from the reader")]
    pub fn from_blocks(
        scheme: Scheme,
        shape: &[usize],
        read: &mut dyn FnMut(Range<usize>, &mut [u8]) -> Result<()>,
    ) -> Result<DynQuantized> {
        op("from_blocks", || {
            let Form::Packed(format) = scheme.form else { bail!(Value, "{scheme} is not stored as blocks") };
            let held = Held::Packed(Packed::written_by(format, scheme.matrix_shape(shape)?, read)?);
            Ok(DynQuantized { scheme, shape: shape.into(), held })
        })
    }

    /// Undoes [`DynQuantized::stored_parts`]. The weights are on the device of the parts.
    ///
    /// ```
    /// # use dimwise::{prelude::*, quantized::DynQuantized};
    /// let values = DynTensor::from_slice(&[126_u8, 129], &[1, 2], &Cpu)?;
    /// let weight = DynQuantized::from_parts(Scheme::Q8, &[2], &[values, tensor![[0.5]].into_dyn()])?;
    /// assert_eq!(weight.dequantize()?.to_vec::<f32>()?, [-1.0, 0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a part is missing, extra, on another device or of the wrong type or shape, a scale is not finite, or a zero
    /// point is too large for the bits.
    #[track_caller]
    pub fn from_parts(scheme: Scheme, shape: &[usize], parts: &[DynTensor]) -> Result<DynQuantized> {
        op("from_parts", || {
            let matrix_shape @ [rows, columns] = scheme.matrix_shape(shape)?;
            let require = |role: &str, part: &DynTensor, dtype: DType, sizes: [usize; 2]| {
                let (whole, wanted) = (ShapeText::unnamed(shape), ShapeText::unnamed(&sizes));
                ensure!(
                    part.dtype() == dtype && part.shape() == sizes,
                    Shape,
                    "the {role} of {whole} as {scheme} must be {dtype} {wanted}, but they are {} {}",
                    part.dtype(),
                    part.describe()
                );
                part.require_device_of(&parts[0])
            };
            let held = match (scheme.form, parts) {
                (Form::Uniform(uniform), [values, scales] | [values, scales, _]) => {
                    Held::Uniform(Parts::checked(uniform, matrix_shape, [values, scales], parts.get(2), &require)?)
                }
                (Form::Packed(format), [blocks]) => {
                    require("blocks", blocks, DType::U8, [rows, row_bytes(format, columns)])?;
                    Held::Packed(packed_from(format, matrix_shape, blocks)?)
                }
                (Form::Uniform(_), _) => return Err(miscounted(scheme, "values, scales and any zero points", parts)),
                (Form::Packed(_), _) => return Err(miscounted(scheme, "one tensor of blocks", parts)),
            };
            Ok(DynQuantized { scheme, shape: shape.into(), held })
        })
    }
}

fn miscounted(scheme: Scheme, wanted: &str, parts: &[DynTensor]) -> Error {
    error!(Value, "{scheme} is stored as {wanted}, but there are {} parts", parts.len())
}

fn packed_from(format: Format, shape: [usize; 2], blocks: &DynTensor) -> Result<Packed> {
    if Meta::from_any(blocks.device()).is_some() {
        return Packed::on_meta(format, shape);
    }
    let on_host = blocks.to(&Cpu)?.row_major()?;
    let packed = Packed::written_by(format, shape, &mut |rows, bytes| {
        bytes.copy_from_slice(on_host.narrowed(0, rows.start, rows.len()).as_slice()?);
        Ok(())
    });
    packed?.to(blocks.device())
}

fn searched(
    format: Format,
    shape @ [_, columns]: [usize; 2],
    importance: Option<&[f32]>,
    read: &mut dyn FnMut(Range<usize>) -> Result<DynTensor>,
) -> Result<Packed> {
    require_importance(importance, columns)?;
    let largest = format.largest_weight();
    Packed::written_by(format, shape, &mut |rows, blocks| {
        let weights = read(rows.clone())?.detach().to(&Cpu)?.to_dtype(DType::F32)?.row_major()?;
        let weights = weights.as_slice::<f32>()?;
        if !weights.iter().fold(true, |all, weight| all & (weight.abs() <= largest)) {
            let at = weights.iter().take_while(|weight| weight.abs() <= largest).count();
            let (weight, index) = (weights[at], [rows.start + at / columns, at % columns]);
            bail!(Value, "{format:?} holds finite weights up to {largest:e}, but there is {weight} at {index:?}");
        }
        format.quantize(weights, importance, blocks);
        Ok(())
    })
}

fn require_importance(importance: Option<&[f32]>, columns: usize) -> Result<()> {
    let Some(importance) = importance else { return Ok(()) };
    let count = importance.len();
    ensure!(count == columns, Shape, "the weights have {columns} columns, but the importance has {count}");
    match importance.iter().position(|it| !(0.0..f32::INFINITY).contains(it)) {
        Some(at) => {
            bail!(Value, "an importance must be finite and not negative, but there is {} at [{at}]", importance[at])
        }
        None => Ok(()),
    }
}
