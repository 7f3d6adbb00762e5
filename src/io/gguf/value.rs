//! The keys and values at the start of a GGUF file.

use super::{ALIGNMENT, Array, USUAL_ALIGNMENT};
use crate::io::error::{Cause, refuse};
use std::collections::BTreeMap;

/// What a GGUF file says about its model. The [module](super) has an example.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata(pub(in crate::io) BTreeMap<String, Value>);

impl Metadata {
    /// The value under a key, such as `general.architecture`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// Each key with its value, sorted by key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// What each tensor's place is a multiple of.
    pub(super) fn alignment(&self) -> Result<usize, Cause> {
        match self.get(ALIGNMENT) {
            None => Ok(USUAL_ALIGNMENT),
            Some(&Value::U32(bytes)) if bytes.is_power_of_two() => Ok(bytes as usize),
            Some(Value::U32(bytes)) => refuse!("its `{ALIGNMENT}` is {bytes}, which is not a power of two"),
            Some(_) => refuse!("its `{ALIGNMENT}` is not a u32"),
        }
    }
}

/// One value of the [`Metadata`], in the type that the file gives it.
///
/// ```
/// use dimwise::io::gguf::Value;
///
/// let count = Value::from(30_i32);
/// assert_eq!((count.as_u64(), count.as_i64(), count.as_f64()), (Some(30), Some(30), Some(30.0)));
/// assert_eq!((Value::from(-1).as_u64(), Value::from(true).as_bool()), (None, Some(true)));
/// assert_eq!((Value::from("llama").as_str(), count.as_str()), (Some("llama"), None));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each number is named for its type")]
pub enum Value {
    U8(u8),
    I8(i8),
    U16(u16),
    I16(i16),
    U32(u32),
    I32(i32),
    U64(u64),
    I64(i64),
    F32(f32),
    F64(f64),
    Bool(bool),
    String(String),
    /// A string that is not UTF-8.
    Bytes(Vec<u8>),
    Array(Array),
}

/// The type of a value. Its discriminant is its code in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
    Bool,
    String,
    Array,
    U64,
    I64,
    F64,
}

impl Kind {
    pub fn with_code(code: u32) -> Option<Kind> {
        use Kind::*;
        [U8, I8, U16, I16, U32, I32, F32, Bool, String, Array, U64, I64, F64].get(code as usize).copied()
    }

    /// The bytes of a value in a file, or the fewest that it can have.
    pub fn size(self) -> usize {
        match self {
            Kind::U8 | Kind::I8 | Kind::Bool => 1,
            Kind::U16 | Kind::I16 => 2,
            Kind::U32 | Kind::I32 | Kind::F32 => 4,
            Kind::U64 | Kind::I64 | Kind::F64 | Kind::String => 8,
            Kind::Array => 12,
        }
    }
}

impl Value {
    /// An integer of any type, unless it is negative.
    pub fn as_u64(&self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// An integer of any type, if it fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.integer()?.try_into().ok()
    }

    /// A number of any type.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::F32(number) => Some(number.into()),
            Value::F64(number) => Some(number),
            _ => self.integer().map(|number| number as f64),
        }
    }

    /// A truth value.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(truth) = *self { Some(truth) } else { None }
    }

    /// A string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    /// An array.
    pub fn as_array(&self) -> Option<&Array> {
        if let Value::Array(array) = self { Some(array) } else { None }
    }

    fn integer(&self) -> Option<i128> {
        Some(match *self {
            Value::U8(number) => number.into(),
            Value::I8(number) => number.into(),
            Value::U16(number) => number.into(),
            Value::I16(number) => number.into(),
            Value::U32(number) => number.into(),
            Value::I32(number) => number.into(),
            Value::U64(number) => number.into(),
            Value::I64(number) => number.into(),
            _ => return None,
        })
    }

    /// As [`Weights::metadata`](crate::io::Weights::metadata) has it, which is without arrays.
    pub(super) fn text(&self) -> Option<String> {
        match self {
            Value::F32(number) => Some(number.to_string()),
            Value::F64(number) => Some(number.to_string()),
            Value::Bool(truth) => Some(truth.to_string()),
            Value::String(text) => Some(text.clone()),
            _ => self.integer().map(|number| number.to_string()),
        }
    }

    pub(super) fn of_string(bytes: Vec<u8>) -> Value {
        String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::String)
    }
}

macro_rules! numbers {
    ($($name:ident: $number:ty,)*) => {
        impl Value {
            /// The number or truth value that `kind.size()` bytes of a file stand for.
            pub(super) fn of_scalar(kind: Kind, bytes: &[u8]) -> Value {
                match kind {
                    $(Kind::$name => Value::$name(<$number>::from_le_bytes(std::array::from_fn(|at| bytes[at]))),)*
                    Kind::Bool => Value::Bool(bytes[0] != 0),
                    Kind::String | Kind::Array => unreachable!("they have no fixed size"),
                }
            }

            /// Its type, and its bytes in a file if it is a number or a truth value.
            pub(super) fn scalar_bytes(&self) -> (Kind, Vec<u8>) {
                match self {
                    $(Value::$name(number) => (Kind::$name, number.to_le_bytes().to_vec()),)*
                    Value::Bool(truth) => (Kind::Bool, vec![u8::from(*truth)]),
                    Value::String(_) | Value::Bytes(_) => (Kind::String, Vec::new()),
                    Value::Array(_) => (Kind::Array, Vec::new()),
                }
            }
        }

        $(impl From<$number> for Value {
            fn from(number: $number) -> Value {
                Value::$name(number)
            }
        }

        impl From<Vec<$number>> for Value {
            fn from(numbers: Vec<$number>) -> Value {
                Array::of_scalars(Kind::$name, numbers.iter().flat_map(|number| number.to_le_bytes()).collect()).into()
            }
        })*
    };
}

numbers! { U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, U64: u64, I64: i64, F32: f32, F64: f64, }

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::Bool(truth)
    }
}

impl From<Vec<bool>> for Value {
    fn from(truths: Vec<bool>) -> Value {
        Array::of_scalars(Kind::Bool, truths.into_iter().map(u8::from).collect()).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::String(text)
    }
}

impl From<Vec<String>> for Value {
    fn from(texts: Vec<String>) -> Value {
        Array::from_strings(texts).into()
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Value {
        Value::Array(array)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Value {
        value.clone()
    }
}
