//! Vocabularies and templates as editors and failed exports leave them.

use super::{Outcome, assert_says};
use dimwise::Result;
use dimwise_models::{Chat, ChatTemplate, Tokenizer};
use std::fs;

fn tokenizer(model_type: &str, files: [(&str, &str); 2]) -> Result<Tokenizer> {
    let (folder, config) = (tempfile::tempdir().unwrap(), format!(r#"{{"model_type": "{model_type}"}}"#));
    for (name, text) in files.into_iter().chain([("config.json", config.as_str())]) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Tokenizer::open(&folder)
}

fn pairs(merges: &str) -> Result<Tokenizer> {
    tokenizer("gpt2", [("vocab.json", r#"{"a": 0, "b": 1, "ab": 2}"#), ("merges.txt", merges)])
}

#[test]
fn line_ends_and_trailing_blanks_change_no_id() -> Outcome {
    for (line_end, file_end) in [("\n", ""), ("\r", "\r"), (" \r\n", "\r\n"), ("\n", "\n\n  \n")] {
        let words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "", "cat"].join(line_end) + file_end;
        let bert = tokenizer("bert", [("vocab.txt", &words), ("added_tokens.json", r#"{"<new>": 7}"#)])?;
        assert_eq!(bert.encode_plain("cat <new>")?, [6, 7], "{words:?}");
        let merges = ["#version: 0.2", "a b"].join(line_end) + file_end;
        assert_eq!(pairs(&merges)?.encode_plain("abb")?, [2, 1], "{merges:?}");
    }
    Ok(())
}

#[test]
fn empty_merges_and_an_empty_template_are_refused() -> Outcome {
    assert_says(pairs("\n"), "merges.txt: it is empty");
    let template = ChatTemplate::new("\n", &pairs("#version: 0.2")?);
    assert_says(template.prompt(&Chat::new().user("a")), "the chat template is empty");
    Ok(())
}
