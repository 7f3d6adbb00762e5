//! A tensor that is trained.

use super::values::{QuantizedValues, Values};
use super::{Member, MemberMut, Members, Module, ToDevice, identity::Identity, sealed::SealedParam};
use crate::{Cpu, Device, Dims, DynTensor, Float, Operand, ParameterLeaf, Result, Rng, Tensor};
use crate::{
    Dim, Quantized, With,
    shape::{EndsWith, HasAxis},
};
use std::{
    fmt,
    ops::{self, Deref},
};

/// A tracked leaf that belongs to a module. It derefs to its tensor.
///
/// Its gradient, its hooks and its optimiser's state stay with it through steps, new values, loading, freezing, a change
/// of precision and a move of its module to another device.
///
/// A clone is a new parameter with the same values, and none of those: for a tensor whose gradient reaches this one, use
/// [`Param::to_tensor`]. After [`Module::quantize`], a layer's weight holds [quantized](Param::quantized) values
/// instead. Its sizes and its other facts are then read from those, and an operator such as `+` expands it to f32 for that
/// one op. Borrowing it as a tensor, as `weight.sum_all()` and `x.linear(&weight, None)` do, keeps an f32 copy beside them.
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
    pub(super) held: Held<D, Dev>,
    pub(super) leaf: ParameterLeaf,
    pub(super) identity: Identity,
}

/// What a parameter is, apart from its values.
pub struct Inheritance {
    pub(super) leaf: ParameterLeaf,
    pub(super) identity: Identity,
}

impl Inheritance {
    fn none() -> Inheritance {
        Inheritance { leaf: ParameterLeaf::new(), identity: Identity::new() }
    }
}

pub(super) enum Held<D: Dims, Dev: Device> {
    Float(Values<Float, D, Dev>),
    Quantized(QuantizedValues<D, Dev>),
}

impl<D: Dims, Dev: Device> Param<D, Dev> {
    /// A parameter that starts with these values. Whatever made them is cut off.
    pub fn new(values: Tensor<Float, D, Dev>) -> Self {
        Param::holding(Held::Float(Values::new(&values)), true, Inheritance::none())
    }

    /// Replaces the values, and with them the sizes and precision. A frozen or quantized parameter ends up frozen.
    ///
    /// No derivative flows back to `values`. For that, use [`with_parameters`](super::with_parameters).
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let mut gain = Param::new(tensor![1.0, 2.0]);
    /// gain.set(&gain * 0.5);
    /// assert!(gain.is_leaf() && gain.to_vec::<f32>()? == [0.5, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `values` could not be computed, or differ for each item of a `vmap` whose items share the parameter. It then keeps
    /// its own. [`AnyParam::load`](super::AnyParam::load) gives an `Err` instead.
    #[track_caller]
    pub fn set(&mut self, values: Tensor<Float, D, Dev>) {
        if let Err(error) = values.eval() {
            panic!("Param::set: the new values have failed, so the parameter keeps its own: {error}");
        }
        if let Err(error) = self.require_shared(&values) {
            panic!("Param::set: {error}");
        }
        self.hold(Values::new(&values), self.is_tracked());
    }

    pub(super) fn require_shared(&self, values: &Tensor<Float, D, Dev>) -> Result<()> {
        match &self.held {
            Held::Float(own) => own.tensor.as_dyn().require_shared(values.as_dyn()),
            Held::Quantized(..) => values.as_dyn().stored().detach().require_shared(values.as_dyn()),
        }
    }

