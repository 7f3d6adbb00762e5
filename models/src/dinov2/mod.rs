//! DINOv2, with or without registers.

mod config;

pub(crate) use config::Settings;

use crate::axes::{Batch, Embeddings, Encoded, Feature, Head, HeadDim, Hidden, Inner, Pictures, Token};
use crate::vit::{PatchTokens, remove_qkv_bias};
use crate::{Adaptable, Pretrained, Repository, pretrained::filled};
use dimwise::nn::{Activation, Attention, Dropout, Dropout2d, LayerNorm, Linear, Param};
use dimwise::{Result, prelude::*};

/// A Vision Transformer with scaled branches, trained without labels. It reads pictures of any size.
#[derive(Clone, Debug, Module)]
#[doc(alias = "Dinov2Model", alias = "Dinov2WithRegistersModel")]
pub struct Dinov2<Dev: Device = Cpu> {
    embeddings: PatchTokens<Dev>,
    #[module(name = "embeddings.register_tokens")]
    registers: Option<Param<(One, Token, Hidden), Dev>>,
    dropout: Dropout,
    #[module(name = "encoder.layer")]
    layers: Vec<Layer<Dev>>,
    layernorm: LayerNorm<Hidden, Dev>,
}

impl Dinov2<Meta> {
    pub(crate) fn blank(settings: &Settings, rng: &mut Rng) -> Self {
        let Settings { hidden, registers, .. } = *settings;
        let stretching = if registers.is_some() { Interpolation::CubicAntialiased } else { Interpolation::Cubic };
        Dinov2 {
            embeddings: PatchTokens::new(settings.tiling, hidden, stretching, rng),
            registers: registers.map(|count| Param::new(Float::zeros((One, count, hidden), &Meta))),
            dropout: Dropout::new(settings.dropout, rng),
            layers: (0..settings.depth).map(|_| Layer::new(settings, rng)).collect(),
            layernorm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
        }
    }
}

#[checked]
impl<Dev: Device> Dinov2<Dev> {
    /// The vectors of the class token, of any registers, and then of the patches, row by row.
    ///
    /// # Errors
    /// If the pictures are smaller than a patch, or have another number of colours than the model reads.
    pub fn features(&self, pictures: &Pictures<Dev>) -> Result<Encoded<Dev>> {
        let mut x = self.embeddings.forward(pictures)?;
        if let Some(registers) = &self.registers {
            let registers = repeat!("1 t h -> b t h", registers, b = x.axis(Batch));
            x = cat([&x.slice(s![.., ..1]), &registers, &x.slice(s![.., 1..])], Token);
        }
        let x = self.layers.iter().fold(self.dropout.forward(&x), |x, layer| layer.forward(x));
        Ok(self.layernorm.forward(&x))
    }

    /// The class token's vector.
    ///
    /// # Errors
    /// As for [`Dinov2::features`].
    pub fn embed(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        Ok(self.features(pictures)?.select(Token, 0).with_axis(Hidden, Feature))
    }

    /// The patches' part of [`Dinov2::features`].
    pub fn patches(&self, features: &Encoded<Dev>) -> Encoded<Dev> {
        let first = 1 + self.registers.as_ref().map_or(0, |registers| registers.size(Token));
        features.slice(s![.., first..])
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        Feature(self.layernorm.weight.size(Hidden))
    }
}

impl<Dev: Device> Pretrained<Dev> for Dinov2<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        let options = settings.load_options().ignore_unexpected("classifier.*");
        filled(&Dinov2::blank(&settings, &mut Rng::new(0)), &weights, options, repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for Dinov2<Dev> {}

#[derive(Clone, Debug, Module)]
struct Layer<Dev: Device> {
    norm1: LayerNorm<Hidden, Dev>,
    attention: Attention<Hidden, Head, Head, HeadDim, Dev>,
    #[module(name = "layer_scale1.lambda1")]
    attention_scale: Param<(Hidden,), Dev>,
    norm2: LayerNorm<Hidden, Dev>,
    mlp: Mlp<Dev>,
    #[module(name = "layer_scale2.lambda1")]
    mlp_scale: Param<(Hidden,), Dev>,
    /// Drops a branch for a whole picture.
    drop_path: Dropout2d,
}

#[derive(Clone, Debug, Module)]
#[allow(clippy::large_enum_variant, reason = "a model has few of them")]
enum Mlp<Dev: Device> {
    Plain {
        fc1: Linear<Hidden, Inner, Dev>,
        activation: Activation,
        fc2: Linear<Inner, Hidden, Dev>,
    },
    Gated {
        gate_proj: Linear<Hidden, Inner, Dev>,
        up_proj: Linear<Hidden, Inner, Dev>,
        down_proj: Linear<Inner, Hidden, Dev>,
    },
}

impl Layer<Meta> {
    fn new(settings: &Settings, rng: &mut Rng) -> Self {
        let Settings { hidden, heads: Prod(heads, head_dim), inner, .. } = *settings;
        let mut attention = Attention::new(hidden, heads, heads, head_dim, rng, &Meta);
        if !settings.has_qkv_bias {
            remove_qkv_bias(&mut attention);
        }
        let (up, down) = (Linear::new(hidden, inner, rng, &Meta), Linear::new(inner, hidden, rng, &Meta));
        let (norm, scale) =
            (LayerNorm::new(hidden, &Meta).eps(settings.eps), Param::new(Float::ones((hidden,), &Meta)));
        Layer {
            norm1: norm.clone(),
            attention: attention.with_dropout(settings.attention_dropout, rng),
            attention_scale: scale.clone(),
            norm2: norm,
            mlp: match settings.activation {
                Some(activation) => Mlp::Plain { fc1: up, activation, fc2: down },
                None => Mlp::Gated { gate_proj: up.clone(), up_proj: up, down_proj: down },
            },
            mlp_scale: scale,
            drop_path: Dropout2d::new(settings.drop_path, rng),
        }
    }
}

#[checked]
impl<Dev: Device> Layer<Dev> {
    fn forward(&self, x: Encoded<Dev>) -> Encoded<Dev> {
        let mixed = self.attention.forward(&self.norm1.forward(&x), None, AttentionOptions::new());
        let x = self.drop_path.forward(&(mixed * &self.attention_scale)) + x;
        let normed = self.norm2.forward(&x);
        let change = match &self.mlp {
            Mlp::Plain { fc1, activation, fc2 } => fc2.forward(&activation.forward(&fc1.forward(&normed))),
            Mlp::Gated { gate_proj, up_proj, down_proj } => {
                down_proj.forward(&(gate_proj.forward(&normed).silu() * up_proj.forward(&normed)))
            }
        };
        self.drop_path.forward(&(change * &self.mlp_scale)) + x
    }
}
