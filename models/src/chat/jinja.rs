//! The Jinja that transformers sets up, which is what chat templates are written for.

use minijinja::{Environment, Error, ErrorKind, Value, syntax::SyntaxConfig, value::ValueKind};
use regex::Regex;
use std::{fmt::Write, io, sync::LazyLock};

/// The most bytes that a template may write.
pub(super) const LONGEST_TEXT: usize = 64 << 20;

/// A step is an instruction or 64 bytes of data, so this bounds both time and memory.
const MOST_STEPS: u64 = 10_000_000;

/// Each level is a few frames of the interpreter, which must fit on a thread's stack.
const DEEPEST_CALLS: usize = 200;

/// The tags that mark the model's own words. They print their body, in a scope of its own.
static GENERATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})").expect("it is a regex"));

pub(super) fn render(source: &str, variables: Value) -> Result<String, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.set_fuel(Some(MOST_STEPS));
    jinja.set_recursion_limit(DEEPEST_CALLS);
    jinja.add_filter("tojson", super::json::tojson);
    jinja.add_function("raise_exception", |message: String| Err::<String, _>(failure(message)));
    jinja.add_function("strftime_now", strftime_now);
    jinja.add_test("iterable", is_collection);
    jinja.add_test("sequence", is_collection);

    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let source = GENERATION.replace_all(&source, "${1}with${2}");
    let mut text = Bounded(Vec::new());
    jinja.template_from_named_str("chat_template", &source)?.render_captured_to(variables, &mut text).map_err(
        |error| match error.kind() {
            ErrorKind::WriteFailure => failure(format!("it writes more than {} MiB", LONGEST_TEXT >> 20)),
            _ => error,
        },
    )?;
    Ok(String::from_utf8_lossy(&text.0).into_owned())
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

fn strftime_now(format: &str) -> Result<String, Error> {
    let mut text = String::new();
    let now = chrono::Local::now();
    write!(text, "{}", now.format(format)).map_err(|_| failure(format!("strftime_now cannot read {format:?}")))?;
    Ok(text)
}

/// In Python, a text and a dict are sequences too, and `None` is not iterable.
fn is_collection(value: &Value) -> bool {
    use ValueKind::*;
    matches!(value.kind(), String | Seq | Map | Iterable | Undefined)
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST_TEXT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
