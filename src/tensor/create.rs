//! The basic constructors. The kind names them, since `Tensor::<Float, _>::zeros` would fix the device to its default.

use super::Tensor;
use super::bounds::Mixes;
use crate::backend::Device;
use crate::base::{AxisSpec, Bool, DType, Element, Float, Int, Kind, Result, Scalar, ShapeText, element_count, ensure};
use crate::raw::{DynTensor, op};
use crate::shape::{Dims, Labels};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A tensor of these values, in row-major order. Their type gives its kind and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let bytes = Tensor::from_vec(b"text".to_vec(), (Dyn(2), Dyn(2)), &Cpu)?;
    /// assert_eq!(bytes.dtype(), U8);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<T: Element<Kind = K>>(values: Vec<T>, dims: D, device: &Dev) -> Result<Self> {
        Self::from_slice(&values, dims, device).map_err(|error| error.in_op("from_vec"))
    }

    /// As [`Tensor::from_vec`], from borrowed values.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Tensor::from_slice(&[0.5_f64, 1.5], (Dyn(2),), &Cpu)?;
    /// assert_eq!(x.dtype(), F64);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_slice<T: Element<Kind = K>>(values: &[T], dims: D, device: &Dev) -> Result<Self> {
        let sizes = dims.sizes();
        require_count(values.len(), sizes.as_ref(), D::SPECS).map_err(|error| error.in_op("from_slice"))?;
        Self::try_wrap(DynTensor::from_slice(values, sizes.as_ref(), device), dims)
    }

    /// As [`Float::from_dyn`], for code that is generic over the kind.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x: Tensor<Int, (Dyn,)> = Tensor::from_dyn(tensor![1, 2].into_dyn(), (Dyn,), &Cpu)?;
    /// assert_eq!(x.dims(), (Dyn(2),));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the kind, the rank or a given size differs.
    #[track_caller]
    pub fn from_dyn(tensor: DynTensor, dims: impl Labels<Dims = D>, device: &Dev) -> Result<Self> {
        let (moved, dims) = op("from_dyn", || {
            tensor.require("the tensor", &[Into::<DType>::into(K::DType::default()).class()])?;
            let dims = dims.fit_shape(tensor.shape())?;
            Ok((tensor.to(device)?, dims))
        })?;
        Ok(Tensor::typed(moved, dims))
    }
}

fn require_count(given: usize, sizes: &[usize], labels: &[AxisSpec]) -> Result<()> {
    let (wanted, shape) = (element_count(sizes)?, ShapeText { sizes, labels });
    ensure!(given == wanted, Shape, "shape {shape} has {wanted} elements, but {given} values were given");
    Ok(())
}

macro_rules! constructors {
    ($kind:ident $element:ident: zero $zero:literal, one $one:literal, other $other:literal) => {
        impl $kind {
            #[doc = concat!("A tensor of `", stringify!($element), "` that is `", stringify!($zero), "` everywhere.")]
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let x = ", stringify!($kind), "::zeros((Dyn(2),), &Cpu);")]
            #[doc = concat!("assert_eq!(x.to_vec::<", stringify!($element), ">()?, [", stringify!($zero), "; 2]);")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Panics
            /// If `dims` has more elements than can be addressed.
            #[track_caller]
            pub fn zeros<D: Dims, Dev: Device>(dims: D, device: &Dev) -> Tensor<$kind, D, Dev> {
                Tensor::wrap(DynTensor::zeros(dims.sizes().as_ref(), $element::DTYPE, device), dims)
            }

            #[doc = concat!("A tensor of `", stringify!($element), "` that is `", stringify!($one), "` everywhere.")]
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let x = ", stringify!($kind), "::ones((Dyn(2),), &Cpu);")]
            #[doc = concat!("assert_eq!(x.to_vec::<", stringify!($element), ">()?, [", stringify!($one), "; 2]);")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Panics
            /// If `dims` has more elements than can be addressed.
            #[track_caller]
            pub fn ones<D: Dims, Dev: Device>(dims: D, device: &Dev) -> Tensor<$kind, D, Dev> {
                Tensor::wrap(DynTensor::ones(dims.sizes().as_ref(), $element::DTYPE, device), dims)
            }

            #[doc = concat!("A tensor of `", stringify!($element), "` that is `value` everywhere.")]
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let x = ", stringify!($kind), "::full((Dyn(2),), ", stringify!($other), ", &Cpu);")]
            #[doc = concat!("assert_eq!(x.to_vec::<", stringify!($element), ">()?, [", stringify!($other), "; 2]);")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Panics
            /// If `dims` has more elements than can be addressed.
            #[track_caller]
            pub fn full<D: Dims, V: Into<Scalar>, Dev: Device>(dims: D, value: V, device: &Dev) -> Tensor<$kind, D, Dev>
            where
                $kind: Mixes<V>,
            {
                Tensor::wrap(DynTensor::full(dims.sizes().as_ref(), value, $element::DTYPE, device), dims)
            }

            #[doc = concat!("A tensor of these `", stringify!($element), "` values, in row-major order.")]
            ///
            /// [`Tensor::from_vec`] takes any element type.
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let values = vec![", stringify!($zero), ", ", stringify!($other), "];")]
            #[doc = concat!("let x = ", stringify!($kind), "::from_vec(values, (Dyn(2), One), &Cpu)?;")]
            #[doc = concat!("assert_eq!(x.slice(s![1]).item::<", stringify!($element), ">()?, ", stringify!($other), ");")]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Errors
            /// If `dims` has another number of elements.
            #[track_caller]
            pub fn from_vec<D: Dims, Dev: Device>(
                values: Vec<$element>,
                dims: D,
                device: &Dev,
            ) -> Result<Tensor<$kind, D, Dev>> {
                Tensor::from_vec(values, dims, device)
            }

            /// Gives types to an untyped tensor, and moves it to `device` if it is elsewhere. Its precision stays.
            ///
            /// In `dims`, a bare name takes the size that is there, and a value must agree with it.
            ///
            /// ```
            /// # use dimwise::prelude::*;
            /// dims! { Batch, Hidden }
            #[doc = concat!("let untyped = ", stringify!($kind), "::ones((Dyn(2), Dyn(4)), &Cpu).into_dyn();")]
            #[doc = concat!("let x = ", stringify!($kind), "::from_dyn(untyped, (Batch, Hidden(4)), &Cpu)?;")]
            /// assert_eq!(x.dims(), (Batch(2), Hidden(4)));
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Errors
            /// If the kind, the rank or a given size differs.
            #[track_caller]
            pub fn from_dyn<L: Labels, Dev: Device>(
                tensor: DynTensor,
                dims: L,
                device: &Dev,
            ) -> Result<Tensor<$kind, L::Dims, Dev>> {
                Tensor::from_dyn(tensor, dims, device)
            }
        }
    };
}

constructors!(Float f32: zero 0.0, one 1.0, other 0.5);
constructors!(Int i64: zero 0, one 1, other 7);
constructors!(Bool bool: zero false, one true, other true);
