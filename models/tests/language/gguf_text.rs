//! What a GGUF file holds beside the model.

use crate::assert_refused;
use crate::gguf::{Saved, tiny};
use dimwise::io::gguf::Value as Entry;
use dimwise::{Cpu, Result};
use dimwise_models::{Chat, ChatTemplate, Generation, Pretrained, Sampling, TextGenerator, Tokenizer};
use serde_json::{Value, json};

const TOKENS: [&str; 12] = ["<unk>", "<s>", "</s>", "<|im_end|>", "<0x21>", "▁", "a", "b", "ab", "▁a", "▁ab", "ba"];

/// SentencePiece as Llama 2 has it, after `edit` of its `tokenizer.json`.
fn generator(edit: impl FnOnce(&mut Value)) -> Result<TextGenerator> {
    let marking = json!({ "type": "Replace", "pattern": { "String": " " }, "content": "▁" });
    let added = |id: usize| {
        json!({ "id": id, "content": TOKENS[id], "special": true, "normalized": false,
            "lstrip": false, "rstrip": false, "single_word": false })
    };
    let mut file = json!({
        "added_tokens": Vec::from_iter((0..4).map(added)),
        "normalizer": { "type": "Sequence", "normalizers": [{ "type": "Prepend", "prepend": "▁" }, marking] },
        "model": {
            "type": "BPE", "byte_fallback": true, "vocab": Value::from_iter(TOKENS.into_iter().zip(0..)),
            "merges": ["b a", "a b", "▁ a", "▁a b", "▁ ab"],
        },
    });
    edit(&mut file);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
    let named = r#"{"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}"#;
    std::fs::write(folder.path().join("tokenizer_config.json"), named).unwrap();
    Ok(TextGenerator::new(tiny("llama", json!({}))?, Tokenizer::open(&folder)?, &Cpu))
}

fn saved(generator: &TextGenerator) -> Result<Saved> {
    Saved::by(|path| generator.save_gguf(path))
}

#[test]
fn the_template_the_stop_tokens_and_the_sampling_come_back() -> Result<()> {
    let mut first = generator(|_| ())?;
    let greedy = Generation { eos_token_ids: vec![2, 3], bos_token_id: Some(1), ..Generation::default() };
    let plain = TextGenerator::open(&saved(&first)?.path, &Cpu)?;
    assert!(plain.settings == greedy && plain.chat_template.is_none());

    let sampling = Some(Sampling { temperature: 0.6, top_k: 0, top_p: 0.9, min_p: 0.05, seed: None });
    first.settings = Generation {
        sampling,
        eos_token_ids: vec![2, 7, 3],
        repetition_penalty: 1.1,
        suppress_tokens: vec![6],
        ..greedy
    };
    first.chat_template =
        Some(ChatTemplate::new("{{ bos_token }}{{ messages[0].content }}<|im_end|>", &first.tokenizer));
    let second = TextGenerator::open(&saved(&first)?.path, &Cpu)?;
    assert_eq!(second.settings, first.settings);
    assert_eq!(second.encode(&Chat::new().user("ab aba!?"))?, [1, 10, 9, 11, 4, 0, 3]);
    assert_eq!((second.tokenizer.decode(&[1, 10, 9, 4, 49])?, second.tokenizer.vocab_size()), ("ab a!".to_owned(), 12));

    first.settings.eos_token_ids = vec![5, 6, 7];
    assert_refused(saved(&first), "eos_token_ids has 3 unusual tokens");
    Ok(())
}

#[test]
fn a_tokenizer_that_llama_cpp_lacks_is_not_written() -> Result<()> {
    let words = json!({ "type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true });
    let framing = json!({ "type": "BertProcessing", "cls": ["a", 6], "sep": ["</s>", 2] });
    for (key, value, expected) in [
        ("/normalizer", json!({ "type": "Lowercase" }), "with the normalizer {\"type\":\"Lowercase\"}"),
        ("/pre_tokenizer", words, "no tokenizer that GGUF has a name for"),
        ("/model/merges", json!(["a b", "b a", "▁ a", "▁a b"]), "does not merge \"▁\" and \"ab\""),
        ("/added_tokens/3/rstrip", json!(true), "of \"<|im_end|>\""),
        ("/post_processor", framing, "puts [6] before a text"),
    ] {
        let generator = generator(|file| match file.pointer_mut(key) {
            Some(place) => *place = value,
            None => file[&key[1..]] = value,
        });
        assert_refused(saved(&generator?), expected);
    }
    Ok(())
}

#[test]
fn a_files_tokenizer_is_honoured_or_refused_by_name() -> Result<()> {
    let file = saved(&generator(|_| ())?)?;
    let open = |file: Saved| TextGenerator::open(&file.path, &Cpu);
    let twice = Vec::from_iter(["a"; 50].map(String::from));
    for (key, value, expected) in [
        ("tokenizer.ggml.model", Entry::from("rwkv"), "tokenizer.ggml.model is \"rwkv\""),
        ("tokenizer.ggml.model", "no_vocab".into(), "holds no tokenizer"),
        ("tokenizer.ggml.model", "gpt2".into(), "tokenizer.ggml.merges is missing"),
        ("tokenizer.ggml.tokens", vec![1_u32].into(), "tokenizer.ggml.tokens is not a list of texts"),
        ("tokenizer.ggml.tokens", twice.into(), "has \"a\" as both 0 and 1"),
        ("tokenizer.ggml.scores", vec![1_f32].into(), "scores has 1 entries"),
        ("tokenizer.ggml.token_type", vec![9_i32; 50].into(), "token_type has 9"),
        ("tokenizer.ggml.eos_token_id", 50_u32.into(), "eos_token_id is 50, but there are 50 tokens"),
        ("tokenizer.chat_template", 1_u32.into(), "tokenizer.chat_template is not a text"),
        ("general.sampling.mirostat", 2_i32.into(), "general.sampling.mirostat is 2"),
    ] {
        assert_refused(open(file.with(key, value)?), expected);
    }
    let runs = file.with("tokenizer.ggml.tokens", Vec::from_iter((1..1000).map(|length| "a".repeat(length))))?;
    let runs = runs.with("tokenizer.ggml.token_type", vec![1; 999])?.with("tokenizer.ggml.scores", vec![0; 999])?;
    assert_refused(open(runs), "can be split in so many ways");
    let unknown = file.with("tokenizer.ggml.model", "gpt2")?.with("tokenizer.ggml.pre", "chameleon")?;
    assert_refused(open(unknown), "tokenizer.ggml.pre is \"chameleon\"");

    for (key, value, expected) in [
        ("padding_token_id", Entry::from(u32::MAX), &[9, 11][..]),
        ("add_bos_token", true.into(), &[1, 9, 11]),
        ("add_eos_token", true.into(), &[9, 11, 2]),
        ("add_space_prefix", false.into(), &[6, 11]),
        ("scores", vec![-1000_f32; 50].into(), &[10, 6]),
    ] {
        assert_eq!(open(file.with(&format!("tokenizer.ggml.{key}"), value)?)?.encode("aba")?, expected, "{key}");
    }
    Ok(())
}