    /// The tensor itself, where one must be owned. Its gradient is this parameter's, unlike that of a clone.
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let gain = Param::new(tensor![1.0, 2.0]);
    /// let gradients = gain.to_tensor().sum_all().backward()?;
    /// assert_close!(gradients.get(&gain).unwrap(), tensor![1.0, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn to_tensor(&self) -> Tensor<Float, D, Dev> {
        match &self.held {
            Held::Float(values) => values.tensor.clone(),
            Held::Quantized(values) => values.weights.dequantize(),
        }
    }

    /// The tensor on `device`. Its gradient flows back to this parameter, unlike that of [`ToDevice::to`]'s copy.
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let gain = Param::new(tensor![1.0, 2.0]);
    /// let gradients = gain.to(&Lazy::new(Cpu)).square().sum_all().backward()?;
    /// assert_close!(gradients.get(&gain).unwrap(), tensor![2.0, 4.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::to`].
    #[track_caller]
    pub fn to<To: Device>(&self, device: &To) -> Tensor<Float, D, To> {
        self.to_tensor().to(device)
    }

    /// Computes the tensor now, as [`Tensor::eval`] does. A parameter has no mode for [`Module::eval`] to set.
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let device = Lazy::new(Cpu);
    /// Param::new(Float::ones((Dyn(3),), &device) * 2.0).eval()?;
    /// assert_eq!(device.stats().kernels_run, 1);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::eval`].
    #[track_caller]
    pub fn eval(&self) -> Result<()> {
        self.quantized().map_or_else(|| Tensor::eval(self), |weights| weights.as_dyn().eval())
    }

    /// The quantized weights that have taken the tensor's place, if any.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, Param}, prelude::*};
    /// let weights = Quantized::new(&tensor![[0.0, 15.0]], Scheme::Q4)?;
    /// let mut layer = Linear::from_parts(Param::from(weights), None);
    /// assert_eq!(layer.weight.dims(), (Const::<1>, Const::<2>));
    /// layer.weight.set(layer.weight.quantized().unwrap().dequantize());
    /// assert_eq!(layer.weight.to_vec::<f32>()?, [0.0, 15.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn quantized(&self) -> Option<&Quantized<D, Dev>> {
        if let Held::Quantized(values) = &self.held { Some(&values.weights) } else { None }
    }

    /// PyTorch's default for most layers: uniform within `1 / √fan_in` of zero.
    pub(super) fn for_fan_in(dims: D, fan_in: usize, rng: &mut Rng, device: &Dev) -> Self {
        let bound = 1.0 / (fan_in.max(1) as f64).sqrt();
        Param::new(Float::uniform(dims, -bound..bound, rng, device))
    }

    pub(super) fn hold(&mut self, values: Values<Float, D, Dev>, trainable: bool) {
        self.held = Held::Float(values);
        self.track(trainable);
    }

    /// Puts float values on the tape as this parameter's leaf, or takes them off.
    pub(super) fn track(&mut self, trainable: bool) {
        if let Held::Float(Values { tensor, .. }) = &mut self.held {
            let values = if trainable { self.leaf.attach(tensor.as_dyn()) } else { tensor.as_dyn().detach() };
            *tensor = Tensor::from_dyn(values, tensor.dims(), &tensor.device()).expect("a tensor has its own type");
        }
    }

    fn holding(held: Held<D, Dev>, trainable: bool, Inheritance { leaf, identity }: Inheritance) -> Self {
        let mut param = Param { held, leaf, identity };
        param.track(trainable);
        param
    }
}

impl<Out: Dim, In: Dim, Dev: Device> Param<(Out, In), Dev> {
    /// `x · selfᵀ + bias`, in whichever form this weight is.
    #[track_caller]
    pub(super) fn applied_to<D: EndsWith<In>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        bias: Option<&Tensor<Float, (Out,), Dev>>,
    ) -> Tensor<Float, With<D, Out>, Dev> {
        super::calibration::record(self, x.as_dyn());
        match &self.held {
            Held::Float(weight) => x.linear(&weight.tensor, bias),
            Held::Quantized(values) => x.linear_quantized(&values.weights, bias),
        }
    }
}

/// Makes quantized weights a member of a module, which saves and moves them.
impl<D: Dims, Dev: Device> From<Quantized<D, Dev>> for Param<D, Dev> {
    fn from(weights: Quantized<D, Dev>) -> Self {
        Param::holding(Held::Quantized(QuantizedValues::new(weights)), false, Inheritance::none())
    }
}

