//! GGUF files against llama.cpp itself, which `.ci/llama-cpp` installs.

use crate::gguf_cases::{assert_gives_transformers_logits, cases, samples};
use crate::support::{assert_near, python};
use dimwise::{Result, prelude::*};
use dimwise_models::axes::{Batch, Seq};
use dimwise_models::{Config, LanguageModel, Pretrained, TextGenerator, Tokenizer};
use serde_json::json;
use std::{env, fs, path::Path, process::Command};

const SMOL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// It looks GELU up in a table of f16.
const TOLERANCE: f64 = 2e-3;

/// Runs one of its programs on a model and a text, in the model's folder.
fn run(program: &str, file: &Path, text: &str, options: &str) -> String {
    let home = env::var("DIMWISE_LLAMA_CPP").expect("DIMWISE_LLAMA_CPP is what .ci/llama-cpp prints");
    let mut command = Command::new(Path::new(&home).join("bin").join(program));
    command.current_dir(file.parent().unwrap()).arg("-m").arg(file).args(["--no-escape", "-p", text]);
    let output = command.args(options.split(' ')).output().expect("llama.cpp runs");
    assert!(output.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn their_ids(file: &Path, text: &str) -> Vec<u32> {
    serde_json::from_str(&run("llama-tokenize", file, text, "--ids")).unwrap()
}

/// Ours and theirs, after the last token of `text`. `file` is called `model.gguf`.
fn logits(generator: &TextGenerator, file: &Path, text: &str) -> Result<[DynTensor; 2]> {
    run("llama-debug", file, text, "--save-logits -t 1 -c 256 -fa off -ctk f32 -ctv f32 --no-warmup");
    let bytes = fs::read(file.with_file_name("data/llamacpp-model.bin")).unwrap();
    let theirs = Vec::from_iter(bytes.chunks(4).map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap())));
    let ids = Vec::from_iter(generator.encode(text)?.into_iter().map(i64::from));
    let (last, tokens) = (ids.len() - 1, Idx::from_vec(ids.clone(), (Batch(1), Seq(ids.len())), &Cpu)?);
    let ours = generator.model.logits(&tokens, None)?.narrow(Seq, last, 1).into_dyn();
    Ok([ours, DynTensor::from_slice(&theirs, &[1, 1, theirs.len()], &Cpu)?])
}

#[test]
fn llama_cpp_gives_our_ids_and_logits_for_each_family() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.gguf");
    for case in cases() {
        let (generator, samples) = (TextGenerator::open(&case, &Cpu)?, samples(&case));
        generator.save_gguf(&file)?;
        let [ours, theirs] = logits(&generator, &file, &samples[0].0)?;
        assert_near(&case.display().to_string(), &ours, &theirs, TOLERANCE);

        // The guide lists where llama.cpp departs from a tokenizer's own files: in accents, and in the first space.
        let composes = generator.model.model_type().starts_with("qwen");
        let is_spaced_otherwise =
            |text: &str| case.ends_with("llama2") && (text.starts_with(' ') || text.contains('<'));
        let departs = |text: &str| (composes && text.contains('\u{301}')) || is_spaced_otherwise(text);
        for (text, ids, _) in samples.iter().filter(|(text, ..)| !text.is_empty() && !departs(text)) {
            assert_eq!(their_ids(&file, text), *ids, "{text:?} in {}", case.display());
        }
    }
    Ok(())
}

