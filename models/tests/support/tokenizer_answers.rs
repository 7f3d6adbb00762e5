//! Holds a tokenizer against what `tests/reference/tokenizer_answers.py` wrote.

use dimwise::Cpu;
use dimwise_models::{Encoding, Tokenizer, axes::Token};
use serde_json::{Value, json};
use std::{fs, path::Path};

pub fn assert_all_match(folder: &Path) {
    let all: Vec<Value> = serde_json::from_str(&fs::read_to_string(folder.join("answers.json")).unwrap()).unwrap();
    let differences: Vec<String> = all.iter().filter_map(|answers| compare(answers).err()).collect();
    assert!(!all.is_empty() && differences.is_empty(), "{}", differences.join("\n"));
}

fn compare(answers: &Value) -> Result<(), String> {
    let model = answers["model"].as_str().unwrap();
    let tokenizer = Tokenizer::open(model).map_err(|error| format!("{model}: {error}"))?;
    let same = |theirs: &Value, ours: Value| {
        ours.as_object().unwrap().iter().try_for_each(|(key, ours)| match &theirs[key] {
            value if value == ours => Ok(()),
            value => Err(format!("{model}, {}: {key} is\n{ours}, and transformers has\n{value}", theirs["texts"])),
        })
    };
    let names = answers["special"].as_object().unwrap().keys().map(String::as_str);
    let names = names.chain(["bos_token", "eos_token", "unk_token", "pad_token"]);
    let special: Value = names.filter_map(|name| Some((name, tokenizer.special_id(name)?))).collect();
    same(answers, json!({ "special": special, "size": tokenizer.vocab_size(), "max_length": tokenizer.max_length() }))?;

    for theirs in answers["encodings"].as_array().unwrap() {
        let tokenizer = match theirs["max_length"].as_u64() {
            Some(length) => tokenizer.clone().truncated(length as usize).unwrap(),
            None => tokenizer.clone(),
        };
        let first = theirs["texts"][0].as_str().unwrap();
        let Encoding { ids, type_ids, offsets, words } = match theirs["texts"][1].as_str() {
            Some(second) => tokenizer.encode((first, second)).unwrap(),
            None => tokenizer.encode(first).unwrap(),
        };
        let offsets: Vec<_> = offsets.iter().map(|bytes| [bytes.start, bytes.end]).collect();
        same(theirs, json!({ "ids": ids, "plain": tokenizer.encode_plain(first).unwrap() }))?;
        same(theirs, json!({ "type_ids": type_ids, "offsets": offsets, "words": words }))?;
        let (decoded, decoded_all) = (tokenizer.decode(&ids).unwrap(), tokenizer.decode_all(&ids).unwrap());
        same(theirs, json!({ "decoded": decoded, "decoded_all": decoded_all }))?;
    }

    let texts = answers["batch"]["texts"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
    let batch = tokenizer.batch(texts, Token, &Cpu).unwrap();
    let rows = |values: Vec<i64>| json!(values.chunks(batch.ids.axis(Token).0).collect::<Vec<_>>());
    let mask = batch.padding.kept().to_vec::<bool>().unwrap().into_iter().map(i64::from).collect();
    same(&answers["batch"], json!({ "ids": rows(batch.ids.to_vec().unwrap()), "mask": rows(mask) }))
}
