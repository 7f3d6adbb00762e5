//! Reading the rows of a panel that one vector has lanes for.
//!
//! It is all inlined, so that little is left of it where the [`Coding`] is a constant.

use std::slice::from_raw_parts;

use super::format::{Coding, UNEVEN_VALUES};
use super::layout::{HALVES, LINE, UNITS, byte_mask};
use crate::simd::{Bits, ByteDot, Products, Vector, VectorF32};

/// The most vectors that a panel's rows take.
pub(super) const MOST_VECTORS: usize = 4;

/// How a step's codes meet the activations on one instruction set: in one pass or two, each with a sum and a scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passes {
    Whole,
    /// A pass for each group.
    Halves,
    /// 16-bit sums cannot hold products of whole bytes, so the high four bits have a pass, and then the low ones.
    Digits,
}

impl Passes {
    #[inline(always)]
    pub const fn count(self) -> usize {
        if matches!(self, Passes::Whole) { 1 } else { 2 }
    }

    /// The units that a pass takes.
    #[inline(always)]
    pub const fn units(self, pass: usize) -> std::ops::Range<usize> {
        if matches!(self, Passes::Halves) { pass * UNITS / 2..(pass + 1) * UNITS / 2 } else { 0..UNITS }
    }
}

impl Coding {
    #[inline(always)]
    const fn has_byte_values(self) -> bool {
        self.bits == 8 || self.is_uneven
    }

    #[inline(always)]
    pub(super) const fn passes(self, products: Products) -> Passes {
        match (self.groups, self.has_byte_values(), products) {
            (2, ..) => Passes::Halves,
            (_, true, Products::Paired) => Passes::Digits,
            _ => Passes::Whole,
        }
    }

    /// What a pass takes off each of its [`Step::factors`]. A sum starts from that, times the activations.
    ///
    /// It keeps 16-bit sums in range: they may wrap on the way, but 16 products of at most 16 by 127 fit, as do 8 of 32.
    #[inline(always)]
    pub(super) const fn centre(self, products: Products, pass: usize) -> u8 {
        match (self.has_byte_values(), products) {
            (true, Products::Paired) => [8, 0][pass],
            (true, Products::Unsigned) => 128,
            (true, Products::Signed) => 0,
            (false, _) if self.bits == 5 => 16,
            (false, _) => self.offset,
        }
    }
}

/// [`UNEVEN_VALUES`], with these bits flipped, and then shifted and masked.
const fn table(flip: u8, shift: u8, mask: u8) -> [u8; 16] {
    let (mut table, mut code) = ([0; 16], 0);
    while code < 16 {
        table[code] = (UNEVEN_VALUES[code].cast_unsigned() ^ flip) >> shift & mask;
        code += 1;
    }
    table
}

/// Some rows of one block.
#[derive(Clone, Copy)]
pub(super) struct Rows<D: ByteDot> {
    dot: D,
    coding: Coding,
    block: *const u8,
    first: usize,
    scale: Bits<D>,
    min: Bits<D>,
}

/// Some rows of one step.
#[derive(Clone, Copy)]
pub(super) struct Step<D: ByteDot> {
    rows: Rows<D>,
    codes: *const u8,
    field: Bits<D>,
}

impl<D: ByteDot> Rows<D> {
    /// The rows that the vector at this place has.
    ///
    /// # Safety
    /// `block` must be a whole packed block of this coding, aligned to four bytes, for as long as this is used. The
    /// vector must lie within the panel.
    #[inline(always)]
    pub unsafe fn new(dot: D, coding: Coding, block: *const u8, vector: usize) -> Self {
        let (lanes, first) = (Bits::<D>::LANES, vector * Bits::<D>::LANES);
        // SAFETY: the block starts with a scale for each row, which its `min` follows.
        let (scales, mins) = unsafe {
            let mins = block.add(if coding.has_min { HALVES } else { 0 });
            (from_raw_parts(block.add(2 * first).cast(), lanes), from_raw_parts(mins.add(2 * first).cast(), lanes))
        };
        let (scale, min) = (VectorF32::load_f16(dot.simd(), scales), VectorF32::load_f16(dot.simd(), mins));
        Rows { dot, coding, block, first, scale, min }
    }

    /// # Safety
    /// The block must have this step.
    #[inline(always)]
    pub unsafe fn step(self, step: usize) -> Step<D> {
        let (Rows { coding, block, first, .. }, simd, lanes) = (self, self.dot.simd(), Bits::<D>::LANES);
        // SAFETY: the step has a field and codes for each row.
        unsafe {
            let fields = block.add(coding.field_at(step) + first * coding.field_bytes());
            let field = match coding.field_bytes() {
                0 => Vector::zero(simd),
                1 => VectorF32::load_byte_bits(simd, from_raw_parts(fields, lanes)),
                _ => Bits::<D>::load_bf16(simd, from_raw_parts(fields.cast(), lanes)).shift_bits_right(16),
            };
            Step { rows: self, codes: block.add(coding.codes_at(step) + 4 * first), field }
        }
    }
}

