//! CLIP: a tower for pictures and a tower for texts, whose embeddings can be compared.

pub(crate) mod config;

use crate::axes::{Batch, Caption, Embeddings, Encoded, Feature, Hidden, Pictures, Seq, Token, Tokens, Vocab};
use crate::encoder::{Block, widened};
use crate::error::ensure;
use crate::{Adaptable, Pretrained, Repository, pretrained::filled, vision::Patches};
use config::{TextSettings, VisionSettings};
use dimwise::nn::{Embedding, LayerNorm, Linear, Param};
use dimwise::{Result, prelude::*};

/// Embeds pictures and texts in one space.
#[derive(Clone, Debug, Module)]
#[doc(alias = "CLIPModel")]
pub struct Clip<Dev: Device = Cpu> {
    /// The tower for pictures, with its projection.
    #[module(name = "")]
    pub vision: ClipVision<Dev>,
    text_model: TextTower<Dev>,
    text_projection: Linear<Hidden, Feature, Dev>,
    logit_scale: Param<(), Dev>,
}

#[checked]
impl<Dev: Device> Clip<Dev> {
    /// The embedding of each row, which is read at its end token. So any padding goes on the right.
    ///
    /// # Errors
    /// If a row has no end token or is longer than [`Clip::longest_text`], or a token is outside the vocabulary.
    #[doc(alias = "get_text_features")]
    pub fn embed_texts(&self, tokens: &Tokens<Dev>) -> Result<Embeddings<Dev>> {
        Ok(self.text_projection.forward(&self.text_model.forward(tokens)?))
    }

    /// The embedding of each picture.
    ///
    /// # Errors
    /// As for [`ClipVision::features`].
    #[doc(alias = "get_image_features")]
    pub fn embed_pictures(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        self.vision.embed(pictures)
    }

    /// How well each text fits each picture: the cosine of their embeddings, at the learned temperature.
    #[doc(alias = "logits_per_image")]
    pub fn logits(&self, pictures: &Embeddings<Dev>, texts: &Embeddings<Dev>) -> Tensor<Float, (Batch, Caption), Dev> {
        let [pictures, texts] = [pictures, texts].map(|embeddings| embeddings.normalize(Feature, 2.0, 1e-12));
        einsum!("b f, c f -> b c", pictures, texts.with_axis(Batch, Caption)) * widened(&self.logit_scale).exp()
    }

    /// The most tokens that a text can have.
    pub fn longest_text(&self) -> usize {
        self.text_model.positions.weight.dims().0.size()
    }
}

