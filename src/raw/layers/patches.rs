//! What each element of a sliding kernel meets, as views of the input.

use super::{
    ConvSettings,
    window::{Lengths, Window, Windows},
};
use crate::{
    base::{Layout, Result, Shape, element_count, ensure},
    raw::{DynTensor, access::tensor_list},
};

impl DynTensor {
    /// What a convolution's kernel would meet in `(.., channel, height, width)`, with a column for each of its
    /// positions. See [`crate::Tensor::im2col`].
    ///
    /// # Errors
    /// If there are fewer than three axes, the kernel does not fit, or the options have groups or an output padding.
    #[track_caller]
    pub fn im2col(&self, kernel: [usize; 2], options: impl Into<ConvSettings>) -> Result<DynTensor> {
        let settings = options.into();
        self.shape_op("im2col", || {
            let channel = self.rank().saturating_sub(3);
            self.patches(Lengths::of(&kernel), settings)?.merged(channel)?.merged(channel + 1)
        })
    }

    /// As [`DynTensor::im2col`], but `(.., channel, tap, height, width)`.
    #[track_caller]
    pub(crate) fn patches(&self, kernel: Lengths, settings: ConvSettings) -> Result<DynTensor> {
        self.shape_op("im2col", || {
            let (rank, shape) = (self.rank(), self.describe());
            ensure!(rank >= 3, Shape, "the input must be (.., channel, height, width), but it is {shape}");
            ensure!(settings.groups == 1, Value, "only a convolution takes groups");
            let (x, windows) = settings.padded(self, &kernel.along(2, "slide along", "kernel size")?[..2])?;
            x.taps_of(rank - 2, &windows, rank - 2)
        })
    }

    /// What each tap meets as `windows` slide along the axes from `first` on. The taps are a new axis at `place`.
    ///
    /// Joining them, where one overlapping view would do, makes the gradient a few strided additions and no scatter.
    pub(super) fn taps_of(&self, first: usize, windows: &[Window], place: usize) -> Result<DynTensor> {
        let (mut counts, mut margins, mut kernel) = (Shape::new(), vec![(0, 0); self.rank() - first], Shape::new());
        for (side, window) in windows.iter().enumerate() {
            counts.push(window.count(self, first + side, false)?);
            kernel.push(window.kernel);
            margins[side] = (window.padding, window.padding);
        }
        let padded = self.surrounded(&margins, 0.0)?;
        let met_by = |tap: usize| {
            let select = selecting_tap(windows, first, tap, &counts);
            padded.viewed(move |layout| {
                select(layout);
                layout.insert_axis(place, 1, 1);
            })
        };
        let taps = tensor_list(element_count(&kernel)?, met_by)?;
        DynTensor::joined(&taps.iter().collect::<Vec<_>>(), place)
    }
}

/// Narrows the axes from `first` on to what the kernel's element `tap`, in row-major order, meets at `counts`
/// positions.
pub(super) fn selecting_tap(
    windows: &[Window],
    first: usize,
    tap: usize,
    counts: &[usize],
) -> impl Fn(&mut Layout) + Clone + use<> {
    let (windows, counts) = (Windows::from_slice(windows), Shape::from_slice(counts));
    move |layout| {
        let mut rest = tap;
        for (side, window) in windows.iter().enumerate().rev() {
            window.select_tap(layout, first + side, rest % window.kernel, counts[side]);
            rest /= window.kernel;
        }
    }
}
