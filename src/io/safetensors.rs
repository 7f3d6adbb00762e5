//! The safetensors format: a length, a JSON header of that length, and the tensors' bytes back to back.
//!
//! The `safetensors` crate supplies the header's entries and types. The layout is checked here, because the crate's
//! reader lets the last of two equal names win, and does not say which numbers are at fault.

use super::error::{Cause, explained, quoted, refuse, require};
use super::file::{self, OpenFile};
use super::json::{MOST_BYTES, UniqueKeys};
use super::memory;
use super::outgoing::{Named, Outgoing};
use super::stored::{self, Contents, Encoding, Metadata, Place, StoredTensor, StoredType};
use crate::{
    DType,
    sorting::{inserted, sort_by_number},
};
use rawzip::FileReader;
use safetensors::tensor::{Dtype, TensorInfo};
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::{Map, Value};
use std::{cmp::Reverse, collections::BTreeMap, fmt, io::Write, sync::Arc};

const LENGTH_BYTES: usize = size_of::<u64>();
const METADATA: &str = "__metadata__";

/// A tensor's entry has a name, three fields and, as a rule, a few numbers.
const ITEMS_PER_ENTRY: usize = 8;

const TYPES: [(Dtype, StoredType); 14] = [
    (Dtype::C64, StoredType::Native(DType::C64)),
    (Dtype::F64, StoredType::Native(DType::F64)),
    (Dtype::F32, StoredType::Native(DType::F32)),
    (Dtype::F16, StoredType::Native(DType::F16)),
    (Dtype::BF16, StoredType::Native(DType::BF16)),
    (Dtype::I64, StoredType::Native(DType::I64)),
    (Dtype::I32, StoredType::Native(DType::I32)),
    (Dtype::U32, StoredType::Native(DType::U32)),
    (Dtype::U8, StoredType::Native(DType::U8)),
    (Dtype::BOOL, StoredType::Native(DType::Bool)),
    (Dtype::I8, StoredType::I8),
    (Dtype::I16, StoredType::I16),
    (Dtype::U16, StoredType::U16),
    (Dtype::U64, StoredType::U64),
];

pub(super) fn starts_with_header_length(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|&length| u64::from_le_bytes(length) <= MOST_BYTES as u64)
}

pub(super) fn read(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    let data_start = LENGTH_BYTES + header_len(file.len, bytes)?;
    let text = file::bytes_in(bytes, LENGTH_BYTES..data_start)?;
    memory::require_room_for_json(&text)?;
    let (entries, metadata) = parse(&text).map_err(|cause| format!("its safetensors header is malformed: {cause}"))?;
    check_layout(&entries, file.len - data_start)?;

    let tensors = entries.into_iter().map(|(name, TensorInfo { dtype, shape, data_offsets: (start, end) })| {
        let known = TYPES.into_iter().find(|(known, _)| *known == dtype);
        let element = known.map_or_else(|| StoredType::Unsupported(dtype.to_string()), |(_, element)| element);
        let encoding = Encoding { element, shape, big_endian: false, column_major: false };
        let place = Place::Plain(data_start + start..data_start + end);
        (name, Ok(StoredTensor { file: file.clone(), place, encoding }))
    });
    Ok(Contents { tensors: inserted(tensors), metadata, gguf: None })
}

fn header_len(file_len: usize, bytes: &FileReader) -> Result<usize, Cause> {
    let start = file::bytes_in(bytes, 0..file_len.min(24))?;
    let Some((&length, rest)) = start.split_first_chunk() else {
        refuse!("it is truncated: it has only {file_len} bytes");
    };
    let (length, following) = (u64::from_le_bytes(length), file_len - LENGTH_BYTES);
    if length > MOST_BYTES as u64 {
        require!(rest.starts_with(b"{"), "it is not a safetensors file: it starts with \"{}\"", start.escape_ascii());
        refuse!("its header claims {length} bytes, but the file has {file_len} and the limit is {MOST_BYTES}");
    }
    let length = length as usize;
    require!(length <= following, "it is truncated: its header claims {length} bytes, but only {following} follow");
    Ok(length)
}

type Header = (BTreeMap<String, TensorInfo>, Metadata);

fn parse(text: &[u8]) -> serde_json::Result<Header> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    let header = parser.deserialize_map(HeaderVisitor)?;
    parser.end()?;
    Ok(header)
}

struct HeaderVisitor;

