//! A tensor that is trained.

use super::{Member, MemberMut, Members, Module, ToDevice};
use crate::{Cpu, Device, Dims, DynTensor, Float, FloatType, Operand, Result, Rng, Tensor};
use std::{
    fmt,
    ops::{self, Deref},
    sync::atomic::{AtomicU64, Ordering},
};

/// A tracked leaf that belongs to a module. It derefs to its tensor, and keeps its identity through optimiser steps.
///
/// A clone is an independent parameter with the same values.
///
/// ```
/// # use dimwise::{nn::Param, prelude::*};
/// let gain = Param::new(tensor![1.0, 2.0]);
/// let gradients = (tensor![3.0, 4.0] * &gain).sum_all().backward()?;
/// assert_eq!(gradients.get(&gain).unwrap().to_vec::<f32>()?, [3.0, 4.0]);
/// assert!(gradients.get(&gain.clone()).is_none());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[doc(alias = "Parameter")]
pub struct Param<D: Dims, Dev: Device = Cpu> {
    tensor: Tensor<Float, D, Dev>,
    id: ParamId,
}

/// What an optimiser knows a parameter by. It outlasts freezing, new values and a change of precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ParamId(u64);

impl<D: Dims, Dev: Device> Param<D, Dev> {
    /// A parameter that starts with these values. Whatever made them is cut off.
    pub fn new(values: Tensor<Float, D, Dev>) -> Self {
        Param::with_tracking(&values, true)
    }

    /// Replaces the values, and with them the sizes and precision. A frozen parameter stays frozen.
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let mut gain = Param::new(tensor![1.0, 2.0]);
    /// gain.set(&gain * 0.5);
    /// assert!(gain.is_leaf() && gain.to_vec::<f32>()? == [0.5, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn set(&mut self, values: Tensor<Float, D, Dev>) {
        self.tensor = leaf(&values, self.is_tracked());
    }

    /// PyTorch's default for most layers: uniform within `1 / √fan_in` of zero.
    pub(super) fn for_fan_in(dims: D, fan_in: usize, rng: &mut Rng, device: &Dev) -> Self {
        let bound = 1.0 / (fan_in.max(1) as f64).sqrt();
        Param::new(Float::uniform(dims, -bound..bound, rng, device))
    }

    fn with_tracking(values: &Tensor<Float, D, Dev>, tracked: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Param { tensor: leaf(values, tracked), id: ParamId(NEXT_ID.fetch_add(1, Ordering::Relaxed)) }
    }
}

fn leaf<D: Dims, Dev: Device>(values: &Tensor<Float, D, Dev>, tracked: bool) -> Tensor<Float, D, Dev> {
    if tracked { values.detach().requires_grad() } else { values.detach() }
}

impl<D: Dims, Dev: Device> Deref for Param<D, Dev> {
    type Target = Tensor<Float, D, Dev>;

    fn deref(&self) -> &Self::Target {
        &self.tensor
    }
}

impl<D: Dims, Dev: Device> Clone for Param<D, Dev> {
    fn clone(&self) -> Self {
        Param::with_tracking(self, self.is_tracked())
    }
}

impl<D: Dims, Dev: Device> fmt::Debug for Param<D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Param({:?})", self.tensor)
    }
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Dev: Device> Module for Param<D, Dev> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.push(Member::Param(self));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.push(MemberMut::Param(self));
    }
}

impl<D: Dims, Dev: Device> ToDevice for Param<D, Dev> {
    type On<To: Device> = Param<D, To>;

    fn to<To: Device>(&self, device: &To) -> Param<D, To> {
        Param::with_tracking(&self.detach().to(device), self.is_tracked())
    }
}

