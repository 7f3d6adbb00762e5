//! Choosing among captions that a model was not trained on.

use super::{ImageProcessor, Picture};
use crate::axes::{Batch, Caption, Embeddings, Label, Seq};
use crate::{Clip, Labels, Prediction, Pretrained, Repository, Side, Tokenizer};
use crate::{encoder::BATCH_SIZE, error::ensure};
use dimwise::{Result, prelude::*};
use std::{num::NonZeroUsize, slice};

/// Says which captions fit pictures, with CLIP.
#[derive(Clone, Debug)]
pub struct ZeroShotClassifier<Dev: Device = Cpu> {
    /// The model.
    pub model: Clip<Dev>,
    /// What prepares its pictures.
    pub processor: ImageProcessor,
    /// What prepares its texts. It cuts them at the model's limit.
    pub tokenizer: Tokenizer,
    /// How many pictures or texts the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
    device: Dev,
}

impl<Dev: Device> ZeroShotClassifier<Dev> {
    /// Every caption with its chance, the best first. Whole phrases work best, such as "a photo of a cat".
    ///
    /// # Errors
    /// If there are no captions, and as for [`ZeroShotClassifier::embed_pictures`].
    pub fn classify(&self, picture: &Picture, captions: &[impl AsRef<str>]) -> Result<Vec<Prediction>> {
        ensure!(!captions.is_empty(), Value, "there are no captions to choose among");
        let logits = self.model.logits(&self.embed_pictures(slice::from_ref(picture))?, &self.embed_texts(captions)?);
        let chances = logits.softmax(Caption).slice(s![0]).with_axis(Caption, Label);
        Labels::one_of(captions.iter().map(AsRef::as_ref)).ranked(&chances)
    }

    /// A vector for each picture, for [`Clip::logits`].
    ///
    /// # Errors
    /// If a picture is empty, or comes to a size that is too large or too small.
    pub fn embed_pictures(&self, pictures: &[Picture]) -> Result<Embeddings<Dev>> {
        let tower = &self.model.vision;
        self.processor.map(pictures, (self.batch_size, &self.device), tower.width(), |pictures| tower.embed(pictures))
    }

    /// A vector for each text, for [`Clip::logits`].
    ///
    /// # Errors
    /// If the tokenizer does not fit the model.
    pub fn embed_texts(&self, texts: &[impl AsRef<str>]) -> Result<Embeddings<Dev>> {
        let mut parts = Vec::new();
        for texts in texts.chunks(self.batch_size.get()) {
            let batch = self.tokenizer.batch(texts.iter().map(AsRef::as_ref), Seq, &self.device)?;
            parts.push(no_grad(|| self.model.embed_texts(&batch.ids))?);
        }
        let none = || Float::zeros((Batch(0), self.model.vision.width()), &self.device);
        Ok(if parts.is_empty() { none() } else { cat(&parts, Batch) })
    }
}

impl<Dev: Device> Pretrained<Dev> for ZeroShotClassifier<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (processor, model) = (ImageProcessor::load(repository)?, Clip::load(repository, device)?);
        let tokenizer = Tokenizer::load(repository)?.padded_on(Side::Right).truncated(model.longest_text())?;
        Ok(ZeroShotClassifier { model, processor, tokenizer, batch_size: BATCH_SIZE, device: device.clone() })
    }
}
