//! The basic constructors. The kind names them, since `Tensor::<Float, _>::zeros` would fix the device to its default.
//!
//! A `Float` precision names them too, and the kind's are those of f32.
//!
//! They are written out for each kind: a malformed shape is a common mistake, and its error would quote a macro.

use super::Tensor;
use super::bounds::Mixes;
use crate::backend::Device;
use crate::base::FloatType::{self, F32};
use crate::base::{AxisSpec, Bool, DType, Element, Float, Int, Kind, Number, Result, ShapeText, element_count, ensure};
use crate::raw::{DynTensor, op};
use crate::shape::{Dims, IntoDims, Labels};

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
    pub fn from_vec<T: Element<Kind = K>>(values: Vec<T>, dims: impl IntoDims<D>, device: &Dev) -> Result<Self> {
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
    pub fn from_slice<T: Element<Kind = K>>(values: &[T], dims: impl IntoDims<D>, device: &Dev) -> Result<Self> {
        let dims = dims.into_dims();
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
            Ok((tensor.moved(&device.to_any())?, dims))
        })?;
        Ok(Tensor::typed(moved, dims))
    }
}

fn require_count(given: usize, sizes: &[usize], labels: &[AxisSpec]) -> Result<()> {
    let (wanted, shape) = (element_count(sizes)?, ShapeText { sizes, labels });
    ensure!(given == wanted, Shape, "shape {shape} has {wanted} elements, but {given} values were given");
    Ok(())
}

impl Float {
    /// A tensor of `f32` that is `0.0` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::zeros((Dyn(2),), &Cpu).to_vec::<f32>()?, [0.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn zeros<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Float, D, Dev> {
        F32.zeros(dims, device)
    }

    /// A tensor of `f32` that is `1.0` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::ones((Dyn(2),), &Cpu).to_vec::<f32>()?, [1.0, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn ones<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Float, D, Dev> {
        F32.ones(dims, device)
    }

    /// A tensor of `f32` that is `value` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Float::full((Dyn(2),), 0.5, &Cpu).to_vec::<f32>()?, [0.5, 0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn full<D: Dims, N: Number, Dev: Device>(
        dims: impl IntoDims<D>,
        value: N,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        F32.full(dims, value, device)
    }

    /// A tensor of these `f32` values, in row-major order. [`Tensor::from_vec`] takes any element type.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::from_vec(vec![0.0, 0.5], (Dyn(2), One), &Cpu)?;
    /// assert_eq!(x.slice(s![1]).to_vec::<f32>()?, [0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<D: Dims, Dev: Device>(
        values: Vec<f32>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Float, D, Dev>> {
        Tensor::from_vec(values, dims, device)
    }

    /// Gives types to an untyped tensor, and moves it to `device` if it is elsewhere. Its precision stays.
    ///
    /// In `dims`, a bare name takes the size that is there, and a value must agree with it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Hidden }
    /// let untyped = tensor![[0.0, 0.5]].into_dyn();
    /// assert_eq!(Float::from_dyn(untyped, (Batch, Hidden(2)), &Cpu)?.dims(), (Batch(1), Hidden(2)));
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
    ) -> Result<Tensor<Float, L::Dims, Dev>> {
        Tensor::from_dyn(tensor, dims, device)
    }
}

impl FloatType {
    /// [`Float::zeros`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(BF16.zeros((Dyn(2),), &Cpu).dtype(), BF16);
    /// ```
    ///
    /// # Panics
    /// As for [`Float::zeros`].
    #[track_caller]
    #[doc(alias = "new_zeros")]
    pub fn zeros<D: Dims, Dev: Device>(self, dims: impl IntoDims<D>, device: &Dev) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::zeros(dims.sizes().as_ref(), self, device), dims)
    }

    /// [`Float::ones`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!((F64.ones((), &Cpu) / 3).item::<f64>()?, 1.0 / 3.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Float::ones`].
    #[track_caller]
    #[doc(alias = "new_ones")]
    pub fn ones<D: Dims, Dev: Device>(self, dims: impl IntoDims<D>, device: &Dev) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::ones(dims.sizes().as_ref(), self, device), dims)
    }

    /// [`Float::full`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.full((Dyn(2),), 0.1, &Cpu).to_vec::<f64>()?, [0.1, 0.1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Float::full`].
    #[track_caller]
    #[doc(alias = "new_full", alias = "scalar_tensor")]
    pub fn full<D: Dims, N: Number, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        value: N,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::full(dims.sizes().as_ref(), value, self, device), dims)
    }

    /// [`Tensor::from_vec`] in this precision, whatever that of the values.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.from_vec(vec![0.1, 0.2], (Dyn(2),), &Cpu)?.to_vec::<f64>()?, [0.1, 0.2]);
    /// assert_eq!(F16.from_vec(vec![2049.0], (), &Cpu)?.item::<f64>()?, 2048.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<T: Element<Kind = Float>, D: Dims, Dev: Device>(
        self,
        values: Vec<T>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Float, D, Dev>> {
        Ok(Tensor::from_vec(values, dims, device)?.to_dtype(self))
    }
}

