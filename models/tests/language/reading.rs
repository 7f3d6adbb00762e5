//! Padding, decoding and the loss.

use crate::{assert_refused, batch, families, model};
use dimwise::{Result, optim::AdamW, prelude::*};
use dimwise_models::axes::{Batch, Rows, Seq};
use dimwise_models::{Decoding, LanguageModel};
use serde_json::json;

fn rows(rows: &[i64]) -> Rows {
    Idx::from_vec(rows.to_vec(), (Batch(rows.len()),), &Cpu).unwrap()
}

#[test]
fn padding_at_either_end_changes_nothing() -> Result<()> {
    let alone = batch(&[[3, 1, 4, 1, 5]]).0;
    for family in families() {
        let model = model(&family)?;
        for (row, start) in [([3, 1, 4, 1, 5, 0, 0], 0), ([0, 0, 3, 1, 4, 1, 5], 2), ([0, 3, 1, 4, 1, 5, 0], 1)] {
            let (tokens, padding) = batch(&[row, [0; 7]]);
            let logits = model.logits(&tokens, Some(&padding))?.narrow(Batch, 0, 1).narrow(Seq, start, 5);
            assert_close!(logits, model.logits(&alone, None)?, atol = 1e-4, rtol = 0.0);
            assert_close!(model.loss(&tokens, Some(&padding))?, model.loss(&alone, None)?);
        }
    }
    Ok(())
}

#[test]
fn decoding_in_pieces_with_rows_chosen_gives_the_logits_of_the_whole() -> Result<()> {
    let (prompts, padding) = batch(&[[0, 0, 0, 2, 7], [3, 1, 4, 1, 5]]);
    let (whole, whole_padding) = batch(&[[0, 0, 0, 2, 7, 8], [3, 1, 4, 1, 5, 9], [0, 0, 0, 2, 7, 6]]);
    for family in families() {
        let model = model(&family)?;
        let mut decoding = model.decoding(Some(&padding))?;
        decoding.select_rows(&rows(&[1, 0]))?;
        let swapped = prompts.flip(Across(Batch));
        decoding.next_logits(&swapped.slice(s![.., ..2]))?.eval()?;
        decoding.next_logits(&swapped.slice(s![.., 2..]))?.eval()?;
        decoding.select_rows(&rows(&[1, 0, 1]))?;
        let logits = decoding.next_logits(&whole.slice(s![.., 5..]))?;
        assert!(!logits.is_tracked() && decoding.tokens_read() == 6);
        assert_close!(logits, model.logits(&whole, Some(&whole_padding))?.slice(s![.., -1]), atol = 1e-4, rtol = 0.0);
    }
    Ok(())
}

#[test]
fn dropping_the_longest_row_changes_no_other() -> Result<()> {
    let (prompts, padding) = batch(&[[3, 1, 4, 1, 5, 9], [0, 0, 0, 0, 2, 7]]);
    let longrope = json!({ "type": "longrope", "short_factor": [1, 1], "long_factor": [5, 9] });
    for rope in [longrope, json!({ "type": "dynamic", "factor": 4 })] {
        let positions = if rope["type"] == "dynamic" { 4 } else { 16 };
        let model = model(&json!({
            "rope_scaling": rope, "original_max_position_embeddings": 4, "max_position_embeddings": positions,
        }))?;
        let mut both = model.decoding(Some(&padding))?;
        both.next_logits(&prompts)?.eval()?;
        let mut alone = both.clone();
        alone.select_rows(&rows(&[1]))?;
        for token in [8, 2] {
            let expected = both.next_logits(&batch(&[[1], [token]]).0)?.narrow(Batch, 1, 1);
            assert_close!(alone.next_logits(&batch(&[[token]]).0)?, expected, atol = 1e-4, rtol = 0.0);
        }
    }
    Ok(())
}

