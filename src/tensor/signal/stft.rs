//! The short-time Fourier transform, and its inverse.

use crate::backend::Device;
use crate::base::{Complex, Float, Kind, Result, error};
use crate::raw::{DynTensor, StftOptions};
use crate::shape::matching::same_axis;
use crate::shape::{Axes, Dim, Dims, EndsWith, Freq, HalfFreq, Label};
use crate::tensor::bounds::{Inexact, IsFloat};
use crate::tensor::{Tensor, or_panic};

/// `D` with two axes in place of its last.
type Framed<D, Bins, Frames> = <<<D as Axes>::Lead as Dims>::Push<Bins> as Dims>::Push<Frames>;
/// `D` with one axis in place of its last two.
type Unframed<D, Steps> = <<<D as Axes>::Lead as Axes>::Lead as Dims>::Push<Steps>;

/// These need the `fft` feature. A frame has as many points as the window, so for a longer transform, pad the window.
impl<K: Kind, D: Axes, Dev: Device> Tensor<K, D, Dev> {
    /// The half spectrum of each windowed frame along the last axis.
    ///
    /// `(.., Time)` with a window `(Tap,)` gives `(.., HalfFreq<Tap>, Frame)`, where `frames` is the name `Frame`.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{StftOptions, Symmetry, Window}};
    /// dims! { Time, Tap, Frame }
    /// let window = Float::window(Window::Hann, Symmetry::Periodic, Tap(8), &Cpu);
    /// let spectra = Float::ones((Time(20),), &Cpu).stft(&window, Frame, StftOptions::new().hop(4));
    /// assert_eq!(spectra.dims(), (HalfFreq(Tap(8)), Frame(6)));
    /// assert_close!(spectra.abs().slice(s![..3, 0]), tensor![4.0, 2.0, 0.0]);
    /// ```
    ///
    /// # Panics
    /// If the hop is 0, the signal is too short for its padding or for one frame, or `frames` has another size.
    #[track_caller]
    #[doc(alias = "spectrogram")]
    pub fn stft<Tap: Dim, L: Label>(
        &self,
        window: &Tensor<Float, (Tap,), Dev>,
        frames: L,
        options: StftOptions,
    ) -> Tensor<Complex, Framed<D, HalfFreq<Tap>, L::Dim>, Dev>
    where
        K: IsFloat,
    {
        let spectra = self.raw.stft(self.meet("stft", window), options);
        or_panic(named("stft", spectra, self.dims.lead().push(HalfFreq(window.dims.0)), frames))
    }

    /// As [`Tensor::stft`], giving whole spectra along [`Freq<Tap>`]. Either operand may be `Complex`.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::StftOptions};
    /// let options = StftOptions::new().hop(2).uncentered();
    /// let spectra = tensor![1.0, 2.0, 3.0, 5.0].stft_complex(&tensor![1.0, 1.0], Dyn, options);
    /// assert_close!(spectra.real(), tensor![[3.0, 8.0], [-1.0, -2.0]]);
    /// ```
    #[track_caller]
    pub fn stft_complex<Tap: Dim, L: Label>(
        &self,
        window: &Tensor<impl Inexact, (Tap,), Dev>,
        frames: L,
        options: StftOptions,
    ) -> Tensor<Complex, Framed<D, Freq<Tap>, L::Dim>, Dev>
    where
        K: Inexact,
    {
        let spectra = self.raw.stft_complex(self.meet("stft_complex", window), options);
        or_panic(named("stft_complex", spectra, self.dims.lead().push(Freq(window.dims.0)), frames))
    }
}

impl<D: Axes, Dev: Device> Tensor<Complex, D, Dev> {
    /// The signal whose [`Tensor::stft`], with the same window and options, is nearest to these spectra.
    ///
    /// `(.., HalfFreq<Tap>, Frame)` gives `(.., Time)`. For `steps`, the bare name `Time` takes the length that the frames
    /// span, and `Time(n)` cuts or pads to `n`.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{StftOptions, Symmetry, Window}};
    /// dims! { Time, Tap, Frame }
    /// let (window, options) = (Float::window(Window::Hann, Symmetry::Periodic, Tap(8), &Cpu), StftOptions::new());
    /// let signal = Float::linspace(1.0, 2.0, Time(21), &Cpu);
    /// assert_close!(signal.stft(&window, Frame, options).istft(&window, Time(21), options)?, signal);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no frame, or at some step every window is zero.
    ///
    /// # Panics
    /// If the spectra are those of a window of another length.
    #[track_caller]
    pub fn istft<Tap: Dim, L: Label>(
        &self,
        window: &Tensor<Float, (Tap,), Dev>,
        steps: L,
        options: StftOptions,
    ) -> Result<Tensor<Float, Unframed<D, L::Dim>, Dev>>
    where
        D::Lead: EndsWith<HalfFreq<Tap>>,
    {
        same_axis("istft", (self.dims.lead().end(), HalfFreq(window.dims.0)), (self.dims, window.dims));
        let signal = self.raw.istft(self.try_meet("istft", window)?, given_size(steps), options);
        named("istft", signal, self.dims.lead().lead(), steps)
    }

    /// As [`Tensor::istft`], for the whole spectra of [`Tensor::stft_complex`].
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::StftOptions};
    /// let (signal, window, options) = (tensor![1.0, 2.0, 3.0, 5.0], tensor![1.0, 2.0], StftOptions::new().hop(1));
    /// assert_close!(signal.stft_complex(&window, Dyn, options).istft_complex(&window, Dyn, options)?.real(), signal);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn istft_complex<Tap: Dim, L: Label>(
        &self,
        window: &Tensor<impl Inexact, (Tap,), Dev>,
        steps: L,
        options: StftOptions,
    ) -> Result<Tensor<Complex, Unframed<D, L::Dim>, Dev>>
    where
        D::Lead: EndsWith<Freq<Tap>>,
    {
        same_axis("istft_complex", (self.dims.lead().end(), Freq(window.dims.0)), (self.dims, window.dims));
        let signal = self.raw.istft_complex(self.try_meet("istft_complex", window)?, given_size(steps), options);
        named("istft_complex", signal, self.dims.lead().lead(), steps)
    }
}

fn given_size<L: Label>(label: L) -> Option<usize> {
    (L::BARE_PARTS == 0).then(|| label.given_size())
}

/// Gives types to a result whose last axis is new.
#[track_caller]
fn named<K: Kind, Lead: Dims, L: Label, Dev: Device>(
    name: &'static str,
    result: Result<DynTensor>,
    lead: Lead,
    last: L,
) -> Result<Tensor<K, Lead::Push<L::Dim>, Dev>> {
    let raw = result?;
    let size = raw.shape()[Lead::RANK];
    let misfit =
        || error!(Shape, "the result has {size} along its last axis, which the given {} cannot be", L::Dim::SPEC);
    let last = last.fit(size).ok_or_else(|| misfit().in_op(name))?;
    Ok(Tensor::typed(raw, lead.push(last)))
}
