//! The vocabulary and the merges of byte pairs. As JSON values they would take many times the memory of the tokenizer.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokenizers::models::bpe::{BPE, Vocab};

#[derive(Deserialize)]
pub(super) struct BytePairs {
    pub vocab: Vocab,
    /// The earliest is made first.
    pub merges: Vec<Merge>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "a merge is neither a text nor a pair of texts")]
pub(super) enum Merge {
    Pair(String, String),
    /// The two, with a space between them.
    Line(String),
}

/// A `tokenizer.json`.
#[derive(Deserialize)]
struct File<Model> {
    model: Model,
    #[serde(flatten)]
    steps: Map<String, Value>,
}

#[derive(Deserialize)]
struct Outline {
    #[serde(rename = "vocab")]
    _vocab: Option<IgnoredAny>,
    merges: Option<IgnoredAny>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl BytePairs {
    /// If the `tokenizer.json` in `text` has byte pairs, those, and all the rest of it around an empty vocabulary.
    pub fn split_from(text: &str) -> serde_json::Result<Option<(BytePairs, Value)>> {
        let File { model: Outline { merges, mut settings, .. }, mut steps } = serde_json::from_str(text)?;
        // The oldest files do not name their kind.
        if merges.is_none() || *settings.entry("type").or_insert("BPE".into()) != "BPE" {
            return Ok(None);
        }
        settings.extend([("vocab".to_owned(), json!({})), ("merges".to_owned(), json!([]))]);
        steps.insert("model".to_owned(), settings.into());
        Ok(Some((serde_json::from_str::<File<BytePairs>>(text)?.model, steps.into())))
    }

    /// A model with these pairs, and the settings of `blank`. It looks for the damage on which `tokenizers` would panic.
    pub fn into_model(self, blank: &BPE) -> Result<BPE, tokenizers::Error> {
        let longest = self.vocab.keys().map(String::len).max().ok_or("its vocabulary is empty")?;
        let prefix = blank.continuing_subword_prefix.as_deref().unwrap_or_default();
        let checked = |merge: Merge| {
            let fits = |(left, right): &(&str, &str)| {
                right.strip_prefix(prefix).is_some_and(|right| left.len() + right.len() <= longest)
            };
            match merge.parts().filter(fits) {
                Some((left, right)) => Ok((left.to_owned(), right.to_owned())),
                None => Err(format!("the merge {} gives no token of the vocabulary", json!(merge))),
            }
        };
        let is_merge = |merge: &Merge| !matches!(merge, Merge::Line(line) if line.starts_with("#version"));
        let merges = self.merges.into_iter().filter(is_merge).map(checked).collect::<Result<_, _>>()?;

        let mut builder = BPE::builder().vocab_and_merges(self.vocab, merges);
        if let Some(dropout) = blank.dropout {
            builder = builder.dropout(dropout);
        }
        if let Some(prefix) = &blank.continuing_subword_prefix {
            builder = builder.continuing_subword_prefix(prefix.clone());
        }
        if let Some(suffix) = &blank.end_of_word_suffix {
            builder = builder.end_of_word_suffix(suffix.clone());
        }
        if let Some(unknown) = &blank.unk_token {
            builder = builder.unk_token(unknown.clone());
        }
        builder.fuse_unk(blank.fuse_unk).byte_fallback(blank.byte_fallback).ignore_merges(blank.ignore_merges).build()
    }
}

impl Merge {
    pub fn parts(&self) -> Option<(&str, &str)> {
        match self {
            Merge::Pair(left, right) => Some((left, right)),
            Merge::Line(line) => line.split_once(' '),
        }
    }
}
