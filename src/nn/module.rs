//! What every model and layer can do.

use super::{AnyBuffer, AnyParam, AnyWeight, Generator, LoraOptions, Member, MemberMut, Members, lora, quantize};
use crate::quantized::{Choice, Scheme};
use crate::{Device, FloatType, Result, Rng, autograd::Gradients};

/// A model or a layer: something that holds [`Param`](super::Param)s and [`Buffer`](super::Buffer)s.
///
/// Derive it. The derive walks fields that are modules, also in `Vec`, `Option`, `Box`, arrays and tuples. It passes
/// over `Copy` fields, which cannot hold a tensor; any other field is an error unless it is marked.
///
/// | on a field | meaning |
/// |---|---|
/// | `#[module(name = "self_attn.q_proj")]` | its name in lists and files. An empty name adds no level |
/// | `#[module(skip)]` | it is not part of the model: never trained, saved or moved |
///
/// Cloning a model gives an independent one, with parameters and random streams of its own. To tie weights, use one
/// field twice.
///
/// ```
/// # use dimwise::{nn::Param, prelude::*};
/// #[derive(Module)]
/// struct Scales {
///     #[module(name = "gamma")]
///     each: Vec<Param<(Const<2>,)>>,
///     eps: f64,
/// }
///
/// let mut model = Scales { each: vec![Param::new(tensor![1.0, 2.0])], eps: 1e-5 };
/// assert_eq!((model.parameters()[0].0.as_str(), model.parameter_count()), ("gamma.0", 2));
/// model.freeze();
/// model.set_dtype(BF16);
/// assert!(!model.each[0].is_tracked() && model.each[0].dtype() == BF16);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a module",
    label = "not a module",
    note = "a tensor in a model is a `Param` if it is trained, and a `Buffer` if it is not",
    note = "put `#[derive(Module)]` on a struct of your own, or `#[module(skip)]` on a field that is not part of the model"
)]
pub trait Module {
    /// Adds this module's members to a list. The derive writes this.
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>);

    /// As [`Module::list`], for changing them.
    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>);

    /// Every parameter, frozen or not, with its name, in the order of the fields. A quantized weight is not one.
    #[doc(alias = "named_parameters")]
    fn parameters(&self) -> Vec<(String, &dyn AnyParam)> {
        let param = |(name, member)| Some((name, Member::into_param(member)?));
        Members::collect(|members| self.list(members)).into_iter().filter_map(param).collect()
    }

    /// As [`Module::parameters`], for changing them.
    fn parameters_mut(&mut self) -> Vec<(String, &mut dyn AnyParam)> {
        let param = |(name, member)| Some((name, MemberMut::into_param(member)?));
        Members::collect(|members| self.list_mut(members)).into_iter().filter_map(param).collect()
    }

    /// Every buffer, with its name, in the order of the fields.
    #[doc(alias = "named_buffers")]
    fn buffers(&self) -> Vec<(String, &dyn AnyBuffer)> {
        let buffer = |(name, member)| if let Member::Buffer(buffer) = member { Some((name, buffer)) } else { None };
        Members::collect(|members| self.list(members)).into_iter().filter_map(buffer).collect()
    }

    /// Every [`Generator`], such as a dropout layer's, with its name, in the order of the fields.
    fn generators(&self) -> Vec<(String, &Generator)> {
        let generator = |(name, member)| if let Member::Generator(rng) = member { Some((name, rng)) } else { None };
        Members::collect(|members| self.list(members)).into_iter().filter_map(generator).collect()
    }

    /// The weight of every [`Linear`](super::Linear) and [`Embedding`](super::Embedding), quantized or not, by name.
    fn layer_weights(&self) -> Vec<(String, &dyn AnyWeight)> {
        let weight = |(name, member)| match member {
            Member::Weight(weight) | Member::Table(weight) => Some((name, weight)),
            _ => None,
        };
        Members::collect(|members| self.list(members)).into_iter().filter_map(weight).collect()
    }

    /// As [`Module::layer_weights`], for changing them.
    fn layer_weights_mut(&mut self) -> Vec<(String, &mut dyn AnyWeight)> {
        let weight = |(name, member)| match member {
            MemberMut::Weight(weight) | MemberMut::Table(weight) => Some((name, weight)),
            _ => None,
        };
        Members::collect(|members| self.list_mut(members)).into_iter().filter_map(weight).collect()
    }

    /// Replaces the weight of every [`Linear`](super::Linear) with its [`Quantized`](crate::Quantized) form.
    ///
    /// The float weights are freed, and the CPU's buffer pool is emptied so that the system gets their memory back. The
    /// layers work as before, and gradients pass through them, but their weights are no longer parameters. Biases and
    /// [adapters](Module::add_lora) stay as they are.
    ///
    /// ```
    /// # use dimwise::{nn::Linear, prelude::*};
    /// let mut layer = Linear::new(Dyn(64), Dyn(8), &mut Rng::new(0), &Cpu);
    /// let x = Float::ones((Dyn(64),), &Cpu);
    /// let exact = layer.forward(&x);
    /// layer.quantize(Scheme::Q8)?;
    /// assert!((layer.forward(&x) - exact).abs().amax_all().item::<f32>()? < 0.01);
    /// assert_eq!(layer.parameters().len(), 1);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a weight is not finite, is empty, or is quantized already by another scheme. The error names it, and the
    /// module is unchanged.
    #[doc(alias = "quantize_dynamic")]
    fn quantize(&mut self, scheme: Scheme) -> Result<()> {
        let linear = |(name, member)| if let MemberMut::Weight(weight) = member { Some((name, weight)) } else { None };
        let weights = Members::collect(|members| self.list_mut(members)).into_iter().filter_map(linear);
        quantize::all_or_none(weights.collect(), &|_, _| Some(scheme.into()))
    }

    /// As [`Module::quantize`], for [`Embedding`](super::Embedding)s too, with the scheme that `choose` gives for each
    /// weight's name. `None` leaves a weight as it is.
    ///
    /// ```
    /// # use dimwise::{nn::Embedding, prelude::*};
    /// let mut tables = [0, 1].map(|seed| Embedding::new(Dyn(10), Dyn(32), &mut Rng::new(seed), &Cpu));
    /// tables.quantize_with(&|name| (name == "1.weight").then_some(Scheme::Q4))?;
    /// assert_eq!(tables.map(|table| table.weight.quantized().is_some()), [false, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Module::quantize`].
    fn quantize_with(&mut self, choose: &dyn Fn(&str) -> Option<Scheme>) -> Result<()> {
        self.quantize_by(&|name, _| choose(name).map(Choice::from))
    }

    /// As [`Module::quantize_with`], where `choose` also sees each weight's shape, and may say which columns matter.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, mean_square_inputs}, prelude::*, quantized::Choice};
    /// let mut layer = Linear::new(Dyn(64), Dyn(8), &mut Rng::new(0), &Cpu);
    /// let means = mean_square_inputs(&layer, || layer.forward(&Float::ones((Dyn(64),), &Cpu)).eval())?;
    /// layer.quantize_by(&|name, _| Some(Choice { scheme: Scheme::Q4_0, importance: Some(means[name][..].into()) }))?;
    /// assert!(layer.weight.quantized().is_some());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Module::quantize`], and if an importance does not have a finite number from zero up for each column.
    fn quantize_by(&mut self, choose: &dyn Fn(&str, &[usize]) -> Option<Choice>) -> Result<()> {
        quantize::all_or_none(self.layer_weights_mut(), choose)
    }

    /// Gives a [`Lora`](super::Lora) to each [`Linear`](super::Linear) that a target names, and freezes all but adapters.
    ///
    /// As in PEFT, a target is a layer's whole name, or its end from after a dot: `q_proj` and `0.attention.q_proj` both
    /// name `blocks.0.attention.q_proj`. The adapters are f32, or f64 beside an f64 weight. Their dropout starts in
    /// [`Mode::Eval`] only if the module has layers with a mode, and all are in that one.
    ///
    /// ```
    /// # use dimwise::{nn::{Attention, LoraOptions}, prelude::*};
    /// let rng = &mut Rng::new(0);
    /// let mut model = [Attention::new(Dyn(8), Dyn(2), Dyn(2), Dyn(4), rng, &Cpu)];
    /// model.add_lora(&["q_proj", "v_proj"], LoraOptions::new(2).alpha(4.0), rng)?;
    /// assert!(model.summary().contains("352 parameters, 64 trainable"));
    /// assert!(model.add_lora(&["proj"], LoraOptions::new(2), rng).is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If any target names no `Linear`, there is no target, a layer has an adapter already, a setting is out of range, or
    /// memory runs out. The module is then unchanged.
    #[doc(alias = "get_peft_model", alias = "target_modules")]
    fn add_lora(&mut self, targets: &[&str], options: LoraOptions, rng: &mut Rng) -> Result<()> {
        lora::add_to_targets(Members::collect_layers(|members| self.list_mut(members)), targets, options, rng)
    }

    /// As [`Module::add_lora`], with the settings that `choose` gives for each layer's name. `None` passes a layer over.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, LoraOptions}, prelude::*};
    /// let (rng, options) = (&mut Rng::new(0), LoraOptions::new(2));
    /// let mut layers = [(); 2].map(|()| Linear::new(Dyn(8), Dyn(8), rng, &Cpu));
    /// layers.add_lora_with(&|name| (name != "0").then_some(options), rng)?;
    /// assert_eq!(layers.linear_layers(), [("0".to_owned(), None), ("1".to_owned(), Some(options))]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Module::add_lora`], and if no layer is chosen.
    fn add_lora_with(&mut self, choose: &dyn Fn(&str) -> Option<LoraOptions>, rng: &mut Rng) -> Result<()> {
        lora::add(Members::collect_layers(|members| self.list_mut(members)), choose, rng)
    }

    /// The name of every [`Linear`](super::Linear), with the settings of its adapter if it has one.
    fn linear_layers(&self) -> Vec<(String, Option<LoraOptions>)> {
        let layer = |(name, member)| if let Member::Layer(options) = member { Some((name, options)) } else { None };
        Members::collect_layers(|members| self.list(members)).into_iter().filter_map(layer).collect()
    }

    /// Adds each adapter's update to its layer's weight, and removes the adapter. The layers then run at full speed.
    ///
    /// **A half-precision or quantized weight becomes f32**, since rounding would lose much of the update. To round all
    /// the same, call [`Module::set_dtype`] or [`Module::quantize`] afterwards. What is frozen stays so.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, LoraOptions, Param}, prelude::*};
    /// let mut layer = Linear::from_parts(Param::new(tensor![[1.0]]), None).with_dtype(BF16);
    /// layer.add_lora_with(&|_| Some(LoraOptions::new(1).alpha(1.0)), &mut Rng::new(0))?;
    /// let lora = layer.lora.as_mut().unwrap();
    /// lora.a.set(Float::full((Dyn(1), Dyn(1)), 0.01, &Cpu));
    /// lora.b.set(lora.a.to_tensor());
    /// layer.merge_lora()?;
    /// assert_eq!((layer.weight.item::<f32>()?, layer.parameter_count()), (1.0001, 1));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a merged weight would not be finite, or memory runs out. The module is then unchanged.
    #[doc(alias = "merge_and_unload")]
    fn merge_lora(&mut self) -> Result<()> {
        lora::merge(Members::collect_layers(|members| self.list_mut(members)))
    }

    /// Drops every adapter, which leaves the base as it was. What is frozen stays so.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, LoraOptions}, prelude::*};
    /// let rng = &mut Rng::new(0);
    /// let mut layer = Linear::new(Dyn(3), Dyn(2), rng, &Cpu);
    /// layer.add_lora_with(&|_| Some(LoraOptions::new(1)), rng)?;
    /// layer.remove_lora();
    /// assert_eq!(layer.parameter_count(), 8);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[doc(alias = "unload")]
    fn remove_lora(&mut self) {
        lora::remove(Members::collect_layers(|members| self.list_mut(members)));
    }

    /// The gradients of this module's parameters alone, as for clipping one of several models. Nothing is copied.
    ///
    /// ```
    /// # use dimwise::{nn::Param, prelude::*};
    /// let (critic, actor) = (Param::new(tensor![3.0]), Param::new(tensor![4.0]));
    /// let gradients = (&critic * &actor).sum_all().backward()?;
    /// assert_eq!(actor.gradients_in(&gradients)?.clip_norm(1.0)?.item::<f32>()?, 3.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`AnyParam::gradient_in`].
    fn gradients_in(&self, gradients: &Gradients) -> Result<Gradients> {
        let mut own = Gradients::new();
        for (_, param) in self.parameters() {
            param.gradient_in(gradients)?.map(|gradient| own.insert_dyn(param.value(), gradient)).transpose()?;
        }
        Ok(own)
    }

    /// The number of elements in all the parameters.
    fn parameter_count(&self) -> usize {
        self.parameters().iter().map(|(_, param)| param.value().numel()).sum()
    }

    /// A table of the parameters, quantized weights and buffers, with their shapes and sizes.
    fn summary(&self) -> String {
        super::summary::table(&Members::collect(|members| self.list(members)))
    }

    /// Puts every layer in [`Mode::Train`], in which each starts.
    fn train(&mut self) {
        set_mode(Members::collect(|members| self.list_mut(members)), Mode::Train);
    }

    /// Puts every layer in [`Mode::Eval`]. It does not stop recording: for that, use `no_grad` or [`Module::freeze`].
    fn eval(&mut self) {
        set_mode(Members::collect(|members| self.list_mut(members)), Mode::Eval);
    }

    /// Stops tracking the parameters, on every thread. They get no gradients, so optimisers leave them alone.
    #[doc(alias = "requires_grad_")]
    fn freeze(&mut self) {
        self.parameters_mut().into_iter().for_each(|(_, param)| param.set_trainable(false));
    }

    /// Undoes [`Module::freeze`].
    fn unfreeze(&mut self) {
        self.parameters_mut().into_iter().for_each(|(_, param)| param.set_trainable(true));
    }

    /// Converts the parameters and the `Float` buffers to `precision`. Batch norm's statistics stay at least f32.
    ///
    /// If memory runs out, reading what could not be converted is an `Err`. Its values are kept for the next call.
    #[doc(alias = "to_dtype", alias = "half", alias = "bfloat16", alias = "double")]
    fn set_dtype(&mut self, precision: FloatType) {
        for (_, member) in Members::collect(|members| self.list_mut(members)) {
            if let MemberMut::Buffer(buffer) = member {
                buffer.convert_in_place(precision);
            } else if let Some(param) = member.into_param() {
                param.convert_in_place(precision);
            }
        }
    }

    /// The same module after [`Module::set_dtype`], for building a layer in another precision than f32.
    ///
    /// ```
    /// # use dimwise::{nn::Linear, prelude::*};
    /// let layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu).with_dtype(F64);
    /// assert_eq!(layer.weight.dtype(), F64);
    /// ```
    #[must_use]
    fn with_dtype(mut self, precision: FloatType) -> Self
    where
        Self: Sized,
    {
        self.set_dtype(precision);
        self
    }
}

