//! The tokens that end a text. A file names at most three, and llama.cpp knows the others by how they are spelled.

use super::{Kind, SECTION, read::token_id};
use crate::error::ensure;
use crate::gguf::{Draft, Gguf};
use crate::{Generation, Tokenizer};
use dimwise::Result;

pub(super) const ENDS: [&str; 9] = [
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|end|>",
    "<end_of_turn>",
    "<EOT>",
    "<｜end▁of▁sentence｜>",
];

/// Some vocabularies have these as ordinary text.
const ENDS_IF_CONTROL: [&str; 2] = ["</s>", "<eos>"];

const KEYS: [&str; 3] = ["eos_token_id", "eot_token_id", "eom_token_id"];

impl Generation {
    /// Greedy search, with the tokens that the file gives a part in it.
    pub(crate) fn with_tokens_of(file: &Gguf) -> Result<Generation> {
        let settings = &file.settings(SECTION);
        let Some(tokens) = file.strings("tokenizer.ggml.tokens")? else { return Ok(Generation::default()) };
        let kinds = file.integers("tokenizer.ggml.token_type")?.unwrap_or_default();
        let is_control = |id: usize| kinds.get(id) == Some(&(Kind::Control as i64));
        let ends =
            |&id: &usize| ENDS.contains(&tokens[id]) || (ENDS_IF_CONTROL.contains(&tokens[id]) && is_control(id));
        let id = |key| token_id(settings, key, tokens.len());

        let named = KEYS.into_iter().map(id).collect::<Result<Vec<_>>>()?;
        let spelled = (0..tokens.len()).filter(ends).take(ENDS.len() + ENDS_IF_CONTROL.len());
        let mut eos_token_ids = Vec::new();
        for id in named.into_iter().flatten().chain(spelled.map(|id| id as u32)) {
            if !eos_token_ids.contains(&id) {
                eos_token_ids.push(id);
            }
        }
        let suppressed = file.integers("tokenizer.ggml.suppress_tokens")?.unwrap_or_default().into_iter();
        Ok(Generation {
            eos_token_ids,
            bos_token_id: id("bos_token_id")?,
            pad_token_id: id("padding_token_id")?,
            suppress_tokens: suppressed
                .filter(|id| (0..tokens.len() as i64).contains(id))
                .map(|id| id as u32)
                .collect(),
            ..Generation::default()
        })
    }

    /// Names the stop tokens that a reader would not know from the tokenizer.
    pub(crate) fn write_tokens(&self, tokenizer: &Tokenizer, rows: usize, draft: &mut Draft) -> Result<()> {
        let eos = tokenizer.special_id("eos_token").filter(|&id| (id as usize) < rows);
        let is_known = |id: u32| eos == Some(id) || tokenizer.token(id).is_some_and(|text| ENDS.contains(&&*text));
        let mut others = Vec::from_iter(self.eos_token_ids.iter().copied().filter(|&id| (id as usize) < rows));
        others.retain(|&id| !is_known(id));
        others.sort_unstable();
        others.dedup();
        let keys = &KEYS[usize::from(eos.is_some())..];
        let (count, room) = (others.len(), keys.len());
        ensure!(count <= room, Value, "eos_token_ids has {count} unusual tokens, and GGUF has a place for {room}");
        draft.section(SECTION);
        for (key, id) in keys.iter().zip(others) {
            draft.set(key, id);
        }
        if !self.suppress_tokens.is_empty() {
            draft.set("suppress_tokens", Vec::from_iter(self.suppress_tokens.iter().map(|&id| id as i32)));
        }
        Ok(())
    }
}
