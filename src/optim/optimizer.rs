//! What all optimisers share: finding gradients, groups, state, and the one fused pass.

use super::{Adam, AdamW, Group, RmsProp, Sgd, state};
use crate::{
    DynTensor, Error, ErrorKind, FloatType, Result,
    autograd::Gradients,
    fused::{Expr, Fused},
    nn::{Module, ParamId},
};
use std::collections::{BTreeMap, HashMap};

/// The name of the f32 copy of a half-precision parameter.
pub(super) const MASTER: &str = "master";

/// Turns gradients into changes of a model's parameters.
///
/// An optimiser of your own works with [checkpoints](crate::io::Checkpoint) as these do:
///
/// ```
/// # use dimwise::{Result, autograd::Gradients, nn::Param, prelude::*};
/// # use std::collections::BTreeMap;
/// struct SignDescent(f64);
///
/// impl Optimizer for SignDescent {
///     fn step(&mut self, model: &mut dyn Module, gradients: &Gradients) -> Result<()> {
///         for (_, param) in model.parameters_mut() {
///             if let Some(gradient) = gradients.get_dyn(param.value()) {
///                 param.update(&mut |weight| weight.sub_scaled_(gradient.sign()?, self.0))?;
///             }
///         }
///         Ok(())
///     }
///     fn lr(&self) -> f64 { self.0 }
///     fn set_lr(&mut self, lr: f64) { self.0 = lr }
///     fn state(&self, _: &dyn Module) -> Result<BTreeMap<String, DynTensor>> { Ok(BTreeMap::new()) }
///     fn load_state(&mut self, _: &dyn Module, _: BTreeMap<String, DynTensor>) -> Result<()> { Ok(()) }
/// }
///
/// let mut w = Param::new(tensor![3.0, -2.0]);
/// let gradients = w.square().sum_all().backward()?;
/// SignDescent(0.5).step(&mut w, &gradients)?;
/// assert_close!(w, tensor![2.5, -1.5]);
/// # Ok::<(), dimwise::Error>(())
/// ```
pub trait Optimizer {
    /// Updates each parameter of `model` that has a gradient. The others, frozen or unused, stay as they are.
    ///
    /// # Errors
    /// If a setting is out of range, or no parameter has a gradient, as when they are those of a clone of the model.
    /// Then nothing has changed.
    fn step(&mut self, model: &mut dyn Module, gradients: &Gradients) -> Result<()>;

    /// The learning rate.
    fn lr(&self) -> f64;

    /// Sets the learning rate for the steps to come, as a [`Schedule`](super::Schedule) gives it.
    fn set_lr(&mut self, lr: f64);

    /// The state for `model`, by names such as `head.weight.exp_avg`. Settings are not part of it.
    ///
    /// # Errors
    /// If there is no memory for it.
    #[doc(alias = "state_dict")]
    fn state(&self, model: &dyn Module) -> Result<BTreeMap<String, DynTensor>>;

    /// Takes up what [`Optimizer::state`] gave, so that training goes on exactly as it would have.
    ///
    /// # Errors
    /// If the state is that of another model, or has other slots than this optimiser keeps. Then nothing has changed.
    /// [`Adam`] and [`AdamW`] keep the same slots, so either goes on from the other.
    #[doc(alias = "load_state_dict")]
    fn load_state(&mut self, model: &dyn Module, state: BTreeMap<String, DynTensor>) -> Result<()>;
}

/// What differs between this crate's optimisers.
pub(super) trait Algorithm {
    fn shared(&self) -> &Shared;

    fn shared_mut(&mut self) -> &mut Shared;

    /// The names of the tensors that are kept for each parameter. They start as zeros.
    fn slots(&self) -> Vec<&'static str>;

    /// The name and value of each setting, with the bound that it must stay below.
    fn settings(&self) -> Vec<(&'static str, f64, f64)>;

    /// Gives the new weight, and changes the slots.
    fn rule<'t>(&self, at: Update, weight: Expr<'t>, gradient: Expr<'t>, slots: &mut [Expr<'t>]) -> Expr<'t>;
}

