//! The tokens that tell Whisper what to do, from `generation_config.json`.

use super::languages;
use crate::Config;
use crate::error::{ensure, error};
use dimwise::Result;
use serde::Deserialize;
use std::collections::BTreeMap;

/// What Whisper does with the speech that it hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Writes it down in its own language.
    Transcribe,
    /// Writes it down in English.
    Translate,
}

#[derive(Clone, Debug)]
pub(super) struct Prompt {
    start: u32,
    /// What follows the start if neither a language nor a task is chosen. A gap stands for the detected language.
    forced: Vec<Option<u32>>,
    /// The token of each language's code. A model for English alone has none.
    languages: BTreeMap<String, u32>,
    tasks: BTreeMap<Task, u32>,
    is_english_only: bool,
    language: Option<u32>,
    task: Option<u32>,
    /// It asks for text alone. The tokens after it are the timestamps.
    pub no_timestamps: Option<u32>,
}

impl Prompt {
    /// `model` is `config.json`, where old checkpoints keep their forced tokens.
    pub fn read(config: &Config, model: &Config, start: u32) -> Result<Prompt> {
        let languages: BTreeMap<String, u32> = config.optional("lang_to_id")?.unwrap_or_default();
        let mut prompt = Prompt {
            start,
            forced: forced(config)?.map_or_else(|| forced(model), |forced| Ok(Some(forced)))?.unwrap_or_default(),
            languages: languages.into_iter().map(|(token, id)| (languages::code(&token), id)).collect(),
            tasks: config.optional("task_to_id")?.unwrap_or_default(),
            is_english_only: config.optional("is_multilingual")? == Some(false),
            language: None,
            task: None,
            no_timestamps: config.optional("no_timestamps_token_id")?,
        };
        let unusable = |key, cause| config.fault(key, format_args!("cannot be used: {cause}"));
        if let Some(language) = config.optional::<String>("language")? {
            prompt.set_language(&language).map_err(|cause| unusable("language", cause))?;
        }
        if let Some(task) = config.optional("task")? {
            prompt.set_task(task).map_err(|cause| unusable("task", cause))?;
        }
        Ok(prompt)
    }

    pub fn set_language(&mut self, language: &str) -> Result<()> {
        let code = languages::code(language);
        if self.is_english_only {
            ensure!(code == "en", Value, "the language is {language:?}, but this model knows only English");
            return Ok(());
        }
        ensure!(!self.languages.is_empty(), Value, "a language needs lang_to_id in generation_config.json");
        let known = || Vec::from_iter(self.languages.keys().map(String::as_str)).join(", ");
        let unknown = || error!(Value, "the language is {language:?}, but this model knows only {}", known());
        self.language = Some(*self.languages.get(&code).ok_or_else(unknown)?);
        Ok(())
    }

    pub fn set_task(&mut self, task: Task) -> Result<()> {
        if self.is_english_only {
            ensure!(task == Task::Transcribe, Value, "this model knows only English, so it cannot translate");
            return Ok(());
        }
        let missing = || error!(Value, "the task {task:?} needs its token in task_to_id of generation_config.json");
        self.task = Some(*self.tasks.get(&task).ok_or_else(missing)?);
        Ok(())
    }

    pub fn start(&self) -> u32 {
        self.start
    }

    /// The languages to choose among by listening. There are none if the language is settled.
    pub fn open_languages(&self) -> Vec<u32> {
        let is_settled = self.language.is_some() || matches!(self.forced(), [Some(_), ..]);
        self.languages.values().copied().filter(|_| !is_settled).collect()
    }

    /// All that the decoder reads before it writes.
    pub fn tokens(&self, detected: Option<u32>, with_timestamps: bool) -> Vec<u32> {
        let forced = self.forced().iter().copied();
        let task = self.task.or(self.language.and(self.tasks.get(&Task::Transcribe).copied()));
        let chosen = [Some(self.start), self.language.or(detected), task];
        let mut tokens = Vec::from_iter(chosen.into_iter().chain(forced).flatten());
        tokens.pop_if(|last| Some(*last) == self.no_timestamps);
        tokens.extend(self.no_timestamps.filter(|_| !with_timestamps));
        tokens
    }

    /// The code of the language that `tokens` ask for.
    pub fn language_of(&self, tokens: &[u32]) -> Option<String> {
        let named = self.languages.iter().find(|(_, id)| tokens.contains(id)).map(|(code, _)| code.clone());
        named.or_else(|| self.is_english_only.then(|| "en".to_owned()))
    }

    fn forced(&self) -> &[Option<u32>] {
        if self.language.is_none() && self.task.is_none() { &self.forced } else { &[] }
    }
}

fn forced(config: &Config) -> Result<Option<Vec<Option<u32>>>> {
    let key = "forced_decoder_ids";
    let Some(pairs) = config.optional::<Vec<(usize, Option<u32>)>>(key)? else { return Ok(None) };
    if !pairs.iter().map(|&(position, _)| position).eq(1..=pairs.len()) {
        return Err(config.fault(key, "must give the positions 1, 2 and so on, with none left out"));
    }
    Ok(Some(pairs.into_iter().map(|(_, token)| token).collect()))
}
