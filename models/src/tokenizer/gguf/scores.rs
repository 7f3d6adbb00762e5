//! SentencePiece has no list of merges. It joins whichever two neighbours spell the token with the highest score.

use super::Kind;
use std::cmp::Reverse;
use tokenizers::models::bpe::Vocab;

/// No model has longer tokens, and the work on one grows with the square of its length.
const LONGEST_TOKEN: usize = 1024;

/// The merges of a published vocabulary have a few times the bytes of its tokens.
const MOST_GROWTH: usize = 32;
const SPARE_BYTES: usize = 1 << 20;

/// Each way to spell a normal token with two others, as its id and the bytes of its first part.
pub(super) fn splits(tokens: &[&str], kinds: &[Kind], vocab: &Vocab) -> Result<Vec<(u32, u32)>, String> {
    let is_part = |text: &str| vocab.get(text).is_some_and(|&id| kinds.get(id as usize) != Some(&Kind::Byte));
    let limit = SPARE_BYTES + MOST_GROWTH * tokens.iter().map(|token| token.len()).sum::<usize>();
    let (mut splits, mut bytes) = (Vec::new(), 0);
    for ((token, _), id) in tokens.iter().zip(kinds).zip(0..).filter(|((_, kind), _)| **kind == Kind::Normal) {
        if token.len() > LONGEST_TOKEN {
            return Err(format!("has {} bytes in the token {id}, and the limit is {LONGEST_TOKEN}", token.len()));
        }
        let places = token.char_indices().skip(1).map(|(place, _)| place);
        let earlier = splits.len();
        splits.extend(places.filter(|&at| is_part(&token[..at]) && is_part(&token[at..])).map(|at| (id, at as u32)));
        bytes += (splits.len() - earlier) * token.len();
        if bytes > limit {
            return Err(format!("has tokens that can be split in so many ways that its merges pass {limit} bytes"));
        }
    }
    Ok(splits)
}

/// Puts the splits in the order in which they are merged.
pub(super) fn rank(splits: &mut [(u32, u32)], scores: &[f64]) {
    let score = |split: &(u32, u32)| scores[split.0 as usize];
    if splits.iter().all(|split| score(split) == score(&splits[0])) {
        // A converter that finds no scores writes the same for all. SentencePiece numbers its tokens by their scores.
        splits.sort_by_key(|&(id, first)| (id, Reverse(first)));
    } else {
        // Of equals it joins the leftmost, so that in a run of spaces the first token grows as long as it can.
        splits.sort_by(|one, other| score(other).total_cmp(&score(one)).then(other.1.cmp(&one.1)));
    }
}
