//! Tokenizers in the metadata of GGUF files.

mod ends;
mod read;
mod scores;
mod splitting;
mod write;

pub(super) use read::read;

const SECTION: &str = "tokenizer.ggml";

/// What SentencePiece writes for a space.
const MARK: &str = "▁";

/// The name of each special token here, and the key of its id.
const SPECIAL_KEYS: [(&str, &str); 7] = [
    ("bos_token", "bos_token_id"),
    ("eos_token", "eos_token_id"),
    ("unk_token", "unknown_token_id"),
    // The format spells it so.
    ("sep_token", "seperator_token_id"),
    ("pad_token", "padding_token_id"),
    ("cls_token", "cls_token_id"),
    ("mask_token", "mask_token_id"),
];

/// A token's type, by the number that files have for it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Normal = 1,
    Unknown,
    /// It is matched whole, and left out of decoded text.
    Control,
    /// It is matched whole.
    UserDefined,
    /// It only fills a row of the embedding.
    Unused,
    Byte,
}
