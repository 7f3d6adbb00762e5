//! `modules.json`, and the configs of sentence-transformers' modules, in their older and current layouts.

use super::modules::{Mode, Pooling};
use crate::error::{Context, error};
use crate::{Config, Repository};
use dimwise::Result;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;

pub(crate) const OWN_CONFIG: &str = "config_sentence_transformers.json";

/// The first releases named the encoder's config after its family.
const FAMILIES: [&str; 4] = ["bert", "roberta", "distilbert", "xlm-roberta"];

/// The older layout has a flag for each mode, and joins them in this order.
const FLAGS: [(&str, Mode); 6] = [
    ("pooling_mode_cls_token", Mode::Cls),
    ("pooling_mode_max_tokens", Mode::Max),
    ("pooling_mode_mean_tokens", Mode::Mean),
    ("pooling_mode_mean_sqrt_len_tokens", Mode::MeanSqrtLenTokens),
    ("pooling_mode_weightedmean_tokens", Mode::Weightedmean),
    ("pooling_mode_lasttoken", Mode::Lasttoken),
];

pub(super) struct Layout {
    pub encoder: Repository,
    pub longest: Option<usize>,
    pub lowers_case: bool,
    pub pooling: Pooling,
    pub steps: Vec<Listed>,
    pub settings: Settings,
}

/// An entry of `modules.json`.
#[derive(Clone, Deserialize)]
pub(super) struct Listed {
    #[serde(rename = "type")]
    pub class: String,
    pub path: String,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub prompts: BTreeMap<String, String>,
    pub default_prompt: String,
    pub similarity: Similarity,
    /// An embedding is cut to this many features.
    pub widest: usize,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Similarity {
    Cosine,
    #[serde(alias = "dot_product")]
    Dot,
    Euclidean,
    Manhattan,
}

impl Layout {
    pub fn read(repository: &Repository) -> Result<Layout> {
        let Some(listing) = repository.optional_text("modules.json")? else {
            let pooling = Pooling { modes: vec![Mode::Mean], includes_prompt: true };
            let (encoder, settings) = (repository.clone(), Settings::read(&Config::parse(OWN_CONFIG, "{}")?)?);
            return Ok(Layout { encoder, longest: None, lowers_case: false, pooling, steps: Vec::new(), settings });
        };
        let settings = Settings::read(&repository.optional_config(OWN_CONFIG)?)?;
        let listed: Vec<Listed> = serde_json::from_str(&listing).context("cannot read modules.json")?;
        let (encoder, pooling, steps) = match &listed[..] {
            [first, second, rest @ ..] if (first.name(), second.name()) == ("Transformer", "Pooling") => (
                repository.subfolder(&first.path)?,
                pooling(&repository.config(&second.config_file())?)?,
                rest.to_vec(),
            ),
            _ => {
                let classes = Vec::from_iter(listed.iter().map(|module| &module.class));
                return Err(error!(Value, "modules.json has {classes:?}, but must start with Transformer and Pooling"));
            }
        };
        let config = encoder_config(&encoder)?;
        let longest = config.optional("max_seq_length")?;
        let lowers_case = config.optional("do_lower_case")?.unwrap_or(false);
        Ok(Layout { encoder, longest, lowers_case, pooling, steps, settings })
    }
}

impl Listed {
    /// The class without its package, if that is sentence-transformers. A model's own class may do anything.
    pub fn name(&self) -> &str {
        self.class.strip_prefix("sentence_transformers.").and_then(|path| path.rsplit('.').next()).unwrap_or_default()
    }

    pub fn config_file(&self) -> String {
        if self.path.is_empty() { "config.json".to_owned() } else { format!("{}/config.json", self.path) }
    }
}

impl Settings {
    fn read(config: &Config) -> Result<Settings> {
        config.only("model_type", "SentenceTransformer")?;
        let mut prompts = BTreeMap::from(["query", "document"].map(|name| (name.to_owned(), String::new())));
        let given: BTreeMap<String, Option<String>> = config.optional("prompts")?.unwrap_or_default();
        prompts.extend(given.into_iter().map(|(name, prompt)| (name, prompt.unwrap_or_default())));
        let default_prompt = match config.optional::<String>("default_prompt_name")? {
            None => String::new(),
            Some(name) => prompts.get(&name).cloned().ok_or_else(|| {
                config.fault("default_prompt_name", format_args!("is {name:?}, which is not among the prompts"))
            })?,
        };
        let similarity = config.optional("similarity_fn_name")?.unwrap_or(Similarity::Cosine);
        Ok(Settings { prompts, default_prompt, similarity, widest: config.size("truncate_dim", 1 << 20)? })
    }
}

/// Each key of it is an argument of the module, so one that is not known is refused.
fn encoder_config(encoder: &Repository) -> Result<Config> {
    let mut found = FAMILIES.iter().map(|family| encoder.optional_config(&format!("sentence_{family}_config.json")));
    let config = found.find(|config| config.as_ref().map_or(true, |config| config.keys().next().is_some()));
    let config = config.unwrap_or_else(|| Config::parse("sentence_bert_config.json", "{}"))?;
    for key in config.keys() {
        match key {
            "max_seq_length" | "do_lower_case" | "unpad_inputs" => {}
            "transformer_task" => config.only(key, "feature-extraction")?,
            "module_output_name" => config.only(key, "token_embeddings")?,
            "modality_config" => config
                .only(key, json!({ "text": { "method": "forward", "method_output_name": "last_hidden_state" } }))?,
            _ if config.raw(key).is_some_and(|value| value.is_null() || *value == json!({})) => {}
            _ => return Err(config.fault(key, "is set, and that is not implemented")),
        }
    }
    Ok(config)
}

fn pooling(config: &Config) -> Result<Pooling> {
    let mut modes = config.list("pooling_mode")?;
    let is_known = |key: &str| !key.starts_with("pooling_mode_") || FLAGS.iter().any(|(flag, _)| *flag == key);
    config.keys().filter(|key| !is_known(key)).try_for_each(|key| config.only(key, false))?;
    if modes.is_empty() {
        for (flag, mode) in FLAGS {
            modes.extend(config.optional(flag)?.unwrap_or(false).then_some(mode));
        }
    }
    if modes.is_empty() {
        modes.push(Mode::Mean);
    }
    Ok(Pooling { modes, includes_prompt: config.get("include_prompt", true)? })
}

/// The name of one of PyTorch's layers, from its whole path.
pub(crate) fn torch_class(path: &str) -> Option<&str> {
    path.strip_prefix("torch.nn.")?.rsplit('.').next()
}
