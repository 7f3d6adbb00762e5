//! Ops that move elements about without looking at them.

mod diagonal;
mod grid;
mod join;
mod layout;
mod pad;
mod reorder;
mod repeat;
mod reshape;
mod shuffle;
mod split;
mod windows;

pub use diagonal::block_diag;
pub use grid::{Vectors, cartesian_prod, meshgrid};
pub(crate) use join::Part;
pub use join::{Parts, TensorList, cat, stack};
pub use split::Portions;

use super::Tensor;
use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::DynTensor;
use crate::shape::{Dim, Dims, HasAxis};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Gives types to a result that is shaped as this tensor is but for one axis, which becomes `X`.
    #[track_caller]
    fn resized<X: Dim, Key, At>(&self, result: Result<DynTensor>) -> Tensor<K, D::Put<X>, Dev>
    where
        D: HasAxis<Key, At>,
    {
        Tensor::wrap_with(result, |sizes| self.dims.put(X::nearest(sizes[D::POSITION])))
    }
}
