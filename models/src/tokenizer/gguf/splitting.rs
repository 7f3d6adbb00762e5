//! The ways to split text into words before byte pairs are merged, which `tokenizer.ggml.pre` names.

use crate::tokenizer::class::{QWEN_WORDS, bytes, split};
use serde_json::{Value, json};

/// What the step `ByteLevel` splits by.
const GPT2_WORDS: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN35_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const SEED_WORDS: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1}| ?[^\s\p{L}\p{N}\r\n]+|\s*[\r\n]+|\s+(?!\S)|\s+";
const TEKKEN_WORDS: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|",
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
const GPT4O_WORDS: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
const DEEPSEEK3_WORDS: &str = concat!(
    r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|"##,
    "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
);
const BLOOM_WORDS: &str = r" ?[^(\s|.,!?…。，、।۔،)]+";
const DIGIT: &str = r"\p{N}";
const DIGITS: &str = r"\p{N}+";
const THREE_DIGITS: &str = "[0-9][0-9][0-9]";

pub(super) struct Splitting {
    /// The first is the one that is written.
    pub names: &'static [&'static str],
    /// Each cuts the pieces that the earlier ones left.
    patterns: &'static [&'static str],
    /// Whether a word that is in the vocabulary is that token, whatever the merges say. The same ones start a text with
    /// the `bos_token` unless the file says otherwise.
    pub takes_whole_words: bool,
}

const fn merging(names: &'static [&'static str], patterns: &'static [&'static str]) -> Splitting {
    Splitting { names, patterns, takes_whole_words: false }
}

const ALL: [Splitting; 15] = [
    merging(&["gpt-2", "phi-2", "gigachat", "a.x-4.0", "mellum", "mpt", "olmo", "jais", "trillion"], &[GPT2_WORDS]),
    merging(&["smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b"], &[DIGIT, GPT2_WORDS]),
    Splitting {
        takes_whole_words: true,
        ..merging(&["llama-bpe", "llama3", "llama-v3", "falcon3", "midm-2.0"], &[LLAMA3_WORDS])
    },
    merging(&["dbrx", "smaug-bpe"], &[LLAMA3_WORDS]),
    merging(&["qwen2", "deepseek-r1-qwen", "megrez", "kormo", "stablelm2"], &[QWEN_WORDS]),
    merging(&["qwen35"], &[QWEN35_WORDS]),
    Splitting { takes_whole_words: true, ..merging(&["tekken", "pixtral"], &[TEKKEN_WORDS]) },
    merging(&["gpt-4o", "llama4", "kanana2"], &[GPT4O_WORDS]),
    merging(&["seed-coder"], &[SEED_WORDS]),
    merging(
        &["deepseek-v3"],
        &[r"\p{N}{1,3}", "[\u{4e00}-\u{9fa5}\u{3040}-\u{309f}\u{30a0}-\u{30ff}]+", DEEPSEEK3_WORDS],
    ),
    merging(
        &["deepseek-coder"],
        &["[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", "[\u{4e00}-\u{9fa5}\u{800}-\u{4e00}\u{ac00}-\u{d7ff}]+", DIGIT],
    ),
    merging(&["falcon"], &[r"[\p{P}$+<=>^~|`]+", GPT2_WORDS, THREE_DIGITS]),
    merging(&["bloom", "poro-chat", "gpt3-finnish"], &[BLOOM_WORDS]),
    merging(&["viking"], &[BLOOM_WORDS, DIGIT]),
    merging(&["default"], &[r"[\p{P}$+<=>^~|]+", GPT2_WORDS, DIGITS, THREE_DIGITS]),
];

impl Splitting {
    pub fn named(name: &str) -> Option<&'static Splitting> {
        ALL.iter().find(|splitting| splitting.names.contains(&name))
    }

    /// The one that does what these steps of a `pre_tokenizer` do.
    pub fn like(steps: &[&Value], takes_whole_words: bool) -> Option<&'static Splitting> {
        let (last, earlier) = steps.split_last()?;
        if last["type"] != "ByteLevel" || last["add_prefix_space"] == true {
            return None;
        }
        let mut patterns: Vec<&str> = earlier.iter().map(|step| pattern(step)).collect::<Option<_>>()?;
        patterns.extend((last["use_regex"] == true).then_some(GPT2_WORDS));
        ALL.iter().find(|known| known.patterns == patterns && known.takes_whole_words == takes_whole_words)
    }

    /// As a `tokenizer.json` has it.
    pub fn pre_tokenizer(&self) -> Value {
        let earlier = self.patterns.strip_suffix(&[GPT2_WORDS]);
        let step = |&pattern: &&str| match pattern {
            DIGIT => json!({ "type": "Digits", "individual_digits": true }),
            _ => split(json!({ "Regex": pattern }), "Isolated", false),
        };
        let steps = earlier.unwrap_or(self.patterns).iter().map(step).chain([bytes(false, earlier.is_some())]);
        json!({ "type": "Sequence", "pretokenizers": Vec::from_iter(steps) })
    }
}

fn pattern(step: &Value) -> Option<&str> {
    if step["type"] == "Digits" {
        return Some(if step["individual_digits"] == true { DIGIT } else { DIGITS });
    }
    let pattern = step["pattern"]["Regex"].as_str()?;
    // These match all of any text, so keeping only their matches drops nothing.
    let keeps_all = step["behavior"] == "Removed" && step["invert"] == true && pattern.ends_with(r"|\s+(?!\S)|\s+");
    (step["behavior"] == "Isolated" || keeps_all).then_some(pattern)
}
