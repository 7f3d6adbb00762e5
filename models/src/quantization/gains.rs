//! Guessing which columns matter without any text, from the gains of the norm that comes before a layer.

use super::Mix;
use super::roles::{Matrix, Role};
use crate::LanguageModel;
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{Member, MemberMut, Members, Param};
use dimwise::{Result, prelude::*};
use std::collections::{BTreeMap, BTreeSet};

/// A norm often gives its least gains to its largest features. So each column also gets this share of the mean.
const DOUBT: f32 = 0.5;

impl<Dev: Device> LanguageModel<Dev> {
    /// Quantizes it to the same values that [`Repository::quantizing`](crate::Repository::quantizing) gives.
    ///
    /// Where the mix has no importance for a layer, it comes from the gains of the norm before that layer. The
    /// [guide](crate::guide::quantizing) has an example.
    ///
    /// # Errors
    /// As for [`Mix::apply`].
    pub fn quantize_as(&mut self, mix: &Mix) -> Result<()> {
        self.informed(mix, self, self.stores_gains_less_one())?.apply(self)
    }

    /// `mix`, with the gains that this blank model is about to load.
    pub(crate) fn informed_by_file(&self, mix: &Mix, weights: &Weights, options: &LoadOptions) -> Result<Mix> {
        let wanted = BTreeSet::from_iter(self.norms_before().into_values());
        let blank = |size: usize| Param::new(Float::zeros((Dyn(size),), &Meta));
        let norms = self.parameters().into_iter().filter(|(name, _)| wanted.contains(name));
        let mut gains =
            Gains(norms.map(|(name, norm)| (name, ToDevice::to(&blank(norm.value().numel()), &Cpu))).collect());
        // The whole load reports a fault in the file, and with more context.
        match weights.load_into_with(&mut gains, options.clone().ignore_unexpected("*")) {
            Ok(()) => self.informed(mix, &gains, self.stores_gains_less_one() && weights.gguf_metadata().is_none()),
            Err(_) => Ok(mix.clone()),
        }
    }

    /// A GGUF file does not.
    fn stores_gains_less_one(&self) -> bool {
        self.model_type().starts_with("gemma")
    }

    fn informed(&self, mix: &Mix, gains: &dyn Module, are_less_one: bool) -> Result<Mix> {
        let (mut mix, gains, offset) = (mix.clone(), BTreeMap::from_iter(gains.parameters()), f32::from(are_less_one));
        for (layer, norm) in self.norms_before() {
            let squares = Vec::from_iter(gains[&norm].value().to_vec::<f32>()?.iter().map(|it| (it + offset).powi(2)));
            let floor = DOUBT * squares.iter().sum::<f32>() / squares.len() as f32;
            if floor.is_finite() {
                mix.importance.entry(layer).or_insert_with(|| squares.iter().map(|square| square + floor).collect());
            }
        }
        Ok(mix)
    }

    /// The name of the gains, for each weight that reads a norm's output.
    fn norms_before(&self) -> BTreeMap<String, String> {
        let known = BTreeSet::from_iter(self.parameters().into_iter().map(|(name, _)| name));
        let norm_before = |matrix: &Matrix| {
            let layer = matrix.layer().map(|(stack, place)| format!("{stack}{place}.")).unwrap_or_default();
            let names: &[&str] = match matrix.role {
                Role::Query | Role::Key | Role::Value | Role::Attention => &["input_layernorm", "ln_1"],
                Role::Gate | Role::Up => &["pre_feedforward_layernorm", "post_attention_layernorm", "ln_2"],
                Role::Output => &["model.norm", "transformer.ln_f"],
                Role::Merge | Role::Down | Role::Lookup | Role::Other => &[],
            };
            names.iter().map(|name| format!("{layer}{name}.weight")).find(|name| known.contains(name))
        };
        Matrix::all_in(self).iter().filter_map(|matrix| Some((matrix.name.clone(), norm_before(matrix)?))).collect()
    }
}

/// Some of a model's norms, under their names there.
struct Gains(Vec<(String, Param<(Dyn,)>)>);

impl Module for Gains {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        self.0.iter().for_each(|(name, gains)| members.under(name, |members| gains.list(members)));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        self.0.iter_mut().for_each(|(name, gains)| members.under(name, |members| gains.list_mut(members)));
    }
}
