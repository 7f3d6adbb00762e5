//! The arrays of a GGUF file's metadata, in about as many bytes as they have there.

use super::value::{Kind, Value};
use std::{collections::TryReserveError, fmt};

/// Values of one type, such as the tokens of a vocabulary.
///
/// ```
/// use dimwise::io::gguf::{Array, Value};
///
/// let tokens = Array::from_strings([&b"the"[..], b"\xe2\x80"]);
/// assert!(tokens.strings().unwrap().eq(["the", "\u{fffd}"]));
/// assert_eq!(tokens.byte_strings().unwrap().last(), Some(&b"\xe2\x80"[..]));
/// assert!(tokens.len() == 2 && tokens.floats().is_none());
/// assert!(Value::from(vec![0.5_f32]).as_array().unwrap().floats().unwrap().eq([0.5]));
/// ```
#[derive(Clone, PartialEq)]
pub struct Array(pub(super) Items);

#[derive(Clone, PartialEq)]
pub(super) enum Items {
    /// Numbers or truth values, as the file has them.
    Scalars(Kind, Vec<u8>),
    Strings(Strings),
    Arrays(Vec<Array>),
}

/// Strings back to back.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Strings {
    text: String,
    ends: Vec<usize>,
    /// The bytes of those that are not UTF-8.
    raw: Vec<u8>,
    /// The index of each of those, and its end in `raw`.
    raw_ends: Vec<(usize, usize)>,
}

impl Strings {
    /// Gets the memory for a [`Strings::push`] of these bytes.
    pub fn make_room(&mut self, bytes: &[u8]) -> Result<(), TryReserveError> {
        self.ends.try_reserve(1)?;
        if str::from_utf8(bytes).is_ok() {
            return self.text.try_reserve(bytes.len());
        }
        self.raw.try_reserve(bytes.len())?;
        self.raw_ends.try_reserve(1)?;
        self.text.try_reserve(bytes.len() * char::REPLACEMENT_CHARACTER.len_utf8())
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let mut is_valid = true;
        for chunk in bytes.utf8_chunks() {
            self.text.push_str(chunk.valid());
            is_valid &= chunk.invalid().is_empty();
            self.text.extend(chunk.invalid().first().map(|_| char::REPLACEMENT_CHARACTER));
        }
        if !is_valid {
            self.raw.extend_from_slice(bytes);
            self.raw_ends.push((self.ends.len(), self.raw.len()));
        }
        self.ends.push(self.text.len());
    }

    pub fn finished(mut self) -> Array {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
        Array(Items::Strings(self))
    }

    fn text(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    fn bytes(&self, index: usize) -> &[u8] {
        match self.raw_ends.binary_search_by_key(&index, |&(index, _)| index) {
            Ok(at) => &self.raw[at.checked_sub(1).map_or(0, |before| self.raw_ends[before].1)..self.raw_ends[at].1],
            Err(_) => self.text(index).as_bytes(),
        }
    }
}

impl Array {
    /// An array of strings, which need not be UTF-8.
    pub fn from_strings(strings: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Array {
        let mut all = Strings::default();
        strings.into_iter().for_each(|string| all.push(string.as_ref()));
        all.finished()
    }

    pub(super) fn of_scalars(kind: Kind, bytes: Vec<u8>) -> Array {
        Array(Items::Scalars(kind, bytes))
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        match &self.0 {
            Items::Scalars(kind, bytes) => bytes.len() / kind.size(),
            Items::Strings(strings) => strings.ends.len(),
            Items::Arrays(arrays) => arrays.len(),
        }
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items, if they are strings. What is not UTF-8 in them is U+FFFD: see [`Array::byte_strings`].
    pub fn strings(&self) -> Option<impl ExactSizeIterator<Item = &str> + Clone> {
        let Items::Strings(strings) = &self.0 else { return None };
        Some((0..self.len()).map(|index| strings.text(index)))
    }

    /// The items, if they are strings, exactly as the file has them. A token may be only a part of a character.
    pub fn byte_strings(&self) -> Option<impl ExactSizeIterator<Item = &[u8]> + Clone> {
        let Items::Strings(strings) = &self.0 else { return None };
        Some((0..self.len()).map(|index| strings.bytes(index)))
    }

    /// The items, if they are integers of any type that all fit.
    pub fn integers(&self) -> Option<impl ExactSizeIterator<Item = i64> + Clone> {
        self.scalars(Value::as_i64)
    }

    /// The items, if they are numbers of any type.
    pub fn floats(&self) -> Option<impl ExactSizeIterator<Item = f64> + Clone> {
        self.scalars(Value::as_f64)
    }

    /// The items, if they are truth values.
    pub fn bools(&self) -> Option<impl ExactSizeIterator<Item = bool> + Clone> {
        self.scalars(Value::as_bool)
    }

    /// The items, if they are arrays.
    pub fn arrays(&self) -> Option<&[Array]> {
        if let Items::Arrays(arrays) = &self.0 { Some(arrays) } else { None }
    }

    pub(super) fn kind(&self) -> Kind {
        match self.0 {
            Items::Scalars(kind, _) => kind,
            Items::Strings(_) => Kind::String,
            Items::Arrays(_) => Kind::Array,
        }
    }

    fn scalars<T: Default>(&self, take: fn(&Value) -> Option<T>) -> Option<impl ExactSizeIterator<Item = T> + Clone> {
        let Items::Scalars(kind, bytes) = &self.0 else { return None };
        let items = bytes.chunks_exact(kind.size()).map(move |item| take(&Value::of_scalar(*kind, item)));
        items.clone().all(|item| item.is_some()).then(|| items.map(Option::unwrap_or_default))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}; {}]", self.kind(), self.len())
    }
}
