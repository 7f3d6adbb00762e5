//! Making complex tensors, and taking them apart.

use super::Tensor;
use super::bounds::{Inexact, IsComplex, IsFloat};
use crate::backend::Device;
use crate::base::ComplexType::{self, C64};
use crate::base::{Bool, Complex, Element, Float, FloatType, Kind, Result};
use crate::raw::{DynTensor, Rng};
use crate::shape::{Broadcast, Broadcasted, Concat, Const, Dims, HasAxis, IntoDims, Labels, Selector, matching};
use num_complex::{Complex32, Complex64};

impl Complex {
    /// `real + i imag`, broadcast. It is c128 from f64, and otherwise c64. Nothing is copied.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let z = Complex::new(&tensor![3.0, 0.0], &tensor![4.0, 1.0]);
    /// assert_close!(z.abs(), tensor![5.0, 1.0]);
    /// ```
    ///
    /// # Panics
    /// If two axes that are matched differ in size.
    #[track_caller]
    #[doc(alias = "complex")]
    pub fn new<D: Dims + Broadcast<Other>, Other: Dims, Dev: Device>(
        real: &Tensor<Float, D, Dev>,
        imag: &Tensor<Float, Other, Dev>,
    ) -> Tensor<Complex, Broadcasted<D, Other>, Dev> {
        let dims = matching::broadcast("complex", real.dims, imag.dims);
        Tensor::wrap(DynTensor::complex(real.as_dyn(), real.meet("complex", imag)), dims)
    }

    /// `abs * exp(i angle)`, broadcast.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let z = Complex::polar(&tensor![2.0], &tensor![0.0, std::f32::consts::FRAC_PI_2].slice(s![1]));
    /// assert_close!(z.imag(), tensor![2.0]);
    /// ```
    ///
    /// # Panics
    /// If two axes that are matched differ in size.
    #[track_caller]
    pub fn polar<D: Dims + Broadcast<Other>, Other: Dims, Dev: Device>(
        abs: &Tensor<Float, D, Dev>,
        angle: &Tensor<Float, Other, Dev>,
    ) -> Tensor<Complex, Broadcasted<D, Other>, Dev> {
        let dims = matching::broadcast("polar", abs.dims, angle.dims);
        Tensor::wrap(DynTensor::polar(abs.as_dyn(), abs.meet("polar", angle)), dims)
    }

    /// c64 zeros. See [`ComplexType::zeros`].
    #[track_caller]
    pub fn zeros<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Complex, D, Dev> {
        C64.zeros(dims, device)
    }

    /// c64 ones. See [`ComplexType::ones`].
    #[track_caller]
    pub fn ones<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Complex, D, Dev> {
        C64.ones(dims, device)
    }

    /// `value` everywhere, as c64. See [`ComplexType::full`].
    #[track_caller]
    pub fn full<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        value: Complex64,
        device: &Dev,
    ) -> Tensor<Complex, D, Dev> {
        C64.full(dims, value, device)
    }

    /// Normal c64 values. See [`ComplexType::randn`].
    #[track_caller]
    pub fn randn<D: Dims, Dev: Device>(dims: impl IntoDims<D>, rng: &mut Rng, device: &Dev) -> Tensor<Complex, D, Dev> {
        C64.randn(dims, rng, device)
    }

    /// c64 values in row-major order. See [`ComplexType::from_vec`].
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<D: Dims, Dev: Device>(
        values: Vec<Complex32>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Complex, D, Dev>> {
        Tensor::from_vec(values, dims, device)
    }

    /// Gives types to an untyped tensor. See [`Tensor::from_dyn`].
    ///
    /// # Errors
    /// If it is not `Complex`, or its shape does not fit `dims`.
    #[track_caller]
    pub fn from_dyn<L: Labels, Dev: Device>(
        tensor: DynTensor,
        dims: L,
        device: &Dev,
    ) -> Result<Tensor<Complex, L::Dims, Dev>> {
        Tensor::from_dyn(tensor, dims, device)
    }
}

