//! The tensors that hold a matrix in a uniform scheme, and the composites that make and expand them.

use super::scheme::{Bits, Granularity, Mapping, Uniform};
use crate::{
    base::{DType, Result, bail},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, PadMode, map},
};

/// Refuses a part, named by its role, unless it has this type and this shape.
type Require<'a> = dyn Fn(&str, &DynTensor, DType, [usize; 2]) -> Result<()> + 'a;

/// The operands of [`Packing::Uniform`](crate::backend::Packing::Uniform), which describes them.
#[derive(Clone)]
pub(super) struct Parts {
    pub bits: Bits,
    pub columns: usize,
    pub block: usize,
    pub values: DynTensor,
    pub scales: DynTensor,
    pub zero_points: Option<DynTensor>,
}

impl Parts {
    /// Rounds each element of a finite f32 matrix to the nearest value that stands for a finite weight.
    pub fn of(matrix: &DynTensor, scheme: Uniform) -> Result<Parts> {
        let (bits, columns) = (scheme.bits, matrix.shape()[1]);
        let block = scheme.block(columns)?;
        // The padding changes no range, since every range holds zero.
        let blocks = in_blocks(matrix, block)?;
        let axes: &[isize] = if scheme.granularity == Granularity::PerTensor { &[0, 1, 2] } else { &[2] };
        let (low, high) = (blocks.amin_keep(axes)?.clamp_max(0.0)?, blocks.amax_keep(axes)?.clamp_min(0.0)?);
        let scales = match scheme.mapping {
            Mapping::Symmetric => high.maximum(low.neg()?)?.div(bits.middle() as f64 - 1.0)?,
            // Dividing first keeps the widest ranges from overflowing.
            Mapping::Affine => high.div(bits.highest() as f64)?.sub(low.div(bits.highest() as f64)?)?,
        };
        let scales = scales.clamp_min(f32::MIN_POSITIVE)?;
        let zero_points = (scheme.mapping == Mapping::Affine)
            .then(|| nearest_values(&low.neg()?, &scales, 0.into(), bits))
            .transpose()?;
        let values = nearest_values(&blocks, &scales, or_middle(zero_points.as_ref(), bits), bits)?;
        let values = without_blocks(&values, columns)?;
        Ok(Parts {
            bits,
            columns,
            block,
            values: if bits == Bits::Four { pack(&values)? } else { values }.row_major()?,
            scales: scales.squeezed(&[2])?.row_major()?,
            zero_points: zero_points.map(|zero_points| zero_points.squeezed(&[2])?.row_major()).transpose()?,
        })
    }

    /// Takes parts that were made elsewhere.
    pub fn checked(
        scheme: Uniform,
        [rows, columns]: [usize; 2],
        [values, scales]: [&DynTensor; 2],
        zero_points: Option<&DynTensor>,
        require: &Require,
    ) -> Result<Parts> {
        let (bits, block) = (scheme.bits, scheme.block(columns)?);
        require("values", values, DType::U8, [rows, columns.div_ceil(8 / bits as usize)])?;
        let groups = [if scheme.granularity == Granularity::PerTensor { 1 } else { rows }, columns.div_ceil(block)];
        require("scales", scales, DType::F32, groups)?;
        if let Some(scale) = scales.first_where(&scales.isfinite()?.bitwise_not()?)? {
            bail!(Value, "each scale must be finite, but there is {scale}");
        }
        match (scheme.mapping, zero_points) {
            (Mapping::Symmetric, None) => {}
            (Mapping::Symmetric, Some(_)) => bail!(Value, "{scheme} has no zero points, but some were given"),
            (Mapping::Affine, None) => bail!(Value, "{scheme} needs zero points, but none were given"),
            (Mapping::Affine, Some(zero_points)) => {
                require("zero points", zero_points, DType::U8, groups)?;
                if let Some(zero_point) = zero_points.first_where(&zero_points.gt(bits.highest())?)? {
                    bail!(Value, "each zero point must be at most {}, but there is {zero_point}", bits.highest());
                }
            }
        }
        let (values, scales, zero_points) = (values.clone(), scales.detach(), zero_points.cloned());
        Parts { bits, columns, block, values, scales, zero_points }.with_each(DynTensor::row_major)
    }

