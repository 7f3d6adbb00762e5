//! Constructors of windows, frequencies and mel filters. Each is worked out in f64, and rounded once.

use crate::backend::Device;
use crate::base::Float;
use crate::base::FloatType::{self, F32};
use crate::raw::{DynTensor, MelOptions, Symmetry, Window};
use crate::shape::{Dim, Freq, HalfFreq, IntoDim};
use crate::tensor::Tensor;

impl Float {
    /// A window of f32 along `axis`.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{Symmetry, Window}};
    /// assert_close!(Float::window(Window::Hann, Symmetry::Periodic, Const::<4>, &Cpu), tensor![0.0, 0.5, 1.0, 0.5]);
    /// assert_close!(Float::window(Window::Hann, Symmetry::Symmetric, Const::<4>, &Cpu), tensor![0.0, 0.75, 0.75, 0.0]);
    /// ```
    ///
    /// # Panics
    /// If a setting of the window is out of its range.
    #[track_caller]
    pub fn window<A: Dim, Dev: Device>(
        window: Window,
        symmetry: Symmetry,
        axis: impl IntoDim<A>,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        F32.window(window, symmetry, axis, device)
    }

    /// The frequency of each bin that `fft` gives, for points along `axis` that lie `spacing` apart, as f32.
    ///
    /// `Time` gives `(Freq<Time>,)`. With `spacing` in seconds, they are in hertz.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::fftfreq(Dyn(4), 0.25, &Cpu).to_vec::<f32>()?, [0.0, 1.0, -2.0, -1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `spacing` is 0 or NaN.
    #[track_caller]
    pub fn fftfreq<A: Dim, Dev: Device>(
        axis: impl IntoDim<A>,
        spacing: f64,
        device: &Dev,
    ) -> Tensor<Float, (Freq<A>,), Dev> {
        F32.fftfreq(axis, spacing, device)
    }

    /// As [`Float::fftfreq`], for the bins that `rfft` gives: `Time` gives `(HalfFreq<Time>,)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::rfftfreq(Dyn(4), 0.25, &Cpu).to_vec::<f32>()?, [0.0, 1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `spacing` is 0 or NaN, or the axis is empty.
    #[track_caller]
    pub fn rfftfreq<A: Dim, Dev: Device>(
        axis: impl IntoDim<A>,
        spacing: f64,
        device: &Dev,
    ) -> Tensor<Float, (HalfFreq<A>,), Dev> {
        F32.rfftfreq(axis, spacing, device)
    }

    /// Triangular filters of f32 that are evenly spaced in pitch, over the half spectrum of a window along `points`.
    ///
    /// `Mel` and `Tap` give `(Mel, HalfFreq<Tap>)`, which multiplies what `stft` gives from the left. A filter that is
    /// narrower than the gap between two bins may be all zero.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{MelOptions, MelScale}};
    /// let filters = Float::mel_filterbank(Dyn(1), Dyn(8), MelOptions::new(MelScale::Slaney, 800.0), &Cpu);
    /// assert_eq!(filters.to_vec::<f32>()?, [0.0, 0.5, 1.0, 0.5, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `points` is empty, the sample rate is not positive, or the range is negative or empty.
    #[track_caller]
    #[doc(alias = "melscale_fbanks", alias = "mel_filter_bank")]
    pub fn mel_filterbank<M: Dim, A: Dim, Dev: Device>(
        filters: impl IntoDim<M>,
        points: impl IntoDim<A>,
        options: MelOptions,
        device: &Dev,
    ) -> Tensor<Float, (M, HalfFreq<A>), Dev> {
        F32.mel_filterbank(filters, points, options, device)
    }
}

impl FloatType {
    /// [`Float::window`] in this precision.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{Symmetry, Window}};
    /// assert_eq!(F64.window(Window::Bartlett, Symmetry::Symmetric, Dyn(3), &Cpu).to_vec::<f64>()?, [0.0, 1.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn window<A: Dim, Dev: Device>(
        self,
        window: Window,
        symmetry: Symmetry,
        axis: impl IntoDim<A>,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::window(window, symmetry, axis.size(), self, device), (axis,))
    }

    /// [`Float::fftfreq`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.fftfreq(Dyn(5), 1.0, &Cpu).to_vec::<f64>()?, [0.0, 0.2, 0.4, -0.4, -0.2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn fftfreq<A: Dim, Dev: Device>(
        self,
        axis: impl IntoDim<A>,
        spacing: f64,
        device: &Dev,
    ) -> Tensor<Float, (Freq<A>,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::fftfreq(axis.size(), spacing, self, device), (Freq(axis),))
    }

    /// [`Float::rfftfreq`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.rfftfreq(Dyn(5), 1.0, &Cpu).to_vec::<f64>()?, [0.0, 0.2, 0.4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn rfftfreq<A: Dim, Dev: Device>(
        self,
        axis: impl IntoDim<A>,
        spacing: f64,
        device: &Dev,
    ) -> Tensor<Float, (HalfFreq<A>,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::rfftfreq(axis.size(), spacing, self, device), (HalfFreq(axis),))
    }

    /// [`Float::mel_filterbank`] in this precision.
    ///
    /// ```
    /// # use dimwise::{prelude::*, signal::{MelOptions, MelScale}};
    /// let filters = F64.mel_filterbank(Dyn(80), Dyn(400), MelOptions::new(MelScale::Htk, 16000.0), &Cpu);
    /// assert_eq!((filters.dtype(), filters.dims().sizes()), (F64, [80, 201]));
    /// ```
    #[track_caller]
    pub fn mel_filterbank<M: Dim, A: Dim, Dev: Device>(
        self,
        filters: impl IntoDim<M>,
        points: impl IntoDim<A>,
        options: MelOptions,
        device: &Dev,
    ) -> Tensor<Float, (M, HalfFreq<A>), Dev> {
        let (filters, points) = (filters.into_dim(), points.into_dim());
        let weights = DynTensor::mel_filterbank(filters.size(), points.size(), options, self, device);
        Tensor::wrap(weights, (filters, HalfFreq(points)))
    }
}
