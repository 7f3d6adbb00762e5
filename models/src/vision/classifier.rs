//! An encoder of pictures under a linear head.

use super::{Blank, VisionEncoder};
use crate::axes::{Embeddings, Feature, Hidden, Label, LabelScores, Pictures, Token};
use crate::encoder::config::require_head;
use crate::encoder::{Named, restart};
use crate::{Adaptable, Labels, Pretrained, Repository, pretrained::filled, resnet::timm};
use dimwise::{Result, nn::Linear, prelude::*};

/// A ResNet, ViT, DINOv2 or CLIP that scores labels.
#[derive(Clone, Debug, Module)]
#[doc(alias = "AutoModelForImageClassification")]
pub struct VisionClassifier<Dev: Device = Cpu> {
    #[module(name = "")]
    encoder: Named<VisionEncoder<Dev>>,
    #[module(name = "")]
    head: Named<Linear<Feature, Label, Dev>>,
    /// What the logits stand for.
    #[module(skip)]
    pub labels: Labels,
}

impl VisionClassifier<Meta> {
    fn blank(encoder: VisionEncoder<Meta>, prefix: &'static str, labels: Labels, rng: &mut Rng) -> Result<Self> {
        let (name, width) = match &encoder {
            VisionEncoder::ResNet(model) => ("classifier.1", model.width()),
            VisionEncoder::Dinov2(model) => ("classifier", Feature(2 * model.width().0)),
            other => ("classifier", other.width()),
        };
        let head = Named(name, Linear::new(width, labels.axis()?, rng, &Meta));
        Ok(VisionClassifier { encoder: Named(prefix, encoder), head, labels })
    }
}

impl<Dev: Device> VisionClassifier<Dev> {
    /// The repository's encoder under a new head, to fine-tune. All of it is trainable, and in eval mode.
    ///
    /// # Errors
    /// As for [`Pretrained::load`], and if there are too few labels.
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let Blank { encoder, prefix, options } = Blank::read(&config, &weights, true, rng)?;
        let blank = VisionClassifier::blank(encoder, prefix, labels, rng)?;
        let mut model = filled(&blank, &weights, options.skip("classifier.*"), repository.mix(), device)?;
        restart(&mut model.head, config.positive("initializer_range", 0.02)?, rng);
        model.unfreeze();
        Ok(model)
    }

    /// The encoder.
    pub fn encoder(&self) -> &VisionEncoder<Dev> {
        &self.encoder
    }

    /// The encoder, as to freeze it.
    pub fn encoder_mut(&mut self) -> &mut VisionEncoder<Dev> {
        &mut self.encoder
    }
}

#[checked]
impl<Dev: Device> VisionClassifier<Dev> {
    /// A logit for each label.
    ///
    /// # Errors
    /// If the pictures are too small, or have another number of colours than the model reads.
    pub fn logits(&self, pictures: &Pictures<Dev>) -> Result<LabelScores<Dev>> {
        let summary: Embeddings<Dev> = match self.encoder() {
            VisionEncoder::Dinov2(model) => {
                let features = model.features(pictures)?;
                let (class, mean) = (features.select(Token, 0), model.patches(&features).mean(Token));
                cat([&class, &mean], Hidden).with_axis(Hidden, Feature)
            }
            VisionEncoder::Clip(model) => {
                model.features(pictures)?.slice(s![.., 1..]).mean(Token).with_axis(Hidden, Feature)
            }
            other => other.embed(pictures)?,
        };
        Ok(self.head.forward(&summary))
    }
}

impl<Dev: Device> Pretrained<Dev> for VisionClassifier<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights, rng) = (repository.config("config.json")?, repository.weights()?, &mut Rng::new(0));
        let Blank { encoder, prefix, options } = Blank::read(&config, &weights, true, rng)?;
        let labels = if timm::wrote(&config) {
            timm::labels(&config)?
        } else {
            require_head(&weights, "classifier.")?;
            Labels::read(&config)?
        };
        filled(&VisionClassifier::blank(encoder, prefix, labels, rng)?, &weights, options, repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for VisionClassifier<Dev> {}
