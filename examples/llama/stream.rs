//! Turning tokens into text as they come.

use anyhow::{Error, Result};
use std::mem;
use tokenizers::Tokenizer;

/// Holds tokens back until they end in a whole character, since one character can span several.
pub struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    /// The tokens just before, on which it can depend whether a word starts with a space.
    context: Vec<u32>,
    held: Vec<u32>,
}

impl<'a> TextStream<'a> {
    /// A stream of the text that follows `context`.
    pub fn new(tokenizer: &'a Tokenizer, context: &[u32]) -> Self {
        TextStream { tokenizer, context: context.to_vec(), held: Vec::new() }
    }

    /// The text that `token` completes, which may be empty.
    pub fn push(&mut self, token: u32) -> Result<String> {
        self.held.push(token);
        let text = self.held_text()?;
        if text.is_empty() || text.ends_with(char::REPLACEMENT_CHARACTER) {
            return Ok(String::new());
        }
        self.context = mem::take(&mut self.held);
        Ok(text)
    }

    /// What is still held, less a last character that was cut short.
    pub fn finish(self) -> Result<String> {
        Ok(self.held_text()?.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned())
    }

    fn held_text(&self) -> Result<String> {
        let decode = |tokens: &[u32]| self.tokenizer.decode(tokens, true).map_err(Error::from_boxed);
        let whole = decode(&[self.context.as_slice(), &self.held].concat())?;
        match whole.strip_prefix(&decode(&self.context)?) {
            Some(text) => Ok(text.to_owned()),
            None => decode(&self.held),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// As in Llama 2, a mark stands for a space, the text's first space is dropped, and rare characters are bytes.
    fn tokenizer() -> Tokenizer {
        let decoders = json!([
            { "type": "Replace", "pattern": { "String": "▁" }, "content": " " },
            { "type": "ByteFallback" },
            { "type": "Fuse" },
            { "type": "Strip", "content": " ", "start": 1, "stop": 0 },
        ]);
        let model = json!({ "type": "BPE", "vocab": { "▁a": 0, "▁caf": 1, "<0xC3>": 2, "<0xA9>": 3 }, "merges": [] });
        json!({ "model": model, "decoder": { "type": "Sequence", "decoders": decoders } }).to_string().parse().unwrap()
    }

    #[test]
    fn text_comes_in_whole_characters_and_keeps_its_spaces() {
        let tokenizer = tokenizer();
        let mut stream = TextStream::new(&tokenizer, &[0]);
        assert_eq!(
            [1, 2, 3, 2, 3, 0, 2].map(|token| stream.push(token).unwrap()),
            [" caf", "", "é", "", "é", " a", ""]
        );
        assert_eq!(stream.finish().unwrap(), "");
    }
}
