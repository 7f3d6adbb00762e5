use crate::{assert_refused, batch, model};
use dimwise::Result;
use serde_json::{Value, json};

fn logits(changes: Value) -> Result<Vec<f32>> {
    model(&changes)?.logits(&batch(&[[3, 1, 4, 1, 5, 9]]).0, None)?.to_vec()
}

#[test]
fn what_is_left_out_or_null_has_its_default() -> Result<()> {
    let bare = logits(json!({}))?;
    assert_eq!(
        bare,
        logits(json!({ "num_key_value_heads": 4, "head_dim": 4, "rope_theta": 1e4, "rms_norm_eps": 1e-6 }))?
    );
    assert_eq!(bare, logits(json!({ "head_dim": null, "rope_scaling": null, "sliding_window": null }))?);
    assert_eq!(bare, logits(json!({ "sliding_window": 2, "use_sliding_window": false }))?);
    assert_eq!(bare, logits(json!({ "sliding_window": 2048, "is_causal": true, "partial_rotary_factor": 1 }))?);
    Ok(())
}

#[test]
fn old_and_new_spellings_of_rope_agree() -> Result<()> {
    let old = logits(json!({ "rope_theta": 500, "rope_scaling": { "type": "linear", "factor": 2 } }))?;
    assert_eq!(
        old,
        logits(json!({ "rope_parameters": { "rope_theta": 500.0, "rope_type": "linear", "factor": 2.0 } }))?
    );
    assert_ne!(old, logits(json!({ "rope_theta": 500 }))?);
    Ok(())
}

#[test]
fn a_scaled_rope_lengthens_the_context() -> Result<()> {
    let context = |rope: Value| model(&json!({ "rope_scaling": rope })).map(|model| model.longest_context());
    assert_eq!(context(json!(null))?, 2048);
    assert_eq!(context(json!({ "type": "linear", "factor": 2 }))?, 4096);
    assert_eq!(context(json!({ "type": "yarn", "factor": 4 }))?, 8192);
    assert_eq!(context(json!({ "type": "yarn", "factor": 4, "original_max_position_embeddings": 512 }))?, 2048);
    assert_eq!(context(json!({ "type": "dynamic", "factor": 2 }))?, 1 << 24);
    Ok(())
}

#[test]
fn a_setting_that_is_wrong_or_not_implemented_is_refused_by_name() {
    let gemma3 = |key: &str, value: Value| json!({ "model_type": "gemma3_text", key: value });
    let cases = [
        (json!({ "model_type": "bert" }), "model_type is \"bert\""),
        (json!({ "architectures": ["LlamaForSequenceClassification"] }), "architectures has LlamaForSequence"),
        (json!({ "hidden_act": "xielu" }), "hidden_act is \"xielu\""),
        (json!({ "is_causal": false }), "is_causal is false"),
        (json!({ "use_bidirectional_attention": true }), "use_bidirectional_attention is true"),
        (json!({ "rope_interleaved": true }), "rope_interleaved is true"),
        (json!({ "sliding_window": 512 }), "sliding_window is 512"),
        (json!({ "layer_types": ["sliding_attention", "full_attention"] }), "layer_types cannot choose"),
        (json!({ "layer_types": ["full_attention"] }), "layer_types has 1 entries"),
        (json!({ "layer_types": ["full_attention", "chunked_attention"] }), "layer_types has \"chunked_attention\""),
        (json!({ "quantization_config": { "bits": 4 } }), "quantization_config is set"),
        (json!({ "per_layer_config": { "1": { "head_dim": 2 } } }), "per_layer_config is set"),
        (json!({ "rope_scaling": { "type": "mrope" } }), "rope_scaling.type is \"mrope\""),
        (json!({ "rope_parameters": { "rope_type": "dynamic" } }), "rope_parameters.factor is missing"),
        (json!({ "rope_scaling": { "rope_type": "llama3" } }), "rope_scaling.low_freq_factor is missing"),
        (json!({ "rope_scaling": { "type": "longrope", "long_factor": [1] } }), "long_factor must hold 2 numbers"),
        (json!({ "rope_scaling": { "type": "linear", "factor": 1e-300 } }), "gives no finite angles"),
        (json!({ "rope_scaling": { "factor": 4 } }), "rope_scaling.rope_type is missing"),
        (json!({ "rope_scaling": "linear" }), "rope_scaling cannot be read"),
        (json!({ "rope_parameters": { "full_attention": {} } }), "rope_parameters.full_attention is set"),
        (
            json!({ "rope_parameters": { "partial_rotary_factor": 0.5 } }),
            "rope_parameters.partial_rotary_factor is 0.5",
        ),
        (json!({ "partial_rotary_factor": 0.5 }), "partial_rotary_factor is 0.5"),
        (json!({ "rope_theta": 0 }), "rope_theta is 0"),
        (json!({ "max_position_embeddings": 0 }), "max_position_embeddings cannot be read"),
        (json!({ "hidden_size": "16" }), "hidden_size cannot be read"),
        (json!({ "num_attention_heads": 0 }), "num_attention_heads is 0"),
        (json!({ "num_key_value_heads": 3 }), "num_key_value_heads is 3"),
        (json!({ "head_dim": 5 }), "head_dim is 5"),
        (json!({ "attention_dropout": 1.5 }), "attention_dropout is 1.5"),
        (json!({ "pad_token_id": 50 }), "pad_token_id is 50"),
        (
            json!({ "model_type": "mixtral", "num_key_value_heads": 4, "num_experts_per_tok": 9 }),
            "num_experts_per_tok is 9",
        ),
        (
            json!({ "model_type": "gemma", "num_key_value_heads": 4, "hidden_activation": "relu" }),
            "hidden_activation is",
        ),
        (gemma3("sliding_window", json!(null)), "sliding_window is null"),
        (gemma3("attn_logit_softcapping", json!(50)), "attn_logit_softcapping is 50"),
        (gemma3("rope_parameters", json!({ "rope_theta": 5 })), "rope_parameters.rope_theta is set"),
        (gemma3("rope_scaling", json!({ "type": "linear", "factor": 2 })), "rope_scaling.rope_type is missing"),
        (json!({ "model_type": "gpt2", "add_cross_attention": true }), "add_cross_attention is true"),
        (json!({ "model_type": "gpt2", "num_attention_heads": 3 }), "num_attention_heads is 3"),
    ];
    for (changes, expected) in cases {
        assert_refused(model(&changes), expected);
    }
}
