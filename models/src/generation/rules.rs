//! The settings that change the scores of the next token, in the order in which transformers applies them.

use super::sequence::Sequence;
use super::{Generation, OwnRule};
use crate::error::{ensure, error};
use dimwise::{Error, Result};

impl Generation {
    /// Applies all the rules to the `scores` of what could follow `sequence`.
    pub(super) fn apply_rules(&self, sequence: &Sequence, scores: &mut [f32], own: OwnRule) -> Result<()> {
        check_logits(scores)?;
        if self.repetition_penalty != 1.0 {
            penalise(scores, &sequence.tokens[sequence.padding..], self.repetition_penalty as f32);
        }
        ban(scores, self.repeating(&sequence.tokens).chain(self.bad_endings(&sequence.tokens)));
        ban(scores, self.early_stops(sequence));
        if let Some((key, tokens)) = self.forced(sequence) {
            scores.fill(f32::NEG_INFINITY);
            for &token in tokens {
                let vocab = scores.len();
                ensure!((token as usize) < vocab, Value, "{key} is {token}, but the model has only {vocab} tokens");
                scores[token as usize] = 0.0;
            }
        }
        ban(scores, self.suppressed(sequence));
        if let Some(rule) = own {
            rule(sequence.new_tokens(), scores);
        }
        Ok(())
    }

    /// The tokens that may not follow `sequence`, if the rules do no more than ban those, whatever its tokens are.
    pub(super) fn plain_bans(&self, sequence: &Sequence) -> Option<Vec<u32>> {
        let reads_tokens =
            self.repetition_penalty != 1.0 || self.no_repeat_ngram_size > 0 || !self.bad_words_ids.is_empty();
        let is_plain = !reads_tokens && self.forced(sequence).is_none();
        is_plain.then(|| self.early_stops(sequence).chain(self.suppressed(sequence)).collect())
    }

    /// The tokens that would repeat an n-gram.
    fn repeating(&self, tokens: &[u32]) -> impl Iterator<Item = u32> {
        let size = self.no_repeat_ngram_size;
        let grams = (size > 0).then(|| tokens.windows(size)).into_iter().flatten();
        grams.filter_map(move |gram| completion(tokens, gram))
    }

    /// The tokens that would complete a bad word. A stop token alone is never one.
    fn bad_endings(&self, tokens: &[u32]) -> impl Iterator<Item = u32> {
        let words = self.bad_words_ids.iter().filter(|word| word.len() > 1 || !self.eos_token_ids.contains(&word[0]));
        words.filter_map(move |word| completion(tokens, word))
    }

    /// The stop tokens, while the sequence is too short for them.
    fn early_stops(&self, sequence: &Sequence) -> impl Iterator<Item = u32> {
        let least = self.min_new_tokens.unwrap_or(self.min_length.saturating_sub(sequence.start));
        let is_early = sequence.new_tokens().len() < least;
        self.eos_token_ids.iter().copied().filter(move |_| is_early)
    }

    /// The only tokens that may come next, with the name of the setting that says so.
    fn forced(&self, sequence: &Sequence) -> Option<(&'static str, &[u32])> {
        if sequence.new_tokens().len() + 1 == sequence.room && !self.forced_eos_token_ids.is_empty() {
            return Some(("forced_eos_token_id", &self.forced_eos_token_ids));
        }
        let is_first = sequence.tokens.len() == 1 && self.forced_bos_token_id.is_some();
        is_first.then_some(("forced_bos_token_id", self.forced_bos_token_id.as_slice()))
    }

    fn suppressed(&self, sequence: &Sequence) -> impl Iterator<Item = u32> {
        let first_free = usize::from(sequence.start == 1 && self.forced_bos_token_id.is_some());
        let is_first = sequence.new_tokens().len() == first_free;
        self.suppress_tokens.iter().chain(self.begin_suppress_tokens.iter().filter(move |_| is_first)).copied()
    }
}

/// The last token of `run`, if `tokens` end with the others.
fn completion(tokens: &[u32], run: &[u32]) -> Option<u32> {
    run.split_last().filter(|(_, start)| tokens.ends_with(start)).map(|(&last, _)| last)
}

fn penalise(scores: &mut [f32], seen: &[u32], penalty: f32) {
    let mut seen = seen.to_vec();
    seen.sort_unstable();
    seen.dedup();
    for token in seen {
        if let Some(score) = scores.get_mut(token as usize) {
            *score = if *score < 0.0 { *score * penalty } else { (*score / penalty).min(f32::MAX) };
        }
    }
}

/// A token outside the vocabulary needs no ban.
pub(super) fn ban(scores: &mut [f32], tokens: impl Iterator<Item = u32>) {
    for token in tokens {
        if let Some(score) = scores.get_mut(token as usize) {
            *score = f32::NEG_INFINITY;
        }
    }
}

pub(super) fn check_logits(logits: &[f32]) -> Result<()> {
    // With no early exit, the loop is vectorised.
    let are_sound = logits.iter().fold(true, |are_sound, &logit| are_sound & (logit < f32::INFINITY));
    if are_sound { Ok(()) } else { Err(unsound_logits()) }
}

pub(super) fn unsound_logits() -> Error {
    error!(Value, "the model's logits are NaN or infinite. Its weights may be damaged, or their precision too narrow")
}

pub(super) fn dead_end(sequence: &Sequence) -> Error {
    let (prompt, written) = (sequence.prompt, sequence.new_tokens().len());
    error!(Value, "the settings forbid every token that could follow prompt {prompt} and its {written} new ones")
}