impl<Dev: Device> Pretrained<Dev> for Clip<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights, rng) = (repository.config("config.json")?, repository.weights()?, &mut Rng::new(0));
        let (text, vision) = (TextSettings::read(&config, &weights)?, VisionSettings::read(&config, &weights)?);
        let blank = Clip {
            vision: ClipVision::blank(&VisionSettings { projected: Some(text.projected), ..vision }, rng),
            text_model: TextTower::new(&text, rng),
            text_projection: Linear::new(text.stack.hidden, text.projected, rng, &Meta).without_bias(),
            logit_scale: Param::new(Float::zeros((), &Meta)),
        };
        filled(&blank, &weights, config::load_options(), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for Clip<Dev> {}

/// CLIP's tower for pictures, with its projection if the checkpoint has one. It reads pictures of any size.
#[derive(Clone, Debug, Module)]
#[doc(alias = "CLIPVisionModel", alias = "CLIPVisionModelWithProjection")]
pub struct ClipVision<Dev: Device = Cpu> {
    vision_model: VisionTower<Dev>,
    visual_projection: Option<Linear<Hidden, Feature, Dev>>,
}

#[derive(Clone, Debug, Module)]
struct VisionTower<Dev: Device> {
    #[module(name = "embeddings")]
    patches: Patches<Dev>,
    #[module(name = "embeddings.class_embedding")]
    class: Param<(Hidden,), Dev>,
    #[module(name = "embeddings.position_embedding.weight")]
    positions: Param<(Token, Hidden), Dev>,
    #[module(name = "pre_layrnorm")]
    first_norm: LayerNorm<Hidden, Dev>,
    #[module(name = "encoder.layers")]
    layers: Vec<Block<Dev>>,
    #[module(name = "post_layernorm")]
    last_norm: LayerNorm<Hidden, Dev>,
}

impl ClipVision<Meta> {
    pub(crate) fn blank(settings: &VisionSettings, rng: &mut Rng) -> Self {
        let (hidden, tiling) = (settings.stack.hidden, settings.tiling);
        let mut patches = Patches::new("patch_embedding", tiling, hidden, Interpolation::Cubic, rng);
        patches.projection.bias = None;
        let vision_model = VisionTower {
            patches,
            class: Param::new(Float::zeros((hidden,), &Meta)),
            positions: Param::new(Float::zeros((tiling.tokens(), hidden), &Meta)),
            first_norm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
            layers: settings.stack.blocks(rng),
            last_norm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
        };
        let visual_projection = settings.projected.map(|width| Linear::new(hidden, width, rng, &Meta).without_bias());
        ClipVision { vision_model, visual_projection }
    }
}

#[checked]
impl<Dev: Device> ClipVision<Dev> {
    /// The vectors of the class token and then of the patches, row by row, before the last norm.
    ///
    /// # Errors
    /// If the pictures are smaller than a patch, or have another number of colours than the model reads.
    pub fn features(&self, pictures: &Pictures<Dev>) -> Result<Encoded<Dev>> {
        let tower = &self.vision_model;
        let x = tower.first_norm.forward(&tower.patches.tokens(pictures, &tower.class, &tower.positions)?);
        Ok(tower.layers.iter().fold(x, |x, layer| layer.forward(&x, None, AttentionOptions::new())))
    }

    /// The class token's vector, through the last norm and any projection.
    ///
    /// # Errors
    /// As for [`ClipVision::features`].
    pub fn embed(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        let class = self.vision_model.last_norm.forward(&self.features(pictures)?.select(Token, 0));
        Ok(self.visual_projection.as_ref().map_or_else(|| class.with_axis(Hidden, Feature), |it| it.forward(&class)))
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        let hidden = Feature(self.vision_model.class.size(Hidden));
        self.visual_projection.as_ref().map_or(hidden, |projection| projection.weight.dims().0)
    }
}

impl<Dev: Device> Pretrained<Dev> for ClipVision<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let blank = ClipVision::blank(&VisionSettings::read(&config, &weights)?, &mut Rng::new(0));
        filled(
            &blank,
            &weights,
            config::vision_load_options().ignore_unexpected("classifier.*"),
            repository.mix(),
            device,
        )
    }
}

impl<Dev: Device> Adaptable for ClipVision<Dev> {}

#[derive(Clone, Debug, Module)]
struct TextTower<Dev: Device> {
    #[module(name = "embeddings.token_embedding")]
    words: Embedding<Vocab, Hidden, Dev>,
    #[module(name = "embeddings.position_embedding")]
    positions: Embedding<Seq, Hidden, Dev>,
    #[module(name = "encoder.layers")]
    layers: Vec<Block<Dev>>,
    final_layer_norm: LayerNorm<Hidden, Dev>,
    #[module(skip)]
    end: Option<i64>,
}

impl TextTower<Meta> {
    fn new(settings: &TextSettings, rng: &mut Rng) -> Self {
        let hidden = settings.stack.hidden;
        TextTower {
            words: Embedding::new(settings.vocab, hidden, rng, &Meta),
            positions: Embedding::new(settings.positions, hidden, rng, &Meta),
            layers: settings.stack.blocks(rng),
            final_layer_norm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
            end: settings.end,
        }
    }
}

#[checked]
impl<Dev: Device> TextTower<Dev> {
    fn forward(&self, tokens: &Tokens<Dev>) -> Result<Tensor<Float, (Batch, Hidden), Dev>> {
        let (length, longest) = (tokens.size(Seq), self.positions.weight.dims().0.size());
        ensure!((1..=longest).contains(&length), Value, "a text has {length} tokens, but CLIP reads 1 to {longest}");
        let ends = self.ends(tokens)?;
        let positions = self.positions.forward(&Idx::arange(Seq(length), &tokens.device()))?;
        let x = widened(&self.words.forward(tokens)?) + positions;
        let x = self.layers.iter().fold(x, |x, layer| layer.forward(&x, None, AttentionOptions::new().causal()));
        let last = x.gather(Seq, &repeat!("b -> b 1 h", ends, h = x.axis(Hidden)))?;
        Ok(self.final_layer_norm.forward(&last.squeeze(One)))
    }

    /// Where each row's first end token is.
    fn ends(&self, tokens: &Tokens<Dev>) -> Result<Tensor<Idx<Seq>, (Batch,), Dev>> {
        let Some(end) = self.end else { return Ok(tokens.argmax(Seq)) };
        let is_end = tokens.eq(end);
        let all_end = is_end.any(Seq).all_all().item::<bool>()?;
        ensure!(all_end, Value, "a text has no end token, which the config's eos_token_id gives as {end}");
        Ok(is_end.to_int().argmax(Seq))
    }
}
