use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::axes::{Label, Token};
use dimwise_models::{Bert, Embedder, Pretrained, Tagger, TextClassifier, Tokenizer};
use serde::de::DeserializeOwned;
use std::fs;

fn read<T: DeserializeOwned>(script: &str, file: &str) -> T {
    serde_json::from_slice(&fs::read(reference(script).join(file)).unwrap()).unwrap()
}

fn texts() -> Vec<String> {
    read("published_bert", "texts.json")
}

fn output(model: &str) -> Result<DynTensor> {
    Weights::open(reference("published_bert").join(model).join("answers/tensors.safetensors"))?.get_dyn("output")
}

#[test]
fn small_minilm_matches_in_a_padded_batch() -> Result<()> {
    let (model, script) = ("sentence-transformers/all-MiniLM-L6-v2", "published_sentences");
    let ours = Embedder::open(model, &Cpu)?.embed(&read::<Vec<String>>(script, "texts.json"))?;
    let theirs = Weights::open(reference(script).join("answers/tensors.safetensors"))?.get_dyn("embeddings")?;
    assert_near(model, ours.as_dyn(), &theirs, 1e-5);
    Ok(())
}

#[test]
fn a_cross_encoder_matches() -> Result<()> {
    let model = "cross-encoder/ms-marco-MiniLM-L6-v2";
    let pairs = texts().into_iter().map(|text| ("How many people live in Berlin?", text));
    assert_near(model, TextClassifier::open(model, &Cpu)?.scores(pairs)?.as_dyn(), &output(model)?, 1e-4);
    Ok(())
}

#[test]
fn distilbert_matches() -> Result<()> {
    let model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";
    let classifier = TextClassifier::open(model, &Cpu)?;
    let logits = classifier.model.logits(&classifier.tokenizer.batch(texts(), Token, &Cpu)?)?;
    assert_near(model, logits.as_dyn(), &output(model)?, 1e-4);
    assert_close!(classifier.scores(texts())?, logits.softmax(Label));
    assert_eq!(classifier.classify(&texts()[1])?[0].label, "NEGATIVE");
    Ok(())
}

#[test]
fn roberta_matches() -> Result<()> {
    let model = "FacebookAI/roberta-base";
    let batch = Tokenizer::open(model)?.batch(texts(), Token, &Cpu)?;
    assert_near(model, Bert::open(model, &Cpu)?.features(&batch)?.as_dyn(), &output(model)?, 1e-4);
    Ok(())
}

#[test]
fn entities_match() -> Result<()> {
    let (text, theirs) = (&texts()[0], read::<Vec<(String, String, f32)>>("published_bert", "entities.json"));
    let ours = Tagger::open("dslim/bert-base-NER", &Cpu)?.entities(text)?;
    let named = Vec::from_iter(ours.iter().map(|tag| (&text[tag.span.clone()], tag.label.as_str())));
    assert_eq!(named, Vec::from_iter(theirs.iter().map(|(words, label, _)| (words.as_str(), label.as_str()))));
    assert!(named.contains(&("New York City", "LOC")));
    assert!(ours.iter().zip(&theirs).all(|(ours, (.., score))| (ours.score - score).abs() < 1e-4));
    Ok(())
}
