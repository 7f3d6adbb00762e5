//! Heads that label a whole text, or each of its tokens.

use super::config::{Family, Settings, require_task};
use super::{Bert, BertInput};
use crate::axes::{Batch, Hidden, Label, LabelScores, Token};
use crate::encoder::config::{has, require_head};
use crate::encoder::{Named, restart};
use crate::{Adaptable, Labels, Pretrained, Repository, pretrained::filled};
use dimwise::nn::{Dropout, Linear};
use dimwise::{Result, prelude::*};

/// A [`Bert`] that scores labels for each text, or for each pair of texts.
#[derive(Clone, Debug, Module)]
#[doc(alias = "AutoModelForSequenceClassification")]
pub struct BertClassifier<Dev: Device = Cpu> {
    #[module(name = "")]
    encoder: Named<Bert<Dev>>,
    /// In BERT itself, this is the encoder's pooler.
    #[module(name = "")]
    dense: Named<Linear<Hidden, Hidden, Dev>>,
    /// Whether that pooler was drawn at random, since the checkpoint had none.
    has_new_pooler: bool,
    dropout: Dropout,
    #[module(name = "")]
    head: Named<Linear<Hidden, Label, Dev>>,
    /// What the logits stand for.
    #[module(skip)]
    pub labels: Labels,
}

impl BertClassifier<Meta> {
    fn blank(settings: &Settings, labels: Labels, rng: &mut Rng) -> Result<Self> {
        let (hidden, prefix) = (settings.stack.hidden, settings.family.prefix());
        let (dense, head) = match settings.family {
            Family::Bert => ("bert.pooler.dense", "classifier"),
            Family::Roberta { .. } => ("classifier.dense", "classifier.out_proj"),
            Family::DistilBert => ("pre_classifier", "classifier"),
        };
        Ok(BertClassifier {
            encoder: Named(prefix, Bert::blank(settings, false, rng)),
            dense: Named(dense, Linear::new(hidden, hidden, rng, &Meta)),
            has_new_pooler: false,
            dropout: Dropout::new(settings.classifier_dropout, rng),
            head: Named(head, Linear::new(hidden, labels.axis()?, rng, &Meta)),
            labels,
        })
    }
}

impl<Dev: Device> BertClassifier<Dev> {
    /// The repository's encoder under a new head, to fine-tune. All of it is trainable, and in eval mode.
    ///
    /// # Errors
    /// As for [`Pretrained::load`], and if there are too few labels.
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        let keeps_pooler = settings.family == Family::Bert && has(&weights, "pooler.");
        let options = settings.load_options().skip("*classifier.*").allow_missing("*pooler.*");
        let mut model =
            filled(&BertClassifier::blank(&settings, labels, rng)?, &weights, options, repository.mix(), device)?;
        if !keeps_pooler {
            restart(&mut model.dense, settings.spread, rng);
            model.has_new_pooler = settings.family == Family::Bert;
        }
        restart(&mut model.head, settings.spread, rng);
        model.unfreeze();
        Ok(model)
    }

    /// A logit for each label.
    ///
    /// # Errors
    /// As for [`Bert::features`].
    pub fn logits<'a>(&self, input: impl Into<BertInput<'a, Dev>>) -> Result<LabelScores<Dev>> {
        let first = self.encoder.features(input)?.select(Token, 0);
        let summary = match self.encoder.family {
            Family::Bert => self.dense.forward(&first).tanh(),
            Family::Roberta { .. } => self.dense.forward(&self.dropout.forward(&first)).tanh(),
            Family::DistilBert => self.dense.forward(&first).relu(),
        };
        Ok(self.head.forward(&self.dropout.forward(&summary)))
    }

    /// The encoder.
    pub fn encoder(&self) -> &Bert<Dev> {
        &self.encoder
    }

    /// The encoder, as to freeze it.
    pub fn encoder_mut(&mut self) -> &mut Bert<Dev> {
        &mut self.encoder
    }
}

impl<Dev: Device> Pretrained<Dev> for BertClassifier<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        require_task(&config, "ForSequenceClassification")?;
        require_head(&weights, "classifier.")?;
        let blank = BertClassifier::blank(&settings, Labels::read(&config)?, &mut Rng::new(0))?;
        filled(&blank, &weights, settings.load_options(), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for BertClassifier<Dev> {
    fn task_type(&self) -> Option<&'static str> {
        Some("SEQ_CLS")
    }

    fn is_new(&self, name: &str) -> bool {
        self.has_new_pooler && name == self.dense.0
    }
}

/// A [`Bert`] that scores labels for each token.
#[derive(Clone, Debug, Module)]
#[doc(alias = "AutoModelForTokenClassification")]
pub struct BertTagger<Dev: Device = Cpu> {
    #[module(name = "")]
    encoder: Named<Bert<Dev>>,
    dropout: Dropout,
    classifier: Linear<Hidden, Label, Dev>,
    /// What the logits stand for.
    #[module(skip)]
    pub labels: Labels,
}

impl BertTagger<Meta> {
    fn blank(settings: &Settings, labels: Labels, rng: &mut Rng) -> Result<Self> {
        Ok(BertTagger {
            encoder: Named(settings.family.prefix(), Bert::blank(settings, false, rng)),
            dropout: Dropout::new(settings.tagger_dropout, rng),
            classifier: Linear::new(settings.stack.hidden, labels.axis()?, rng, &Meta),
            labels,
        })
    }
}

impl<Dev: Device> BertTagger<Dev> {
    /// The repository's encoder under a new head, to fine-tune. All of it is trainable, and in eval mode.
    ///
    /// # Errors
    /// As for [`Pretrained::load`], and if there are too few labels.
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let weights = repository.weights()?;
        let settings = Settings::read(&repository.config("config.json")?, &weights)?;
        let options = settings.load_options().skip("classifier.*");
        let mut model =
            filled(&BertTagger::blank(&settings, labels, rng)?, &weights, options, repository.mix(), device)?;
        restart(&mut model.classifier, settings.spread, rng);
        model.unfreeze();
        Ok(model)
    }

    /// A logit for each token and label.
    ///
    /// # Errors
    /// As for [`Bert::features`].
    pub fn logits<'a>(
        &self,
        input: impl Into<BertInput<'a, Dev>>,
    ) -> Result<Tensor<Float, (Batch, Token, Label), Dev>> {
        Ok(self.classifier.forward(&self.dropout.forward(&self.encoder.features(input)?)))
    }

    /// The encoder.
    pub fn encoder(&self) -> &Bert<Dev> {
        &self.encoder
    }

    /// The encoder, as to freeze it.
    pub fn encoder_mut(&mut self) -> &mut Bert<Dev> {
        &mut self.encoder
    }
}

impl<Dev: Device> Pretrained<Dev> for BertTagger<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        require_task(&config, "ForTokenClassification")?;
        require_head(&weights, "classifier.")?;
        let blank = BertTagger::blank(&settings, Labels::read(&config)?, &mut Rng::new(0))?;
        filled(&blank, &weights, settings.load_options(), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for BertTagger<Dev> {
    fn task_type(&self) -> Option<&'static str> {
        Some("TOKEN_CLS")
    }
}
