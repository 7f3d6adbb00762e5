//! The highest few of many scores, without sorting them all.

use std::cmp::Ordering;

/// A token with its score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scored {
    pub(super) token: u32,
    pub(super) score: f32,
}

impl Scored {
    /// Puts the highest score first, and the lowest token among equals.
    pub(super) fn rank(&self, other: &Scored) -> Ordering {
        other.score.total_cmp(&self.score).then(self.token.cmp(&other.token))
    }
}

/// The `count` highest `scores` in order, or fewer if the others are -∞. It takes one pass, in which nearly every
/// score meets only one comparison.
pub(super) fn best(scores: &[f32], count: usize) -> Vec<Scored> {
    let count = count.min(scores.len());
    let (mut kept, mut floor) = (Vec::new(), f32::NEG_INFINITY);
    for (token, &score) in (0..).zip(scores) {
        if score > floor {
            kept.push(Scored { token, score });
            if kept.len() == 2 * count {
                floor = kept.select_nth_unstable_by(count - 1, Scored::rank).1.score;
                kept.truncate(count);
            }
        }
    }
    kept.sort_unstable_by(Scored::rank);
    kept.truncate(count);
    kept
}
