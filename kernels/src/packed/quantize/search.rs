//! The best scale and least weight for each group, were they stored exactly.
//!
//! The error rises and falls many times as the scale grows, so the search starts from many scales, and moves each to the
//! bottom of its own dip by least squares.

use super::groups::{Fit, Groups, LANES, each, keep_better};
use crate::packed::format::Coding;

/// How many more times the best fit is refitted.
const POLISHES: usize = 2;

/// The values, not always whole or in range, at which a trial puts a group's extremes.
///
/// With a least weight these are the lowest and the highest weight. Without, they are zero and the weight that is furthest
/// from it, which may go to either end, since a scale may be negative.
pub(super) type Span = [f32; 2];

/// Where the search starts. Ten times as many would take about 1% more off the error, and 3% at 8 bits.
pub(super) fn spans(coding: Coding) -> Vec<Span> {
    // How far short of the last value an extreme may fall, how far past it, and at how many places in between.
    let (short, past, count) = match (coding.has_min, coding.bits) {
        _ if coding.is_uneven => (22.0, 20.0, 6_u8),
        (true, ..=3) => (0.3, 0.6, 4),
        (true, 4) => (0.8, 0.8, 5),
        (true, _) => (1.2, 0.6, 5),
        (false, ..=3) => (0.5, 1.0, 6),
        (false, 4) => (0.8, 1.4, 7),
        (false, 5) => (2.0, 1.4, 9),
        (false, 6) => (5.0, 0.6, 11),
        (false, _) => (7.0, 0.0, 8),
    };
    let [bottom, top] = coding.ends();
    let excesses = (0..count).map(|place| past - (short + past) * f32::from(place) / f32::from(count - 1));
    if coding.has_min {
        excesses.clone().flat_map(|below| excesses.clone().map(move |above| [bottom - below, top + above])).collect()
    } else {
        excesses.flat_map(|excess| [[0.0, bottom - excess], [0.0, top + excess]]).collect()
    }
}

/// The fit that puts the extremes of each group there.
pub(super) fn spanning(groups: &Groups, [start, end]: Span) -> Fit {
    let (Groups { lowest, highest, .. }, steps) = (groups, end - start);
    if !groups.coding.has_min {
        let furthest = |lane: usize| if highest[lane] > -lowest[lane] { highest[lane] } else { lowest[lane] };
        return Fit { scale: each(|lane| furthest(lane) / steps), least: [0.0; LANES] };
    }
    let ceiling = groups.coding.bounds_of_least()[1];
    let lowest = each(|lane| lowest[lane].min(ceiling));
    let scale = each(|lane| (highest[lane] - lowest[lane]) / steps);
    Fit { scale, least: each(|lane| lowest[lane] - start * scale[lane]) }
}

pub(super) fn best_fit(groups: &mut Groups, spans: &[Span]) -> Fit {
    let (mut best, mut error) = (Fit::default(), [f32::INFINITY; LANES]);
    for trial in 0..spans.len() + POLISHES {
        let start = spans.get(trial).map_or(best, |&span| spanning(groups, span));
        let outcome = groups.try_fit(&start);
        keep_better(&mut best, &mut error, &outcome.refit, &outcome.refit_error);
    }
    best
}
