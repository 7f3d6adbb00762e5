//! From a file's metadata to a tokenizer.

use super::{Kind, MARK, SECTION, SPECIAL_KEYS, ends::ENDS, scores, splitting::Splitting};
use crate::error::{Context, error};
use crate::tokenizer::class::{bytes, marks, replace, step, unmarked};
use crate::tokenizer::pairs::{BytePairs, Merge};
use crate::tokenizer::{Shared, Side, Tidying, Tokenizer, read::template, vocabulary};
use crate::{Config, gguf::Gguf};
use dimwise::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};
use tokenizers::models::bpe::Vocab;
use tokenizers::{AddedToken, PostProcessorWrapper};

/// What the two kinds of vocabulary differ in.
struct Recipe {
    /// A `tokenizer.json` with an empty vocabulary.
    steps: Value,
    merges: Vec<Merge>,
    usually_adds_bos: bool,
}

pub(in crate::tokenizer) fn read(file: &Gguf) -> Result<Tokenizer> {
    let settings = &file.settings(SECTION);
    let has_scores = match settings.get("model", "none".to_owned())?.as_str() {
        "gpt2" => false,
        "llama" => true,
        "none" | "no_vocab" => return Err(error!(Io, "{} holds no tokenizer", file.weights.path().display())),
        other => {
            let problem = format_args!("is {other:?}, but only \"gpt2\" and \"llama\" are implemented");
            return Err(settings.fault("model", problem));
        }
    };
    for key in ["remove_extra_whitespaces", "normalizer.lowercase", "normalizer.strip_accents"] {
        settings.only(key, false)?;
    }
    let tokens = file.strings("tokenizer.ggml.tokens")?.ok_or_else(|| settings.fault("tokens", "is missing"))?;
    let kinds = kinds(file, settings, &tokens)?;
    let ids = special_ids(settings, tokens.len(), has_scores)?;
    let special: BTreeMap<_, _> = ids.iter().map(|&(name, id)| (name.to_owned(), tokens[id].to_owned())).collect();

    // The tokens at the end that only fill the embedding are no part of the vocabulary.
    let is_used = |id: &usize| kinds[*id] != Kind::Unused || ids.iter().any(|(_, named)| named == id);
    let tokens = &tokens[..(0..tokens.len()).rfind(is_used).map_or(0, |last| last + 1)];
    let mut vocab = Vocab::with_capacity(tokens.len());
    for (token, id) in tokens.iter().zip(0..).filter(|(token, _)| !token.is_empty()) {
        if let Some(earlier) = vocab.insert((*token).to_owned(), id) {
            return Err(settings.fault("tokens", format_args!("has {token:?} as both {earlier} and {id}")));
        }
    }

    let Recipe { mut steps, merges, usually_adds_bos } =
        if has_scores { sentence_piece(file, settings, tokens, &kinds, &vocab)? } else { byte_level(file, settings)? };
    steps["model"]["unk_token"] = json!(special.get("unk_token").filter(|_| has_scores));
    let unreadable = format!("cannot read the tokenizer of {}", file.weights.path().display());
    let mut pieces = vocabulary::build(steps, Some(BytePairs { vocab, merges })).context(&unreadable)?;
    let whole =
        tokens.iter().zip(&kinds).filter(|(_, kind)| matches!(kind, Kind::Control | Kind::Unknown | Kind::UserDefined));
    let whole = whole.map(|(&token, &kind)| AddedToken::from(token, kind != Kind::UserDefined).normalized(false));
    pieces.add_tokens(whole).context(&unreadable)?;

    let wanted = |key, name, usual| Ok::<_, dimwise::Error>(if settings.get(key, usual)? { name } else { "" });
    let (bos, eos) =
        (wanted("add_bos_token", "bos_token", usually_adds_bos)?, wanted("add_eos_token", "eos_token", false)?);
    let single = format!("{bos} A {eos}");
    let framing = template(&single, &single, &format!("{bos} B {eos}"), &|name| {
        let found = ids.iter().find(|(known, _)| *known == name).map(|&(_, id)| (tokens[id].to_owned(), id as u32));
        found.ok_or_else(|| settings.fault(&format!("{name}_id"), "is missing, but each text needs it"))
    })?;
    let shared = Shared {
        pieces,
        framing: PostProcessorWrapper::deserialize(framing).context(&unreadable)?,
        special,
        max_length: None,
        truncation_side: Side::Right,
        has_type_ids: false,
        tidying: Tidying::None,
    };
    Ok(Tokenizer { shared: Arc::new(shared), truncation: None, padding_side: Side::Left })
}

