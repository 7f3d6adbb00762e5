//! The files that hold a vocabulary.

use super::pairs::{BytePairs, Merge};
use crate::Repository;
use crate::error::{Context, ensure, error};
use dimwise::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokenizers::{AddedToken, ModelWrapper, normalizers::Precompiled};

/// A vocabulary in the form of a `tokenizer.json`.
pub(super) struct Vocabulary {
    /// The file that it came from.
    pub(super) file: &'static str,
    pub(super) json: Value,
    /// If it has these, the vocabulary in `json` is empty.
    pub(super) pairs: Option<BytePairs>,
    pub(super) is_byte_level: bool,
}

impl Vocabulary {
    pub(super) const WHOLE: &str = "tokenizer.json";

    pub(super) fn read(repository: &Repository) -> Result<Vocabulary> {
        if let Some(text) = repository.optional_text(Self::WHOLE)? {
            let (json, pairs) =
                match BytePairs::split_from(&text).context(format_args!("cannot read {}", Self::WHOLE))? {
                    Some((pairs, json)) => (json, Some(pairs)),
                    None => (Value::Object(parsed(Self::WHOLE, &text)?), None),
                };
            ensure!(json["model"].is_object(), Io, "cannot read {}: it has no model", Self::WHOLE);
            return Ok(Vocabulary { file: Self::WHOLE, json, pairs, is_byte_level: text.contains("\"ByteLevel\"") });
        }
        let (mut json, mut pairs) = (json!({ "model": {} }), None);
        let model = &mut json["model"];
        let file = if let Some(text) = repository.optional_text("vocab.txt")? {
            model["type"] = "WordPiece".into();
            model["vocab"] = lines(&text).map(str::trim_end).zip(0..).collect();
            "vocab.txt"
        } else if let Some(text) = repository.optional_text("vocab.json")? {
            let merges = repository.optional_text("merges.txt")?;
            let merges = merges.ok_or_else(|| error!(Io, "{repository} has a vocab.json, but no merges.txt"))?;
            ensure!(lines(&merges).next().is_some(), Io, "cannot read merges.txt: it is empty");
            *model = json!({ "type": "BPE", "vocab": {}, "merges": [] });
            let merges = lines(&merges).filter(|line| !line.is_empty()).map(|line| Merge::Line(line.to_owned()));
            pairs = Some(BytePairs { vocab: parsed("vocab.json", &text)?, merges: merges.collect() });
            "vocab.json with merges.txt"
        } else {
            return Err(error!(
                Io,
                "{repository} has no tokenizer.json, vocab.txt or vocab.json. If it has only a SentencePiece model, \
                 transformers' `AutoTokenizer.save_pretrained` writes a tokenizer.json from that"
            ));
        };
        Ok(Vocabulary { file, json, pairs, is_byte_level: false })
    }
}

/// The lines however they end, less the spaces after each, and less the blank ones at the end, which would take ids.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_ascii_end().lines().flat_map(|line| line.split('\r')).map(str::trim_ascii_end)
}

fn parsed<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).context(format_args!("cannot read {file}"))
}

/// SentencePiece's table of characters to replace, if it is among the normalizers of a `tokenizer.json`.
pub(super) fn character_map(json: &Value) -> Option<&Value> {
    let normalizer = &json["normalizer"];
    let steps = normalizer["normalizers"].as_array().map_or(std::slice::from_ref(normalizer), Vec::as_slice);
    steps.iter().find(|step| step["type"] == "Precompiled")
}

/// Builds the tokenizer that `json` describes, after looking for the damage on which `tokenizers` would panic.
pub(super) fn build(mut json: Value, pairs: Option<BytePairs>) -> Result<tokenizers::Tokenizer, tokenizers::Error> {
    if let Some(map) = character_map(&json) {
        serde_json::from_str::<Precompiled>(&map.to_string())?;
    }
    let Some(pairs) = pairs else {
        if json["model"]["vocab"].as_object().is_some_and(|vocabulary| vocabulary.is_empty()) {
            return Err("its vocabulary is empty".into());
        }
        return Ok(serde_json::from_value(json)?);
    };
    // Added tokens take their ids from the vocabulary, so they come after it.
    let added = json.as_object_mut().and_then(|json| json.remove("added_tokens"));
    let mut pieces: tokenizers::Tokenizer = serde_json::from_value(json)?;
    let ModelWrapper::BPE(blank) = pieces.get_model() else { return Err("its merges need a BPE model".into()) };
    let model = pairs.into_model(blank)?;
    pieces.with_model(model);
    pieces.add_tokens(added.map(serde_json::from_value::<Vec<AddedToken>>).transpose()?.unwrap_or_default())?;
    Ok(pieces)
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
