//! Reading images and volumes between their pixels.

use super::resample::{CUBIC_SLOPE, Interpolation, cubic_far, cubic_near};
use crate::{
    base::{DType, Result, bail, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, PadMode, map, op},
};

/// The settings of [`crate::Tensor::grid_sample`], which has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct GridOptions {
    mode: Interpolation,
    padding_mode: PadMode,
    aligned: bool,
}

impl Default for GridOptions {
    fn default() -> Self {
        GridOptions::new()
    }
}

impl GridOptions {
    /// Linear, with zeros outside, and with -1 and 1 at the outer edges of the corner pixels.
    pub const fn new() -> Self {
        GridOptions { mode: Interpolation::Linear, padding_mode: PadMode::Zeros, aligned: false }
    }

    /// How a value is found: `Nearest`, `Linear` or `Cubic`.
    pub fn mode(self, mode: Interpolation) -> Self {
        GridOptions { mode, ..self }
    }

    /// What lies outside: `Zeros`, `Replicate` or `Reflect`. The mirrors stand at -1 and 1.
    #[doc(alias = "border")]
    pub fn padding_mode(self, padding_mode: PadMode) -> Self {
        GridOptions { padding_mode, ..self }
    }

    /// Puts -1 and 1 at the centres of the corner pixels.
    pub fn align_corners(self) -> Self {
        GridOptions { aligned: true, ..self }
    }
}

/// For each point, a pixel that it reads, which is negative if it lies outside, and that pixel's share.
struct Neighbour {
    position: DynTensor,
    share: DynTensor,
}

impl DynTensor {
    /// Reads `(batch, channel, height, width)` at the points `grid`, which is `(batch, rows, columns, 2)`. Volumes have
    /// one more axis in each, and three coordinates. See [`crate::Tensor::grid_sample`].
    ///
    /// # Errors
    /// If an operand is not `Float`, the shapes are not as above, an image is empty, or a mode is not one of those that
    /// [`GridOptions`] lists.
    #[track_caller]
    pub fn grid_sample(&self, grid: &DynTensor, options: GridOptions) -> Result<DynTensor> {
        op("grid_sample", || {
            let (dtype, rank) = (self.float_dtype_with(&[Some(grid)])?, self.rank());
            let (shape, points) = (self.describe(), grid.describe());
            ensure!(
                (4..=5).contains(&rank)
                    && grid.rank() == rank
                    && (grid.shape()[0], grid.shape()[rank - 1]) == (self.shape()[0], rank - 2),
                Shape,
                "(batch, channel, height, width) takes a grid of (batch, rows, columns, 2), and a volume one of \
                 (batch, planes, rows, columns, 3), but they are {shape} and {points}"
            );
            ensure!(!self.shape()[2..].contains(&0), Shape, "{shape} has no pixels to read");
            ensure!(options.padding_mode != PadMode::Circular, Value, "a grid does not take Circular padding");

            let (lead, sizes) = (&self.shape()[..2], &grid.shape()[1..rank - 1]);
            let count = sizes.iter().product();
            let grid = grid.in_precision(dtype.accumulator())?.reshaped(&[lead[0], count, rank - 2])?.transposed();
            // The first coordinate is that of the last axis.
            let along = |axis: usize| options.neighbours(&grid.narrowed(1, rank - 1 - axis, 1), self.shape()[axis]);
            let mut neighbours = along(2)?;
            for axis in 3..rank {
                neighbours = combined(&neighbours, &along(axis)?, self.shape()[axis])?;
            }

            let pixels = self.in_precision(dtype.accumulator())?.merged_from(2)?;
            let mut total = pixels.constant(&[], 0.0)?;
            for Neighbour { position, share } in neighbours {
                let inside = map(composite!(Int, |position| position.max(0.0)), [(&position).into()])?;
                let read = pixels.gathered(2, &inside.expanded(&[lead[0], lead[1], count])?, false)?;
                let add = composite!(Float, |total, read, share, position: Int| {
                    total + position.lt(0.0).select(0.0, read) * share
                });
                total = map(add, [total.into(), read.into(), share.into(), position.into()])?;
            }
            total.in_precision(dtype)?.reshaped(&[lead, sizes].concat())
        })
    }
}