fn byte_level(file: &Gguf, settings: &Config) -> Result<Recipe> {
    let name = settings.get("pre", "default".to_owned())?;
    let splitting = Splitting::named(&name)
        .ok_or_else(|| settings.fault("pre", format_args!("is {name:?}, which is not implemented")))?;
    // Qwen 2's own tokenizer composes accents, and llama.cpp's converter does not note that.
    let composes = settings.get("normalizer.nfc", matches!(name.as_str(), "qwen2" | "deepseek-r1-qwen"))?;
    let merges = file.strings("tokenizer.ggml.merges")?.ok_or_else(|| settings.fault("merges", "is missing"))?;
    let steps = json!({
        "normalizer": composes.then(|| step("NFC")),
        "pre_tokenizer": splitting.pre_tokenizer(),
        "model": { "type": "BPE", "vocab": {}, "merges": [], "ignore_merges": splitting.takes_whole_words },
        "decoder": bytes(true, true),
    });
    let merges = merges.into_iter().map(|line| Merge::Line(line.to_owned())).collect();
    Ok(Recipe { steps, merges, usually_adds_bos: splitting.takes_whole_words })
}

fn sentence_piece(file: &Gguf, settings: &Config, tokens: &[&str], kinds: &[Kind], vocab: &Vocab) -> Result<Recipe> {
    settings.only("normalizer.nfc", false)?;
    let scores = file.numbers("tokenizer.ggml.scores")?.unwrap_or_else(|| vec![0.0; tokens.len()]);
    if scores.len() < tokens.len() {
        return Err(settings.fault("scores", format_args!("has {} entries for {} tokens", scores.len(), tokens.len())));
    }
    let mut splits = scores::splits(tokens, kinds, vocab).map_err(|problem| settings.fault("tokens", problem))?;
    scores::rank(&mut splits, &scores);
    let merge = |(id, first): (u32, u32)| {
        let (left, right) = tokens[id as usize].split_at(first as usize);
        Merge::Pair(left.to_owned(), right.to_owned())
    };

    let (key, marking) = ("metaspace.prepend_scheme", replace(json!({ "String": " " }), MARK));
    let scheme = settings.optional::<String>(key)?;
    let is_spaced = settings.get("add_space_prefix", true)? && scheme.as_deref() != Some("never");
    let (normalizer, pre_tokenizer) = match scheme.as_deref() {
        _ if !is_spaced => (marking, Value::Null),
        Some(scheme @ ("first" | "always")) => (Value::Null, marks(scheme, false)),
        Some(other) => return Err(settings.fault(key, format_args!("is {other:?}, which is not implemented"))),
        None => (
            json!({ "type": "Sequence", "normalizers": [{ "type": "Prepend", "prepend": MARK }, marking] }),
            Value::Null,
        ),
    };
    let steps = json!({
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "model": { "type": "BPE", "vocab": {}, "merges": [], "byte_fallback": true, "fuse_unk": true },
        "decoder": unmarked(is_spaced),
    });
    Ok(Recipe { steps, merges: splits.into_iter().map(merge).collect(), usually_adds_bos: true })
}

fn kinds(file: &Gguf, settings: &Config, tokens: &[&str]) -> Result<Vec<Kind>> {
    let numbers =
        file.integers("tokenizer.ggml.token_type")?.unwrap_or_else(|| vec![Kind::Normal as i64; tokens.len()]);
    if numbers.len() < tokens.len() {
        let problem = format!("has {} entries for {} tokens", numbers.len(), tokens.len());
        return Err(settings.fault("token_type", problem));
    }
    let kind = |(token, number): (&&str, i64)| match number {
        // Many files give these the wrong type, and llama.cpp mends that too.
        _ if ENDS.contains(token) => Ok(Kind::Control),
        0 | 1 => Ok(Kind::Normal),
        2 => Ok(Kind::Unknown),
        3 => Ok(Kind::Control),
        4 => Ok(Kind::UserDefined),
        5 => Ok(Kind::Unused),
        6 => Ok(Kind::Byte),
        _ => Err(settings.fault("token_type", format_args!("has {number}, which is no type of token"))),
    };
    tokens.iter().zip(numbers).map(kind).collect()
}

/// The name and the id of each special token.
fn special_ids(settings: &Config, tokens: usize, has_scores: bool) -> Result<Vec<(&'static str, usize)>> {
    let usual = |name| ["unk_token", "bos_token", "eos_token"].iter().position(|known| *known == name);
    let mut ids = Vec::new();
    for (name, key) in SPECIAL_KEYS {
        let id = token_id(settings, key, tokens)?.map(|id| id as usize);
        let usual = usual(name).filter(|&id| has_scores && id < tokens && settings.raw(key).is_none());
        ids.extend(id.or(usual).map(|id| (name, id)));
    }
    Ok(ids)
}

/// The id under `key`. Files write -1 for none, signed or not.
pub(super) fn token_id(settings: &Config, key: &str, tokens: usize) -> Result<Option<u32>> {
    match settings.optional::<i64>(key)?.filter(|&id| id != -1 && id != i64::from(u32::MAX)) {
        Some(id) if !(0..tokens as i64).contains(&id) => {
            Err(settings.fault(key, format_args!("is {id}, but there are {tokens} tokens")))
        }
        id => Ok(id.map(|id| id as u32)),
    }
}
