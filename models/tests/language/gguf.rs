//! Models through GGUF files. `tests/parity` holds the files against those of the `gguf` package.

use crate::{assert_refused, batch, model};
use dimwise::io::{Weights, Writer, gguf::Value as Entry};
use dimwise::nn::LoraOptions;
use dimwise::{Result, prelude::*};
use dimwise_models::{LanguageModel, Pretrained};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const FAMILIES: [&str; 10] =
    ["llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "gemma", "gemma2", "gemma3_text", "gpt2"];

/// A model of this family that GGUF can hold, with `changes`. No norm or bias has its first value.
pub fn tiny(family: &str, changes: Value) -> Result<LanguageModel> {
    let mut config = json!({
        "model_type": family, "hidden_size": 32, "intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8,
        "num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 64, "norm_topk_prob": true,
        "max_position_embeddings": 32, "query_pre_attn_scalar": 8, "sliding_window_pattern": 2,
        "sliding_window": matches!(family, "gemma2" | "gemma3_text").then_some(3),
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let (mut model, rng) = (model(&config)?, &mut Rng::new(1));
    for (_, vector) in model.parameters_mut().into_iter().filter(|(_, param)| param.value().rank() == 1) {
        let noise = Float::normal((Dyn(vector.value().numel()),), 0.0, 0.2, rng, &Cpu);
        vector.load(vector.value().detach().add(noise.as_dyn())?)?;
    }
    // As an opened one is. Quantized products round their inputs only where those need no gradient.
    model.freeze();
    Ok(model)
}

/// A file that lasts as long as this does.
pub struct Saved {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Saved {
    pub fn by(save: impl FnOnce(&Path) -> Result<()>) -> Result<Saved> {
        let _folder = tempfile::tempdir().unwrap();
        let path = _folder.path().join("model.gguf");
        save(&path).inspect_err(|_| assert!(!path.exists()))?;
        Ok(Saved { path, _folder })
    }

    fn of(model: &LanguageModel) -> Result<Saved> {
        Saved::by(|path| model.save_gguf(path))
    }

    fn open(&self) -> Result<LanguageModel> {
        LanguageModel::open(&self.path, &Cpu)
    }

    /// A copy with the same metadata, and what `add` makes of each tensor.
    fn rewritten(&self, add: &dyn Fn(Writer, &str, &Weights) -> Result<Writer>) -> Result<Saved> {
        let weights = Weights::open(&self.path)?;
        let entries = weights.gguf_metadata().unwrap().iter();
        let writer = entries.fold(Writer::new(), |writer, (key, value)| writer.gguf_metadata(key, value));
        let writer = weights.names().try_fold(writer, |writer, name| add(writer, name, &weights))?;
        Saved::by(|path| writer.save_gguf(path))
    }

    /// A copy in which `key` has another value.
    pub fn with(&self, key: &str, value: impl Into<Entry>) -> Result<Saved> {
        let value = value.into();
        self.rewritten(&|writer, name, all| Ok(writer.gguf_metadata(key, &value).tensor(name, &all.get_dyn(name)?)))
    }
}

#[track_caller]
fn assert_same(one: &LanguageModel, other: &LanguageModel, what: &str) -> Result<()> {
    let tokens = batch(&[[3, 1, 4, 1, 5, 9, 2, 6]]).0;
    let error = (one.logits(&tokens, None)? - other.logits(&tokens, None)?).abs().amax_all().item::<f32>()?;
    assert!(error < 1e-4, "{what}: the logits differ by {error}");
    Ok(())
}

#[test]
fn each_family_opens_again_with_its_weights_as_they_were() -> Result<()> {
    for family in FAMILIES {
        let exact = tiny(family, json!({}))?;
        let mut forms = [F32, F16, BF16, F32, F32].map(|precision| exact.clone().with_dtype(precision));
        forms[3].quantize_with(&|_| Some(Scheme::Q4_0))?;
        forms[4].quantize(Scheme::Q8_0)?;
        for (form, name) in forms.into_iter().zip(["f32", "f16", "bf16", "Q4_0", "Q8_0"]) {
            let what = &format!("{family} in {name}");
            let reopened = Saved::of(&form)?.open()?;
            assert_same(&form, &reopened, what)?;
            assert_same(&form, &Saved::of(&reopened)?.open()?, what)?;
            assert_eq!((reopened.parameter_count(), reopened.longest_context()), (form.parameter_count(), 32));
            assert_eq!(reopened.model_type(), family.replace("mistral", "llama"));
        }
    }
    Ok(())
}

#[test]
fn ropes_biases_and_windows_come_back() -> Result<()> {
    let yarn = json!({ "rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 64 });
    let long = |trained: usize| {
        json!({ "rope_type": "longrope", "short_factor": [1, 2, 2, 3], "long_factor": [2, 3, 5, 7],
            "original_max_position_embeddings": trained })
    };
    for (family, changes) in [
        ("llama", json!({ "attention_bias": true, "mlp_bias": true, "tie_word_embeddings": true })),
        ("llama", json!({ "rope_scaling": long(4) })),
        ("llama", json!({ "rope_scaling": long(16) })),
        ("llama", json!({ "rope_scaling": { "rope_type": "yarn", "factor": 4, "beta_slow": 0.1, "truncate": false } })),
        ("llama", json!({ "rope_scaling": { "rope_type": "proportional", "partial_rotary_factor": 0.5 } })),
        ("qwen3", json!({ "rope_scaling": yarn })),
        ("qwen3", json!({ "rope_scaling": { "rope_type": "yarn", "factor": 4, "attention_factor": 0.7 } })),
        ("qwen2", json!({ "rope_scaling": { "rope_type": "linear", "factor": 3 } })),
        ("gemma2", json!({ "layer_types": ["full_attention", "full_attention"] })),
        ("gemma2", json!({ "layer_types": ["sliding_attention", "sliding_attention"] })),
        ("gemma3_text", json!({ "sliding_window_pattern": 1, "tie_word_embeddings": false })),
        ("gemma3_text", json!({ "rope_scaling": yarn, "rope_local_base_freq": 9, "final_logit_softcapping": 2 })),
        ("gemma2", json!({ "num_hidden_layers": 46, "head_dim": 4, "initializer_range": 0.02 })),
    ] {
        let model = tiny(family, changes.clone())?;
        assert_same(&model, &Saved::of(&model)?.open()?, &changes.to_string())?;
    }
    let windowed = tiny("mistral", json!({ "sliding_window": 8 }))?;
    let reopened = Saved::of(&windowed)?.open()?;
    assert_eq!(reopened.longest_context(), 8);
    assert_same(&windowed, &reopened, "within the window")
}

#[test]
fn experts_open_one_by_one_and_projections_fused() -> Result<()> {
    let model = tiny("mixtral", json!({}))?;
    let older = Saved::of(&model)?.rewritten(&|writer, name, all| {
        let tensor = all.get_dyn(name)?;
        if let Some(stem) = name.strip_suffix("_exps.weight") {
            let one = |writer: Writer, at| {
                Ok(writer.tensor(format!("{stem}.{at}.weight"), &tensor.narrow(0, at, 1)?.squeeze(0)?))
            };
            return (0..3).try_fold(writer, one);
        }
        let part = |part| all.get_dyn(&name.replace("attn_q", part));
        Ok(match name.split('.').nth(2) {
            Some("attn_k" | "attn_v") => writer,
            Some("attn_q") => {
                let fused = DynTensor::cat(&[&tensor, &part("attn_k")?, &part("attn_v")?], 0)?;
                writer.tensor(name.replace("attn_q", "attn_qkv"), &fused)
            }
            _ => writer.tensor(name, &tensor),
        })
    })?;
    assert_same(&model, &older.open()?, "mixtral")
}

#[test]
fn what_llama_cpp_would_compute_differently_is_not_written() -> Result<()> {
    let (sliding, full) = ("sliding_attention", "full_attention");
    for (family, changes, expected) in [
        ("llama", json!({ "hidden_act": "relu" }), "the activation Relu"),
        ("llama", json!({ "rope_scaling": { "rope_type": "dynamic", "factor": 2 } }), "\"dynamic\""),
        ("qwen2", json!({ "head_dim": 4 }), "head_dim"),
        ("qwen3", json!({ "attention_bias": true }), "attention_bias"),
        ("qwen3", json!({ "rope_scaling": { "rope_type": "yarn", "factor": 4, "beta_slow": 0.01 } }), "rope_scaling"),
        ("qwen3_moe", json!({ "norm_topk_prob": false }), "norm_topk_prob"),
        ("qwen3_moe", json!({ "mlp_only_layers": [1] }), "mlp_only_layers"),
        ("gemma", json!({ "tie_word_embeddings": false }), "not tied"),
        ("gemma2", json!({ "query_pre_attn_scalar": 5 }), "query_pre_attn_scalar other than 8"),
        ("gemma2", json!({ "attn_logit_softcapping": null }), "attn_logit_softcapping"),
        ("gemma2", json!({ "layer_types": [full, sliding] }), "layer_types"),
        ("gemma3_text", json!({ "rope_parameters": { sliding: { "rope_type": "linear", "factor": 2 } } }), sliding),
        ("gpt2", json!({ "scale_attn_by_inverse_layer_idx": true }), "scale_attn_by_inverse_layer_idx"),
    ] {
        assert_refused(Saved::of(&tiny(family, changes)?), expected);
    }

    let [mut adapted, mut uniform, mut mixed, double] = [(); 4].map(|()| tiny("mixtral", json!({})).unwrap());
    adapted.add_lora(&["q_proj"], LoraOptions::new(2), &mut Rng::new(0))?;
    assert_refused(Saved::of(&adapted), "layers.0.self_attn.q_proj has a LoRA adapter");
    uniform.quantize(Scheme::Q8)?;
    assert_refused(Saved::of(&uniform), "is no type of GGUF");
    mixed.quantize_with(&|name| name.contains("experts.1.").then_some(Scheme::Q8_0))?;
    assert_refused(Saved::of(&mixed), "must all have one scheme");
    assert_refused(Saved::of(&double.with_dtype(F64)), "is f64");
    Ok(())
}

#[test]
fn metadata_is_honoured_or_refused_by_name() -> Result<()> {
    let model = tiny("mixtral", json!({}))?;
    let saved = Saved::of(&model)?;
    for (key, value, expected) in [
        ("general.architecture", Entry::from("mamba"), "general.architecture is \"mamba\", but only llama, qwen2"),
        ("general.type", "adapter".into(), "holds an adapter"),
        ("general.type", "mmproj".into(), "(mmproj)"),
        ("prism.hadamard.version", 1_u32.into(), "prism.hadamard.version is set"),
        ("llama.block_count", u32::MAX.into(), "llama.block_count is 4294967295"),
        ("llama.block_count", 1_000_000_u32.into(), "but the weights have 2 layers"),
        ("llama.expert_count", 1_000_000_u32.into(), "llama.expert_count is 1000000"),
        ("llama.expert_count", 32_769_u32.into(), "in each of 2 layers, and the limit is 65536 in all"),
        ("llama.expert_count", 32_768_u32.into(), "blk.0.ffn_gate_inp.weight has the shape [3, 32]"),
        ("llama.expert_used_count", 4_u32.into(), "but there are 3 experts"),
        ("llama.expert_gating_func", 2_u32.into(), "llama.expert_gating_func is 2"),
        ("llama.feed_forward_length", 1_000_000_u32.into(), "1000000"),
        ("llama.context_length", 0_u32.into(), "llama.context_length"),
        ("llama.attention.head_count", 0_u32.into(), "llama.attention.head_count is 0"),
        ("llama.attention.head_count_kv", vec![2_u32, 4].into(), "differs from layer to layer"),
        ("llama.attention.head_count_kv", 3_u32.into(), "does not divide"),
        ("llama.attention.causal", false.into(), "llama.attention.causal is false"),
        ("llama.attention.sliding_window", 4_u32.into(), "this architecture has no window"),
        ("llama.attention.layer_norm_rms_epsilon", f32::NAN.into(), "layer_norm_rms_epsilon cannot be read"),
        ("llama.attention.clamp_kqv", 8_f32.into(), "llama.attention.clamp_kqv is set"),
        ("llama.final_logit_softcapping", 8_f32.into(), "llama.final_logit_softcapping is 8"),
        ("llama.rope.dimension_count", 4_u32.into(), "llama.rope.dimension_count is 4"),
        ("llama.rope.scaling.type", "su".into(), "llama.rope.scaling.type is \"su\""),
        ("llama.rope.scaling.type", "longrope".into(), "rope_factors_short.weight"),
        ("llama.rope.scaling.factor", 1e-44_f32.into(), "no finite angles"),
    ] {
        assert_refused(saved.with(key, value)?.open(), expected);
    }
    assert_same(&model, &saved.with("llama.attention.head_count_kv", vec![2_u32, 2])?.open()?, "for each layer")?;
    let extra = saved.rewritten(&|writer, name, all| {
        let writer = writer.tensor(name, &all.get_dyn(name)?);
        Ok(if name == "output_norm.weight" { writer.tensor("output.bias", &all.get_dyn(name)?) } else { writer })
    })?;
    assert_refused(extra.open(), "output.bias");

    let gemma = Saved::of(&tiny("gemma3_text", json!({}))?)?;
    let listed = gemma.with("gemma3.attention.sliding_window_pattern", vec![false, true])?.open()?;
    let expected = tiny("gemma3_text", json!({ "layer_types": ["full_attention", "sliding_attention"] }))?;
    assert_same(&listed, &expected, "a list of windows")
}
