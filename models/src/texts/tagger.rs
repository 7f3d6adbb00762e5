//! From a text to a label for each word.

use super::{in_batches, limit, tokenizer};
use crate::axes::Label;
use crate::{BertTagger, Encoding, Labels, Pretrained, Repository, Tokenizer};
use crate::{encoder::BATCH_SIZE, error::ensure};
use dimwise::{Result, prelude::*};
use std::{num::NonZeroUsize, ops::Range};

/// Labels the words of a text, and finds the entities that they name.
#[derive(Clone, Debug)]
#[doc(alias = "ner")]
pub struct Tagger<Dev: Device = Cpu> {
    /// The model, with its labels.
    pub model: BertTagger<Dev>,
    /// What prepares its input.
    pub tokenizer: Tokenizer,
    /// How many rows the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
}

/// A word or an entity, with its label.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tag {
    /// Where it is, in bytes, so that `&text[tag.span]` is the word.
    pub span: Range<usize>,
    /// Its label, such as `B-PER` for a word or `PER` for an entity.
    pub label: String,
    /// That label's chance. An entity has the mean of its words'.
    pub score: f32,
}

impl<Dev: Device> Tagger<Dev> {
    /// As [`BertTagger::with_new_head`], with the repository's tokenizer.
    ///
    /// # Errors
    /// As for that and [`Tokenizer::load`].
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let model = BertTagger::with_new_head(repository, labels, rng, device)?;
        Ok(Tagger { model, tokenizer: tokenizer(repository)?, batch_size: BATCH_SIZE })
    }

    /// Each word, with the best label of its first token. A long text is read in windows that overlap.
    ///
    /// # Errors
    /// If the tokenizer does not fit the model.
    pub fn tag(&self, text: &str) -> Result<Vec<Tag>> {
        Ok(self.tag_all(&[text])?.concat())
    }

    /// The runs of words that name one thing, as [`Tag::entities`] finds them.
    ///
    /// # Errors
    /// As for [`Tagger::tag`].
    pub fn entities(&self, text: &str) -> Result<Vec<Tag>> {
        Ok(Tag::entities(&self.tag(text)?))
    }

    /// As [`Tagger::tag`], for many texts in batches.
    ///
    /// # Errors
    /// As for [`Tagger::tag`].
    pub fn tag_all(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<Tag>>> {
        let encodings = texts.iter().map(|text| self.tokenizer.encode(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let (limit, mut rows, mut trusted) = (limit(&self.tokenizer, self.model.encoder()), Vec::new(), Vec::new());
        for (number, encoding) in encodings.iter().enumerate() {
            for (row, places) in windows(encoding, limit)? {
                rows.push(row);
                trusted.push((number, places));
            }
        }
        let (batches, places) =
            in_batches(rows, (&self.tokenizer, self.batch_size, &self.model.encoder().device()), |batch| {
                let (scores, labels) = self.model.logits(batch)?.softmax(Label).max(Label);
                let best =
                    Vec::from_iter(labels.to_vec::<i64>()?.into_iter().zip(scores.to_dtype(F32).to_vec::<f32>()?));
                Ok(Vec::from_iter(best.chunks(batch.ids.size(Last)).map(<[_]>::to_vec)))
            })?;

        let (rows, mut best) = (batches.concat(), vec![Vec::new(); texts.len()]);
        for ((number, tokens), place) in trusted.into_iter().zip(places) {
            best[number].extend_from_slice(&rows[place][tokens]);
        }
        let tagged = texts.iter().zip(&encodings).zip(best);
        tagged.map(|((text, encoding), best)| self.words(text.as_ref(), encoding, &best)).collect()
    }

    /// `best` has a label and a score for each token of the encoding's [`body`].
    fn words(&self, text: &str, encoding: &Encoding, best: &[(i64, f32)]) -> Result<Vec<Tag>> {
        let (tokens, names) = (Vec::from_iter(body(encoding).zip(best)), self.model.labels.names());
        let mut tags = Vec::new();
        for word in tokens.chunk_by(|(one, _), (next, _)| encoding.words[*one] == encoding.words[*next]) {
            let ((first, &(label, score)), (last, _)) = (word[0], word[word.len() - 1]);
            ensure!(
                (label as usize) < names.len(),
                Shape,
                "the model has more outputs than its {} labels",
                names.len()
            );
            // Some tokenizers count the space before a word as part of it.
            let (start, end) = (encoding.offsets[first].start, encoding.offsets[last].end);
            let length = text.get(start..end).map_or(0, |word| word.trim_start().len());
            if length > 0 {
                tags.push(Tag { span: end - length..end, label: names[label as usize].clone(), score });
            }
        }
        Ok(tags)
    }
}

impl<Dev: Device> Pretrained<Dev> for Tagger<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let model = BertTagger::load(repository, device)?;
        Ok(Tagger { model, tokenizer: tokenizer(repository)?, batch_size: BATCH_SIZE })
    }
}

