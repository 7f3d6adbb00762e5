//! Discrete Fourier transforms over any axes.

use crate::{
    backend::{Form, Transform},
    base::{Class, PerAxis, Result, Shape, element_count, ensure},
    raw::{DynTensor, PadMode, op, primitive::fourier},
};

/// Which of a transform and its inverse is divided by the number of points, `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FftNorm {
    /// The inverse is.
    #[default]
    Backward,
    /// Each is divided by `√n`, and so keeps the signal's energy.
    Ortho,
    /// The transform is, so that a bin holds its wave's amplitude.
    Forward,
}

/// Which side of a transform is real, and so faces a half spectrum.
#[derive(Clone, Copy, PartialEq)]
enum Real {
    Neither,
    Input,
    Output,
}

macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $real:ident, $is_inverse:literal, $($alias:literal),*;)*) => {
        impl DynTensor {$(
            $(#[$doc])*
            #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
            ///
            /// # Errors
            /// If the kind is another, there is no axis, or one is missing, named twice or has no points.
            #[track_caller]
            $(#[doc(alias = $alias)])*
            pub fn $name(&self, axes: &[isize]) -> Result<DynTensor> {
                self.$with(axes, None, FftNorm::Backward)
            }

            #[doc = concat!("As [`DynTensor::", stringify!($name), "`], with a scaling and the number of `points` along each axis.")]
            ///
            /// The input is cut short, or padded with zeros, to suit the points.
            ///
            /// # Errors
            /// As without these, and if there is not one number for each axis.
            #[track_caller]
            pub fn $with(&self, axes: &[isize], points: Option<&[usize]>, norm: FftNorm) -> Result<DynTensor> {
                op(stringify!($name), || self.transformed(Real::$real, $is_inverse, axes, points, norm))
            }
        )*}
    };
}

transforms! {
    /// The `Complex` spectrum of a `Float` or `Complex` tensor, over `axes`.
    fft, fft_with: Neither, false, "fft2", "fftn";
    /// The inverse of [`DynTensor::fft`].
    ifft, ifft_with: Neither, true, "ifft2", "ifftn";
    /// The spectrum of a `Float` tensor. Along the last of `axes`, `n` points give `n / 2 + 1` bins.
    rfft, rfft_with: Input, false, "rfft2", "rfftn";
    /// The inverse of [`DynTensor::rfft`], to an even number of points. [`DynTensor::irfft_with`] takes any.
    irfft, irfft_with: Output, true, "irfft2", "irfftn";
    /// The `Float` spectrum of a Hermitian signal, of which this is the first half, with the sizes of `irfft`.
    hfft, hfft_with: Output, false, "hfft2", "hfftn";
    /// The inverse of [`DynTensor::hfft`], with the sizes of `rfft`.
    ihfft, ihfft_with: Input, true, "ihfft2", "ihfftn";
}

impl DynTensor {
    fn transformed(
        &self,
        real: Real,
        is_inverse: bool,
        axes: &[isize],
        points: Option<&[usize]>,
        norm: FftNorm,
    ) -> Result<DynTensor> {
        self.require(
            "the tensor",
            if real == Real::Input { &[Class::Float] } else { &[Class::Float, Class::Complex] },
        )?;
        let axes = self.axes(axes)?;
        ensure!(!axes.is_empty(), Shape, "this needs at least one axis of {} to transform", self.describe());
        let (points, last) = (self.points_along(&axes, points, real == Real::Output)?, axes.len() - 1);

        let (mut sizes, len) = (points.clone(), points[last]);
        if real == Real::Output {
            sizes[last] = len / 2 + 1;
        }
        let x = axes.iter().zip(sizes).try_fold(self.clone(), |x, (&axis, size)| x.cut_or_padded(axis, size))?;
        let count: f64 = points.iter().map(|&len| len as f64).product();
        let scale = match (norm, is_inverse) {
            (FftNorm::Ortho, _) => count.sqrt().recip(),
            (FftNorm::Backward, true) | (FftNorm::Forward, false) => count.recip(),
            _ => 1.0,
        };
        let form = match real {
            Real::Neither => Form::Complex,
            Real::Input => Form::FromReal { weight: 1.0 },
            Real::Output => Form::ToReal { weight: 2.0, len },
        };
        let x = if real == Real::Input { x } else { x.to_complex()? };
        match &fourier(&Transform { form, axes: axes.to_vec(), is_inverse, scale }, x.planes())?[..] {
            [real, imaginary] => Ok(DynTensor::paired(real.clone(), imaginary.clone())),
            planes => Ok(planes[0].clone()),
        }
    }

    /// The signal's length along each of `axes`. If this tensor `is_half`, it has bins along the last of them.
    fn points_along(&self, axes: &[usize], given: Option<&[usize]>, is_half: bool) -> Result<PerAxis<usize>> {
        let mut points: PerAxis<_> = axes.iter().map(|&axis| self.shape()[axis]).collect();
        if let Some(given) = given {
            let count = axes.len();
            ensure!(given.len() == count, Shape, "{count} axes need as many numbers of points, not {given:?}");
            points.copy_from_slice(given);
        } else if is_half {
            points[axes.len() - 1] = points[axes.len() - 1].saturating_sub(1).saturating_mul(2);
        }
        let mut shape = Shape::from_slice(self.shape());
        for (&axis, &len) in axes.iter().zip(&points) {
            ensure!(
                len > 0,
                Shape,
                "axis {} of {} gives no points to transform",
                self.axis_name(axis),
                self.describe()
            );
            shape[axis] = len;
        }
        element_count(&shape).map(|_| points)
    }

    /// The first `len` positions of `axis`, with zeros for any beyond its end.
    pub(super) fn cut_or_padded(self, axis: usize, len: usize) -> Result<DynTensor> {
        let size = self.shape()[axis];
        if len == size {
            return Ok(self);
        }
        let after = isize::try_from(len).unwrap_or(isize::MAX) - size as isize;
        self.pad(&[(axis as isize, 0, after)], PadMode::Zeros)
    }
}
