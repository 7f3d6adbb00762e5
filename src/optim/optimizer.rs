//! What all optimisers share: the trait, settings and groups, and where the state is kept.

use super::{Adagrad, Adam, AdamW, Group, Lion, Muon, RmsProp, Sgd, state, step::step};
use crate::{
    DynTensor, Result,
    autograd::Gradients,
    fused::Expr,
    nn::{Module, ParamMap},
};
use std::collections::BTreeMap;

/// The name of the f32 copy of a half-precision parameter.
pub(super) const MASTER: &str = "master";

const ALGORITHM: &str = "algorithm";

/// Turns gradients into changes of a model's parameters.
///
/// An optimiser of your own works with [checkpoints](crate::io::Checkpoint) as these do. It can keep its state in a
/// [`ParamMap`].
///
/// ```
/// # use dimwise::{Result, autograd::Gradients, nn::Param, prelude::*};
/// # use std::collections::BTreeMap;
/// struct SignDescent(f64);
///
/// impl Optimizer for SignDescent {
///     fn step(&mut self, model: &mut dyn Module, gradients: &Gradients) -> Result<()> {
///         for (_, param) in model.parameters_mut() {
///             if let Some(gradient) = param.gradient_in(gradients)? {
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
    /// If a setting is out of range, no parameter has a gradient, one has been set to another shape, the gradients have
    /// failed, or memory runs out. Then this crate's optimisers have changed nothing, and the next batch can train.
    /// [`detect_anomalies`](crate::autograd::detect_anomalies) only reports: a step in which it finds one has been taken.
    fn step(&mut self, model: &mut dyn Module, gradients: &Gradients) -> Result<()>;

    /// The learning rate.
    fn lr(&self) -> f64;

    /// Sets the learning rate for the steps to come, as a [`Schedule`](super::Schedule) gives it.
    fn set_lr(&mut self, lr: f64);

    /// What decides how `model` is trained, apart from the learning rate and the state, as names and values.
    ///
    /// A checkpoint records it, and is restored only to an optimiser that gives the same. By default it is just the name
    /// of the type, as `algorithm`.
    ///
    /// ```
    /// # use dimwise::{optim::Sgd, prelude::*};
    /// let settings = Sgd::new(0.1).momentum(0.9).settings(&());
    /// assert_eq!([&settings["algorithm"], &settings["momentum"]], ["Sgd", "0.9"]);
    /// ```
    fn settings(&self, _model: &dyn Module) -> BTreeMap<String, String> {
        let path = std::any::type_name::<Self>().split('<').next().unwrap_or_default();
        BTreeMap::from([(ALGORITHM.to_owned(), path.rsplit("::").next().unwrap_or_default().to_owned())])
    }

    /// The state for `model`, by names such as `head.weight.exp_avg`. Settings are not part of it.
    ///
    /// # Errors
    /// If a parameter is a clone in place of the one that was trained, or has been set to another shape.
    #[doc(alias = "state_dict")]
    fn state(&self, model: &dyn Module) -> Result<BTreeMap<String, DynTensor>>;

    /// Takes up what [`Optimizer::state`] gave, so that with the same settings training goes on exactly as it would have.
    ///
    /// # Errors
    /// If the state is that of another model, has other slots than this optimiser keeps, or does not fit in memory. Then
    /// nothing has changed.
    #[doc(alias = "load_state_dict")]
    fn load_state(&mut self, model: &dyn Module, state: BTreeMap<String, DynTensor>) -> Result<()>;
}

/// What differs between this crate's optimisers.
pub(super) trait Algorithm {
    fn shared(&self) -> &Shared;

    fn shared_mut(&mut self) -> &mut Shared;

    /// The names of the tensors that are kept for each parameter. They start as zeros.
    fn slots(&self) -> Vec<&'static str>;

    /// The name and value of each setting that is a number, with the bound that it must stay below.
    fn numbers(&self) -> Vec<(&'static str, f64, f64)>;

    /// The name and value of each setting that is on or off.
    fn switches(&self) -> Vec<(&'static str, bool)> {
        Vec::new()
    }

    /// Why the settings do not go together, if so.
    fn conflict(&self) -> Option<&'static str> {
        None
    }

    /// The algorithm that takes this parameter in its place, if any, with its name. The shared settings still apply.
    fn deputy(&self, _name: &str, _value: &DynTensor) -> Option<(&'static str, &dyn Algorithm)> {
        None
    }