/// The numbers for one update of one parameter.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub lr: f64,
    pub weight_decay: f64,
    /// 1 for the parameter's first.
    pub number: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Shared {
    pub lr: f64,
    pub weight_decay: f64,
    pub groups: Vec<Group>,
    pub states: HashMap<ParamId, ParamState>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ParamState {
    pub steps: u64,
    pub tensors: BTreeMap<&'static str, DynTensor>,
}

macro_rules! optimizers {
    ($($name:ty),*) => {$(
        impl Optimizer for $name {
            fn step(&mut self, model: &mut dyn Module, gradients: &Gradients) -> Result<()> {
                step(self, model, gradients)
            }

            fn lr(&self) -> f64 {
                self.shared().lr
            }

            fn set_lr(&mut self, lr: f64) {
                self.shared_mut().lr = lr;
            }

            fn state(&self, model: &dyn Module) -> Result<BTreeMap<String, DynTensor>> {
                state::export(self.shared(), model)
            }

            fn load_state(&mut self, model: &dyn Module, state: BTreeMap<String, DynTensor>) -> Result<()> {
                let states = state::import(&self.slots(), model, state)?;
                let known = &mut self.shared_mut().states;
                model.parameters().iter().for_each(|(_, param)| drop(known.remove(&param.param_id())));
                known.extend(states);
                Ok(())
            }
        }
    )*};
}

optimizers!(Adam, AdamW, RmsProp, Sgd);

fn step(algorithm: &mut dyn Algorithm, model: &mut dyn Module, gradients: &Gradients) -> Result<()> {
    check_settings(algorithm)?;
    let mut stepped = false;
    for (name, param) in model.parameters_mut() {
        let Some(gradient) = gradients.get_dyn(param.value()) else { continue };
        let shared = algorithm.shared_mut();
        let mut state = shared.states.remove(&param.param_id()).unwrap_or_default();
        let group = shared.groups.iter().find(|group| (group.filter)(&name, param.value()));
        let at = Update {
            lr: shared.lr * group.map_or(1.0, |group| group.lr_scale),
            weight_decay: group.and_then(|group| group.weight_decay).unwrap_or(shared.weight_decay),
            number: state.steps + 1,
        };
        let outcome = param.update(&mut |weight| update(algorithm, at, weight, gradient, &mut state));
        algorithm.shared_mut().states.insert(param.param_id(), state);
        outcome.map_err(|error| Error::new(error.kind(), format!("step: parameter `{name}`: {error}")))?;
        stepped = true;
    }
    if !stepped {
        let message = "step: none of the model's parameters has a gradient. They are all frozen, or the loss came from \
                       another model, a clone of this one, or values that have been replaced since.";
        return Err(Error::new(ErrorKind::Autograd, message));
    }
    Ok(())
}

fn update(
    algorithm: &dyn Algorithm,
    at: Update,
    weight: &mut DynTensor,
    gradient: &DynTensor,
    state: &mut ParamState,
) -> Result<()> {
    let precision = FloatType::try_from(weight.dtype())?;
    let is_half = weight.dtype().size_in_bytes() < 4;
    let mut names = algorithm.slots();
    let slots = names.len();
    names.extend(is_half.then_some(MASTER));
    let kept = |name| match state.tensors.get(name) {
        Some(tensor) if tensor.shape() == weight.shape() => Ok(tensor.clone()),
        _ => DynTensor::zeros(weight.shape(), if is_half { FloatType::F32 } else { precision }, weight.device()),
    };
    let mut tensors = names.iter().map(kept).collect::<Result<Vec<_>>>()?;
    state.tensors.clear();

    // The operands are the weight, the slots, the master if there is one, and the gradient. All but the last change.
    let fused = Fused::new(names.len() + 2, |operands| {
        let (&gradient, results) = operands.split_last().expect("there is a gradient");
        let mut results = results.to_vec();
        let (weight, master) = (results[0], results[names.len()]);
        // The master counts only while it still rounds to the weight, so new values that the user gave are not lost.
        let precise = if is_half { master.rounded_to(precision).eq(weight).if_else(master, weight) } else { weight };
        results[0] = algorithm.rule(at, precise, gradient, &mut results[1..=slots]);
        if is_half {
            results[names.len()] = results[0];
        }
        results
    });
    let mut targets: Vec<_> = [weight].into_iter().chain(&mut tensors).collect();
    let outcome = fused.update(&mut targets, &[gradient.into()]);
    state.tensors.extend(names.into_iter().zip(tensors));
    state.steps += u64::from(outcome.is_ok());
    outcome
}

fn check_settings(algorithm: &dyn Algorithm) -> Result<()> {
    let shared = algorithm.shared();
    let decays = shared.groups.iter().filter_map(|group| group.weight_decay).chain([shared.weight_decay]);
    let mut settings = algorithm.settings();
    settings.push(("the learning rate", shared.lr, f64::INFINITY));
    settings.extend(decays.map(|decay| ("the weight decay", decay, f64::INFINITY)));
    settings.extend(shared.groups.iter().map(|group| ("a group's learning-rate scale", group.lr_scale, f64::INFINITY)));
    match settings.into_iter().find(|(_, value, bound)| !(0.0..*bound).contains(value)) {
        Some((name, value, bound)) => {
            Err(Error::new(ErrorKind::Value, format!("step: {name} is {value}, outside [0, {bound})")))
        }
        None => Ok(()),
    }
}

/// The builder methods and accessors that every optimiser has.
macro_rules! shared_settings {
    (builders) => {
        /// Sets the weight decay.
        pub fn weight_decay(mut self, weight_decay: f64) -> Self {
            self.shared.weight_decay = weight_decay;
            self
        }

        /// Adds a group of parameters with settings of their own.
        pub fn group(mut self, group: super::Group) -> Self {
            self.shared.groups.push(group);
            self
        }
    };
    (accessors) => {
        fn shared(&self) -> &Shared {
            &self.shared
        }

        fn shared_mut(&mut self) -> &mut Shared {
            &mut self.shared
        }
    };
}

pub(super) use shared_settings;
