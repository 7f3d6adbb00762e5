//! Constructors of ranges and identity matrices, and those that copy another tensor's type.

use super::{Tensor, bounds::Mixes};
use crate::backend::Device;
use crate::base::FloatType::{self, F32};
use crate::base::{Bool, DType, Float, Int, Kind, Scalar};
use crate::raw::DynTensor;
use crate::shape::{Dim, Dims, IntoDim, Sides};

macro_rules! eye {
    ($($kind:ident $dtype:ident $element:ident $expected:literal;)*) => {$(
        impl $kind {
            #[doc = concat!("A matrix of `", stringify!($element), "` that is zero everywhere but on its diagonal.")]
            ///
            /// `dims` is a pair of axes, or one axis `A`, which gives `A` and its [twin](crate::Prime).
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let x = ", stringify!($kind), "::eye(Dyn(2), &Cpu);")]
            #[doc = concat!("assert_eq!(x.to_vec::<", stringify!($element), ">()?, ", $expected, ");")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            #[track_caller]
            #[doc(alias = "identity")]
            pub fn eye<A: Dim, B: Dim, Dev: Device>(dims: impl Sides<A, B>, device: &Dev) -> Tensor<$kind, (A, B), Dev> {
                eye(dims.into_sides(), DType::$dtype, device)
            }
        }
    )*};
}

eye! {
    Float F32 f32 "[1.0, 0.0, 0.0, 1.0]";
    Int I64 i64 "[1, 0, 0, 1]";
    Bool Bool bool "[true, false, false, true]";
}

#[track_caller]
fn eye<K: Kind, A: Dim, B: Dim, Dev: Device>(dims: (A, B), dtype: DType, device: &Dev) -> Tensor<K, (A, B), Dev> {
    Tensor::wrap(DynTensor::eye(dims.0.size(), dims.1.size(), dtype, device), dims)
}

impl Int {
    /// The positions along `axis`, as i64. Scale and shift them for other ranges.
    ///
    /// To use them as indices, prefer [`Idx::arange`](crate::Idx::arange).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq }
    /// let odd: Tensor<Int, (Seq,)> = Int::arange(Seq(3), &Cpu) * 2 + 1;
    /// assert_eq!(odd.to_vec::<i64>()?, [1, 3, 5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn arange<A: Dim, Dev: Device>(axis: impl IntoDim<A>, device: &Dev) -> Tensor<Int, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::arange(axis.size(), DType::I64, device), (axis,))
    }
}

impl Float {
    /// The positions along `axis`, as f32.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::arange(Const::<3>, &Cpu).to_vec::<f32>()?, [0.0, 1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn arange<A: Dim, Dev: Device>(axis: impl IntoDim<A>, device: &Dev) -> Tensor<Float, (A,), Dev> {
        F32.arange(axis, device)
    }

    /// Evenly spaced f32 values along `axis`, from `start` to `end`, both included.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::linspace(-1.0, 1.0, Dyn(5), &Cpu).to_vec::<f32>()?, [-1.0, -0.5, 0.0, 0.5, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn linspace<A: Dim, Dev: Device>(
        start: f64,
        end: f64,
        axis: impl IntoDim<A>,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        F32.linspace(start, end, axis, device)
    }

    /// f32 values along `axis` in a constant ratio, from `base` to the power of `start` to `base` to the power of `end`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(Float::logspace(-1.0, 2.0, Const::<4>, 10.0, &Cpu), tensor![0.1, 1.0, 10.0, 100.0]);
    /// ```
    #[track_caller]
    #[doc(alias = "geomspace")]
    pub fn logspace<A: Dim, Dev: Device>(
        start: f64,
        end: f64,
        axis: impl IntoDim<A>,
        base: f64,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        F32.logspace(start, end, axis, base, device)
    }
}

impl FloatType {
    /// [`Float::eye`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let tenth = F64.eye((Dyn(2), Dyn(2)), &Cpu) * 0.1;
    /// assert_eq!(tenth.to_vec::<f64>()?, [0.1, 0.0, 0.0, 0.1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn eye<A: Dim, B: Dim, Dev: Device>(self, dims: impl Sides<A, B>, device: &Dev) -> Tensor<Float, (A, B), Dev> {
        eye(dims.into_sides(), self.into(), device)
    }

    /// [`Float::arange`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!((F64.arange(Const::<3>, &Cpu) / 10).to_vec::<f64>()?, [0.0, 0.1, 0.2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn arange<A: Dim, Dev: Device>(self, axis: impl IntoDim<A>, device: &Dev) -> Tensor<Float, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::arange(axis.size(), self, device), (axis,))
    }

    /// [`Float::linspace`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.linspace(0.0, 0.2, Dyn(3), &Cpu).to_vec::<f64>()?, [0.0, 0.1, 0.2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn linspace<A: Dim, Dev: Device>(
        self,
        start: f64,
        end: f64,
        axis: impl IntoDim<A>,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::linspace(start, end, axis.size(), self, device), (axis,))
    }

    /// [`Float::logspace`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(F64.logspace(0.0, 4.0, Const::<3>, 2.0, &Cpu), tensor![1.0_f64, 4.0, 16.0]);
    /// ```
    #[track_caller]
    pub fn logspace<A: Dim, Dev: Device>(
        self,
        start: f64,
        end: f64,
        axis: impl IntoDim<A>,
        base: f64,
        device: &Dev,
    ) -> Tensor<Float, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::logspace(start, end, axis.size(), base, self, device), (axis,))
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Zeros, with this tensor's type, sizes and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let zeros = F16.ones((Dyn(2),), &Cpu).zeros_like();
    /// assert_eq!((zeros.dtype(), zeros.to_vec::<f32>()?), (F16, vec![0.0; 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn zeros_like(&self) -> Self {
        Tensor::wrap(self.raw.zeros_like(), self.dims)
    }

    /// Ones, with this tensor's type, sizes and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![5, 6].ones_like().to_vec::<i64>()?, [1, 1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn ones_like(&self) -> Self {
        Tensor::wrap(self.raw.ones_like(), self.dims)
    }

    /// `value` everywhere, with this tensor's type, sizes and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![1.0, 2.0].full_like(0.5).to_vec::<f32>()?, [0.5, 0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an integer does not fit in the precision.
    #[track_caller]
    pub fn full_like<V: Into<Scalar>>(&self, value: V) -> Self
    where
        K: Mixes<V>,
    {
        Tensor::wrap(self.raw.full_like(value), self.dims)
    }
}
