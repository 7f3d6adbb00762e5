//! Rounding the scales to what a block can store.

use half::f16;

use super::groups::{Fit, Groups, LANES, LARGEST_HALF, LEAST_DETERMINANT, Lanes, Outcome, each, keep_better, rounded};
use super::search::spanning;
use crate::packed::block::Block;
use crate::packed::format::{Coding, UNEVEN_VALUES};

/// Added to a number, these make it round down and up.
const NEIGHBOURS: [f32; 2] = [-0.499, 0.499];
/// The code of each uneven value, at that value's byte.
const UNEVEN_CODES: [u8; 256] = {
    let (mut codes, mut code) = ([0; 256], 0);
    while code < UNEVEN_VALUES.len() {
        codes[UNEVEN_VALUES[code].cast_unsigned() as usize] = code as u8;
        code += 1;
    }
    codes
};

/// A fit as the product of two.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    /// The block's numbers, which f16 can hold, in the lane of each of its groups.
    shared: Fit,
    /// Each group's own whole factors. They are one where a block is one group.
    own: Fit,
}

/// The stored numbers near `ideal` with the least error. The values of `groups` are then theirs.
pub(super) fn nearest(groups: &mut Groups, ideal: &Fit) -> Stored {
    let stored = if groups.coding.steps == 1 { halves(groups, ideal) } else { factored(groups, ideal) };
    groups.try_fit(&stored.fit());
    stored
}

fn halves(groups: &mut Groups, ideal: &Fit) -> Stored {
    // Rounding can spoil the ideal, above all where f16 is subnormal. A scale that spans all the weights then does better.
    let plain = spanning(groups, [0.0, groups.coding.ends()[1]]);
    let mut shared = Fit { scale: plain.scale.map(outer_half), least: plain.least.map(nearest_half) };
    let mut error = groups.try_fit(&shared).error;
    let searched = Fit { scale: ideal.scale.map(nearest_half), least: ideal.least.map(nearest_half) };
    keep_better(&mut shared, &mut error, &searched, &groups.try_fit(&searched).error);
    Stored { shared, own: Fit { scale: [1.0; LANES], least: [1.0; LANES] } }
}

fn factored(groups: &mut Groups, ideal: &Fit) -> Stored {
    let (coding, count) = (groups.coding, groups.coding.steps * groups.coding.groups);
    let [fewest, most] = own_bounds(coding);
    let mut shared = Fit::default();
    for first in (0..LANES).step_by(count) {
        let furthest =
            |all: &Lanes| all[first..][..count].iter().fold(0.0_f32, |a, &b| if b.abs() > a.abs() { b } else { a });
        let end = if coding.has_min { most } else { fewest };
        shared.scale[first..][..count].fill(outer_half(furthest(&ideal.scale) / end));
        shared.least[first..][..count].fill(outer_half(furthest(&ideal.least) / most));
    }
    let (mut best, first_error) = with_factors(groups, shared, ideal);
    let outcome = groups.try_fit(&best.fit());
    let (second, second_error) = with_factors(groups, refitted(groups, &best, &outcome), &outcome.refit);
    // The groups of a block change together, or not at all.
    let by_block = |errors: &Lanes| each(|lane| errors[lane / count * count..][..count].iter().sum());
    keep_better(&mut best.shared, &mut by_block(&first_error), &second.shared, &by_block(&second_error));
    keep_better(&mut best.own, &mut by_block(&first_error), &second.own, &by_block(&second_error));
    best
}

/// Tries the factors on either side of those that `ideal` asks for.
fn with_factors(groups: &mut Groups, shared: Fit, ideal: &Fit) -> (Stored, Lanes) {
    let ([fewest, most], [bottom, top]) = (own_bounds(groups.coding), groups.coding.ends());
    let factor = |wanted: f32, unit: f32, offset: f32| {
        if unit == 0.0 { 0.0 } else { rounded((wanted / unit + offset).clamp(fewest, most)) }
    };
    let least_offsets: &[f32] = if groups.coding.has_min { &NEIGHBOURS } else { &[0.0] };
    let (mut best, mut error) = (Fit::default(), [f32::INFINITY; LANES]);
    for offset in NEIGHBOURS {
        let scale = each(|lane| factor(ideal.scale[lane], shared.scale[lane], offset));
        // The least weight makes up for the change of scale, so that the middle value stays where it was.
        let change = |lane: usize| scale[lane] * shared.scale[lane] - ideal.scale[lane];
        let wanted = each(|lane| ideal.least[lane] - change(lane) * (bottom + top) / 2.0);
        for &offset in least_offsets {
            let own = Fit { scale, least: each(|lane| factor(wanted[lane], shared.least[lane], offset)) };
            keep_better(&mut best, &mut error, &own, &groups.try_fit(&Stored { shared, own }.fit()).error);
        }
    }
    (Stored { shared, own: best }, error)
}

