//! Groups of weights side by side, one to a lane, and the error of a scale for each.

use half::f16;

use crate::packed::format::{Coding, STEP, UNEVEN_VALUES};
use crate::simd::{Isa, MAX_LANES, Simd, Vector, with_simd};

/// The groups that are searched at once. They are whole blocks.
pub(super) const LANES: usize = MAX_LANES;
pub(super) const LARGEST_HALF: f32 = f16::MAX.to_f32_const();
/// Adding this and taking it off again rounds to a whole number.
const ROUNDER: f32 = (3 << 22) as f32;
/// Below this share of its terms, a determinant is mostly their rounding error.
pub(super) const LEAST_DETERMINANT: f32 = 1e-4;

/// A number for each group.
pub(super) type Lanes = [f32; LANES];

/// A weight stands as `scale * value + least`.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    pub scale: Lanes,
    pub least: Lanes,
}

/// What came of a fit. Each sum is weighted by importance, and a miss is a weight less what stands for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The sum of the squared misses.
    pub error: Lanes,
    pub misses: Lanes,
    pub misses_by_values: Lanes,
    pub values: Lanes,
    pub squared_values: Lanes,
    /// The best fit for the same values, by least squares.
    pub refit: Fit,
    pub refit_error: Lanes,
}

pub(super) struct Groups {
    isa: Isa,
    pub coding: Coding,
    weights: [Lanes; STEP],
    importance: [Lanes; STEP],
    pub total_importance: Lanes,
    pub lowest: Lanes,
    pub highest: Lanes,
    /// Those that were nearest to the weights in the last fit that was tried.
    pub values: [Lanes; STEP],
}

impl Groups {
    pub fn new(isa: Isa, coding: Coding) -> Groups {
        let (zeros, all) = ([0.0; LANES], [[0.0; LANES]; STEP]);
        let (total_importance, lowest, highest) = (zeros, zeros, zeros);
        Groups { isa, coding, weights: all, importance: all, total_importance, lowest, highest, values: all }
    }

    /// The weights in a group.
    pub fn len(&self) -> usize {
        STEP / self.coding.groups
    }

    /// Takes these weights, the first of which is so far into rows as long as `importance`. Spare lanes keep what they had.
    pub fn fill(&mut self, weights: &[f32], importance: &[f32], start: usize) {
        let (len, mut column) = (self.len(), start % importance.len());
        for (lane, group) in weights.chunks(len).enumerate() {
            for (place, (&weight, &own)) in group.iter().zip(&importance[column..]).enumerate() {
                (self.weights[place][lane], self.importance[place][lane]) = (weight, own);
            }
            column = if column + len == importance.len() { 0 } else { column + len };
        }
        (self.lowest, self.highest, self.total_importance) = (self.weights[0], self.weights[0], [0.0; LANES]);
        for (weights, importance) in self.weights.iter().zip(&self.importance).take(len) {
            self.lowest = each(|lane| self.lowest[lane].min(weights[lane]));
            self.highest = each(|lane| self.highest[lane].max(weights[lane]));
            self.total_importance = each(|lane| self.total_importance[lane] + importance[lane]);
        }
    }

    /// Gives each weight the value that is nearest to it.
    #[inline(never)]
    pub fn try_fit(&mut self, fit: &Fit) -> Outcome {
        let mut outcome = Outcome::default();
        with_simd!(self.isa, |simd| self.try_on(simd, fit, &mut outcome));
        outcome
    }