#[test]
fn a_cap_that_no_score_comes_near_changes_nothing_on_long_rows() -> Result<()> {
    let row = |padding| std::array::from_fn::<_, 300, _>(|at| if at < padding { 0 } else { 1 + (at * at % 47) as i64 });
    let (tokens, padding) = batch(&[row(0), row(140)]);
    for window in [5, 150, usize::MAX] {
        let gemma2 = |cap: Option<f64>| {
            model(&json!({
                "model_type": "gemma2", "head_dim": 4, "query_pre_attn_scalar": 4, "sliding_window": window,
                "attn_logit_softcapping": cap,
            }))
        };
        let real = |model: &LanguageModel| {
            model.logits(&tokens, Some(&padding)).map(|all| all.masked_fill(&padding.0.unsqueeze(Last), 0.0))
        };
        let (capped, expected) = (gemma2(Some(1e5))?, real(&gemma2(None)?)?);
        assert_close!(real(&capped)?, expected, atol = 1e-3, rtol = 0.0);
        let mut decoding = capped.decoding(Some(&padding))?;
        for (start, end) in [(0, 160), (160, 299), (299, 300)] {
            let logits = decoding.next_logits(&tokens.narrow(Seq, start, end - start))?;
            assert_close!(logits, expected.select(Seq, end - 1), atol = 1e-3, rtol = 0.0);
        }
    }
    Ok(())
}

#[test]
fn bad_input_is_an_error_and_decoding_goes_on_after_it() -> Result<()> {
    let model = model(&json!({ "max_position_embeddings": 3 }))?;
    let (tokens, padding) = batch(&[[0, 3, 1, 4]]);
    assert_refused(model.logits(&tokens, None), "row 0 has 4 tokens, but the model reads at most 3");
    assert_refused(model.logits(&batch(&[[]]).0, None), "no tokens");
    assert_refused(model.logits(&tokens, Some(&batch(&[[1]]).1)), "their mask is");
    assert_refused(model.loss(&batch(&[[1]]).0, None), "no token to predict");
    assert_refused(model.decoding(Some(&batch(&[[1, 2], [1, 0]]).1)), "prompt 1 ends with padding");

    let mut decoding = model.decoding(Some(&padding))?;
    decoding.next_logits(&tokens.slice(s![.., ..3]))?.eval()?;
    assert_refused(decoding.next_logits(&batch(&[[50]]).0), "50");
    assert_refused(decoding.next_logits(&batch(&[[1], [2]]).0), "the batch has 1 rows");
    assert_refused(decoding.next_logits(&batch(&[[1, 2]]).0), "at most 3");
    assert_refused(decoding.select_rows(&rows(&[1])), "no row 1");
    let whole = model.logits(&tokens, Some(&padding))?;
    assert_close!(decoding.next_logits(&tokens.slice(s![.., 3..]))?, whole.slice(s![.., -1]), atol = 1e-4, rtol = 0.0);
    Ok(())
}

#[test]
fn each_family_learns_from_scratch() -> Result<()> {
    let (tokens, padding) = batch(&[[0, 0, 2, 7, 8], [3, 1, 4, 1, 5]]);
    for family in families() {
        let (mut model, mut optimizer) = (model(&family)?, AdamW::new(0.02));
        let before = model.loss(&tokens, Some(&padding))?.item::<f32>()?;
        for _ in 0..8 {
            let gradients = model.loss(&tokens, Some(&padding))?.backward()?;
            optimizer.step(&mut model, &gradients)?;
        }
        let after = model.loss(&tokens, Some(&padding))?.item::<f32>()?;
        assert!(after < before / 2.0, "{family}: from {before} to {after}");
    }
    Ok(())
}

#[test]
fn the_noise_of_a_config_applies_only_in_training() -> Result<()> {
    let tokens = batch(&[[3, 1, 4, 1, 5]]).0;
    let quiet = json!({ "num_key_value_heads": 2, "embd_pdrop": 0, "attn_pdrop": 0, "resid_pdrop": 0 });
    let noises = [
        ("llama", "attention_dropout"),
        ("gemma2", "attention_dropout"),
        ("mixtral", "router_jitter_noise"),
        ("gpt2", "embd_pdrop"),
        ("gpt2", "attn_pdrop"),
        ("gpt2", "resid_pdrop"),
    ];
    for (family, key) in noises {
        for amount in [0.0, 0.5] {
            let mut changes = quiet.clone();
            (changes["model_type"], changes[key]) = (json!(family), json!(amount));
            let mut model = model(&changes)?;
            let calm = model.logits(&tokens, None)?.to_vec::<f32>()?;
            model.train();
            assert_eq!(model.logits(&tokens, None)?.to_vec::<f32>()? == calm, amount == 0.0, "{changes}");
        }
    }
    Ok(())
}
