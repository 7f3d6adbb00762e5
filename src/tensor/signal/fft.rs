//! Discrete Fourier transforms over chosen axes.

use crate::backend::Device;
use crate::base::{Complex, Float, Kind};
use crate::raw::FftNorm;
use crate::shape::{Along, Dims, Fft, HasAxes, Ifft, Irfft, Rfft, Transforms};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, IsFloat};

/// These need the `fft` feature. Each takes one axis or a tuple of them, of any lengths, in `O(n log n)`. Half precision
/// is transformed in f32, and the result stays so. For another number of points, pad or narrow first.
///
/// Each panics if a chosen axis is empty.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The discrete Fourier transform. Each chosen axis `A` becomes [`Freq<A>`](crate::Freq).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Time }
    /// let spectrum: Tensor<Complex, (Freq<Time>,)> = tensor![0.0, 1.0, 0.0, -1.0].with_axis(Last, Time).fft(Time);
    /// assert_eq!(spectrum.imag().to_vec::<f32>()?, [0.0, -2.0, 0.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "fft2", alias = "fftn")]
    pub fn fft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Complex, Out, Dev>
    where
        K: Inexact,
        D: HasAxes<S::Keys, At> + Transforms<Fft, At, Transformed = Out>,
    {
        self.fft_with(axes, FftNorm::Backward)
    }

    /// The inverse of [`Tensor::fft`]. Each chosen axis is a [`Freq<A>`](crate::Freq), and becomes `A`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Time }
    /// let signal = tensor![1.0, 2.0, 4.0].with_axis(Last, Time);
    /// assert_close!(signal.fft(Time).ifft(Freq(Time)).real(), signal);
    /// ```
    #[track_caller]
    #[doc(alias = "ifft2", alias = "ifftn")]
    pub fn ifft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Complex, Out, Dev>
    where
        K: Inexact,
        D: HasAxes<S::Keys, At> + Transforms<Ifft, At, Transformed = Out>,
    {
        self.ifft_with(axes, FftNorm::Backward)
    }

    /// The transform of a real signal, without the half that mirrors the rest.
    ///
    /// The axis that is chosen last becomes a [`HalfFreq`](crate::HalfFreq), and any other a [`Freq`](crate::Freq).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Height, Width }
    /// let spectrum = Float::ones((Height(2), Width(4)), &Cpu).rfft((Height, Width));
    /// assert_eq!(spectrum.dims(), (Freq(Height(2)), HalfFreq(Width(4))));
    /// assert_eq!(spectrum.real().to_vec::<f32>()?, [8.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "rfft2", alias = "rfftn")]
    pub fn rfft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Complex, Out, Dev>
    where
        K: IsFloat,
        D: HasAxes<S::Keys, At> + Transforms<Rfft, At, Transformed = Out>,
    {
        self.rfft_with(axes, FftNorm::Backward)
    }

    /// The inverse of [`Tensor::rfft`], which gives its axes back. Choose the [`HalfFreq`](crate::HalfFreq) last.
    ///
    /// Imaginary parts that no real signal could have are ignored.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Time }
    /// let signal = tensor![1.0, 2.0, 4.0].with_axis(Last, Time);
    /// assert_close!(signal.rfft(Time).irfft(HalfFreq(Time)), signal);
    /// ```
    #[track_caller]
    #[doc(alias = "irfft2", alias = "irfftn")]
    pub fn irfft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Float, Out, Dev>
    where
        K: Inexact,
        D: HasAxes<S::Keys, At> + Transforms<Irfft, At, Transformed = Out>,
    {
        self.irfft_with(axes, FftNorm::Backward)
    }

    /// The real transform of a Hermitian signal, from its first half. The axes are as for [`Tensor::irfft`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let half = tensor![2.0, 1.0, 0.0].with_axis(Last, HalfFreq(Dyn(4)));
    /// assert_eq!(half.hfft(Last).to_vec::<f32>()?, [4.0, 2.0, 0.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "hfft2", alias = "hfftn")]
    pub fn hfft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Float, Out, Dev>
    where
        K: Inexact,
        D: HasAxes<S::Keys, At> + Transforms<Irfft, At, Transformed = Out>,
    {
        self.hfft_with(axes, FftNorm::Backward)
    }

    /// The inverse of [`Tensor::hfft`]. The axes are as for [`Tensor::rfft`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![4.0, 2.0, 0.0, 2.0].ihfft(Last).real().to_vec::<f32>()?, [2.0, 1.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "ihfft2", alias = "ihfftn")]
    pub fn ihfft<S: Along, At, Out: Dims>(&self, axes: S) -> Tensor<Complex, Out, Dev>
    where
        K: IsFloat,
        D: HasAxes<S::Keys, At> + Transforms<Rfft, At, Transformed = Out>,
    {
        self.ihfft_with(axes, FftNorm::Backward)
    }
}

macro_rules! with_norm {
    ($($name:ident, $with:ident: $Input:ident -> $Output:ident, $How:ident, $axis:literal;)*) => {
        impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {$(
            #[doc = concat!("As [`Tensor::", stringify!($name), "`], with another scaling.")]
            ///
            /// ```
            /// # use dimwise::{prelude::*, signal::FftNorm};
            #[doc = concat!("let ones = Float::ones((", $axis, ",), &Cpu);")]
            #[doc = concat!("assert_eq!(ones.", stringify!($with), "(Last, FftNorm::Ortho).abs().sum_all().item::<f32>()?, 2.0);")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            #[track_caller]
            pub fn $with<S: Along, At, Out: Dims>(&self, _axes: S, norm: FftNorm) -> Tensor<$Output, Out, Dev>
            where
                K: $Input,
                D: HasAxes<S::Keys, At> + Transforms<$How, At, Transformed = Out>,
            {
                let dims = self.dims.transformed();
                let points = points(self.raw.shape(), dims.sizes().as_ref(), D::POSITIONS);
                Tensor::wrap(self.raw.$with(D::POSITIONS, Some(&points), norm), dims)
            }
        )*}
    };
}

with_norm! {
    fft, fft_with: Inexact -> Complex, Fft, "Dyn(4)";
    ifft, ifft_with: Inexact -> Complex, Ifft, "Freq(Dyn(4))";
    rfft, rfft_with: IsFloat -> Complex, Rfft, "Dyn(4)";
    irfft, irfft_with: Inexact -> Float, Irfft, "HalfFreq(Dyn(4))";
    hfft, hfft_with: Inexact -> Float, Irfft, "HalfFreq(Dyn(4))";
    ihfft, ihfft_with: IsFloat -> Complex, Rfft, "Dyn(4)";
}

/// The number of points along each of `axes`. That is the longer side's size, unless a side is empty.
fn points(input: &[usize], output: &[usize], axes: &[isize]) -> Vec<usize> {
    let sizes = axes.iter().map(|&axis| (input[axis as usize], output[axis as usize]));
    sizes.map(|(before, after)| if before.min(after) == 0 { 0 } else { before.max(after) }).collect()
}
