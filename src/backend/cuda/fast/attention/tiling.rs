//! Which variant of each attention kernel runs. The files of `kernels/cuda/attention` explain the macros.

use crate::{
    backend::cuda::runtime::{Define, Gpu, Grid, WARP},
    base::DType,
};

pub(super) const WARP_ROWS: usize = 16;
/// The narrowest tile is one line of shared memory.
const LINE_BYTES: usize = 128;
/// A warp's sums for wider heads would not fit in its registers.
const WIDEST: usize = 256;
const FEWEST_COLUMNS: usize = 16;
const LOADING_WARPS: usize = 4;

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
    pub pass: Pass,
    dtype: DType,
    engine: Engine,
    pub width: usize,
    pub warps: usize,
    pub columns: usize,
    /// The length of the ring through which specialised warps pass tiles, or 0 if all warps both load and multiply.
    slots: usize,
    masked: bool,
}

impl Tiling {
    /// For heads of up to `features`. It is `None` if even the smallest tiles are too large for the GPU.
    pub fn new(gpu: &Gpu, pass: Pass, dtype: DType, features: usize, masked: bool) -> Option<Tiling> {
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
        let [warps, columns, slots] = fastest(pass, engine, width, masked);
        let mut tiling = Tiling { pass, dtype, engine, width, warps, columns, slots, masked };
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

    pub fn is_specialised(&self) -> bool {
        self.slots > 0
    }

    /// As the head of each kernel's file lists.
    fn shared_bytes(&self) -> usize {
        let [kept, tile] = [self.rows(), self.columns].map(|rows| rows * self.row_bytes());
        let facts = 3 * self.columns * self.dtype.accumulator().size_in_bytes();
        let signals = (2 + self.slots) * 16;
        match (self.pass, self.slots) {
            (Pass::Decode, _) => kept + self.warps * 4 * tile,
            (Pass::Forward, 0) => kept + 4 * tile,
            (Pass::QueryGradients, 0) => 2 * kept + 4 * tile,
            (Pass::KeyGradients, 0) => 2 * kept + 2 * (2 * tile + facts),
            (Pass::Forward, slots) => 2 * kept + slots * tile + signals,
            (Pass::QueryGradients, slots) => 4 * kept + slots * 2 * tile + signals,
            (Pass::KeyGradients, slots) => 4 * kept + slots * (2 * tile + facts) + signals,
        }
    }

    pub fn grid(&self, gpu: &Gpu, places: usize, splits: usize) -> Grid {
        let (blocks, loaders) =
            if self.is_specialised() { (places.min(gpu.multiprocessors), LOADING_WARPS) } else { (places, 0) };
        let threads = [((self.warps + loaders) * WARP) as u32, 1, 1];
        Grid { blocks: [blocks as u32, splits as u32, 1], threads, shared_bytes: self.shared_bytes() }
    }

    /// `gradients` says which of the keys' and the values' are made, as bits 0 and 1.
    pub fn defines(&self, gradients: usize) -> [(&'static str, Define); 8] {
        [
            ("ELEMENT", self.dtype.into()),
            ("ENGINE", (self.engine as usize).into()),
            ("WIDTH", self.width.into()),
            ("WARPS", self.warps.into()),
            ("COLUMNS", self.columns.into()),
            ("SLOTS", self.slots.into()),
            ("MASKED", self.masked.into()),
            ("GRADIENTS", gradients.into()),
        ]
    }
}

/// The warps, columns and slots that are best where there is shared memory enough.
fn fastest(pass: Pass, engine: Engine, width: usize, masked: bool) -> [usize; 3] {
    use {Engine::*, Pass::*};
    match (engine, pass, width) {
        (Plain, ..) => [4, 16, 0],
        (Half, Decode, 64) | (SplitTf32, Decode, 32) => [4, 32, 0],
        (_, Decode, _) | (SplitTf32, _, 256) => [4, 16, 0],
        (SplitTf32, Forward | QueryGradients, ..=64) => [4, 64, 0],
        (SplitTf32, QueryGradients | KeyGradients, 128) => [8, 32, 0],
        (Half, _, 64) | (Half, Forward, 128) => [4, 64, 0],
        (Half | SplitTf32, ..) => [4, 32, 0],
        (Hopper, Forward, 256) => [8, 64, 0],
        (Hopper, _, 256) => [8, 32, 0],
        (Hopper, Forward, 128) if !masked => [8, 128, 5],
        (Hopper, QueryGradients | KeyGradients, 64) if !masked => [8, 128, 4],
        (Hopper, QueryGradients, 128) if !masked => [8, 64, 3],
        (Hopper, ..) => [4, 64, 0],
    }
}
