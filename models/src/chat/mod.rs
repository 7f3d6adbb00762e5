//! Conversations, and the templates that turn them into a model's prompt.

mod jinja;
mod json;
mod template;
#[cfg(test)]
mod tests;

pub use template::ChatTemplate;

use crate::error::ensure;
use dimwise::Result;
use json::Fields;
use minijinja::Value;
use std::{collections::BTreeMap, fmt::Display};

/// The names under which models keep a message's reasoning. A template may read either of the first two.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// The messages so far, with any tools and variables for the model's [`ChatTemplate`].
///
/// Methods that take JSON take its text, or a `serde_json::Value`. A model sees keys in the order in which they are
/// written, and `serde_json::Value` sorts them unless its feature `preserve_order` is on.
#[derive(Clone, Debug, Default)]
pub struct Chat {
    messages: Vec<Value>,
    tools: Vec<Value>,
    variables: BTreeMap<String, Value>,
}

impl Chat {
    /// No messages yet.
    pub fn new() -> Chat {
        Chat::default()
    }

    /// Adds instructions for the model.
    pub fn system(self, content: impl AsRef<str>) -> Chat {
        self.message("system", content)
    }

    /// Adds what the user says.
    pub fn user(self, content: impl AsRef<str>) -> Chat {
        self.message("user", content)
    }

    /// Adds what the model answered.
    pub fn assistant(self, content: impl AsRef<str>) -> Chat {
        self.message("assistant", content)
    }

    /// Adds a message in any role, such as `tool`.
    pub fn message(mut self, role: &str, content: impl AsRef<str>) -> Chat {
        let mut fields = Fields::default();
        fields.set("role", role.into());
        fields.set("content", content.as_ref().into());
        self.messages.push(Value::from_object(fields));
        self
    }

    /// Adds a message that has more than a role and a text, such as `tool_calls`.
    ///
    /// # Errors
    /// If it is not a JSON object with a `role`.
    pub fn json_message(mut self, json: impl Display) -> Result<Chat> {
        let mut fields = json::object("the message", json)?.without_nulls();
        ensure!(fields.get("role").is_some(), Value, "the message has no role");
        if let Some(reasoning) = REASONING.iter().find_map(|name| fields.get(name)).cloned() {
            fields.start_with("thinking", &reasoning);
            fields.set("reasoning_content", reasoning);
        }
        self.messages.push(Value::from_object(fields));
        Ok(self)
    }

    /// Offers the model a tool, by its JSON schema.
    ///
    /// # Errors
    /// If it is not a JSON object.
    pub fn tool(mut self, json: impl Display) -> Result<Chat> {
        self.tools.push(Value::from_object(json::object("the tool", json)?));
        Ok(self)
    }

    /// Gives the template a variable in JSON, such as `enable_thinking` or `documents`. A text needs its quotes.
    ///
    /// # Errors
    /// If it is not JSON, or it would take the place of the messages or the tools.
    pub fn variable(mut self, name: &str, json: impl Display) -> Result<Chat> {
        ensure!(!matches!(name, "messages" | "tools"), Value, "{name} is no variable to set. Add each to the chat");
        self.variables.insert(name.to_owned(), json::parse(name, json)?);
        Ok(self)
    }
}
