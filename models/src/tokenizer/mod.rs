//! From text to token ids, and back.

mod batch;
mod class;
mod gguf;
mod pairs;
mod read;
mod special;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use batch::TextBatch;

use crate::error::{Context, ensure};
use crate::{Repository, gguf::Gguf};
use dimwise::Result;
use serde::Deserialize;
use std::{collections::BTreeMap, fmt, ops::Range, path::Path, sync::Arc};
use tokenizers::normalizers::{Lowercase, Sequence};
use tokenizers::{PostProcessor, PostProcessorWrapper, TruncationDirection, TruncationParams, truncate_encodings};

/// A model's tokenizer, which gives the ids of transformers' `AutoTokenizer`. Clones share the vocabulary.
///
/// ```no_run
/// # use dimwise::Cpu;
/// # use dimwise_models::{Tokenizer, axes::Token};
/// let tokenizer = Tokenizer::open("google-bert/bert-base-uncased")?.truncated(512)?;
/// assert_eq!(tokenizer.encode("Hello!")?.ids, [101, 7592, 999, 102]);
/// let batch = tokenizer.batch(["Hello!", "Hello"], Token, &Cpu)?;
/// assert_eq!(batch.ids.shape(), [2, 4]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
pub struct Tokenizer {
    shared: Arc<Shared>,
    truncation: Option<usize>,
    padding_side: Side,
}

#[derive(Clone)]
struct Shared {
    /// Has no post-processor, truncation or padding, so that clones can differ in those.
    pieces: tokenizers::Tokenizer,
    /// Puts the special tokens around a text or a pair.
    framing: PostProcessorWrapper,
    /// The text of each special token, by a name such as `eos_token`.
    special: BTreeMap<String, String>,
    max_length: Option<usize>,
    truncation_side: Side,
    has_type_ids: bool,
    tidying: Tidying,
}

/// What is done to decoded text.
#[derive(Clone, Copy, PartialEq)]
enum Tidying {
    None,
    /// Drops the space before punctuation and contractions.
    Punctuation,
    /// Turns CLIP's mark at the end of each word into a space.
    WordEnds,
}

/// An end of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The start.
    #[serde(alias = "Left")]
    Left,
    /// The end.
    #[serde(alias = "Right")]
    Right,
}

/// One text, or a pair such as a question and a passage.
pub trait Text {
    /// The first text, and the second if there is one.
    fn parts(&self) -> (&str, Option<&str>);
}

impl Text for str {
    fn parts(&self) -> (&str, Option<&str>) {
        (self, None)
    }
}

impl Text for String {
    fn parts(&self) -> (&str, Option<&str>) {
        (self, None)
    }
}

impl<First: AsRef<str>, Second: AsRef<str>> Text for (First, Second) {
    fn parts(&self) -> (&str, Option<&str>) {
        (self.0.as_ref(), Some(self.1.as_ref()))
    }
}

impl<T: Text + ?Sized> Text for &T {
    fn parts(&self) -> (&str, Option<&str>) {
        T::parts(self)
    }
}

/// The tokens of a text. Each field has an entry for each token.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// Each token's place in the vocabulary.
    pub ids: Vec<u32>,
    /// Which text of a pair it is from, if the model is told that, and otherwise 0.
    pub type_ids: Vec<u32>,
    /// Its bytes in its text. Those of a token that the tokenizer puts in, such as `[CLS]`, are `0..0`.
    pub offsets: Vec<Range<usize>>,
    /// Which word of its text it is part of. A token that the tokenizer puts in has none.
    pub words: Vec<Option<u32>>,
}

impl From<Vec<u32>> for Encoding {
    fn from(ids: Vec<u32>) -> Encoding {
        let length = ids.len();
        Encoding { ids, type_ids: vec![0; length], offsets: vec![0..0; length], words: vec![None; length] }
    }
}

impl Tokenizer {
    /// Reads it from a folder or a GGUF file, or from the Hugging Face Hub by an id such as `owner/name`.
    ///
    /// # Errors
    /// As for [`Repository::open`] and [`Tokenizer::load`].
    #[doc(alias = "from_pretrained", alias = "AutoTokenizer")]
    pub fn open(model: impl AsRef<Path>) -> Result<Tokenizer> {
        Tokenizer::load(&Repository::open(model)?)
    }

    /// Reads `tokenizer.json`, or else `vocab.txt`, or `vocab.json` with `merges.txt`, and the settings beside them.
    /// Without those, it reads the model's GGUF file.
    ///
    /// # Errors
    /// If there is no such file, or a file is damaged.
    pub fn load(repository: &Repository) -> Result<Tokenizer> {
        Tokenizer::gguf_in(repository)?.map_or_else(|| read::tokenizer(repository), |file| gguf::read(&file))
    }

    /// The GGUF file that the model's tokenizer is in, if it has no files of its own.
    pub(crate) fn gguf_in(repository: &Repository) -> Result<Option<Gguf>> {
        repository.gguf_unless(&["tokenizer.json", "vocab.txt", "vocab.json"])
    }

    /// Cuts each text to `max_length` tokens, the special ones included. The longer text of a pair is cut first.
    ///
    /// # Errors
    /// If that leaves no room for text.
    pub fn truncated(self, max_length: usize) -> Result<Tokenizer> {
        self.room_for_text(max_length, false)?;
        Ok(Tokenizer { truncation: Some(max_length), ..self })
    }

