//! The ops that lead from real numbers to complex ones, and back.

use crate::{
    base::{Class, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, map, op},
};
use std::f64::consts::PI;

impl DynTensor {
    /// `real + i imag`, broadcast. Half precision becomes f32. See [`Complex::new`](crate::Complex::new).
    ///
    /// # Errors
    /// If either is not `Float`, their devices differ, or their shapes do not broadcast.
    #[track_caller]
    pub fn complex(real: &DynTensor, imag: &DynTensor) -> Result<DynTensor> {
        op("complex", || {
            let operands = &mut [real.into(), imag.into()];
            let shape = Elementwise::new(composite!(Float, |a, b| => [a, b]), operands)?.shape().to_vec();
            let dtype = real.common_dtype(imag)?.accumulator();
            let plane = |part: &DynTensor| Ok(part.in_precision(dtype)?.expanded(&shape)?.apart_from(part));
            Ok(DynTensor::paired(plane(real)?, plane(imag)?))
        })
    }

    /// `abs * exp(i angle)`, broadcast. See [`Complex::polar`](crate::Complex::polar).
    ///
    /// # Errors
    /// As for [`DynTensor::complex`].
    #[track_caller]
    pub fn polar(abs: &DynTensor, angle: &DynTensor) -> Result<DynTensor> {
        op("polar", || {
            let planes = composite!(Float, |abs, angle| => [abs * angle.cos(), abs * angle.sin()]);
            let operands = &mut [abs.into(), angle.into()];
            let checked = Elementwise::new(planes, operands)?.storing(abs.common_dtype(angle)?.accumulator());
            let mut planes = checked.run_all()?;
            Ok(DynTensor::paired(planes.remove(0), planes.remove(0)))
        })
    }

    /// The same numbers as `Complex`: c128 from f64, and otherwise c64. See [`Tensor::to_complex`](crate::Tensor::to_complex).
    #[track_caller]
    #[doc(alias = "cfloat", alias = "cdouble")]
    pub fn to_complex(&self) -> Result<DynTensor> {
        op("to_complex", || self.cast(self.dtype().complex()))
    }

    /// The real parts. Nothing is copied. See [`Tensor::real`](crate::Tensor::real).
    #[track_caller]
    pub fn real(&self) -> Result<DynTensor> {
        op("real", || Ok(self.planes()[0].alias()))
    }

    /// The imaginary parts, which are zeros unless the tensor is `Complex`. See [`Tensor::imag`](crate::Tensor::imag).
    #[track_caller]
    pub fn imag(&self) -> Result<DynTensor> {
        op("imag", || self.pair().map_or_else(|| self.zeros_like(), |[_, im]| Ok(im.alias())))
    }

    /// The complex conjugate. A tensor of another kind is its own. See [`Tensor::conj`](crate::Tensor::conj).
    #[track_caller]
    #[doc(alias = "conj_physical")]
    pub fn conj(&self) -> Result<DynTensor> {
        self.shape_op("conj", || match self.pair() {
            Some([re, im]) => Ok(DynTensor::paired(re.alias(), im.neg()?)),
            None => Ok(self.unchanged()),
        })
    }

    /// The conjugate, with the last two axes swapped. See [`Tensor::adjoint`](crate::Tensor::adjoint).
    ///
    /// # Errors
    /// If the rank is below 2.
    #[track_caller]
    #[doc(alias = "H", alias = "mH")]
    pub fn adjoint(&self) -> Result<DynTensor> {
        op("adjoint", || {
            ensure!(self.rank() >= 2, Shape, "this needs a matrix, but the shape is {}", self.describe());
            if self.is_complex() { self.transposed().conj() } else { Ok(self.transposed()) }
        })
    }

    /// The angle to the positive real axis, from -π to π. See [`Tensor::angle`](crate::Tensor::angle).
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`.
    #[track_caller]
    pub fn angle(&self) -> Result<DynTensor> {
        op("angle", || map(composite!(Float Complex, |z| angle(z)), [self.into()]))
    }

    /// Whether each imaginary part is zero. See [`Tensor::isreal`](crate::Tensor::isreal).
    #[track_caller]
    pub fn isreal(&self) -> Result<DynTensor> {
        op("isreal", || self.imag()?.to_bool()?.bitwise_not())
    }

    /// The real and the imaginary parts, along a new last axis of 2. See [`Tensor::view_as_real`](crate::Tensor::view_as_real).
    ///
    /// # Errors
    /// If the tensor is not `Complex`.
    #[track_caller]
    pub fn view_as_real(&self) -> Result<DynTensor> {
        op("view_as_real", || self.require("the tensor", &[Class::Complex]).and_then(|()| self.interleaved()))
    }

    /// Undoes [`DynTensor::view_as_real`]. See [`Tensor::view_as_complex`](crate::Tensor::view_as_complex).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or its last axis is not 2.
    #[track_caller]
    pub fn view_as_complex(&self) -> Result<DynTensor> {
        op("view_as_complex", || {
            self.require("the tensor", &[Class::Float])?;
            let shape = self.describe();
            ensure!(self.shape().last() == Some(&2), Shape, "the last axis must be 2, but the shape is {shape}");
            Ok(self.in_precision(self.dtype().accumulator())?.deinterleaved())
        })
    }
}

fn angle(z: Sym) -> Sym {
    match z.class() {
        Class::Complex => z.imag().atan2(z.real()),
        _ => z.ne(z).select(z.detach(), z.lt(0.0).select(PI, 0.0)),
    }
}
