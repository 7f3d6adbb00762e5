//! Precisions and files.

use crate::{assert_refused, batch, families, model, settings};
use dimwise::{Result, io::Weights, io::Writer, prelude::*};
use dimwise_models::{Config, Decoding, LanguageModel, Pretrained};
use serde_json::{Value, json};
use std::fs;

/// Saves `model`, and opens it with the config that has these changes.
fn reopened(model: &LanguageModel, changes: &Value) -> Result<LanguageModel> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), format!("\u{feff}{}", settings(changes))).unwrap();
    Writer::new().module(model).save_safetensors(folder.path().join("model.safetensors"))?;
    LanguageModel::open(&folder, &Cpu)
}

#[test]
fn each_family_runs_in_each_precision_and_opens_again_as_it_was_saved() -> Result<()> {
    let (tokens, padding) = batch(&[[0, 0, 2, 7, 8], [3, 1, 4, 1, 5]]);
    let logits = |model: &LanguageModel| model.decoding(Some(&padding))?.next_logits(&tokens);
    for family in families() {
        let exact = model(&family)?;
        let mut forms = [F32, F64, F16, BF16, F32, F32].map(|precision| exact.clone().with_dtype(precision));
        forms[4].quantize(Scheme::Q8)?;
        forms[5].quantize_with(&|_| Some(Scheme::Q8))?;
        for (form, tolerance) in forms.iter().zip([0.0, 1e-5, 0.01, 0.05, 0.05, 0.05]) {
            let (ours, expected) = (logits(form)?, logits(&exact)?);
            let error = (ours.to_dtype(F32) - &expected).abs().mean_all() / expected.abs().mean_all();
            assert!(error.item::<f64>()? <= tolerance, "{family}: {error:?} is over {tolerance}");
            assert_eq!(logits(&reopened(form, &family)?)?.to_vec::<f64>()?, ours.to_vec::<f64>()?, "{family}");
        }
    }
    Ok(())
}

#[test]
fn each_family_gives_the_same_logits_on_the_lazy_device() -> Result<()> {
    let ((tokens, padding), lazy) = (batch(&[[0, 0, 2, 7, 8], [3, 1, 4, 1, 5]]), Lazy::new(Cpu));
    for family in families() {
        let model = model(&family)?;
        let late = model.to(&lazy).logits(&tokens.to(&lazy), Some(&Hide(padding.0.to(&lazy))))?;
        assert_close!(late.to(&Cpu), model.logits(&tokens, Some(&padding))?, atol = 1e-4, rtol = 0.0);
    }
    Ok(())
}

#[test]
fn sizes_that_the_weights_lack_are_refused_without_being_allocated() -> Result<()> {
    let llama = model(&json!({}))?;
    assert_refused(reopened(&llama, &json!({ "vocab_size": 1_000_000, "hidden_size": 1_000_000 })), "Hidden=1000000");
    assert_refused(reopened(&llama, &json!({ "num_hidden_layers": 1_000_000 })), "but the weights have 2 layers");
    assert_refused(reopened(&llama, &json!({ "num_hidden_layers": 1 })), "num_hidden_layers is 1");

    let mut mixtral = json!({ "model_type": "mixtral", "num_key_value_heads": 4 });
    let saved = model(&mixtral)?;
    mixtral["num_local_experts"] = json!(1_000_000);
    assert_refused(reopened(&saved, &mixtral), "num_local_experts is 1000000");
    Ok(())
}

#[test]
fn a_model_that_is_not_tied_needs_its_head() -> Result<()> {
    assert_refused(reopened(&model(&json!({ "tie_word_embeddings": true }))?, &json!({})), "lm_head.weight");
    Ok(())
}

#[test]
fn a_bare_config_has_the_sizes_of_the_model_that_its_family_began_with() -> Result<()> {
    for (family, parameters) in [("llama", 6_738_415_616), ("mistral", 7_241_732_096), ("gpt2", 124_439_808_usize)] {
        let config = Config::parse("config.json", &json!({ "model_type": family }).to_string())?;
        assert_eq!(LanguageModel::new(&config, &mut Rng::new(0), &Meta)?.parameter_count(), parameters, "{family}");
    }
    Ok(())
}

#[test]
fn gpt2_opens_with_its_matrices_either_way_round_but_not_mixed() -> Result<()> {
    // Every projection but the fused one is square.
    let square = json!({ "model_type": "gpt2", "n_inner": 16 });
    let (saved, tokens, folder) = (model(&square)?, batch(&[[3, 1, 4]]).0, tempfile::tempdir().unwrap());
    fs::write(folder.path().join("config.json"), settings(&square)).unwrap();
    let turned = |start: &str| {
        let mut writer = Writer::new();
        for (name, param) in saved.parameters() {
            let (value, is_turned) = (param.value(), name.starts_with(start) && param.value().rank() == 2);
            writer = writer.tensor(name, &if is_turned { value.transpose(0, 1)? } else { value.clone() });
        }
        writer.save_safetensors(folder.path().join("model.safetensors"))?;
        LanguageModel::open(&folder, &Cpu)
    };
    for start in ["nothing", "transformer.h."] {
        assert_close!(turned(start)?.logits(&tokens, None)?, saved.logits(&tokens, None)?);
    }
    assert_refused(Weights::open(&folder)?.load_into(&mut saved.clone()), "c_attn.weight");
    assert_refused(turned("transformer.h.1."), "h.0.attn.c_attn.weight");
    Ok(())
}
