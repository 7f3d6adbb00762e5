//! The short-time Fourier transform, and its inverse.

use super::FftNorm;
use crate::{
    base::{Class, DType, Result, Shape, ensure},
    raw::{DynTensor, PadMode, op},
};

/// Where the squares of the overlapping windows sum to less than this, the signal cannot be recovered.
const LEAST_COVER: f64 = 1e-11;

/// The settings of [`Tensor::stft`](crate::Tensor::stft) and of its inverse. The defaults are PyTorch's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct StftOptions {
    hop: Option<usize>,
    padding: Option<PadMode>,
    norm: FftNorm,
}

impl Default for StftOptions {
    fn default() -> StftOptions {
        StftOptions::new()
    }
}

impl StftOptions {
    /// Frames a quarter of the window apart, each centred on its step, with the signal reflected at its ends.
    pub fn new() -> StftOptions {
        StftOptions { hop: None, padding: Some(PadMode::Reflect), norm: FftNorm::Backward }
    }

    /// Sets the distance from each frame to the next.
    #[doc(alias = "hop_length")]
    pub fn hop(self, hop: usize) -> StftOptions {
        StftOptions { hop: Some(hop), ..self }
    }

    /// Sets what fills the half window before the signal, and the half after it.
    pub fn pad_mode(self, mode: PadMode) -> StftOptions {
        StftOptions { padding: Some(mode), ..self }
    }

    /// Starts each frame at its step, and pads nothing, as `center=False` does.
    pub fn uncentered(self) -> StftOptions {
        StftOptions { padding: None, ..self }
    }

    /// Sets the scaling of each frame's transform. `normalized=True` is [`FftNorm::Ortho`].
    #[doc(alias = "normalized")]
    pub fn norm(self, norm: FftNorm) -> StftOptions {
        StftOptions { norm, ..self }
    }
}

/// How a signal is cut into frames.
#[derive(Clone, Copy)]
struct Framing {
    points: usize,
    hop: usize,
    /// The padding at either end.
    margin: usize,
}

impl Framing {
    fn new(window: &DynTensor, options: StftOptions, kinds: &[Class]) -> Result<Framing> {
        window.require("the window", kinds)?;
        let (points, shape) = (window.numel(), window.describe());
        ensure!(window.rank() == 1 && points > 0, Shape, "the window must be a vector with points, but it is {shape}");
        let hop = options.hop.unwrap_or(points / 4);
        ensure!(hop > 0, Value, "frames of {points} points cannot lie 0 apart. Set `hop`.");
        Ok(Framing { points, hop, margin: if options.padding.is_some() { points / 2 } else { 0 } })
    }

    /// Sums `(.., frames, points)` into the `(.., steps)` that they were cut from.
    fn overlapped(self, frames: &DynTensor, steps: usize) -> Result<DynTensor> {
        let places =
            DynTensor::arange(steps, DType::I64, frames.device())?.unfold(0, self.points, self.hop)?.flatten(0, 1)?;
        let shape: Shape = frames.shape()[..frames.rank() - 2].iter().copied().chain([steps]).collect();
        DynTensor::zeros(&shape, frames.dtype(), frames.device())?.index_add(-1, &places, &frames.flatten(-2, -1)?)
    }
}

impl DynTensor {
    /// The half spectra of a `Float` signal `(.., steps)`, as `(.., bins, frames)`.
    /// See [`Tensor::stft`](crate::Tensor::stft).
    ///
    /// # Errors
    /// If an operand is not `Float`, the window is no vector, the hop is 0, or the signal is too short for its padding or
    /// for one frame.
    #[track_caller]
    pub fn stft(&self, window: &DynTensor, options: StftOptions) -> Result<DynTensor> {
        op("stft", || self.tapered_frames(window, options, &[Class::Float])?.rfft_with(&[-1], None, options.norm)?.t())
    }

    /// As [`DynTensor::stft`], giving whole spectra. Either operand may be `Complex`.
    /// See [`Tensor::stft_complex`](crate::Tensor::stft_complex).
    ///
    /// # Errors
    /// As for [`DynTensor::stft`].
    #[track_caller]
    pub fn stft_complex(&self, window: &DynTensor, options: StftOptions) -> Result<DynTensor> {
        op("stft_complex", || {
            let frames = self.tapered_frames(window, options, &[Class::Float, Class::Complex])?;
            frames.fft_with(&[-1], None, options.norm)?.t()
        })
    }

