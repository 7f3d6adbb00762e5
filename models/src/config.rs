//! A model's JSON settings, read so that each fault names its file and key.

use crate::error::error;
use dimwise::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::fmt::Display;

/// No model comes near this size on any axis, and below it no product of three sizes overflows.
const LARGEST_SIZE: usize = 1 << 20;

/// A JSON object of settings, such as `config.json`.
///
/// ```
/// # use dimwise_models::Config;
/// let config = Config::parse("config.json", r#"{"hidden_size": 64, "hidden_act": "tanh"}"#)?;
/// assert_eq!((config.size("hidden_size", None)?, config.get("bias", true)?), (64, true));
/// let refusal = config.only("hidden_act", "silu").unwrap_err();
/// assert_eq!(refusal.to_string(), r#"config.json: hidden_act is "tanh", but only "silu" is implemented"#);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    file: String,
    /// The keys that lead here, each with its dot.
    path: String,
    values: Map<String, Value>,
}

impl Config {
    /// Reads JSON. Errors call it `file`.
    ///
    /// # Errors
    /// If it is not a JSON object.
    pub fn parse(file: &str, json: &str) -> Result<Config> {
        let values = serde_json::from_str(json).map_err(|cause| error!(Io, "cannot read {file}: {cause}"))?;
        Ok(Config { file: file.to_owned(), path: String::new(), values })
    }

    /// Settings that come from elsewhere than JSON. Errors put `path` before their keys.
    pub(crate) fn within(file: String, path: String, values: Map<String, Value>) -> Config {
        Config { file, path, values }
    }

    /// The same settings, with another value for `key`.
    pub(crate) fn with(&self, key: &str, value: Value) -> Config {
        let mut changed = self.clone();
        changed.values.insert(key.to_owned(), value);
        changed
    }

    /// The value of `key` as it is written, which may be null.
    pub fn raw(&self, key: &str) -> Option<&Value> {
        self.values.get(key)
    }

    /// All the keys.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// The value of `key`, or `default` if it is left out. A null fits only an `Option`.
    ///
    /// # Errors
    /// If it has another type.
    pub fn get<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        if self.values.contains_key(key) { self.required(key) } else { Ok(default) }
    }

    /// The value of `key`, unless it is left out or null.
    ///
    /// # Errors
    /// If it has another type.
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.get(key, None)
    }

    /// The value of `key`.
    ///
    /// # Errors
    /// If it is left out, or has another type.
    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.raw(key).ok_or_else(|| self.fault(key, "is missing"))?;
        T::deserialize(value).map_err(|cause| self.fault(key, format_args!("cannot be read: {cause}")))
    }

    /// A list, which may be written as its one item. It is empty if it is left out or null.
    pub(crate) fn list<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>> {
        match self.raw(key) {
            Some(Value::Array(_)) => self.required(key),
            _ => Ok(Vec::from_iter(self.optional(key)?)),
        }
    }

    /// The size of an axis, or a number of layers. A null counts as left out.
    ///
    /// # Errors
    /// If it is left out and has no default, or is outside 1 to 2²⁰.
    pub fn size(&self, key: &str, default: impl Into<Option<usize>>) -> Result<usize> {
        let size = self.optional(key)?.or(default.into()).ok_or_else(|| self.fault(key, "is missing"))?;
        if (1..=LARGEST_SIZE).contains(&size) {
            return Ok(size);
        }
        Err(self.fault(key, format_args!("is {size}, but it must be from 1 to {LARGEST_SIZE}")))
    }

    /// A number above zero. A null counts as left out.
    ///
    /// # Errors
    /// If it is left out and has no default, or is not above zero.
    pub fn positive(&self, key: &str, default: impl Into<Option<f64>>) -> Result<f64> {
        let number = self.optional(key)?.or(default.into()).ok_or_else(|| self.fault(key, "is missing"))?;
        if number > 0.0 {
            Ok(number)
        } else {
            Err(self.fault(key, format_args!("is {number}, but it must be above 0")))
        }
    }

    /// A number from 0 to 1, such as a rate of dropout. A null counts as left out.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn probability(&self, key: &str, default: f64) -> Result<f64> {
        match self.optional(key)?.unwrap_or(default) {
            number @ 0.0..=1.0 => Ok(number),
            other => Err(self.fault(key, format_args!("is {other}, but it must be from 0 to 1"))),
        }
    }

    /// The object under `key`, which is empty if that is left out or null.
    ///
    /// # Errors
    /// If it is not an object.
    pub fn section(&self, key: &str) -> Result<Config> {
        let values = self.optional(key)?.unwrap_or_default();
        Ok(Config { file: self.file.clone(), path: format!("{}{key}.", self.path), values })
    }

    /// Refuses a setting that would change the answers: `key` must be left out, null, or `implemented`.
    ///
    /// # Errors
    /// If it has another value.
    pub fn only(&self, key: &str, implemented: impl Serialize) -> Result<()> {
        let implemented = serde_json::to_value(implemented).map_err(|cause| self.fault(key, cause))?;
        let Some(value) = self.raw(key).filter(|value| !value.is_null()) else { return Ok(()) };
        if *value == implemented || (value.is_number() && value.as_f64() == implemented.as_f64()) {
            return Ok(());
        }
        Err(self.fault(key, format_args!("is {value}, but only {implemented} is implemented")))
    }

    /// The error `FILE: KEY PROBLEM`.
    pub fn fault(&self, key: &str, problem: impl Display) -> Error {
        error!(Value, "{}: {}{key} {problem}", self.file, self.path)
    }
}
