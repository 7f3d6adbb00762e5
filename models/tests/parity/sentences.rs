use crate::encoding::{Case, assert_fails, assert_refused, edited};
use crate::support::reference;
use dimwise::{Result, prelude::*};
use dimwise_models::{Embedder, Pretrained, TextClassifier, axes::Token};
use serde_json::json;
use std::{fs, path::PathBuf};

fn folder(name: &str) -> PathBuf {
    reference("sentences").join(name)
}

fn texts() -> [String; 5] {
    ["a cat", "", "Bo met Al [SEP] at noon", &"x ".repeat(50), " hi "].map(str::to_owned)
}

#[test]
fn embeddings_match_in_each_layout() -> Result<()> {
    for case in Case::all(folder("embedders"), 6) {
        let mut embedder = Embedder::open(&case.folder, &Cpu)?;
        embedder.batch_size = 3.try_into().unwrap();
        let (plain, queries) = (embedder.embed(&texts())?, embedder.embed_as("query", &texts())?);
        case.assert("plain", &plain);
        case.assert("queries", &queries);
        case.assert("own", &embedder.embed_after("so ", &texts())?);
        case.assert("similarities", &embedder.similarities(&plain, &queries.slice(s![..2])));
        assert_eq!(embedder.embed(&texts()[..0])?.shape(), [0, plain.shape()[1]]);
    }
    Ok(())
}

#[test]
fn gradients_reach_the_encoder_and_each_step() -> Result<()> {
    let case = Case::open(folder("embedders/dense"));
    let mut embedder = Embedder::open(&case.folder, &Cpu)?;
    embedder.unfreeze();
    let embeddings = embedder.forward(&embedder.tokenizer.batch(texts(), Token, &Cpu)?)?;
    case.assert("plain", &embeddings);
    let gradients = embeddings.sum_all().backward()?;
    for (name, parameter) in embedder.parameters() {
        assert_eq!(parameter.gradient_in(&gradients)?.is_some(), !name.starts_with("pooler"), "{name}");
    }
    Ok(())
}

#[test]
fn cross_encoders_score_as_they_were_told_to() -> Result<()> {
    for case in ["cross_encoder", "saved_cross_encoder"].map(|name| Case::open(folder(name))) {
        let scores =
            TextClassifier::open(&case.folder, &Cpu)?.scores(texts()[2..].iter().map(|text| ("a cat", text)))?;
        case.assert("scores", &scores);
    }
    Ok(())
}

#[test]
fn settings_that_are_not_implemented_are_refused_by_name() -> Result<()> {
    let model = folder("embedders/dense");
    let refused = |file, changes| assert_refused(&model, file, changes, |it| Embedder::open(it, &Cpu));
    let changes = json!({ "default_prompt_name": "x", "model_type": "SparseEncoder", "similarity_fn_name": "maxsim" });
    refused("config_sentence_transformers.json", changes);
    let changes = json!({ "transformer_task": "fill-mask", "query_length": 9, "processing_kwargs": { "text": {} } });
    refused("sentence_bert_config.json", changes);
    refused("1_Pooling/config.json", json!({ "pooling_mode": "median", "pooling_mode_median_tokens": true }));
    let changes =
        json!({ "activation_function": "my.Tanh", "in_features": 9, "module_input_name": "token_embeddings" });
    refused("2_Dense/config.json", changes);

    let (copy, listing) =
        (edited(&model, "config.json", &json!({})), fs::read_to_string(model.join("modules.json")).unwrap());
    for (known, unknown) in
        [(".Normalize", ".Router"), (".Pooling", ".SpladePooling"), ("sentence_transformers.", "my.")]
    {
        fs::write(copy.path().join("modules.json"), listing.replace(known, unknown)).unwrap();
        assert_fails(Embedder::open(&copy, &Cpu), unknown);
    }
    assert_fails(Embedder::open(&model, &Cpu)?.embed_as("passage", &["a"]), "no prompt \"passage\"");
    Ok(())
}
