//! From a prompt to text, with a language model.

mod calibration;
mod rereading;
mod speller;
mod stream;

pub use stream::TextStream;

use crate::axes::Seq;
use crate::error::{ensure, error};
use crate::generation::single::SingleSearch;
use crate::gguf::Draft;
use crate::{Chat, ChatTemplate, Decoding, Finish, Generated, Generation, LanguageModel, Pretrained, Repository};
use crate::{Side, TextBatch, Tokenizer};
use dimwise::{Cpu, Device, Dim, Result};
use rereading::Rereading;
use speller::Speller;
use std::{fmt, path::Path};

/// A language model with all that it needs to write text. Its parts are yours to change.
#[derive(Clone)]
pub struct TextGenerator<Dev: Device = Cpu> {
    /// The model, to quantize or to give an adapter.
    pub model: LanguageModel<Dev>,
    /// Its tokenizer. Prompts are padded on the left, whichever side that names.
    pub tokenizer: Tokenizer,
    /// How tokens are chosen. At first these are the model's own settings.
    pub settings: Generation,
    /// How a [`Chat`] becomes a prompt.
    pub chat_template: Option<ChatTemplate>,
    device: Dev,
}

/// What a model continues. Each is made with `into`.
#[derive(Clone, Copy, Debug)]
pub enum Prompt<'a> {
    /// A text, around which the tokenizer puts its special tokens.
    Text(&'a str),
    /// A chat for the model to answer.
    Chat(&'a Chat),
    /// Ids that are read as they are.
    Tokens(&'a [u32]),
}

macro_rules! prompts {
    ($($Source:ty => $variant:ident),*) => {$(
        impl<'a> From<&'a $Source> for Prompt<'a> {
            fn from(source: &'a $Source) -> Self {
                Prompt::$variant(source)
            }
        }
    )*};
}
prompts!(str => Text, &str => Text, String => Text, Chat => Chat, [u32] => Tokens, Vec<u32> => Tokens);

/// What a model wrote after a prompt. It prints as its text.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The new text, without special tokens or the stop token, and up to any stop string.
    pub text: String,
    /// The new tokens, with those that ended them.
    pub tokens: Vec<u32>,
    /// Why they end.
    pub finish: Finish,
    /// What beam search ranks them by: their log-probability, with the length penalty.
    pub score: Option<f32>,
}

impl fmt::Display for Completion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl<Dev: Device> Pretrained<Dev> for TextGenerator<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let repository = &repository.settled()?;
        // The small files come first, so that a fault in one shows before the weights are downloaded, and the memory that
        // reading them takes is free again by then.
        let settings = Generation::load(repository)?;
        let tokenizer = Tokenizer::load(repository)?;
        let chat_template = ChatTemplate::load(repository, &tokenizer)?;
        let model = LanguageModel::load(repository, device)?;
        Ok(TextGenerator { settings, chat_template, ..TextGenerator::new(model, tokenizer, device) })
    }
}

impl<Dev: Device> TextGenerator<Dev> {
    /// Searches greedily up to the tokenizer's `eos_token`, and has no chat template. `device` is the model's.
    pub fn new(model: LanguageModel<Dev>, tokenizer: Tokenizer, device: &Dev) -> Self {
        let eos_token_ids = tokenizer.special_id("eos_token").into_iter().collect();
        let settings = Generation { eos_token_ids, ..Generation::default() };
        TextGenerator { model, tokenizer, settings, chat_template: None, device: device.clone() }
    }

    /// Writes one GGUF file that llama.cpp runs: the model, the tokenizer, the chat template, the stop tokens and the
    /// settings of sampling.
    ///
    /// ```no_run
    /// # use dimwise::prelude::*;
    /// # use dimwise_models::{Pretrained, TextGenerator};
    /// let mut generator = TextGenerator::open("HuggingFaceTB/SmolLM2-135M-Instruct", &Cpu)?;
    /// generator.model.quantize(Scheme::Q8_0)?;
    /// generator.save_gguf("smol.gguf")?;
    /// assert_eq!(TextGenerator::open("smol.gguf", &Cpu)?.encode("Hello")?, generator.encode("Hello")?);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`LanguageModel::save_gguf`], and if no tokenizer of llama.cpp's works as this one does.
    pub fn save_gguf(&self, path: impl AsRef<Path>) -> Result<()> {
        Draft::save(path.as_ref(), |draft| {
            let rows = self.model.vocab().size();
            self.tokenizer.write_gguf(rows, draft)?;
            self.settings.write_tokens(&self.tokenizer, rows, draft)?;
            self.settings.write_sampling(draft)?;
            self.chat_template.iter().for_each(|template| template.write_gguf(draft));
            self.model.write_gguf(draft)
        })
    }