    pub fn rows(&self) -> usize {
        self.values.shape()[0]
    }

    /// The same matrix with `change` applied to each tensor.
    pub fn with_each(&self, change: impl Fn(&DynTensor) -> Result<DynTensor>) -> Result<Parts> {
        let zero_points = self.zero_points.as_ref().map(&change).transpose()?;
        Ok(Parts { values: change(&self.values)?, scales: change(&self.scales)?, zero_points, ..*self })
    }

    /// The rows that `pick` takes from a matrix.
    pub fn picked(&self, pick: impl Fn(&DynTensor) -> Result<DynTensor>) -> Result<Parts> {
        self.with_each(|part| pick(&part.expanded(&[self.rows(), part.shape()[1]])?))
    }

    /// One u8 for each weight.
    pub fn unpacked(&self) -> Result<DynTensor> {
        if self.bits != Bits::Four {
            return Ok(self.values.clone());
        }
        let halves = [self.values.bitwise_and(15)?, self.values.floor_divide(16)?];
        without_blocks(&DynTensor::stack(&halves.each_ref(), 2)?, self.columns)
    }

    /// The weights, in f32.
    pub fn dequantized(&self) -> Result<DynTensor> {
        let zero_points = self.zero_points.as_ref().map(|zero_points| zero_points.unsqueezed(2)).transpose()?;
        let weight = composite!(Float, |scale, value: Int, zero_point: Int| {
            (value.cast(DType::F32) - zero_point.cast(DType::F32)) * scale
        });
        let (scales, values) = (self.scales.unsqueezed(2)?, in_blocks(&self.unpacked()?, self.block)?);
        let weights = map(weight, [scales.into(), values.into(), or_middle(zero_points.as_ref(), self.bits)])?;
        without_blocks(&weights, self.columns)
    }
}

fn or_middle(zero_points: Option<&DynTensor>, bits: Bits) -> Operand<'_> {
    zero_points.map_or_else(|| bits.middle().into(), Operand::from)
}

fn nearest_values(weights: &DynTensor, scales: &DynTensor, zero_points: Operand, bits: Bits) -> Result<DynTensor> {
    let nearest = composite!(Float, |weight, scale, zero_point: Int, highest| {
        let steps = (weight / scale).round();
        // Near the end of f32, the nearest value may lie beyond it.
        let steps = (steps * scale).abs().eq(f64::INFINITY).select(steps - steps.sign(), steps);
        (steps + zero_point.cast(DType::F32)).max(0.0).min(highest).cast(DType::U8)
    });
    let operands = &mut [weights.into(), scales.into(), zero_points, (bits.highest() as f64).into()];
    Elementwise::new(nearest, operands)?.storing(DType::U8).run()
}

fn pack(values: &DynTensor) -> Result<DynTensor> {
    let pairs = in_blocks(values, 2)?;
    pairs.narrowed(2, 0, 1).add_scaled(pairs.narrowed(2, 1, 1), 16)?.squeezed(&[2])
}

/// `(rows, columns)` as `(rows, blocks, block)`, with zeros after a last block that is short.
fn in_blocks(matrix: &DynTensor, block: usize) -> Result<DynTensor> {
    let (rows, columns) = (matrix.shape()[0], matrix.shape()[1]);
    let shape = [rows, columns.div_ceil(block), block];
    match columns.next_multiple_of(block) - columns {
        0 => matrix.reshaped(&shape),
        missing => matrix.pad(&[(1, 0, missing as isize)], PadMode::Zeros)?.reshaped(&shape),
    }
}

/// Undoes [`in_blocks`].
fn without_blocks(blocks: &DynTensor, columns: usize) -> Result<DynTensor> {
    Ok(blocks.flatten(1, 2)?.narrowed(1, 0, columns))
}