/// The best numbers for each block by least squares, if its factors and values stay.
fn refitted(groups: &Groups, Stored { shared, own }: &Stored, outcome: &Outcome) -> Fit {
    let (count, mut refit) = (groups.coding.steps * groups.coding.groups, *shared);
    for first in (0..LANES).step_by(count) {
        let sum = |term: &dyn Fn(usize) -> f32| (first..first + count).map(term).sum::<f32>();
        let scales = sum(&|lane| own.scale[lane] * own.scale[lane] * outcome.squared_values[lane]);
        let leasts = sum(&|lane| own.least[lane] * own.least[lane] * groups.total_importance[lane]);
        let both = sum(&|lane| own.scale[lane] * own.least[lane] * outcome.values[lane]);
        let scale_pull = sum(&|lane| own.scale[lane] * outcome.misses_by_values[lane]);
        let least_pull = sum(&|lane| own.least[lane] * outcome.misses[lane]);
        let determinant = scales * leasts - both * both;
        let is_sound = determinant > LEAST_DETERMINANT * scales * leasts;
        let shift = if is_sound { (least_pull * scales - scale_pull * both) / determinant } else { 0.0 };
        let growth = (scale_pull - shift * both) / scales.max(f32::MIN_POSITIVE);
        refit.scale[first..][..count].fill(nearest_half(shared.scale[first] + growth));
        refit.least[first..][..count].fill(nearest_half(shared.least[first] + shift));
    }
    refit
}

impl Stored {
    fn fit(&self) -> Fit {
        let Stored { shared, own } = self;
        Fit {
            scale: each(|lane| shared.scale[lane] * own.scale[lane]),
            least: each(|lane| shared.least[lane] * own.least[lane]),
        }
    }

    /// One of the blocks that `groups` holds.
    pub fn block(&self, groups: &Groups, index: usize) -> Block {
        let (coding, count, mut block) = (groups.coding, groups.coding.steps * groups.coding.groups, Block::ZERO);
        let (first, sign) = (index * count, if coding.steps == 1 { 1.0 } else { -1.0 });
        // Adding zero leaves no negative zero.
        block.scale = f16::from_f32(self.shared.scale[first] + 0.0);
        block.min = f16::from_f32(sign * self.shared.least[first] + 0.0);
        for (group, codes) in block.codes.chunks_mut(groups.len()).take(count).enumerate() {
            block.scales[group] = (self.own.scale[first + group] + f32::from(coding.scale_offset)) as u8;
            block.mins[group] = self.own.least[first + group] as u8;
            for (code, values) in codes.iter_mut().zip(&groups.values) {
                let byte = (values[first + group] as i32 as u8).wrapping_add(coding.offset);
                *code = if coding.is_uneven { UNEVEN_CODES[usize::from(byte)] } else { byte };
            }
        }
        block
    }
}

/// The least and the greatest factor that a group can have.
fn own_bounds(coding: Coding) -> [f32; 2] {
    [0, (1 << coding.scale_bits) - 1].map(|stored: i32| (stored - i32::from(coding.scale_offset)) as f32)
}

fn nearest_half(number: f32) -> f32 {
    f16::from_f32(number.clamp(-LARGEST_HALF, LARGEST_HALF)).to_f32()
}

/// The nearest finite f16 that is no closer to zero.
fn outer_half(number: f32) -> f32 {
    let (number, nearest) = (number.clamp(-LARGEST_HALF, LARGEST_HALF), nearest_half(number));
    if nearest.abs() < number.abs() { f16::from_bits(f16::from_f32(nearest).to_bits() + 1).to_f32() } else { nearest }
}