/// Each of `outer` with each of `inner`, which lie along a later axis of `size`.
fn combined(outer: &[Neighbour], inner: &[Neighbour], size: usize) -> Result<Vec<Neighbour>> {
    let nested = composite!(Int, |outer, inner, size| inner.lt(0.0).select(-1.0, outer * size + inner));
    let mut all = Vec::new();
    for outer in outer {
        for inner in inner {
            let position = map(nested, [(&outer.position).into(), (&inner.position).into(), size.into()])?;
            all.push(Neighbour { position, share: outer.share.mul(&inner.share)? });
        }
    }
    Ok(all)
}

impl GridOptions {
    /// The neighbours along one axis of `size`.
    fn neighbours(self, coordinate: &DynTensor, size: usize) -> Result<Vec<Neighbour>> {
        // Each takes a coordinate, what stretches it to pixels, the last pixel and the padding. It gives the
        // neighbours' positions, and then their shares.
        let program = match self.mode {
            Interpolation::Nearest => composite!(Float, |x, half, last, clips: Bool, reflects: Bool| => {
                let pixels = Pixels { half, last, clips, reflects };
                let place = pixels.folded(pixels.place(x)).round();
                [pixels.position(place), place.eq(place).select(1.0, place)]
            }),
            Interpolation::Linear => composite!(Float, |x, half, last, clips: Bool, reflects: Bool| => {
                let pixels = Pixels { half, last, clips, reflects };
                let place = pixels.folded(pixels.place(x));
                let (below, past) = (place.floor(), place - place.floor());
                [pixels.position(below), pixels.position(below + 1.0), 1.0 - past, past]
            }),
            Interpolation::Cubic => composite!(Float, |x, half, last, clips: Bool, reflects: Bool| => {
                let pixels = Pixels { half, last, clips, reflects };
                let place = pixels.place(x);
                let (below, past) = (place.floor(), place - place.floor());
                let positions = [-1.0, 0.0, 1.0, 2.0].map(|shift| pixels.position(pixels.folded(below + shift)));
                let near = [past, 1.0 - past].map(|distance| cubic_near(distance, CUBIC_SLOPE));
                let far = [1.0 + past, 2.0 - past].map(|distance| cubic_far(distance, CUBIC_SLOPE));
                [positions, [far[0], near[0], near[1], far[1]]].concat()
            }),
            other => bail!(Value, "a grid is read in the mode Nearest, Linear or Cubic, not {other:?}"),
        };
        let half = (size - usize::from(self.aligned)) as f64 / 2.0;
        let (clips, reflects) =
            (self.padding_mode != PadMode::Zeros, self.padding_mode == PadMode::Reflect && size > 1);
        let operands = &mut [coordinate.into(), half.into(), (size - 1).into(), clips.into(), reflects.into()];
        let results = Elementwise::new(program, operands)?.run_all()?;
        let (positions, shares) = results.split_at(results.len() / 2);
        let pairs = positions.iter().cloned().zip(shares.iter().cloned());
        Ok(pairs.map(|(position, share)| Neighbour { position, share }).collect())
    }
}

/// An axis of pixels. `half` is half the distance from -1 to 1.
#[derive(Clone, Copy)]
struct Pixels<'g> {
    half: Sym<'g>,
    last: Sym<'g>,
    clips: Sym<'g>,
    reflects: Sym<'g>,
}

impl<'g> Pixels<'g> {
    fn place(self, coordinate: Sym<'g>) -> Sym<'g> {
        coordinate * self.half + self.last * 0.5
    }

    /// Brought inside, unless the padding is zeros. As in PyTorch, a place on the border then has no gradient.
    fn folded(self, place: Sym<'g>) -> Sym<'g> {
        let (mirror, period) = (self.last * 0.5 - self.half, self.reflects.select(self.half * 4.0, 1.0));
        let within = (place - mirror).abs().fmod(period);
        let place = self.reflects.select(within.le(period * 0.5).select(within, period - within) + mirror, place);
        self.clips.select(place.le(0.0).select(0.0, place.ge(self.last).select(self.last, place)), place)
    }

    fn position(self, place: Sym<'g>) -> Sym<'g> {
        (place.ge(0.0) & place.le(self.last)).select(place, -1.0).cast(DType::I64)
    }
}
