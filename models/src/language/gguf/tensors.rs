//! A model's weights, in the form that llama.cpp reads.

use super::Names;
use crate::error::{ensure, error};
use crate::gguf::Draft;
use dimwise::nn::WeightForm;
use dimwise::quantized::DynQuantized;
use dimwise::{DType, Result, prelude::*};
use std::collections::BTreeMap;

/// llama.cpp's numbers for `general.file_type`, which programs show as a file's quantization.
const FILE_TYPES: [(Scheme, u32); 15] = [
    (Scheme::F32, 0),
    (Scheme::F16, 1),
    (Scheme::Q4_0, 2),
    (Scheme::Q4_1, 3),
    (Scheme::Q8_0, 7),
    (Scheme::Q5_0, 8),
    (Scheme::Q5_1, 9),
    (Scheme::Q2_K, 10),
    (Scheme::Q3_K, 12),
    (Scheme::Q4_K, 15),
    (Scheme::Q5_K, 17),
    (Scheme::Q6_K, 18),
    (Scheme::IQ4_NL, 25),
    (Scheme::IQ4_XS, 30),
    (Scheme::BF16, 32),
];

/// The layout of the blocks, which has not changed since they got scales in f16.
const QUANTIZATION_VERSION: u32 = 2;

enum Values {
    Floats(DynTensor),
    Blocks(DynQuantized),
}

/// Takes from a file's norms the one that the model adds as it computes.
pub(super) fn restore_norms(model: &mut dyn Module, names: &Names) -> Result<()> {
    for (_, norm) in model.parameters_mut().into_iter().filter(|(name, _)| names.norms_add_one && is_norm(name)) {
        norm.load(shifted(norm.value(), -1.0)?)?;
    }
    Ok(())
}

pub(super) fn write(model: &dyn Module, names: &Names, draft: &mut Draft) -> Result<()> {
    let quantized = model.layer_weights().into_iter().filter_map(|(name, weight)| match weight.form() {
        WeightForm::Quantized(weights) => Some((name, Values::Blocks(weights.clone()))),
        _ => None,
    });
    let floats = model.parameters().into_iter().map(|(name, param)| (name, Values::Floats(param.value().detach())));

    // Sorting by length first puts expert 2 before expert 10.
    let mut members = Vec::from_iter(quantized.chain(floats));
    members.sort_by(|(one, _), (other, _)| (one.len(), one).cmp(&(other.len(), other)));
    let (mut tensors, mut counts) = (BTreeMap::<String, Vec<Values>>::new(), [0; FILE_TYPES.len()]);
    for (member, values) in members {
        let name = names.in_file(&member).ok_or_else(|| error!(Value, "GGUF has no name for {member}"))?;
        counts[values.file_type(&member)?] += usize::from(values.shape().len() == 2);
        tensors.entry(name).or_default().push(values);
    }
    let commonest = FILE_TYPES.iter().zip(counts).max_by_key(|&(_, count)| count).map_or(0, |((_, number), _)| *number);
    draft.section("general").set("file_type", commonest).set("quantization_version", QUANTIZATION_VERSION);

    for (name, mut parts) in tensors {
        let values = if name.contains("_exps.") { stacked(&name, &parts)? } else { parts.remove(0) };
        let values = match names.file_order(&name, values.shape()[0]) {
            Some(order) => values.reordered(&order)?,
            None => values,
        };
        match values {
            Values::Blocks(weights) => draft.add(|writer| writer.quantized(name, &weights)),
            Values::Floats(floats) => {
                let floats = as_llama_cpp_takes(&name, floats, names)?;
                draft.add(|writer| writer.tensor(name, &floats))
            }
        };
    }
    Ok(())
}

/// It adds and multiplies by f32 only, and keeps the routers exact.
fn as_llama_cpp_takes(name: &str, floats: DynTensor, names: &Names) -> Result<DynTensor> {
    if names.norms_add_one && is_norm(name) {
        return shifted(&floats, 1.0);
    }
    let is_single = floats.rank() == 1 || name.contains("ffn_gate_inp") || name.starts_with("position_embd");
    if is_single { floats.to_dtype(DType::F32) } else { Ok(floats) }
}

fn is_norm(name: &str) -> bool {
    name.ends_with("norm.weight")
}

fn shifted(norm: &DynTensor, by: f32) -> Result<DynTensor> {
    norm.detach().to_dtype(DType::F32)?.add(&DynTensor::from_slice(&[by], &[], norm.device())?)
}

/// The same matrix of each expert, as one tensor.
fn stacked(name: &str, experts: &[Values]) -> Result<Values> {
    let (mut floats, mut blocks, scheme) = (Vec::new(), Vec::new(), experts[0].scheme());
    for expert in experts {
        match expert {
            Values::Floats(values) => floats.push(values),
            Values::Blocks(weights) => blocks.extend(weights.stored_parts()?),
        }
    }
    let is_alike = experts.iter().all(|expert| expert.scheme() == scheme) && (floats.is_empty() || blocks.is_empty());
    ensure!(is_alike, Value, "the experts of {name} are one tensor in GGUF, so they must all have one scheme");
    let Some(scheme) = scheme.filter(|_| floats.is_empty()) else {
        return DynTensor::stack(&floats, 0).map(Values::Floats);
    };
    let shape = [&[experts.len()], experts[0].shape()].concat();
    DynQuantized::from_parts(scheme, &shape, &[DynTensor::cat(&Vec::from_iter(&blocks), 0)?]).map(Values::Blocks)
}

impl Values {
    fn shape(&self) -> &[usize] {
        match self {
            Values::Floats(floats) => floats.shape(),
            Values::Blocks(weights) => weights.shape(),
        }
    }

    fn scheme(&self) -> Option<Scheme> {
        match self {
            Values::Blocks(weights) => Some(weights.scheme()),
            Values::Floats(floats) => match floats.dtype() {
                DType::F32 => Some(Scheme::F32),
                DType::F16 => Some(Scheme::F16),
                DType::BF16 => Some(Scheme::BF16),
                _ => None,
            },
        }
    }

    /// Its place in [`FILE_TYPES`].
    fn file_type(&self, member: &str) -> Result<usize> {
        let Some(scheme) = self.scheme() else {
            return Err(error!(
                Value,
                "{member} is f64, which llama.cpp cannot compute with. Call `set_dtype(F32)` first"
            ));
        };
        FILE_TYPES.iter().position(|(known, _)| *known == scheme).ok_or_else(|| {
            error!(Value, "{member} is {scheme}, which is no type of GGUF. Quantize the floats to one, such as Q8_0")
        })
    }

    fn reordered(&self, order: &[usize]) -> Result<Values> {
        let rows = Vec::from_iter(order.iter().map(|&row| row as i64));
        let picked = |all: &DynTensor| all.index_select(0, &DynTensor::from_slice(&rows, &[rows.len()], all.device())?);
        Ok(match self {
            Values::Floats(floats) => Values::Floats(picked(floats)?),
            Values::Blocks(weights) => {
                let blocks = picked(&weights.stored_parts()?[0])?;
                Values::Blocks(DynQuantized::from_parts(weights.scheme(), weights.shape(), &[blocks])?)
            }
        })
    }
}
