//! All that a device must do.
//!
//! The core has checked kinds, shapes and devices, so a device checks only what lies in the data. An output comes from
//! [`Backend::alloc`] or is an earlier result; nothing else shares its buffer, and its elements do not overlap. Inputs
//! and outputs may have any strides unless a kernel says otherwise, and the rest of an output's buffer is left as it
//! was. No kernel is run for an output with no elements.
//!
//! A device may work late and fail late: it may put another buffer in an output, and report a fault from the
//! `download`, `count` or `evaluate` that needs the value.

use super::{Array, Buffer, Input, InputOutline, Kernel, Map, Outlines};
use crate::base::{Error, Result};
use std::{any::Any, fmt::Display, sync::Arc};

/// A device. It prints as the name that messages call it by.
pub(crate) trait Backend: Any + Display + Send + Sync {
    /// Memory whose contents are unspecified. Failing to get it is a `Fault`.
    fn alloc(&self, bytes: usize) -> Result<Arc<dyn Buffer>>;

    /// A copy of host memory, which need not be aligned.
    fn upload(&self, bytes: &[u8]) -> Result<Arc<dyn Buffer>>;

    /// Copies a contiguous array to host memory of the same size.
    fn download(&self, array: &Array, bytes: &mut [u8]) -> Result<()>;

    /// A copy of a contiguous array that another device has [`Backend::lend`]ed. With `None` it goes through the host.
    fn fetch(&self, _array: &Array) -> Option<Result<Arc<dyn Buffer>>> {
        None
    }

    /// An array as the device that holds its memory knows it.
    fn lend(&self, array: &Array) -> Result<Array> {
        Ok(array.clone())
    }

    /// Waits for all the work that has been asked for.
    fn synchronize(&self) -> Result<()>;

    /// Starts whatever work on these arrays has been put off, and reports any failure that a read of one would.
    fn evaluate(&self, _arrays: &[&Array]) -> Result<()> {
        Ok(())
    }

    /// Whether it accepts an optional kernel on such inputs, and if so how each output is to lie, without gaps.
    ///
    /// The answer depends on no data, so a caller can put the kernel off. With `None` the device declines.
    fn outline(&self, kernel: &Kernel, inputs: &[InputOutline]) -> Option<Outlines>;

    /// Computes. An optional kernel has been accepted, and its outputs are new arrays that lie as they were outlined.
    fn run(&self, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()>;

    /// Does all that can fail in a [`Kernel::Map`] that overwrites these outputs, and leaves their values as they are.
    fn reserve(&self, _map: Map, _outputs: &mut [&mut Array]) -> Result<()> {
        Ok(())
    }

    /// A quicker [`Kernel::Map`] for one output, where it and every array among the inputs are `len` consecutive
    /// elements. With `false` the device declines, as it must if one of them has a [fault](Buffer::fault).
    fn map_flat(&self, _map: &Map, _len: usize, _output: &mut Array) -> bool {
        false
    }

    /// Whether [`Kernel::Sort`] may be given an output that is shorter along the axis, for the start of the order.
    fn sorts_partly(&self) -> bool {
        false
    }

    /// How many elements of a `Bool` array are true. This is how data decides a size.
    fn count(&self, mask: &Array) -> Result<usize>;

    /// Without waiting, makes each read of what is computed from a new, contiguous mask fail if it holds anywhere.
    ///
    /// With `None` the device declines, and the caller counts.
    fn refuse_late(&self, _mask: &Array, _error: &dyn Fn() -> Error) -> Option<Result<()>> {
        None
    }
}