impl Tag {
    /// Joins neighbouring words of one kind, and leaves out those labelled `O`. It reads BIO, BIOES and BILOU.
    pub fn entities(words: &[Tag]) -> Vec<Tag> {
        let runs = words.chunk_by(|one, next| {
            let ((place, kind), (next_place, next_kind)) = (one.parts(), next.parts());
            kind == next_kind && matches!((place, next_place), ("B" | "I", "I" | "E" | "L"))
        });
        let entity = |run: &[Tag]| Tag {
            span: run[0].span.start..run[run.len() - 1].span.end,
            label: run[0].parts().1.to_owned(),
            score: run.iter().map(|word| word.score).sum::<f32>() / run.len() as f32,
        };
        runs.filter(|run| run[0].label != "O").map(entity).collect()
    }

    /// The word's place in its entity, and the entity's kind.
    fn parts(&self) -> (&str, &str) {
        match self.label.split_once('-') {
            Some(parts @ ("B" | "I" | "E" | "L" | "S" | "U", _)) => parts,
            _ => ("I", &self.label),
        }
    }
}

/// The tokens that come from the text, between those that the tokenizer puts around it.
fn body(encoding: &Encoding) -> Range<usize> {
    let first = encoding.words.iter().position(Option::is_some);
    first.zip(encoding.words.iter().rposition(Option::is_some)).map_or(0..0, |(first, last)| first..last + 1)
}

/// Rows of at most `limit` tokens. Each comes with the places in it that see enough on both sides to be trusted, and
/// together those are the whole [`body`].
fn windows(encoding: &Encoding, limit: usize) -> Result<Vec<(Encoding, Range<usize>)>> {
    let (body, ids) = (body(encoding), &encoding.ids);
    let room = limit.saturating_sub(ids.len() - body.len());
    ensure!(room > 0, Value, "a limit of {limit} tokens leaves no room for a text");
    let (margin, mut done, mut windows) = (room / 8, body.start, Vec::new());
    while done < body.end {
        let start = done.saturating_sub(margin).max(body.start);
        let end = body.end.min(start + room);
        let (trusted, shift) = (if end == body.end { end } else { end - margin }, start - body.start);
        let row = [&ids[..body.start], &ids[start..end], &ids[body.end..]].concat();
        windows.push((Encoding::from(row), done - shift..trusted - shift));
        done = trusted;
    }
    Ok(windows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_trust_each_token_once() {
        for (length, limit) in (0..70).flat_map(|length| [3, 4, 10, 20].map(|limit| (length, limit))) {
            let mut encoding = Encoding::from(Vec::from_iter(0..length + 2));
            encoding.words = (0..length + 2).map(|place| (1..=length).contains(&place).then_some(place)).collect();
            let mut trusted = Vec::new();
            for (row, places) in windows(&encoding, limit).unwrap() {
                assert!(row.ids.len() <= limit && row.ids[0] == 0 && row.ids.last() == Some(&(length + 1)));
                trusted.extend_from_slice(&row.ids[places]);
            }
            assert_eq!(trusted, Vec::from_iter(1..=length), "{length} tokens in rows of {limit}");
        }
    }

    #[test]
    fn entities_follow_each_scheme() {
        let labels = ["B-PER", "I-PER", "B-PER", "O", "I-LOC", "E-LOC", "I-LOC", "S-LOC", "X-RAY", "X-RAY"];
        let word =
            |(place, label): (usize, &str)| Tag { span: place..place + 1, label: label.into(), score: place as f32 };
        let entities = Tag::entities(&Vec::from_iter(labels.into_iter().enumerate().map(word)));
        let found = Vec::from_iter(entities.iter().map(|it| (it.span.clone(), it.label.as_str(), it.score)));
        let people = [(0..2, "PER", 0.5), (2..3, "PER", 2.0)];
        let others = [(4..6, "LOC", 4.5), (6..7, "LOC", 6.0), (7..8, "LOC", 7.0), (8..10, "X-RAY", 8.5)];
        assert_eq!(found, [&people[..], &others].concat());
    }
}
