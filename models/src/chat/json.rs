//! JSON as Python reads and writes it, since a model was trained on exactly that text.

use crate::error::error;
use minijinja::value::{Enumerator, Kwargs, Object, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt::{self, Display};
use std::sync::Arc;

/// A template can make a value that holds itself.
const DEEPEST: usize = 128;

/// A JSON object that keeps its keys in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields(Vec<(String, Value)>);

impl Fields {
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        match self.0.iter_mut().find(|(key, _)| key == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.to_owned(), value)),
        }
    }

    /// Puts a field first, unless it is there already.
    pub(super) fn start_with(&mut self, name: &str, value: &Value) {
        if self.get(name).is_none() {
            self.0.insert(0, (name.to_owned(), value.clone()));
        }
    }

    pub(super) fn without_nulls(mut self) -> Fields {
        self.0.retain(|(_, value)| !value.is_none());
        self
    }
}

impl Object for Fields {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get(key.as_str()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.iter().map(|(key, _)| key.into()).collect())
    }
}

pub(super) fn parse(what: &str, json: impl Display) -> dimwise::Result<Value> {
    let parsed = serde_json::from_str(&json.to_string());
    parsed.map(|Parsed(value)| value).map_err(|cause| error!(Value, "{what} is not JSON: {cause}"))
}

pub(super) fn object(what: &str, json: impl Display) -> dimwise::Result<Fields> {
    parse(what, json)?.downcast_object_ref().cloned().ok_or_else(|| error!(Value, "{what} is not a JSON object"))
}

struct Parsed(Value);

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Parsed, D::Error> {
        deserializer.deserialize_any(Parser).map(Parsed)
    }
}

struct Parser;

macro_rules! scalars {
    ($($method:ident: $Type:ty),*) => {$(
        fn $method<E>(self, value: $Type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Parser {
    type Value = Value;

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(().into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        while let Some(Parsed(value)) = items.next_element()? {
            values.push(value);
        }
        Ok(values.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Fields::default();
        while let Some((key, Parsed(value))) = entries.next_entry::<String, _>()? {
            fields.set(&key, value);
        }
        Ok(Value::from_object(fields))
    }
}

/// The filter `tojson`, which is Python's `json.dumps`, and so escapes no HTML.
pub(super) fn tojson(value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let option = |name| Ok::<_, Error>(options.get::<Option<Value>>(name)?.filter(|value| !value.is_none()));
    let indent = option("indent")?.map(|indent| match indent.as_usize() {
        Some(spaces) => " ".repeat(spaces.min(DEEPEST)),
        None => indent.to_string(),
    });
    let (comma, colon) = match option("separators")? {
        Some(both) => (both.get_item_by_index(0)?.to_string(), both.get_item_by_index(1)?.to_string()),
        None => (if indent.is_some() { "," } else { ", " }.to_owned(), ": ".to_owned()),
    };
    let is_ascii = option("ensure_ascii")?.or(ensure_ascii).is_some_and(|value| value.is_true());
    let is_sorted = option("sort_keys")?.is_some_and(|value| value.is_true());
    options.assert_all_used()?;
    let mut writer = Writer { text: String::new(), indent, comma, colon, is_ascii, is_sorted };
    writer.value(value, 0)?;
    Ok(writer.text)
}

struct Writer {
    text: String,
    indent: Option<String>,
    comma: String,
    colon: String,
    is_ascii: bool,
    is_sorted: bool,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let refusal =
            |what: String| Err(Error::new(ErrorKind::InvalidOperation, format!("tojson cannot write {what}")));
        if depth > DEEPEST || self.text.len() > super::jinja::LONGEST_TEXT {
            return refusal("a value this deep or this large".to_owned());
        }
        match value.kind() {
            ValueKind::None => self.text += "null",
            ValueKind::Bool => self.text += &value.is_true().to_string(),
            ValueKind::Number if value.is_integer() => self.text += &value.to_string(),
            ValueKind::Number => self.text += &float(value.clone().try_into()?),
            ValueKind::String => self.string(&value.to_string()),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => self.collection(value, depth)?,
            kind => return refusal(format!("a value that is {kind}")),
        }
        Ok(())
    }

    fn collection(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items: Vec<Value> = value.try_iter()?.collect();
        if is_map && self.is_sorted {
            items.sort();
        }
        self.text.push(if is_map { '{' } else { '[' });
        for (place, item) in items.iter().enumerate() {
            if place > 0 {
                self.text += &self.comma;
            }
            self.new_line(depth + 1);
            if is_map {
                self.string(&item.to_string());
                self.text += &self.colon;
                self.value(&value.get_item(item)?, depth + 1)?;
            } else {
                self.value(item, depth + 1)?;
            }
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
        self.text.push(if is_map { '}' } else { ']' });
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = &self.indent {
            self.text += &format!("\n{}", indent.repeat(depth));
        }
    }

    fn string(&mut self, text: &str) {
        for character in serde_json::Value::from(text).to_string().chars() {
            if self.is_ascii && character > '~' {
                self.text.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            } else {
                self.text.push(character);
            }
        }
    }
}

/// Python takes an exponent where Rust does, but writes it with a sign and two digits.
fn float(number: f64) -> String {
    let text = format!("{number:?}").replace("inf", "Infinity");
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}
