//! From pictures to labels and embeddings.

use super::{ImageProcessor, Picture};
use crate::axes::{Embeddings, Label, LabelScores};
use crate::encoder::BATCH_SIZE;
use crate::{Labels, Prediction, Pretrained, Repository, VisionClassifier, VisionEncoder};
use dimwise::{Result, prelude::*};
use std::{num::NonZeroUsize, path::Path, slice};

/// timm's checkpoints do not name ImageNet's classes. This one's `config.json` does, in the same order.
const NAMES_IMAGENET_CLASSES: &str = "microsoft/resnet-50";

/// Says what pictures show.
#[derive(Clone, Debug)]
pub struct ImageClassifier<Dev: Device = Cpu> {
    /// The model, with its labels.
    pub model: VisionClassifier<Dev>,
    /// What prepares its input.
    pub processor: ImageProcessor,
    /// How many pictures the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
    device: Dev,
}

impl<Dev: Device> ImageClassifier<Dev> {
    /// As [`VisionClassifier::with_new_head`], with the repository's processor.
    ///
    /// # Errors
    /// As for that and [`ImageProcessor::load`].
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let processor = ImageProcessor::load(repository)?;
        let model = VisionClassifier::with_new_head(repository, labels, rng, device)?;
        Ok(ImageClassifier { model, processor, batch_size: BATCH_SIZE, device: device.clone() })
    }

    /// Every label with its score, the best first.
    ///
    /// # Errors
    /// As for [`ImageClassifier::scores`].
    pub fn classify(&self, picture: &Picture) -> Result<Vec<Prediction>> {
        self.model.labels.ranked(&self.scores(slice::from_ref(picture))?.slice(s![0]))
    }

    /// The score of each label for each picture.
    ///
    /// # Errors
    /// If a picture is empty, or comes to a size that is too large or too small.
    pub fn scores(&self, pictures: &[Picture]) -> Result<LabelScores<Dev>> {
        let labels = &self.model.labels;
        self.processor.map(pictures, (self.batch_size, &self.device), Label(labels.names().len()), |pictures| {
            Ok(labels.scores(&self.model.logits(pictures)?))
        })
    }
}

impl<Dev: Device> Pretrained<Dev> for ImageClassifier<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (processor, mut model) = (ImageProcessor::load(repository)?, VisionClassifier::load(repository, device)?);
        // Whoever gives a folder expects no use of the network.
        if model.labels == Labels::numbered(1000) && !Path::new(&repository.to_string()).is_dir() {
            let tag = repository.config("config.json")?.section("pretrained_cfg")?.optional::<String>("tag")?;
            if tag.is_some_and(|tag| tag.ends_with("in1k")) {
                // The scores are right without the names, so a model that is in the cache still opens offline.
                model.labels = imagenet_labels().unwrap_or(model.labels);
            }
        }
        Ok(ImageClassifier { model, processor, batch_size: BATCH_SIZE, device: device.clone() })
    }
}

fn imagenet_labels() -> Result<Labels> {
    Labels::read(&Repository::open(NAMES_IMAGENET_CLASSES)?.config("config.json")?)
}

/// Gives each picture a vector, which is near those of like pictures.
#[derive(Clone, Debug)]
pub struct ImageEmbedder<Dev: Device = Cpu> {
    /// The model.
    pub model: VisionEncoder<Dev>,
    /// What prepares its input.
    pub processor: ImageProcessor,
    /// How many pictures the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
    device: Dev,
}

impl<Dev: Device> ImageEmbedder<Dev> {
    /// A vector for each picture, which is not scaled to length 1.
    ///
    /// # Errors
    /// If a picture is empty, or comes to a size that is too large or too small.
    pub fn embed(&self, pictures: &[Picture]) -> Result<Embeddings<Dev>> {
        self.processor.map(pictures, (self.batch_size, &self.device), self.model.width(), |it| self.model.embed(it))
    }
}

impl<Dev: Device> Pretrained<Dev> for ImageEmbedder<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (processor, model) = (ImageProcessor::load(repository)?, VisionEncoder::load(repository, device)?);
        Ok(ImageEmbedder { model, processor, batch_size: BATCH_SIZE, device: device.clone() })
    }
}
