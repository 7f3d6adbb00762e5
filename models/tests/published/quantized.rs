//! What smaller weights cost SmolLM2 in perplexity, and what they save in memory.

use dimwise::{Result, prelude::*};
use dimwise_models::{Mix, Pretrained, Repository, TextGenerator, axes::Seq};
use serde::{Deserialize, Serialize};
use std::{env, fs, process::Command};

const TEST: &str = "quantized::q8_keeps_the_perplexity_in_a_fraction_of_the_memory";
/// Memory is counted by the process, so the test runs itself once for each precision, which this variable names.
const CHILD: &str = "DIMWISE_MEASURED_WEIGHTS";
const REPORT: &str = "measured: ";

#[derive(Debug, Deserialize, Serialize)]
struct Figures {
    tokens: usize,
    perplexity: f64,
    /// While decoding, with the buffers that the pool keeps for reuse.
    pool_bytes: usize,
    /// While decoding, on systems that have `/proc`.
    resident_bytes: Option<usize>,
    /// Up to then, loading included.
    peak_bytes: Option<usize>,
}

fn process_bytes(field: &str) -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<usize>().ok()? * 1024)
}

fn measure(precision: &str) -> Result<Figures> {
    let repository = Repository::open("HuggingFaceTB/SmolLM2-135M-Instruct")?;
    let mut generator = match precision {
        "f32" | "bf16" => TextGenerator::load(&repository, &Cpu)?,
        mix => TextGenerator::load(&repository.quantizing(mix.parse::<Mix>()?), &Cpu)?,
    };
    if precision == "f32" {
        generator.model.set_dtype(F32);
    }
    Cpu::empty_pool();
    let text = generator.tokenizer.batch([include_str!("text.txt")], Seq, &Cpu)?;
    let ids = &text.rows[0].ids;

    let mut stream = generator.stream(&ids[..16])?;
    stream.by_ref().take(8).try_for_each(|text| text.map(drop))?;
    let (pool, resident_bytes, peak_bytes) = (Cpu::memory(), process_bytes("VmRSS:"), process_bytes("VmHWM:"));

    let perplexity = generator.model.loss(&text.ids, None)?.item::<f64>()?.exp();
    Ok(Figures {
        tokens: ids.len(),
        perplexity,
        pool_bytes: pool.bytes_in_use + pool.bytes_cached,
        resident_bytes,
        peak_bytes,
    })
}

fn measure_apart(precision: &str) -> Figures {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args([TEST, "--exact", "--nocapture"]).env(CHILD, precision).output().unwrap();
    assert!(output.status.success(), "measuring {precision} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (_, report) = stdout.lines().find_map(|line| line.split_once(REPORT)).expect("something was measured");
    println!("{precision}: {report}");
    serde_json::from_str(report).unwrap()
}

#[test]
fn q8_keeps_the_perplexity_in_a_fraction_of_the_memory() -> Result<()> {
    if let Ok(precision) = env::var(CHILD) {
        println!("{REPORT}{}", serde_json::to_string(&measure(&precision)?).unwrap());
        return Ok(());
    }
    let [full, half, q8, q5, q4] = ["f32", "bf16", "q8", "q5", "q4"].map(measure_apart);
    assert!(half.perplexity <= 1.001 * full.perplexity && 10 * half.pool_bytes < 6 * full.pool_bytes, "{half:?}");
    assert!(q8.perplexity <= 1.02 * full.perplexity, "{q8:?} against {full:?}");
    assert!(10 * q8.pool_bytes < 4 * full.pool_bytes, "{q8:?} against {full:?}");
    if let Some((small, large)) = q8.resident_bytes.zip(full.resident_bytes) {
        assert!(10 * small < 4 * large, "{q8:?} against {full:?}");
    }
    for (small, large) in [(&q4, &q5), (&q5, &q8)] {
        assert!(small.pool_bytes < large.pool_bytes && small.perplexity < 1.2 * full.perplexity, "{small:?}");
        if let Some((peak, resident)) = small.peak_bytes.zip(small.resident_bytes) {
            assert!(10 * peak < 11 * resident, "{small:?}");
        }
    }
    Ok(())
}
