//! Reading the settings of generation, and checking them.

use super::{EarlyStopping, Generation, Sampling};
use crate::error::error;
use crate::{Config, Repository};
use dimwise::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

const FILE: &str = "generation_config.json";

/// The most beams, or results for one prompt.
const MOST_ROWS: usize = 1024;

/// A setting's name, and what is wrong with it.
type Fault = (&'static str, String);

impl Generation {
    /// A model's own settings, from its `generation_config.json`, or from its `config.json` if it has none. Those of a
    /// GGUF file are its stop tokens and its defaults for sampling.
    ///
    /// # Errors
    /// If the file cannot be read, or as for [`Generation::from_config`].
    pub fn load(repository: &Repository) -> Result<Generation> {
        #[cfg(feature = "text")]
        if let Some(file) = repository.gguf_unless(&[FILE, "config.json"])? {
            return Generation::from_gguf(&file);
        }
        let file = if repository.find(FILE)?.is_some() { FILE } else { "config.json" };
        Generation::from_config(&repository.optional_config(file)?)
    }

    /// Reads the keys of transformers' `GenerationConfig`. It passes over other keys, and those that change no token,
    /// such as `use_cache`.
    ///
    /// # Errors
    /// If a setting is out of range, or is not implemented.
    pub fn from_config(config: &Config) -> Result<Generation> {
        let sampling = Sampling {
            temperature: or(config, "temperature", 1.0)?,
            top_k: or(config, "top_k", 50)?,
            top_p: or(config, "top_p", 1.0)?,
            min_p: or(config, "min_p", 0.0)?,
            seed: None,
        };
        let is_sampling = or(config, "do_sample", false)?;
        let bos_token_id = token(config, "bos_token_id")?;
        let forces_bos = or(config, "force_bos_token_to_be_generated", false)?;
        let settings = Generation {
            max_new_tokens: config.optional("max_new_tokens")?,
            max_length: config.optional("max_length")?,
            min_new_tokens: config.optional("min_new_tokens")?,
            min_length: or(config, "min_length", 0)?,
            sampling: is_sampling.then_some(sampling),
            num_beams: or(config, "num_beams", 1)?,
            length_penalty: or(config, "length_penalty", 1.0)?,
            early_stopping: early_stopping(config)?,
            num_return_sequences: or(config, "num_return_sequences", 1)?,
            repetition_penalty: or(config, "repetition_penalty", 1.0)?,
            no_repeat_ngram_size: or(config, "no_repeat_ngram_size", 0)?,
            bad_words_ids: or(config, "bad_words_ids", Vec::new())?,
            suppress_tokens: tokens(config, "suppress_tokens")?,
            begin_suppress_tokens: tokens(config, "begin_suppress_tokens")?,
            forced_bos_token_id: bos_token_id.filter(|_| forces_bos).or(config.optional("forced_bos_token_id")?),
            forced_eos_token_ids: config.list("forced_eos_token_id")?,
            eos_token_ids: tokens(config, "eos_token_id")?,
            bos_token_id,
            pad_token_id: token(config, "pad_token_id")?,
            decoder_start_token_id: config.optional("decoder_start_token_id")?,
            stop_strings: config.list("stop_strings")?,
            ..Generation::default()
        };
        settings.refuse_the_rest(config)?;
        settings.fault().map_or(Ok(settings), |(key, problem)| Err(config.fault(key, problem)))
    }

    /// Refuses what would change the tokens of this kind of search.
    fn refuse_the_rest(&self, config: &Config) -> Result<()> {
        let unset = |key: &str| match config.raw(key) {
            None | Some(Value::Null) => Ok(()),
            Some(_) => Err(config.fault(key, "is set, but it is not implemented")),
        };
        ["sequence_bias", "exponential_decay_length_penalty", "watermarking_config", "max_time"]
            .into_iter()
            .chain(["constraints", "force_words_ids", "dola_layers"])
            .try_for_each(unset)?;
        ["guidance_scale", "encoder_repetition_penalty"].into_iter().try_for_each(|key| config.only(key, 1))?;
        ["token_healing", "remove_invalid_values"].into_iter().try_for_each(|key| config.only(key, false))?;
        config.only("encoder_no_repeat_ngram_size", 0)?;
        if self.num_beams > 1 {
            config.only("num_beam_groups", 1)?;
            config.only("renormalize_logits", false)?;
        }
        if self.sampling.is_none() {
            return config.only("penalty_alpha", 0);
        }
        unset("top_h")?;
        config.only("typical_p", 1)?;
        ["epsilon_cutoff", "eta_cutoff"].into_iter().try_for_each(|key| config.only(key, 0))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |(key, problem)| Err(error!(Value, "{key} {problem}")))
    }

    /// The first setting that is out of range.
    fn fault(&self) -> Option<Fault> {
        let (beams, results) = (self.num_beams, self.num_return_sequences);
        let Sampling { temperature, top_p, min_p, .. } = self.sampling.unwrap_or_default();
        let (penalty, length_penalty) = (self.repetition_penalty, self.length_penalty);
        let rows = format!("from 1 to {MOST_ROWS}");
        let numbers = [
            ("num_beams", beams as f64, (1..=MOST_ROWS).contains(&beams), rows.as_str()),
            ("num_return_sequences", results as f64, (1..=MOST_ROWS).contains(&results), &rows),
            (
                "num_return_sequences",
                results as f64,
                results <= beams || (beams == 1 && self.drawing().is_some()),
                "at most num_beams, unless one beam is sampled",
            ),
            ("temperature", temperature, temperature.is_finite() && temperature >= 0.0, "0 or more"),
            ("top_p", top_p, (0.0..=1.0).contains(&top_p), "from 0 to 1"),
            ("min_p", min_p, (0.0..=1.0).contains(&min_p), "from 0 to 1"),
            ("repetition_penalty", penalty, (penalty as f32).is_normal() && penalty > 0.0, "above 0"),
            ("length_penalty", length_penalty, length_penalty.is_finite(), "finite"),
        ];
        if let Some((key, value, _, range)) = numbers.into_iter().find(|(_, _, is_fine, _)| !is_fine) {
            return Some((key, format!("is {value}, but it must be {range}")));
        }
        if self.bad_words_ids.iter().any(Vec::is_empty) {
            return Some(("bad_words_ids", "holds an empty list".to_owned()));
        }
        self.stop_strings.iter().any(String::is_empty).then(|| ("stop_strings", "holds an empty text".to_owned()))
    }
}

