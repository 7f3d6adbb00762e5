//! The ways in which PEFT's config names layers.

use super::layout::is_named_by;
use crate::Config;
use dimwise::Result;
use fancy_regex::{Captures, Regex};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use std::fmt;

/// A regular expression that is built from a setting, which its faults name.
pub(super) struct Pattern<'a> {
    regex: Regex,
    config: &'a Config,
    key: &'static str,
}

impl<'a> Pattern<'a> {
    /// It must match from the start of a path, as with Python's `re.match`.
    pub fn new(config: &'a Config, key: &'static str, pattern: &str) -> Result<Self> {
        match Regex::new(&format!("^(?:{pattern})")) {
            Ok(regex) => Ok(Pattern { regex, config, key }),
            Err(cause) => Err(config.fault(key, format_args!("has a regular expression that cannot be read: {cause}"))),
        }
    }

    pub fn captures<'p>(&self, path: &'p str) -> Result<Option<Captures<'p>>> {
        let outcome = self.regex.captures(path);
        outcome.map_err(|cause| self.config.fault(self.key, format_args!("cannot be matched with `{path}`: {cause}")))
    }

    pub fn matches(&self, path: &str) -> Result<bool> {
        Ok(self.captures(path)?.is_some())
    }
}

/// The value of `target_modules` or `exclude_modules`.
pub(super) enum Names<'a> {
    Whole(Pattern<'a>),
    Ends(Vec<String>),
}

impl<'a> Names<'a> {
    pub fn read(config: &'a Config, key: &'static str) -> Result<Self> {
        Ok(match config.raw(key) {
            Some(Value::String(pattern)) => Names::Whole(Pattern::new(config, key, &format!("(?:{pattern})$"))?),
            _ => Names::Ends(config.optional(key)?.unwrap_or_default()),
        })
    }

    pub fn include(&self, path: &str) -> Result<bool> {
        match self {
            Names::Whole(pattern) => pattern.matches(path),
            Names::Ends(ends) => Ok(ends.iter().any(|end| is_named_by(path, end))),
        }
    }
}

/// The value of `rank_pattern` or `alpha_pattern`, in which the first match counts.
pub(super) struct Overrides<'a, T>(Vec<(Pattern<'a>, T)>);

impl<'a, T: Copy> Overrides<'a, T> {
    /// `value` reads one key of the object.
    pub fn read(
        config: &'a Config,
        key: &'static str,
        order: Option<KeysInOrder>,
        value: impl Fn(&Config, &str) -> Result<T>,
    ) -> Result<Self> {
        let section = config.section(key)?;
        let entry =
            |end: String| Ok((Pattern::new(config, key, &format!(r"(?:.*\.)?(?:{end})$"))?, value(&section, &end)?));
        order.into_iter().flat_map(|order| order.0).map(entry).collect::<Result<_>>().map(Overrides)
    }

    pub fn get(&self, path: &str) -> Result<Option<T>> {
        for (pattern, value) in &self.0 {
            if pattern.matches(path)? {
                return Ok(Some(*value));
            }
        }
        Ok(None)
    }
}

/// The keys of a JSON object as they are written, which a [`Config`] sorts.
pub(super) struct KeysInOrder(Vec<String>);

impl<'de> Deserialize<'de> for KeysInOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(KeysInOrder(Vec::new()))
    }
}

impl<'de> Visitor<'de> for KeysInOrder {
    type Value = KeysInOrder;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object as rank_pattern or alpha_pattern")
    }

    fn visit_map<Entries: MapAccess<'de>>(mut self, mut entries: Entries) -> Result<Self, Entries::Error> {
        while let Some((key, _)) = entries.next_entry::<String, Value>()? {
            self.0.push(key);
        }
        Ok(self)
    }
}
