//! Quantizing whole models.

use crate::{assert_refused, batch, families, model, settings};
use dimwise::nn::{WeightForm, mean_square_inputs};
use dimwise::{Result, io::Writer, prelude::*};
use dimwise_models::{Config, LanguageModel, Mix, Pretrained, Repository};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

fn blank(changes: &Value) -> Result<LanguageModel<Meta>> {
    LanguageModel::new(&Config::parse("config.json", &settings(changes))?, &mut Rng::new(0), &Meta)
}

/// Each family, wide enough for blocks of 32.
fn wide_families() -> impl Iterator<Item = Value> {
    families().map(|mut family| {
        let sizes = [("hidden_size", 32), ("intermediate_size", 256), ("moe_intermediate_size", 32), ("head_dim", 8)];
        sizes.into_iter().for_each(|(key, size)| family[key] = json!(size));
        family
    })
}

/// A model whose norms have gains that differ widely.
fn uneven(changes: &Value) -> Result<LanguageModel> {
    let (mut model, rng) = (model(changes)?, &mut Rng::new(1));
    let less = f64::from(model.model_type().starts_with("gemma"));
    for (name, gains) in model.parameters_mut() {
        if (name.contains("norm") || name.contains("ln_")) && name.ends_with("weight") {
            gains.load((Float::randn((Dyn(gains.value().numel()),), rng, &Cpu).exp() * 0.3 - less).into_dyn())?;
        }
    }
    Ok(model)
}

fn quantized_values(model: &LanguageModel) -> Result<BTreeMap<String, (Scheme, Vec<f32>)>> {
    let mut values = BTreeMap::new();
    for (name, weight) in model.layer_weights() {
        if let WeightForm::Quantized(own) = weight.form() {
            values.insert(name, (own.scheme(), own.dequantize()?.to_vec()?));
        }
    }
    Ok(values)
}

fn bytes(scheme: Scheme, shape: &[usize]) -> usize {
    let (weights, bytes) = scheme.block().unwrap();
    shape.iter().product::<usize>() / weights * bytes
}