impl<D: Dims, Dev: Device> Deref for Param<D, Dev> {
    type Target = Tensor<Float, D, Dev>;

    #[track_caller]
    fn deref(&self) -> &Self::Target {
        match &self.held {
            Held::Float(values) => &values.tensor,
            Held::Quantized(values) => values.expanded(),
        }
    }
}

impl<D: Dims, Dev: Device> AsRef<DynTensor> for Param<D, Dev> {
    fn as_ref(&self) -> &DynTensor {
        self.as_dyn()
    }
}

impl<D: Dims, Dev: Device> Clone for Param<D, Dev> {
    fn clone(&self) -> Self {
        let inheritance = Inheritance { leaf: ParameterLeaf::new(), identity: self.identity.for_clone() };
        match &self.held {
            Held::Float(values) => Param::holding(Held::Float(values.clone()), self.is_tracked(), inheritance),
            Held::Quantized(values) => Param::holding(Held::Quantized(values.clone()), false, Inheritance::none()),
        }
    }
}

impl<D: Dims, Dev: Device> fmt::Debug for Param<D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.held {
            Held::Float(Values { tensor, .. }) => write!(f, "Param({tensor:?})"),
            Held::Quantized(QuantizedValues { weights, .. }) => write!(f, "Param({weights:?})"),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Dev: Device> Module for Param<D, Dev> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.push(if self.quantized().is_some() { Member::Weight(self) } else { Member::Parameter(self) });
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.push(if self.quantized().is_some() { MemberMut::Weight(self) } else { MemberMut::Parameter(self) });
    }
}

impl<D: Dims, Dev: Device> ToDevice for Param<D, Dev> {
    type On<To: Device> = Param<D, To>;

    fn to<To: Device>(&self, device: &To) -> Param<D, To> {
        let held = match &self.held {
            Held::Float(values) => Held::Float(values.to(device)),
            Held::Quantized(values) => Held::Quantized(values.to(device)),
        };
        Param::holding(held, self.is_tracked(), self.inheritance())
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
                ops::$Op::$method(&**self, rhs)
            }
        }

        impl<D: Dims, Dev: Device> ops::$Op<&Param<D, Dev>> for f64 {
            type Output = Tensor<Float, D, Dev>;

            #[track_caller]
            fn $method(self, rhs: &Param<D, Dev>) -> Self::Output {
                ops::$Op::$method(self, &rhs.to_tensor())
            }
        }
    )*};
}

operators! { Add add, Sub sub, Mul mul, Div div }

impl<D: Dims, Dev: Device> ops::Neg for &Param<D, Dev> {
    type Output = Tensor<Float, D, Dev>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        -&self.to_tensor()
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
        if self.quantized().is_some() { self.to_tensor().into_dyn().into() } else { self.as_dyn().into() }
    }
}

/// So that `cat` and `stack` take parameters.
impl<D: Dims, Dev: Device> crate::bounds::Part for Param<D, Dev> {
    type Kind = Float;
    type Dims = D;
    type Device = Dev;

    fn tensor(&self) -> &Tensor<Float, D, Dev> {
        self
    }
}

impl<D: Dims, Dev: Device> crate::bounds::HasGradient for &Param<D, Dev> {}

#[diagnostic::do_not_recommend]
impl<D: Dims, Dev: Device> crate::autograd::Borrowed for &Param<D, Dev> {
    type Owned = Tensor<Float, D, Dev>;

    fn owned(self) -> Self::Owned {
        self.to_tensor()
    }
}

#[diagnostic::do_not_recommend]
impl<D: HasAxis<Key, At, Axis = A>, Dev: Device, Key, At, A: Dim> crate::autograd::Mapped<Key, At, A>
    for &Param<D, Dev>
{
    type Item = Tensor<Float, D::Without, Dev>;

    fn item_shapes(&self) -> D::Without {
        self.dims().without()
    }

    fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<A> {
        crate::autograd::Mapped::<Key, At, A>::arguments(&&***self, arguments)
    }
}
