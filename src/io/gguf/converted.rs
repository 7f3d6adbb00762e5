//! The quantized types that no kernel computes from: what their blocks stand for, and the schemes they become.

use super::lattices;
use crate::{f16, quantized::Scheme};
use std::array::from_fn;

const MOST_WEIGHTS: usize = 256;
/// The fewest neighbours that share a factor.
const GROUP: usize = 16;
/// Twice the value of each 4-bit float.
const DOUBLED_FP4: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "GGUF names them")]
pub(in crate::io) enum Converted {
    IQ1_S,
    IQ1_M,
    IQ2_XXS,
    IQ2_XS,
    IQ2_S,
    IQ3_XXS,
    IQ3_S,
    TQ1_0,
    TQ2_0,
    MXFP4,
    NVFP4,
}

/// A block of any of them. A weight is `scale * factor * value`, and f32 holds both products exactly.
struct Numbers {
    scale: f32,
    factors: [u32; MOST_WEIGHTS / GROUP],
    values: [i8; MOST_WEIGHTS],
}

impl Converted {
    /// The weights and the bytes of a block.
    pub fn block(self) -> (usize, usize) {
        match self {
            Converted::IQ1_S => (256, 50),
            Converted::IQ1_M => (256, 56),
            Converted::IQ2_XXS | Converted::TQ2_0 => (256, 66),
            Converted::IQ2_XS => (256, 74),
            Converted::IQ2_S => (256, 82),
            Converted::IQ3_XXS => (256, 98),
            Converted::IQ3_S => (256, 110),
            Converted::TQ1_0 => (256, 54),
            Converted::MXFP4 => (32, 17),
            Converted::NVFP4 => (64, 36),
        }
    }

    /// The smallest scheme that holds its factors and values, or else Q8_0.
    pub fn scheme(self) -> Scheme {
        match self {
            Converted::TQ1_0 | Converted::TQ2_0 => Scheme::Q2_K,
            Converted::MXFP4 => Scheme::Q5_0,
            Converted::IQ1_S | Converted::IQ1_M | Converted::IQ3_XXS | Converted::IQ3_S => Scheme::Q6_K,
            Converted::IQ2_XXS | Converted::IQ2_XS | Converted::IQ2_S | Converted::NVFP4 => Scheme::Q8_0,
        }
    }

    /// Writes the weights that the blocks stand for.
    pub fn expand(self, blocks: &[u8], weights: &mut [f32]) {
        let (len, bytes) = self.block();
        blocks.chunks(bytes).zip(weights.chunks_mut(len)).for_each(|(block, own)| self.numbers(block).expand(own));
    }

    /// Writes the same weights as blocks of [`Converted::scheme`].
    pub fn convert(self, blocks: &[u8], converted: &mut [u8]) {
        let write = match self.scheme() {
            Scheme::Q2_K => Numbers::write_q2_k,
            Scheme::Q5_0 => Numbers::write_q5_0,
            Scheme::Q6_K => Numbers::write_q6_k,
            _ => Numbers::write_q8_0,
        };
        let blocks = blocks.chunks(self.block().1);
        let targets = converted.chunks_mut(converted.len() / blocks.len());
        blocks.zip(targets).for_each(|(block, target)| write(&self.numbers(block), target));
    }