impl Int {
    /// A tensor of `i64` that is `0` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Int::zeros((Dyn(2),), &Cpu).to_vec::<i64>()?, [0, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn zeros<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Int, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::zeros(dims.sizes().as_ref(), i64::DTYPE, device), dims)
    }

    /// A tensor of `i64` that is `1` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Int::ones((Dyn(2),), &Cpu).to_vec::<i64>()?, [1, 1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn ones<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Int, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::ones(dims.sizes().as_ref(), i64::DTYPE, device), dims)
    }

    /// A tensor of `i64` that is `value` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Int::full((Dyn(2),), 7, &Cpu).to_vec::<i64>()?, [7, 7]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn full<D: Dims, N: Number, Dev: Device>(dims: impl IntoDims<D>, value: N, device: &Dev) -> Tensor<Int, D, Dev>
    where
        Int: Mixes<N>,
    {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::full(dims.sizes().as_ref(), value, i64::DTYPE, device), dims)
    }

    /// A tensor of these `i64` values, in row-major order. [`Tensor::from_vec`] takes any element type.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Int::from_vec(vec![0, 7], (Dyn(2), One), &Cpu)?;
    /// assert_eq!(x.slice(s![1]).to_vec::<i64>()?, [7]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<D: Dims, Dev: Device>(
        values: Vec<i64>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Int, D, Dev>> {
        Tensor::from_vec(values, dims, device)
    }

    /// Gives types to an untyped tensor, and moves it to `device` if it is elsewhere. Its precision stays.
    ///
    /// In `dims`, a bare name takes the size that is there, and a value must agree with it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Hidden }
    /// let untyped = tensor![[0, 7]].into_dyn();
    /// assert_eq!(Int::from_dyn(untyped, (Batch, Hidden(2)), &Cpu)?.dims(), (Batch(1), Hidden(2)));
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
    ) -> Result<Tensor<Int, L::Dims, Dev>> {
        Tensor::from_dyn(tensor, dims, device)
    }
}

impl Bool {
    /// A tensor of `bool` that is `false` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Bool::zeros((Dyn(2),), &Cpu).to_vec::<bool>()?, [false, false]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn zeros<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Bool, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::zeros(dims.sizes().as_ref(), bool::DTYPE, device), dims)
    }

    /// A tensor of `bool` that is `true` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Bool::ones((Dyn(2),), &Cpu).to_vec::<bool>()?, [true, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn ones<D: Dims, Dev: Device>(dims: impl IntoDims<D>, device: &Dev) -> Tensor<Bool, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::ones(dims.sizes().as_ref(), bool::DTYPE, device), dims)
    }

    /// A tensor of `bool` that is `value` everywhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Bool::full((Dyn(2),), true, &Cpu).to_vec::<bool>()?, [true, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn full<D: Dims, Dev: Device>(dims: impl IntoDims<D>, value: bool, device: &Dev) -> Tensor<Bool, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::full(dims.sizes().as_ref(), value, bool::DTYPE, device), dims)
    }

    /// A tensor of these `bool` values, in row-major order. [`Tensor::from_vec`] takes any element type.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Bool::from_vec(vec![false, true], (Dyn(2), One), &Cpu)?;
    /// assert_eq!(x.slice(s![1]).to_vec::<bool>()?, [true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<D: Dims, Dev: Device>(
        values: Vec<bool>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Bool, D, Dev>> {
        Tensor::from_vec(values, dims, device)
    }

    /// Gives types to an untyped tensor, and moves it to `device` if it is elsewhere. Its precision stays.
    ///
    /// In `dims`, a bare name takes the size that is there, and a value must agree with it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Hidden }
    /// let untyped = tensor![[false, true]].into_dyn();
    /// assert_eq!(Bool::from_dyn(untyped, (Batch, Hidden(2)), &Cpu)?.dims(), (Batch(1), Hidden(2)));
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
    ) -> Result<Tensor<Bool, L::Dims, Dev>> {
        Tensor::from_dyn(tensor, dims, device)
    }
}
