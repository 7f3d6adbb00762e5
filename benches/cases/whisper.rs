//! A Whisper with whisper-tiny's sizes, which are the config's defaults, and random weights.

use crate::serve::{Job, Outcome, Work};
use dimwise::prelude::*;
use dimwise_models::axes::{Batch, Seq, Vocab};
use dimwise_models::{Audio, Config, Decoding, Generation, LogMel, Whisper};
use std::hint::black_box;

const RATE: u32 = 16_000;
const END: u32 = 50_257;
/// The start, English, transcription, and no timestamps.
const PROMPT: [i64; 4] = [50_258, 50_259, 50_359, 50_363];
const LANGUAGES: usize = 99;

pub fn prepare(job: &Job, device: &AnyDevice) -> Outcome<Option<Work>> {
    match (job.workload, &job.sizes[..]) {
        ("whisper", &[tokens]) => transcription(tokens, true, device).map(Some),
        ("whisper_told", &[tokens]) => transcription(tokens, false, device).map(Some),
        _ => Ok(None),
    }
}

/// From 30 seconds of samples to so many greedy tokens, in the steps that a `Transcriber` takes.
fn transcription(tokens: usize, detects_language: bool, device: &AnyDevice) -> Outcome<Work> {
    let (config, rng) = (Config::parse("Whisper's config", r#"{"model_type": "whisper"}"#)?, &mut Rng::new(0));
    let (front_end, mut model) = (LogMel::new(&Config::default(), device)?, Whisper::new(&config, rng, device)?);
    model.freeze();
    model.eval();
    let clips = [Audio::new((Float::randn((Dyn(30 * RATE as usize),), rng, &Cpu) * 0.1).to_vec()?, RATE)?];
    let prompt = Idx::from_vec(PROMPT.to_vec(), (Batch(1), Seq(PROMPT.len())), device)?;
    let settings = Generation {
        max_new_tokens: Some(tokens),
        eos_token_ids: vec![END],
        suppress_tokens: vec![END],
        begin_suppress_tokens: vec![220],
        ..Generation::default()
    };
    let transcribe = move || {
        let mut decoding = model.decoding(&front_end.batch(&clips)?)?;
        if detects_language {
            let logits = decoding.clone().next_logits(&prompt.narrow(Seq, 0, 1))?;
            black_box(logits.narrow(Vocab, PROMPT[1] as usize, LANGUAGES).argmax(Vocab).to_vec::<u32>()?);
        }
        settings.search(&mut decoding, &prompt, None)
    };
    Ok(Box::new(move || assert_eq!(transcribe().expect("the clip fits a window")[0].tokens.len(), tokens)))
}
