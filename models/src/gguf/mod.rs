//! GGUF files, whose metadata stands in for a model's JSON files.

pub(crate) mod choice;
mod draft;

pub(crate) use draft::Draft;

use crate::Config;
use crate::error::{ensure, error};
use dimwise::io::Weights;
use dimwise::io::gguf::{Metadata, Value};
use dimwise::{Error, Result};
use serde_json::{Number, Value as Json};
use std::{fmt::Display, path::Path};

/// A setting has at most an entry for each layer. Longer lists, as those of a vocabulary, are read where they lie.
const LONGEST_SETTING: usize = 1024;

/// An open file, or all the parts of a split one.
pub(crate) struct Gguf {
    pub weights: Weights,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Gguf> {
        let weights = Weights::open(path)?;
        ensure!(weights.gguf_metadata().is_some(), Io, "cannot read {}: it is not a GGUF file", path.display());
        let file = Gguf { weights };
        let general = file.settings("general");
        let is_projector = general.raw("architecture").is_some_and(|name| name == "clip");
        let kind = general.get("type", if is_projector { "mmproj" } else { "model" }.to_owned())?;
        let what = match kind.as_str() {
            "model" => return Ok(file),
            "adapter" => "an adapter",
            "mmproj" | "clip-vision" | "projector" => "the projector of a model's images or sound (mmproj)",
            "imatrix" => "an importance matrix",
            other => return Err(general.fault("type", format_args!("is {other:?}, and not \"model\""))),
        };
        Err(error!(Value, "{} holds {what}, and not a language model. Give the model's own file", path.display()))
    }

    /// The keys that start with `SECTION.`, less that.
    pub fn settings(&self, section: &str) -> Config {
        let prefix = format!("{section}.");
        let entries = self.metadata().iter();
        let values = entries.filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?.to_owned(), json(value))));
        Config::within(self.weights.path().display().to_string(), prefix.clone(), values.collect())
    }

    /// The error `FILE: KEY PROBLEM`.
    pub fn fault(&self, key: &str, problem: impl Display) -> Error {
        error!(Value, "{}: {key} {problem}", self.weights.path().display())
    }

    /// The shape of a matrix that the model needs.
    pub fn matrix_shape(&self, name: &str) -> Result<[usize; 2]> {
        let shape = self.weights.shape(name)?;
        shape.try_into().map_err(|_| self.fault(name, format_args!("has the shape {shape:?}, and is no matrix")))
    }

    fn metadata(&self) -> &Metadata {
        self.weights.gguf_metadata().expect("it was opened as GGUF")
    }
}

#[cfg(feature = "text")]
impl Gguf {
    pub fn strings(&self, key: &str) -> Result<Option<Vec<&str>>> {
        self.list(key, "texts", |array| Some(array.strings()?.collect()))
    }

    pub fn integers(&self, key: &str) -> Result<Option<Vec<i64>>> {
        self.list(key, "whole numbers", |array| Some(array.integers()?.collect()))
    }

    pub fn numbers(&self, key: &str) -> Result<Option<Vec<f64>>> {
        self.list(key, "numbers", |array| match array.integers() {
            Some(whole) => Some(whole.map(|number| number as f64).collect()),
            None => Some(array.floats()?.collect()),
        })
    }

    /// The text under `key`.
    pub fn text(&self, key: &str) -> Result<Option<&str>> {
        let value = self.metadata().get(key);
        value.map(|value| value.as_str().ok_or_else(|| self.fault(key, "is not a text"))).transpose()
    }

    fn list<'a, T>(
        &'a self,
        key: &str,
        of: &str,
        read: impl Fn(&'a dimwise::io::gguf::Array) -> Option<Vec<T>>,
    ) -> Result<Option<Vec<T>>> {
        let Some(value) = self.metadata().get(key) else { return Ok(None) };
        let items = value.as_array().and_then(|array| if array.is_empty() { Some(Vec::new()) } else { read(array) });
        items.map(Some).ok_or_else(|| self.fault(key, format_args!("is not a list of {of}")))
    }
}

/// What JSON cannot hold becomes a text that describes it, so that reading it as a number is an error.
fn json(value: &Value) -> Json {
    if let Some(array) = value.as_array() {
        let whole = array.integers().filter(|_| array.len() <= LONGEST_SETTING).map(Json::from_iter);
        let flags = array.bools().filter(|_| array.len() <= LONGEST_SETTING).map(Json::from_iter);
        return flags.or(whole).unwrap_or_else(|| format!("a list of {}", array.len()).into());
    }
    let exact = value.as_bool().map(Json::from).or(value.as_u64().map(Json::from)).or(value.as_i64().map(Json::from));
    exact.or(value.as_f64().map(decimal)).unwrap_or_else(|| value.as_str().into())
}

/// An f32 stands for the shortest decimal that rounds to it, which is what the model's config had.
fn decimal(number: f64) -> Json {
    let single = number as f32;
    let meant = if f64::from(single) == number { single.to_string().parse().unwrap_or(number) } else { number };
    Number::from_f64(meant).map_or_else(|| number.to_string().into(), Json::Number)
}