#[test]
fn llama_cpp_agrees_on_each_rope_that_only_llama_has() -> Result<()> {
    let case = cases().into_iter().find(|case| case.ends_with("mistral")).unwrap();
    let (folder, text) = (tempfile::tempdir().unwrap(), &samples(&case)[0].0);
    let file = folder.path().join("model.gguf");
    for name in ["model.safetensors", "tokenizer.json", "tokenizer_config.json"] {
        fs::copy(case.join(name), folder.path().join(name)).unwrap();
    }
    let mut config: serde_json::Value = serde_json::from_slice(&fs::read(case.join("config.json")).unwrap()).unwrap();
    for rope in [
        r#"{"rope_type": "yarn", "factor": 4, "beta_fast": 8, "truncate": false, "attention_factor": 0.7}"#,
        r#"{"rope_type": "proportional", "partial_rotary_factor": 0.5, "factor": 2}"#,
        r#"{"rope_type": "longrope", "original_max_position_embeddings": 4,
            "short_factor": [1, 1, 1, 1, 2, 2, 2, 2], "long_factor": [2, 3, 4, 5, 6, 7, 8, 9]}"#,
    ] {
        config["rope_parameters"] = serde_json::from_str(rope).unwrap();
        fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        let generator = TextGenerator::open(&folder, &Cpu)?;
        generator.save_gguf(&file)?;
        let [ours, theirs] = logits(&generator, &file, text)?;
        assert_near(rope, &ours, &theirs, TOLERANCE);
    }
    Ok(())
}

#[test]
fn the_files_of_llama_cpps_converter_give_transformers_logits() -> Result<()> {
    let cases = cases();
    python("gguf_converts", cases[0].parent().unwrap());
    cases.iter().try_for_each(|case| assert_gives_transformers_logits(case, &case.join("answers/converted.gguf")))
}

#[test]
fn llama_cpps_own_vocabularies_give_the_ids_that_it_expects_and_can_be_written_again() -> Result<()> {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Path::new(&env::var("DIMWISE_LLAMA_CPP").unwrap()).join("source/models");
    let names = "gpt-2 llama-bpe llama-spm phi-3 qwen2 qwen35 starcoder refact command-r falcon mpt deepseek-coder";
    for name in names.split(' ') {
        let file = |end: &str| folder.join(format!("ggml-vocab-{name}.gguf{end}"));
        let [texts, answers] = [".inp", ".out"].map(|end| fs::read_to_string(file(end)).unwrap());
        let tokenizer = Tokenizer::open(file(""))?;
        for (text, ids) in texts.split("\n__ggml_vocab_test__\n").zip(answers.lines()) {
            let ids = Vec::from_iter(ids.split_whitespace().map(|id| id.parse::<u32>().unwrap()));
            assert_eq!(tokenizer.encode_plain(text)?, ids, "{text:?} in {name}");
        }
        if ["llama-spm", "llama-bpe", "deepseek-coder"].contains(&name) {
            let config = json!({ "model_type": "llama", "vocab_size": tokenizer.vocab_size(), "hidden_size": 2,
                "intermediate_size": 2, "num_hidden_layers": 1, "num_attention_heads": 1 });
            let model = LanguageModel::new(&Config::parse(name, &config.to_string())?, &mut Rng::new(0), &Cpu)?;
            let copy = scratch.path().join("model.gguf");
            TextGenerator::new(model, tokenizer, &Cpu).save_gguf(&copy)?;
            assert_eq!(their_ids(&copy, &texts), their_ids(&file(""), &texts), "{name}");
        }
    }
    Ok(())
}

#[test]
fn llama_cpp_writes_the_same_text_with_smollm2() -> Result<()> {
    let (folder, prompt) = (tempfile::tempdir().unwrap(), "In 1905, a clerk in Zürich wrote");
    let (file, mut generator) = (folder.path().join("model.gguf"), TextGenerator::open(SMOL, &Cpu)?);
    generator.model.set_dtype(F32);
    generator.save_gguf(&file)?;
    let [ours, theirs] = logits(&generator, &file, prompt)?;
    assert_near("f32", &ours, &theirs, TOLERANCE);

    let prompt = "The capital of France is";
    generator.model.quantize_with(&|_| Some(Scheme::Q8_0))?;
    generator.save_gguf(&file)?;
    let mut reopened = TextGenerator::open(&file, &Cpu)?;
    reopened.settings.max_new_tokens = Some(8);
    let theirs = run("llama-completion", &file, prompt, "-n 8 --temp 0 -t 1 -c 256 -no-cnv --no-display-prompt");
    assert_eq!(reopened.generate(prompt)?.text.trim(), theirs.trim());
    Ok(())
}
