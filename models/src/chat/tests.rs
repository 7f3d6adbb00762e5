//! Refusals and bounds. The comparisons with transformers are in `tests/parity`.

use super::*;
use crate::{Repository, Tokenizer};
use serde_json::json;

/// The template of a model with `files` beside its vocabulary.
fn load(files: serde_json::Value) -> Result<Option<ChatTemplate>> {
    let folder = tempfile::tempdir().unwrap();
    let vocabulary = json!({ "model": { "type": "BPE", "vocab": { "a": 0 }, "merges": [] } });
    for (name, content) in files.as_object().unwrap().iter().chain([(&"tokenizer".to_owned(), &vocabulary)]) {
        std::fs::write(folder.path().join(format!("{name}.json")), content.to_string()).unwrap();
    }
    let repository = Repository::open(&folder)?;
    ChatTemplate::load(&repository, &Tokenizer::load(&repository)?)
}

fn template(source: &str) -> ChatTemplate {
    let settings = json!({ "chat_template": source, "bos_token": { "content": "<s>" }, "eos_token": "</s>" });
    load(json!({ "tokenizer_config": settings })).unwrap().unwrap()
}

#[test]
fn a_template_has_special_tokens_python_methods_and_trimmed_blocks() {
    let source = "{{ bos_token }}{% for m in messages %}\n{{ m.content.strip() }}\n  {% endfor %}\n{{ eos_token }}";
    assert_eq!(template(source).prompt(&Chat::new().user(" a < {{ b }} ")).unwrap(), "<s>a < {{ b }}\n</s>");
}

#[test]
fn a_template_may_be_in_a_json_file_of_its_own_or_nowhere() {
    let found = load(json!({ "chat_template": { "chat_template": "{{ messages[0].role }}" } })).unwrap().unwrap();
    assert_eq!(found.prompt(&Chat::new().system("")).unwrap(), "system");
    assert!(load(json!({})).unwrap().is_none());
    let message = load(json!({ "tokenizer_config": { "chat_template": 3 } })).unwrap_err().to_string();
    assert!(message.starts_with("tokenizer_config.json: chat_template"), "{message}");
}

#[test]
fn a_template_that_refuses_is_broken_or_runs_away_gives_an_error() {
    let cases = [
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{% for m in messages %}", "syntax error"),
        ("{{ strftime_now('%Q') }}", "strftime_now cannot read"),
        ("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}", "fuel"),
        ("{{ missing | tojson }}", "tojson cannot write"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "recursion limit"),
        ("{% set long = 'a' * 1000000 %}{% for i in range(100000) %}{{ long }}{% endfor %}", "more than 64 MiB"),
        ("{{ range(10 ** 12) | list }}", "too many"),
    ];
    for (source, expected) in cases {
        let message = template(source).prompt(&Chat::new().user("")).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_chat_that_is_not_one_is_refused() {
    let messages = [
        template("").prompt(&Chat::new()).unwrap_err(),
        Chat::new().json_message(json!({ "content": "" })).unwrap_err(),
        Chat::new().tool("[]").unwrap_err(),
        Chat::new().variable("name", "bare").unwrap_err(),
    ];
    let expected =
        ["the chat has no messages", "the message has no role", "the tool is not a JSON", "name is not JSON"];
    for (message, expected) in messages.iter().zip(expected) {
        assert!(message.to_string().starts_with(expected), "{message}");
    }
}

#[test]
fn control_tokens_are_refused_if_the_caller_or_the_model_asks() {
    let settings = json!({
        "chat_template": "<call>",
        "eos_token": "</s>",
        "added_tokens_decoder": { "1": { "content": "<call>" }, "2": { "content": "<plain>" } },
        "sanitize_control_tokens": true,
    });
    let asking = load(json!({ "tokenizer_config": settings })).unwrap().unwrap();
    let ending = Chat::new().user("a").tool(json!({ "name": ["a</s>"] })).unwrap();
    assert!(template("a").prompt(&ending).is_ok());
    for template in [&asking, &template("a").refusing_control_tokens()] {
        assert_eq!(template.prompt(&ending).unwrap_err().to_string(), "the chat spells out the control token </s>");
    }
    assert!(asking.prompt(&Chat::new().user("<call>")).is_err());
    assert!(asking.prompt(&Chat::new().user("<plain>")).is_ok());
}
