//! Puts a tokenizer together from a model's files, as `AutoTokenizer` does.

use super::class::Class;
use super::special::SpecialTokens;
use super::vocabulary::{self, Vocabulary};
use super::{Shared, Side, Tidying, Tokenizer};
use crate::error::{Context, ensure};
use crate::{Config, Repository};
use dimwise::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use tokenizers::{ModelWrapper, PostProcessorWrapper};

/// transformers writes 10³⁰ for a model that has no limit.
const NO_LIMIT: f64 = 1e9;

pub(super) fn tokenizer(repository: &Repository) -> Result<Tokenizer> {
    let Vocabulary { file, mut json, pairs, is_byte_level } = Vocabulary::read(repository)?;
    let settings = repository.optional_config("tokenizer_config.json")?;
    let class = Class::choose(&settings, &repository.optional_config("config.json")?, is_byte_level)?;
    let is_whole = file == Vocabulary::WHOLE;
    ensure!(
        is_whole || class != Class::Plain,
        Io,
        "{repository} has only {file}, and no tokenizer_class or model_type that says how to split text for it"
    );
    if let Some((needed, found)) = class.model().zip(json["model"]["type"].as_str()) {
        let name = "the tokenizer_class or model_type";
        ensure!(needed == found, Io, "{file} holds a {found} vocabulary, but {name} calls for {needed}");
    }
    let special = SpecialTokens::read(repository, &settings, class, &json)?;
    let side = |key, saved: &str, usual| {
        let saved = Side::deserialize(&json[saved]["direction"]).unwrap_or(usual);
        settings.optional(key).map(|set| set.unwrap_or(saved))
    };
    let usual_padding = if matches!(class, Class::Llama | Class::Gemma) { Side::Left } else { Side::Right };
    let padding_side = side("padding_side", "padding", usual_padding)?;
    let truncation_side = side("truncation_side", "truncation", Side::Right)?;

    let [saved_framing, ..] = ["post_processor", "padding", "truncation"].map(|key| json[key].take());
    let unreadable = format!("cannot read {file}");
    let mut pieces = vocabulary::build(class.rebuild(json, &settings, &special)?, pairs).context(&unreadable)?;
    special.add_to(&mut pieces, class).context(&unreadable)?;
    pieces.set_encode_special_tokens(settings.optional("split_special_tokens")?.unwrap_or(false));

    let framing = Framing { pieces: &pieces, special: &special, settings: &settings };
    let framing = framing.of(class, saved_framing, is_whole)?;
    vocabulary::check_templates(&framing).context(&unreadable)?;
    let inputs = settings.optional::<Vec<String>>("model_input_names")?;
    let shared = Shared {
        framing: PostProcessorWrapper::deserialize(framing).context(format_args!("{unreadable}: post_processor"))?,
        special: special.texts_by_name(),
        max_length: max_length(&settings)?,
        truncation_side,
        has_type_ids: inputs.map_or(class == Class::Bert, |names| names.iter().any(|name| name == "token_type_ids")),
        tidying: tidying(class, pieces.get_model(), &settings)?,
        pieces,
    };
    Ok(Tokenizer { shared: Arc::new(shared), truncation: None, padding_side })
}

fn max_length(settings: &Config) -> Result<Option<usize>> {
    let key = if settings.raw("model_max_length").is_some() { "model_max_length" } else { "max_len" };
    let length = settings.positive(key, NO_LIMIT)?;
    Ok((length < NO_LIMIT).then_some(length as usize))
}

fn tidying(class: Class, model: &ModelWrapper, settings: &Config) -> Result<Tidying> {
    let is_on = |key| settings.optional(key).map(|set| set == Some(true));
    // Byte pairs keep a text's spaces, so there are none to clean up.
    let is_needed = !matches!(model, ModelWrapper::BPE(_))
        || is_on("clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output")?;
    Ok(match class {
        Class::Clip => Tidying::WordEnds,
        _ if is_on("clean_up_tokenization_spaces")? && is_needed => Tidying::Punctuation,
        _ => Tidying::None,
    })
}