    /// The part of the update that is not elementwise, if there is one.
    fn direction(&self) -> Option<Direction> {
        None
    }

    /// Gives the new weight, and changes the slots. A [direction](Algorithm::direction) comes after them.
    fn rule<'t>(&self, at: Update, weight: Expr<'t>, gradient: Expr<'t>, slots: &mut [Expr<'t>]) -> Expr<'t>;
}

/// A function of the gradient and of the first slot, as that is before the step.
pub(super) type Direction = Box<dyn Fn(&DynTensor, &DynTensor) -> Result<DynTensor>>;

/// The algorithm that updates one parameter.
pub(super) fn in_charge<'a>(algorithm: &'a dyn Algorithm, name: &str, value: &DynTensor) -> &'a dyn Algorithm {
    algorithm.deputy(name, value).map_or(algorithm, |(_, deputy)| deputy)
}

/// The numbers for one update of one parameter.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub lr: f64,
    pub weight_decay: f64,
    /// 1 for the parameter's first.
    pub number: u64,
}

impl Update {
    /// With no decay the weight plays no part, so one of -inf does not become NaN.
    pub fn with_decay<'t>(self, gradient: Expr<'t>, weight: Expr<'t>) -> Expr<'t> {
        if self.weight_decay == 0.0 { gradient } else { gradient + self.weight_decay * weight }
    }
}

/// A running mean of squares after one more value. In this order, a square too large for f32 may still be counted.
pub(super) fn mean_square<'t>(mean: Expr<'t>, kept_share: f64, value: Expr<'t>) -> Expr<'t> {
    kept_share * mean + (1.0 - kept_share) * value * value
}

#[derive(Clone, Debug, Default)]
pub(super) struct Shared {
    pub lr: f64,
    pub weight_decay: f64,
    pub groups: Vec<Group>,
    pub states: ParamMap<ParamState>,
}

impl Shared {
    /// A parameter's multiple of the learning rate, and its weight decay.
    pub fn settings_for(&self, name: &str, value: &DynTensor) -> (f64, f64) {
        let group = self.groups.iter().find(|group| (group.filter)(name, value));
        let weight_decay = group.and_then(|group| group.weight_decay).unwrap_or(self.weight_decay);
        (group.map_or(1.0, |group| group.lr_scale), weight_decay)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct ParamState {
    /// With 0, the tensors are zeros that a failed step made, and count for nothing.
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

            fn settings(&self, model: &dyn Module) -> BTreeMap<String, String> {
                settings(stringify!($name), self, model)
            }

            fn state(&self, model: &dyn Module) -> Result<BTreeMap<String, DynTensor>> {
                state::export(self.shared(), model)
            }

            fn load_state(&mut self, model: &dyn Module, state: BTreeMap<String, DynTensor>) -> Result<()> {
                let states = state::import(self, model, state)?;
                let known = &mut self.shared_mut().states;
                model.parameters().into_iter().zip(states).for_each(|((_, param), state)| *known.entry(param) = state);
                Ok(())
            }
        }
    )*};
}

optimizers!(Adagrad, Adam, AdamW, Lion, Muon, RmsProp, Sgd);

/// A group's filter cannot be recorded, so each parameter that a group sets apart has entries of its own.
fn settings(name: &str, algorithm: &dyn Algorithm, model: &dyn Module) -> BTreeMap<String, String> {
    let shared = algorithm.shared();
    let mut found = BTreeMap::new();
    found.insert(ALGORITHM.to_owned(), name.to_owned());
    let numbers = algorithm.numbers().into_iter().map(|(name, value, _)| (name, value));
    let numbers = numbers.chain([("weight_decay", shared.weight_decay)]);
    found.extend(numbers.map(|(name, value)| (name.to_owned(), value.to_string())));
    found.extend(algorithm.switches().into_iter().map(|(name, value)| (name.to_owned(), value.to_string())));
    for (param, value) in model.parameters() {
        let (lr_scale, weight_decay) = shared.settings_for(&param, value.value());
        let own = [("lr_scale", lr_scale, 1.0), ("weight_decay", weight_decay, shared.weight_decay)];
        let apart = own.into_iter().filter(|(_, value, usual)| value != usual);
        found.extend(apart.map(|(name, value, _)| (state::key(&param, name), value.to_string())));
        let deputy = algorithm.deputy(&param, value.value());
        found.extend(deputy.map(|(name, _)| (state::key(&param, ALGORITHM), name.to_owned())));
    }
    found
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
