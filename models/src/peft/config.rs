//! Reading `adapter_config.json`, which holds PEFT's `LoraConfig`.

use super::layout::{HEADS, Layer, classifies, is_within, split_last};
use super::pattern::{KeysInOrder, Names, Overrides, Pattern};
use super::{ALL_LINEAR, CONFIG_FILE};
use crate::{Config, error::Context};
use dimwise::{Result, nn::LoraOptions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The settings that are read. Any that is in neither list must be off, as `use_dora` must.
const READ: &[&str] = &[
    "alpha_pattern",
    "bias",
    "exclude_modules",
    "init_lora_weights",
    "layers_pattern",
    "layers_to_transform",
    "lora_alpha",
    "lora_dropout",
    "modules_to_save",
    "peft_type",
    "r",
    "rank_pattern",
    "target_modules",
    "task_type",
    "use_rslora",
];
/// These change no result, or only together with a setting that is refused.
const WITHOUT_EFFECT: &[&str] = &[
    "astra_config",
    "auto_mapping",
    "base_model_name_or_path",
    "corda_config",
    // Adapters on embeddings are refused, and so is changing one that may be tied.
    "ensure_weight_tying",
    "eva_config",
    // PEFT overrides it by each layer's type, and the matrices lie the same way in both cases.
    "fan_in_fan_out",
    "inference_mode",
    "loftq_config",
    "lora_ga_config",
    "megatron_core",
    "peft_version",
    "qalora_group_size",
    "revision",
    "runtime_config",
];
/// The values of `init_lora_weights` that leave the base's weights as they are, beside true and false.
const PLAIN_STARTS: [&str; 4] = ["gaussian", "eva", "orthogonal", "nora"];

/// Which of the base's biases are trained.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Biases {
    #[default]
    None,
    LoraOnly,
    All,
}

impl Biases {
    pub fn include(self, path: &str, is_adapted: impl Fn(&str) -> bool) -> bool {
        let (module, name) = split_last(path);
        name == "bias" && (self == Biases::All || (self == Biases::LoraOnly && is_adapted(module)))
    }
}

pub(super) struct AdapterConfig<'a> {
    /// `None` stands for `all-linear`.
    targets: Option<Names<'a>>,
    excluded: Names<'a>,
    blocks: Vec<usize>,
    /// Each finds the number of the block in a path.
    block_patterns: Vec<Pattern<'a>>,
    options: LoraOptions,
    ranks: Overrides<'a, usize>,
    alphas: Overrides<'a, f64>,
    pub biases: Biases,
    pub modules_to_save: Vec<String>,
}

#[derive(Deserialize)]
struct Orders {
    rank_pattern: Option<KeysInOrder>,
    alpha_pattern: Option<KeysInOrder>,
}

impl<'a> AdapterConfig<'a> {
    /// `config` was parsed from `json`.
    pub fn read(config: &'a Config, json: &str) -> Result<Self> {
        refuse_other_methods(config)?;
        let targets = match config.raw("target_modules") {
            Some(Value::String(name)) if name.eq_ignore_ascii_case(ALL_LINEAR) => None,
            None | Some(Value::Null) => return Err(config.fault("target_modules", "is missing")),
            _ => Some(Names::read(config, "target_modules")?),
        };
        let mut modules_to_save: Vec<String> = config.optional("modules_to_save")?.unwrap_or_default();
        if classifies(config.optional::<String>("task_type")?.as_deref()) {
            modules_to_save.extend(HEADS.map(str::to_owned));
        }
        let orders: Orders = serde_json::from_str(json).context(format_args!("cannot read {CONFIG_FILE}"))?;
        Ok(AdapterConfig {
            targets,
            excluded: Names::read(config, "exclude_modules")?,
            blocks: config.list("layers_to_transform")?,
            block_patterns: block_patterns(config)?,
            options: options(config)?,
            ranks: Overrides::read(config, "rank_pattern", orders.rank_pattern, |it, key| it.size(key, None))?,
            alphas: Overrides::read(config, "alpha_pattern", orders.alpha_pattern, Config::required)?,
            biases: config.optional("bias")?.unwrap_or_default(),
            modules_to_save,
        })
    }

    /// The settings of the adapter that PEFT gives this layer, if it gives it one.
    pub fn options_for(&self, layer: &Layer) -> Result<Option<LoraOptions>> {
        if self.excluded.include(&layer.path)? || self.saves_whole(&layer.path) || !self.targets(layer)? {
            return Ok(None);
        }
        let mut options = self.options;
        options.rank = self.ranks.get(&layer.path)?.unwrap_or(options.rank);
        options.alpha = self.alphas.get(&layer.path)?.unwrap_or(options.alpha);
        Ok(Some(options))
    }

    pub fn saves_whole(&self, path: &str) -> bool {
        self.modules_to_save.iter().any(|module| is_within(path, module))
    }

    fn targets(&self, layer: &Layer) -> Result<bool> {
        let path = &layer.path;
        match &self.targets {
            None => Ok(!layer.is_output()),
            // A layer that is named in full is taken from any block.
            Some(names @ Names::Ends(ends)) if !self.blocks.is_empty() && !ends.contains(path) => {
                Ok(names.include(path)? && self.block_of(path)?.is_some_and(|block| self.blocks.contains(&block)))
            }
            Some(names) => names.include(path),
        }
    }

    fn block_of(&self, path: &str) -> Result<Option<usize>> {
        for pattern in &self.block_patterns {
            if let Some(found) = pattern.captures(path)? {
                return Ok(found.name("block").and_then(|number| number.as_str().parse().ok()));
            }
        }
        Ok(None)
    }
}

fn refuse_other_methods(config: &Config) -> Result<()> {
    config.required::<String>("peft_type")?;
    config.only("peft_type", "LORA")?;
    for key in config.keys().filter(|key| !READ.contains(key) && !WITHOUT_EFFECT.contains(key)) {
        if let Some(value) = config.raw(key).filter(|value| !is_off(value)) {
            return Err(config.fault(key, format_args!("is {value}, but only plain LoRA, without it, is implemented")));
        }
    }
    match config.raw("init_lora_weights") {
        None | Some(Value::Null | Value::Bool(_)) => Ok(()),
        Some(Value::String(start)) if PLAIN_STARTS.iter().any(|plain| start.eq_ignore_ascii_case(plain)) => Ok(()),
        Some(start) => Err(config.fault(
            "init_lora_weights",
            format_args!(
                "is {start}, but only those that leave the base as it is are implemented. Where PEFT can, save it as \
                 plain LoRA with `path_initial_model_for_weight_conversion`"
            ),
        )),
    }
}

/// Even an empty object turns a variant on, with its defaults.
fn is_off(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false)) || value.as_array().is_some_and(Vec::is_empty)
}

fn options(config: &Config) -> Result<LoraOptions> {
    let dropout = config.probability("lora_dropout", 0.0)?;
    let options = LoraOptions::new(config.size("r", 8)?).alpha(config.get("lora_alpha", 8.0)?).dropout(dropout);
    Ok(if config.optional("use_rslora")? == Some(true) { options.rank_stabilized() } else { options })
}

fn block_patterns(config: &Config) -> Result<Vec<Pattern<'_>>> {
    let lists: Vec<String> = config.list("layers_pattern")?;
    let starts = if lists.iter().all(String::is_empty) {
        vec![r".*?\.[^.]*".to_owned()]
    } else {
        lists.iter().map(|list| format!(r"(?:^|.*?\.){list}")).collect()
    };
    starts.iter().map(|start| Pattern::new(config, "layers_pattern", &format!(r"{start}\.(?P<block>\d+)\."))).collect()
}
