use crate::encoding::{Case, assert_fails, assert_ranked, assert_refused, edited, json};
use crate::support::reference;
use dimwise::{
    Result,
    io::{Weights, Writer},
    nn::LoraOptions,
    optim::AdamW,
    prelude::*,
};
use dimwise_models::{axes::*, *};
use serde_json::json;
use std::path::{Path, PathBuf};

fn folder(name: &str) -> PathBuf {
    reference("bert").join(name)
}

/// What `model` gives for the case's padded batch.
fn run<T>(case: &Case, model: impl FnOnce(BertInput) -> Result<T>) -> Result<T> {
    let read = |name| case.answers.get::<Int, _, _>(name, (Batch, Token), &Cpu);
    let (ids, padding) = (read("input_ids")?.pointing_into(Vocab), Hide(read("attention_mask")?.eq(0)));
    model(BertInput { ids: &ids, segments: Some(&read("token_type_ids")?), padding: Some(&padding) })
}

#[test]
fn encoders_match_under_any_head() -> Result<()> {
    let groups = [("encoders", 7), ("pretrained", 7), ("classifiers", 6), ("taggers", 6)];
    for case in groups.into_iter().flat_map(|(name, count)| Case::all(folder(name), count)) {
        let model = Bert::open(&case.folder, &Cpu)?;
        let features = run(&case, |input| model.features(input))?;
        case.assert("features", &features);
        if case.answers.contains("pooled") {
            case.assert("pooled", &model.pool(&features)?);
        } else {
            assert_fails(model.pool(&features), "no pooler");
        }
    }
    Ok(())
}

#[test]
fn heads_match_with_their_gradients() -> Result<()> {
    for case in Case::all(folder("classifiers"), 6) {
        let mut model = BertClassifier::open(&case.folder, &Cpu)?;
        model.unfreeze();
        let logits = run(&case, |input| model.logits(input))?;
        case.assert("logits", &logits);
        case.assert_gradients(&model, &logits)?;
    }
    for case in Case::all(folder("taggers"), 6) {
        let mut model = BertTagger::open(&case.folder, &Cpu)?;
        model.unfreeze();
        let logits = run(&case, |input| model.logits(input))?;
        case.assert("logits", &logits);
        case.assert_gradients(&model, &logits)?;
    }
    Ok(())
}

#[test]
fn classifying_matches_the_pipeline() -> Result<()> {
    let long = "x ".repeat(50);
    let texts = ["a cat", "Zoë met Bo, at noon.", &long];
    for name in ["single", "multi", "regression", "one"] {
        let model = folder("pipelines").join(name);
        let (mut classifier, theirs) = (TextClassifier::open(&model, &Cpu)?, json(model.join("ranked.json")));
        classifier.batch_size = 2.try_into().unwrap();
        let scores = classifier.scores(texts)?;
        for row in 0..texts.len() {
            assert_ranked(&classifier.model.labels.ranked(&scores.slice(s![row]))?, &theirs[row]);
        }
        assert_ranked(&classifier.classify((texts[1], texts[2]))?, &theirs[3]);
        assert_eq!(classifier.scores(&texts[..0])?.size(Batch), 0);
    }
    assert_eq!(BertClassifier::open(folder("pipelines/unnamed"), &Cpu)?.labels, Labels::one_of(["LABEL_0", "LABEL_1"]));
    Ok(())
}

#[test]
fn tagging_matches_the_pipeline_and_reaches_the_end_of_a_long_text() -> Result<()> {
    let (tagger, text) = (Tagger::open(folder("pipelines/tagger"), &Cpu)?, "Zoë met Bo, at noon.");
    let theirs: Vec<(String, String, f32)> =
        serde_json::from_value(json(folder("pipelines/tagger/entities.json"))).unwrap();
    let ours = tagger.entities(text)?;
    assert!(!theirs.is_empty() && ours.len() == theirs.len(), "{ours:?} is not {theirs:?}");
    for (ours, (words, label, score)) in ours.iter().zip(&theirs) {
        assert_eq!((&text[ours.span.clone()], &ours.label), (words.as_str(), label));
        assert!((ours.score - score).abs() < 1e-5);
    }

    let long = "née ab ".repeat(40);
    let all = tagger.tag_all(&["", &long, text])?;
    let words = Vec::from_iter(all[1].iter().map(|tag| &long[tag.span.clone()]));
    assert_eq!(words, Vec::from_iter(long.split_whitespace()));
    assert!(
        all[0].is_empty() && Tag::entities(&all[2]).iter().map(|tag| &tag.span).eq(ours.iter().map(|tag| &tag.span))
    );
    Ok(())
}

