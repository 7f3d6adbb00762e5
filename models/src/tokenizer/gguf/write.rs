//! From a tokenizer to a file's metadata. llama.cpp has a few fixed tokenizers, so this one must work as one of them.

use super::{Kind, MARK, SECTION, SPECIAL_KEYS, scores, splitting::Splitting};
use crate::error::{Context, ensure, error};
use crate::gguf::Draft;
use crate::tokenizer::class::{replace, step};
use crate::tokenizer::{Tokenizer, pairs::BytePairs};
use dimwise::Result;
use serde_json::{Value, json};
use std::collections::HashSet;
use tokenizers::{Encoding, ModelWrapper, PostProcessor, Token};

/// The score of a token that no merge makes.
const LOWEST_SCORE: f32 = -1e9;

impl Tokenizer {
    /// Writes a token for each of the `rows` of a model's embedding.
    pub(crate) fn write_gguf(&self, rows: usize, draft: &mut Draft) -> Result<()> {
        let pieces = &self.shared.pieces;
        let ModelWrapper::BPE(model) = pieces.get_model() else {
            return Err(error!(Value, "only a tokenizer of byte pairs (BPE) can be written, and this is another kind"));
        };
        let affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
        let has_affix = affixes.into_iter().flatten().any(|affix| !affix.is_empty());
        ensure!(
            !has_affix,
            Value,
            "GGUF has no place for a tokenizer's continuing_subword_prefix or end_of_word_suffix"
        );
        ensure!(!pieces.get_encode_special_tokens(), Value, "GGUF has no place for split_special_tokens");
        let saved = serde_json::to_string(model).and_then(|text| serde_json::from_str::<BytePairs>(&text));
        let pairs = saved.context("cannot list the tokenizer's merges")?;

        let (normalizer, splitter) = (json!(pieces.get_normalizer()), json!(pieces.get_pre_tokenizer()));
        let (normalizers, splitters) = (steps(&normalizer, "normalizers"), steps(&splitter, "pretokenizers"));
        let unknown = || {
            let steps = format!("the normalizer {normalizer} and the pre_tokenizer {splitter}");
            error!(Value, "no tokenizer that GGUF has a name for works as this one does, with {steps}")
        };
        let (mut tokens, mut kinds) = self.listed(rows)?;
        draft.section(SECTION);
        if splitters.iter().any(|step| step["type"] == "ByteLevel") {
            let splitting = Splitting::like(&splitters, model.ignore_merges);
            let splitting =
                splitting.filter(|_| normalizers.iter().all(|&own| *own == step("NFC"))).ok_or_else(unknown)?;
            let lines =
                pairs.merges.iter().filter_map(|merge| merge.parts()).map(|(left, right)| format!("{left} {right}"));
            draft.set("model", "gpt2").set("pre", splitting.names[0]).set("merges", Vec::from_iter(lines));
            draft.set("normalizer.nfc", !normalizers.is_empty());
        } else {
            let spacing = spacing(&normalizers, &splitters).filter(|_| model.byte_fallback && !model.ignore_merges);
            let (is_spaced, scheme) = spacing.ok_or_else(unknown)?;
            draft.set("model", "llama").set("pre", "default").set("add_space_prefix", is_spaced);
            if let Some(scheme) = scheme {
                draft.set("metaspace.prepend_scheme", scheme);
            }
            draft.set("scores", self.scored(&mut tokens, &mut kinds, &pairs)?);
        }
        draft.set("tokens", tokens).set("token_type", Vec::from_iter(kinds.into_iter().map(|kind| kind as i32)));
        for (name, key) in SPECIAL_KEYS {
            if let Some(id) = self.special_id(name).filter(|&id| (id as usize) < rows) {
                draft.set(key, id);
            }
        }
        self.write_framing(draft)
    }

    /// The text and the kind of each id. Added tokens that the model has no row for are left out.
    fn listed(&self, rows: usize) -> Result<(Vec<String>, Vec<Kind>)> {
        let size = self.shared.pieces.get_vocab_size(false);
        ensure!(size <= rows, Value, "the tokenizer has {size} tokens, and the model only {rows}");
        let added = self.shared.pieces.get_added_vocabulary().get_added_tokens_decoder();
        let entry = |id: u32| {
            let filler = format!("[PAD{id}]");
            let text = self.token(id).unwrap_or_else(|| filler.clone());
            let kind = match added.get(&id) {
                Some(token) if token.lstrip || token.rstrip || token.single_word => {
                    return Err(error!(Value, "GGUF has no place for the lstrip, rstrip or single_word of {text:?}"));
                }
                Some(token) if token.special => Kind::Control,
                Some(_) => Kind::UserDefined,
                None if text == filler => Kind::Unused,
                None => Kind::Normal,
            };
            Ok((text, kind))
        };
        (0..rows as u32).map(entry).collect()
    }

