//! How far SmolLM2's predictions move when it is quantized, by us and by llama.cpp.

use dimwise::{Result, nn::WeightForm, prelude::*};
use dimwise_models::axes::{Batch, Seq, Vocab};
use dimwise_models::{LanguageModel, Mix, Pretrained, Repository, TextGenerator};
use std::path::{Path, PathBuf};
use std::{env, process::Command};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// No mix is calibrated on these.
const TEXTS: [(&str, &str); 2] = [("story.txt", include_str!("story.txt")), ("essay.txt", include_str!("essay.txt"))];
/// As `llama-perplexity` does, this cuts a text into windows, and scores the second half of each.
const WINDOW: usize = 512;

type LogChances = Tensor<Float, (Batch, Seq, Vocab)>;

/// The f32 model, and what it predicts in each text.
struct Exact {
    generator: TextGenerator,
    predictions: Vec<LogChances>,
}

#[derive(Debug)]
struct Figures {
    /// Of the tensors.
    bytes: usize,
    divergences: Vec<f64>,
}

impl Exact {
    fn new() -> Result<Exact> {
        let mut generator = TextGenerator::open(MODEL, &Cpu)?;
        generator.model.set_dtype(F32);
        let mut exact = Exact { generator, predictions: Vec::new() };
        exact.predictions = exact.predictions_of(&exact.generator.model)?;
        Ok(exact)
    }

    fn predictions_of(&self, model: &LanguageModel) -> Result<Vec<LogChances>> {
        let predict = |(_, text): &(&str, &str)| {
            let ids = self.generator.tokenizer.encode_plain(text)?;
            let windows = ids.len() / WINDOW;
            assert!(windows >= 2, "llama-perplexity needs two windows");
            let ids = Vec::from_iter(ids[..windows * WINDOW].iter().map(|&id| i64::from(id)));
            let logits = model.logits(&Idx::from_vec(ids, (Batch(windows), Seq(WINDOW)), &Cpu)?, None)?;
            Ok(logits.narrow(Seq, WINDOW / 2, WINDOW / 2 - 1).log_softmax(Vocab))
        };
        TEXTS.iter().map(predict).collect()
    }

    fn measure(&self, name: &str, model: &LanguageModel) -> Result<Figures> {
        let divergence =
            |(exact, own): (&LogChances, LogChances)| (exact.exp() * (exact - own)).sum(Vocab).mean_all().item();
        let divergences = self.predictions.iter().zip(self.predictions_of(model)?).map(divergence);
        let figures = Figures { bytes: bytes_in_a_file(model), divergences: divergences.collect::<Result<_>>()? };
        println!("{name}: {figures:.4?}");
        Ok(figures)
    }

    fn measure_mix(&self, mix: Mix) -> Result<Figures> {
        self.measure(&format!("{mix:?}"), &LanguageModel::load(&Repository::open(MODEL)?.quantizing(mix), &Cpu)?)
    }
}

fn bytes_in_a_file(model: &LanguageModel) -> usize {
    let quantized = model.layer_weights().into_iter().filter_map(|(_, weight)| match weight.form() {
        WeightForm::Quantized(own) => {
            own.scheme().block().map(|(weights, bytes)| own.shape().iter().product::<usize>() / weights * bytes)
        }
        _ => None,
    });
    quantized.sum::<usize>() + 4 * model.parameter_count()
}

impl Figures {
    /// Whether it takes no more bytes, and has at most `factor` times the divergence on each text.
    fn is_within(&self, factor: f64, other: &Figures) -> bool {
        self.bytes <= other.bytes
            && self.divergences.iter().zip(&other.divergences).all(|(own, other)| *own <= factor * other)
    }
}

#[test]
fn finer_mixes_and_calibration_diverge_less() -> Result<()> {
    let exact = Exact::new()?;
    for (mix, bound) in [(Mix::Q4, 0.1), (Mix::Q5, 0.05)] {
        let calibrated = exact.measure_mix(exact.generator.calibrate(mix.clone(), include_str!("text.txt"))?)?;
        let plain = exact.measure_mix(mix)?;
        assert!(plain.divergences.iter().all(|&own| own < bound) && calibrated.is_within(0.8, &plain));
    }
    assert!(exact.measure_mix(Mix::Q8)?.divergences.iter().all(|&own| own < 0.005));
    Ok(())
}

/// Gives what the program printed.
fn llama_cpp(program: &str, arguments: &[&str], folder: &Path) -> String {
    let programs =
        PathBuf::from(env::var_os("DIMWISE_LLAMA_CPP").expect("`.ci/published` installs llama.cpp")).join("bin");
    let output = Command::new(programs.join(program)).args(arguments).current_dir(folder).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{program} failed:\n{printed}");
    printed
}

#[test]
#[ignore = "takes many minutes with a llama.cpp that lacks AVX"]
fn the_mixes_beat_llama_cpp_and_its_files_lose_no_more_here() -> Result<()> {
    let (exact, folder, window) = (Exact::new()?, tempfile::tempdir().unwrap(), WINDOW.to_string());
    let perplexity = |file: &str, text: &str, more: &[&str]| {
        let base = format!("{text}.logits");
        let arguments = ["-m", file, "-f", text, "-c", &window, "--kl-divergence-base", &base];
        llama_cpp("llama-perplexity", &[&arguments, more].concat(), folder.path())
    };
    exact.generator.save_gguf(folder.path().join("F32.gguf"))?;
    for (name, text) in TEXTS {
        std::fs::write(folder.path().join(name), text).unwrap();
        perplexity("F32.gguf", name, &[]);
    }
    for (kind, rival) in [("Q4_0", None), ("IQ4_NL", Some(Mix::Q4)), ("Q4_K_M", Some(Mix::Q5)), ("Q8_0", None)] {
        let file = format!("{kind}.gguf");
        llama_cpp("llama-quantize", &["F32.gguf", &file, kind], folder.path());
        let ours = exact.measure(&file, &LanguageModel::open(folder.path().join(&file), &Cpu)?)?;
        let divergence = |(text, _): &(&str, &str)| {
            // A build with BLAS would expand the weights for a larger batch, and skip its own kernels.
            let printed = perplexity(&file, text, &["--kl-divergence", "--ubatch-size", "16"]);
            printed.split("Mean    KLD:").nth(1)?.split_whitespace().next()?.parse().ok()
        };
        let divergences = TEXTS.iter().map(divergence).collect::<Option<_>>().expect("it prints the mean");
        let theirs = Figures { bytes: ours.bytes, divergences };
        println!("{file} in llama.cpp: {theirs:.4?}");
        assert!(ours.is_within(1.1, &theirs));
        if let Some(mix) = rival {
            assert!(exact.measure_mix(mix)?.is_within(1.0, &theirs));
        }
    }
    Ok(())
}
