//! How packed weights lie in memory, and their way from and to the blocks of a file.
//!
//! A panel is 16 rows, which the lanes of vectors share out, so that no sum ever crosses lanes. It has its blocks in
//! order, and each of these has, for all its rows together:
//!
//! - the f16 scale, and the f16 `min` if there is one;
//! - with 8 steps, a field for each step: the own scale of each of its groups, then any factors of `min`;
//! - each step's codes, as a line for each of a code's bits. A line has a word for each row, and a word's bytes are four
//!   neighbouring columns, which make a unit. The lines hold as many whole units as fit, in order and from the lowest bit
//!   up. The bits that are left at their tops, taken in order, hold the last units.
//!
//! Floats lie column by column. The last panel is filled up with zeros.

use half::f16;

use super::block::Block;
use super::format::{Coding, Format, STEP};

/// The rows of a panel.
pub const PANEL: usize = 16;
/// A word for each row.
pub(super) const LINE: usize = 4 * PANEL;
/// An f16 for each row.
pub(super) const HALVES: usize = 2 * PANEL;
/// The runs of four columns in a step.
pub(super) const UNITS: usize = STEP / 4;

impl Format {
    /// The bytes of a panel of whole blocks.
    pub const fn panel_bytes(self, columns: usize) -> usize {
        match self.coding() {
            Some(coding) => columns / self.block_len() * coding.packed_block_bytes(),
            None => columns * PANEL * self.block_bytes(),
        }
    }
}

impl Coding {
    /// The bytes of one row's field.
    #[inline(always)]
    pub(super) const fn field_bytes(self) -> usize {
        (self.scale_bits * self.groups * (1 + self.has_min as usize)).div_ceil(8)
    }

    #[inline(always)]
    pub(super) const fn field_at(self, step: usize) -> usize {
        HALVES * (1 + self.has_min as usize) + step * PANEL * self.field_bytes()
    }

    #[inline(always)]
    pub(super) const fn codes_at(self, step: usize) -> usize {
        self.field_at(self.steps) + step * self.bits * LINE
    }

    #[inline(always)]
    pub(super) const fn packed_block_bytes(self) -> usize {
        self.codes_at(self.steps)
    }

    /// Where a unit's codes lie. Pieces that are not needed have no bits.
    #[inline(always)]
    pub(super) fn pieces(self, unit: usize) -> [Piece; 3] {
        const ALL: [[[Piece; 3]; UNITS]; 9] = {
            let (mut all, mut case) = ([[[Piece::NONE; 3]; UNITS]; 9], 2 * UNITS);
            while case < 9 * UNITS {
                if case / UNITS != 7 {
                    all[case / UNITS][case % UNITS] = Piece::of((case / UNITS) as u8, (case % UNITS) as u8);
                }
                case += 1;
            }
            all
        };
        ALL[self.bits][unit]
    }
}

/// Some neighbouring bits of a unit's codes.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub line: u8,
    pub bits: u8,
    /// Its lowest bit, in the line's bytes and in the codes.
    pub from: u8,
    pub to: u8,
}

impl Piece {
    const NONE: Piece = Piece { line: 0, bits: 0, from: 0, to: 0 };

    const fn of(bits: u8, unit: u8) -> [Piece; 3] {
        let (whole, spare, mut pieces) = (8 / bits, 8 % bits, [Piece::NONE; 3]);
        if unit < whole * bits {
            pieces[0] = Piece { line: unit / whole, bits, from: unit % whole * bits, to: 0 };
            return pieces;
        }
        let (mut to, mut index) = (0, 0);
        while to < bits {
            let place = (unit - whole * bits) * bits + to;
            let left = spare - place % spare;
            let taken = if left < bits - to { left } else { bits - to };
            pieces[index] = Piece { line: place / spare, bits: taken, from: 8 - left, to };
            (to, index) = (to + taken, index + 1);
        }
        pieces
    }
}

/// The lowest `bits` of each byte.
#[inline(always)]
pub(super) const fn byte_mask(bits: u8) -> u32 {
    ((1 << bits) - 1) * 0x0101_0101
}

/// Fills a panel with up to 16 rows of blocks. It stops at a block whose scales are not finite, and gives its row and
/// its first column.
pub(super) fn pack(format: Format, columns: usize, rows: &[u8], panel: &mut [u8]) -> Result<(), [usize; 2]> {
    let (block_bytes, mut block) = (format.block_bytes(), Block::ZERO);
    let row_bytes = columns / format.block_len() * block_bytes;
    if rows.len() < PANEL * row_bytes {
        panel.fill(0);
    }
    for (row, blocks) in rows.chunks_exact(row_bytes).enumerate() {
        let Some(coding) = format.coding() else {
            for (weight, column) in blocks.chunks_exact(block_bytes).zip(panel.chunks_exact_mut(PANEL * block_bytes)) {
                copy_little_endian(weight, &mut column[row * block_bytes..]);
            }
            continue;
        };
        let targets = panel.chunks_exact_mut(coding.packed_block_bytes());
        for (index, (bytes, target)) in blocks.chunks_exact(block_bytes).zip(targets).enumerate() {
            block.read(format, coding, bytes);
            if !block.scale.is_finite() || !block.min.is_finite() {
                return Err([row, index * format.block_len()]);
            }
            put(coding, &block, row, target);
        }
    }
    Ok(())
}

