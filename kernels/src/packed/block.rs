//! A quantized block as files hold it.

use half::f16;

use super::format::{Coding, Format, MOST_STEPS, STEP};

const MOST_GROUPS: usize = 2 * MOST_STEPS;
/// Flips a signed byte into one that counts from -128.
const SIGN: u8 = 0x80;

/// A block's numbers, one to a byte. Each counts up from the least that it can be: see [`Coding`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Block {
    pub scale: f16,
    pub min: f16,
    /// Each group's own scale.
    pub scales: [u8; MOST_GROUPS],
    /// Each group's own factor of `min`.
    pub mins: [u8; MOST_GROUPS],
    pub codes: [u8; MOST_STEPS * STEP],
}

/// Some bits of each of a list of numbers. `run` neighbours take as many bytes, and the next ones the bits above theirs.
#[derive(Clone, Copy)]
struct Plane {
    at: usize,
    bits: usize,
    run: usize,
}

/// Where the parts of a block lie. Planes go from the lowest bits up.
struct Places {
    scale: usize,
    min: usize,
    codes: &'static [Plane],
    scales: Scales,
}

enum Scales {
    /// The groups' scales, and after them any factors of `min`.
    In(&'static [Plane]),
    /// Eight of each, in the twelve bytes after `min`. The first four have bytes of their own, whose spare bits go to the others.
    Folded,
}

impl Format {
    fn places(self) -> Places {
        macro_rules! planes {
            ($(($at:expr, $bits:expr, $run:expr)),*) => { &[$(Plane { at: $at, bits: $bits, run: $run }),*] };
        }
        let none = Scales::In(&[]);
        let (scale, min, codes, scales): (_, _, &[Plane], _) = match self {
            Format::Q4_0 | Format::IQ4_NL => (0, 0, planes![(2, 4, 16)], none),
            Format::Q4_1 => (0, 2, planes![(4, 4, 16)], none),
            Format::Q5_0 => (0, 0, planes![(6, 4, 16), (2, 1, 1)], none),
            Format::Q5_1 => (0, 2, planes![(8, 4, 16), (4, 1, 1)], none),
            Format::Q8_0 => (0, 0, planes![(2, 8, 32)], none),
            Format::Q2_K => (80, 82, planes![(16, 2, 32)], Scales::In(planes![(0, 4, 16)])),
            Format::Q3_K => (108, 0, planes![(32, 2, 32), (0, 1, 32)], Scales::In(planes![(96, 4, 8), (104, 2, 4)])),
            Format::Q4_K => (0, 2, planes![(16, 4, 32)], Scales::Folded),
            Format::Q5_K => (0, 2, planes![(48, 4, 32), (16, 1, 32)], Scales::Folded),
            Format::Q6_K => (208, 0, planes![(0, 4, 64), (128, 2, 32)], Scales::In(planes![(192, 8, 16)])),
            Format::IQ4_XS => (0, 0, planes![(8, 4, 16)], Scales::In(planes![(4, 4, 1), (2, 2, 1)])),
            Format::F16 | Format::BF16 | Format::F32 => unreachable!("floats have no blocks"),
        };
        Places { scale, min, codes, scales }
    }
}

impl Block {
    pub const ZERO: Block = Block {
        scale: f16::ZERO,
        min: f16::ZERO,
        scales: [0; MOST_GROUPS],
        mins: [0; MOST_GROUPS],
        codes: [0; MOST_STEPS * STEP],
    };