macro_rules! operators {
    ($($Op:ident $method:ident),*) => {$(
        impl<'a, D: Dims, Dev: Device, Rhs> ops::$Op<Rhs> for &'a Param<D, Dev>
        where
            &'a Tensor<Float, D, Dev>: ops::$Op<Rhs>,
        {
            type Output = <&'a Tensor<Float, D, Dev> as ops::$Op<Rhs>>::Output;

            #[track_caller]
            fn $method(self, rhs: Rhs) -> Self::Output {
                ops::$Op::$method(&self.tensor, rhs)
            }
        }

        impl<D: Dims, Dev: Device> ops::$Op<&Param<D, Dev>> for f64 {
            type Output = Tensor<Float, D, Dev>;

            #[track_caller]
            fn $method(self, rhs: &Param<D, Dev>) -> Self::Output {
                ops::$Op::$method(self, &rhs.tensor)
            }
        }
    )*};
}

operators! { Add add, Sub sub, Mul mul, Div div }

impl<D: Dims, Dev: Device> ops::Neg for &Param<D, Dev> {
    type Output = Tensor<Float, D, Dev>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        -&self.tensor
    }
}

/// So that `x * &param` reads as it does with a tensor.
#[diagnostic::do_not_recommend]
impl<D: Dims, Dev: Device> crate::bounds::Value for &Param<D, Dev> {
    type Kind = Float;
    type Dims = D;
    type Device = Dev;

    fn operand_dims(&self) -> D {
        self.dims()
    }

    fn into_operand<'a>(self) -> Operand<'a>
    where
        Self: 'a,
    {
        self.as_dyn().into()
    }
}

/// A [`Param`] of any shape on any device, as optimisers and loaders see it.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// let mut layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// for (_, param) in layer.parameters_mut() {
///     param.update(&mut |values| values.fill_(0.5))?;
/// }
/// assert_eq!(layer.weight.sum_all().item::<f32>()?, 3.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
pub trait AnyParam: sealed::Tie + Send + Sync {
    /// What an optimiser knows this parameter by.
    fn param_id(&self) -> ParamId;

    /// The tensor. It is tracked unless the parameter is frozen.
    fn value(&self) -> &DynTensor;

    /// Changes the values in place, as [`DynTensor::update_leaf`] does, and with its errors.
    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()>;

    /// Replaces the values with these, which keep their precision and move to this parameter's device.
    ///
    /// # Errors
    /// If they have another shape or kind.
    fn load(&mut self, values: DynTensor) -> Result<()>;

    /// Unfreezes or freezes this one parameter.
    fn set_trainable(&mut self, trainable: bool);

    /// Converts the values to `precision`.
    fn set_precision(&mut self, precision: FloatType);
}

pub(super) mod sealed {
    pub trait Sealed {}

    pub trait Tie {
        /// Makes this parameter's tensor that very one, of which it is a clone.
        fn tie_to(&mut self, original: &crate::DynTensor) -> crate::Result<()>;
    }
}

impl<D: Dims, Dev: Device> sealed::Tie for Param<D, Dev> {
    fn tie_to(&mut self, original: &DynTensor) -> Result<()> {
        self.tensor = Tensor::from_dyn(original.clone(), self.dims(), &self.device())?;
        Ok(())
    }
}

impl<D: Dims, Dev: Device> AnyParam for Param<D, Dev> {
    fn param_id(&self) -> ParamId {
        self.id
    }

    fn value(&self) -> &DynTensor {
        self.as_dyn()
    }

    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()> {
        self.tensor.update_leaf(change)
    }

    fn load(&mut self, values: DynTensor) -> Result<()> {
        self.set(Tensor::from_dyn(values, self.dims(), &self.device())?);
        Ok(())
    }

    fn set_trainable(&mut self, trainable: bool) {
        if trainable != self.is_tracked() {
            self.tensor = leaf(self, trainable);
        }
    }

    fn set_precision(&mut self, precision: FloatType) {
        if precision != self.dtype() {
            self.set(self.detach().to_dtype(precision));
        }
    }
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Dev: Device> crate::autograd::Borrowed for &Param<D, Dev> {
    type Owned = Tensor<Float, D, Dev>;

    fn owned(self) -> Self::Owned {
        self.tensor.clone()
    }
}
