//! The search along one direction for a step that meets the strong Wolfe conditions.

use super::problem::{Point, Problem, dot};
use crate::{DynTensor, Result};

/// The share of the fall that the first slope promises which a step must achieve.
const LEAST_FALL: f64 = 1e-4;
/// The share of the first slope that may be left after a step.
const MOST_SLOPE: f64 = 0.9;
const MOST_TRIES: usize = 25;

/// The loss and its slope along the direction, after a step.
#[derive(Clone, Copy)]
struct Probe {
    step: f64,
    loss: f64,
    slope: f64,
}

/// A point that meets the conditions, or else the lowest one found that fell enough, if any did.
pub(super) fn search(
    problem: &mut Problem,
    from: &Point,
    direction: &DynTensor,
    mut step: f64,
) -> Result<Option<Point>> {
    let start = Probe { step: 0.0, loss: from.loss, slope: dot(&from.gradient, direction)? };
    if !(start.slope < 0.0 && start.slope.is_finite()) {
        return Ok(None);
    }
    // `low` is the best so far. Once there is a `bound`, a good step lies between the two.
    let (mut low, mut bound, mut best) = (start, None::<Probe>, None);
    for _ in 0..MOST_TRIES {
        let point = problem.evaluate(from.position.add_scaled(direction, step)?)?;
        let (probe, before) = (Probe { step, loss: point.loss, slope: dot(&point.gradient, direction)? }, low);
        let is_finite = probe.loss.is_finite() && probe.slope.is_finite();
        if !is_finite || probe.loss > start.loss + LEAST_FALL * step * start.slope || probe.loss >= low.loss {
            bound = Some(probe);
        } else if probe.slope.abs() <= -MOST_SLOPE * start.slope {
            return Ok(Some(point));
        } else {
            if probe.slope * bound.map_or(1.0, |bound| bound.step - step) >= 0.0 {
                bound = Some(low);
            }
            (low, best) = (probe, Some(point));
        }
        step = match bound {
            Some(bound) => {
                low.step + (bound.step - low.step) * cubic_minimum(low, bound).unwrap_or(0.0).clamp(0.1, 0.9)
            }
            None => {
                let reach = cubic_minimum(before, low).filter(|&reach| reach > 1.0).unwrap_or(f64::INFINITY);
                before.step + (low.step - before.step) * reach.clamp(2.0, 10.0)
            }
        };
        // No step that is left could change the loss by as much as its rounding does.
        if bound.is_some() && ((step - low.step) * start.slope).abs() <= f64::EPSILON * low.loss.abs() {
            break;
        }
    }
    Ok(best)
}

/// Where the cubic through two probes has its minimum, with 0 at `near` and 1 at `far`. It must fall from `near`.
fn cubic_minimum(near: Probe, far: Probe) -> Option<f64> {
    let (width, rise) = (far.step - near.step, far.loss - near.loss);
    let (first, last) = (near.slope * width, far.slope * width);
    let (square, cube) = (3.0 * rise - 2.0 * first - last, first + last - 2.0 * rise);
    // This form of the root holds for a parabola too.
    let minimum = -first / (square + (square * square - 3.0 * cube * first).sqrt());
    minimum.is_finite().then_some(minimum)
}
