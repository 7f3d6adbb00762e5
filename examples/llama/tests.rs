//! Configs and folders, without the network. The comparisons with PyTorch are in `pretrained/parity`.

use crate::common::Repository;
use crate::config::Config;
use crate::generate::Generator;
use crate::model::{HeadDim, KvHead, Llama, RopeScaling};
use dimwise::{io::Writer, prelude::*};
use serde_json::{Value, json};
use std::fs;

/// The least that a config can say, with `changes`.
fn config(changes: Value) -> Value {
    let mut config = json!({
        "vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

fn parse(changes: Value) -> Config {
    Config::parse(&config(changes)).unwrap()
}

#[test]
fn what_is_left_out_or_null_has_its_default() {
    let bare = parse(json!({}));
    let model = bare.architecture;
    assert_eq!((model.kv_heads, model.head_dim, model.tied), (KvHead(4), HeadDim(4), false));
    assert_eq!((model.rope_theta, model.norm_eps, bare.positions), (10_000.0, 1e-6, 2048));
    assert_eq!(bare, parse(json!({ "head_dim": null, "rope_scaling": null, "sliding_window": null })));
    assert_eq!(bare, parse(json!({ "sliding_window": 8, "use_sliding_window": false })));
}

#[test]
fn old_and_new_spellings_of_rope_agree() {
    let old = parse(json!({ "rope_theta": 500, "rope_scaling": { "type": "linear", "factor": 2 } }));
    assert_eq!(old, parse(json!({ "rope_parameters": { "rope_theta": 500.0, "rope_type": "linear", "factor": 2.0 } })));
    assert_eq!(old.architecture.rope_theta, 500.0);
    assert_eq!(old.architecture.rope_scaling, Some(RopeScaling::Linear { factor: 2.0 }));
}

#[test]
fn a_setting_that_is_wrong_or_not_implemented_is_refused_by_name() {
    let cases = [
        (json!({ "model_type": "gemma" }), "model_type is \"gemma\""),
        (json!({ "architectures": ["LlamaModel"] }), "architectures is [\"LlamaModel\"]"),
        (json!({ "hidden_act": "gelu" }), "hidden_act is \"gelu\""),
        (json!({ "rope_interleaved": true }), "rope_interleaved is true"),
        (json!({ "sliding_window": 4096 }), "sliding_window is 4096"),
        (json!({ "quantization_config": { "bits": 4 } }), "quantization_config is set"),
        (json!({ "rope_scaling": { "type": "dynamic", "factor": 2 } }), "rope_scaling: type is \"dynamic\""),
        (json!({ "rope_parameters": { "rope_type": "yarn" } }), "rope_parameters: rope_type is \"yarn\""),
        (json!({ "rope_scaling": { "rope_type": "llama3" } }), "rope_scaling: low_freq_factor is missing"),
        (json!({ "rope_scaling": "linear" }), "rope_scaling: it is \"linear\""),
        (json!({ "rope_parameters": { "partial_rotary_factor": 0.5 } }), "partial_rotary_factor is 0.5"),
        (json!({ "rope_theta": 0 }), "rope_theta is 0"),
        (json!({ "hidden_size": null }), "hidden_size is missing"),
        (json!({ "hidden_size": "16" }), "hidden_size: invalid type"),
        (json!({ "num_attention_heads": 0 }), "num_attention_heads is 0"),
        (json!({ "num_key_value_heads": 3 }), "not a multiple of num_key_value_heads (3)"),
        (json!({ "head_dim": 5 }), "head_dim is 5"),
    ];
    for (changes, expected) in cases {
        let message = format!("{:#}", Config::parse(&config(changes)).unwrap_err());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_folder_may_have_a_byte_order_mark_and_more_end_tokens() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), format!("\u{feff}{}", config(json!({ "eos_token_id": 2 })))).unwrap();
    fs::write(folder.path().join("generation_config.json"), r#"{ "eos_token_id": [7, 9] }"#).unwrap();
    let repository = Repository::open(folder.path().to_str().unwrap()).unwrap();
    assert_eq!(Config::read(&repository).unwrap().end_tokens, [2, 7, 9]);
}

#[test]
fn sizes_that_the_weights_lack_are_refused_without_being_allocated() {
    let folder = tempfile::tempdir().unwrap();
    let model = Llama::new(parse(json!({})).architecture, &mut Rng::new(0), &Cpu);
    Writer::new().module(&model).save_safetensors(folder.path().join("model.safetensors")).unwrap();
    let weights = Repository::open(folder.path().to_str().unwrap()).unwrap().weights().unwrap();
    assert!(parse(json!({})).load(&weights, &Cpu).is_ok());

    let error = parse(json!({ "vocab_size": 1_000_000, "hidden_size": 1_000_000 })).load(&weights, &Cpu).err().unwrap();
    assert!(error.to_string().contains("Hidden=1000000"), "{error}");
}

#[test]
fn the_seed_decides_a_sample() {
    let model = Llama::new(parse(json!({})).architecture, &mut Rng::new(0), &Cpu);
    let sample = |seed| {
        let mut generator = Generator::new(&model, vec![1, 2], &Cpu).sampling(1.0, seed);
        [(); 8].map(|()| generator.next_token().unwrap())
    };
    assert_eq!(sample(1), sample(1));
    assert_ne!(sample(1), sample(2));
}
