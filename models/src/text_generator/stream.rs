//! Text as it is written.

use super::speller::Speller;
use crate::generation::single::SingleSearch;
use crate::{Decoding, Finish};
use dimwise::{Cpu, Device, Result};

/// Writes a token each time it is advanced, and gives the text that this completes. Drop it to stop.
///
/// A piece is empty while a character is unfinished, or while the text could be the start of a stop string. Together
/// the pieces are the text of [`TextGenerator::generate`](super::TextGenerator::generate). An error ends it.
pub struct TextStream<'a, Dev: Device = Cpu> {
    search: SingleSearch<Dev>,
    decoding: Box<dyn Decoding<Dev> + 'a>,
    speller: Speller<'a>,
    has_failed: bool,
}

impl<'a, Dev: Device> TextStream<'a, Dev> {
    pub(super) fn new(search: SingleSearch<Dev>, decoding: Box<dyn Decoding<Dev> + 'a>, speller: Speller<'a>) -> Self {
        TextStream { search, decoding, speller, has_failed: false }
    }

    /// The new tokens so far.
    pub fn tokens(&self) -> &[u32] {
        self.search.progress().next().map_or(&[], |(tokens, _)| tokens)
    }

    /// Why it ended, if it has.
    pub fn finish(&self) -> Option<Finish> {
        self.search.progress().next()?.1
    }

    fn advance(&mut self) -> Result<Option<String>> {
        if !self.search.step(&mut self.decoding, None, &mut |_, tokens| self.speller.has_stop_string(tokens))? {
            return Ok(None);
        }
        let (token, finish) = (self.tokens().last().copied(), self.finish());
        token.map(|token| self.speller.push(token, finish)).transpose()
    }
}

impl<Dev: Device> Iterator for TextStream<'_, Dev> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        if self.has_failed {
            return None;
        }
        self.advance().inspect_err(|_| self.has_failed = true).transpose()
    }
}
