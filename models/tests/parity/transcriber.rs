//! From sound to tokens: the front end, the prompt, and the windows of a long recording.

use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::{Audio, Pretrained, Task, Transcriber, Transcript};
use serde_json::{Value, json};
use std::fs;

const END: u32 = 20;
const NO_TIMESTAMPS: u32 = 27;

fn open(case: &str) -> Result<(Transcriber, Weights, [Audio; 3])> {
    let folder = reference("transcriber").join(case);
    let answers = Weights::open(folder.join("answers/tensors.safetensors"))?;
    let clip = |place| Audio::new(answers.get_dyn(&format!("clip{place}"))?.to_vec()?, 16_000);
    let clips = [clip(0)?, clip(1)?, clip(2)?];
    // A random model often runs out of tokens, and transformers then skips the rest of the window.
    Ok((Transcriber::open(folder, &Cpu)?.allow_gaps(), answers, clips))
}

/// transformers' prompt and stop token are left out, and so is a timestamp that only repeats or follows another.
fn written(tokens: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut tokens = Vec::from_iter(tokens.into_iter().filter(|token| !(END..=NO_TIMESTAMPS).contains(token)));
    tokens.dedup_by(|later, earlier| *later.min(earlier) > NO_TIMESTAMPS);
    tokens
}

fn tokens_of(transcript: &Transcript) -> Vec<u32> {
    written(transcript.segments.iter().flat_map(|segment| segment.tokens.clone()))
}

#[test]
fn a_transcriber_writes_transformers_tokens() -> Result<()> {
    for case in ["detected", "timed", "beams", "french", "translated", "forced", "forced_by_the_model", "english"] {
        let (transcriber, answers, clips) = open(case)?;
        for (place, (clip, transcript)) in clips.iter().zip(transcriber.transcribe_batch(&clips)?).enumerate() {
            let (what, features) = (format!("{case}, clip {place}"), answers.get_dyn(&format!("features{place}"))?);
            assert_near(&what, transcriber.front_end.forward(clip)?.as_dyn(), &features, 1e-4);
            assert_eq!(transcriber.transcribe_audio(clip)?, transcript, "{what}");

            let (ours, theirs) =
                (tokens_of(&transcript), written(answers.get_dyn(&format!("tokens{place}"))?.to_vec()?));
            // After a short clip's end, transformers goes on to write down its padding.
            let hears_padding = (case, place) == ("timed", 1);
            assert_eq!(ours, theirs[..if hears_padding { ours.len() } else { theirs.len() }], "{what}");
            assert!(!ours.is_empty(), "{what}");
        }
    }
    Ok(())
}

#[test]
fn a_transcriber_takes_its_language_and_task_as_a_config_gives_them() -> Result<()> {
    let (plain, _, [clip, _, long]) = open("detected")?;
    let french = plain.clone().language("<|fr|>")?.transcribe_audio(&clip)?;
    assert_eq!((french.language.as_deref(), &french), (Some("fr"), &open("french")?.0.transcribe_audio(&clip)?));
    let translated = plain.clone().task(Task::Translate)?;
    assert_eq!(translated.transcribe_audio(&clip)?, open("translated")?.0.transcribe_audio(&clip)?);
    assert_eq!(plain.clone().with_timestamps().transcribe_audio(&clip)?, open("timed")?.0.transcribe_audio(&clip)?);

    let segments = plain.transcribe_audio(&long)?.segments;
    assert!(
        segments.iter().flat_map(|segment| [segment.start, segment.end]).chain([long.seconds() + 0.02]).is_sorted()
    );
    assert!(segments.last().unwrap().end > 3.0, "{segments:?}");

    let (english, mut brief) = (open("english")?.0, plain.clone());
    brief.settings.max_new_tokens = Some(1);
    assert!(brief.transcribe_audio(&clip)?.is_cut_short);
    assert_eq!(english.clone().language("English")?.transcribe_audio(&clip)?.language.unwrap(), "en");
    for (refusal, cause) in [
        (plain.transcribe_audio(&Audio::new(Vec::new(), 8000)?).err(), "recording 0 has no samples"),
        (plain.front_end.batch(&[clip, long]).err(), "clip 1 lasts 3.3125 s, but a window is 1 s"),
        (plain.language("Welsh").err(), "knows only de, en, fr"),
        (english.clone().language("fr").err(), "knows only English"),
        (english.task(Task::Translate).err(), "cannot translate"),
    ] {
        assert!(refusal.as_ref().is_some_and(|error| error.to_string().contains(cause)), "{refusal:?}");
    }
    Ok(())
}

#[test]
fn a_transcriber_whose_tokens_run_out_goes_on_or_says_which_seconds_are_missing() -> Result<()> {
    let (mut lenient, _, clips) = open("detected")?;
    let mut strict = Transcriber::open(reference("transcriber").join("detected"), &Cpu)?;
    let mut mended = 0;
    for (limit, clip) in [1, 4, 8, 16].into_iter().flat_map(|limit| clips.iter().map(move |clip| (limit, clip))) {
        (strict.settings.max_new_tokens, lenient.settings.max_new_tokens) = (Some(limit), Some(limit));
        let (plain, timed) =
            (lenient.transcribe_audio(clip)?, lenient.clone().with_timestamps().transcribe_audio(clip)?);
        let whole = [&plain, &timed].into_iter().find(|transcript| !transcript.is_cut_short);
        assert_eq!(strict.transcribe_audio(clip).ok().as_ref(), whole, "{limit} tokens, {clip:?}");
        mended += usize::from(plain.is_cut_short && whole.is_some());
    }
    assert!(mended > 0);

    strict.settings.max_new_tokens = Some(1);
    let message = strict.transcribe_audio(&clips[0]).unwrap_err().to_string();
    assert!(message.contains("recording 0 could not be written down from 0.00 s to 1.00 s"), "{message}");
    Ok(())
}

#[test]
fn a_transcribers_setting_that_cannot_be_honoured_is_refused_by_name() {
    let generation = json!({
        "logprob_threshold": -1.0, "condition_on_prev_tokens": true, "forced_decoder_ids": [[2, 26]], "language": "Welsh",
        "task": "sing", "max_initial_timestamp_index": -1,
    });
    let preprocessor =
        json!({"dither": 1e-4, "padding_side": "left", "n_fft": 255, "chunk_length": 1_000_000, "hop_length": 0});
    for (file, settings) in [("generation_config.json", generation), ("preprocessor_config.json", preprocessor)] {
        for (key, value) in settings.as_object().unwrap() {
            let copy = tempfile::tempdir().unwrap();
            let files = fs::read_dir(reference("transcriber").join("detected")).unwrap().map(|entry| entry.unwrap());
            for entry in files.filter(|entry| entry.path().is_file()) {
                fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
            }
            let mut config: Value = serde_json::from_slice(&fs::read(copy.path().join(file)).unwrap()).unwrap();
            config[key] = value.clone();
            fs::write(copy.path().join(file), config.to_string()).unwrap();
            let message = Transcriber::open(&copy, &Cpu).unwrap_err().to_string();
            assert!(message.contains(&format!("{file}: {key} ")), "{message}");
        }
    }
}