    /// Scores that have SentencePiece make the same merges. It also mends the tokens that SentencePiece has otherwise.
    fn scored(&self, tokens: &mut [String], kinds: &mut [Kind], pairs: &BytePairs) -> Result<Vec<f32>> {
        let mut scores = vec![LOWEST_SCORE; tokens.len()];
        let mut merges = HashSet::new();
        for (rank, (left, right)) in pairs.merges.iter().filter_map(|merge| merge.parts()).enumerate() {
            let Some(&id) = pairs.vocab.get(&format!("{left}{right}")) else { continue };
            merges.insert((id, left.len() as u32));
            if let Some(score) = scores.get_mut(id as usize) {
                *score = score.max(-(rank as f32));
            }
        }
        let bytes = Vec::from_iter((0..=u8::MAX).map(|byte| self.id(&format!("<0x{byte:02X}>"))));
        for (id, (token, kind)) in tokens.iter_mut().zip(&mut *kinds).enumerate() {
            match *kind {
                _ if bytes.contains(&Some(id as u32)) => *kind = Kind::Byte,
                Kind::Control if self.special_id("unk_token") == Some(id as u32) => *kind = Kind::Unknown,
                // llama.cpp matches and prints an added token as it is spelled, marks and all.
                Kind::UserDefined if token.contains(MARK) && scores[id] > LOWEST_SCORE => *kind = Kind::Normal,
                Kind::UserDefined => *token = token.replace(MARK, " "),
                _ => {}
            }
        }

        let texts = Vec::from_iter(tokens.iter().map(String::as_str));
        let splits = scores::splits(&texts, kinds, &pairs.vocab).context("the tokenizer")?;
        if let Some(&(id, first)) = splits.iter().find(|split| !merges.contains(split)) {
            let (left, right) = texts[id as usize].split_at(first as usize);
            return Err(error!(
                Value,
                "the tokenizer does not merge {left:?} and {right:?}, but in GGUF any two tokens merge that spell a third"
            ));
        }
        Ok(scores)
    }

    fn write_framing(&self, draft: &mut Draft) -> Result<()> {
        const TEXT: u32 = u32::MAX;
        let text = Encoding::from_tokens(vec![Token::new(TEXT, String::new(), (0, 0))], 0);
        let framed = self.shared.framing.process(text, None, true).context("cannot apply the post_processor")?;
        let mut around = framed.get_ids().split(|&id| id == TEXT);
        for (key, name, side) in [("add_bos_token", "bos_token", "before"), ("add_eos_token", "eos_token", "after")] {
            let ids = around.next().unwrap_or_default();
            let is_known = ids.is_empty() || ids == self.special_id(name).as_slice();
            ensure!(is_known, Value, "the tokenizer puts {ids:?} {side} a text, where GGUF can put only the {name}");
            draft.set(key, !ids.is_empty());
        }
        Ok(())
    }
}

/// The steps that a normalizer or a pre-tokenizer is made of. A sequence has them under `key`.
fn steps<'a>(whole: &'a Value, key: &str) -> Vec<&'a Value> {
    match whole[key].as_array() {
        Some(parts) => parts.iter().flat_map(|part| steps(part, key)).collect(),
        None => Vec::from_iter(Some(whole).filter(|step| !step.is_null())),
    }
}

/// If these steps do no more than mark spaces: whether they put one first, and any scheme that says where.
fn spacing<'a>(normalizers: &[&Value], splitters: &[&'a Value]) -> Option<(bool, Option<&'a str>)> {
    let (marking, prefix) = (replace(json!({ "String": " " }), MARK), json!({ "type": "Prepend", "prepend": MARK }));
    // Gemma splits at spaces once there are none left.
    let is_idle =
        |step: &&Value| step["type"] == "Split" && step["pattern"]["String"] == " " && step["invert"] == false;
    match (normalizers, splitters) {
        ([only], _) if **only == marking && splitters.iter().all(is_idle) => Some((false, None)),
        ([first, second], []) if **first == prefix && **second == marking => Some((true, None)),
        ([], [marks]) if marks["type"] == "Metaspace" && marks["replacement"] == MARK && marks["split"] == false => {
            let scheme = marks["prepend_scheme"].as_str().filter(|&scheme| scheme != "never");
            Some((scheme.is_some(), scheme))
        }
        _ => None,
    }
}
