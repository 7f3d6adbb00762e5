//! Running totals along an axis.

use crate::{
    backend::Scan,
    base::Result,
    raw::{DynTensor, op},
};

impl DynTensor {
    /// Running sums along `axis`. Those of integers are i64. See [`Tensor::cumsum`](crate::Tensor::cumsum).
    ///
    /// # Errors
    /// If the tensor is `Bool`, or has no such axis.
    #[track_caller]
    pub fn cumsum(&self, axis: isize) -> Result<DynTensor> {
        op("cumsum", || self.along(axis, |x, axis| x.scanned(Scan::Sum, axis)))
    }

    /// Running products along `axis`. Those of integers are i64. See [`Tensor::cumprod`](crate::Tensor::cumprod).
    ///
    /// # Errors
    /// If the tensor is `Bool`, or has no such axis.
    #[track_caller]
    pub fn cumprod(&self, axis: isize) -> Result<DynTensor> {
        op("cumprod", || self.along(axis, |x, axis| x.scanned(Scan::Prod, axis)))
    }

    /// The running `logsumexp` along `axis`. See [`Tensor::logcumsumexp`](crate::Tensor::logcumsumexp).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or has no such axis.
    #[track_caller]
    pub fn logcumsumexp(&self, axis: isize) -> Result<DynTensor> {
        op("logcumsumexp", || self.along(axis, |x, axis| x.scanned(Scan::LogSumExp, axis)))
    }
}
