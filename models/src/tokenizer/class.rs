//! transformers' tokenizer classes. Each keeps only the vocabulary of `tokenizer.json`, and makes the other steps from
//! the settings, so the file alone would give other ids.

use super::special::SpecialTokens;
use crate::Config;
use dimwise::Result;
use serde_json::{Value, json};

pub(super) const QWEN_WORDS: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const CLIP_WORDS: &str = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Takes `tokenizer.json` as it is. So does any class that is not named here.
    Plain,
    Bert,
    DistilBert,
    MpNet,
    Roberta,
    XlmRoberta,
    T5,
    Gpt2,
    GptNeoX,
    Qwen2,
    Whisper,
    Clip,
    Llama,
    Gemma,
}

use Class::*;

impl Class {
    /// The class that `AutoTokenizer` takes, from `tokenizer_config.json` and `config.json`.
    pub(super) fn choose(settings: &Config, model: &Config, is_byte_level: bool) -> Result<Class> {
        let model_type: String = model.optional("model_type")?.unwrap_or_default();
        let usual = match model_type.as_str() {
            "bert" | "distilbert" | "electra" => Some(Bert),
            "mpnet" => Some(MpNet),
            "roberta" | "bart" => Some(Roberta),
            "xlm-roberta" => Some(XlmRoberta),
            "t5" | "mt5" => Some(T5),
            "gpt2" => Some(Gpt2),
            "gpt_neox" | "olmoe" => Some(GptNeoX),
            "qwen2" | "qwen2_moe" | "qwen3" | "qwen3_moe" => Some(Qwen2),
            "whisper" => Some(Whisper),
            "clip" => Some(Clip),
            "gemma" | "gemma2" | "gemma3" | "gemma3_text" => Some(Gemma),
            "mistral" | "mixtral" | "granite" | "granitemoe" | "olmo2" | "phi3" | "modernbert" => Some(Plain),
            _ => None,
        };
        let named = settings.optional::<String>("tokenizer_class")?.or(model.optional("tokenizer_class")?);
        Ok(match (named.as_deref().map(Class::named), usual) {
            // Many such models name the wrong class.
            (_, Some(usual)) if usual == Plain || model_type == "qwen2" => usual,
            (Some(Llama), _) if is_byte_level => Plain,
            (named, usual) => named.or(usual).unwrap_or(Plain),
        })
    }

    fn named(name: &str) -> Class {
        match name.trim_end_matches("Fast").trim_end_matches("Tokenizer") {
            "Bert" | "Electra" => Bert,
            "DistilBert" => DistilBert,
            "MPNet" => MpNet,
            "Roberta" | "Bart" => Roberta,
            "XLMRoberta" => XlmRoberta,
            "T5" | "MT5" => T5,
            "GPT2" => Gpt2,
            "GPTNeoX" => GptNeoX,
            "Qwen2" => Qwen2,
            "Whisper" => Whisper,
            "CLIP" => Clip,
            "Llama" => Llama,
            "Gemma" => Gemma,
            _ => Plain,
        }
    }

    /// What stands for each of [`super::special::NAMES`] that the settings leave out. An empty text is none.
    pub(super) fn default_tokens(self) -> [&'static str; 7] {
        const END: &str = "<|endoftext|>";
        match self {
            Plain => [""; 7],
            Bert | DistilBert => ["", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"],
            MpNet => ["<s>", "</s>", "[UNK]", "</s>", "<pad>", "<s>", "<mask>"],
            Roberta | XlmRoberta => ["<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"],
            T5 => ["", "</s>", "<unk>", "", "<pad>", "", ""],
            Gpt2 | Whisper => [END, END, END, "", "", "", ""],
            GptNeoX => [END, END, END, "", "<|padding|>", "", ""],
            Qwen2 => ["", END, END, "", END, "", ""],
            Clip => ["<|startoftext|>", END, END, "", END, "", ""],
            Llama => ["<s>", "</s>", "<unk>", "", "", "", ""],
            Gemma => ["<bos>", "<eos>", "<unk>", "", "<pad>", "", "<mask>"],
        }
    }

    /// The kind of vocabulary that it needs, as `tokenizer.json` names it.
    pub(super) fn model(self) -> Option<&'static str> {
        match self {
            Plain => None,
            Bert | DistilBert | MpNet => Some("WordPiece"),
            XlmRoberta | T5 => Some("Unigram"),
            Roberta | Gpt2 | GptNeoX | Qwen2 | Whisper | Clip | Llama | Gemma => Some("BPE"),
        }
    }

