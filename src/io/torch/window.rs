//! A tensor's place in its storage, and reading it from there.

use super::value::View;
use crate::DynTensor;
use crate::io::error::{Cause, refuse, require};
use crate::io::stored::{self, Encoding, shape_text};
use crate::io::{decode, file, zip::Member};
use rawzip::FileReader;
use std::{io::Read, ops::Range, sync::Arc};

/// Strides of 0 let a few bytes claim any size. So a tensor may have this many elements, or else this many times those
/// that it spans.
const MOST_ELEMENTS_FROM_FEW: usize = 1 << 20;
const MOST_REPEATS: usize = 64;

/// Where a storage lies.
pub(super) enum Bytes {
    Plain(Range<usize>),
    Zipped(Arc<Member>),
}

/// A part of a storage that is known to lie within it.
pub(in crate::io) struct Window {
    storage: Bytes,
    /// The first element's byte in the storage.
    start: usize,
    /// How many elements lie from the first to the last.
    span: usize,
    strides: Vec<isize>,
    is_conjugated: bool,
    is_negated: bool,
}

impl Window {
    pub(super) fn new(view: &View, storage: Bytes) -> Result<Window, Cause> {
        let View { offset, ref shape, is_conjugated, is_negated, .. } = *view;
        let count = stored::element_count(shape)?;
        // The stride of an axis with one position can be anything, and so can all of an empty tensor's.
        let used = |(&size, &stride): (&usize, &usize)| if size > 1 && count > 0 { stride } else { 0 };
        let strides: Vec<usize> = shape.iter().zip(&view.strides).map(used).collect();
        let reach = |(&size, &stride): (&usize, &usize)| size.saturating_sub(1).saturating_mul(stride);
        let span = shape.iter().zip(&strides).map(reach).fold(count.min(1), usize::saturating_add);

        // An element of a type that dimwise lacks has at least a byte.
        let size = view.element.size().unwrap_or(1);
        let first = if count == 0 { 0 } else { offset.saturating_add(view.storage.offset) };
        let len = match &storage {
            Bytes::Plain(range) => range.len(),
            Bytes::Zipped(member) => member.len,
        };
        require!(
            first.saturating_add(span) <= len / size,
            "its shape {}, strides {} and offset {offset} reach outside its storage of {} elements",
            shape_text(shape),
            shape_text(&view.strides),
            len / size
        );
        let strides = strides.into_iter().map(usize::cast_signed).collect();
        Ok(Window { storage, start: first * size, span, strides, is_conjugated, is_negated })
    }

    /// The logical values, contiguous and in memory of their own.
    pub fn read(&self, file: &FileReader, encoding: &Encoding) -> Result<DynTensor, Cause> {
        let (count, span) = (stored::element_count(&encoding.shape)?, self.span);
        let most = MOST_ELEMENTS_FROM_FEW.max(span.saturating_mul(MOST_REPEATS));
        if count > most {
            refuse!("it repeats {span} elements to make {count}, and the limit is {most}. Save it `contiguous()`");
        }
        let shape = if count == 0 { encoding.shape.clone() } else { vec![span] };
        let decode = |source: &mut dyn Read| decode::tensor(source, &Encoding { shape, ..encoding.clone() });
        let mut values = match &self.storage {
            Bytes::Plain(range) => decode(&mut file::stream_of(file, range.start + self.start..range.end)),
            Bytes::Zipped(member) => member.read(file, self.start, decode),
        }?;
        if count > 0 {
            values = values.as_strided(&encoding.shape, &self.strides, 0)?.contiguous()?;
        }
        if self.is_conjugated {
            values = values.conj()?;
        }
        Ok(if self.is_negated { values.neg()? } else { values })
    }
}
