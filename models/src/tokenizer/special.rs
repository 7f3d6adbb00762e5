//! The tokens that are matched whole before a text is split.

use super::class::Class;
use crate::{Config, Repository};
use dimwise::Result;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use tokenizers::AddedToken;

/// The special tokens that any tokenizer may have, in the order in which new ones get their ids.
pub(super) const NAMES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// The added tokens that have ids in a file.
const NUMBERED: &str = "added_tokens_decoder";

#[derive(Deserialize)]
#[serde(untagged, expecting = "it is neither a token's text, nor an object with that as its content")]
enum Written {
    Text(String),
    Whole {
        content: String,
        #[serde(default)]
        single_word: bool,
        #[serde(default)]
        lstrip: bool,
        #[serde(default)]
        rstrip: bool,
        #[serde(default)]
        special: bool,
        normalized: Option<bool>,
    },
}

impl Written {
    fn token(self, is_special: bool) -> AddedToken {
        match self {
            Written::Text(content) => AddedToken::from(content, is_special),
            Written::Whole { content, single_word, lstrip, rstrip, special, normalized } => {
                let special = special || is_special;
                AddedToken { content, single_word, lstrip, rstrip, special, normalized: normalized.unwrap_or(!special) }
            }
        }
    }
}

pub(super) struct SpecialTokens {
    named: Vec<(String, AddedToken)>,
    unnamed: Vec<AddedToken>,
    numbered: BTreeMap<u32, AddedToken>,
}

impl SpecialTokens {
    /// `file` is the `tokenizer.json`.
    pub(super) fn read(repository: &Repository, settings: &Config, class: Class, file: &Value) -> Result<Self> {
        // transformers reads the older files only if tokenizer_config.json does not list the added tokens itself.
        let is_old = settings.raw(NUMBERED).is_none();
        let older = |name| if is_old { repository.optional_config(name) } else { Ok(Config::default()) };
        let map = older("special_tokens_map.json")?;
        let mut tokens = SpecialTokens { named: Vec::new(), unnamed: Vec::new(), numbered: BTreeMap::new() };

        let padding = file["padding"]["pad_token"].as_str().filter(|_| class == Class::Plain);
        for (name, default) in NAMES.into_iter().zip(class.default_tokens()) {
            let default = padding.filter(|_| name == "pad_token").unwrap_or(default);
            let default = (!default.is_empty()).then(|| Written::Text(default.to_owned()));
            tokens.name(name, map.get(name, settings.get(name, default)?)?);
        }
        for source in [settings, &map] {
            tokens.read_others(source)?;
        }
        if class == Class::T5 && !tokens.unnamed.iter().any(|token| token.content.contains("<extra_id_")) {
            let sentinels = 0..settings.get::<u16>("extra_ids", 100)?;
            tokens.unnamed.extend(sentinels.map(|number| AddedToken::from(format!("<extra_id_{number}>"), true)));
        }

        let listed = settings.section(NUMBERED)?;
        for key in listed.keys() {
            let id = key.parse().map_err(|_| listed.fault(key, "is not an id"))?;
            tokens.numbered.insert(id, listed.required::<Written>(key)?.token(false));
        }
        let added = older("added_tokens.json")?;
        for text in added.keys() {
            let is_special = tokens.special().any(|token| token.content == text);
            tokens.numbered.insert(added.required(text)?, AddedToken::from(text, is_special));
        }
        if is_old {
            let part = serde_json::json!({ "added_tokens": file["added_tokens"] }).to_string();
            let part = Config::parse("tokenizer.json", &part)?;
            for entry in part.optional::<Vec<Numbered>>("added_tokens")?.unwrap_or_default() {
                tokens.numbered.insert(entry.id, entry.token.token(false));
            }
        }
        Ok(tokens)
    }

    /// Reads a model's own special tokens, such as `image_token`, and those without a name.
    fn read_others(&mut self, source: &Config) -> Result<()> {
        for key in source.keys().filter(|key| key.ends_with("_token") && !NAMES.contains(key)) {
            // `add_bos_token` is no token.
            if source.raw(key).is_some_and(|value| value.is_string() || value.is_object()) {
                self.name(key, source.optional(key)?);
            }
        }
        for key in ["additional_special_tokens", "extra_special_tokens"] {
            if source.raw(key).is_some_and(Value::is_object) {
                for (name, token) in source.required::<BTreeMap<String, Written>>(key)? {
                    self.name(&name, Some(token));
                }
            } else {
                let listed = source.optional::<Vec<Written>>(key)?.unwrap_or_default();
                self.unnamed.extend(listed.into_iter().map(|token| token.token(true)));
            }
        }
        Ok(())
    }

    fn name(&mut self, name: &str, token: Option<Written>) {
        self.named.retain(|(other, _)| other != name);
        self.named.extend(token.map(|token| (name.to_owned(), token.token(true))));
    }

    fn special(&self) -> impl Iterator<Item = &AddedToken> {
        self.named.iter().map(|(_, token)| token).chain(&self.unnamed)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.named.iter().find(|(other, _)| other == name).map(|(_, token)| token.content.as_str())
    }

    pub(super) fn texts_by_name(&self) -> BTreeMap<String, String> {
        self.named.iter().map(|(name, token)| (name.clone(), token.content.clone())).collect()
    }

    /// Those that the vocabulary lacks get the next ids.
    pub(super) fn add_to(&self, pieces: &mut tokenizers::Tokenizer, class: Class) -> Result<(), tokenizers::Error> {
        let is_named = |token: &AddedToken| self.named.iter().any(|(_, named)| named.content == token.content);
        let numbered = self.numbered.values().map(|token| token.clone().special(token.special || is_named(token)));
        pieces.add_tokens(numbered)?;
        let known = pieces.get_added_vocabulary().get_vocab();
        let new: Vec<_> = self.special().filter(|token| !known.contains_key(&token.content)).cloned().collect();
        pieces.add_tokens(new)?;
        if class == Class::Qwen2 {
            pieces.add_tokens(self.special().map(|token| AddedToken::from(&token.content, true)))?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Numbered {
    id: u32,
    #[serde(flatten)]
    token: Written,
}
