//! Published language models in their own precision, and what smaller weights cost and save.

use crate::support::reference;
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::axes::{Batch, Padding, Seq, Tokens, Vocab};
use dimwise_models::{Decoding, LanguageModel, Pretrained};
use serde::{Deserialize, Serialize};
use std::{env, fs, process::Command};

const SMOLLM2: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const TOLERANCE: f64 = 1e-3;

fn answers(case: &str) -> Result<Weights> {
    Weights::open(reference("published_language").join(case).join("answers"))
}

fn greedy(model: &LanguageModel, prompts: &Tokens, padding: Option<&Padding<Seq>>, steps: usize) -> Result<Tokens> {
    let (mut decoding, mut written) = (model.decoding(padding)?, Vec::new());
    for _ in 0..steps {
        let next = decoding.next_logits(written.last().unwrap_or(prompts))?.argmax(Vocab);
        written.push(next.unsqueeze(Last).with_axis(Last, Seq));
    }
    Ok(cat(&written, Seq))
}

fn assert_matches(id: &str, answers: &Weights) -> Result<()> {
    let model = LanguageModel::open(id, &Cpu)?;
    let prompts: Tokens = answers.get("tokens", (Batch, Seq), &Cpu)?;
    let padding: Padding<Seq> = Hide(answers.get("padding", (Batch, Seq), &Cpu)?);
    let logits = model.logits(&prompts, Some(&padding))?.masked_fill(&padding.0.unsqueeze(Last), 0.0);
    let theirs: Tensor<Float, _> = answers.get("logits", (Batch, Seq, Vocab), &Cpu)?;
    assert_close!(logits, theirs, atol = TOLERANCE, rtol = 0.0);

    let theirs: Tokens = answers.get("greedy", (Batch, Seq), &Cpu)?;
    let ours = greedy(&model, &prompts, Some(&padding), theirs.size(Seq))?;
    assert_eq!(ours.to_vec::<i64>()?, theirs.to_vec::<i64>()?);

    let whole = cat([&prompts, &ours], Seq).narrow(Batch, 0, 1);
    let without_cache = model.logits(&whole, None)?.narrow(Seq, prompts.size(Seq) - 1, ours.size(Seq)).argmax(Vocab);
    assert_eq!(without_cache.to_vec::<i64>()?, theirs.slice(s![0]).to_vec::<i64>()?);
    Ok(())
}

#[test]
fn smollm2_matches() -> Result<()> {
    assert_matches(SMOLLM2, &answers("smollm2")?)
}

#[test]
fn small_distilgpt2_matches() -> Result<()> {
    assert_matches("distilbert/distilgpt2", &answers("distilgpt2")?)
}

const MEMORY_TEST: &str = "language::q8_keeps_the_perplexity_in_a_fraction_of_the_memory";
/// Memory is counted by the process, so the test runs itself once for each precision, which this variable names.
const CHILD: &str = "DIMWISE_MEASURED_WEIGHTS";
const REPORT: &str = "measured: ";

#[derive(Debug, Deserialize, Serialize)]
struct Figures {
    perplexity: f64,
    /// After decoding, with the buffers that the pool keeps for reuse.
    pool_bytes: usize,
    /// After decoding, on systems that have `/proc`.
    resident_bytes: Option<usize>,
}

fn resident_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<usize>().ok()? * 1024)
}

fn measure(precision: &str, text: &Tokens) -> Result<Figures> {
    let mut model = LanguageModel::open(SMOLLM2, &Cpu)?;
    match precision {
        "f32" => model.set_dtype(F32),
        "q8" => model.quantize_with(&|_| Some(Scheme::Q8))?,
        "q4" => model.quantize_with(&|_| Some(Scheme::Q4))?,
        own => assert_eq!(own, "bf16"),
    }
    Cpu::empty_pool();
    greedy(&model, &text.slice(s![.., ..16]), None, 8)?.eval()?;
    let (pool, resident_bytes) = (Cpu::memory(), resident_bytes());
    let perplexity = model.loss(text, None)?.item::<f64>()?.exp();
    Ok(Figures { perplexity, pool_bytes: pool.bytes_in_use + pool.bytes_cached, resident_bytes })
}

fn measure_apart(precision: &str) -> Figures {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args([MEMORY_TEST, "--exact", "--nocapture"]).env(CHILD, precision).output().unwrap();
    assert!(output.status.success(), "measuring {precision} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (_, report) = stdout.lines().find_map(|line| line.split_once(REPORT)).expect("something was measured");
    println!("{precision}: {report}");
    serde_json::from_str(report).unwrap()
}

#[test]
fn q8_keeps_the_perplexity_in_a_fraction_of_the_memory() -> Result<()> {
    let text: Tokens = answers("smollm2")?.get("text", (Batch, Seq), &Cpu)?;
    if let Ok(precision) = env::var(CHILD) {
        println!("{REPORT}{}", serde_json::to_string(&measure(&precision, &text)?).unwrap());
        return Ok(());
    }
    let [full, half, q8, q4] = ["f32", "bf16", "q8", "q4"].map(measure_apart);
    assert!(half.perplexity <= 1.001 * full.perplexity && 10 * half.pool_bytes < 6 * full.pool_bytes, "{half:?}");
    assert!(q8.perplexity <= 1.02 * full.perplexity, "{q8:?} against {full:?}");
    assert!(10 * q8.pool_bytes < 4 * full.pool_bytes, "{q8:?} against {full:?}");
    if let Some((small, large)) = q8.resident_bytes.zip(full.resident_bytes) {
        assert!(10 * small < 4 * large, "{q8:?} against {full:?}");
    }
    assert!(q4.pool_bytes < q8.pool_bytes && q4.perplexity < 2.0 * full.perplexity, "{q4:?} against {full:?}");
    Ok(())
}
