//! The header of an npy file, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! It has three keys of fixed form, so it is parsed as that, with no recursion, and not as Python.

use super::MAGIC;
use crate::io::error::{Cause, quoted, refuse, require};
use crate::io::stored::{self, Encoding, StoredType};
use crate::{DType, DynTensor};
use std::io::Read;

/// The most that version 1 can have. Only arrays of records need more.
const MOST_BYTES: usize = u16::MAX as usize;

/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

const TYPES: [(&str, StoredType); 14] = [
    ("c16", StoredType::Native(DType::C128)),
    ("c8", StoredType::Native(DType::C64)),
    ("f8", StoredType::Native(DType::F64)),
    ("f4", StoredType::Native(DType::F32)),
    ("f2", StoredType::Native(DType::F16)),
    ("i8", StoredType::Native(DType::I64)),
    ("i4", StoredType::Native(DType::I32)),
    ("u4", StoredType::Native(DType::U32)),
    ("u1", StoredType::Native(DType::U8)),
    ("b1", StoredType::Native(DType::Bool)),
    ("i1", StoredType::I8),
    ("i2", StoredType::I16),
    ("u2", StoredType::U16),
    ("u8", StoredType::U64),
];

/// Reads the header of a file of `file_len` bytes, and checks that its array fills the rest. Gives its length too.
pub(in crate::io) fn read(source: &mut dyn Read, file_len: usize) -> Result<(Encoding, usize), Cause> {
    let mut header_len = 0;
    let mut take = |count: usize| -> Result<Vec<u8>, Cause> {
        header_len += count;
        require!(header_len <= file_len, "it is truncated: its header claims {header_len} bytes of {file_len}");
        require!(count <= MOST_BYTES, "its header has {count} bytes, and the limit is {MOST_BYTES}");
        let mut bytes = vec![0; count];
        source.read_exact(&mut bytes).map_err(|cause| format!("its header is damaged: {cause}"))?;
        Ok(bytes)
    };
    let magic = take(MAGIC.len().min(file_len))?;
    require!(MAGIC.starts_with(&magic), "it is not an npy file: it starts with \"{}\"", magic.escape_ascii());
    let version = take(2)?;
    let length_bytes = match (version[0], version[1]) {
        (1, 0) => 2,
        (2 | 3, 0) => 4,
        (major, minor) => refuse!("it is of npy version {major}.{minor}, and dimwise reads versions 1.0 to 3.0"),
    };
    let text_len = take(length_bytes)?.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    let encoding = Parser(&String::from_utf8_lossy(&take(text_len)?)).dictionary()?;

    let count = stored::element_count(&encoding.shape)?;
    if let Some(size) = encoding.element.size() {
        let (claimed, present, shape) = (count * size, file_len - header_len, stored::shape_text(&encoding.shape));
        require!(claimed <= present, "it is truncated: its shape {shape} claims {claimed} bytes, but {present} follow");
        require!(claimed == present, "{} bytes follow its array of shape {shape}", present - claimed);
    }
    Ok((encoding, header_len))
}

/// A version 1 header for the tensor's values in row-major and little-endian order.
pub(super) fn for_tensor(tensor: &DynTensor) -> Result<Vec<u8>, Cause> {
    let dtype = tensor.dtype();
    let Some((code, _)) = TYPES.into_iter().find(|(_, known)| *known == StoredType::Native(dtype)) else {
        refuse!("NumPy has no {dtype}. Convert the tensor with `to_dtype(F32)`, or save it as safetensors");
    };
    stored::element_count(tensor.shape())?;
    let order = if dtype.size_in_bytes() == 1 { '|' } else { '<' };
    let shape = stored::shape_text(tensor.shape());
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': {shape}, }}");

    let preamble_len = MAGIC.len() + 4;
    let padded_len = (preamble_len + text.len() + 1).next_multiple_of(ALIGNMENT) - preamble_len;
    let padded = format!("{text:width$}\n", width = padded_len - 1);
    Ok([MAGIC, &[1, 0], &u16::try_from(padded_len)?.to_le_bytes(), padded.as_bytes()].concat())
}

/// The text that is still to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn dictionary(&mut self) -> Result<Encoding, Cause> {
        let (mut element, mut column_major, mut shape) = (None, None, None);
        self.expect("{")?;
        self.items_until("}", |parser| {
            let key = parser.string()?;
            parser.expect(":")?;
            match key {
                "descr" if element.is_none() => element = Some(parser.element()?),
                "fortran_order" if column_major.is_none() => column_major = Some(parser.boolean()?),
                "shape" if shape.is_none() => shape = Some(parser.shape()?),
                _ => refuse!("its header has an unknown or repeated key, {}", quoted(key)),
            }
            Ok(())
        })?;
        if !self.0.trim().is_empty() {
            return Err(self.expected("its end"));
        }
        let (Some((element, big_endian)), Some(column_major), Some(shape)) = (element, column_major, shape) else {
            refuse!("its header lacks one of `descr`, `fortran_order` and `shape`");
        };
        Ok(Encoding { element, shape, big_endian, column_major })
    }

    /// The type, and whether it is big-endian.
    fn element(&mut self) -> Result<(StoredType, bool), Cause> {
        if self.eat("[") {
            self.skip_list()?;
            return Ok((StoredType::Unsupported("record".to_owned()), false));
        }
        let descr = self.string()?;
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        if code.starts_with('O') {
            return Ok((StoredType::Object, false));
        }
        let known = TYPES.into_iter().find(|(known, _)| *known == code);
        let big_endian = descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
        Ok((known.map_or_else(|| StoredType::Unsupported(descr.to_owned()), |(_, element)| element), big_endian))
    }

    fn skip_list(&mut self) -> Result<(), Cause> {
        let mut depth = 1;
        while depth > 0 {
            self.0 = self.0.trim_start_matches(|c| !matches!(c, '[' | ']' | '\'' | '"'));
            if self.eat("[") {
                depth += 1;
            } else if self.eat("]") {
                depth -= 1;
            } else {
                self.string()?;
            }
        }
        Ok(())
    }

    fn boolean(&mut self) -> Result<bool, Cause> {
        if self.eat("True") { Ok(true) } else { self.expect("False").map(|()| false) }
    }

    fn shape(&mut self) -> Result<Vec<usize>, Cause> {
        let mut sizes = Vec::new();
        self.expect("(")?;
        self.items_until(")", |parser| {
            sizes.push(parser.size()?);
            Ok(())
        })?;
        Ok(sizes)
    }

    fn size(&mut self) -> Result<usize, Cause> {
        let text = self.0.trim_start();
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let size = digits.parse().map_err(|_| self.expected("a size that can be addressed"))?;
        // Python 2 wrote long integers as `3L`.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        Ok(size)
    }

    fn string(&mut self) -> Result<&'a str, Cause> {
        let text = self.0.trim_start();
        let between = |quote| text.strip_prefix(quote)?.split_once(quote);
        let (string, rest) = between('\'').or_else(|| between('"')).ok_or_else(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    /// Items with commas between them, and perhaps one after.
    fn items_until(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<(), Cause>) -> Result<(), Cause> {
        while !self.eat(end) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(end);
            }
        }
        Ok(())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Cause> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&quoted(token))) }
    }

    fn expected(&self, what: &str) -> Cause {
        let found: String = self.0.trim().chars().take(24).collect();
        format!("its header is malformed: expected {what} at {}", quoted(&found)).into()
    }
}
