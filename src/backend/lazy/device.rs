//! The lazy device as users name it.

use super::{Listing, graph::Goal, plan::Structure, stream::Stream};
use crate::{
    backend::{AnyDevice, Device},
    base::sealed::Sealed,
};
use std::{fmt, sync::Arc};

/// A device that records ops, and runs them on `Dev`, fused, when a result is read or evaluated.
///
/// A wrong shape is still reported by the op that made it. A bad index or a lack of memory is an `Err` from every read
/// of a tensor that depends on it. The [guide to devices](crate::guide::devices) says what is fused, and when work runs.
///
/// ```
/// # use dimwise::prelude::*;
/// let device = Lazy::new(Cpu);
/// let x = Float::ones((Dyn(3),), &device);
/// let y = (&x * 2.0 + 1.0) * &x;
/// assert_eq!(device.stats().kernels_run, 0);
/// assert_eq!(y.to_vec::<f32>()?, [3.0; 3]);
/// assert_eq!(device.stats().kernels_run, 1);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
pub struct Lazy<Dev: Device> {
    inner: Dev,
    stream: Arc<Stream>,
}

/// What a [`Lazy`] device has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LazyStats {
    /// The computations that were given to the inner device.
    pub kernels_run: u64,
    /// The evaluations whose structure was new.
    pub plans_made: u64,
    /// The evaluations that found their plan in the cache.
    pub plans_reused: u64,
    /// The buffers that were allocated for results, not counting the scratch memory of a kernel.
    pub buffers_allocated: u64,
    /// The buffers that were copied, as when part of one is written while its old contents are still needed.
    pub copies: u64,
    /// The calls that are recorded now and have not run, including any that will turn out not to be needed.
    pub calls_pending: usize,
}

impl<Dev: Device> Lazy<Dev> {
    /// Starts a stream of work on `inner`. A clone is the same stream, and each `new` is another device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let device = Lazy::new(Cpu);
    /// assert_eq!(device.clone(), device);
    /// assert_ne!(Lazy::new(Cpu), device);
    /// ```
    pub fn new(inner: Dev) -> Self {
        Lazy { stream: Arc::new(Stream::new(inner.to_any())), inner }
    }

    /// The device that does the work.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(*Lazy::new(Cpu).inner(), Cpu);
    /// ```
    pub fn inner(&self) -> &Dev {
        &self.inner
    }

    /// Counts of what has been run, planned and allocated.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let device = Lazy::new(Cpu);
    /// for step in 0..3 {
    ///     (Float::ones((Dyn(4),), &device) * step).eval()?;
    /// }
    /// assert_eq!((device.stats().plans_made, device.stats().plans_reused), (1, 2));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn stats(&self) -> LazyStats {
        let state = self.stream.state();
        LazyStats { calls_pending: state.pending.graph.calls.len(), ..state.stats }
    }

    /// The recorded calls that some tensor still depends on. Nothing runs.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let device = Lazy::new(Cpu);
    /// let y = Float::ones((Dyn(3),), &device).exp();
    /// assert_eq!(device.pending().to_string(), "%0: f32[3] = map(1.0)\n%1: f32[3] = map{exp}(%0)\n");
    /// ```
    pub fn pending(&self) -> Listing {
        self.stream.list_calls()
    }

    /// The kernels that [`Device::synchronize`] would run now. Nothing runs.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let device = Lazy::new(Cpu);
    /// let y = Float::ones((Dyn(3),), &device).exp();
    /// assert_eq!(device.plan().to_string(), "%1: f32[3] = map{exp}(1.0)\n");
    /// ```
    pub fn plan(&self) -> Listing {
        self.stream.list_kernels()
    }
}

impl Stream {
    fn list_calls(&self) -> Listing {
        let (work, _) = self.state().pending.split(Goal::Everything);
        Listing::new(work.graph.calls.iter().zip(work.graph.scalars.iter().cloned()))
    }

    fn list_kernels(&self) -> Listing {
        let (work, _) = self.state().pending.split(Goal::Everything);
        let kernels = Structure::of(&work).plan();
        Listing::new(kernels.iter().map(|kernel| (&kernel.call, work.graph.scalars_of(&kernel.members).collect())))
    }
}

impl<Dev: Device> Sealed for Lazy<Dev> {}

#[diagnostic::do_not_recommend]
impl<Dev: Device> Device for Lazy<Dev> {
    fn to_any(&self) -> AnyDevice {
        AnyDevice::of_shared(self.stream.clone())
    }

    fn from_any(device: &AnyDevice) -> Option<Self> {
        let stream = device.shared::<Stream>()?;
        Some(Lazy { inner: Dev::from_any(&stream.device)?, stream })
    }
}

impl<Dev: Device> PartialEq for Lazy<Dev> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream)
    }
}

impl<Dev: Device> Eq for Lazy<Dev> {}

impl<Dev: Device> fmt::Debug for Lazy<Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.stream, f)
    }
}
