//! Devices as users name them.

use super::Backend;
use crate::base::{Result, sealed::Sealed};
use std::{fmt, sync::Arc};

/// Where a tensor's memory is and its work is done. `Dev: Device` is the only bound that generic code needs.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a device", note = "the devices include `Cpu` and `Meta`")]
pub trait Device: Sealed + Clone + fmt::Debug + Send + Sync + 'static {
    /// This device, with its type forgotten.
    fn to_any(&self) -> AnyDevice;

    /// `device` as this type, if it is one.
    fn from_any(device: &AnyDevice) -> Option<Self>;

    /// Waits until the device has done all the work that it was given.
    ///
    /// # Errors
    /// If the device failed meanwhile.
    fn synchronize(&self) -> Result<()> {
        self.to_any().backend().synchronize()
    }
}

/// A device picked at run time. Mixing two different ones is then caught at run time too.
///
/// ```
/// use dimwise::{AnyDevice, Device, Meta};
/// let device: AnyDevice = Meta.to_any();
/// assert_eq!(device.to_string(), "meta");
/// ```
#[derive(Clone)]
pub struct AnyDevice(Handle);

#[derive(Clone)]
enum Handle {
    /// There is one such device in a process, so a tensor need not count its references to it.
    Static(&'static dyn Backend),
    Shared(Arc<dyn Backend>),
}

impl AnyDevice {
    pub(super) const fn of_static(backend: &'static dyn Backend) -> AnyDevice {
        AnyDevice(Handle::Static(backend))
    }

    pub(super) fn of_shared(backend: Arc<dyn Backend>) -> AnyDevice {
        AnyDevice(Handle::Shared(backend))
    }

    /// The back end, if it is a `B` that was made at run time.
    pub(super) fn shared<B: Backend>(&self) -> Option<Arc<B>> {
        let Handle::Shared(backend) = &self.0 else { return None };
        (backend.clone() as Arc<dyn std::any::Any + Send + Sync>).downcast().ok()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        match &self.0 {
            Handle::Static(backend) => *backend,
            Handle::Shared(backend) => &**backend,
        }
    }

    pub(super) fn is<B: Backend>(&self) -> bool {
        (self.backend() as &dyn std::any::Any).is::<B>()
    }
}

impl Sealed for AnyDevice {}

#[diagnostic::do_not_recommend]
impl Device for AnyDevice {
    fn to_any(&self) -> AnyDevice {
        self.clone()
    }

    fn from_any(device: &AnyDevice) -> Option<AnyDevice> {
        Some(device.clone())
    }
}

impl PartialEq for AnyDevice {
    #[inline]
    fn eq(&self, other: &AnyDevice) -> bool {
        match (&self.0, &other.0) {
            // Static back ends have no size, so only their tables of methods differ, and a type may have several.
            (Handle::Static(left), Handle::Static(right)) => {
                std::ptr::eq(*left, *right)
                    || (*left as &dyn std::any::Any).type_id() == (*right as &dyn std::any::Any).type_id()
            }
            (Handle::Shared(left), Handle::Shared(right)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

impl Eq for AnyDevice {}

impl fmt::Display for AnyDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend().fmt(f)
    }
}

impl fmt::Debug for AnyDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