    /// Turns each text to lower case before its own steps, as `do_lower_case` of sentence-transformers does.
    ///
    /// # Errors
    /// If an added token cannot be normalized.
    pub fn lowercased(mut self) -> Result<Tokenizer> {
        let pieces = &mut Arc::make_mut(&mut self.shared).pieces;
        let steps = [Lowercase.into()].into_iter().chain(pieces.get_normalizer().cloned()).collect();
        pieces.with_normalizer(Some(Sequence::new(steps))).context("cannot lower-case the added tokens")?;
        Ok(self)
    }

    /// Pads batches on this side, and not on the one that the model's files name.
    pub fn padded_on(self, side: Side) -> Tokenizer {
        Tokenizer { padding_side: side, ..self }
    }

    /// The tokens of a text or a pair, with the special ones that the model expects around them.
    ///
    /// # Errors
    /// If the vocabulary cannot spell the text, or a pair does not fit the [truncation](Tokenizer::truncated).
    pub fn encode(&self, text: impl Text) -> Result<Encoding> {
        let (first, second) = text.parts();
        let pieces = |text| self.shared.pieces.encode(text, false).context("cannot tokenize the text");
        let (mut first, mut second) = (pieces(first)?, second.map(pieces).transpose()?);
        if let Some(max_length) = self.truncation {
            let max_length = self.room_for_text(max_length, second.is_some())?;
            let direction = match self.shared.truncation_side {
                Side::Left => TruncationDirection::Left,
                Side::Right => TruncationDirection::Right,
            };
            let cut = TruncationParams { max_length, direction, ..TruncationParams::default() };
            (first, second) = truncate_encodings(first, second, &cut).context("cannot truncate the text")?;
            // Each piece that was cut off one text would be paired with each of the other's.
            for text in [&mut first].into_iter().chain(&mut second) {
                text.take_overflowing();
            }
        }
        let whole = self.shared.framing.process(first, second, true).context("cannot tokenize the text")?;
        Ok(Encoding {
            ids: whole.get_ids().to_vec(),
            type_ids: if self.shared.has_type_ids { whole.get_type_ids().to_vec() } else { vec![0; whole.len()] },
            offsets: whole.get_offsets().iter().map(|&(start, end)| start..end).collect(),
            words: whole.get_word_ids().to_vec(),
        })
    }

    /// The ids of all of `text`, with none put around it. It is for text that has its own, as a chat template's does.
    ///
    /// # Errors
    /// If the vocabulary cannot spell the text.
    pub fn encode_plain(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.shared.pieces.encode_fast(text, false).context("cannot tokenize the text")?.get_ids().to_vec())
    }

    /// The text of `ids`, less the special tokens and any id outside the vocabulary.
    ///
    /// # Errors
    /// If the tokenizer's decoder fails.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.text_of(ids, true)
    }

    /// As [`Tokenizer::decode`], with the special tokens.
    ///
    /// # Errors
    /// If the tokenizer's decoder fails.
    pub fn decode_all(&self, ids: &[u32]) -> Result<String> {
        self.text_of(ids, false)
    }

    /// The id of a token, as the vocabulary spells it.
    pub fn id(&self, token: &str) -> Option<u32> {
        self.shared.pieces.token_to_id(token)
    }

    /// The token of an id, as the vocabulary spells it.
    pub fn token(&self, id: u32) -> Option<String> {
        self.shared.pieces.id_to_token(id)
    }

    /// The id of the special token with a name such as `eos_token` or `mask_token`.
    pub fn special_id(&self, name: &str) -> Option<u32> {
        self.id(self.shared.special.get(name)?)
    }

    /// What batches are padded with: `pad_token`, or else `eos_token`, or else 0.
    pub fn pad_id(&self) -> u32 {
        self.special_id("pad_token").or_else(|| self.special_id("eos_token")).unwrap_or(0)
    }

    /// How many tokens there are, the added ones included.
    pub fn vocab_size(&self) -> usize {
        self.shared.pieces.get_vocab_size(true)
    }

    /// The most tokens that the model reads, if its `model_max_length` says.
    pub fn max_length(&self) -> Option<usize> {
        self.shared.max_length
    }

    /// The name and text of each special token that has a name.
    pub(crate) fn special_tokens(&self) -> impl Iterator<Item = (&str, &str)> {
        self.shared.special.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// The text of each token that is matched whole, and whether it is special.
    pub(crate) fn added_tokens(&self) -> impl Iterator<Item = (&str, bool)> {
        let tokens = self.shared.pieces.get_added_vocabulary().get_added_tokens_decoder().values();
        tokens.map(|token| (token.content.as_str(), token.special))
    }

    fn room_for_text(&self, max_length: usize, is_pair: bool) -> Result<usize> {
        let special = self.shared.framing.added_tokens(is_pair);
        ensure!(
            max_length > special,
            Value,
            "{max_length} tokens leave no room for text beside {special} special ones"
        );
        Ok(max_length - special)
    }

    fn text_of(&self, ids: &[u32], skip_special: bool) -> Result<String> {
        let text = self.shared.pieces.decode(ids, skip_special).context("cannot decode the tokens")?;
        Ok(match self.shared.tidying {
            Tidying::None => text,
            Tidying::WordEnds => text.replace("</w>", " ").trim().to_owned(),
            Tidying::Punctuation => [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"]
                .iter()
                .fold(text, |text, spaced| text.replace(spaced, spaced.trim())),
        })
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Tokenizer")
            .field("special", &self.shared.special)
            .field("truncation", &self.truncation)
            .field("padding_side", &self.padding_side)
            .finish_non_exhaustive()
    }
}
