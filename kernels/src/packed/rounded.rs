//! Activations in 8 bits, with a scale for each step.

use bytemuck::{Pod, Zeroable};

use super::decode::Passes;
use super::format::{Coding, STEP};
use super::layout::UNITS;
use crate::simd::{Bits, ByteDot, Products, Vector};

const GREATEST_CODE: f32 = 127.0;
/// Smaller activations get the scale of this one, whose inverse is finite.
const LEAST_RANGE: f32 = 1e-35;
/// Adding it rounds to the nearest integer, and leaves that plus 128 in the lowest byte.
const ROUNDER: f32 = 12_582_912.0 + 128.0;

/// One step of one row. Its words are held as floats, since vectors are made of those.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Rounded {
    /// The signed codes of each unit.
    pub units: [f32; UNITS],
    /// What each pass's sums start from.
    pub starts: [f32; 2],
    /// The sum of what each pass's codes stand for.
    pub sums: [f32; 2],
    pub scale: f32,
}

// SAFETY: it is floats with no padding.
unsafe impl Zeroable for Rounded {}
// SAFETY: as above.
unsafe impl Pod for Rounded {}

/// Writes each step of `row` to every `stride`th place of `target`. A step that is not finite gets a scale of NaN.
#[inline(always)]
pub(super) fn round_row<D: ByteDot>(dot: D, coding: Coding, row: &[f32], target: &mut [Rounded], stride: usize) {
    let centres = [0, 1].map(|pass| i32::from(coding.centre(D::PRODUCTS, pass)));
    let in_halves = coding.passes(D::PRODUCTS) == Passes::Halves;
    for (step, target) in row.as_chunks::<STEP>().0.iter().zip(target.iter_mut().step_by(stride)) {
        // As bits, NaN is above every number.
        let mut greatest = 0;
        for value in step {
            greatest = greatest.max(value.to_bits() << 1);
        }
        let greatest = f32::from_bits(greatest >> 1);
        let range = if greatest.is_finite() { greatest.max(LEAST_RANGE) } else { f32::NAN };
        let (mut bytes, mut shifted) = ([0; STEP], [0.0; STEP]);
        let [inverse, rounder] = [GREATEST_CODE / range, ROUNDER].map(|value| Bits::<D>::splat(dot.simd(), value));
        for start in (0..STEP).step_by(Bits::<D>::LANES) {
            (Bits::<D>::load(dot.simd(), &step[start..]) * inverse + rounder).store(&mut shifted[start..]);
        }
        for (byte, value) in bytes.iter_mut().zip(shifted) {
            *byte = value.to_bits() as u8;
        }
        target.scale = range / GREATEST_CODE;
        for (unit, bytes) in target.units.iter_mut().zip(bytes.as_chunks().0) {
            *unit = f32::from_bits(u32::from_le_bytes(*bytes) ^ 0x8080_8080);
        }
        let (first, second) = (pair_sums(&bytes[..STEP / 2]), pair_sums(&bytes[STEP / 2..]));
        let passes = if in_halves { [first, second] } else { [[first[0] + second[0], first[1] + second[1]]; 2] };
        for (pass, [low, high]) in passes.into_iter().enumerate() {
            let [low_start, high_start] = [-centres[pass] * low, -centres[pass] * high];
            let start = match D::PRODUCTS {
                Products::Paired => low_start & 0xffff | high_start << 16,
                Products::Unsigned | Products::Signed => low_start + high_start,
            };
            target.starts[pass] = f32::from_bits(start.cast_unsigned());
            target.sums[pass] = (low + high) as f32 * target.scale;
        }
    }
}

/// Of 16 codes that count from -128, the sum of the first two of each unit, and that of the others.
#[inline(always)]
fn pair_sums(bytes: &[u8]) -> [i32; 2] {
    const EVEN: u64 = 0x00ff_00ff_00ff_00ff;
    let mut sums = 0;
    for &eight in bytes.as_chunks().0 {
        let word = u64::from_le_bytes(eight);
        sums += (word & EVEN) + (word >> 8 & EVEN);
    }
    sums += sums >> 32;
    [i32::from(sums as u16) - 8 * 128, i32::from((sums >> 16) as u16) - 8 * 128]
}