#[test]
fn quantizing_while_loading_gives_what_quantizing_afterwards_does() -> Result<()> {
    let (tokens, _) = batch(&[[3, 1, 4, 1, 5]]);
    for family in wide_families() {
        let (exact, folder) = (uneven(&family)?, tempfile::tempdir().unwrap());
        fs::write(folder.path().join("config.json"), settings(&family)).unwrap();
        Writer::new().module(&exact).save_safetensors(folder.path().join("model.safetensors"))?;
        let means = mean_square_inputs(&exact, || exact.logits(&tokens, None)?.eval())?;
        for mix in [Mix::Q4, Mix::Q5.with_importance(means)] {
            let mut afterwards = exact.clone();
            afterwards.quantize_as(&mix)?;
            let expected = quantized_values(&afterwards)?;
            assert!(expected.iter().map(|(name, own)| (name.clone(), own.0)).eq(mix.schemes(&exact)), "{family}");
            let loaded = LanguageModel::load(&Repository::open(&folder)?.quantizing(mix), &Cpu)?;
            assert!(quantized_values(&loaded)? == expected, "{family}");

            let is_small = |name: &str| name.ends_with(".gate.weight") || name.contains("wpe");
            assert!(
                loaded.parameters().iter().all(|(name, own)| (own.value().rank() == 2) == is_small(name)),
                "{family}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_gguf_file_of_floats_is_quantized_as_its_model_would_be() -> Result<()> {
    for model_type in ["llama", "gemma"] {
        let sizes = json!({ "model_type": model_type, "hidden_size": 32, "head_dim": 8, "num_key_value_heads": 2 });
        let (mut model, folder) = (uneven(&sizes)?, tempfile::tempdir().unwrap());
        let path = folder.path().join("model.gguf");
        model.save_gguf(&path)?;
        model.quantize_as(&Mix::Q4)?;
        let loaded = LanguageModel::load(&Repository::open(&path)?.quantizing(Mix::Q4), &Cpu)?;
        assert!(quantized_values(&loaded)? == quantized_values(&model)?, "{model_type}");

        model.save_gguf(&path)?;
        LanguageModel::load(&Repository::open(&path)?.quantizing(Mix::Q4), &Cpu)?;
        assert_refused(LanguageModel::load(&Repository::open(&path)?.quantizing(Mix::Q8), &Cpu), "rounding twice");
    }
    Ok(())
}

#[test]
fn the_gains_of_norms_lower_the_error_of_the_layers_that_follow() -> Result<()> {
    let (tokens, _) = batch(&[[3, 1, 4, 1, 5, 9, 2, 6], [2, 7, 18, 28, 45, 19, 30, 35]]);
    for family in wide_families() {
        let exact = uneven(&family)?;
        let means = mean_square_inputs(&exact, || exact.logits(&tokens, None)?.eval())?;
        let (mut informed, mut blind) = (exact.clone(), exact.clone());
        informed.quantize_as(&Scheme::Q4_0.into())?;
        Mix::from(Scheme::Q4_0).apply(&mut blind)?;
        let (informed, blind) = (quantized_values(&informed)?, quantized_values(&blind)?);

        let mut ratios = Vec::new();
        for (name, weight) in exact.parameters() {
            let Some(means) = means.get(&name).filter(|_| informed[&name] != blind[&name]) else { continue };
            let weights = weight.value().to_vec::<f32>()?;
            let error = |own: &[f32]| -> f32 {
                own.iter()
                    .zip(&weights)
                    .zip(means.iter().cycle())
                    .map(|((own, exact), mean)| mean * (own - exact).powi(2))
                    .sum()
            };
            ratios.push(error(&informed[&name].1) / error(&blind[&name].1));
        }
        let mean = ratios.iter().sum::<f32>() / ratios.len() as f32;
        assert!(ratios.len() >= 5 && mean < 0.8, "{family}: {ratios:?}");
    }
    Ok(())
}

/// The type that llama.cpp gives a weight, in a file that is Q4_0 or Q4_K_M. Its IQ4_NL is never smaller than its Q4_0.
fn llama_cpp_type(is_k: bool, name: &str, columns: usize, is_output: bool, layers: usize) -> Scheme {
    let layer = name.split('.').find_map(|part| part.parse::<usize>().ok()).unwrap_or(0);
    let is_favoured = layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
    let is_fine = is_output || (is_k && is_favoured && (name.contains("v_proj") || name.contains("down_proj")));
    match (is_fine, is_k, Scheme::Q4_K.fits(columns)) {
        (true, _, true) => Scheme::Q6_K,
        (true, _, false) => Scheme::Q8_0,
        (false, true, true) => Scheme::Q4_K,
        (false, true, false) => Scheme::Q5_0,
        (false, false, _) => Scheme::Q4_0,
    }
}

#[test]
fn the_mixes_use_nearly_all_the_bytes_of_llama_cpps_files_and_no_more() -> Result<()> {
    // SmolLM2-135M, Qwen2.5-0.5B, Llama-3.2-1B and Llama-3-8B.
    let published = [
        ([49152, 576, 1536, 30, 9, 3], true),
        ([151_936, 896, 4864, 24, 14, 2], true),
        ([128_256, 2048, 8192, 16, 32, 8], true),
        ([128_256, 4096, 14336, 32, 32, 8], false),
    ];
    for ([vocab, hidden, inner, layers, heads, kv_heads], is_tied) in published {
        let model = blank(&json!({
            "vocab_size": vocab, "hidden_size": hidden, "intermediate_size": inner, "num_hidden_layers": layers,
            "num_attention_heads": heads, "num_key_value_heads": kv_heads, "tie_word_embeddings": is_tied,
        }))?;
        let output = if is_tied { "model.embed_tokens.weight" } else { "lm_head.weight" };
        for (mix, is_k) in [(Mix::Q4, false), (Mix::Q5, true)] {
            let (schemes, mut ours, mut theirs) = (mix.schemes(&model), 0, 0);
            for (name, weight) in model.layer_weights() {
                let shape = weight.form().shape();
                ours += bytes(schemes[&name], shape);
                theirs += bytes(llama_cpp_type(is_k, &name, shape[1], name == output, layers), shape);
            }
            println!("{mix} at a width of {hidden}: {ours} bytes against {theirs}");
            assert!(ours <= theirs && 100 * ours > 97 * theirs);

            let bits = |name: &str| bytes(schemes[name], &[256]);
            let up = |layer: usize| bits(&format!("model.layers.{layer}.mlp.up_proj.weight"));
            assert!(up(layers - 1) > up(layers / 2) && bits(output) >= up(layers / 2));
            assert!(bits("model.layers.5.self_attn.v_proj.weight") > up(5));
        }
    }
    Ok(())
}

#[test]
fn the_experts_of_a_layer_share_their_types() -> Result<()> {
    let model = blank(&json!({
        "model_type": "mixtral", "vocab_size": 32000, "hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 12,
        "num_key_value_heads": 2, "num_local_experts": 12,
    }))?;
    let (schemes, mut used) = (Mix::Q5.schemes(&model), BTreeSet::new());
    for (name, scheme) in schemes.iter().filter(|(name, _)| name.contains(".experts.0.")) {
        assert!((1..12).all(|expert| schemes[&name.replace("experts.0", &format!("experts.{expert}"))] == *scheme));
        used.insert(scheme.to_string());
    }
    assert!(used.len() > 1, "{used:?}");
    Ok(())
}

#[test]
fn a_single_scheme_falls_back_where_it_does_not_fit() -> Result<()> {
    let model = blank(&json!({ "hidden_size": 96, "intermediate_size": 256 }))?;
    for &scheme in Scheme::GGUF.iter().chain(&[Scheme::Q4]) {
        let schemes = Mix::from(scheme).schemes(&model);
        assert_eq!(schemes["model.layers.0.mlp.down_proj.weight"], scheme);
        let narrow = schemes["model.layers.0.mlp.up_proj.weight"];
        assert!(narrow == scheme || (narrow.fits(96) && bytes(narrow, &[256]) > bytes(scheme, &[256])), "{scheme}");
    }
    for mix in [Mix::Q4, Mix::Q8, Scheme::Q6_K.into()] {
        assert!(mix.schemes(&blank(&json!({}))?).is_empty(), "{mix}");
    }
    Ok(())
}

#[test]
fn a_mix_prints_as_it_parses_and_mistakes_are_named() -> Result<()> {
    for mix in [Mix::Q4, Mix::Q5, Mix::Q8, Scheme::IQ4_XS.into(), Scheme::Q4.into()] {
        assert_eq!(mix.to_string().to_lowercase().parse::<Mix>()?, mix);
    }
    assert_refused("q4_k_m".parse::<Mix>(), "\"q4_k_m\" is neither a mix (Q4, Q5, Q8) nor a scheme (Q4_0, ");

    let mut model = model(&json!({ "hidden_size": 32 }))?;
    let with = |name: &str| Mix::Q4.with_importance([(name.to_owned(), vec![1.0; 7])].into());
    assert_refused(model.quantize_as(&with("head")), "calibrated on another model: this one has no weight `head`");
    assert_refused(model.quantize_as(&with("lm_head.weight")), "32 columns, but the importance has 7");
    assert!(quantized_values(&model)?.is_empty());
    Ok(())
}

#[test]
#[cfg(feature = "text")]
fn calibrating_reads_all_of_a_text_in_windows_that_fit_the_model() -> Result<()> {
    use dimwise_models::{TextGenerator, Tokenizer};

    let folder = tempfile::tempdir().unwrap();
    let files = [("config.json", r#"{"model_type": "gpt2"}"#), ("vocab.json", r#"{"a": 0, "b": 1, "c": 2}"#)];
    for (name, text) in files.into_iter().chain([("merges.txt", "#version: 0.2")]) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let model = model(&json!({ "hidden_size": 32, "max_position_embeddings": 3 }))?;
    let generator = TextGenerator::new(model, Tokenizer::open(&folder)?, &Cpu);
    let (model, windows) = (&generator.model, [batch(&[[0, 1, 2]]).0, batch(&[[2, 1]]).0]);
    let means = mean_square_inputs(model, || windows.iter().try_for_each(|ids| model.logits(ids, None)?.eval()))?;
    assert_eq!(generator.calibrate(Mix::Q4, "abccb")?, Mix::Q4.with_importance(means));
    assert_refused(generator.calibrate(Mix::Q4, ""), "no text to calibrate on");
    Ok(())
}
