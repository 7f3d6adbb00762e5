//! Choosing one token after another, for any model that can [decode](Decoding).

mod batch;
mod beam;
mod best;
mod config;
#[cfg(feature = "text")]
mod gguf;
mod rules;
mod sampling;
mod sequence;
pub(crate) mod single;
#[cfg(test)]
mod tests;

pub use sampling::Sampling;

use crate::Decoding;
use crate::axes::{Padding, Seq, Tokens};
use crate::error::ensure;
use dimwise::{Device, Result};
use single::SingleSearch;

/// How tokens are chosen, and when that ends. The settings have the names and meanings of transformers'
/// `GenerationConfig`. The default is greedy search for 256 tokens.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "GenerationConfig")]
pub struct Generation {
    /// The most tokens to write. If neither this nor `max_length` is set, it is 256.
    pub max_new_tokens: Option<usize>,
    /// The most tokens in a row, with its padded prompt. It counts only if `max_new_tokens` is not set.
    pub max_length: Option<usize>,
    /// The most tokens that the model can read, padding aside. A row that reaches it ends, whatever the other limits.
    pub position_limit: Option<usize>,
    /// How many tokens are written before a stop token may come.
    pub min_new_tokens: Option<usize>,
    /// The same, with the padded prompt. It counts only if `min_new_tokens` is not set.
    pub min_length: usize,
    /// How tokens are drawn. Without it, the likeliest are taken.
    #[doc(alias = "do_sample")]
    pub sampling: Option<Sampling>,
    /// How many sequences are followed for each prompt, from 1 to 1024. More than 1 is beam search.
    pub num_beams: usize,
    /// A beam's log-probability is divided by its length to this power, so more favours longer ones.
    pub length_penalty: f64,
    /// When beam search stops looking for better sequences.
    pub early_stopping: EarlyStopping,
    /// How many results each prompt gets, from 1 to 1024. More than 1 needs sampling, or as many beams.
    pub num_return_sequences: usize,
    /// Above 1, makes the tokens that are already in the prompt or the text less likely.
    pub repetition_penalty: f64,
    /// No run of this many tokens comes twice. 0 allows all.
    pub no_repeat_ngram_size: usize,
    /// Runs of tokens that are never written.
    pub bad_words_ids: Vec<Vec<u32>>,
    /// Tokens that are never written.
    pub suppress_tokens: Vec<u32>,
    /// Tokens that are never written first.
    pub begin_suppress_tokens: Vec<u32>,
    /// The token that follows a prompt of one token, as a decoder's start is.
    pub forced_bos_token_id: Option<u32>,
    /// A row that reaches its greatest length ends with one of these, if there are any.
    pub forced_eos_token_ids: Vec<u32>,
    /// The stop tokens, each of which ends a row.
    pub eos_token_ids: Vec<u32>,
    /// The token that stands for an empty prompt.
    pub bos_token_id: Option<u32>,
    /// The token that the model's rows are padded with.
    pub pad_token_id: Option<u32>,
    /// The token from which the decoder of an encoder-decoder model starts.
    pub decoder_start_token_id: Option<u32>,
    /// Texts that end a row. They need a tokenizer, so `TextGenerator` heeds them, and [`Generation::search`] refuses.
    pub stop_strings: Vec<String>,
    /// If this is off, `TextGenerator` reads the whole text again for each token. That is only slower.
    pub use_cache: bool,
}

impl Default for Generation {
    fn default() -> Generation {
        Generation {
            max_new_tokens: None,
            max_length: None,
            position_limit: None,
            min_new_tokens: None,
            min_length: 0,
            sampling: None,
            num_beams: 1,
            length_penalty: 1.0,
            early_stopping: EarlyStopping::Heuristic,
            num_return_sequences: 1,
            repetition_penalty: 1.0,
            no_repeat_ngram_size: 0,
            bad_words_ids: Vec::new(),
            suppress_tokens: Vec::new(),
            begin_suppress_tokens: Vec::new(),
            forced_bos_token_id: None,
            forced_eos_token_ids: Vec::new(),
            eos_token_ids: Vec::new(),
            bos_token_id: None,
            pad_token_id: None,
            decoder_start_token_id: None,
            stop_strings: Vec::new(),
            use_cache: true,
        }
    }
}

