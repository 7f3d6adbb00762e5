//! One GGUF file: where its tensors lie.

use super::header::{self, Entry};
use super::types;
use crate::io::error::{Cause, explained, quoted, require};
use crate::io::file::{self, OpenFile};
use crate::io::memory;
use crate::io::stored::{self, Contents, Encoding, Place, StoredTensor, StoredType};
use crate::sorting::sort_by_number;
use rawzip::FileReader;
use std::{io::BufReader, sync::Arc};

/// The tensors and the typed metadata, whether or not the file is a part of a set.
pub(super) fn read(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    let mut header = header::parse(&mut BufReader::new(file::stream_of(bytes, 0..file.len)), file.len)?;
    let alignment = header.metadata.alignment()?;
    let data_start = header.len.next_multiple_of(alignment).min(file.len);
    let data_len = (file.len - data_start) as u64;
    memory::require_room_for_header(
        header.tensors.iter().map(|entry| entry.name.len()).sum(),
        2 * header.tensors.len(),
    )?;
    sort_by_number(&mut header.tensors, |entry| entry.offset);

    let mut contents = Contents { gguf: Some(header.metadata), ..Contents::default() };
    let (mut previous, mut covered) = (String::new(), 0);
    for Entry { name, shape, code, offset: start } in header.tensors {
        let (label, element) = (quoted(&name), types::with_code(code));
        require!(!contents.tensors.contains_key(&name), "it has two tensors called {label}");
        let len = stored_len(&element, &shape).map_err(|cause| explained(&label, cause))?;
        let end = start.saturating_add(len as u64);
        require!(
            start.is_multiple_of(alignment as u64),
            "{label} is at offset {start}, which is not a multiple of the alignment, {alignment}"
        );
        require!(
            end <= data_len,
            "it is truncated, or an offset is out of range: {label} claims bytes {start}..{end} of {data_len} bytes of data"
        );
        // Tensors that shared bytes would let a small file stand for a huge model.
        if len > 0 {
            require!(
                start >= covered,
                "{label}, at offsets {start}..{end}, overlaps {previous}, which ends at {covered}"
            );
            (previous, covered) = (label, end);
        }
        let place = Place::Plain(data_start + start as usize..data_start + end as usize);
        let encoding = Encoding { element, shape, big_endian: false, column_major: false };
        contents.tensors.insert(name, Ok(StoredTensor { file: file.clone(), place, encoding }));
    }
    Ok(contents)
}

/// It is zero for an unknown type, whose bytes are never read.
fn stored_len(element: &StoredType, shape: &[usize]) -> Result<usize, Cause> {
    match element {
        StoredType::Blocks(blocks) => blocks.checked_len(shape),
        other => Ok(stored::element_count(shape)? * other.size().unwrap_or(0)),
    }
}
