//! Continues a prompt, or answers it, with any language model of `dimwise-models`.
//!
//! ```sh
//! cargo run --release --example llama -- --chat --prompt "Why is the sky blue?"
//! ```

#[path = "../pretrained/exit.rs"]
mod exit;

use clap::Parser;
use dimwise::{FloatType, prelude::*};
use dimwise_models::{Chat, Finish, Generation, Mix, Pretrained, Prompt, Repository, Sampling, TextGenerator};
use std::io::{self, Write};
use std::{error::Error, fs, path::PathBuf, process::ExitCode, time::Instant};

/// Generates text with a language model. The text goes to stdout, and all else to stderr.
#[derive(Parser)]
struct Options {
    /// The text to continue, or with --chat to answer
    #[arg(long, value_name = "TEXT", default_value = "Once upon a time", allow_hyphen_values = true)]
    prompt: String,
    /// The most tokens to generate
    #[arg(long, value_name = "N", default_value_t = 128)]
    tokens: usize,
    /// A Hugging Face id, a folder or a GGUF file. On the Hub, that is owner/name/FILE.gguf or owner/name:Q4_K_M
    #[arg(long, value_name = "ID|PATH", default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// 0 always takes the likeliest token, and higher values take more chances
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    temperature: f64,
    /// Decides the draws at a temperature above 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Put the prompt in the model's chat template, as a user's message
    #[arg(long)]
    chat: bool,
    /// Read the whole text again for each token, instead of keeping its keys and values
    #[arg(long)]
    no_cache: bool,
    /// How the weights are kept: f32, bf16, q8, q5, q4, or a GGUF type such as Q6_K. Smaller ones are faster, and less exact
    #[arg(long, value_name = "NAME", default_value = "f32", value_parser = precision)]
    weights: Precision,
    /// Run this text through the model first, which makes quantized weights more exact
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// Write the model to this file for llama.cpp, with its weights as they are then, and generate nothing
    #[arg(long, value_name = "FILE")]
    save_gguf: Option<PathBuf>,
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

#[derive(Clone)]
enum Precision {
    Floats(FloatType),
    Quantized(Mix),
}

fn precision(name: &str) -> dimwise::Result<Precision> {
    match name {
        "f32" => Ok(Precision::Floats(F32)),
        "bf16" => Ok(Precision::Floats(BF16)),
        _ => name.parse().map(Precision::Quantized),
    }
}

fn main() -> ExitCode {
    exit::code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let temperature = options.temperature;
    if !(temperature.is_finite() && temperature >= 0.0) {
        return Err(format!("--temperature must be 0 or more, not {temperature}").into());
    }
    let repository = Repository::open(&options.model)?;
    let mut generator = load(&repository, options)?;
    Cpu::empty_pool();
    if let Some(path) = &options.save_gguf {
        return Ok(generator.save_gguf(path)?);
    }

    // The flags alone say how tokens are chosen, and any of the model's files can name a token that ends the text.
    let end_of_turn = generator.tokenizer.special_id("eos_token").filter(|_| options.chat);
    let Generation { mut eos_token_ids, bos_token_id, .. } =
        Generation::from_config(&repository.optional_config("config.json")?)?;
    eos_token_ids.extend(generator.settings.eos_token_ids.iter().chain(&end_of_turn));
    generator.settings = Generation {
        max_new_tokens: Some(options.tokens),
        sampling: Some(Sampling { temperature, seed: Some(options.seed), ..Sampling::default() }),
        use_cache: !options.no_cache,
        eos_token_ids,
        bos_token_id: bos_token_id.or(generator.settings.bos_token_id),
        ..Generation::default()
    };

    let chat = Chat::new().user(&options.prompt);
    let prompt = if options.chat { Prompt::Chat(&chat) } else { Prompt::Text(&options.prompt) };
    let (mut stream, mut stdout) = (generator.stream(prompt)?, io::stdout());
    let (start, mut times) = (Instant::now(), Vec::new());
    for text in &mut stream {
        times.push(start.elapsed().as_secs_f64());
        write!(stdout, "{}", text?)?;
        stdout.flush()?;
    }
    eprintln!("\n{}", speeds(generator.encode(prompt)?.len(), &times));
    if stream.finish() == Some(Finish::Length) && times.len() < options.tokens {
        eprintln!("stopped at the model's limit of {} positions", generator.model.longest_context());
    }
    Ok(())
}

fn load(repository: &Repository, options: &Options) -> Result<TextGenerator<AnyDevice>, Box<dyn Error>> {
    let quantized = |mix: Mix| TextGenerator::load(&repository.clone().quantizing(mix), &options.device);
    match (options.weights.clone(), &options.calibrate) {
        (Precision::Floats(precision), None) => {
            let mut generator = TextGenerator::load(repository, &options.device)?;
            generator.model.set_dtype(precision);
            Ok(generator)
        }
        (Precision::Floats(_), Some(_)) => Err("--calibrate needs quantized weights, such as --weights q4".into()),
        (Precision::Quantized(mix), None) => Ok(quantized(mix)?),
        (Precision::Quantized(mix), Some(path)) => {
            let text = fs::read_to_string(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
            // At 8 bits the layers see nearly the same inputs, in half the memory.
            let calibrated = quantized(Mix::Q8)?.calibrate(mix, &text)?;
            Cpu::empty_pool();
            Ok(quantized(calibrated)?)
        }
    }
}

/// `times` says when each token was ready. The first took the reading of the prompt.
fn speeds(prompt_tokens: usize, times: &[f64]) -> String {
    let [first, rest @ ..] = times else { return "generated no tokens".to_owned() };
    let reading = prompt_tokens as f64 / first;
    let writing = rest.last().map_or(1.0 / first, |last| rest.len() as f64 / (last - first));
    format!("read {prompt_tokens} tokens at {reading:.1} tokens/s, generated {} at {writing:.1} tokens/s", times.len())
}
