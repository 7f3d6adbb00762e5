//! The plans that were used most recently, which all threads share.

use dimwise_kernels::memory::{OutOfMemory, Reservation};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner, num_complex::Complex};
use std::{
    f64::consts::FRAC_PI_2,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Older plans are dropped beyond either of these, so that a stream of different lengths cannot fill memory.
const MOST_PLANS: usize = 64;
const MOST_POINTS: usize = 1 << 22;
/// A bound on the complex numbers that planning allocates for each point. Bluestein's algorithm takes the most.
const PLANNING_ROOM: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Complex,
    /// Complex, for [columns side by side](crate::abreast).
    Abreast,
    FromReal,
    ToReal,
}

#[derive(Clone)]
pub(crate) enum Plan<T> {
    Complex(Arc<dyn Fft<T>>),
    Abreast(Arc<Turns<T>>),
    /// An even number of real points, as half as many complex ones. Unlike realfft's, it reads them where they are.
    Paired(Arc<dyn Fft<T>>, Arc<Turns<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

/// The parts of `exp(-2πik / n)`, for each `k` up to some count.
pub(crate) struct Turns<T> {
    pub cos: Vec<T>,
    pub sin: Vec<T>,
}

impl<T: Planned> Turns<T> {
    fn new(n: usize, count: usize) -> Arc<Turns<T>> {
        // Whole quarter turns are taken apart, so that they are exact.
        let turn = |k: usize| {
            let (sin, cos) = (FRAC_PI_2 * (4 * k % n) as f64 / n as f64).sin_cos();
            let (cos, sin) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][4 * k / n];
            (T::nearest(cos), T::nearest(sin))
        };
        let (cos, sin) = (0..count).map(turn).unzip();
        Arc::new(Turns { cos, sin })
    }

    #[inline(always)]
    pub fn at(&self, k: usize) -> [T; 2] {
        [self.cos[k], self.sin[k]]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Key {
    kind: Kind,
    len: usize,
    direction: FftDirection,
}

pub(crate) trait Planned: FftNum + bytemuck::Pod {
    /// Oldest first.
    fn kept() -> MutexGuard<'static, Vec<(Key, Plan<Self>)>>;

    fn nearest(value: f64) -> Self;
}

macro_rules! planned {
    ($($float:ty),*) => {$(
        impl Planned for $float {
            fn kept() -> MutexGuard<'static, Vec<(Key, Plan<Self>)>> {
                static KEPT: Mutex<Vec<(Key, Plan<$float>)>> = Mutex::new(Vec::new());
                KEPT.lock().unwrap_or_else(PoisonError::into_inner)
            }

            fn nearest(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

planned!(f32, f64);

impl<T: Planned> Plan<T> {
    /// The kinds other than `Complex` have one direction each, whatever `is_inverse` says.
    pub fn of(kind: Kind, len: usize, is_inverse: bool) -> Result<Plan<T>, OutOfMemory> {
        let direction = if is_inverse && kind == Kind::Complex { FftDirection::Inverse } else { FftDirection::Forward };
        let key = Key { kind, len, direction };
        let mut kept = T::kept();
        if let Some(position) = kept.iter().rposition(|(own, _)| *own == key) {
            kept[position..].rotate_left(1);
            return Ok(kept[kept.len() - 1].1.clone());
        }
        // Other threads need not wait for a long plan.
        drop(kept);
        let plan = Plan::new(key)?;
        let mut kept = T::kept();
        while kept.len() >= MOST_PLANS || kept.iter().map(|(key, _)| key.len).sum::<usize>() > MOST_POINTS {
            kept.remove(0);
        }
        kept.push((key, plan.clone()));
        Ok(plan)
    }

    /// Each has a planner of its own, since a planner keeps all that it ever made.
    fn new(Key { kind, len, direction }: Key) -> Result<Plan<T>, OutOfMemory> {
        let _room = Reservation::new(len.saturating_mul(PLANNING_ROOM * size_of::<Complex<T>>()))?;
        Ok(match kind {
            Kind::Complex => Plan::Complex(FftPlanner::new().plan_fft(len, direction)),
            Kind::Abreast => Plan::Abreast(Turns::new(len, len)),
            Kind::FromReal if len.is_multiple_of(2) => {
                Plan::Paired(FftPlanner::new().plan_fft_forward(len / 2), Turns::new(len, len / 2))
            }
            Kind::FromReal => Plan::FromReal(RealFftPlanner::new().plan_fft_forward(len)),
            Kind::ToReal => Plan::ToReal(RealFftPlanner::new().plan_fft_inverse(len)),
        })
    }

    /// How many complex numbers of working space it needs.
    pub fn scratch_len(&self) -> usize {
        match self {
            Plan::Complex(plan) => plan.get_inplace_scratch_len(),
            Plan::Abreast(_) => 0,
            Plan::Paired(plan, _) => plan.get_immutable_scratch_len(),
            Plan::FromReal(plan) => plan.get_scratch_len(),
            Plan::ToReal(plan) => plan.get_scratch_len(),
        }
    }
}
