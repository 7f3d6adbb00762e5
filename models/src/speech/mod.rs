//! From a recording to its text.

mod audio;
mod languages;
mod log_mel;
mod prompt;
mod timestamps;
mod transcript;
mod wav;

pub use audio::Audio;
pub use log_mel::LogMel;
pub use prompt::Task;
pub use transcript::{Segment, Transcript};

use crate::axes::{Batch, Mel, Seq, Time, Vocab};
use crate::encoder::config::absent;
use crate::error::{ensure, error};
use crate::{Config, Decoding, Finish, Generated, Generation, Pretrained, Repository, Tokenizer, Whisper};
use dimwise::{Result, prelude::*};
use prompt::Prompt;
use std::path::Path;
use timestamps::{Stretch, Timestamps};

/// How many recordings are heard together. More would only need more memory.
const AT_ONCE: usize = 8;

/// Whisper with all that it needs to write down speech.
///
/// ```no_run
/// # use dimwise::Cpu;
/// use dimwise_models::{Pretrained, Transcriber};
///
/// println!("{}", Transcriber::open("openai/whisper-tiny", &Cpu)?.transcribe("a.wav")?);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "automatic-speech-recognition")]
pub struct Transcriber<Dev: Device = Cpu> {
    /// The model, to quantize or to give an adapter.
    pub model: Whisper<Dev>,
    /// What makes its spectrograms.
    pub front_end: LogMel<Dev>,
    /// Its tokenizer.
    pub tokenizer: Tokenizer,
    /// How each window's tokens are chosen. At first these are the model's own settings. Only the best result is kept.
    pub settings: Generation,
    prompt: Prompt,
    wants_timestamps: bool,
    allows_gaps: bool,
    latest_start: Option<u32>,
}

/// A recording that is being written down.
struct Listening<Dev: Device> {
    /// Which of the caller's recordings it is.
    place: usize,
    spectrogram: Tensor<Float, (Mel, Time), Dev>,
    /// The steps that hold sound, and not padding.
    steps: usize,
    /// The step where the next window starts, until the end is reached.
    next: Option<usize>,
    /// It is empty until the first window has told the language.
    prompt: Vec<u32>,
    transcript: Transcript,
}

impl<Dev: Device> Pretrained<Dev> for Transcriber<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (model, front_end) = (Whisper::load(repository, device)?, LogMel::load(repository, device)?);
        let (made, heard) = (front_end.window(), model.window());
        ensure!(made == heard, Value, "the preprocessor makes windows of {made:?}, but config.json takes {heard:?}");

        let config = repository.optional_config("generation_config.json")?;
        refuse_the_rest(&config)?;
        // As in transformers, `do_sample` does not make Whisper sample.
        let settings = Generation { sampling: None, ..Generation::load(repository)? };
        let start = settings.decoder_start_token_id.unwrap_or(model.start_token());
        Ok(Transcriber {
            tokenizer: Tokenizer::load(repository)?,
            prompt: Prompt::read(&config, &repository.config("config.json")?, start)?,
            wants_timestamps: config.optional("return_timestamps")?.unwrap_or(false),
            allows_gaps: false,
            latest_start: config.optional("max_initial_timestamp_index")?,
            model,
            front_end,
            settings,
        })
    }
}

fn refuse_the_rest(config: &Config) -> Result<()> {
    for key in ["compression_ratio_threshold", "logprob_threshold", "no_speech_threshold"] {
        absent(config, key)?;
    }
    config.only("condition_on_prev_tokens", false)?;
    config.only("force_unique_generate_call", false)?;
    config.only("_detect_timestamp_from_logprob", true)
}

impl<Dev: Device> Transcriber<Dev> {
    /// Takes all speech to be in this language, given as `fr` or `French`. Otherwise it is detected in each recording.
    ///
    /// # Errors
    /// If the model does not know it.
    pub fn language(mut self, language: &str) -> Result<Self> {
        self.prompt.set_language(language)?;
        Ok(self)
    }

    /// Chooses between writing speech down and translating it into English.
    ///
    /// # Errors
    /// If the model cannot do that.
    pub fn task(mut self, task: Task) -> Result<Self> {
        self.prompt.set_task(task)?;
        Ok(self)
    }

    /// Splits each transcript into timed segments. A recording that is longer than a window always has those.
    #[must_use]
    #[doc(alias = "return_timestamps")]
    pub fn with_timestamps(self) -> Self {
        Transcriber { wants_timestamps: true, ..self }
    }