fn set_mode(members: Vec<(String, MemberMut)>, mode: Mode) {
    for (_, member) in members {
        if let MemberMut::Mode(own) = member {
            *own = mode;
        }
    }
}

/// A module that can be copied to another device. The derive gives this to a struct with a `Dev: Device` parameter.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// let layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// let shapes_only: Linear<Dyn, Dyn, Meta> = layer.to(&Meta);
/// assert_eq!(shapes_only.parameter_count(), 8);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot move to another device",
    note = "give the struct a parameter `Dev: Device`, and pass it on to its fields"
)]
pub trait ToDevice {
    /// The same struct on the device `To`.
    type On<To: Device>;

    /// A copy on `device` that goes on where this module is: its parameters have their hooks and their optimiser's
    /// state, and its generators their streams. From then on the two are independent.
    ///
    /// If memory runs out, reading what could not be moved is an `Err`. Its values are kept for the next move.
    ///
    /// From `Meta`, its tensors are [empty](crate::Tensor::to_empty) until weights are loaded into them. That way a model is
    /// loaded without first being filled with random numbers.
    ///
    /// # Panics
    /// If a weight on `Meta` is quantized. Leave it as it is built: loading quantizes it if the file's is.
    fn to<To: Device>(&self, device: &To) -> Self::On<To>;
}

/// Whether a layer such as dropout acts as in training. A field of this type is set by `train()` and `eval()`.
///
/// ```
/// # use dimwise::{nn::Mode, prelude::*};
/// #[derive(Module)]
/// struct Noise {
///     mode: Mode,
/// }
///
/// let mut layers = vec![Noise { mode: Mode::Train }];
/// layers.eval();
/// assert_eq!(layers[0].mode, Mode::Eval);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Dropout drops, and batch norm uses and tracks the batch's statistics.
    #[default]
    Train,
    /// Dropout does nothing, and batch norm uses its running statistics.
    Eval,
}

#[diagnostic::do_not_recommend]
impl Module for Mode {
    fn list<'a>(&'a self, _: &mut Members<Member<'a>>) {}

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.push(MemberMut::Mode(self));
    }
}
