//! The `config.json` of BERT, RoBERTa and DistilBERT.

use crate::axes::{Hidden, Inner, Token, Vocab};
use crate::encoder::Stack;
use crate::encoder::config::{depth, heads, model_type};
use crate::{Config, activation};
use dimwise::Result;
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{BlockNames, BlockOptions};

const BERT_NAMES: BlockNames = BlockNames {
    attention: "attention",
    projections: ["self.query", "self.key", "self.value", "output.dense"],
    attention_norm: "attention.output.LayerNorm",
    up: "intermediate.dense",
    down: "output.dense",
    feed_forward_norm: "output.LayerNorm",
    ..BlockNames::DEFAULT
};
const DISTILBERT_NAMES: BlockNames = BlockNames {
    attention: "attention",
    projections: ["q_lin", "k_lin", "v_lin", "out_lin"],
    attention_norm: "sa_layer_norm",
    up: "ffn.lin1",
    down: "ffn.lin2",
    feed_forward_norm: "output_layer_norm",
    ..BlockNames::DEFAULT
};

/// What the heads of pretraining, of questions and of labels store beside the encoder.
const HEADS: [&str; 6] = ["cls.*", "lm_head.*", "vocab_*", "qa_outputs.*", "classifier.*", "pre_classifier.*"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Bert,
    /// Its positions count on from the id of its padding.
    Roberta {
        padding: usize,
    },
    DistilBert,
}

impl Family {
    /// The encoder's name within a model that has a head.
    pub fn prefix(self) -> &'static str {
        match self {
            Family::Bert => "bert",
            Family::Roberta { .. } => "roberta",
            Family::DistilBert => "distilbert",
        }
    }
}

pub(super) struct Settings {
    pub family: Family,
    pub vocab: Vocab,
    pub positions: Token,
    pub segments: Option<usize>,
    pub padding: Option<usize>,
    pub stack: Stack,
    pub eps: f64,
    pub dropout: f64,
    pub classifier_dropout: f64,
    pub tagger_dropout: f64,
    /// The deviation of a new head's weights.
    pub spread: f64,
}

impl Settings {
    pub fn read(config: &Config, weights: &Weights) -> Result<Settings> {
        let model_type = model_type(config, &["bert", "roberta", "xlm-roberta", "distilbert"])?;
        config.only("is_decoder", false)?;
        config.only("add_cross_attention", false)?;
        config.only("position_embedding_type", "absolute")?;

        let vocab = config.size("vocab_size", if model_type == "roberta" { 50265 } else { 30522 })?;
        let positions = config.size("max_position_embeddings", 512)?;
        let padding = config.get("pad_token_id", Some(usize::from(model_type.ends_with("roberta"))))?;
        let family = match (model_type, padding) {
            (_, Some(id)) if id >= vocab => return Err(config.fault("pad_token_id", "is outside the vocabulary")),
            ("bert", _) => Family::Bert,
            ("distilbert", _) => Family::DistilBert,
            (_, Some(padding)) if padding + 1 < positions => Family::Roberta { padding },
            _ => return Err(config.fault("pad_token_id", "must be an id that some of the positions come after")),
        };

        let is_distilled = family == Family::DistilBert;
        let key = |berts, own| if is_distilled { own } else { berts };
        // DistilBERT answers to BERT's names for three sizes, and they prevail.
        let either = |berts, own| if config.raw(berts).is_some() { berts } else { key(berts, own) };
        let hidden = Hidden(config.size(either("hidden_size", "dim"), 768)?);
        let eps = if is_distilled { 1e-12 } else { config.positive("layer_norm_eps", 1e-12)? };
        let dropout = config.probability(key("hidden_dropout_prob", "dropout"), 0.1)?;
        let options = (BlockOptions::new().names(if is_distilled { DISTILBERT_NAMES } else { BERT_NAMES }))
            .activation(activation::read(config, key("hidden_act", "activation"), "gelu")?)
            .attention_dropout(config.probability(key("attention_probs_dropout_prob", "attention_dropout"), 0.1)?);
        let default_depth = if is_distilled { 6 } else { 12 };
        let stack = Stack {
            depth: depth(config, either("num_hidden_layers", "n_layers"), default_depth, weights, "layer")?,
            hidden,
            heads: heads(config, either("num_attention_heads", "n_heads"), 12, hidden)?,
            inner: Inner(config.size(key("intermediate_size", "hidden_dim"), 3072)?),
            options: options.eps(eps).dropout(dropout),
        };
        let (classifier_dropout, tagger_dropout) = if is_distilled {
            (config.probability("seq_classif_dropout", 0.2)?, dropout)
        } else {
            config.probability("classifier_dropout", dropout).map(|chance| (chance, chance))?
        };
        Ok(Settings {
            family,
            vocab: Vocab(vocab),
            positions: Token(positions),
            segments: (!is_distilled).then(|| config.size("type_vocab_size", 2)).transpose()?,
            padding,
            stack,
            eps,
            dropout,
            classifier_dropout,
            tagger_dropout,
            spread: config.positive("initializer_range", 0.02)?,
        })
    }

    pub fn load_options(&self) -> LoadOptions {
        let options = (LoadOptions::new().optional_prefix(self.family.prefix()))
            .rename("*LayerNorm.gamma", "*LayerNorm.weight")
            .rename("*LayerNorm.beta", "*LayerNorm.bias");
        let unread = ["*embeddings.position_ids", "*embeddings.token_type_ids", "pooler.*"];
        unread.into_iter().chain(HEADS).fold(options, LoadOptions::ignore_unexpected)
    }
}

/// Refuses a head that was trained for another task, whose weights may well have the same names and shapes.
pub(super) fn require_task(config: &Config, task: &str) -> Result<()> {
    let tasks = ["ForSequenceClassification", "ForTokenClassification", "ForMultipleChoice"];
    let classes = config.optional::<Vec<String>>("architectures")?.unwrap_or_default();
    match classes.iter().find(|class| tasks.iter().any(|other| *other != task && class.ends_with(other))) {
        Some(class) => Err(config.fault("architectures", format_args!("has {class}, but this needs a head {task}"))),
        None => Ok(()),
    }
}
