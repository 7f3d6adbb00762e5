//! Counter-based random numbers: Philox4x32-10 of Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
//!
//! A [`Philox`] is an endless sequence of which any part can be computed alone, so the numbers do not depend on how
//! the work is split. Counter `c` gives the 32-bit words `4c` to `4c + 3`. Element `i` of `f32` is made from word `i`,
//! and element `i` of `f64` or `u64` from words `2i` (the low half) and `2i + 1`.
//!
//! ```
//! use dimwise_kernels::random::Philox;
//!
//! let sequence = Philox { key: 7, stream: 0 };
//! let (mut whole, mut part) = ([0.0_f32; 100], [0.0_f32; 3]);
//! sequence.fill_normal(0, &mut whole);
//! sequence.fill_normal(41, &mut part);
//! assert_eq!(part, whole[41..44]);
//! ```

use std::f64::consts::TAU;

use crate::Isa;
use crate::math::{Cos, Log, Sin};
use crate::simd::{Float, MAX_LANES, Simd, Vector, with_simd};

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];
const ROUNDS: usize = 10;

/// How many elements are made at a time.
const BATCH: usize = 256;

/// The four words of one counter.
///
/// The 128-bit counter of the paper is `counter` followed by `stream`, and every number has its low half first.
///
/// ```
/// assert_eq!(dimwise_kernels::random::philox(0, 0, 0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
/// ```
#[inline(always)]
pub fn philox(key: u64, stream: u64, counter: u64) -> [u32; 4] {
    const LOW: u64 = u32::MAX as u64;
    let mut key = [key as u32, (key >> 32) as u32];
    // Only the low half of each word counts. Keeping them wide suits the vector multiply, which ignores the high half.
    let mut words = [counter, counter >> 32, stream, stream >> 32];
    for _ in 0..ROUNDS {
        let first = (words[0] & LOW) * MULTIPLIERS[0];
        let second = (words[2] & LOW) * MULTIPLIERS[1];
        words = [
            (second >> 32) ^ words[1] ^ u64::from(key[0]),
            second,
            (first >> 32) ^ words[3] ^ u64::from(key[1]),
            first,
        ];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    [words[0] as u32, words[1] as u32, words[2] as u32, words[3] as u32]
}

/// One sequence of random numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Philox {
    /// The seed.
    pub key: u64,
    /// Which of the seed's independent sequences this is.
    pub stream: u64,
}

impl Philox {
    /// Fills `output` with the 64-bit words from element `start` on.
    pub fn fill_words(self, start: u64, output: &mut [u64]) {
        let isa = Isa::current();
        for (index, output) in batches(start, output) {
            let mut words = [0; BATCH + 4];
            output.copy_from_slice(self.words::<u64>(isa, index, output.len(), &mut words));
        }
    }

    /// Fills `output` with the uniform numbers in `[0, 1)` from element `start` on.
    ///
    /// Each is the top `bits` bits of its word, over `2^bits`. So with the 8 bits of `bf16` or the 11 of `f16`, it
    /// converts to that type exactly, and never rounds up to one.
    ///
    /// # Panics
    /// If `bits` is zero, or more than the 24 of `f32` or the 53 of `f64`.
    pub fn fill_uniform<T: Sample>(self, start: u64, bits: u32, output: &mut [T]) {
        T::fill_uniform(self, start, bits, output);
    }

    /// Fills `output` with the standard normal numbers from element `start` on.
    ///
    /// Elements `2j` and `2j + 1` are `r cos θ` and `r sin θ` (Box and Muller), where `r = √(-2 ln u)` and `θ = 2πv`,
    /// and `u` and `v` are their `n`-bit words plus a half, over `2ⁿ`. The last bits are as [`math`](crate::math) says.
    pub fn fill_normal<T: Sample>(self, start: u64, output: &mut [T]) {
        T::fill_normal(self, start, output);
    }

    /// The words of `count ≤ BATCH` elements from `start` on, made in `buffer`.
    fn words<W: Word>(self, isa: Isa, start: u64, count: usize, buffer: &mut [W; BATCH + 4]) -> &[W] {
        let first_counter = start / W::PER_COUNTER as u64;
        let skipped = (start % W::PER_COUNTER as u64) as usize;
        let used = &mut buffer[..(skipped + count).next_multiple_of(W::PER_COUNTER)];
        with_simd!(isa, |simd| self.run_counters(first_counter, used));
        &buffer[skipped..skipped + count]
    }

    /// The compiler vectorises this loop across counters.
    #[inline(always)]
    fn run_counters<W: Word>(self, first_counter: u64, output: &mut [W]) {
        for (offset, words) in output.chunks_exact_mut(W::PER_COUNTER).enumerate() {
            W::unpack(philox(self.key, self.stream, first_counter.wrapping_add(offset as u64)), words);
        }
    }
}

/// `output` in batches, each with the index of its first element.
fn batches<T>(start: u64, output: &mut [T]) -> impl Iterator<Item = (u64, &mut [T])> {
    output
        .chunks_mut(BATCH)
        .enumerate()
        .map(move |(number, batch)| (start.wrapping_add((number * BATCH) as u64), batch))
}

