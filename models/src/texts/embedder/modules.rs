//! What follows the encoder: pooling, and then any steps on the pooled vectors.

use super::config::{Listed, torch_class};
use crate::axes::{Batch, Embeddings, Encoded, Feature, Hidden, Padding, Token};
use crate::{Repository, error::error, pretrained::filled};
use dimwise::nn::{Activation, Dropout, LayerNorm, Linear};
use dimwise::{Result, io::LoadOptions, prelude::*};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    Cls,
    Max,
    Mean,
    MeanSqrtLenTokens,
    Weightedmean,
    Lasttoken,
}

#[derive(Clone, Debug)]
pub(super) struct Pooling {
    /// Their vectors go end to end.
    pub modes: Vec<Mode>,
    pub includes_prompt: bool,
}

#[checked]
impl Pooling {
    /// Pools the tokens after the first `skipped` of each row.
    pub fn forward<Dev: Device>(
        &self,
        x: &Encoded<Dev>,
        padding: &Padding<Token, Dev>,
        skipped: usize,
    ) -> Embeddings<Dev> {
        let kept = padding.kept();
        let numbers = kept.to_int().cumsum(Token);
        let counted = kept & numbers.gt(skipped as i64);
        let ones = counted.to_float_in(x.dtype());
        let sum = |weights: &Tensor<Float, (Batch, Token), Dev>| einsum!("b t h, b t -> b h", x, weights);
        let total = |weights: &Tensor<Float, (Batch, Token), Dev>| weights.sum_keep(Token).clamp_min(1e-9);
        let pooled = self.modes.iter().map(|mode| match mode {
            Mode::Cls => sum(&(&ones * numbers.eq(skipped as i64 + 1).to_float_in(x.dtype()))),
            Mode::Lasttoken => sum(&(&ones * numbers.eq(numbers.amax_keep(Token)).to_float_in(x.dtype()))),
            Mode::Max => x.masked_fill(&(!&counted).unsqueeze(Last), f64::NEG_INFINITY).amax(Token),
            Mode::Mean => sum(&ones) / total(&ones),
            Mode::MeanSqrtLenTokens => sum(&ones) / total(&ones).sqrt(),
            Mode::Weightedmean => {
                let weights = &ones * numbers.to_float_in(x.dtype());
                sum(&weights) / total(&weights)
            }
        });
        cat(Vec::from_iter(pooled), Hidden).with_axis(Hidden, Feature)
    }
}

#[derive(Clone, Debug, Module)]
#[allow(clippy::large_enum_variant, reason = "a model has few of them")]
pub(super) enum Step<Dev: Device> {
    Dense {
        linear: Linear<Feature, Feature, Dev>,
        activation: Activation,
        adds_input: bool,
        /// Gives the input the output's size, where they differ.
        residual: Option<Linear<Feature, Feature, Dev>>,
    },
    LayerNorm {
        norm: LayerNorm<Feature, Dev>,
    },
    Dropout(Dropout),
    Normalize,
}

impl<Dev: Device> Step<Dev> {
    /// The step that reads vectors of `width`, which then becomes the width of what it gives.
    pub fn load(module: &Listed, width: &mut Feature, repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, rng) = (repository.optional_config(&module.config_file())?, &mut Rng::new(0));
        config.only("module_input_name", "sentence_embedding")?;
        config.only("module_output_name", "sentence_embedding")?;
        let blank = match module.name() {
            "Normalize" => return Ok(Step::Normalize),
            "Dropout" => return Ok(Step::Dropout(Dropout::new(config.probability("dropout", 0.2)?, rng))),
            "LayerNorm" => Step::LayerNorm { norm: LayerNorm::new(*width, &Meta) },
            "Dense" => {
                config.only("in_features", width.0)?;
                let inputs = std::mem::replace(width, Feature(config.size("out_features", None)?));
                let mut layer = || Linear::new(inputs, *width, rng, &Meta);
                let class = config.get("activation_function", "torch.nn.Tanh".to_owned())?;
                let unknown =
                    || config.fault("activation_function", format_args!("is {class:?}, which is not implemented"));
                let adds_input = config.get("use_residual", false)?;
                Step::Dense {
                    linear: if config.get("bias", true)? { layer() } else { layer().without_bias() },
                    activation: activation(&class).ok_or_else(unknown)?,
                    adds_input,
                    residual: (adds_input && inputs != *width).then(|| layer().without_bias()),
                }
            }
            _ => return Err(error!(Value, "modules.json has the module {}, which is not implemented", module.class)),
        };
        filled(&blank, &repository.subfolder(&module.path)?.weights()?, LoadOptions::new(), repository.mix(), device)
    }

    pub fn forward(&self, x: &Embeddings<Dev>) -> Embeddings<Dev> {
        match self {
            Step::Dense { linear, activation, adds_input, residual } => {
                let change = activation.forward(&linear.forward(x));
                match residual {
                    Some(residual) => change + residual.forward(x),
                    None if *adds_input => change + x,
                    None => change,
                }
            }
            Step::LayerNorm { norm } => norm.forward(x),
            Step::Dropout(dropout) => dropout.forward(x),
            Step::Normalize => x.normalize(Feature, 2.0, 1e-12),
        }
    }
}

fn activation(class: &str) -> Option<Activation> {
    Some(match torch_class(class)? {
        "Identity" => Activation::Identity,
        "Tanh" => Activation::Tanh,
        "ReLU" => Activation::Relu,
        "LeakyReLU" => Activation::LeakyRelu,
        "GELU" => Activation::Gelu,
        "SiLU" => Activation::Silu,
        "Mish" => Activation::Mish,
        "Sigmoid" => Activation::Sigmoid,
        _ => return None,
    })
}