/// Undoes [`pack`].
pub(super) fn unpack(format: Format, columns: usize, panel: &[u8], rows: &mut [u8]) {
    let block_bytes = format.block_bytes();
    for (row, blocks) in rows.chunks_exact_mut(columns / format.block_len() * block_bytes).enumerate() {
        let sources = panel.chunks_exact(format.panel_bytes(format.block_len()));
        for (bytes, source) in blocks.chunks_exact_mut(block_bytes).zip(sources) {
            match format.coding() {
                Some(coding) => take(coding, source, row).write(format, coding, bytes),
                None => copy_little_endian(&source[row * block_bytes..][..block_bytes], bytes),
            }
        }
    }
}

/// Copies a float between a file's order of bytes and the processor's.
#[inline(always)]
fn copy_little_endian(source: &[u8], target: &mut [u8]) {
    match *source {
        [a, b] => target[..2].copy_from_slice(&u16::from_le_bytes([a, b]).to_ne_bytes()),
        [a, b, c, d] => target[..4].copy_from_slice(&u32::from_le_bytes([a, b, c, d]).to_ne_bytes()),
        _ => unreachable!("a float has two bytes or four"),
    }
}

fn put(coding: Coding, block: &Block, row: usize, target: &mut [u8]) {
    target[2 * row..][..2].copy_from_slice(&block.scale.to_ne_bytes());
    if coding.has_min {
        target[HALVES + 2 * row..][..2].copy_from_slice(&block.min.to_ne_bytes());
    }
    for (step, codes) in block.codes.as_chunks::<STEP>().0[..coding.steps].iter().enumerate() {
        let groups = step * coding.groups..(step + 1) * coding.groups;
        let mins = if coding.has_min { &block.mins[groups.clone()] } else { &[] };
        let numbers = block.scales[groups].iter().chain(mins);
        let field = numbers.rev().fold(0, |field, &number| field << coding.scale_bits | u16::from(number));
        match coding.field_bytes() {
            0 => {}
            1 => target[coding.field_at(step) + row] = field as u8,
            _ => target[coding.field_at(step) + 2 * row..][..2].copy_from_slice(&field.to_ne_bytes()),
        }
        let (units, mut words) = (codes.as_chunks::<4>().0, [0; UNITS]);
        for (unit, &codes) in units.iter().enumerate() {
            for Piece { line, bits, from, to } in coding.pieces(unit).into_iter().take_while(|piece| piece.bits > 0) {
                words[usize::from(line)] |= (u32::from_le_bytes(codes) >> to & byte_mask(bits)) << from;
            }
        }
        for (line, word) in words[..coding.bits].iter().enumerate() {
            target[coding.codes_at(step) + line * LINE + 4 * row..][..4].copy_from_slice(&word.to_ne_bytes());
        }
    }
}

fn take(coding: Coding, source: &[u8], row: usize) -> Block {
    let half = |at: usize| u16::from_ne_bytes([source[at + 2 * row], source[at + 2 * row + 1]]);
    let min = f16::from_bits(if coding.has_min { half(HALVES) } else { 0 });
    let mut block = Block { scale: f16::from_bits(half(0)), min, ..Block::ZERO };
    for step in 0..coding.steps {
        let field = match coding.field_bytes() {
            0 => 0,
            1 => source[coding.field_at(step) + row].into(),
            _ => u32::from(half(coding.field_at(step))),
        };
        let number = |place: usize| (field >> (place * coding.scale_bits) & ((1 << coding.scale_bits) - 1)) as u8;
        for group in 0..coding.groups {
            block.scales[step * coding.groups + group] = number(group);
            block.mins[step * coding.groups + group] = number(coding.groups + group);
        }
        let (words, mut units) = (source[coding.codes_at(step)..].as_chunks::<4>().0, [0; UNITS]);
        for (unit, codes) in units.iter_mut().enumerate() {
            for Piece { line, bits, from, to } in coding.pieces(unit) {
                *codes |= (u32::from_ne_bytes(words[usize::from(line) * PANEL + row]) >> from & byte_mask(bits)) << to;
            }
        }
        block.codes[step * STEP..][..STEP].copy_from_slice(units.map(u32::to_le_bytes).as_flattened());
    }
    block
}