    fn numbers(self, block: &[u8]) -> Numbers {
        // So many bits, from this bit of the little-endian numbers that start at this byte.
        let bits = |byte: usize, bit: usize, count: usize| {
            let at = byte + bit / 8;
            let pair = [block[at], block.get(at + 1).copied().unwrap_or(0)];
            usize::from(u16::from_le_bytes(pair)) >> (bit % 8) & ((1 << count) - 1)
        };
        let half = |number: usize| f16::from_bits(number as u16).to_f32();
        let odd = |factor: &dyn Fn(usize) -> usize| from_fn(|group| 2 * factor(group) as u32 + 1);
        // The last 4 bits of a word that starts with four sets of 7 signs.
        let after_signs = |word: usize| bits(word, 28, 4);
        let nibble_after = |byte: usize, index: usize| bits(byte, 4 * index, 4);
        let leading = half(bits(0, 0, 16));

        let (scale, factors, values) = match self {
            Converted::IQ1_S => {
                let point = |run| bits(2 + run, 0, 8) | bits(34 + run / 4 * 2, run % 4 * 3, 3) << 8;
                let values = in_runs(&|run| shifted(point(run), bits(34 + run / 4 * 2, 15, 1)));
                (leading / 8.0, odd(&|group| bits(34 + group / 2 * 2, 12, 3)), values)
            }
            Converted::IQ1_M => {
                let scale = (0..4).map(|word| bits(48 + 2 * word, 12, 4) << (4 * word)).sum();
                let point = |run| bits(run, 0, 8) | bits(32, 4 * run, 3) << 8;
                let values = in_runs(&|run| shifted(point(run), bits(32, 4 * run + 3, 1)));
                (half(scale) / 8.0, odd(&|group| bits(48 + group / 4 * 2, group % 4 * 3, 3)), values)
            }
            Converted::IQ2_XXS => {
                let values = in_runs(&|run| {
                    let (at, own) = (2 + run / 4 * 8, run % 4);
                    signed(lattices::IQ2_XXS[bits(at + own, 0, 8)], with_parity(bits(at + 4, 7 * own, 7)))
                });
                (leading / 8.0, odd(&|group| after_signs(6 + group / 2 * 8)), values)
            }
            Converted::IQ2_XS => {
                let values = in_runs(&|run| {
                    signed(lattices::IQ2_XS[bits(2 + 2 * run, 0, 9)], with_parity(bits(2 + 2 * run, 9, 7)))
                });
                (leading / 8.0, odd(&|group| nibble_after(66, group)), values)
            }
            Converted::IQ2_S => {
                let point = |run| lattices::IQ2_S[bits(2 + run, 0, 8) | bits(66, 2 * run, 2) << 8];
                let values = in_runs(&|run| signed(point(run), bits(34 + run, 0, 8)));
                (leading / 8.0, odd(&|group| nibble_after(74, group)), values)
            }
            Converted::IQ3_XXS => {
                let point = |run| paired(run, &|index| lattices::IQ3_XXS[bits(2 + index, 0, 8)]);
                let values = in_runs(&|run| signed(point(run), with_parity(bits(66 + run / 4 * 4, run % 4 * 7, 7))));
                (leading / 2.0, odd(&|group| after_signs(66 + group / 2 * 4)), values)
            }
            Converted::IQ3_S => {
                let point = |index| lattices::IQ3_S[bits(2 + index, 0, 8) | bits(66, index, 1) << 8];
                let values = in_runs(&|run| signed(paired(run, &point), bits(74 + run, 0, 8)));
                (leading, odd(&|group| nibble_after(106, group / 2)), values)
            }
            Converted::TQ1_0 => (half(bits(52, 0, 16)), [1; _], from_fn(|at| ternary_digit(block, at) - 1)),
            Converted::TQ2_0 => {
                let values = from_fn(|at| bits(at / 128 * 32 + at % 32, at / 32 % 4 * 2, 2) as i8 - 1);
                (half(bits(64, 0, 16)), [1; _], values)
            }
            Converted::MXFP4 => {
                // 2 to the power of the byte less 128, which is not a normal f32 for the first two.
                let scale = f64::from_bits((u64::from(block[0]) + 1023 - 128) << 52) as f32;
                (scale, [1; _], doubled_fp4(&block[1..], 16))
            }
            Converted::NVFP4 => {
                let factors = from_fn(|group| block[..4].get(group).map_or(0, |&byte| fp8_in_least_steps(byte)));
                (1.0 / 1024.0, factors, doubled_fp4(&block[4..], 8))
            }
        };
        Numbers { scale, factors, values }
    }
}

/// The values, from each run of eight.
fn in_runs(run: &dyn Fn(usize) -> [i8; 8]) -> [i8; MOST_WEIGHTS] {
    let mut values = [0; MOST_WEIGHTS];
    values.as_chunks_mut().0.iter_mut().enumerate().for_each(|(index, eight)| *eight = run(index));
    values
}

/// A run of eight from two points of four.
fn paired(run: usize, point: &dyn Fn(usize) -> [i8; 4]) -> [i8; 8] {
    let pair = [point(2 * run), point(2 * run + 1)];
    from_fn(|at| pair[at / 4][at % 4])
}

fn signed(magnitudes: [i8; 8], signs: usize) -> [i8; 8] {
    from_fn(|at| if signs >> at & 1 == 1 { -magnitudes[at] } else { magnitudes[at] })
}

/// Seven signs, and an eighth that makes the number of negative ones even.
fn with_parity(signs: usize) -> usize {
    signs | (signs.count_ones() as usize & 1) << 7
}

/// A ternary point that is an eighth up or down, in eighths.
fn shifted(point: usize, is_down: usize) -> [i8; 8] {
    lattices::IQ1[point].map(|value| value + 1 - 2 * is_down as i8)
}

