//! The ways to cut up a tiled product, and the choice among them. None changes the order of a sum.

use super::format::Real;
use super::matrix::Matrix;
use super::schedule::{product_work, write_all};
use super::serial::{Method, Term};
use super::tile::Plus;
use crate::memory::OutOfMemory;
use crate::parallel::thread_count;
use crate::simd::Isa;
use crate::tuning::{Tuner, size_class};

/// A product of less work is over so soon that its time is mostly noise.
const LEAST_TUNED_WORK: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    /// The size of a packed block of the right matrix, in eighths of a typical second cache.
    pub cache_eighths: usize,
    /// Whether each thread takes one band of whole rows, where there are enough. That packs the right matrix once for
    /// each thread and the left one once in all, but balances the threads less well.
    pub in_bands: bool,
}

impl Blocking {
    pub const USUAL: Self = Self { cache_eighths: 4, in_bands: false };

    /// Each of these is the fastest for some shapes.
    pub const CANDIDATES: [Self; 5] = [
        Self::USUAL,
        Self { cache_eighths: 16, in_bands: true },
        Self { cache_eighths: 4, in_bands: true },
        Self { cache_eighths: 2, in_bands: false },
        Self { cache_eighths: 1, in_bands: false },
    ];
}

/// The products that share a choice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    isa: Isa,
    threads: usize,
    /// The addresses of the operands' formats.
    formats: [usize; 2],
    /// For each operand, whether its rows are dense, and whether its columns are.
    layouts: [[bool; 2]; 2],
    size_classes: [u32; 4],
}

/// The share of the usual blocking's time that another must get below.
const MARGIN: f64 = 0.97;

static TUNER: Tuner<Key, { Blocking::CANDIDATES.len() }> = Tuner::new(MARGIN);

/// As [`write_all`], in the blocking that is fastest for such products.
pub(super) fn write_tuned<'a, T: Real>(
    count: usize,
    term: &(impl Fn(usize) -> Term<'a, T> + Sync),
    output: &mut [T],
) -> Result<(), OutOfMemory> {
    let first = term(0);
    let ([height, depth], width) = (first.left.shape(), first.right.columns());
    let work = product_work(height, depth, width).saturating_mul(count);
    // A product that adds to its output cannot be run again for the check.
    if work < LEAST_TUNED_WORK || !matches!(first.method(), Method::Tiled) || matches!(first.plus, Plus::Output(_)) {
        return write_all(Blocking::USUAL, count, term, output);
    }
    let operands = [first.left, first.right];
    let key = Key {
        isa: Isa::current(),
        threads: thread_count(),
        formats: operands.map(|matrix| std::ptr::from_ref(matrix.format()).addr()),
        layouts: operands.map(|matrix| [matrix, matrix.transposed()].each_ref().map(Matrix::has_dense_rows)),
        size_classes: [count, height, depth, width].map(size_class),
    };
    TUNER.run(key, work, output, bytemuck::cast_slice_mut, |candidate, output| {
        write_all(Blocking::CANDIDATES[candidate], count, term, output)
    })
}
