//! The device that has shapes and no memory.

use super::{AnyDevice, Array, Backend, Buffer, Device, Input, InputOutline, Kernel, Outlines};
use crate::base::{Result, bail, sealed::Sealed};
use std::{fmt, sync::Arc};

/// The device that tracks shapes and precisions and holds no data, so that a model of any size runs at once.
///
/// Reading a tensor on it is an `Err`, and so is an op whose result has a size that depends on the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meta;

impl Sealed for Meta {}

#[diagnostic::do_not_recommend]
impl Device for Meta {
    fn to_any(&self) -> AnyDevice {
        AnyDevice::of_static(&MetaBackend)
    }

    fn from_any(device: &AnyDevice) -> Option<Meta> {
        device.is::<MetaBackend>().then_some(Meta)
    }
}

struct MetaBackend;

struct NoMemory {
    bytes: usize,
}

impl Buffer for NoMemory {
    fn byte_len(&self) -> usize {
        self.bytes
    }
}

impl fmt::Display for MetaBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("meta")
    }
}

impl Backend for MetaBackend {
    fn alloc(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        Ok(Arc::new(NoMemory { bytes }))
    }

    fn upload(&self, bytes: &[u8]) -> Result<Arc<dyn Buffer>> {
        self.alloc(bytes.len())
    }

    fn download(&self, _: &Array, _: &mut [u8]) -> Result<()> {
        bail!(Device, "a tensor on the Meta device has no values to read")
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    #[cfg_attr(not(any(feature = "fft", feature = "linalg")), expect(unused_variables))]
    fn outline(&self, kernel: &Kernel, inputs: &[InputOutline]) -> Option<Outlines> {
        match kernel {
            #[cfg(feature = "linalg")]
            Kernel::Factorise(job) => job.outputs(inputs),
            #[cfg(feature = "fft")]
            Kernel::Fourier(transform) => super::fourier::outputs(transform, inputs),
            _ => None,
        }
    }

    fn run(&self, _: &Kernel, _: &[Input], _: &mut [&mut Array]) -> Result<()> {
        Ok(())
    }

    fn count(&self, _: &Array) -> Result<usize> {
        bail!(Device, "the size of the result depends on the data, and the Meta device has none")
    }
}