    /// The inverse of [`DynTensor::stft`], cut or padded to `steps` if that is given.
    /// See [`Tensor::istft`](crate::Tensor::istft).
    ///
    /// # Errors
    /// If this is not `Complex`, has no frames or has other bins than the window gives, or if the windows leave a gap.
    #[track_caller]
    pub fn istft(&self, window: &DynTensor, steps: Option<usize>, options: StftOptions) -> Result<DynTensor> {
        op("istft", || self.resynthesised(window, steps, options, true))
    }

    /// The inverse of [`DynTensor::stft_complex`]. See [`Tensor::istft_complex`](crate::Tensor::istft_complex).
    ///
    /// # Errors
    /// As for [`DynTensor::istft`].
    #[track_caller]
    pub fn istft_complex(&self, window: &DynTensor, steps: Option<usize>, options: StftOptions) -> Result<DynTensor> {
        op("istft_complex", || self.resynthesised(window, steps, options, false))
    }

    fn tapered_frames(&self, window: &DynTensor, options: StftOptions, kinds: &[Class]) -> Result<DynTensor> {
        self.require("the signal", kinds)?;
        let (framing, last) = (Framing::new(window, options, kinds)?, self.axis(-1)?);
        let (margin, points) = (framing.margin as isize, framing.points);
        let padded = self.pad(&[(-1, margin, margin)], options.padding.unwrap_or_default())?;
        let (steps, name, shape) = (padded.shape()[last], self.axis_name(last), self.describe());
        ensure!(steps >= points, Shape, "axis {name} of {shape} is shorter than the window's {points} points");
        padded.unfold(-1, points, framing.hop)?.mul(widened(window)?)
    }

    fn resynthesised(
        &self,
        window: &DynTensor,
        wanted: Option<usize>,
        options: StftOptions,
        is_real: bool,
    ) -> Result<DynTensor> {
        self.require("the spectra", &[Class::Complex])?;
        self.require_matrices()?;
        let kinds: &[Class] = if is_real { &[Class::Float] } else { &[Class::Float, Class::Complex] };
        let framing @ Framing { points, hop, margin } = Framing::new(window, options, kinds)?;
        let (bins, count, shape) = (if is_real { points / 2 + 1 } else { points }, self.size(-1)?, self.describe());
        ensure!(self.size(-2)? == bins, Shape, "a window of {points} needs (.., {bins}, frames), not {shape}");
        ensure!(count > 0, Shape, "there is no frame in {shape}");
        ensure!(hop <= points, Value, "frames of {points} points that lie {hop} apart leave gaps");

        let invert = if is_real { DynTensor::irfft_with } else { DynTensor::ifft_with };
        let window = widened(window)?;
        let frames = invert(&self.t()?, &[-1], Some(&[points]), options.norm)?.mul(&window)?;
        let steps = points + hop * (count - 1);
        let len = wanted.unwrap_or(steps - 2 * margin);
        let summed = |frames: &DynTensor| -> Result<DynTensor> {
            Ok(framing.overlapped(frames, steps)?.narrowed(frames.rank() - 2, margin, len.min(steps - margin)))
        };
        let cover = summed(&window.mul(&window)?.expand(&[count as isize, points as isize])?)?;
        let problem = || {
            format!(
                "the windows of {points} points, {hop} apart, are all zero at some step, which cannot be recovered. Use \
                 a shorter hop, or centred frames."
            )
        };
        let is_bare = cover.detach().abs()?.lt(LEAST_COVER)?;
        let cover = cover.map_planes(&mut |plane| plane.unless(&is_bare, &problem))?;
        summed(&frames)?.div(cover)?.cut_or_padded(self.rank() - 2, len)
    }
}

/// The window in at least f32, which its products then are too.
fn widened(window: &DynTensor) -> Result<DynTensor> {
    if window.dtype().is_float() { window.in_precision(window.dtype().accumulator()) } else { Ok(window.clone()) }
}
