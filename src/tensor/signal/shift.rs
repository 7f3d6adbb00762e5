//! Putting a spectrum's bins in order of frequency.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Along, Dims, HasAxes};
use crate::tensor::Tensor;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Rolls one axis or several half way round, which moves frequency 0 to the middle. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![0, 1, 2, -2, -1].fftshift(Last).to_vec::<i64>()?, [-2, -1, 0, 1, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn fftshift<S: Along, At>(&self, _axes: S) -> Self
    where
        D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.fftshift(D::POSITIONS), self.dims)
    }

    /// Undoes [`Tensor::fftshift`], from which it differs along an axis of odd size.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![-2, -1, 0, 1, 2].ifftshift(Last).to_vec::<i64>()?, [0, 1, 2, -2, -1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn ifftshift<S: Along, At>(&self, _axes: S) -> Self
    where
        D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.ifftshift(D::POSITIONS), self.dims)
    }
}
