//! One row of a search.

use super::{Ends, Finish, Generated, Generation};
use crate::axes::{Padding, Seq, Tokens};
use crate::error::{ensure, error};
use dimwise::{Device, Result};

const DEFAULT_NEW_TOKENS: usize = 256;

#[derive(Clone)]
pub(super) struct Sequence {
    /// The row of the prompts that it continues.
    pub(super) prompt: usize,
    /// The padding, the prompt, and then the new tokens.
    pub(super) tokens: Vec<u32>,
    pub(super) padding: usize,
    /// Where the new tokens start.
    pub(super) start: usize,
    /// The most new tokens that it may get.
    pub(super) room: usize,
}

impl Sequence {
    /// Checks the settings and the prompts, and gives a sequence for each.
    pub(super) fn of_prompts<Dev: Device>(
        settings: &Generation,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Vec<Sequence>> {
        settings.check()?;
        let dims @ (_, Seq(start)) = prompts.dims();
        ensure!(start > 0, Value, "the prompts have no tokens");
        let room = match (settings.max_new_tokens, settings.max_length) {
            (Some(room), _) => room,
            (None, None) => DEFAULT_NEW_TOKENS,
            (None, Some(limit)) if limit > start => limit - start,
            (None, Some(limit)) => {
                return Err(error!(
                    Value,
                    "the prompt has {start} tokens, but max_length is {limit}. Set max_new_tokens"
                ));
            }
        };
        let tokens = prompts.to_vec::<u32>()?;
        let mut hidden = vec![false; tokens.len()];
        if let Some(padding) = padding {
            let theirs = padding.0.dims();
            ensure!(theirs == dims, Shape, "the prompts are {dims:?}, but their padding is {theirs:?}");
            hidden = padding.0.to_vec()?;
        }
        let sequence = |(prompt, (tokens, hidden)): (usize, (&[u32], &[bool]))| {
            let padding = hidden.iter().take_while(|&&is_hidden| is_hidden).count();
            ensure!(padding < start, Value, "prompt {prompt} has no tokens");
            ensure!(!hidden[padding..].contains(&true), Value, "prompt {prompt} must be padded on the left only");
            let (read, limit) = (start - padding, settings.position_limit.unwrap_or(usize::MAX));
            ensure!(read <= limit, Value, "the prompt has {read} tokens, but the model reads at most {limit}");
            // The last token is never read, so it needs no position.
            Ok(Sequence { prompt, tokens: tokens.to_vec(), padding, start, room: room.min(limit - read + 1) })
        };
        tokens.chunks(start).zip(hidden.chunks(start)).enumerate().map(sequence).collect()
    }

    pub(super) fn new_tokens(&self) -> &[u32] {
        &self.tokens[self.start..]
    }

    /// Adds `token`, and says why the sequence ends with it, if it does.
    pub(super) fn push(&mut self, token: u32, settings: &Generation, ends: Ends) -> Result<Option<Finish>> {
        self.tokens.push(token);
        Ok(if settings.eos_token_ids.contains(&token) {
            Some(Finish::Stop)
        } else if ends(self.prompt, self.new_tokens())? {
            Some(Finish::Condition)
        } else {
            (self.new_tokens().len() == self.room).then_some(Finish::Length)
        })
    }

    pub(super) fn result(&self, finish: Finish, score: Option<f32>) -> Generated {
        Generated { tokens: self.new_tokens().to_vec(), finish, score }
    }
}