#[test]
fn a_new_head_keeps_the_encoder_and_learns() -> Result<()> {
    let names =
        ["encoders/bert", "pretrained/bert", "pretrained/roberta", "classifiers/distilbert", "classifiers/roberta"];
    for case in names.map(|name| Case::open(folder(name))) {
        let (rng, repository) = (&mut Rng::new(0), Repository::open(&case.folder)?);
        let labels = Labels::one_of(["no", "yes"]);
        let tagger = BertTagger::with_new_head(&repository, labels.clone(), rng, &Cpu)?;
        assert_eq!(run(&case, |input| tagger.logits(input))?.sum(Token).to_vec::<f32>()?.len(), 3 * 2);
        let mut model = BertClassifier::with_new_head(&repository, labels, rng, &Cpu)?;
        case.assert("features", &run(&case, |input| model.encoder().features(input))?);

        let (wanted, mut optimizer) = (Idx::<Label>::from_vec(vec![0, 1, 1], (Batch(3),), &Cpu)?, AdamW::new(0.02));
        let loss = |model: &BertClassifier| cross_entropy(&run(&case, |input| model.logits(input))?, &wanted, Label);
        for _ in 0..15 {
            let gradients = loss(&model)?.backward()?;
            optimizer.step(&mut model, &gradients)?;
        }
        assert!(loss(&model)?.item::<f32>()? < 0.5, "{}", case.folder.display());

        let saved = edited(&case.folder, "config.json", &json!({ "id2label": { "0": "no", "1": "yes" } }));
        Writer::new().module(&model).save_safetensors(saved.path().join("model.safetensors"))?;
        assert_close!(loss(&BertClassifier::open(&saved, &Cpu)?)?, loss(&model)?);
    }
    Ok(())
}

#[test]
fn adapters_go_both_ways_with_their_heads() -> Result<()> {
    let keys = |folder: &Path| {
        Weights::open(folder.join("adapter_model.safetensors")).map(|it| Vec::from_iter(it.names().map(str::to_owned)))
    };
    for name in ["bert", "roberta", "distilbert"] {
        let (case, saved) = (Case::open(folder("adapters").join(name)), tempfile::tempdir().unwrap());
        let mut model = BertClassifier::open(folder("classifiers").join(name), &Cpu)?;
        model.load_adapter(&case.folder)?;
        case.assert("logits", &run(&case, |input| model.logits(input))?);
        model.save_adapter(&saved, "base")?;
        assert_eq!(keys(saved.path())?, keys(&case.folder)?);
    }
    Ok(())
}

#[test]
fn an_adapter_carries_the_pooler_that_its_base_lacks() -> Result<()> {
    let (case, saved) = (Case::open(folder("pretrained/bert")), tempfile::tempdir().unwrap());
    let (base, labels) = (Repository::open(&case.folder)?, Labels::one_of(["a", "b", "c"]));
    let [tuned, fresh] =
        [0, 1].map(|seed| BertClassifier::with_new_head(&base, labels.clone(), &mut Rng::new(seed), &Cpu));
    let (mut tuned, mut fresh) = (tuned?, fresh?);
    assert_fails(fresh.load_adapter(folder("adapters/bert")), "`bert.pooler.dense.bias` is in neither");
    tuned.add_adapter(&["all-linear"], LoraOptions::new(2), &mut Rng::new(0))?;
    tuned.freeze();
    tuned.save_adapter(&saved, "base")?;
    fresh.load_adapter(&saved)?;
    assert_close!(run(&case, |input| fresh.logits(input))?, run(&case, |input| tuned.logits(input))?);
    Ok(())
}

#[test]
fn each_dropout_applies_only_in_training() -> Result<()> {
    let berts = ["hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"];
    for (name, keys) in [("bert", berts), ("distilbert", ["dropout", "attention_dropout", "seq_classif_dropout"])] {
        let case = Case::open(folder("classifiers").join(name));
        for chosen in keys.map(Some).into_iter().chain([None]) {
            let chances = keys.iter().map(|&key| (key, if Some(key) == chosen { 0.5 } else { 0.0 })).collect();
            let mut model = BertClassifier::open(edited(&case.folder, "config.json", &chances).path(), &Cpu)?;
            let steady = run(&case, |input| model.logits(input))?;
            case.assert("logits", &steady);
            model.train();
            let change = (run(&case, |input| model.logits(input))? - steady).abs().amax_all().item::<f32>()?;
            assert_eq!(change > 1e-4, chosen.is_some(), "{chosen:?} of {name}");
        }
    }
    Ok(())
}

#[test]
fn settings_that_are_not_implemented_are_refused_by_name() -> Result<()> {
    let refused = |name: &str, changes| {
        assert_refused(&folder("classifiers").join(name), "config.json", changes, |it| BertClassifier::open(it, &Cpu));
    };
    refused(
        "bert",
        json!({ "is_decoder": true, "add_cross_attention": true, "is_causal": true, "model_type": "mpnet" }),
    );
    refused(
        "bert",
        json!({ "position_embedding_type": "relative_key", "quantization_config": {}, "pad_token_id": 61 }),
    );
    refused(
        "bert",
        json!({ "num_hidden_layers": 1, "num_attention_heads": 5, "hidden_act": null, "layer_norm_eps": -1 }),
    );
    refused("bert", json!({ "per_layer_config": { "1": { "hidden_act": "relu" } } }));
    refused("roberta", json!({ "pad_token_id": null, "architectures": ["RobertaForTokenClassification"] }));
    refused("distilbert", json!({ "n_layers": 1_000_000, "num_attention_heads": 5, "activation": "x", "dropout": 2 }));
    assert_fails(BertClassifier::open(folder("pretrained/bert"), &Cpu), "with_new_head");
    assert_fails(BertTagger::open(folder("classifiers/bert"), &Cpu), "architectures");

    let model = Bert::open(folder("encoders/roberta"), &Cpu)?;
    let row = |length, id| Idx::<Vocab>::full((Batch(1), Token(length)), id, &Cpu);
    assert_eq!(model.features(&row(38, 5))?.shape(), [1, 38, 12]);
    assert_fails(model.features(&row(39, 5)), "39 tokens");
    assert_fails(model.features(&row(2, 61)), "61");
    Ok(())
}
