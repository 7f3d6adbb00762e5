//! The seeded generator.

use crate::backend::{Distribution, Random};
use rand_core::{Infallible, SeedableRng, TryRng};

/// A seeded, counter-based random number generator (Philox4x32-10).
///
/// Each random tensor takes one draw, and each of its elements is a function of the seed, the draw's number and the
/// element's position. So a seed gives the same values on any device and with any number of threads. It implements
/// the traits of `rand_core`, so it serves `rand`'s distributions and shuffles too. It is not for cryptography.
///
/// ```
/// # use dimwise::prelude::*;
/// let draw = |rng: &mut Rng| Float::randn((Dyn(4),), rng, &Cpu).to_vec::<f32>();
/// let mut rng = Rng::new(7);
/// let (first, second) = (draw(&mut rng)?, draw(&mut rng)?);
/// assert_ne!(first, second);
/// assert_eq!(first, draw(&mut Rng::new(7))?);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "Generator", alias = "manual_seed")]
pub struct Rng {
    seed: u64,
    draws: u64,
}

impl Rng {
    /// A generator at the start of `seed`'s sequence.
    pub fn new(seed: u64) -> Rng {
        Rng { seed, draws: 0 }
    }

    /// An independent generator, seeded from this one.
    ///
    /// ```
    /// let mut rng = dimwise::Rng::new(0);
    /// assert_ne!(rng.fork(), rng.fork());
    /// ```
    pub fn fork(&mut self) -> Rng {
        Rng::new(self.next_word())
    }

    /// All that is needed to go on from here, for a checkpoint.
    ///
    /// ```
    /// use dimwise::Rng;
    /// let mut rng = Rng::new(3);
    /// rng.fork();
    /// assert_eq!(Rng::from_state(rng.state()), rng);
    /// ```
    pub fn state(&self) -> [u64; 2] {
        [self.seed, self.draws]
    }

    /// The generator whose [`Rng::state`] this is.
    pub fn from_state([seed, draws]: [u64; 2]) -> Rng {
        Rng { seed, draws }
    }

    /// Runs `body`, whose draws are no part of what a checkpoint repeats.
    pub(crate) fn outside_replay<T>(body: impl FnOnce() -> T) -> T {
        super::replay::unlogged(body)
    }

    /// The numbers of one tensor.
    pub(in crate::raw) fn draw(&mut self, distribution: Distribution) -> Random {
        let [key, stream] = self.next_draw();
        Random { key, stream, distribution }
    }

    /// In a replay, a copy of the first run's generator advances as that did. One that has moved on since stays.
    fn next_draw(&mut self) -> [u64; 2] {
        let state = super::replay::next_draw(self.state());
        if state == self.state() {
            self.draws = self.draws.wrapping_add(1);
        }
        state
    }

    fn next_word(&mut self) -> u64 {
        let [key, stream] = self.next_draw();
        let [low, high, ..] = dimwise_kernels::random::philox(key, stream, 0);
        u64::from(high) << 32 | u64::from(low)
    }
}

impl TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_word() as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next_word())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.next_word().to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }
}

impl SeedableRng for Rng {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Rng {
        Rng::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Rng {
        Rng::new(seed)
    }
}
