//! A tensor that belongs to a module and is not trained.

use super::{Member, MemberMut, Members, Module, ToDevice, module::moved, sealed::SealedBuffer};
use crate::{Cpu, Device, Dims, DynTensor, FloatType, Kind, Result, Tensor};
use std::{
    fmt,
    sync::{PoisonError, RwLock},
};

/// State that is saved and moved with its module and never trained, such as running statistics.
///
/// It can be read and set through `&self`, so `forward` can update it. It is never tracked.
///
/// ```
/// # use dimwise::{nn::Buffer, prelude::*};
/// let calls = Buffer::new(Int::zeros((), &Cpu));
/// calls.set(calls.get() + 1);
/// assert_eq!(calls.get().item::<i64>()?, 1);
/// # Ok::<(), dimwise::Error>(())
/// ```
pub struct Buffer<K: Kind, D: Dims, Dev: Device = Cpu> {
    tensor: RwLock<Tensor<K, D, Dev>>,
    saved: bool,
}

impl<K: Kind, D: Dims, Dev: Device> Buffer<K, D, Dev> {
    /// A buffer that starts with these values.
    pub fn new(values: Tensor<K, D, Dev>) -> Self {
        Buffer { tensor: RwLock::new(untracked(values)), saved: true }
    }

    /// A buffer that moves with its module but is left out of files, for a table that the constructor computes.
    ///
    /// ```
    /// # use dimwise::{nn::{AnyBuffer, Buffer}, prelude::*};
    /// assert!(!Buffer::unsaved(Int::arange(Dyn(8), &Cpu)).is_saved());
    /// ```
    #[doc(alias = "persistent")]
    pub fn unsaved(values: Tensor<K, D, Dev>) -> Self {
        Buffer { saved: false, ..Buffer::new(values) }
    }

    /// The values now. Nothing is copied.
    pub fn get(&self) -> Tensor<K, D, Dev> {
        self.tensor.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Replaces the values. Whatever made them is cut off, so no graph is kept alive.
    pub fn set(&self, values: Tensor<K, D, Dev>) {
        *self.tensor.write().unwrap_or_else(PoisonError::into_inner) = untracked(values);
    }
}

fn untracked<K: Kind, D: Dims, Dev: Device>(values: Tensor<K, D, Dev>) -> Tensor<K, D, Dev> {
    Tensor::from_dyn(values.as_dyn().detach(), values.dims(), &values.device()).expect("a tensor has its own type")
}

impl<K: Kind, D: Dims, Dev: Device> Clone for Buffer<K, D, Dev> {
    fn clone(&self) -> Self {
        Buffer { tensor: RwLock::new(self.get()), saved: self.saved }
    }
}

impl<K: Kind, D: Dims, Dev: Device> fmt::Debug for Buffer<K, D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({:?})", self.get())
    }
}

#[diagnostic::do_not_recommend]
impl<K: Kind, D: Dims, Dev: Device> Module for Buffer<K, D, Dev> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.push(Member::Buffer(self));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.push(MemberMut::Buffer(self));
    }
}

impl<K: Kind, D: Dims, Dev: Device> ToDevice for Buffer<K, D, Dev> {
    type On<To: Device> = Buffer<K, D, To>;

    fn to<To: Device>(&self, device: &To) -> Buffer<K, D, To> {
        Buffer { tensor: RwLock::new(moved(&self.get(), device)), saved: self.saved }
    }
}

/// A [`Buffer`] of any kind and shape on any device, as loaders see it.
pub trait AnyBuffer: SealedBuffer + std::fmt::Debug + Send + Sync {
    /// The values now.
    fn value(&self) -> DynTensor;

    /// Whether files hold this buffer.
    fn is_saved(&self) -> bool;

    /// Replaces the values with these, which keep their precision and move to this buffer's device.
    ///
    /// # Errors
    /// If they have another shape or kind.
    fn load(&self, values: DynTensor) -> Result<()>;
}

impl<K: Kind, D: Dims, Dev: Device> SealedBuffer for Buffer<K, D, Dev> {
    fn convert_in_place(&self, precision: FloatType) {
        if let Ok(precision) = K::DType::try_from(precision.into()) {
            self.set(self.get().to_dtype(precision));
        }
    }
}

impl<K: Kind, D: Dims, Dev: Device> AnyBuffer for Buffer<K, D, Dev> {
    fn value(&self) -> DynTensor {
        self.get().into_dyn()
    }

    fn is_saved(&self) -> bool {
        self.saved
    }

    fn load(&self, values: DynTensor) -> Result<()> {
        let current = self.get();
        self.set(Tensor::from_dyn(values, current.dims(), &current.device())?);
        Ok(())
    }
}
