//! Adding, merging and removing the adapters of a whole module. Each either does all its work, or changes nothing.

use super::{Lora, LoraOptions, precision_beside};
use crate::nn::{AnyWeight, Dropout, MemberMut, Mode, Param, WeightForm};
use crate::{Cpu, Device, Dyn, DynTensor, Error, ErrorKind, FloatType, Result, Rng, Tensor};
use std::fmt::Debug;

const MOST_SHOWN: usize = 12;

/// A module's members, with each `Linear` as a [`LayerMut`].
type Listed<'a> = Vec<(String, MemberMut<'a>)>;

/// A `Linear` with its axes and its device forgotten.
#[derive(Debug)]
pub struct LayerMut<'a> {
    pub(in crate::nn) weight: &'a mut dyn AnyWeight,
    pub(in crate::nn) slot: &'a mut dyn Slot,
}

/// Where a layer keeps its adapter.
pub(in crate::nn) trait Slot: Debug + Send + Sync {
    fn is_taken(&self) -> bool;

    fn fill(&mut self, parts: Parts);

    fn clear(&mut self);

    /// `weight` plus the update of the adapter, which must be there.
    fn merged_with(&self, weight: &DynTensor) -> Result<DynTensor>;
}

impl<Dev: Device> Slot for Option<Box<Lora<Dev>>> {
    fn is_taken(&self) -> bool {
        self.is_some()
    }

    fn fill(&mut self, Parts { a, b, dropout, options }: Parts) {
        let device = Dev::from_any(a.device()).expect("an adapter is on its layer's device");
        let [a, b] = [a, b].map(|matrix| Param::new(Tensor::from_dyn(matrix, (Dyn, Dyn), &device).expect("a matrix")));
        let LoraOptions { alpha, is_rank_stabilized, .. } = options;
        *self = Some(Box::new(Lora { a, b, dropout, alpha, is_rank_stabilized }));
    }

    fn clear(&mut self) {
        *self = None;
    }

    fn merged_with(&self, weight: &DynTensor) -> Result<DynTensor> {
        self.as_ref().expect("the slot is taken").merged_with(weight)
    }
}

/// A new adapter, with all that can fail behind it.
pub(in crate::nn) struct Parts {
    a: DynTensor,
    b: DynTensor,
    dropout: Option<Dropout>,
    options: LoraOptions,
}

impl Parts {
    fn new(layer: &LayerMut, options: LoraOptions, mode: Mode, rng: &mut Rng) -> Result<Parts> {
        options.check()?;
        if layer.slot.is_taken() {
            return Err(Error::new(ErrorKind::Value, "it has one already. Call `merge_lora` or `remove_lora` first"));
        }
        let weight = layer.weight.form();
        let precision = match weight {
            WeightForm::Float(param) => precision_beside(param.value()),
            WeightForm::Quantized(_) => FloatType::F32,
        };
        let (outputs, inputs) = (weight.shape()[0], weight.shape()[1]);
        let bound = 1.0 / (inputs.max(1) as f64).sqrt();
        let a = DynTensor::uniform(&[options.rank, inputs], -bound..bound, precision, rng, weight.device())?;
        let b = DynTensor::zeros(&[outputs, options.rank], precision, weight.device())?;
        DynTensor::eval_all(&[&a, &b])?;
        let dropout = (options.dropout > 0.0).then(|| Dropout { mode, ..Dropout::new(options.dropout, rng) });
        Ok(Parts { a, b, dropout, options })
    }
}

pub(in crate::nn) fn add_to_targets(
    members: Listed,
    targets: &[&str],
    options: LoraOptions,
    rng: &mut Rng,
) -> Result<()> {
    if let Some(stray) = targets.iter().find(|target| !layer_names(&members).any(|name| is_named_by(name, target))) {
        let message = format!("add_lora: the target `{stray}` names no `Linear`. {}", choices(&members));
        return Err(Error::new(ErrorKind::Value, message));
    }
    add(members, &|name| targets.iter().any(|target| is_named_by(name, target)).then_some(options), rng)
}