/// The random bits of one element.
trait Word: Copy {
    const PER_COUNTER: usize;
    fn unpack(counter_words: [u32; 4], output: &mut [Self]);
}

impl Word for u32 {
    const PER_COUNTER: usize = 4;
    #[inline(always)]
    fn unpack(counter_words: [u32; 4], output: &mut [u32]) {
        for (word, counter_word) in output.iter_mut().zip(counter_words) {
            *word = counter_word;
        }
    }
}

impl Word for u64 {
    const PER_COUNTER: usize = 2;
    #[inline(always)]
    fn unpack([a, b, c, d]: [u32; 4], output: &mut [u64]) {
        output[0] = u64::from(a) | u64::from(b) << 32;
        output[1] = u64::from(c) | u64::from(d) << 32;
    }
}

/// The floats that [`Philox`] can fill: `f32` and `f64`.
pub trait Sample: Float {
    #[doc(hidden)]
    fn fill_uniform(sequence: Philox, start: u64, bits: u32, output: &mut [Self]);
    #[doc(hidden)]
    fn fill_normal(sequence: Philox, start: u64, output: &mut [Self]);
}

macro_rules! sample {
    ($type:ident, $word:ident) => {
        impl Sample for $type {
            fn fill_uniform(sequence: Philox, start: u64, bits: u32, output: &mut [Self]) {
                let most = $type::MANTISSA_DIGITS;
                assert!((1..=most).contains(&bits), "a uniform {} has 1 to {most} bits, not {bits}", stringify!($type));
                let (isa, step) = (Isa::current(), 1.0 / (1_u64 << bits) as $type);
                let mut buffer = [0; BATCH + 4];
                for (index, output) in batches(start, output) {
                    let words = sequence.words::<$word>(isa, index, output.len(), &mut buffer);
                    for (value, word) in output.iter_mut().zip(words) {
                        *value = (word >> ($word::BITS - bits)).cast_signed() as $type * step;
                    }
                }
            }

            fn fill_normal(sequence: Philox, start: u64, output: &mut [Self]) {
                let (isa, step) = (Isa::current(), 1.0 / (1_u128 << $word::BITS) as $type);
                let mut buffer = [0; BATCH + 4];
                let (mut firsts, mut seconds) = ([0.0; BATCH / 2], [0.0; BATCH / 2]);
                // A batch starts at a whole pair and ends at a whole vector, so it may make more than is asked for.
                let (mut index, mut rest) = (start, output);
                while !rest.is_empty() {
                    let skipped = (index % 2) as usize;
                    let (output, later) = rest.split_at_mut(rest.len().min(BATCH - skipped));
                    let pairs = (skipped + output.len()).div_ceil(2).next_multiple_of(MAX_LANES);
                    let (firsts, seconds) = (&mut firsts[..pairs], &mut seconds[..pairs]);
                    let words = sequence.words::<$word>(isa, index - skipped as u64, 2 * pairs, &mut buffer);
                    for ((first, second), pair) in firsts.iter_mut().zip(&mut *seconds).zip(words.chunks_exact(2)) {
                        *first = (pair[0] as $type + 0.5) * step;
                        *second = (pair[1] as $type + 0.5) * step;
                    }
                    with_simd!(isa, |simd| box_muller::<$type, _>(simd, firsts, seconds));
                    interleave(firsts, seconds, skipped, output);
                    (index, rest) = (index.wrapping_add(output.len() as u64), later);
                }
            }
        }
    };
}
sample!(f32, u32);
sample!(f64, u64);

/// Turns pairs of uniform numbers in `(0, 1]` into pairs of normal ones.
#[inline(always)]
fn box_muller<T: Float, S: Simd>(simd: S, firsts: &mut [T], seconds: &mut [T]) {
    let lanes = T::Unrolled::<S>::LANES;
    let minus_two = T::Unrolled::<S>::splat(simd, T::from_f64(-2.0));
    let turn = T::Unrolled::<S>::splat(simd, T::from_f64(TAU));
    for (firsts, seconds) in firsts.chunks_exact_mut(lanes).zip(seconds.chunks_exact_mut(lanes)) {
        let radius = (T::Unrolled::<S>::load(simd, firsts).apply::<Log>() * minus_two).sqrt();
        let angle = T::Unrolled::<S>::load(simd, seconds) * turn;
        (radius * angle.apply::<Cos>()).store(firsts);
        (radius * angle.apply::<Sin>()).store(seconds);
    }
}

/// Fills `output` from `firsts[0], seconds[0], firsts[1], …`, less the first `skipped`.
fn interleave<T: Float>(firsts: &[T], seconds: &[T], skipped: usize, output: &mut [T]) {
    let mut pairs = [[T::ZERO; 2]; BATCH / 2];
    for ((pair, first), second) in pairs.iter_mut().zip(firsts).zip(seconds) {
        *pair = [*first, *second];
    }
    output.copy_from_slice(&pairs.as_flattened()[skipped..][..output.len()]);
}

#[cfg(test)]
mod tests;
