//! The files that hold a vocabulary.

use crate::Repository;
use crate::error::{Context, ensure, error};
use dimwise::Result;
use serde_json::{Map, Value, json};
use tokenizers::normalizers::Precompiled;

/// A vocabulary in the form of a `tokenizer.json`.
pub(super) struct Vocabulary {
    /// The file that it came from.
    pub(super) file: &'static str,
    pub(super) json: Value,
    pub(super) is_byte_level: bool,
}

impl Vocabulary {
    pub(super) const WHOLE: &str = "tokenizer.json";

    pub(super) fn read(repository: &Repository) -> Result<Vocabulary> {
        if let Some(text) = repository.optional_text(Self::WHOLE)? {
            let json = Value::Object(object(Self::WHOLE, &text)?);
            ensure!(json["model"].is_object(), Io, "cannot read {}: it has no model", Self::WHOLE);
            return Ok(Vocabulary { file: Self::WHOLE, json, is_byte_level: text.contains("\"ByteLevel\"") });
        }
        let mut json = json!({ "model": {} });
        let model = &mut json["model"];
        let file = if let Some(text) = repository.optional_text("vocab.txt")? {
            model["type"] = "WordPiece".into();
            model["vocab"] = lines(&text).map(str::trim_end).zip(0..).collect();
            "vocab.txt"
        } else if let Some(text) = repository.optional_text("vocab.json")? {
            let merges = repository.optional_text("merges.txt")?;
            let merges = merges.ok_or_else(|| error!(Io, "{repository} has a vocab.json, but no merges.txt"))?;
            ensure!(lines(&merges).next().is_some(), Io, "cannot read merges.txt: it is empty");
            model["type"] = "BPE".into();
            model["vocab"] = object("vocab.json", &text)?.into();
            model["merges"] = lines(&merges).filter(|line| !line.is_empty() && !line.starts_with("#version")).collect();
            "vocab.json with merges.txt"
        } else {
            return Err(error!(
                Io,
                "{repository} has no tokenizer.json, vocab.txt or vocab.json. If it has only a SentencePiece model, \
                 transformers' `AutoTokenizer.save_pretrained` writes a tokenizer.json from that"
            ));
        };
        Ok(Vocabulary { file, json, is_byte_level: false })
    }
}

/// The lines however they end, less the spaces after each, and less the blank ones at the end, which would take ids.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_ascii_end().lines().flat_map(|line| line.split('\r')).map(str::trim_ascii_end)
}

fn object(file: &str, text: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(text).context(format_args!("cannot read {file}"))
}

/// SentencePiece's table of characters to replace, if it is among the normalizers of a `tokenizer.json`.
pub(super) fn character_map(json: &Value) -> Option<&Value> {
    let normalizer = &json["normalizer"];
    let steps = normalizer["normalizers"].as_array().map_or(std::slice::from_ref(normalizer), Vec::as_slice);
    steps.iter().find(|step| step["type"] == "Precompiled")
}

/// Builds the tokenizer that `json` describes, after looking for the damage on which `tokenizers` would panic.
pub(super) fn build(json: Value) -> Result<tokenizers::Tokenizer, tokenizers::Error> {
    if let Some(map) = character_map(&json) {
        serde_json::from_str::<Precompiled>(&map.to_string())?;
    }
    let model = &json["model"];
    if let Some(vocabulary) = model["vocab"].as_object() {
        let longest = vocabulary.keys().map(String::len).max().ok_or("its vocabulary is empty")?;
        let prefix = model["continuing_subword_prefix"].as_str().unwrap_or_default();
        for merge in model["merges"].as_array().into_iter().flatten() {
            let parts = merge.as_str().map_or(merge[0].as_str().zip(merge[1].as_str()), |line| line.split_once(' '));
            let length = parts.and_then(|(left, right)| Some(left.len() + right.strip_prefix(prefix)?.len()));
            if length.is_none_or(|length| length > longest) {
                return Err(format!("the merge {merge} gives no token of the vocabulary").into());
            }
        }
    }
    Ok(serde_json::from_value(json)?)
}

/// The same care for a post-processor, whose templates may name a token that it does not define.
pub(super) fn check_templates(processor: &Value) -> Result<(), String> {
    let entries = |key| processor[key].as_array().into_iter().flatten();
    for name in entries("single").chain(entries("pair")).filter_map(|piece| piece["SpecialToken"]["id"].as_str()) {
        if processor["special_tokens"][name].is_null() {
            return Err(format!("its post_processor uses {name}, but does not define it"));
        }
    }
    if entries("single").any(|piece| piece["Sequence"]["id"] == "B") {
        return Err("its post_processor uses a second text where there is only one".to_owned());
    }
    entries("processors").try_for_each(check_templates)
}
