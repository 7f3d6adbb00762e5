//! What a pickle can hold, as far as it is read.

use super::calls::Global;
use crate::io::stored::StoredType;
use std::rc::Rc;

/// A position among a pickle's values. They name each other so, which makes sharing and cycles cost nothing.
pub(super) type Id = usize;

pub(super) enum Value {
    /// `None`, or what says nothing about the tensors: a device, or an integer of more than 128 bits.
    Nothing,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Tuple(Vec<Id>),
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Global(Global),
    Storage(Rc<Storage>),
    Tensor(Box<View>),
}

/// A run of elements whose bytes lie elsewhere in the file.
pub(super) struct Storage {
    pub key: String,
    pub element: StoredType,
    pub element_size: usize,
    /// Before PyTorch 0.4.1, a storage could be the rest of another, from this element on.
    pub offset: usize,
}

/// A tensor as the pickle claims it. Nothing has been checked against its storage.
#[derive(Clone)]
pub(super) struct View {
    pub storage: Rc<Storage>,
    pub element: StoredType,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub is_conjugated: bool,
    pub is_negated: bool,
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    pub fn size(&self) -> Option<usize> {
        if let Value::Int(number) = self { usize::try_from(*number).ok() } else { None }
    }

    pub fn items(&self) -> Option<&[Id]> {
        if let Value::Tuple(items) | Value::List(items) = self { Some(items) } else { None }
    }

    /// A string, a number or a truth value, in the form that Rust parses.
    pub fn plain(&self) -> Option<String> {
        match self {
            Value::Bool(truth) => Some(truth.to_string()),
            Value::Int(number) => Some(number.to_string()),
            Value::Float(number) => Some(format!("{number:?}")),
            Value::Text(text) => Some(text.clone()),
            _ => None,
        }
    }
}
