//! The fully connected layer.

use super::{Lora, Member, MemberMut, Members, Module, Param, ToDevice, lora::LayerMut};
use crate::shape::{After, EndsWith, IntoDim};
use crate::{Cpu, Device, Dim, Float, Rng, Tensor, With};

/// `x · weightᵀ + bias` on the last axis, at any rank: `(.., In)` gives `(.., Out)`.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// dims! { Batch, Seq, Hidden, Vocab }
/// let head = Linear::new(Hidden(8), Vocab(100), &mut Rng::new(0), &Cpu);
/// let logits = head.forward(&Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu));
/// assert_eq!(logits.dims(), (Batch(2), Seq(5), Vocab(100)));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linear<In: Dim, Out: Dim, Dev: Device = Cpu> {
    /// One row for each output, as PyTorch stores it. [`Module::quantize`] can quantize it.
    pub weight: Param<(Out, In), Dev>,
    /// Added to each output.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The adapter that [`Module::add_lora`] gave it. [`Linear::forward`] applies it, and `weight` does not include it.
    pub lora: Option<Box<Lora<Dev>>>,
}

impl<In: Dim, Out: Dim, Dev: Device> Linear<In, Out, Dev> {
    /// A layer with a bias. As in PyTorch, all its values are uniform within `1 / √inputs` of zero.
    pub fn new(inputs: impl IntoDim<In>, outputs: impl IntoDim<Out>, rng: &mut Rng, device: &Dev) -> Self {
        let (inputs, outputs) = (inputs.into_dim(), outputs.into_dim());
        let weight = Param::for_fan_in((outputs, inputs), inputs.size(), rng, device);
        Linear::from_parts(weight, Some(Param::for_fan_in((outputs,), inputs.size(), rng, device)))
    }

    /// A layer with these parameters.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, Param}, prelude::*};
    /// let layer = Linear::from_parts(Param::new(tensor![[1.0, 2.0]]), Some(Param::new(tensor![0.5])));
    /// assert_close!(layer.forward(&tensor![3.0, 4.0]), tensor![11.5]);
    /// ```
    pub fn from_parts(weight: Param<(Out, In), Dev>, bias: Option<Param<(Out,), Dev>>) -> Self {
        Linear { weight, bias, lora: None }
    }

    /// The same layer, less its bias.
    ///
    /// ```
    /// # use dimwise::{nn::Linear, prelude::*};
    /// assert_eq!(Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu).without_bias().parameter_count(), 6);
    /// ```
    pub fn without_bias(self) -> Self {
        Linear { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's input.
    #[track_caller]
    pub fn forward<D: EndsWith<In>>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, After<D::Checked, With<D, Out>>, Dev> {
        let base = self.weight.applied_to(x, self.bias.as_deref());
        let Some(lora) = &self.lora else { return base };
        let dims = base.dims();
        Tensor::wrap(lora.added_to(base.into_dyn(), x.as_dyn()), dims)
    }
}

// Not derived, since the weight is listed as one that can be quantized.
#[diagnostic::do_not_recommend]
impl<In: Dim, Out: Dim, Dev: Device> Module for Linear<In, Out, Dev> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        if members.wants_layers {
            return members.push(Member::Layer(self.lora.as_deref().map(Lora::options)));
        }
        members.under("weight", |members| members.push(Member::Weight(&self.weight)));
        members.under("bias", |members| self.bias.list(members));
        self.lora.list(members);
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        if members.wants_layers {
            members.push(MemberMut::Layer(LayerMut { weight: &mut self.weight, slot: &mut self.lora }));
            return members.under("bias", |members| self.bias.list_mut(members));
        }
        members.under("weight", |members| members.push(MemberMut::Weight(&mut self.weight)));
        members.under("bias", |members| self.bias.list_mut(members));
        self.lora.list_mut(members);
    }
}

impl<In: Dim, Out: Dim, Dev: Device> ToDevice for Linear<In, Out, Dev> {
    type On<To: Device> = Linear<In, Out, To>;

    fn to<To: Device>(&self, device: &To) -> Self::On<To> {
        Linear { weight: ToDevice::to(&self.weight, device), bias: self.bias.to(device), lora: self.lora.to(device) }
    }
}
