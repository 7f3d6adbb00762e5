//! The Vision Transformer.

pub(crate) mod config;

use crate::axes::{Embeddings, Encoded, Feature, Head, HeadDim, Hidden, Pictures, Token};
use crate::encoder::Block;
use crate::vision::{Patches, config::Tiling};
use crate::{Adaptable, Pretrained, Repository, error::error, pretrained::filled};
use config::Settings;
use dimwise::nn::{Activation, Attention, Dropout, LayerNorm, Linear, Param};
use dimwise::{Result, prelude::*};

/// A Vision Transformer without its classifier. It reads pictures of any size.
#[derive(Clone, Debug, Module)]
#[doc(alias = "ViTModel")]
pub struct Vit<Dev: Device = Cpu> {
    embeddings: PatchTokens<Dev>,
    dropout: Dropout,
    layers: Vec<Block<Dev>>,
    layernorm: LayerNorm<Hidden, Dev>,
    pooler: Option<Pooler<Dev>>,
}

#[derive(Clone, Debug, Module)]
struct Pooler<Dev: Device> {
    dense: Linear<Hidden, Feature, Dev>,
    activation: Activation,
}

impl Vit<Meta> {
    pub(crate) fn blank(settings: &Settings, rng: &mut Rng) -> Self {
        let (hidden, mut layers) = (settings.stack.hidden, settings.stack.blocks(rng));
        if !settings.has_qkv_bias {
            layers.iter_mut().for_each(|layer| remove_qkv_bias(&mut layer.attention));
        }
        Vit {
            embeddings: PatchTokens::new(settings.tiling, hidden, Interpolation::Cubic, rng),
            dropout: Dropout::new(settings.dropout, rng),
            layers,
            layernorm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
            pooler: (settings.pooler)
                .map(|(width, activation)| Pooler { dense: Linear::new(hidden, width, rng, &Meta), activation }),
        }
    }
}

#[checked]
impl<Dev: Device> Vit<Dev> {
    /// The vectors of the class token and then of the patches, row by row.
    ///
    /// # Errors
    /// If the pictures are smaller than a patch, or have another number of colours than the model reads.
    pub fn features(&self, pictures: &Pictures<Dev>) -> Result<Encoded<Dev>> {
        let x = self.dropout.forward(&self.embeddings.forward(pictures)?);
        let x = self.layers.iter().fold(x, |x, layer| layer.forward(&x, None, AttentionOptions::new()));
        Ok(self.layernorm.forward(&x))
    }

    /// The class token's vector, which is what a classifier reads.
    ///
    /// # Errors
    /// As for [`Vit::features`].
    pub fn embed(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        Ok(self.features(pictures)?.select(Token, 0).with_axis(Hidden, Feature))
    }

    /// The class token of [`Vit::features`], through the checkpoint's pooler.
    ///
    /// # Errors
    /// If the checkpoint has none.
    #[doc(alias = "pooler_output")]
    pub fn pool(&self, features: &Encoded<Dev>) -> Result<Embeddings<Dev>> {
        let pooler = self.pooler.as_ref().ok_or_else(|| error!(Value, "this checkpoint has no pooler"))?;
        Ok(pooler.activation.forward(&pooler.dense.forward(&features.select(Token, 0))))
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        Feature(self.layernorm.weight.size(Hidden))
    }
}

impl<Dev: Device> Pretrained<Dev> for Vit<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let blank = Vit::blank(&Settings::read(&config, &weights)?, &mut Rng::new(0));
        filled(&blank, &weights, config::load_options().ignore_unexpected("classifier.*"), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for Vit<Dev> {}

pub(crate) fn remove_qkv_bias(attention: &mut Attention<Hidden, Head, Head, HeadDim, Meta>) {
    (attention.q_proj.bias, attention.k_proj.bias, attention.v_proj.bias) = (None, None, None);
}

/// The class token and the patches, with their positions, as ViT and DINOv2 store them.
#[derive(Clone, Debug, Module)]
pub(crate) struct PatchTokens<Dev: Device> {
    cls_token: Param<(One, One, Hidden), Dev>,
    position_embeddings: Param<(One, Token, Hidden), Dev>,
    patch_embeddings: Patches<Dev>,
}

impl PatchTokens<Meta> {
    pub fn new(tiling: Tiling, hidden: Hidden, stretching: Interpolation, rng: &mut Rng) -> Self {
        PatchTokens {
            cls_token: Param::new(Float::zeros((One, One, hidden), &Meta)),
            position_embeddings: Param::new(Float::zeros((One, tiling.tokens(), hidden), &Meta)),
            patch_embeddings: Patches::new("projection", tiling, hidden, stretching, rng),
        }
    }
}

#[checked]
impl<Dev: Device> PatchTokens<Dev> {
    pub fn forward(&self, pictures: &Pictures<Dev>) -> Result<Encoded<Dev>> {
        self.patch_embeddings.tokens(pictures, &self.cls_token.slice(s![0, 0]), &self.position_embeddings.slice(s![0]))
    }
}
