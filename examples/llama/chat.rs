//! The model's own chat template.

use crate::common::{Repository, read_text};
use anyhow::{Context, Result};
use minijinja::{Environment, Error, ErrorKind, context, syntax::SyntaxConfig};
use serde_json::Value;

pub struct Chat {
    template: String,
    /// `tokenizer_config.json`, which names the special tokens.
    settings: Value,
}

impl Chat {
    pub fn read(repository: &Repository) -> Result<Chat> {
        let settings: Value = repository.optional_json("tokenizer_config.json")?.unwrap_or_default();
        let template = match repository.find("chat_template.jinja")? {
            Some(path) => read_text(&path)?,
            None => inline_template(&settings).context("the model has no chat template. Leave out --chat")?.to_owned(),
        };
        Ok(Chat { template, settings })
    }

    /// The token with which the model ends its answer.
    pub fn end_of_turn(&self) -> Option<&str> {
        self.special_token("eos_token")
    }

    /// A conversation of one message from the user, up to where the answer starts.
    pub fn prompt(&self, message: &str) -> Result<String> {
        // Templates are written for the Jinja that transformers sets up, with Python's string methods.
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| -> Result<String, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        let variables = context! {
            messages => [context! { role => "user", content => message }],
            add_generation_prompt => true,
            tools => (),
            bos_token => self.special_token("bos_token").unwrap_or_default(),
            eos_token => self.special_token("eos_token").unwrap_or_default(),
        };
        jinja.render_str(&self.template, variables).context("cannot apply the model's chat template")
    }

    /// A token is given as its text, or as an object that holds it.
    fn special_token(&self, name: &str) -> Option<&str> {
        let token = &self.settings[name];
        token.as_str().or_else(|| token["content"].as_str())
    }
}

/// There is one template, or a list of named ones.
fn inline_template(settings: &Value) -> Option<&str> {
    match &settings["chat_template"] {
        Value::Array(named) => named.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
        template => template.as_str(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_template_has_special_tokens_python_methods_and_trimmed_blocks() {
        let template =
            "{{ bos_token }}{% for m in messages %}\n{{ m.content.strip() }}\n  {% endfor %}\n{{ eos_token }}";
        let settings = json!({ "bos_token": { "content": "<s>" }, "eos_token": "</s>" });
        assert_eq!(Chat { template: template.to_owned(), settings }.prompt(" a < b ").unwrap(), "<s>a < b\n</s>");
    }
}