impl ComplexType {
    /// Zeros in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(C128.zeros((), &Cpu).item::<Complex64>()?, Complex64::ZERO);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn zeros<D: Dims, Dev: Device>(self, dims: impl IntoDims<D>, device: &Dev) -> Tensor<Complex, D, Dev> {
        self.full(dims, Complex64::ZERO, device)
    }

    /// Ones in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(C128.ones((), &Cpu).item::<Complex64>()?, Complex64::ONE);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn ones<D: Dims, Dev: Device>(self, dims: impl IntoDims<D>, device: &Dev) -> Tensor<Complex, D, Dev> {
        self.full(dims, Complex64::ONE, device)
    }

    /// `value` everywhere, in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(C128.full((Dyn(2),), Complex64::I, &Cpu).prod_all().item::<Complex64>()?, -Complex64::ONE);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn full<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        value: Complex64,
        device: &Dev,
    ) -> Tensor<Complex, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::full(dims.sizes().as_ref(), value, self, device), dims)
    }

    /// Normal values with mean 0 and variance 1, of which each part has half.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let z = C128.randn((Dyn(10_000),), &mut Rng::new(0), &Cpu);
    /// assert!((z.abs().square().mean_all().item::<f64>()? - 1.0).abs() < 0.05);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn randn<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Complex, D, Dev> {
        let dims = dims.into_dims();
        let like = DynTensor::zeros(&[], self, device).and_then(|zero| zero.expanded(dims.sizes().as_ref()));
        Tensor::wrap(like.and_then(|like| like.randn_like(rng)), dims)
    }

    /// Values in row-major order, in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let z = C128.from_vec(vec![Complex64::new(3.0, 4.0)], (Dyn(1),), &Cpu)?;
    /// assert_eq!(z.abs().item::<f64>()?, 5.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<T: Element<Kind = Complex>, D: Dims, Dev: Device>(
        self,
        values: Vec<T>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Complex, D, Dev>> {
        Ok(Tensor::from_vec(values, dims, device)?.to_dtype(self))
    }

    /// The precision of each part.
    pub fn real(self) -> FloatType {
        if self == C64 { FloatType::F32 } else { FloatType::F64 }
    }
}

/// Between real and complex numbers. Each keeps the shape.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The same numbers as `Complex`: c128 from f64, and otherwise c64.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![-4.0].to_complex().sqrt().imag(), tensor![2.0]);
    /// ```
    #[track_caller]
    #[doc(alias = "cfloat", alias = "cdouble")]
    pub fn to_complex(&self) -> Tensor<Complex, D, Dev> {
        Tensor::wrap(self.raw.to_complex(), self.dims)
    }

    /// The real parts. Nothing is copied.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::new(3.0, 4.0)].real(), tensor![3.0]);
    /// ```
    #[track_caller]
    #[doc(alias = "re")]
    pub fn real(&self) -> Tensor<K::Real, D, Dev> {
        Tensor::wrap(self.raw.real(), self.dims)
    }

    /// The imaginary parts. Nothing is copied.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::new(3.0, 4.0)].imag(), tensor![4.0]);
    /// ```
    #[track_caller]
    #[doc(alias = "im")]
    pub fn imag(&self) -> Tensor<Float, D, Dev>
    where
        K: IsComplex,
    {
        Tensor::wrap(self.raw.imag(), self.dims)
    }

    /// The complex conjugate. A tensor of another kind is its own.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::new(3.0, 4.0)].conj().imag(), tensor![-4.0]);
    /// ```
    #[track_caller]
    #[doc(alias = "conj_physical", alias = "conjugate")]
    pub fn conj(&self) -> Self {
        Tensor::wrap(self.raw.conj(), self.dims)
    }

    /// The angle to the positive real axis, from -π to π.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::I].angle(), tensor![1.570796]);
    /// ```
    #[track_caller]
    #[doc(alias = "arg", alias = "phase")]
    pub fn angle(&self) -> Tensor<Float, D, Dev>
    where
        K: Inexact,
    {
        Tensor::wrap(self.raw.angle(), self.dims)
    }

    /// Whether each imaginary part is zero.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::ONE, Complex32::I].isreal(), tensor![true, false]);
    /// ```
    #[track_caller]
    pub fn isreal(&self) -> Tensor<Bool, D, Dev> {
        Tensor::wrap(self.raw.isreal(), self.dims)
    }

    /// The real and the imaginary parts, along a new last axis of 2. It is a copy.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![Complex32::new(3.0, 4.0)].view_as_real(), tensor![[3.0, 4.0]]);
    /// ```
    #[track_caller]
    pub fn view_as_real(&self) -> Tensor<Float, D::Joined, Dev>
    where
        K: IsComplex,
        D: Concat<(Const<2>,)>,
    {
        Tensor::wrap(self.raw.view_as_real(), self.dims.concat((Const,)))
    }

    /// Takes real and imaginary parts from an axis of size 2, and drops it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[3.0, 4.0]].view_as_complex(Last).abs(), tensor![5.0]);
    /// ```
    ///
    /// # Panics
    /// If the axis has another size.
    #[track_caller]
    pub fn view_as_complex<S: Selector, At>(&self, _axis: S) -> Tensor<Complex, D::Without, Dev>
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.axis_moved(D::POSITION, D::RANK - 1).view_as_complex(), self.dims.without())
    }
}