pub(in crate::nn) fn add(
    mut members: Listed,
    choose: &dyn Fn(&str) -> Option<LoraOptions>,
    rng: &mut Rng,
) -> Result<()> {
    let (mode, mut made) = (mode_of(&members), Vec::new());
    for (name, member) in &mut members {
        if let MemberMut::Layer(layer) = member
            && let Some(options) = choose(name)
        {
            let named = |error: Error| Error::new(error.kind(), format!("`{name}` cannot take an adapter: {error}"));
            made.push((Parts::new(layer, options, mode, rng).map_err(named)?, layer));
        }
    }
    if made.is_empty() {
        return Err(Error::new(ErrorKind::Value, format!("add_lora: no layer was chosen. {}", choices(&members))));
    }
    made.into_iter().for_each(|(parts, layer)| layer.slot.fill(parts));
    members.into_iter().filter_map(|(_, member)| member.into_param()).for_each(|base| base.set_trainable(false));
    Ok(())
}

pub(in crate::nn) fn merge(members: Listed) -> Result<()> {
    let mut merged = Vec::new();
    for (name, layer) in adapted(members) {
        let named = |error: Error| Error::new(error.kind(), format!("`{name}` cannot merge its adapter: {error}"));
        merged.push((merged_weight(&layer).map_err(named)?, layer));
    }
    for (weight, layer) in merged {
        layer.weight.load_floats(weight)?;
        layer.slot.clear();
    }
    // Nothing will ask for buffers like those of the old weights again.
    Cpu::empty_pool();
    Ok(())
}

pub(in crate::nn) fn remove(members: Listed) {
    adapted(members).for_each(|(_, layer)| layer.slot.clear());
}

fn merged_weight(layer: &LayerMut) -> Result<DynTensor> {
    let merged = match layer.weight.form() {
        WeightForm::Float(param) => layer.slot.merged_with(param.value())?,
        WeightForm::Quantized(weights) => layer.slot.merged_with(&weights.dequantize()?)?,
    };
    // The base could not be had back from a weight that a diverged adapter had spoilt.
    let is_finite = merged.isfinite()?.all_all()?.item::<bool>()?;
    if is_finite { Ok(merged) } else { Err(Error::new(ErrorKind::Value, "the merged weight would not be finite")) }
}

fn adapted(members: Listed<'_>) -> impl Iterator<Item = (String, LayerMut<'_>)> {
    members.into_iter().filter_map(|(name, member)| match member {
        MemberMut::Layer(layer) if layer.slot.is_taken() => Some((name, layer)),
        _ => None,
    })
}

/// A module that is all in eval mode stays so.
fn mode_of(members: &Listed) -> Mode {
    let modes =
        members.iter().filter_map(|(_, member)| if let MemberMut::Mode(mode) = member { Some(**mode) } else { None });
    modes.reduce(|first, second| if first == second { first } else { Mode::Train }).unwrap_or_default()
}

fn layer_names<'a>(members: &'a Listed) -> impl Iterator<Item = &'a str> {
    members.iter().filter(|(_, member)| matches!(member, MemberMut::Layer(_))).map(|(name, _)| name.as_str())
}

fn is_named_by(name: &str, target: &str) -> bool {
    name.strip_suffix(target).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn choices(members: &Listed) -> String {
    let mut ends = Vec::new();
    for end in layer_names(members).filter_map(|name| name.rsplit('.').next()).map(|end| format!("`{end}`")) {
        if ends.len() <= MOST_SHOWN && !ends.contains(&end) {
            ends.push(if ends.len() < MOST_SHOWN { end } else { "and more".to_owned() });
        }
    }
    if ends.is_empty() {
        "The module has no `Linear`".to_owned()
    } else {
        format!("The layers' names end in {}", ends.join(", "))
    }
}