    #[inline(always)]
    fn try_on<S: Simd>(&mut self, simd: S, fit: &Fit, outcome: &mut Outcome) {
        let (zero, len, coding) = (S::F32::zero(simd), self.len().min(STEP), self.coding);
        let ([bottom, top], [floor, ceiling]) = (coding.ends(), coding.bounds_of_least());
        let (bottom, top, rounder) = (splat(simd, bottom), splat(simd, top), splat(simd, ROUNDER));
        for part in 0..LANES / S::F32::LANES {
            let at = part * S::F32::LANES;
            let (scale, least) = (S::F32::load(simd, &fit.scale[at..]), S::F32::load(simd, &fit.least[at..]));
            let inverse = S::F32::select(scale.abs().less(splat(simd, 1e-20)), zero, splat(simd, 1.0) / scale);
            let [mut error, mut misses, mut misses_by_values, mut values, mut squared_values] = [zero; 5];
            for place in 0..len {
                let weight = S::F32::load(simd, &self.weights[place][at..]) - least;
                let value = match coding.is_uneven {
                    true => nearest_uneven(weight * inverse),
                    false => (weight * inverse).max(bottom).min(top) + rounder - rounder,
                };
                value.store(&mut self.values[place][at..]);
                let (importance, miss) = (S::F32::load(simd, &self.importance[place][at..]), weight - value * scale);
                let (weighted_miss, weighted_value) = (importance * miss, importance * value);
                (error, misses_by_values) = (error + weighted_miss * miss, misses_by_values + weighted_miss * value);
                (misses, values) = (misses + weighted_miss, values + weighted_value);
                squared_values = squared_values + weighted_value * value;
            }

            let total = S::F32::load(simd, &self.total_importance[at..]);
            let determinant = total * squared_values - values * values;
            let is_sound = (total * squared_values * splat(simd, LEAST_DETERMINANT)).less(determinant);
            let free_shift = (misses * squared_values - misses_by_values * values) / determinant;
            let new_least = least + S::F32::select(is_sound, free_shift, zero);
            let new_least = new_least.max(splat(simd, floor)).min(splat(simd, ceiling));
            let shift = new_least - least;
            let growth = (misses_by_values - shift * values) / squared_values.max(splat(simd, f32::MIN_POSITIVE));
            let gain = shift * (misses + misses - shift * total) + growth * growth * squared_values;

            error.store(&mut outcome.error[at..]);
            misses.store(&mut outcome.misses[at..]);
            misses_by_values.store(&mut outcome.misses_by_values[at..]);
            values.store(&mut outcome.values[at..]);
            squared_values.store(&mut outcome.squared_values[at..]);
            (scale + growth).store(&mut outcome.refit.scale[at..]);
            new_least.store(&mut outcome.refit.least[at..]);
            (error - gain).store(&mut outcome.refit_error[at..]);
        }
    }
}

impl Coding {
    /// The least and the greatest value of a code.
    #[inline(always)]
    pub(super) fn ends(self) -> [f32; 2] {
        [self.value(0) as f32, self.value(u8::MAX >> (8 - self.bits)) as f32]
    }

    /// What a group's least weight can be.
    #[inline(always)]
    pub(super) fn bounds_of_least(self) -> [f32; 2] {
        match (self.has_min, self.steps) {
            (false, _) => [0.0, 0.0],
            (true, 1) => [-LARGEST_HALF, LARGEST_HALF],
            (true, _) => [-LARGEST_HALF, 0.0],
        }
    }
}

#[inline(always)]
pub(super) fn each(number: impl FnMut(usize) -> f32) -> Lanes {
    std::array::from_fn(number)
}

/// Takes the numbers of `new` in the lanes where its error is less.
#[inline(always)]
pub(super) fn keep_better(best: &mut Fit, least_error: &mut Lanes, new: &Fit, error: &Lanes) {
    let pick =
        |old: &Lanes, new: &Lanes| each(|lane| if error[lane] < least_error[lane] { new[lane] } else { old[lane] });
    *best = Fit { scale: pick(&best.scale, &new.scale), least: pick(&best.least, &new.least) };
    *least_error = pick(least_error, error);
}

/// To the nearest whole number, for one of at most a million.
#[inline(always)]
pub(super) fn rounded(number: f32) -> f32 {
    number + ROUNDER - ROUNDER
}

#[inline(always)]
fn splat<S: Simd>(simd: S, value: f32) -> S::F32 {
    S::F32::splat(simd, value)
}

#[inline(always)]
fn nearest_uneven<V: Vector<Element = f32>>(x: V) -> V {
    let mut value = V::splat(x.simd(), UNEVEN_VALUES[0].into());
    for code in 1..UNEVEN_VALUES.len() {
        let (below, own) = (f32::from(UNEVEN_VALUES[code - 1]), f32::from(UNEVEN_VALUES[code]));
        value = V::select(V::splat(x.simd(), (below + own) / 2.0).less(x), V::splat(x.simd(), own), value);
    }
    value
}
