//! Giving dotted names to the tensors in a pickle's dicts and lists.

use super::calls::{Global, refusal};
use super::pickle::Pickle;
use super::value::{Value, View};
use super::window::{Bytes, Window};
use crate::io::error::{Cause, explained, quoted, require};
use crate::io::stored::{Contents, Encoding, Place, StoredTensor};
use crate::io::{file::OpenFile, load::key_of, memory};
use std::sync::Arc;

const DEEPEST: usize = 64;

/// A pickle can name one list or one long key any number of times, so what a listing may take in memory is tied to the
/// pickle's size: this many bytes for each of its own, and some to spare.
const BYTES_PER_BYTE: usize = 64;
const SPARE_BYTES: usize = 256 << 10;
const MOST_BYTES: usize = 1 << 30;
/// About what an entry of [`Contents`] takes, beside its text, and what each axis adds.
const BYTES_PER_TENSOR: usize = 256;
const BYTES_PER_VALUE: usize = 64;
const BYTES_PER_AXIS: usize = 16;
const BYTES_BETWEEN_MEMORY_CHECKS: usize = 1 << 20;

/// The tensors, and as metadata the numbers and strings that dicts hold. `storage` finds the bytes for a key.
pub(super) fn contents(
    file: &Arc<OpenFile>,
    pickle: &Pickle,
    storage: &dyn Fn(&str) -> Option<Bytes>,
    big_endian: bool,
) -> Result<Contents, Cause> {
    let budget = MOST_BYTES.min(SPARE_BYTES + BYTES_PER_BYTE.saturating_mul(pickle.len));
    let (values, contents) = (&pickle.values[..], Contents::default());
    let mut walk = Walk { file, values, storage, big_endian, budget, spent: 0, contents };
    walk.visit("", pickle.root(), 0)?;
    Ok(walk.contents)
}

struct Walk<'a> {
    file: &'a Arc<OpenFile>,
    values: &'a [Value],
    storage: &'a dyn Fn(&str) -> Option<Bytes>,
    big_endian: bool,
    budget: usize,
    spent: usize,
    contents: Contents,
}

impl Walk<'_> {
    fn visit(&mut self, name: &str, value: &Value, depth: usize) -> Result<(), Cause> {
        require!(depth <= DEEPEST, "its dicts and lists hold themselves, or nest more than {DEEPEST} deep");
        let values = self.values;
        match value {
            Value::Tensor(view) => self.add(name, view)?,
            Value::Dict(items) => {
                for &[key, item] in items.as_chunks().0 {
                    let key = match &values[key] {
                        Value::Nothing => "None".to_owned(),
                        key => key.plain().ok_or_else(|| refusal("a key that is not a string or a number"))?,
                    };
                    self.visit_part(name, &key, &values[item], depth)?;
                }
            }
            Value::List(items) | Value::Tuple(items) => {
                self.spend(items.len())?;
                for (position, &item) in items.iter().enumerate() {
                    // A history of losses would swamp the metadata.
                    if !matches!(values[item], Value::Nothing | Value::Bool(_) | Value::Int(_) | Value::Float(_)) {
                        self.visit_part(name, &position.to_string(), &values[item], depth)?;
                    }
                }
            }
            Value::Nothing | Value::Global(Global::ElementType(_)) => {}
            Value::Global(_) => return Err(refusal("a class or a function")),
            Value::Storage(_) => return Err(refusal("a storage with no tensor")),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_) => {
                self.spend(value.text().map_or(0, str::len))?;
                self.contents.metadata.extend(value.plain().map(|text| (name.to_owned(), text)));
            }
        }
        Ok(())
    }

    fn visit_part(&mut self, name: &str, key: &str, part: &Value, depth: usize) -> Result<(), Cause> {
        self.spend(BYTES_PER_VALUE + name.len() + key.len())?;
        self.visit(&key_of(name, key), part, depth + 1)
    }

    fn add(&mut self, name: &str, view: &View) -> Result<(), Cause> {
        self.spend(BYTES_PER_TENSOR + BYTES_PER_AXIS * view.shape.len())?;
        require!(!self.contents.tensors.contains_key(name), "{} appears twice", quoted(name));
        let key = &view.storage.key;
        let bytes = (self.storage)(key).ok_or_else(|| format!("its storage {} is not in the file", quoted(key)).into());
        let window = bytes.and_then(|bytes| Window::new(view, bytes));
        let place = Place::Strided(window.map_err(|cause| explained(quoted(name), cause))?);
        let (element, shape) = (view.element.clone(), view.shape.clone());
        let encoding = Encoding { element, shape, big_endian: self.big_endian, column_major: false };
        self.contents.tensors.insert(name.to_owned(), Ok(StoredTensor { file: self.file.clone(), place, encoding }));
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Cause> {
        let before = self.spent;
        self.spent += bytes;
        require!(
            self.spent <= self.budget,
            "its pickle repeats so much that listing it takes more than {} bytes, which is the limit for its size",
            self.budget
        );
        if before / BYTES_BETWEEN_MEMORY_CHECKS != self.spent / BYTES_BETWEEN_MEMORY_CHECKS {
            memory::require_room_for_header(bytes + BYTES_BETWEEN_MEMORY_CHECKS, 0)?;
        }
        Ok(())
    }
}
