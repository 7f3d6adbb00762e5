//! The decoder-only families. `reference/language.py` lists the cases.

use crate::support::{assert_near, python, reference};
use dimwise::{Result, io::Weights, io::Writer, prelude::*};
use dimwise_models::axes::{Batch, Padding, Seq, Tokens, Vocab};
use dimwise_models::{Adaptable, Decoding, LanguageModel, Pretrained};
use std::{fs, path::Path};

const TOLERANCE: f64 = 1e-4;

fn open(folder: &Path) -> Result<LanguageModel> {
    LanguageModel::open(folder, &Cpu)
}

fn assert_matches(folder: &Path, answers: &Weights) -> Result<()> {
    let near = |name: &str, ours: &DynTensor| -> Result<()> {
        assert_near(&format!("the {name} of {}", folder.display()), ours, &answers.get_dyn(name)?, TOLERANCE);
        Ok(())
    };
    let mut model = open(folder)?;
    let tokens: Tokens = answers.get("tokens", (Batch, Seq), &Cpu)?;
    let padding: Padding<Seq> = Hide(answers.get("padding", (Batch, Seq), &Cpu)?);
    let ignored: Padding<Seq> = Hide(answers.get("ignored", (Batch, Seq), &Cpu)?);
    near("logits", model.logits(&tokens, Some(&padding))?.masked_fill(&padding.0.unsqueeze(Last), 0.0).as_dyn())?;
    near("late_loss", model.loss_ignoring(&tokens, Some(&padding), &ignored)?.as_dyn())?;

    let greedy: Tokens = answers.get("greedy", (Batch, Seq), &Cpu)?;
    let mut decoding = model.decoding(Some(&Hide(padding.0.narrow(Batch, 0, 2))))?;
    let mut steps = vec![decoding.next_logits(&tokens.narrow(Batch, 0, 2))?];
    for step in 1..greedy.size(Seq) {
        steps.push(decoding.next_logits(&greedy.narrow(Seq, step - 1, 1))?);
    }
    let steps = stack(&steps, Axis::<1>);
    near("greedy_logits", steps.as_dyn())?;
    assert_eq!(steps.argmax(Vocab).to_vec::<i64>()?, greedy.to_vec::<i64>()?, "{}", folder.display());

    model.set_dtype(F32);
    model.unfreeze();
    let loss = model.loss(&tokens, Some(&padding))?;
    near("loss", loss.as_dyn())?;
    let (_, table) = model.parameters()[0];
    near("gradient", &table.gradient_in(&loss.backward()?)?.expect("the embedding has a gradient"))
}

fn assert_group_matches(group: &str) -> Result<()> {
    for case in fs::read_dir(reference("language").join(group)).unwrap() {
        let folder = case.unwrap().path();
        let answers = Weights::open(folder.join("answers"))?;
        assert_matches(&folder, &answers)?;
        if folder.join("saved").exists() {
            assert_matches(&folder.join("saved"), &answers)?;
        }
    }
    Ok(())
}

#[test]
fn llama_matches() -> Result<()> {
    assert_group_matches("llama")
}

#[test]
fn each_rope_matches_in_each_spelling() -> Result<()> {
    assert_group_matches("rope")
}

#[test]
fn mistral_matches() -> Result<()> {
    assert_group_matches("mistral")
}

#[test]
fn qwen_matches() -> Result<()> {
    assert_group_matches("qwen")
}

#[test]
fn gemma_matches() -> Result<()> {
    assert_group_matches("gemma")
}

#[test]
fn mixtures_of_experts_match() -> Result<()> {
    assert_group_matches("experts")
}

#[test]
fn gpt2_matches() -> Result<()> {
    assert_group_matches("gpt2")
}

#[test]
fn each_form_of_file_matches() -> Result<()> {
    assert_group_matches("files")
}

#[test]
fn a_tied_model_keeps_a_stored_head_only_if_it_differs() -> Result<()> {
    for case in ["head_that_differs", "head_that_is_equal", "head_alone", "pickled_llama", "pickled_gpt2"] {
        let model = open(&reference("language").join("files").join(case))?;
        let has_head = model.parameters().iter().any(|(name, _)| name == "lm_head.weight");
        assert_eq!(has_head, case == "head_that_differs", "{case}");
    }
    Ok(())
}

#[test]
fn weights_keep_the_precision_of_the_file() -> Result<()> {
    let model = open(&reference("language").join("files/bf16"))?;
    assert!(model.parameters().iter().all(|(_, param)| param.value().dtype() == BF16));
    Ok(())
}

#[test]
fn a_model_that_sees_ahead_in_transformers_is_refused() -> Result<()> {
    let folder = reference("language").join("not_causal");
    // These two rows differ only in their second token.
    let first: Tensor<Float, _> = Weights::open(folder.join("answers"))?.get("first_logits", (Batch, Vocab), &Cpu)?;
    assert!((first.slice(s![0]) - first.slice(s![1])).abs().amax_all().item::<f32>()? > 0.01);
    let message = open(&folder).unwrap_err().to_string();
    assert!(message.contains("is_causal is false"), "{message}");
    Ok(())
}

#[test]
fn transformers_reads_a_saved_model_or_refuses_it_for_gpt2s_matrices() -> Result<()> {
    let (root, tokens) = (tempfile::tempdir().unwrap(), Idx::from_vec(vec![3, 1, 4], (Batch(1), Seq(3)), &Cpu)?);
    let save = |name: &str, case: &str, writer: &dyn Fn(&LanguageModel) -> Result<Writer>| {
        let (source, folder) = (reference("language").join(case), root.path().join(name));
        let model = open(&source)?;
        fs::create_dir(&folder).unwrap();
        fs::copy(source.join("config.json"), folder.join("config.json")).unwrap();
        writer(&model)?.save_safetensors(folder.join("model.safetensors"))?;
        model.logits(&tokens, None).map(|logits| (folder, logits))
    };
    let whole = |model: &LanguageModel| Ok(Writer::new().module(model));
    let turned = |model: &LanguageModel| {
        model.parameters().into_iter().try_fold(Writer::new(), |writer, (name, param)| {
            let (value, is_turned) = (param.value(), model.is_transposed(&name) && param.value().rank() == 2);
            Ok(writer.tensor(name, &if is_turned { value.transpose(0, 1)? } else { value.clone() }))
        })
    };
    // In this GPT-2, every projection but the fused one is square.
    let _ = save("gpt2", "gpt2/by_depth", &whole)?;
    let mut read = vec![save("turned_gpt2", "gpt2/by_depth", &turned)?];
    for case in ["llama/tied", "qwen/3_bare", "gemma/3_new", "experts/mixtral", "experts/qwen3"] {
        read.push(save(&case.replace('/', "_"), case, &whole)?);
    }
    assert_eq!(python("transformers_reads", root.path()).trim(), "gpt2 has mismatched sizes");
    for (folder, ours) in read {
        let theirs = Weights::open(folder.join("answers"))?.get_dyn("logits")?;
        assert_near(&folder.display().to_string(), ours.as_dyn(), &theirs, TOLERANCE);
    }
    Ok(())
}
