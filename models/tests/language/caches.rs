//! The precision of the caches, and long prompts.

use crate::{assert_refused, batch, families, model};
use dimwise::{Result, nn::CachePrecision, prelude::*};
use dimwise_models::axes::{Batch, Seq};
use dimwise_models::{Decoding, LanguageModel};
use serde_json::json;

#[test]
fn each_family_decodes_in_each_precision() -> Result<()> {
    let (prompts, padding) = batch(&[[0, 0, 0, 2, 7], [3, 1, 4, 1, 5]]);
    let (whole, whole_padding) = batch(&[[3, 1, 4, 1, 5, 9], [0, 0, 0, 2, 7, 8], [3, 1, 4, 1, 5, 6]]);
    for family in families() {
        let mut model = model(&family)?;
        let expected = model.logits(&whole, Some(&whole_padding))?.slice(s![.., -1]);
        for (precision, most) in [(CachePrecision::F16, 0.01), (CachePrecision::BF16, 0.1), (CachePrecision::Int8, 0.1)]
        {
            model.cache_precision = Some(precision);
            let mut decoding = model.decoding(Some(&padding))?;
            decoding.next_logits(&prompts)?.eval()?;
            decoding.select_rows(&Idx::from_vec(vec![1, 0, 1], (Batch(3),), &Cpu)?)?;
            let logits = decoding.clone().next_logits(&whole.slice(s![.., 5..]))?;
            let error = (&logits - &expected).abs().amax_all().item::<f64>()?;
            assert!(most / 1000.0 < error && error < most, "{family} in {precision:?} is off by {error}");
            assert_close!(decoding.next_logits(&whole.slice(s![.., 5..]))?, logits, atol = 0.0, rtol = 0.0);
        }
    }
    Ok(())
}

#[test]
fn the_default_is_f16_only_beside_quantized_weights() -> Result<()> {
    let precision = |model: &LanguageModel| model.decoding(None).map(|decoding| decoding.cache_precision());
    let mut model = model(&json!({ "hidden_size": 32, "intermediate_size": 32 }))?;
    let mut double = model.clone().with_dtype(F64);
    assert_eq!((precision(&model)?, precision(&double)?), (CachePrecision::Native, CachePrecision::Native));
    model.quantize(Scheme::Q8_0)?;
    assert_eq!(precision(&model)?, CachePrecision::F16);
    assert_eq!(model.to(&Lazy::new(Cpu)).decoding(None)?.cache_precision(), CachePrecision::Native);
    (model.cache_precision, double.cache_precision) = (Some(CachePrecision::Native), Some(CachePrecision::Int8));
    assert_eq!(precision(&model)?, CachePrecision::Native);
    assert_refused(precision(&double), "`cache_precision` is Int8, but the model is f64");
    Ok(())
}

#[test]
fn decoding_goes_over_to_f32_when_f16_overflows() -> Result<()> {
    let tokens = batch(&[[3, 1, 4, 1, 5]]).0;
    for (enlarged, scheme) in [("k_proj", Scheme::Q8_0), ("v_proj", Scheme::Q8_0), ("k_proj", Scheme::Q4)] {
        let mut model = model(&json!({ "hidden_size": 32, "intermediate_size": 32 }))?;
        let is_enlarged = |(name, _): &(String, _)| name.contains(enlarged) || name.contains("input_layernorm");
        for (_, weight) in model.parameters_mut().into_iter().filter(is_enlarged) {
            weight.load(weight.value().detach().mul(500.0)?)?;
        }
        model.quantize(scheme)?;
        model.cache_precision = Some(CachePrecision::F16);
        let mut wide = model.clone();
        wide.cache_precision = Some(CachePrecision::Native);
        let (mut decoding, mut expected) = (model.decoding(None)?, wide.decoding(None)?);
        assert_eq!(decoding.cache_precision(), CachePrecision::F16);
        for tokens in [tokens.slice(s![.., ..4]), tokens.slice(s![.., 4..])] {
            assert_close!(decoding.next_logits(&tokens)?, expected.next_logits(&tokens)?, atol = 0.0, rtol = 0.0);
        }
        assert_eq!((decoding.cache_precision(), decoding.tokens_read()), (CachePrecision::Native, 5));
    }
    Ok(())
}

#[test]
fn a_long_prompt_gives_the_logits_of_the_whole_and_a_failure_in_it_loses_nothing() -> Result<()> {
    const LENGTH: usize = 600;
    let row =
        |padding| std::array::from_fn::<_, LENGTH, _>(|at| if at < padding { 0 } else { 1 + (at * at % 47) as i64 });
    let (tokens, padding) = batch(&[row(0), row(330)]);
    let mut spoilt = [row(0), row(330)];
    spoilt[1][LENGTH - 9] = 50;
    let longrope = json!({ "type": "longrope", "short_factor": [1, 1], "long_factor": [5, 9] });
    for changes in [
        json!({ "rope_scaling": { "type": "dynamic", "factor": 4 }, "max_position_embeddings": 200 }),
        json!({ "rope_scaling": longrope, "original_max_position_embeddings": 400, "max_position_embeddings": 800 }),
        json!({ "model_type": "gemma2", "head_dim": 4, "sliding_window": 150 }),
        json!({ "model_type": "gpt2" }),
    ] {
        let model = model(&changes)?;
        let mut decoding = model.decoding(Some(&padding))?;
        assert_refused(decoding.next_logits(&batch(&spoilt).0), "50");
        assert_eq!(decoding.tokens_read(), 0);
        let expected = no_grad(|| model.logits(&tokens, Some(&padding)))?.select(Seq, LENGTH - 1);
        assert_close!(decoding.next_logits(&tokens)?, expected, atol = 1e-4, rtol = 0.0);
        assert_eq!(decoding.tokens_read(), LENGTH);
    }
    Ok(())
}