    /// Continues a text, or answers a [`Chat`].
    ///
    /// # Errors
    /// As for [`TextGenerator::generate_batch`], and if `num_return_sequences` is not 1.
    pub fn generate<'a>(&self, prompt: impl Into<Prompt<'a>>) -> Result<Completion> {
        self.require_one_result()?;
        Ok(self.generate_batch([prompt])?.remove(0))
    }

    /// Answers one message from the user.
    ///
    /// # Errors
    /// As for [`TextGenerator::generate`].
    pub fn chat(&self, message: &str) -> Result<Completion> {
        self.generate(&Chat::new().user(message))
    }

    /// Continues the prompts together, and gives `num_return_sequences` results for each in turn.
    ///
    /// # Errors
    /// As for [`TextGenerator::encode`] and [`Generation::search`].
    pub fn generate_batch<'a>(&self, prompts: impl IntoIterator<Item: Into<Prompt<'a>>>) -> Result<Vec<Completion>> {
        let (rows, spellers): (Vec<_>, Vec<_>) =
            prompts.into_iter().map(|prompt| self.begin(prompt.into())).collect::<Result<_>>()?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.padded(rows)?;
        let ends = |prompt: usize, tokens: &[u32]| spellers[prompt].has_stop_string(tokens);
        let results =
            self.limited().search_until(&mut self.decoding(&batch)?, &batch.ids, Some(&batch.padding), ends)?;
        let complete = |(place, Generated { tokens, finish, score }): (usize, _)| {
            let mut speller = spellers[place / self.settings.num_return_sequences].clone();
            let last = |place: usize| (place + 1 == tokens.len()).then_some(finish);
            let text = tokens.iter().enumerate().map(|(place, &token)| speller.push(token, last(place)));
            Ok(Completion { text: text.collect::<Result<_>>()?, tokens, finish, score })
        };
        results.into_iter().enumerate().map(complete).collect()
    }

    /// As [`TextGenerator::generate`], a token at a time.
    ///
    /// # Errors
    /// The same, and for beam search, which has no text until it ends.
    pub fn stream<'a>(&self, prompt: impl Into<Prompt<'a>>) -> Result<TextStream<'_, Dev>> {
        self.require_one_result()?;
        let beams = self.settings.num_beams;
        ensure!(beams <= 1, Value, "num_beams is {beams}, but beam search has no text to stream until it ends");
        let (row, speller) = self.begin(prompt.into())?;
        let batch = self.padded(vec![row])?;
        let search = SingleSearch::new(&self.limited(), &batch.ids, None)?;
        Ok(TextStream::new(search, self.decoding(&batch)?, speller))
    }

    /// The ids that the model reads for a prompt. An empty one is the model's `bos_token_id`.
    ///
    /// # Errors
    /// If it is a chat that the template refuses or has no template, or it is empty and there is no such token.
    pub fn encode<'a>(&self, prompt: impl Into<Prompt<'a>>) -> Result<Vec<u32>> {
        let ids = match prompt.into() {
            Prompt::Text(text) => self.tokenizer.encode(text)?.ids,
            Prompt::Tokens(ids) => ids.to_vec(),
            Prompt::Chat(chat) => {
                let template = self
                    .chat_template
                    .as_ref()
                    .ok_or_else(|| error!(Value, "the model has no chat template, so it can only continue a text"))?;
                self.tokenizer.encode_plain(&template.prompt(chat)?)?
            }
        };
        if !ids.is_empty() {
            return Ok(ids);
        }
        let start = self.settings.bos_token_id.or(self.tokenizer.special_id("bos_token"));
        Ok(vec![
            start
                .ok_or_else(|| error!(Value, "the prompt is empty, and the model has no bos_token_id to start from"))?,
        ])
    }

    fn begin(&self, prompt: Prompt) -> Result<(Vec<u32>, Speller<'_>)> {
        let ids = self.encode(prompt)?;
        // An answer is a text of its own, so it starts with no space.
        let context = if matches!(prompt, Prompt::Chat(_)) { Vec::new() } else { ids.clone() };
        Ok((ids, Speller::new(&self.tokenizer, context, &self.settings.stop_strings)))
    }

    fn require_one_result(&self) -> Result<()> {
        let results = self.settings.num_return_sequences;
        ensure!(
            results == 1,
            Value,
            "num_return_sequences is {results}, but only generate_batch gives several results"
        );
        Ok(())
    }

    /// The settings, within what the model can read.
    fn limited(&self) -> Generation {
        let limit = self.model.longest_context().min(self.settings.position_limit.unwrap_or(usize::MAX));
        Generation { position_limit: Some(limit), ..self.settings.clone() }
    }

    fn padded(&self, rows: Vec<Vec<u32>>) -> Result<TextBatch<Seq, Dev>> {
        self.tokenizer.clone().padded_on(Side::Left).pad(rows.into_iter().map(Into::into).collect(), Seq, &self.device)
    }

    fn decoding(&self, prompts: &TextBatch<Seq, Dev>) -> Result<Box<dyn Decoding<Dev> + '_>> {
        if self.settings.use_cache {
            return Ok(Box::new(self.model.decoding(prompts.padding_if_any())?));
        }
        Ok(Box::new(Rereading::new(&self.model, prompts)))
    }
}