    /// Takes the numbers that `format` has from one of its blocks.
    pub fn read(&mut self, format: Format, coding: Coding, bytes: &[u8]) {
        let (places, groups) = (format.places(), coding.steps * coding.groups);
        let half = |at: usize| f16::from_le_bytes([bytes[at], bytes[at + 1]]);
        (self.scale, self.min) = (half(places.scale), if coding.has_min { half(places.min) } else { f16::ZERO });
        read_planes(places.codes, bytes, &mut self.codes[..coding.steps * STEP]);
        match places.scales {
            Scales::In([]) => {}
            Scales::In(planes) => {
                let mut both = [0; 2 * MOST_GROUPS];
                read_planes(planes, bytes, &mut both[..groups << usize::from(coding.has_min)]);
                self.scales.copy_from_slice(&both[..MOST_GROUPS]);
                self.mins.copy_from_slice(&both[MOST_GROUPS..]);
            }
            Scales::Folded => {
                for group in 0..4 {
                    let [scale, min, low] = [4, 8, 12].map(|at| bytes[at + group]);
                    (self.scales[group], self.scales[group + 4]) = (scale & 63, low & 15 | (scale >> 6) << 4);
                    (self.mins[group], self.mins[group + 4]) = (min & 63, low >> 4 | (min >> 6) << 4);
                }
            }
        }
    }

    /// Undoes [`Block::read`].
    pub fn write(&self, format: Format, coding: Coding, bytes: &mut [u8]) {
        let (places, groups) = (format.places(), coding.steps * coding.groups);
        bytes.fill(0);
        bytes[places.scale..][..2].copy_from_slice(&self.scale.to_le_bytes());
        if coding.has_min {
            bytes[places.min..][..2].copy_from_slice(&self.min.to_le_bytes());
        }
        write_planes(places.codes, &self.codes[..coding.steps * STEP], bytes);
        match places.scales {
            Scales::In(planes) => {
                let both = [self.scales, self.mins];
                write_planes(planes, &both.as_flattened()[..groups << usize::from(coding.has_min)], bytes);
            }
            Scales::Folded => {
                for group in 0..4 {
                    let (scale, min) = (self.scales[group + 4], self.mins[group + 4]);
                    bytes[4 + group] = self.scales[group] | (scale >> 4) << 6;
                    bytes[8 + group] = self.mins[group] | (min >> 4) << 6;
                    bytes[12 + group] = scale & 15 | min << 4;
                }
            }
        }
    }
}

impl Plane {
    /// Where the bits of each run start: the byte, and the bit in it.
    fn runs(self) -> impl Iterator<Item = (usize, usize)> {
        (0..).map(move |run| (self.at + run * self.bits / 8 * self.run, run * self.bits % 8))
    }

    /// The bits of a number that it holds, and those that it flips. Whole bytes are signed.
    fn masks(self) -> (u8, u8) {
        (u8::MAX >> (8 - self.bits), if self.bits == 8 { SIGN } else { 0 })
    }
}

fn read_planes(planes: &[Plane], bytes: &[u8], numbers: &mut [u8]) {
    numbers.fill(0);
    let mut lowest = 0;
    for &plane in planes {
        let (mask, flip) = plane.masks();
        if let (1, 1) = (plane.bits, plane.run) {
            for (eight, &byte) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(&bytes[plane.at..]) {
                *eight = (u64::from_le_bytes(*eight) | spread(byte) << lowest).to_le_bytes();
            }
        } else {
            for (run, (at, shift)) in numbers.chunks_mut(plane.run).zip(plane.runs()) {
                for (number, byte) in run.iter_mut().zip(&bytes[at..]) {
                    *number |= ((byte ^ flip) >> shift & mask) << lowest;
                }
            }
        }
        lowest += plane.bits;
    }
}

fn write_planes(planes: &[Plane], numbers: &[u8], bytes: &mut [u8]) {
    let mut lowest = 0;
    for &plane in planes {
        let (mask, flip) = plane.masks();
        for (run, (at, shift)) in numbers.chunks(plane.run).zip(plane.runs()) {
            for (number, byte) in run.iter().zip(&mut bytes[at..]) {
                *byte |= ((number ^ flip) >> lowest & mask) << shift;
            }
        }
        lowest += plane.bits;
    }
}

/// Each bit as a byte.
fn spread(bits: u8) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let apart = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
    (apart + 0x7f * ONES) >> 7 & ONES
}
