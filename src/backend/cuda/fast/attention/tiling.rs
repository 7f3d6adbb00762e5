//! Which variant of each attention kernel runs. The files of `kernels/cuda/attention` explain the macros.

use crate::{
    backend::cuda::runtime::{Define, Gpu, Grid, WARP},
    base::DType,
};
use smallvec::{SmallVec, smallvec};

pub(super) const WARP_ROWS: usize = 16;
/// The narrowest tile is one line of shared memory.
const LINE_BYTES: usize = 128;
/// A warp's sums for wider heads would not fit in its registers.
const WIDEST: usize = 256;
const FEWEST_COLUMNS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Forward,
    Decode,
    QueryGradients,
    KeyGradients,
}

/// What multiplies the tiles, numbered as in `products.cuh`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    Plain,
    Half,
    SplitTf32,
    Hopper,
}

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pass: Pass,
    dtype: DType,
    engine: Engine,
    pub width: usize,
    pub warps: usize,
    pub columns: usize,
    /// For each multiprocessor.
    blocks: usize,
}

impl Tiling {
    /// For heads of up to `features`. It is `None` if even the smallest tiles are too large for the GPU.
    pub fn new(gpu: &Gpu, pass: Pass, dtype: DType, features: usize) -> Option<Tiling> {
        if features > WIDEST {
            return None;
        }
        let width = features.next_power_of_two().max(LINE_BYTES / dtype.size_in_bytes());
        let engine = match dtype {
            _ if dtype == DType::F64 || gpu.capability < 80 => Engine::Plain,
            DType::F32 => Engine::SplitTf32,
            _ if gpu.capability == 90 && pass != Pass::Decode => Engine::Hopper,
            _ => Engine::Half,
        };
        let [warps, columns, blocks] = fastest(pass, engine, width);
        let mut tiling = Tiling { pass, dtype, engine, width, warps, columns, blocks };
        while tiling.shared_bytes() > gpu.shared_bytes {
            match tiling {
                Tiling { columns: FEWEST_COLUMNS, warps: 1, .. } | Tiling { engine: Engine::Hopper, .. } => {
                    return None;
                }
                Tiling { columns: FEWEST_COLUMNS, .. } | Tiling { warps: 8.., .. } => tiling.warps /= 2,
                _ => tiling.columns /= 2,
            }
        }
        Some(tiling)
    }

    /// The queries that a block keeps, or the keys.
    pub fn rows(&self) -> usize {
        if self.pass == Pass::Decode { WARP_ROWS } else { self.warps * WARP_ROWS }
    }

    /// Whether a warp has registers for the gradients of its keys and of its values at once.
    pub fn holds_two_gradients(&self) -> bool {
        self.width * self.dtype.accumulator().size_in_bytes() <= 512
    }

    pub fn row_bytes(&self) -> usize {
        self.width * self.dtype.size_in_bytes()
    }

    fn shared_bytes(&self) -> usize {
        let (row, stages) = (self.row_bytes(), 4 * self.columns);
        let facts = 2 * 3 * self.columns * self.dtype.accumulator().size_in_bytes();
        match self.pass {
            Pass::Forward => (self.rows() + stages) * row,
            Pass::Decode => (self.rows() + self.warps * stages) * row,
            Pass::QueryGradients => (2 * self.rows() + stages) * row,
            Pass::KeyGradients => (2 * self.rows() + stages) * row + facts,
        }
    }

    pub fn grid(&self, blocks: usize, splits: usize) -> Grid {
        let threads = [(self.warps * WARP) as u32, 1, 1];
        Grid { blocks: [blocks as u32, splits as u32, 1], threads, shared_bytes: self.shared_bytes() }
    }

    pub fn defines(&self, masked: bool) -> SmallVec<[(&'static str, Define); 9]> {
        smallvec![
            ("ELEMENT", self.dtype.into()),
            ("ENGINE", (self.engine as usize).into()),
            ("WIDTH", self.width.into()),
            ("WARPS", self.warps.into()),
            ("COLUMNS", self.columns.into()),
            ("BLOCKS", self.blocks.into()),
            ("MASKED", masked.into()),
        ]
    }
}

/// The warps, columns and blocks that are best where there is shared memory enough.
fn fastest(pass: Pass, engine: Engine, width: usize) -> [usize; 3] {
    use {Engine::*, Pass::*};
    match (engine, pass, width) {
        (Plain, ..) => [4, 16, 1],
        (Half, Decode, 64) | (SplitTf32, Decode, 32) => [4, 32, 1],
        (_, Decode, _) | (SplitTf32, _, 256) => [4, 16, 1],
        (SplitTf32, Forward | QueryGradients, ..=64) => [4, 64, 1],
        (SplitTf32, QueryGradients | KeyGradients, 128) => [8, 32, 1],
        (Half, _, 64) | (Half, Forward, 128) => [4, 64, 1],
        (Half | SplitTf32, ..) => [4, 32, 1],
        (Hopper, Forward, 256) => [8, 64, 1],
        (Hopper, _, 256) => [8, 32, 1],
        (Hopper, ..) => [4, 64, 1],
    }
}
