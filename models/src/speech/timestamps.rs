//! Whisper's timestamps: the rules that they follow, and the stretches of speech that they mark.

use std::ops::Range;

/// The steps of a spectrogram from one timestamp to the next.
const STEPS: usize = 2;

/// Where the timestamps are in the vocabulary. Each stretch of text is written between two of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timestamps {
    /// The token for the window's start. All after it are later times, and the one before asks for no timestamps.
    pub first: u32,
    /// The tokens before this one are text.
    pub end_of_text: u32,
    /// The latest time at which the first stretch may start, counted in timestamps.
    pub latest_start: Option<u32>,
}

/// Some of a window's tokens, and the steps of the window that they were heard in.
#[derive(Debug, PartialEq)]
pub(super) struct Stretch<'a> {
    pub tokens: &'a [u32],
    pub steps: Range<usize>,
}

impl Timestamps {
    /// Rules out each token that may not follow those `written` so far.
    pub fn constrain(&self, written: &[u32], scores: &mut [f32]) {
        let (first, vocab) = (self.first as usize, scores.len());
        let mut ban =
            |tokens: Range<usize>| scores[tokens.start.min(vocab)..tokens.end.min(vocab)].fill(f32::NEG_INFINITY);
        ban(first - 1..first);
        let closes = matches!(written, [.., before, last] if *before < self.first && *last >= self.first);
        match written.last() {
            None => {
                ban(0..first);
                ban(self.latest_start.map_or(vocab, |latest| first + latest as usize + 1)..usize::MAX);
            }
            Some(_) if closes => ban(0..self.end_of_text as usize),
            Some(&last) if last >= self.first => ban(first..usize::MAX),
            Some(_) => {}
        }
        // Time never runs backwards, and only a stretch's start may repeat the last one's end.
        if let Some(&latest) = written.iter().rfind(|&&token| token >= self.first) {
            ban(first..latest as usize + usize::from(!closes));
        }

        // The chance of a timestamp is spread over many tokens, so they compete with the text as one.
        let (text, times) = scores.split_at_mut(first.min(vocab));
        let best_text = text.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        if times.iter().map(|score| (score - best_text).exp()).sum::<f32>() > 1.0 {
            text.fill(f32::NEG_INFINITY);
        }
    }

    /// The finished stretches among a window's `tokens`, and the step where the next window starts.
    ///
    /// The window has `steps` of sound. Speech that its end cuts off is left to the next one, and so is all that follows
    /// the last finished stretch if the tokens `ran_out`.
    pub fn stretches<'a>(&self, tokens: &'a [u32], steps: usize, ran_out: bool) -> (Vec<Stretch<'a>>, Option<usize>) {
        let step = |token: &u32| token.checked_sub(self.first).map(|time| time as usize * STEPS);
        let mut parts = Vec::from_iter(tokens.chunk_by(|left, right| step(left).and(step(right)).is_none()));
        let end_of = |part: &[u32]| part.last().and_then(step).filter(|_| part.len() > 1);
        let is_open = parts.last().is_some_and(|last| end_of(last).is_none());
        if parts.len() > 1 && is_open {
            parts.pop();
        }
        let resumes = (is_open || ran_out).then(|| parts.last().and_then(|last| end_of(last))).flatten();
        let stretch = |tokens: &'a [u32]| {
            let start = tokens.first().and_then(step).unwrap_or(0);
            Stretch { tokens, steps: start.min(steps)..end_of(tokens).unwrap_or(steps).min(steps) }
        };
        (parts.into_iter().map(stretch).collect(), resumes.filter(|&step| step > 0).map(|step| step.min(steps)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMESTAMPS: Timestamps = Timestamps { first: 100, end_of_text: 90, latest_start: None };

    #[test]
    fn the_next_window_starts_where_the_last_finished_stretch_ends() {
        let read = |tokens: &[u32], ran_out| {
            let (stretches, next) = TIMESTAMPS.stretches(tokens, 50, ran_out);
            (Vec::from_iter(stretches.into_iter().map(|stretch| (stretch.steps.start, stretch.steps.end))), next)
        };
        assert_eq!(read(&[100, 1, 105, 106, 2, 110], false), (vec![(0, 10), (12, 20)], None));
        assert_eq!(read(&[100, 1, 105, 106, 2, 110], true), (vec![(0, 10), (12, 20)], Some(20)));
        assert_eq!(read(&[100, 1, 105, 106, 2], false), (vec![(0, 10)], Some(10)));
        assert_eq!(read(&[100, 1, 105, 106], false), (vec![(0, 10)], Some(10)));
        assert_eq!(read(&[101, 1, 2], true), (vec![(2, 50)], None));
        assert_eq!(read(&[100, 1, 199], false), (vec![(0, 50)], None));
        assert_eq!(read(&[], false), (vec![], None));
    }
}