/// Each byte is a fraction in base 3, whose digits belong to weights that are 32, 16 or 4 apart.
fn ternary_digit(block: &[u8], weight: usize) -> i8 {
    let (first_byte, apart, within) = match weight {
        ..160 => (0, 32, weight),
        160..240 => (32, 16, weight - 160),
        _ => (48, 4, weight - 240),
    };
    let fraction = block[first_byte + within % apart].wrapping_mul([1, 3, 9, 27, 81][within / apart]);
    ((u16::from(fraction) * 3) >> 8) as i8
}

/// Each `run` of bytes holds as many values in its low halves, and the next ones in its high halves.
fn doubled_fp4(bytes: &[u8], run: usize) -> [i8; MOST_WEIGHTS] {
    let mut values = [0; MOST_WEIGHTS];
    for (at, byte) in bytes.iter().enumerate() {
        let low = at / run * run + at;
        (values[low], values[low + run]) = (DOUBLED_FP4[usize::from(byte & 15)], DOUBLED_FP4[usize::from(byte >> 4)]);
    }
    values
}

/// A float of 4 bits of exponent and 3 of fraction, in steps of 2⁻⁹. Its NaN counts as zero.
fn fp8_in_least_steps(byte: u8) -> u32 {
    match (byte >> 3 & 15, u32::from(byte & 7)) {
        _ if byte == 0x7f => 0,
        (0, fraction) => fraction,
        (exponent, fraction) => (8 + fraction) << (exponent - 1),
    }
}

impl Numbers {
    fn expand(&self, weights: &mut [f32]) {
        for ((weights, values), &factor) in weights.chunks_mut(GROUP).zip(self.values.chunks(GROUP)).zip(&self.factors)
        {
            let step = self.scale * factor as f32;
            weights.iter_mut().zip(values).for_each(|(weight, &value)| *weight = step * f32::from(value));
        }
    }

    fn scale_bytes(&self) -> [u8; 2] {
        f16::from_f32(self.scale).to_le_bytes()
    }

    /// The values are -1 to 2, and the factors 1. So a weight is `scale * code - scale`.
    fn write_q2_k(&self, block: &mut [u8]) {
        block.fill(0);
        block[..16].fill(0x11);
        for (at, value) in self.values.iter().enumerate() {
            block[16 + at / 128 * 32 + at % 32] |= ((value + 1) as u8) << (at / 32 % 4 * 2);
        }
        block[80..].copy_from_slice([self.scale_bytes(); 2].as_flattened());
    }

    /// The factors are 1.
    fn write_q5_0(&self, block: &mut [u8]) {
        block.fill(0);
        block[..2].copy_from_slice(&self.scale_bytes());
        for (at, value) in self.values[..32].iter().enumerate() {
            let code = (value + 16) as u8;
            block[2 + at / 8] |= (code >> 4) << (at % 8);
            block[6 + at % 16] |= (code & 15) << (at / 16 * 4);
        }
    }

    fn write_q6_k(&self, block: &mut [u8]) {
        block.fill(0);
        for (at, value) in self.values.iter().enumerate() {
            let code = (value + 32) as u8;
            block[at / 128 * 64 + at % 64] |= (code & 15) << (at / 64 % 2 * 4);
            block[128 + at / 128 * 32 + at % 32] |= (code >> 4) << (at / 32 % 4 * 2);
        }
        block[192..208].copy_from_slice(&self.factors.map(|factor| factor as u8));
        block[208..].copy_from_slice(&self.scale_bytes());
    }

    /// This one rounds.
    fn write_q8_0(&self, blocks: &mut [u8]) {
        let mut weights = [0.0; MOST_WEIGHTS];
        self.expand(&mut weights);
        for (block, weights) in blocks.chunks_mut(34).zip(weights.chunks(32)) {
            let largest = weights.iter().map(|weight| weight.abs()).max_by(f32::total_cmp).unwrap_or(0.0);
            // Rounding up keeps the largest weight in range, even where a scale has few bits.
            let nearest = f16::from_f32(largest / 127.0);
            let scale = f16::from_bits(nearest.to_bits() + u16::from(nearest.to_f32() * 127.0 < largest));
            block[..2].copy_from_slice(&scale.to_le_bytes());
            let step = scale.to_f32();
            block[2..].iter_mut().zip(weights).for_each(|(code, weight)| *code = (weight / step).round() as i8 as u8);
        }
    }
}
