//! Shares out the prefetching of the next tile among a program's instructions, so that the memory is never idle.

use super::{super::raw::Place, plan::Plan};
use dimwise_kernels::elementwise::Ahead;
use smallvec::SmallVec;

/// One instruction's part of two streams' next tile, in [`Ahead::ELEMENTS`]ths of a tile.
#[derive(Clone, Copy)]
pub(super) struct Share {
    streams: [usize; 2],
    start: usize,
    len: usize,
}

pub(super) type Shares = SmallVec<[Share; 16]>;

/// A share for each instruction. They take turns at the pairs of streams, and a costly one takes a larger part.
pub(super) fn share_out(plan: &Plan, streams: usize) -> Shares {
    let pairs = streams.div_ceil(2);
    let share = |index: usize| {
        let pair = index % pairs;
        let cost_before = |end: usize| plan.instructions[pair..end].iter().step_by(pairs).map(|it| it.cost).sum();
        let part = |cost: usize| cost * Ahead::ELEMENTS / usize::max(cost_before(plan.instructions.len()), 1);
        let (start, end) = (part(cost_before(index)), part(cost_before(index + 1)));
        Share { streams: [2 * pair, 2 * pair + 1].map(|stream| stream.min(streams - 1)), start, len: end - start }
    };
    (0..if pairs == 0 { 0 } else { plan.instructions.len() }).map(share).collect()
}

impl Share {
    /// The spans to prefetch during a tile of `len` elements, given where that tile starts in each stream.
    #[inline]
    pub fn ahead(&self, tile_starts: &[Place], len: usize) -> Ahead {
        let [first, second] = [tile_starts[self.streams[0]], tile_starts[self.streams[1]]];
        let offset = (len + len * self.start / Ahead::ELEMENTS) as isize;
        Ahead {
            starts: [first.at(offset).address, second.at(offset).address],
            paces: [self.len * first.dtype.size_in_bytes(), self.len * second.dtype.size_in_bytes()],
        }
    }
}
