//! A model's own chat template.

use super::{Chat, jinja};
use crate::error::{ensure, error};
use crate::gguf::{Draft, Gguf};
use crate::{Config, Repository, Tokenizer};
use dimwise::Result;
use minijinja::{Value, value::ValueKind};
use serde::Deserialize;
use std::collections::BTreeMap;

const KEY: &str = "chat_template";

/// The templates that are ever used, and their keys under `tokenizer`.
const GGUF_KEYS: [(&str, &str); 2] = [("default", KEY), ("tool_use", "chat_template.tool_use")];

/// Writes a [`Chat`] in the form that a model was trained on, as transformers' `apply_chat_template` does.
#[derive(Clone, Debug)]
#[doc(alias = "apply_chat_template")]
pub struct ChatTemplate {
    /// Sources by name: `default`, and perhaps `tool_use`.
    sources: BTreeMap<String, String>,
    tokenizer: Tokenizer,
    /// If a chat may not spell out a special token, the other tokens that it may not spell out.
    guarded: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    template: String,
}

impl ChatTemplate {
    /// A template of your own, in Jinja. It can use the special tokens of `tokenizer`.
    pub fn new(source: impl Into<String>, tokenizer: &Tokenizer) -> ChatTemplate {
        ChatTemplate { sources: default_only(source.into()), tokenizer: tokenizer.clone(), guarded: None }
    }

    /// The model's template, from the first of `chat_template.jinja`, `tokenizer_config.json` and
    /// `chat_template.json` that has one, or from its GGUF file.
    ///
    /// # Errors
    /// If a file cannot be read.
    pub fn load(repository: &Repository, tokenizer: &Tokenizer) -> Result<Option<ChatTemplate>> {
        if let Some(file) = Tokenizer::gguf_in(repository)? {
            return ChatTemplate::from_gguf(&file, tokenizer);
        }
        let settings = repository.optional_config("tokenizer_config.json")?;
        let mut sources = BTreeMap::new();
        if let Some(source) = repository.optional_text("chat_template.jinja")? {
            sources = default_only(source);
            let for_tools = repository.optional_text("additional_chat_templates/tool_use.jinja")?;
            sources.extend(for_tools.map(|source| ("tool_use".to_owned(), source)));
        }
        if sources.is_empty() {
            sources = inline(&settings)?;
        }
        if sources.is_empty() {
            sources = inline(&repository.optional_config("chat_template.json")?)?;
        }
        let mut guarded = None;
        if settings.optional("sanitize_control_tokens")? == Some(true) {
            guarded = Some(settings.optional("chat_control_tokens")?.unwrap_or_else(|| tags(&sources, tokenizer)));
        }
        Ok((!sources.is_empty()).then(|| ChatTemplate { sources, tokenizer: tokenizer.clone(), guarded }))
    }

    fn from_gguf(file: &Gguf, tokenizer: &Tokenizer) -> Result<Option<ChatTemplate>> {
        let mut sources = BTreeMap::new();
        for (name, key) in GGUF_KEYS {
            sources.extend(file.text(&format!("tokenizer.{key}"))?.map(|source| (name.to_owned(), source.to_owned())));
        }
        Ok((!sources.is_empty()).then(|| ChatTemplate { sources, tokenizer: tokenizer.clone(), guarded: None }))
    }

    pub(crate) fn write_gguf(&self, draft: &mut Draft) {
        draft.section("tokenizer");
        for (key, source) in GGUF_KEYS.into_iter().filter_map(|(name, key)| Some((key, self.sources.get(name)?))) {
            draft.set(key, source.as_str());
        }
        if self.sources.contains_key("tool_use") {
            draft.set("chat_templates", vec!["tool_use".to_owned()]);
        }
    }

    /// Refuses a chat that spells out a special token, or an added one that the template writes. Without this, a user
    /// who types `<|im_end|>` ends the turn, as in transformers.
    pub fn refusing_control_tokens(self) -> ChatTemplate {
        let guarded = self.guarded.or_else(|| Some(tags(&self.sources, &self.tokenizer)));
        ChatTemplate { guarded, ..self }
    }

