//! The transform of one contiguous line, whose parts are interleaved only while it is in the cache.

use crate::{
    plans::{Kind, Plan, Planned, Turns},
    wide::{LANES, lanes, vectorized},
};
use dimwise_kernels::{
    Isa,
    memory::{OutOfMemory, Scratch},
};
use rustfft::num_complex::Complex;

const SIZED: &str = "the buffers were sized for the plan";

/// What is done to each line of a pass.
pub(crate) struct Line<T> {
    pub plan: Plan<T>,
    pub isa: Isa,
    pub is_inverse: bool,
    /// The number of points.
    pub len: usize,
    /// The length of each plane that is read. That of the second is 0 if the input is real.
    pub reads: [usize; 2],
    /// The same for the output.
    pub writes: [usize; 2],
    /// What the parts of a bin are multiplied by: without a mirror image, and with one.
    pub factors: [[T; 2]; 2],
}

impl<T: Planned> Line<T> {
    pub fn new(kind: Kind, len: usize, is_inverse: bool, scale: f64, weight: f64) -> Result<Line<T>, OutOfMemory> {
        let (real, half) = ([len, 0], [len / 2 + 1; 2]);
        // A real plan is turned round by conjugating its complex side, and `ToReal` counts mirror images by itself.
        let (reads, writes, conjugates, weight) = match kind {
            Kind::Complex | Kind::Abreast => ([len; 2], [len; 2], false, weight),
            Kind::FromReal => (real, half, is_inverse, weight),
            Kind::ToReal => (half, real, !is_inverse, weight / 2.0),
        };
        let factors = [scale, scale * weight].map(|factor| [factor, if conjugates { -factor } else { factor }]);
        let (plan, factors) = (Plan::of(kind, len, is_inverse)?, factors.map(|parts| parts.map(T::nearest)));
        Ok(Line { plan, isa: Isa::current(), is_inverse, len, reads, writes, factors })
    }

    pub fn worker(&self) -> Result<Worker<'_, T>, OutOfMemory> {
        let bins = self.reads[1].max(self.writes[1]);
        let points = Scratch::new(if matches!(self.plan, Plan::FromReal(_) | Plan::ToReal(_)) { self.len } else { 0 })?;
        let (bins, scratch) = (Scratch::new(bins)?, Scratch::new(self.plan.scratch_len())?);
        Ok(Worker { line: self, scratch, bins, points })
    }

    fn weigh(&self, bins: &mut [[T; 2]]) {
        if self.factors == [[T::one(); 2]; 2] {
            return;
        }
        let [alone, mirrored] = self.factors;
        let (first, rest) = bins.split_at_mut(1);
        let (middle, last) = rest.split_at_mut((self.len - 1) / 2);
        for (bins, factors) in [(first, alone), (middle, mirrored), (last, alone)] {
            bins.iter_mut().for_each(|bin| *bin = [bin[0] * factors[0], bin[1] * factors[1]]);
        }
    }
}

/// One thread's working space. Its buffers are dropped last taken first, so that each is reused for the same job.
pub(crate) struct Worker<'a, T> {
    line: &'a Line<T>,
    scratch: Scratch<[T; 2]>,
    bins: Scratch<[T; 2]>,
    points: Scratch<T>,
}

