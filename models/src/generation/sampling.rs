//! Drawing a token at random.

use super::best::{Scored, best};
use super::{Generation, rules::check_logits};
use dimwise::{Result, Rng, rand_core::Rng as _};
use std::hash::{BuildHasher, RandomState};

/// How tokens are drawn. The filters apply in the order of the fields. The default draws from all tokens, as likely as
/// the model finds them, though `do_sample` in a model's files has transformers' `top_k` of 50.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Divides the logits. Lower takes fewer chances, and 0 takes none.
    pub temperature: f64,
    /// Keeps this many of the likeliest tokens, and those that tie with the last. 0 keeps all.
    pub top_k: usize,
    /// Keeps the fewest of the likeliest tokens that have this probability together.
    pub top_p: f64,
    /// Keeps the tokens that have at least this share of the likeliest one's probability.
    pub min_p: f64,
    /// Decides the draws. Without it, each search draws anew.
    pub seed: Option<u64>,
}

impl Default for Sampling {
    fn default() -> Sampling {
        Sampling { temperature: 1.0, top_k: 0, top_p: 1.0, min_p: 0.0, seed: None }
    }
}

/// A token, and its probability over that of the likeliest.
#[derive(Clone, Copy)]
pub(super) struct Weighted {
    pub(super) scored: Scored,
    pub(super) weight: f64,
}

impl Sampling {
    /// How likely each token is to be drawn, after the temperature and the filters.
    ///
    /// # Errors
    /// If a setting is out of range, or a logit is NaN or +∞.
    pub fn probabilities(&self, logits: &[f32]) -> Result<Vec<f64>> {
        Generation { sampling: Some(*self), ..Generation::default() }.check()?;
        check_logits(logits)?;
        let (kept, mut probabilities) = (self.kept(logits, 1), vec![0.0; logits.len()]);
        let total: f64 = kept.iter().map(|token| token.weight).sum();
        for token in kept {
            probabilities[token.scored.token as usize] = token.weight / total;
        }
        Ok(probabilities)
    }

    /// A generator for each row, so that no row's draws depend on when another ends.
    pub(super) fn generators(&self) -> impl Iterator<Item = Rng> + use<> {
        let mut rng = Rng::new(self.seed.unwrap_or_else(|| RandomState::new().hash_one(0)));
        std::iter::repeat_with(move || rng.fork())
    }

    /// The tokens that pass the filters. The `at_least` likeliest always do.
    pub(super) fn kept(&self, scores: &[f32], at_least: usize) -> Vec<Weighted> {
        let top = best(scores, self.top_k.max(at_least));
        let Some((likeliest, last)) = top.first().zip(top.last()) else { return Vec::new() };
        let floor = if self.top_k > 0 { last.score } else { f32::MIN };
        let protected = top[at_least.min(top.len()) - 1];
        let is_protected = |token: &Weighted| token.scored.rank(&protected).is_le();

        let weighted = |(token, &score)| Weighted {
            scored: Scored { token, score },
            weight: (f64::from(score - likeliest.score) / self.temperature.max(f64::MIN_POSITIVE)).exp(),
        };
        let mut kept: Vec<_> = (0..).zip(scores).filter(|&(_, &score)| score >= floor).map(weighted).collect();
        if self.top_p < 1.0 {
            let total: f64 = kept.iter().map(|token| token.weight).sum();
            // Tokens this light cannot together outweigh what is left out, so only the few others need sorting.
            let negligible = (1.0 - self.top_p) * total / kept.len() as f64;
            kept.retain(|token| token.weight >= negligible || is_protected(token));
            kept.sort_unstable_by(|left, right| left.scored.rank(&right.scored));
            let mut above = 0.0;
            kept.retain(|token| {
                let is_needed = above < self.top_p * total;
                above += token.weight;
                is_needed || is_protected(token)
            });
        }
        if self.min_p > 0.0 {
            kept.retain(|token| token.weight >= self.min_p || is_protected(token));
        }
        kept
    }

    /// A token, unless all the scores are -∞.
    pub(super) fn draw(&self, scores: &[f32], rng: &mut Rng) -> Option<u32> {
        let kept = self.kept(scores, 1);
        let target = uniform(rng) * kept.iter().map(|token| token.weight).sum::<f64>();
        let mut passed = 0.0;
        let drawn = kept.iter().find(|token| {
            passed += token.weight;
            passed >= target
        });
        drawn.map(|token| token.scored.token)
    }
}

/// A number between 0 and 1, and neither of those.
pub(super) fn uniform(rng: &mut Rng) -> f64 {
    ((rng.next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