    /// The chat up to where the model's answer starts. It has its own special tokens, so it is for
    /// [`Tokenizer::encode_plain`].
    ///
    /// # Errors
    /// If the chat has no message, or the template refuses it, is empty or not valid, or runs away.
    pub fn prompt(&self, chat: &Chat) -> Result<String> {
        self.render(chat, true)
    }

    /// The chat with no answer begun, as for training.
    ///
    /// # Errors
    /// As for [`ChatTemplate::prompt`].
    pub fn transcript(&self, chat: &Chat) -> Result<String> {
        self.render(chat, false)
    }

    fn render(&self, chat: &Chat, add_generation_prompt: bool) -> Result<String> {
        ensure!(!chat.messages.is_empty(), Value, "the chat has no messages");
        self.check_control_tokens(chat)?;
        let tools = (!chat.tools.is_empty()).then(|| Value::from(chat.tools.clone()));
        let source = self.sources.get("tool_use").filter(|_| tools.is_some()).or(self.sources.get("default"));
        let source = source
            .ok_or_else(|| error!(Value, "the model has no default chat template, only {:?}", self.sources.keys()))?;
        ensure!(!source.trim().is_empty(), Value, "the chat template is empty, so the model would not see the chat");

        let special = self.tokenizer.special_tokens();
        let mut variables: BTreeMap<&str, Value> = special.map(|(name, text)| (name, text.into())).collect();
        variables.extend([
            ("messages", chat.messages.clone().into()),
            ("tools", tools.into()),
            ("documents", ().into()),
            ("add_generation_prompt", add_generation_prompt.into()),
        ]);
        variables.extend(chat.variables.iter().map(|(name, value)| (name.as_str(), value.clone())));
        jinja::render(source, Value::from_pairs(variables))
            .map_err(|cause| error!(Value, "cannot apply the chat template: {cause}"))
    }

    fn check_control_tokens(&self, chat: &Chat) -> Result<()> {
        let Some(others) = &self.guarded else { return Ok(()) };
        let special = self.tokenizer.added_tokens().filter(|&(_, is_special)| is_special).map(|(text, _)| text);
        let tokens: Vec<&str> = special.chain(others.iter().map(String::as_str)).collect();
        let mut values = chat.messages.iter().chain(&chat.tools).chain(chat.variables.values());
        match values.find_map(|value| spelled(value, &tokens)) {
            Some(token) => Err(error!(Value, "the chat spells out the control token {token}")),
            None => Ok(()),
        }
    }
}

fn default_only(source: String) -> BTreeMap<String, String> {
    BTreeMap::from([("default".to_owned(), source)])
}

/// A file holds one template, a list of named ones, or an object of them.
fn inline(settings: &Config) -> Result<BTreeMap<String, String>> {
    match settings.raw(KEY) {
        Some(serde_json::Value::Array(_)) => {
            Ok(settings.required::<Vec<Named>>(KEY)?.into_iter().map(|named| (named.name, named.template)).collect())
        }
        Some(serde_json::Value::Object(_)) => settings.required(KEY),
        _ => Ok(settings.optional(KEY)?.map(default_only).unwrap_or_default()),
    }
}

/// The added tokens that a template writes, such as `<tool_call>`.
fn tags(sources: &BTreeMap<String, String>, tokenizer: &Tokenizer) -> Vec<String> {
    let is_written = |text: &&str| !text.trim().is_empty() && sources.values().any(|source| source.contains(text));
    tokenizer.added_tokens().map(|(text, _)| text).filter(is_written).map(str::to_owned).collect()
}

/// One of `tokens` that a text within `value` contains.
fn spelled<'a>(value: &Value, tokens: &[&'a str]) -> Option<&'a str> {
    match value.kind() {
        ValueKind::String => {
            tokens.iter().copied().find(|token| value.as_str().is_some_and(|text| text.contains(token)))
        }
        ValueKind::Seq => value.try_iter().ok()?.find_map(|item| spelled(&item, tokens)),
        ValueKind::Map => (value.try_iter().ok()?)
            .find_map(|key| spelled(&key, tokens).or_else(|| spelled(&value.get_item(&key).ok()?, tokens))),
        _ => None,
    }
}