    /// A `tokenizer.json` with the vocabulary of `file`, and this class's own steps around it.
    pub(super) fn rebuild(self, mut file: Value, settings: &Config, special: &SpecialTokens) -> Result<Value> {
        let prefix_space = |default| settings.optional("add_prefix_space").map(|set| set.unwrap_or(default));
        let unknown = special.text("unk_token");

        let (mut model, normalizer, pre_tokenizer, decoder) = match self {
            Plain => return Ok(file),
            Bert | DistilBert | MpNet => (
                json!({ "unk_token": unknown, "continuing_subword_prefix": "##", "max_input_chars_per_word": 100 }),
                json!({
                    "type": "BertNormalizer",
                    "clean_text": true,
                    "handle_chinese_chars": settings.get("tokenize_chinese_chars", true)?,
                    "strip_accents": settings.optional::<bool>("strip_accents")?,
                    "lowercase": settings.get("do_lower_case", true)?,
                }),
                step("BertPreTokenizer"),
                json!({ "type": "WordPiece", "prefix": "##", "cleanup": true }),
            ),
            XlmRoberta | T5 => {
                let marks = marks(if self == T5 || prefix_space(true)? { "always" } else { "never" }, true);
                let character_map = super::vocabulary::character_map(&file).cloned().unwrap_or_default();
                let model = json!({ "unk_id": if self == T5 { 2 } else { 3 } });
                (model, character_map, both(step("WhitespaceSplit"), marks.clone()), marks)
            }
            Roberta | Gpt2 | Whisper => (json!({}), Value::Null, bytes(prefix_space(false)?, true), bytes(true, true)),
            GptNeoX => (json!({}), step("NFC"), bytes(prefix_space(false)?, true), bytes(true, true)),
            Qwen2 => {
                let words = split(json!({ "Regex": QWEN_WORDS }), "Isolated", false);
                (json!({}), step("NFC"), both(words, bytes(prefix_space(false)?, false)), bytes(true, true))
            }
            Clip => {
                let normalizers = [step("NFC"), replace(json!({ "Regex": r"\s+" }), " "), step("Lowercase")];
                (
                    json!({ "unk_token": unknown, "end_of_word_suffix": "</w>" }),
                    json!({ "type": "Sequence", "normalizers": normalizers }),
                    both(split(json!({ "Regex": CLIP_WORDS }), "Removed", true), bytes(false, true)),
                    bytes(true, true),
                )
            }
            Llama => {
                let spaced: bool = prefix_space(true)?;
                let after_special_tokens = settings.optional("legacy")?.unwrap_or(false);
                let scheme = match (spaced, after_special_tokens) {
                    (false, _) => "never",
                    (true, false) => "first",
                    (true, true) => "always",
                };
                (
                    json!({ "fuse_unk": true, "byte_fallback": true }),
                    Value::Null,
                    marks(scheme, false),
                    unmarked(spaced),
                )
            }
            Gemma => (
                json!({ "unk_token": unknown, "fuse_unk": true, "byte_fallback": true }),
                replace(json!({ "String": " " }), "▁"),
                split(json!({ "String": " " }), "MergedWithPrevious", false),
                unmarked(false),
            ),
        };
        model["type"] = self.model().into();
        model["vocab"] = file["model"]["vocab"].take();
        if self.model() == Some("BPE") {
            model["merges"] = file["model"]["merges"].take();
        }
        let mut rebuilt = json!({ "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": decoder });
        rebuilt["model"] = model;
        Ok(rebuilt)
    }
}

pub(super) fn step(kind: &str) -> Value {
    json!({ "type": kind })
}

/// Spells bytes as characters, after splitting into words as GPT-2 does if `use_regex`.
pub(super) fn bytes(add_prefix_space: bool, use_regex: bool) -> Value {
    json!({ "type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": true, "use_regex": use_regex })
}

/// Turns spaces into SentencePiece's mark. `scheme` says where one is put first.
pub(super) fn marks(scheme: &str, split: bool) -> Value {
    json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split })
}

/// Turns marks and byte tokens back into text, less its first space if `strip`.
pub(super) fn unmarked(strip: bool) -> Value {
    let mut steps = vec![replace(json!({ "String": "▁" }), " "), step("ByteFallback"), step("Fuse")];
    steps.extend(strip.then(|| json!({ "type": "Strip", "content": " ", "start": 1, "stop": 0 })));
    json!({ "type": "Sequence", "decoders": steps })
}

pub(super) fn split(pattern: Value, behavior: &str, invert: bool) -> Value {
    json!({ "type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert })
}

pub(super) fn replace(pattern: Value, content: &str) -> Value {
    json!({ "type": "Replace", "pattern": pattern, "content": content })
}

fn both(first: Value, second: Value) -> Value {
    json!({ "type": "Sequence", "pretokenizers": [first, second] })
}