    /// Skips the rest of a window whose tokens run out with no timestamp to go on from, as transformers does.
    ///
    /// [`Transcript::is_cut_short`] then tells of it. Without this, speech that cannot be written down is an error.
    #[must_use]
    pub fn allow_gaps(self) -> Self {
        Transcriber { allows_gaps: true, ..self }
    }

    /// Writes down a WAV file of any length.
    ///
    /// # Errors
    /// As for [`Audio::open`] and [`Transcriber::transcribe_batch`].
    pub fn transcribe(&self, file: impl AsRef<Path>) -> Result<Transcript> {
        self.transcribe_audio(&Audio::open(file)?)
    }

    /// As [`Transcriber::transcribe`], for sound in memory.
    ///
    /// # Errors
    /// As for [`Transcriber::transcribe_batch`].
    pub fn transcribe_audio(&self, audio: &Audio) -> Result<Transcript> {
        Ok(self.transcribe_batch(std::slice::from_ref(audio))?.remove(0))
    }

    /// Writes down several recordings, which is faster than one by one and gives the same transcripts.
    ///
    /// # Errors
    /// If one has no samples, timestamps are needed and the model has none, a window's tokens run out with no timestamp
    /// to go on from (see [`Transcriber::allow_gaps`]), or as for [`Generation::search`].
    pub fn transcribe_batch(&self, recordings: &[Audio]) -> Result<Vec<Transcript>> {
        if let Some(place) = recordings.iter().position(|audio| audio.samples().is_empty()) {
            return Err(error!(Value, "recording {place} has no samples"));
        }
        let mut transcripts = Vec::new();
        for recordings in recordings.chunks(AT_ONCE) {
            let begun = (transcripts.len()..).zip(recordings).map(|(place, audio)| self.begin(place, audio));
            let mut all: Vec<_> = begun.collect::<Result<_>>()?;
            let (mut timed, mut plain): (Vec<_>, Vec<_>) =
                all.iter_mut().partition(|one| self.wants_timestamps || one.steps > self.model.window().1.size());
            if !plain.is_empty() {
                self.hear_window(&mut plain, None)?;
                timed.extend(plain.into_iter().filter(|one| one.next.is_some()));
            }
            while !timed.is_empty() {
                self.hear_window(&mut timed, Some(self.timestamps()?))?;
                timed.retain(|one| one.next.is_some());
            }
            for Listening { transcript, prompt, .. } in all {
                let text = self.text(transcript.segments.iter().flat_map(|segment| &segment.tokens))?;
                transcripts.push(Transcript { text, language: self.prompt.language_of(&prompt), ..transcript });
            }
        }
        Ok(transcripts)
    }

    fn begin(&self, place: usize, audio: &Audio) -> Result<Listening<Dev>> {
        let spectrogram = self.front_end.forward(audio)?;
        let steps = spectrogram.size(Time).min((audio.seconds() / self.front_end.seconds_per_step()).round() as usize);
        Ok(Listening {
            place,
            spectrogram,
            steps,
            next: Some(0),
            prompt: Vec::new(),
            transcript: Transcript::default(),
        })
    }

    fn timestamps(&self) -> Result<Timestamps> {
        let missing = |key| error!(Value, "timestamps, and so long recordings, need {key} in generation_config.json");
        Ok(Timestamps {
            first: self.prompt.no_timestamps.ok_or_else(|| missing("no_timestamps_token_id"))?.saturating_add(1),
            end_of_text: *self.settings.eos_token_ids.first().ok_or_else(|| missing("eos_token_id"))?,
            latest_start: self.latest_start,
        })
    }

