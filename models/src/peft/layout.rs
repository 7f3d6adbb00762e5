//! A model as PEFT sees it: its layers and tensors under transformers' paths.

use super::{Adaptable, MATRICES};
use dimwise::nn::{LoraOptions, WeightForm};
use dimwise::{AnyDevice, DType, DynTensor, Result, quantized::DynQuantized};
use std::collections::{BTreeMap, BTreeSet};

/// The modules that PEFT trains whole in a classifier.
pub(super) const HEADS: [&str; 3] = ["classifier", "score", "pre_classifier"];
/// What transformers calls the layer that scores the next token.
const OUTPUT_LAYERS: [&str; 2] = ["lm_head", "proj_out"];

pub(super) struct Layout {
    pub layers: Vec<Layer>,
    /// The parameters, quantized weights and saved buffers of the base, by path.
    pub tensors: BTreeMap<String, BaseTensor>,
    /// The paths of the layers that [`Adaptable::is_new`] names.
    pub new: Vec<String>,
    pub task: Option<&'static str>,
}

/// A `Linear`.
pub(super) struct Layer {
    pub name: String,
    pub path: String,
    pub outputs: usize,
    pub inputs: usize,
    pub is_f64: bool,
    pub is_transposed: bool,
    pub device: AnyDevice,
    pub adapter: Option<LoraOptions>,
}

pub(super) struct BaseTensor {
    pub name: String,
    pub values: Values,
    pub is_transposed: bool,
    /// Whether it is an embedding that transformers may share with another module. PEFT would change only one of them.
    pub may_be_tied: bool,
}

pub(super) enum Values {
    Plain(DynTensor),
    Quantized(Box<DynQuantized>),
}

impl Layout {
    pub fn of(model: &dyn Adaptable) -> Layout {
        let mut weights: BTreeMap<_, _> =
            model.layer_weights().into_iter().map(|(name, it)| (name, it.form())).collect();
        let quantized = Vec::from_iter(weights.iter().filter_map(|(name, form)| match *form {
            WeightForm::Quantized(values) => Some((name.clone(), Values::Quantized(Box::new(values.clone())))),
            _ => None,
        }));
        let layer = |(name, adapter): (String, _)| {
            let weight = weights.remove(&joined(&name, "weight"))?;
            Some(Layer {
                path: model.published_name(&name),
                outputs: weight.shape()[0],
                inputs: weight.shape()[1],
                is_f64: matches!(weight, WeightForm::Float(param) if param.value().dtype() == DType::F64),
                is_transposed: model.is_transposed(&name),
                device: weight.device().clone(),
                name,
                adapter,
            })
        };
        let layers = Vec::from_iter(model.linear_layers().into_iter().filter_map(layer));
        let (tables, task) = (weights, model.task_type());

        let tables_stand_alone = match task {
            Some("CAUSAL_LM") => layers.iter().any(Layer::is_output),
            Some("SEQ_2_SEQ_LM") | None => false,
            Some(_) => true,
        };
        let transposed = layers.iter().filter(|layer| layer.is_transposed);
        let transposed = BTreeSet::from_iter(transposed.map(|layer| joined(&layer.name, "weight")));
        let parameters = model.parameters().into_iter().map(|(name, param)| (name, param.value().clone()));
        let buffers = model.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved());
        let members = parameters.chain(buffers.map(|(name, buffer)| (name, buffer.value())));
        let of_base = members.filter(|(name, _)| !MATRICES.iter().any(|matrix| is_named_by(name, matrix)));
        let tensors =
            of_base.map(|(name, values)| (name, Values::Plain(values))).chain(quantized).map(|(name, values)| {
                let (path, is_transposed) = (model.published_name(&name), transposed.contains(&name));
                let may_be_tied = tables.contains_key(&name) && !tables_stand_alone;
                (path, BaseTensor { name, values, is_transposed, may_be_tied })
            });
        let new = layers.iter().filter(|layer| model.is_new(&layer.name)).map(|layer| layer.path.clone()).collect();
        Layout { tensors: tensors.collect(), layers, new, task }
    }
}

impl Values {
    /// The shape and the device, and the precision that [`Values::expanded`] gives.
    pub fn outline(&self) -> (&[usize], &AnyDevice, DType) {
        match self {
            Values::Plain(values) => (values.shape(), values.device(), values.dtype()),
            Values::Quantized(values) => (values.shape(), values.device(), DType::F32),
        }
    }

    pub fn expanded(&self) -> Result<DynTensor> {
        match self {
            Values::Plain(values) => Ok(values.clone()),
            Values::Quantized(values) => values.dequantize(),
        }
    }
}

impl Layer {
    pub fn is_output(&self) -> bool {
        OUTPUT_LAYERS.contains(&self.path.as_str())
    }
}

/// Whether PEFT insists on the [`HEADS`] for this task.
pub(super) fn classifies(task: Option<&str>) -> bool {
    matches!(task, Some("SEQ_CLS" | "TOKEN_CLS"))
}

pub(super) fn is_in_head(path: &str) -> bool {
    HEADS.iter().any(|head| is_within(path, head))
}

/// Whether `end` is `path`, or its end from after a dot.
pub(super) fn is_named_by(path: &str, end: &str) -> bool {
    format!(".{path}").ends_with(&format!(".{end}"))
}

/// Whether `module` names `path`, or a module that holds it.
pub(super) fn is_within(path: &str, module: &str) -> bool {
    format!(".{path}.").contains(&format!(".{module}."))
}

pub(super) fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

/// The path of the module that holds `path`, and its name there.
pub(super) fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}
