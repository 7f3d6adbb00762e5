//! Files as people save them, and damaged ones. The comparisons with transformers are in `tests/parity`.

use super::*;
use crate::axes::Token;
use dimwise::Cpu;

const BERT: (&str, &str) = ("config.json", r#"{"model_type": "bert"}"#);
const GPT2: (&str, &str) = ("config.json", r#"{"model_type": "gpt2"}"#);
const WORDS: (&str, &str) = ("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ncat\n##s\nDog\n");
const PAIRS: (&str, &str) = ("vocab.json", r#"{"a": 0, "b": 1, "ab": 2}"#);

fn open(files: &[(&str, &str)]) -> Result<Tokenizer> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Tokenizer::open(&folder)
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let words = format!("\u{feff}{}", WORDS.1.replace('\n', "\r\n"));
    let tokenizer = open(&[BERT, ("vocab.txt", &words)]).unwrap();
    assert_eq!((tokenizer.encode("Cats").unwrap().ids, tokenizer.pad_id()), (vec![2, 5, 6, 3], 0));
    let tokenizer = open(&[GPT2, PAIRS, ("merges.txt", "\u{feff}#version: 0.2\r\na b\r\n\r\n")]).unwrap();
    assert_eq!(tokenizer.encode_plain("abb").unwrap(), [2, 1]);
}

#[test]
fn a_clone_keeps_its_own_settings() {
    let cased = open(&[BERT, WORDS, ("tokenizer_config.json", r#"{"do_lower_case": false}"#)]).unwrap();
    let changed = cased.clone().lowercased().unwrap().truncated(4).unwrap().padded_on(Side::Left);
    let ids = |tokenizer: &Tokenizer| tokenizer.batch(["Cat Dog cat", "cat"], Token, &Cpu).unwrap().ids.to_vec::<u32>();
    assert_eq!(ids(&changed).unwrap(), [2, 5, 1, 3, 0, 2, 5, 3]);
    assert_eq!(ids(&cased).unwrap(), [2, 1, 7, 5, 3, 2, 5, 3, 0, 0]);
}

#[test]
fn what_cannot_be_encoded_is_an_error() {
    let tokenizer = open(&[BERT, WORDS]).unwrap();
    let messages = [
        tokenizer.clone().truncated(2).unwrap_err(),
        tokenizer.clone().truncated(3).unwrap().encode(("cat", "cat")).unwrap_err(),
        tokenizer.batch([""; 0], Token, &Cpu).unwrap_err(),
        tokenizer.pad(vec![vec![5].into(), Encoding::default()], Token, &Cpu).unwrap_err(),
    ];
    let expected = [
        "2 tokens leave no room for text beside 2 special ones",
        "3 tokens leave no room for text beside 3 special ones",
        "a batch needs at least one text",
        "text 1 of the batch has no tokens",
    ];
    assert_eq!(messages.map(|error| error.to_string()), expected);
}

#[test]
fn damaged_files_are_refused_by_name() {
    let with = |step: &str| format!(r#"{{"model": {{"type": "BPE", "vocab": {{"a": 0}}, "merges": []}}, {step}}}"#);
    let map = with(r#""normalizer": {"type": "Precompiled", "precompiled_charsmap": null}"#);
    let template = with(r#""post_processor": {"single": [{"SpecialToken": {"id": "<s>"}}]}"#);
    let settings = |json| [BERT, WORDS, ("tokenizer_config.json", json)];
    let cases: [(&[_], _); 12] = [
        (&[BERT], "has no tokenizer.json"),
        (&[WORDS], "no tokenizer_class or model_type"),
        (&[GPT2, WORDS], "vocab.txt holds a WordPiece vocabulary"),
        (&[GPT2, PAIRS], "no merges.txt"),
        (&[GPT2, PAIRS, ("merges.txt", "ab ab")], r#"the merge "ab ab" gives no token"#),
        (&[BERT, ("vocab.txt", "")], "cannot read vocab.txt: its vocabulary is empty"),
        (&[("tokenizer.json", "[]")], "cannot read tokenizer.json"),
        (&[("tokenizer.json", &map)], "cannot read tokenizer.json"),
        (&[("tokenizer.json", &template)], "uses <s>, but does not define it"),
        (&settings(r#"{"padding_side": "up"}"#), "tokenizer_config.json: padding_side"),
        (&settings(r#"{"cls_token": null}"#), "tokenizer_config.json: cls_token is missing"),
        (&settings(r#"{"do_lower_case": "no"}"#), "tokenizer_config.json: do_lower_case"),
    ];
    for (files, expected) in cases {
        let message = open(files).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