    /// Writes down the next window of each recording.
    fn hear_window(&self, recordings: &mut [&mut Listening<Dev>], timestamps: Option<Timestamps>) -> Result<()> {
        let (Time(width), batch) = (self.model.window().1, Batch(recordings.len()));
        let window = |one: &&mut Listening<Dev>| {
            let start = one.next.unwrap_or(0);
            let length = width.min(one.spectrogram.size(Time) - start);
            one.spectrogram.narrow(Time, start, length).pad(Time, 0, width - length, PadMode::Zeros)
        };
        let windows = stack(Vec::from_iter(recordings.iter().map(window)), Axis::<0>).with_axis(Axis::<0>, Batch);
        let (mut decoding, device) = (self.model.decoding(&windows)?, &windows.device());

        if recordings[0].prompt.is_empty() {
            let detected = self.detect_languages(decoding.clone(), batch, device)?;
            for (row, one) in recordings.iter_mut().enumerate() {
                one.prompt = self.prompt.tokens(detected.get(row).copied(), timestamps.is_some());
            }
        }
        let (length, prompts) = (recordings[0].prompt.len(), recordings.iter().flat_map(|one| &one.prompt));
        let prompts = Idx::from_vec(prompts.copied().map(i64::from).collect(), (batch, Seq(length)), device)?;

        let settings = self.window_settings(length);
        let results = match timestamps {
            None => settings.search(&mut decoding, &prompts, None)?,
            Some(rules) => settings
                .search_under(&mut decoding, &prompts, None, |written, scores| rules.constrain(written, scores))?,
        };
        recordings.iter_mut().zip(results).try_for_each(|(one, result)| self.note(one, result, timestamps))
    }

    /// The likeliest language's token for each row, unless the language is settled.
    fn detect_languages(&self, mut decoding: impl Decoding<Dev>, batch: Batch, device: &Dev) -> Result<Vec<u32>> {
        dims! { Language }
        let tokens = Vec::from_iter(self.prompt.open_languages().into_iter().map(i64::from));
        if tokens.is_empty() {
            return Ok(Vec::new());
        }
        let count = Language(tokens.len());
        let tokens = Idx::<Vocab>::from_vec(tokens, (count,), device)?;
        let logits = decoding.next_logits(&Idx::full((batch, Seq(1)), self.prompt.start().into(), device))?;
        tokens.index_select(Language, &logits.index_select(Vocab, &tokens)?.argmax(Language))?.to_vec()
    }

    /// As in transformers, Whisper's `max_length` does not count the prompt.
    fn window_settings(&self, prompt: usize) -> Generation {
        let room = self.model.longest_context().saturating_sub(prompt);
        let wanted = self.settings.max_new_tokens.or(self.settings.max_length).unwrap_or(room);
        Generation { max_new_tokens: Some(wanted.min(room)), num_return_sequences: 1, ..self.settings.clone() }
    }

    /// Adds a window's `result` to the transcript, and moves on.
    fn note(&self, one: &mut Listening<Dev>, result: Generated, timestamps: Option<Timestamps>) -> Result<()> {
        let (start, ran_out) = (one.next.unwrap_or(0), result.finish == Finish::Length);
        let tokens = &result.tokens[..result.tokens.len() - usize::from(result.finish == Finish::Stop)];
        let steps = (one.steps - start).min(self.model.window().1.size());
        let (stretches, resumes) = match timestamps {
            Some(timestamps) => timestamps.stretches(tokens, steps, ran_out),
            None => (vec![Stretch { tokens, steps: 0..steps }], None),
        };
        let seconds = |step: usize| (start + step) as f64 * self.front_end.seconds_per_step();
        if ran_out && resumes.is_none() {
            if !self.allows_gaps && timestamps.is_none() && self.prompt.no_timestamps.is_some() {
                // It is heard again with timestamps, which tell where to go on from.
                one.prompt.clear();
                return Ok(());
            }
            ensure!(
                self.allows_gaps,
                Value,
                "recording {} could not be written down from {:.2} s to {:.2} s: the limit of {} tokens was reached with no \
                 timestamp to go on from. The model may be repeating itself, or max_new_tokens may be too low. \
                 `allow_gaps` skips such sound",
                one.place,
                seconds(0),
                seconds(steps),
                tokens.len()
            );
            one.transcript.is_cut_short = true;
        }
        for Stretch { tokens, steps } in stretches {
            let (start, end) = (seconds(steps.start), seconds(steps.end));
            one.transcript.segments.push(Segment { start, end, text: self.text(tokens)?, tokens: tokens.to_vec() });
        }
        one.next = Some(start + resumes.unwrap_or(steps)).filter(|&next| next < one.steps);
        Ok(())
    }

    fn text<'a>(&self, tokens: impl IntoIterator<Item = &'a u32>) -> Result<String> {
        let is_text = |token: &u32| self.prompt.no_timestamps.is_none_or(|last| *token <= last);
        let tokens = Vec::from_iter(tokens.into_iter().copied().filter(is_text));
        Ok(self.tokenizer.decode(&tokens)?.trim().to_owned())
    }
}