impl<T: Planned> Worker<'_, T> {
    /// Transforms a line, and holds the result.
    pub fn transform(&mut self, [real, imaginary]: [&[T]; 2]) {
        let (line, bins, scratch) = (self.line, &mut *self.bins, complex(&mut self.scratch));
        match &line.plan {
            Plan::Complex(plan) => {
                interleave(real, imaginary, bins);
                plan.process_with_scratch(complex(bins), scratch);
                line.weigh(bins);
            }
            Plan::Abreast(_) => unreachable!("such columns are never taken one by one"),
            Plan::Paired(plan, _) => {
                // SAFETY: `Complex<T>` is `repr(C)`, and so laid out as two of `T` are.
                let pairs = unsafe { std::slice::from_raw_parts(real.as_ptr().cast(), real.len() / 2) };
                plan.process_immutable_with_scratch(pairs, complex(&mut bins[..line.len / 2]), scratch);
            }
            Plan::FromReal(plan) => {
                self.points.copy_from_slice(real);
                plan.process_with_scratch(&mut self.points, complex(bins), scratch).expect(SIZED);
                line.weigh(bins);
            }
            Plan::ToReal(plan) => {
                interleave(real, imaginary, bins);
                line.weigh(bins);
                // These add nothing to the real part of the result, and the plan refuses them.
                bins[0][1] = T::zero();
                if line.len.is_multiple_of(2) {
                    bins[line.len / 2][1] = T::zero();
                }
                plan.process_with_scratch(complex(bins), &mut self.points, scratch).expect(SIZED);
            }
        }
    }

    /// Writes the result that is held.
    pub fn store(&self, [real, imaginary]: [&mut [T]; 2]) {
        let (line, bins) = (self.line, &*self.bins);
        match &line.plan {
            Plan::Paired(_, turns) => vectorized(
                line.isa,
                #[inline(always)]
                || unpair(&bins[..line.len / 2], turns, line.factors, real, imaginary),
            ),
            Plan::ToReal(_) => real.copy_from_slice(&self.points),
            _ => separate(bins, real, imaginary),
        }
    }
}

/// The half spectrum of real points, from the transform that took the even ones for real parts and the odd for imaginary.
#[inline(always)]
fn unpair<T: Planned>(bins: &[[T; 2]], turns: &Turns<T>, factors: [[T; 2]; 2], real: &mut [T], imaginary: &mut [T]) {
    let (half, [even, odd], [alone, mirrored]) = (bins.len(), bins[0], factors);
    (real[0], real[half]) = ((even + odd) * alone[0], (even - odd) * alone[0]);
    (imaginary[0], imaginary[half]) = (T::zero(), T::zero());

    let halves = [mirrored[0] * T::nearest(0.5), mirrored[1] * T::nearest(0.5)];
    let bin = |[a, b]: [T; 2], [c, d]: [T; 2], [cos, sin]: [T; 2]| {
        let (x, y) = (b + d, c - a);
        ((a + c + (cos * x - sin * y)) * halves[0], (b - d + (cos * y + sin * x)) * halves[1])
    };
    if half <= LANES {
        return (1..half).for_each(|k| (real[k], imaginary[k]) = bin(bins[k], bins[half - k], turns.at(k)));
    }
    // In whole vectors, of which the last overlaps the one before.
    for start in (1..half).step_by(LANES) {
        let start = start.min(half - LANES);
        let (rising, falling) = (lanes(bins, start), lanes(bins, half + 1 - start - LANES));
        let (cos, sin) = (lanes(&turns.cos, start), lanes(&turns.sin, start));
        let (mut x, mut y) = ([T::zero(); LANES], [T::zero(); LANES]);
        for i in 0..LANES {
            (x[i], y[i]) = bin(rising[i], falling[LANES - 1 - i], [cos[i], sin[i]]);
        }
        real[start..][..LANES].copy_from_slice(&x);
        imaginary[start..][..LANES].copy_from_slice(&y);
    }
}

#[inline(never)]
fn interleave<T: Copy>(real: &[T], imaginary: &[T], bins: &mut [[T; 2]]) {
    for ((bin, real), imaginary) in bins.iter_mut().zip(real).zip(imaginary) {
        *bin = [*real, *imaginary];
    }
}

#[inline(never)]
fn separate<T: Copy>(bins: &[[T; 2]], real: &mut [T], imaginary: &mut [T]) {
    for ((bin, real), imaginary) in bins.iter().zip(real).zip(imaginary) {
        [*real, *imaginary] = *bin;
    }
}

fn complex<T>(pairs: &mut [[T; 2]]) -> &mut [Complex<T>] {
    // SAFETY: `Complex<T>` is `repr(C)`, and so laid out as `[T; 2]` is.
    unsafe { std::slice::from_raw_parts_mut(pairs.as_mut_ptr().cast(), pairs.len()) }
}