/// Writes the post-processor, which puts special tokens around a text or a pair.
struct Framing<'a> {
    pieces: &'a tokenizers::Tokenizer,
    special: &'a SpecialTokens,
    settings: &'a Config,
}

impl Framing<'_> {
    fn of(&self, class: Class, saved: Value, is_whole: bool) -> Result<Value> {
        let settings = self.settings;
        match class {
            Class::Bert | Class::DistilBert => {
                self.template("cls_token A sep_token", "cls_token A sep_token", "B sep_token")
            }
            Class::XlmRoberta => {
                self.template("bos_token A eos_token", "bos_token A eos_token eos_token B eos_token", "")
            }
            Class::T5 => self.template("A eos_token", "A eos_token B eos_token", ""),
            Class::MpNet => self.roberta("cls_token", "sep_token", true, false),
            Class::Clip => self.roberta("bos_token", "eos_token", false, false),
            Class::Roberta => {
                let prefix_space = settings.optional("add_prefix_space")?.unwrap_or(false);
                self.roberta("cls_token", "sep_token", settings.get("trim_offsets", true)?, prefix_space)
            }
            // One that was saved for a language or a task has their tokens in its file.
            Class::Whisper if saved.is_null() => {
                let first = "<|startoftranscript|> <|notimestamps|> A";
                self.template(&format!("{first} eos_token"), first, "B eos_token")
            }
            _ if class != Class::GptNeoX && !saved.is_null() => Ok(saved),
            _ => {
                // Beside a tokenizer.json, transformers passes over these two settings.
                let wanted = |key, name| {
                    let is_on = !is_whole && settings.optional(key)?.unwrap_or(false);
                    Ok::<_, dimwise::Error>(if is_on && self.special.text(name).is_some() { name } else { "" })
                };
                let (bos, eos) = (wanted("add_bos_token", "bos_token")?, wanted("add_eos_token", "eos_token")?);
                let single = format!("{bos} A {eos}");
                self.template(&single, &single, &format!("{bos} B {eos}"))
            }
        }
    }

    fn template(&self, single: &str, first: &str, second: &str) -> Result<Value> {
        template(single, first, second, &|name| self.token(name))
    }

    fn roberta(&self, start: &str, end: &str, trim_offsets: bool, add_prefix_space: bool) -> Result<Value> {
        Ok(json!({
            "type": "RobertaProcessing",
            "cls": self.token(start)?,
            "sep": self.token(end)?,
            "trim_offsets": trim_offsets,
            "add_prefix_space": add_prefix_space,
        }))
    }

    /// The text and id of a token, from its name or its text.
    fn token(&self, name: &str) -> Result<(String, u32)> {
        let text = self.special.text(name).unwrap_or(name);
        let id = self.pieces.token_to_id(text);
        Ok((text.to_owned(), id.ok_or_else(|| self.settings.fault(name, "is missing, but each text needs it"))?))
    }
}

/// A post-processor. `A` and `B` stand for the texts, and any other word for the special token whose text and id `token`
/// gives. A pair is `first` and then `second`, which alone has the type id 1.
pub(super) fn template(
    single: &str,
    first: &str,
    second: &str,
    token: &dyn Fn(&str) -> Result<(String, u32)>,
) -> Result<Value> {
    let mut tokens = json!({});
    let mut pieces = |words: &str, type_id: u32| -> Result<Vec<Value>> {
        let piece = |word: &str| {
            if matches!(word, "A" | "B") {
                return Ok(json!({ "Sequence": { "id": word, "type_id": type_id } }));
            }
            let (text, id) = token(word)?;
            tokens[word] = json!({ "id": word, "ids": [id], "tokens": [text] });
            Ok(json!({ "SpecialToken": { "id": word, "type_id": type_id } }))
        };
        words.split_whitespace().map(piece).collect()
    };
    let single = pieces(single, 0)?;
    let pair = [pieces(first, 0)?, pieces(second, 1)?].concat();
    Ok(json!({ "type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": tokens }))
}
