//! A tensor that belongs to a module and is not trained.

use super::{Member, MemberMut, Members, Module, ToDevice, sealed::SealedBuffer, values::Values};
use crate::{Cpu, DType, Device, Dims, DynTensor, FloatType, Kind, Result, Tensor};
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
    values: RwLock<Values<K, D, Dev>>,
    saved: bool,
    never_half: bool,
}

impl<K: Kind, D: Dims, Dev: Device> Buffer<K, D, Dev> {
    /// A buffer that starts with these values.
    pub fn new(values: Tensor<K, D, Dev>) -> Self {
        Buffer { values: RwLock::new(Values::new(&values)), saved: true, never_half: false }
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

    /// The same buffer, kept in f32 when its module is in half precision, in which a running average would stall.
    ///
    /// ```
    /// # use dimwise::{nn::Buffer, prelude::*};
    /// assert_eq!(Buffer::new(tensor![0.0]).never_half().with_dtype(BF16).get().dtype(), F32);
    /// ```
    #[must_use]
    pub fn never_half(self) -> Self {
        let buffer = Buffer { never_half: true, ..self };
        buffer.set(buffer.get());
        buffer
    }

    /// The values now. Nothing is copied.
    pub fn get(&self) -> Tensor<K, D, Dev> {
        self.values().tensor
    }

    /// Replaces the values. Whatever made them is cut off, so no graph is kept alive.
    ///
    /// Values that could not be computed are passed over, so a batch that fails leaves the buffer as it was.
    ///
    /// # Panics
    /// If the values differ for each item of a [`vmap`](crate::autograd::vmap) whose items share the buffer.
    #[track_caller]
    pub fn set(&self, values: Tensor<K, D, Dev>) {
        if let Err(error) = self.require_shared(&values) {
            panic!("{error}");
        }
        // The batch's own results give the error.
        let _ = self.try_set(&values);
    }

    fn try_set(&self, values: &Tensor<K, D, Dev>) -> Result<()> {
        let values = Values::new(values);
        let values = values.to_dtype(self.kept_as(values.tensor.as_dyn().dtype())).unwrap_or(values);
        values.tensor.eval()?;
        self.store(values);
        Ok(())
    }

    fn require_shared(&self, values: &Tensor<K, D, Dev>) -> Result<()> {
        self.value().require_shared(values.as_dyn()).map_err(|error| error.in_op("Buffer::set"))
    }

    fn values(&self) -> Values<K, D, Dev> {
        self.values.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn store(&self, values: Values<K, D, Dev>) {
        *self.values.write().unwrap_or_else(PoisonError::into_inner) = values;
    }
}

impl<K: Kind, D: Dims, Dev: Device> Clone for Buffer<K, D, Dev> {
    fn clone(&self) -> Self {
        Buffer { values: RwLock::new(self.values()), ..*self }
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
        Buffer { values: RwLock::new(self.values().to(device)), saved: self.saved, never_half: self.never_half }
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
    /// If they have another shape or kind, or could not be computed or moved. Then nothing has changed.
    fn load(&self, values: DynTensor) -> Result<()>;
}

impl<K: Kind, D: Dims, Dev: Device> SealedBuffer for Buffer<K, D, Dev> {
    fn convert_in_place(&self, precision: FloatType) {
        if self.value().dtype().is_float()
            && let Some(converted) = self.values().to_dtype(self.kept_as(precision.into()))
        {
            self.store(converted);
        }
    }

    fn kept_as(&self, dtype: DType) -> DType {
        if self.never_half && matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
    }

    fn clear(&self) {
        let current = self.get();
        self.store(Values::new(&current.to_empty(&current.device())));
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
        let values = Tensor::from_dyn(values, current.dims(), &current.device())?;
        self.require_shared(&values).and_then(|()| self.try_set(&values))
    }
}
