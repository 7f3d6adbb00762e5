//! Whisper and T5. The speech comes from espeak-ng, which must be installed.

use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::axes::{Batch, Seq, Token, Vocab};
use dimwise_models::{Audio, Pretrained, Task, TextToText, Transcriber, Transcript};
use std::{collections::BTreeMap, fs, path::Path};

const FIRST_SPECIAL: u32 = 50_257;

fn answer(folder: &Path, key: &str) -> Result<DynTensor> {
    Weights::open(folder.join("answers/tensors.safetensors"))?.get_dyn(key)
}

/// Holds the spectrogram, the tokens and the text against those of transformers' search called `name`.
fn assert_hears(transcriber: &Transcriber, folder: &Path, name: &str) -> Result<Transcript> {
    let audio = Audio::open(folder.join("heard.wav"))?;
    assert_near("features", transcriber.front_end.forward(&audio)?.as_dyn(), &answer(folder, "features")?, 1e-3);
    let transcript = transcriber.transcribe_audio(&audio)?;
    let ours = transcript.segments.iter().flat_map(|segment| segment.tokens.clone()).collect();
    let [ours, theirs] = [ours, answer(folder, name)?.to_vec::<u32>()?]
        .map(|tokens: Vec<u32>| Vec::from_iter(tokens.into_iter().filter(|&token| token < FIRST_SPECIAL)));
    assert_eq!(transcript.text, fs::read_to_string(folder.join(format!("{name}.txt"))).unwrap());
    assert_eq!((ours, transcript.is_cut_short), (theirs, false));
    Ok(transcript)
}

#[test]
fn small_whisper_writes_down_a_wav_file() -> Result<()> {
    let (folder, transcriber) =
        (reference("published_whisper").join("english"), Transcriber::open("openai/whisper-tiny", &Cpu)?);
    let transcript = assert_hears(&transcriber, &folder, "greedy")?;
    assert!(
        transcript.text.contains("going to the park") && transcript.language.as_deref() == Some("en"),
        "{transcript:?}"
    );
    assert_eq!(transcriber.transcribe(folder.join("spoken.wav"))?.text, transcript.text);
    Ok(())
}

#[test]
fn whisper_hears_all_of_a_long_recording() -> Result<()> {
    let folder = reference("published_seq2seq").join("long");
    let mut transcriber = Transcriber::open("openai/whisper-tiny", &Cpu)?;
    let transcript = assert_hears(&transcriber, &folder, "greedy")?;
    let (seconds, last) = (Audio::open(folder.join("heard.wav"))?.seconds(), transcript.segments.last().unwrap());
    assert!(seconds > 35.0 && last.end > seconds - 2.0 && last.text.contains("listening"), "{transcript:?}");
    transcriber.settings.num_beams = 2;
    assert_hears(&transcriber, &folder, "beams").map(drop)
}

#[test]
fn whisper_detects_and_translates_german() -> Result<()> {
    let folder = reference("published_seq2seq").join("german");
    let mut transcriber = Transcriber::open("openai/whisper-tiny", &Cpu)?;
    assert_eq!(assert_hears(&transcriber, &folder, "greedy")?.language.unwrap(), "de");
    transcriber.settings.num_beams = 3;
    assert_hears(&transcriber.language("German")?.task(Task::Translate)?, &folder, "translated").map(drop)
}

#[test]
fn t5_and_flan_write_transformers_texts() -> Result<()> {
    for name in ["google-t5/t5-small", "google/flan-t5-small"] {
        let (folder, mut writer) = (reference("published_seq2seq").join(name), TextToText::open(name, &Cpu)?);
        let (texts, written): (Vec<String>, BTreeMap<usize, Vec<String>>) =
            serde_json::from_slice(&fs::read(folder.join("texts.json")).unwrap()).unwrap();
        let source = writer.tokenizer.batch(&texts, Token, &Cpu)?;
        let tokens = Int::from_dyn(answer(&folder, "tokens")?, (Batch, Seq), &Cpu)?.pointing_into(Vocab);
        let logits = writer.model.logits(&source.ids, Some(&source.padding), &tokens)?;
        assert_near(name, logits.as_dyn(), &answer(&folder, "logits")?, 1e-4);

        for (beams, theirs) in written {
            (writer.settings.num_beams, writer.settings.max_new_tokens) = (beams, Some(16));
            let ours = Vec::from_iter(writer.generate_batch(&texts)?.into_iter().map(|completion| completion.text));
            assert_eq!(ours, theirs, "{name}, {beams} beams");
            assert_eq!(writer.generate(&texts[0])?.text, theirs[0]);
        }
    }
    Ok(())
}
