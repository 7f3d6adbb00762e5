//! Turning tokens into text as they come.

use crate::{Finish, Tokenizer};
use dimwise::Result;
use std::mem;

/// A character is at most this many tokens.
const LONGEST_CHARACTER: usize = 4;

/// Holds tokens back until they end in a whole character, and text until it cannot be the start of a stop string.
#[derive(Clone)]
pub(super) struct Speller<'a> {
    tokenizer: &'a Tokenizer,
    stop_strings: &'a [String],
    /// The tokens before the text, on which it can depend whether a word starts with a space.
    prompt: Vec<u32>,
    /// The tokens that were last turned into text, which then serve for that.
    spelled: Option<Vec<u32>>,
    held_tokens: Vec<u32>,
    held_text: String,
}

impl<'a> Speller<'a> {
    pub(super) fn new(tokenizer: &'a Tokenizer, prompt: Vec<u32>, stop_strings: &'a [String]) -> Self {
        Speller { tokenizer, stop_strings, prompt, spelled: None, held_tokens: Vec::new(), held_text: String::new() }
    }

    /// The text that `token` completes. The last token gives all that is held, less a character that was cut short.
    pub(super) fn push(&mut self, token: u32, finish: Option<Finish>) -> Result<String> {
        if finish != Some(Finish::Stop) {
            self.held_tokens.push(token);
        }
        let context = self.spelled.as_ref().unwrap_or(&self.prompt);
        let text = after(context, &self.held_tokens, |ids| self.tokenizer.decode(ids))?;
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        if finish.is_some() || (!text.is_empty() && whole == text) {
            self.held_text += whole;
            self.spelled = Some(mem::take(&mut self.held_tokens));
        }

        let held = &self.held_text;
        let stop = self.stop_strings.iter().filter_map(|stop| held.find(stop)).min();
        let could_start = |&at: &usize| self.stop_strings.iter().any(|stop| stop.starts_with(&held[at..]));
        let doubtful = || held.char_indices().map(|(at, _)| at).find(could_start).filter(|_| finish.is_none());
        Ok(self.held_text.drain(..stop.or_else(doubtful).unwrap_or(held.len())).collect())
    }

    /// Whether the last of the `new` tokens completes a stop string. One may spell a special token.
    pub(super) fn has_stop_string(&self, new: &[u32]) -> Result<bool> {
        let Some(longest) = self.stop_strings.iter().map(String::len).max() else { return Ok(false) };
        let all = [&self.prompt, new].concat();
        let mut start = all.len().saturating_sub(longest + LONGEST_CHARACTER);
        // A run of byte tokens that is entered in the middle of a character is unreadable as a whole.
        while start > 0 && self.tokenizer.token(all[start]).is_some_and(|token| token.starts_with("<0x")) {
            start -= 1;
        }
        let (context, new) = all[start..].split_at(self.prompt.len().saturating_sub(start));
        let texts = [
            after(context, new, |ids| self.tokenizer.decode(ids))?,
            after(context, new, |ids| self.tokenizer.decode_all(ids))?,
        ];
        Ok(texts.iter().any(|text| self.stop_strings.iter().any(|stop| text.contains(stop))))
    }
}

/// The text that `tokens` add to `context`.
fn after(context: &[u32], tokens: &[u32], decode: impl Fn(&[u32]) -> Result<String>) -> Result<String> {
    match decode(&[context, tokens].concat())?.strip_prefix(&decode(context)?) {
        Some(text) => Ok(text.to_owned()),
        None => decode(tokens),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// As in Llama 2, a mark stands for a space, the text's first space is dropped, and rare characters are bytes.
    fn tokenizer() -> Tokenizer {
        let folder = tempfile::tempdir().unwrap();
        let vocab = json!({ "▁a": 0, "▁caf": 1, "<0xC3>": 2, "<0xA9>": 3, "<0x0A>": 4, "</s>": 5 });
        let file = json!({ "model": { "type": "BPE", "vocab": vocab, "merges": [] } });
        std::fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
        std::fs::write(folder.path().join("config.json"), r#"{"tokenizer_class": "LlamaTokenizer"}"#).unwrap();
        Tokenizer::open(&folder).unwrap()
    }

    /// The pieces of `tokens`, as far as a search would go.
    fn pieces(tokens: &[u32], stop_strings: &[&str]) -> Vec<String> {
        let (tokenizer, stop_strings) = (tokenizer(), Vec::from_iter(stop_strings.iter().map(|stop| stop.to_string())));
        let mut speller = Speller::new(&tokenizer, vec![0], &stop_strings);
        let stopped = (1..=tokens.len()).find(|&length| speller.has_stop_string(&tokens[..length]).unwrap());
        let last = stopped.unwrap_or(tokens.len()) - 1;
        (0..=last)
            .map(|place| speller.push(tokens[place], (place == last).then_some(Finish::Length)).unwrap())
            .collect()
    }

    #[test]
    fn text_comes_in_whole_characters_and_keeps_its_spaces() {
        assert_eq!(pieces(&[1, 2, 3, 2, 3, 0, 2], &[]), [" caf", "", "é", "", "é", " a", ""]);
    }

    #[test]
    fn no_part_of_a_stop_string_is_shown() {
        assert_eq!(pieces(&[1, 0, 1, 2, 3, 0], &["fé"]), [" ca", "f a", " ca", "", ""]);
        assert_eq!(pieces(&[0, 1], &["fé"]), [" a", " caf"]);
        assert_eq!(pieces(&[1, 0], &[" c"]), [""]);
        assert_eq!(pieces(&[1, 5, 0], &["</s>"]), [" caf", ""]);
    }

    #[test]
    fn a_stop_string_is_found_after_a_run_of_bytes_but_never_in_the_prompt() {
        assert_eq!(pieces(&[2, 3, 2, 3, 2, 3, 4, 0], &["\n\n", "\n"]).concat(), "ééé");
        assert_eq!(pieces(&[1, 1], &["a c"]).concat(), " caf caf");
    }
}
