//! To and from the `ndarray` crate.

use super::{Tensor, bounds::ReadsAs};
use crate::backend::Device;
use crate::base::{Element, Kind, Result, error};
use crate::raw::{DynTensor, op};
use crate::shape::{Dims, Labels};
use ::ndarray::{ArrayD, ArrayRef, Dimension};

impl DynTensor {
    /// Copies an array of any layout. Needs the `ndarray` feature.
    /// See [`Tensor::from_ndarray`](crate::Tensor::from_ndarray).
    ///
    /// # Errors
    /// If the device has no room for it.
    #[track_caller]
    pub fn from_ndarray<T: Element>(array: &ArrayRef<T, impl Dimension>, device: &impl Device) -> Result<DynTensor> {
        op("from_ndarray", || match array.as_slice() {
            Some(values) => DynTensor::from_slice(values, array.shape(), device),
            None => DynTensor::from_slice(&array.iter().copied().collect::<Vec<_>>(), array.shape(), device),
        })
    }

    /// Copies the values into an array, converting them within their kind. Needs the `ndarray` feature.
    /// See [`Tensor::to_ndarray`](crate::Tensor::to_ndarray).
    ///
    /// # Errors
    /// As for [`DynTensor::to_vec`].
    #[track_caller]
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        op("to_ndarray", || {
            ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(|cause| error!(Shape, "{cause}"))
        })
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Copies an array of any layout. Its element type gives the kind and precision. Needs the `ndarray` feature.
    ///
    /// In `dims`, a bare name takes the size that is there, and a value must agree with it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Row, Column }
    /// let array = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    /// let x = Tensor::from_ndarray(&array.t(), (Row, Column(2)), &Cpu)?;
    /// assert_eq!(x.to_vec::<f64>()?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the rank or a given size differs.
    #[track_caller]
    pub fn from_ndarray<T: Element<Kind = K>>(
        array: &ArrayRef<T, impl Dimension>,
        dims: impl Labels<Dims = D>,
        device: &Dev,
    ) -> Result<Self> {
        let dims = dims.fit_shape(array.shape()).map_err(|error| error.in_op("from_ndarray"))?;
        Tensor::try_wrap(DynTensor::from_ndarray(array, device), dims)
    }

    /// Copies the values into an array, converting them within their kind. Needs the `ndarray` feature.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].to_ndarray::<i32>()?, ndarray::array![[1, 2], [3, 4]].into_dyn());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::to_vec`].
    #[track_caller]
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>>
    where
        K: ReadsAs<T>,
    {
        self.raw.to_ndarray()
    }
}
