//! Reading the rows of a panel that one vector has lanes for.
//!
//! It is all inlined, so that little is left of it where the [`Coding`] is a constant.

use std::slice::from_raw_parts;

use super::format::{Coding, UNEVEN_VALUES};
use super::layout::{HALVES, LINE, PANEL, Piece, UNITS, byte_mask};
use crate::simd::{Bits, ByteDot, Products, Vector, VectorF32};

/// The most vectors that a panel's rows take.
pub(super) const MOST_VECTORS: usize = 4;

/// Evaluates `$body` with the instruction set on, in a function of its own for each quantized format, whose [`Coding`] is a
/// constant there. The tests' portable code has one for all, since it is slow to compile.
macro_rules! with_coding {
    ($dot:ident, $format:ident, |$coding:ident| $body:expr) => {
        with_coding!($dot, $format, |$coding| $body, Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS)
    };
    ($dot:ident, $format:ident, |$coding:ident| $body:expr, $($name:ident)*) => {
        if const { <D::Simd as $crate::simd::Simd>::FUSED } {
            match $format {
                $(Format::$name => $dot.vectorize(
                    #[inline(always)]
                    || {
                        let $coding = const { Format::$name.coding().unwrap() };
                        $body
                    },
                ),)*
                _ => unreachable!("floats have no codes"),
            }
        } else {
            let $coding = $format.coding().expect("the format is quantized");
            $body
        }
    };
}
pub(super) use with_coding;

/// A loop over `0..$end`, a constant of at most 8, that is sure to be unrolled. Only so are the places of codes constants.
macro_rules! unrolled {
    ($end:expr, |$index:ident| $body:expr) => {
        unrolled!($end, |$index| $body, 0 1 2 3 4 5 6 7)
    };
    ($end:expr, |$index:ident| $body:expr, $($each:literal)*) => {{$(
        if const { $each < $end } {
            let $index: usize = $each;
            $body
        }
    )*}};
}
pub(super) use unrolled;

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

/// The rows of one step that a vector has lanes for.
#[derive(Clone, Copy)]
pub(super) struct Step<D: ByteDot> {
    dot: D,
    coding: Coding,
    scale: Bits<D>,
    min: Bits<D>,
    field: Bits<D>,
    codes: *const u8,
}

impl<D: ByteDot> Step<D> {
    /// # Safety
    /// `block` must be a whole packed block of this coding, aligned to four bytes, for as long as this is used. It must
    /// have this step, and the vector must lie within the panel.
    #[inline(always)]
    pub unsafe fn new(dot: D, coding: Coding, block: *const u8, step: usize, vector: usize) -> Self {
        let (simd, lanes, first) = (dot.simd(), Bits::<D>::LANES, vector * Bits::<D>::LANES);
        // SAFETY: each part of the block has something for each row.
        unsafe {
            let mins = block.add(if coding.has_min { HALVES } else { 0 });
            let scale = VectorF32::load_f16(simd, from_raw_parts(block.add(2 * first).cast(), lanes));
            let min = VectorF32::load_f16(simd, from_raw_parts(mins.add(2 * first).cast(), lanes));
            let fields = block.add(coding.field_at(step) + first * coding.field_bytes());
            let field = match coding.field_bytes() {
                0 => Vector::zero(simd),
                1 => VectorF32::load_byte_bits(simd, from_raw_parts(fields, lanes)),
                _ => Bits::<D>::load_bf16(simd, from_raw_parts(fields.cast(), lanes)).shift_bits_right(16),
            };
            Step { dot, coding, scale, min, field, codes: block.add(coding.codes_at(step) + 4 * first) }
        }
    }

    /// One for each vector of the panel, and then copies.
    ///
    /// # Safety
    /// As for [`Step::new`].
    #[inline(always)]
    pub unsafe fn each(dot: D, coding: Coding, block: *const u8, step: usize) -> [Self; MOST_VECTORS] {
        // SAFETY: the caller vouches for the block.
        let mut all = [unsafe { Step::new(dot, coding, block, step, 0) }; MOST_VECTORS];
        for (vector, own) in all[..PANEL / Bits::<D>::LANES].iter_mut().enumerate().skip(1) {
            // SAFETY: as above.
            *own = unsafe { Step::new(dot, coding, block, step, vector) };
        }
        all
    }

    #[inline(always)]
    fn splat(self, bits: u32) -> Bits<D> {
        Vector::splat(self.dot.simd(), f32::from_bits(bits))
    }

    #[inline(always)]
    fn number(self, place: usize) -> Bits<D> {
        let bits = self.coding.scale_bits;
        self.field.shift_bits_right((place * bits) as i32) & self.splat((1 << bits) - 1)
    }

    /// What a group's values are multiplied by.
    #[inline(always)]
    pub fn scale(self, group: usize) -> Bits<D> {
        let Step { coding, scale, .. } = self;
        if coding.steps == 1 {
            return scale;
        }
        scale * self.number(group).sub_bits(self.splat(coding.scale_offset.into())).bits_to_float()
    }

    /// What is then added, if the format has it.
    #[inline(always)]
    pub fn least(self, group: usize) -> Bits<D> {
        let Step { coding, min, .. } = self;
        if coding.steps == 1 { min } else { -min * self.number(coding.groups + group).bits_to_float() }
    }

    /// The piece's bits, in their place in the codes.
    #[inline(always)]
    fn piece(self, Piece { line, bits, from, to }: Piece) -> Bits<D> {
        // SAFETY: a step has a line for each bit of a code.
        let word = unsafe { Bits::<D>::read(self.dot.simd(), self.codes.add(usize::from(line) * LINE).cast()) };
        word.shift_bits_right((from - to).into()) & self.splat(byte_mask(bits) << to)
    }

    #[inline(always)]
    fn joined(self, [first, second, third]: [Piece; 3]) -> Bits<D> {
        let mut codes = self.piece(first);
        if second.bits > 0 {
            codes = codes | self.piece(second);
        }
        if third.bits > 0 {
            codes = codes | self.piece(third);
        }
        codes
    }

    /// The values of a unit's four columns.
    #[inline(always)]
    pub fn values(self, unit: usize) -> [Bits<D>; 4] {
        let (Step { dot, coding, .. }, codes) = (self, self.joined(self.coding.pieces(unit)));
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
        let mut pieces = self.coding.pieces(unit);
        if D::PRODUCTS == Products::Paired && self.coding.bits == 8 {
            (pieces[0].bits, pieces[0].from) = (4, if pass == 0 { 4 } else { 0 });
        }
        let codes = self.joined(pieces);
        if self.coding.is_uneven {
            let table = match (D::PRODUCTS, pass) {
                (Products::Paired, 0) => &const { table(0x80, 4, 15) },
                (Products::Paired, _) => &const { table(0x80, 0, 15) },
                (Products::Unsigned, _) => &const { table(0x80, 0, 255) },
                (Products::Signed, _) => &const { table(0, 0, 255) },
            };
            self.dot.look_up(table, codes)
        } else if const { matches!(D::PRODUCTS, Products::Signed) } && self.coding.bits == 8 {
            codes ^ self.splat(0x8080_8080)
        } else {
            codes
        }
    }

    /// What a pass's sum is multiplied by and, with a least weight, what the sum of its activations is.
    #[inline(always)]
    pub fn pass_scales(self, pass: usize) -> [Bits<D>; 2] {
        let (coding, simd) = (self.coding, self.dot.simd());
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