/// To transformers, a null is a setting that is left out.
fn or<T: DeserializeOwned>(config: &Config, key: &str, default: T) -> Result<T> {
    Ok(config.optional(key)?.unwrap_or(default))
}

/// Some models write -1 for no token. One that has several parts keeps its ids with the part that writes text.
fn tokens(config: &Config, key: &str) -> Result<Vec<u32>> {
    let is_unset = config.raw(key).is_none_or(Value::is_null);
    if is_unset && config.raw("text_config").is_some_and(Value::is_object) {
        return tokens(&config.section("text_config")?, key);
    }
    Ok(config.list::<i32>(key)?.into_iter().filter_map(|id| id.try_into().ok()).collect())
}

fn token(config: &Config, key: &str) -> Result<Option<u32>> {
    let ids = tokens(config, key)?;
    if ids.len() > 1 { Err(config.fault(key, "is a list, but it must be one id")) } else { Ok(ids.first().copied()) }
}

fn early_stopping(config: &Config) -> Result<EarlyStopping> {
    let key = "early_stopping";
    let Some(value) = config.raw(key).filter(|value| !value.is_null()) else { return Ok(EarlyStopping::Heuristic) };
    match value.as_bool() {
        Some(true) => Ok(EarlyStopping::AtOnce),
        Some(false) => Ok(EarlyStopping::Heuristic),
        None if value == "never" => Ok(EarlyStopping::Never),
        None => Err(config.fault(key, format_args!("is {value}, but it must be true, false or \"never\""))),
    }
}