/// When beam search stops, once a prompt has as many finished sequences as there are beams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EarlyStopping {
    /// At once. This is transformers' `true`.
    AtOnce,
    /// When no running beam beats one of them at its present length. This is transformers' `false`.
    Heuristic,
    /// When no running beam could beat one of them at any length. This is transformers' `"never"`.
    Never,
}

/// What a search wrote after a prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Generated {
    /// The new tokens, with the one that ended them.
    pub tokens: Vec<u32>,
    /// Why they end.
    pub finish: Finish,
    /// What beam search ranks them by: their log-probability, with the length penalty.
    pub score: Option<f32>,
}

/// Why a sequence ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// Its last token is a stop token.
    Stop,
    /// It met a stop string, or the condition of [`Generation::search_until`].
    Condition,
    /// It is as long as the settings or the model allow.
    Length,
}

impl Generation {
    /// Continues each of the `prompts`, and gives `num_return_sequences` results for each in turn, the best beam first.
    ///
    /// The prompts are padded on the left. `decoding` has a row for each, and has read nothing. A row leaves it as
    /// soon as it ends.
    ///
    /// # Errors
    /// If a setting is out of range, a prompt is empty or too long, the settings forbid every token, or the model fails
    /// or gives NaN.
    #[doc(alias = "generate")]
    pub fn search<Dev: Device>(
        &self,
        decoding: &mut impl Decoding<Dev>,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Vec<Generated>> {
        self.run(decoding, prompts, padding, None, None)
    }

    /// As [`Generation::search`], with a `rule` of your own. It is given a sequence's new tokens, and may change the
    /// scores of the next, after the settings' rules and before sampling's filters. -∞ forbids a token. The scores are
    /// logits, or log-probabilities in beam search.
    ///
    /// # Errors
    /// As for [`Generation::search`].
    #[doc(alias = "logits_processor")]
    pub fn search_under<Dev: Device>(
        &self,
        decoding: &mut impl Decoding<Dev>,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
        rule: impl Fn(&[u32], &mut [f32]),
    ) -> Result<Vec<Generated>> {
        self.run(decoding, prompts, padding, Some(&rule), None)
    }

    /// As [`Generation::search`], where a sequence also ends as soon as `ends` is true of its prompt's row and its new
    /// tokens. That stands in for `stop_strings`. Beam search also asks about sequences that it then drops.
    ///
    /// # Errors
    /// As for [`Generation::search`], and those of `ends`.
    #[doc(alias = "stopping_criteria")]
    pub fn search_until<Dev: Device>(
        &self,
        decoding: &mut impl Decoding<Dev>,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
        mut ends: impl FnMut(usize, &[u32]) -> Result<bool>,
    ) -> Result<Vec<Generated>> {
        self.run(decoding, prompts, padding, None, Some(&mut ends))
    }

    fn run<Dev: Device>(
        &self,
        decoding: &mut impl Decoding<Dev>,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
        rule: OwnRule,
        ends: Option<Ends>,
    ) -> Result<Vec<Generated>> {
        let can_stop = ends.is_some() || self.stop_strings.is_empty();
        ensure!(can_stop, Value, "stop_strings need a tokenizer, as TextGenerator has");
        let ends: Ends = match ends {
            Some(ends) => ends,
            None => &mut |_, _| Ok(false),
        };
        if self.num_beams > 1 {
            return beam::search(self, decoding, prompts, padding, rule, ends);
        }
        let mut search = SingleSearch::new(self, prompts, padding)?;
        while search.step(decoding, rule, ends)? {}
        Ok(search.results())
    }

    /// The sampling, unless its temperature leaves nothing to chance.
    fn drawing(&self) -> Option<&Sampling> {
        self.sampling.as_ref().filter(|sampling| sampling.temperature != 0.0)
    }
}

/// The rule of [`Generation::search_under`].
type OwnRule<'a> = Option<&'a dyn Fn(&[u32], &mut [f32])>;

/// The condition of [`Generation::search_until`].
type Ends<'a> = &'a mut dyn FnMut(usize, &[u32]) -> Result<bool>;