impl<D: ByteDot> Step<D> {
    #[inline(always)]
    fn splat(self, bits: u32) -> Bits<D> {
        Vector::splat(self.rows.dot.simd(), f32::from_bits(bits))
    }

    #[inline(always)]
    fn number(self, place: usize) -> Bits<D> {
        let bits = self.rows.coding.scale_bits;
        self.field.shift_bits_right((place * bits) as i32) & self.splat((1 << bits) - 1)
    }

    /// What a group's values are multiplied by.
    #[inline(always)]
    pub fn scale(self, group: usize) -> Bits<D> {
        let Rows { coding, scale, .. } = self.rows;
        if coding.steps == 1 {
            return scale;
        }
        scale * self.number(group).sub_bits(self.splat(coding.scale_offset.into())).bits_to_float()
    }

    /// What is then added, if the format has it.
    #[inline(always)]
    pub fn least(self, group: usize) -> Bits<D> {
        let Rows { coding, min, .. } = self.rows;
        if coding.steps == 1 { min } else { -min * self.number(coding.groups + group).bits_to_float() }
    }

    /// The bits of a unit's codes from `lowest` on, in their place.
    #[inline(always)]
    fn plane(self, unit: usize, lowest: usize, bits: usize) -> Bits<D> {
        let (line, from) = (lowest + unit % UNITS * bits / 8, unit * bits % 8);
        // SAFETY: a step has a line for each bit of a code.
        let word = unsafe { Bits::<D>::read(self.rows.dot.simd(), self.codes.add(line * LINE).cast()) };
        let moved = if from < lowest {
            word.shift_bits_left((lowest - from) as i32)
        } else {
            word.shift_bits_right((from - lowest) as i32)
        };
        moved & self.splat(byte_mask(bits) << lowest)
    }

    #[inline(always)]
    fn codes(self, unit: usize) -> Bits<D> {
        let (bits, low) = (self.rows.coding.bits, self.rows.coding.low_bits());
        if bits == low {
            self.plane(unit, 0, low)
        } else {
            self.plane(unit, 0, low) | self.plane(unit, low, bits - low)
        }
    }

    /// The values of a unit's four columns.
    #[inline(always)]
    pub fn values(self, unit: usize) -> [Bits<D>; 4] {
        let (Rows { dot, coding, .. }, codes) = (self.rows, self.codes(unit));
        let (codes, offset) = if coding.is_uneven {
            (dot.look_up(&const { table(0x80, 0, 255) }, codes), 128)
        } else {
            (codes, coding.offset)
        };
        let mut values = [codes; 4];
        for (column, value) in values.iter_mut().enumerate() {
            let code = codes.shift_bits_right(8 * column as i32) & self.splat(255);
            *value = code.sub_bits(self.splat(offset.into())).bits_to_float();
        }
        values
    }

    /// What a pass gives [`ByteDot::dot`] for a unit.
    #[inline(always)]
    pub fn factors(self, pass: usize, unit: usize) -> Bits<D> {
        let (Rows { dot, coding, .. }, codes) = (self.rows, self.codes(unit));
        match (D::PRODUCTS, pass) {
            (Products::Paired, 0) if coding.is_uneven => dot.look_up(&const { table(0x80, 4, 15) }, codes),
            (Products::Paired, _) if coding.is_uneven => dot.look_up(&const { table(0x80, 0, 15) }, codes),
            (Products::Unsigned, _) if coding.is_uneven => dot.look_up(&const { table(0x80, 0, 255) }, codes),
            (Products::Signed, _) if coding.is_uneven => dot.look_up(&const { table(0, 0, 255) }, codes),
            (Products::Paired, 0) if coding.bits == 8 => codes.shift_bits_right(4) & self.splat(byte_mask(4)),
            (Products::Paired, _) if coding.bits == 8 => codes & self.splat(byte_mask(4)),
            (Products::Signed, _) if coding.bits == 8 => codes ^ self.splat(0x8080_8080),
            _ => codes,
        }
    }

    /// What a pass's sum is multiplied by and, with a least weight, what the sum of its activations is.
    #[inline(always)]
    pub fn pass_scales(self, pass: usize) -> [Bits<D>; 2] {
        let (coding, simd) = (self.rows.coding, self.rows.dot.simd());
        let passes = coding.passes(D::PRODUCTS);
        let group = if passes == Passes::Halves { pass } else { 0 };
        let scale = self.scale(group);
        match coding.centre(D::PRODUCTS, pass) {
            _ if passes == Passes::Digits && pass == 0 => [scale * Vector::splat(simd, 16.0), scale],
            _ if !coding.has_min => [scale; 2],
            0 => [scale, self.least(group)],
            centre => [scale, scale.mul_add(Vector::splat(simd, centre.into()), self.least(group))],
        }
    }
}