impl<'de> Visitor<'de> for HeaderVisitor {
    type Value = Header;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Header, A::Error> {
        let (mut entries, mut metadata) = (UniqueKeys(BTreeMap::new()), None);
        while let Some(name) = object.next_key::<String>()? {
            let named = |cause| A::Error::custom(format_args!("in {}, {cause}", quoted(&name)));
            if name != METADATA {
                let entry = object.next_value().map_err(named)?;
                entries.insert(name, entry)?;
            } else if metadata.is_some() {
                return Err(A::Error::duplicate_field(METADATA));
            } else {
                metadata = object.next_value::<Option<UniqueKeys<String>>>().map_err(named)?;
            }
        }
        Ok((entries.0, metadata.map(|unique| unique.0).unwrap_or_default()))
    }
}

/// The format has the tensors cover the data exactly, so that a file cannot hide anything or be read in two ways.
fn check_layout(entries: &BTreeMap<String, TensorInfo>, data_len: usize) -> Result<(), Cause> {
    let mut in_order: Vec<_> = entries.iter().collect();
    sort_by_number(&mut in_order, |(_, entry)| entry.data_offsets.1 as u64);
    sort_by_number(&mut in_order, |(_, entry)| entry.data_offsets.0 as u64);
    let (mut previous, mut covered) = (String::new(), 0);
    for (name, entry) in in_order {
        let (name, (start, end)) = (quoted(name), entry.data_offsets);
        require!(start <= end, "{name} has the offsets {start}..{end}, which run backwards");
        require!(
            end <= data_len,
            "it is truncated, or an offset is out of range: {name} claims bytes {start}..{end} of {data_len} bytes of data"
        );
        require!(start >= covered, "{name}, at offsets {start}..{end}, overlaps {previous}, which ends at {covered}");
        require!(start == covered, "no tensor has the offsets {covered}..{start}, before {name}");
        let count = stored::element_count(&entry.shape).map_err(|cause| explained(&name, cause))?;
        let bits = count * entry.dtype.bitsize();
        require!(
            bits.is_multiple_of(8) && bits / 8 == end - start,
            "{name} claims {} bytes for {} values of shape {}, but its offsets {start}..{end} span {}",
            bits.div_ceil(8),
            entry.dtype,
            stored::shape_text(&entry.shape),
            end - start
        );
        (previous, covered) = (name, end);
    }
    require!(covered == data_len, "{} bytes follow the last tensor", data_len - covered);
    Ok(())
}

/// The same tensors and metadata always give the same bytes. Only one tensor is copied at a time.
pub(super) fn write(out: &mut dyn Write, tensors: &Named, metadata: &Metadata) -> Result<(), Cause> {
    // Wide elements go first, so that each tensor is aligned for readers that use the bytes where they lie.
    let mut in_order: Vec<_> = tensors.iter().collect();
    in_order.sort_by_key(|&(name, tensor)| (Reverse(tensor.as_plain().0.size_in_bytes()), name));

    let header = header_for(&in_order, metadata)?;
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    in_order.into_iter().try_for_each(|(name, tensor)| tensor.write(out, name))
}

fn header_for(tensors: &[&(String, Outgoing)], metadata: &Metadata) -> Result<Vec<u8>, Cause> {
    let names = tensors.iter().map(|(name, _)| name);
    let text_len = names.chain(metadata.keys()).chain(metadata.values()).map(String::len).sum();
    memory::require_room_for_header(text_len, metadata.len() + ITEMS_PER_ENTRY * tensors.len())?;

    let mut header = Map::new();
    if !metadata.is_empty() {
        header.insert(METADATA.to_owned(), serde_json::to_value(metadata)?);
    }
    let mut start = 0_usize;
    for (name, tensor) in tensors {
        require!(name != METADATA, "a tensor cannot be called `{METADATA}`, which the format keeps for itself");
        let (own, shape) = tensor.as_plain();
        stored::element_count(&shape).map_err(|cause| explained(quoted(name), cause))?;
        let Some((dtype, _)) = TYPES.into_iter().find(|(_, known)| *known == StoredType::Native(own)) else {
            refuse!(
                "{} is {own}, which safetensors lacks. Save it as npz, or convert it with `to_dtype(C64)`",
                quoted(name)
            );
        };
        let end = start.saturating_add(tensor.byte_len());
        let entry = TensorInfo { dtype, shape, data_offsets: (start, end) };
        header.insert(name.clone(), serde_json::to_value(entry)?);
        start = end;
    }
    let mut text = serde_json::to_vec(&Value::Object(header))?;
    text.resize(text.len().next_multiple_of(LENGTH_BYTES), b' ');
    require!(text.len() <= MOST_BYTES, "its header would have {} bytes, and the limit is {MOST_BYTES}", text.len());
    Ok(text)
}
