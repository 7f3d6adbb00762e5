//! Writing GGUF version 3, within what llama.cpp reads.

use super::array::Items;
use super::value::{Kind, Metadata, Value};
use super::{ALIGNMENT, MAGIC, MOST_ENTRIES, MOST_HEADER_BYTES, MOST_NAME_BYTES, split, types};
use crate::io::atomic::temporary::{Purpose, Temporary};
use crate::io::atomic::{self, lock::FolderLock};
use crate::io::error::{Cause, explained, quoted, refuse, require};
use crate::io::outgoing::{Named, Outgoing, partition};
use crate::io::{leftovers, stored};
use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

const VERSION: u32 = 3;
const MOST_TENSOR_NAME_BYTES: usize = 63;
const MOST_AXES: usize = 4;

type Entries<'a> = BTreeMap<&'a str, &'a Value>;

/// The tensors keep their order, and only one is copied at a time. `text` is the metadata that has no types.
pub(in crate::io) fn whole(
    out: &mut dyn Write,
    tensors: &Named,
    metadata: &Metadata,
    text: &stored::Metadata,
) -> Result<(), Cause> {
    write(out, tensors, &entries(metadata, &as_values(text))?, metadata.alignment()?)
}

/// Writes a set, and gives the paths of its parts.
///
/// Parts find each other by name, so those of an earlier set could not be replaced all at once. A set counts as there
/// once its first part is, and that is renamed last.
pub(in crate::io) fn parts(
    path: &Path,
    tensors: &Named,
    metadata: &Metadata,
    text: &stored::Metadata,
    part_bytes: usize,
) -> Result<Vec<PathBuf>, Cause> {
    let (folder, runs, text) = (atomic::folder_of(path), partition(tensors, part_bytes), as_values(text));
    let Ok(count) = u16::try_from(runs.len()) else {
        refuse!("it would have {} parts, and the limit is {}", runs.len(), u16::MAX)
    };
    let name = path.file_name().and_then(|name| name.to_str()).ok_or("it must end in a name that is UTF-8")?;
    let stem = name.strip_suffix(".gguf").unwrap_or(name);
    let paths =
        Vec::from_iter((0..count).map(|it| path.with_file_name(split::part_name(stem, it.into(), count.into()))));
    let require_free = || -> Result<(), Cause> {
        require!(
            paths[0].symlink_metadata().is_err(),
            "{} is there already, and several parts cannot be replaced at once. Delete them, or choose another name",
            paths[0].display()
        );
        Ok(())
    };
    require!(folder.is_dir(), "there is no folder {}", folder.display());
    require_free()?;
    leftovers::clear_if_due(folder);

    let mut written = Vec::new();
    for (index, run) in (0..count).zip(runs) {
        let claim = [Value::U16(index), Value::U16(count), Value::I32(tensors.len().try_into()?)];
        let mut own = entries(metadata, &text)?;
        own.retain(|&key, _| index == 0 || key == ALIGNMENT);
        own.extend(split::KEYS.into_iter().zip(&claim));
        let temporary = Temporary::create_in(folder, Purpose::Replacement, None)?;
        atomic::fill(&temporary.file, |out| write(out, run, &own, metadata.alignment()?))?;
        written.push(temporary);
    }
    let _lock = FolderLock::wait_for(folder)?;
    require_free()?;
    for (index, temporary) in written.into_iter().enumerate().rev() {
        if let Err(error) = temporary.rename_to(&paths[index]) {
            paths[index + 1..].iter().for_each(|path| drop(fs::remove_file(path)));
            return Err(explained(paths[index].display(), error).into());
        }
        if index <= 1 {
            atomic::sync_names(folder);
        }
    }
    Ok(paths)
}

fn as_values(text: &stored::Metadata) -> Vec<(&str, Value)> {
    text.iter().map(|(key, value)| (key.as_str(), value.as_str().into())).collect()
}

fn entries<'a>(metadata: &'a Metadata, text: &'a [(&'a str, Value)]) -> Result<Entries<'a>, Cause> {
    let mut entries = Entries::new();
    for (key, value) in metadata.iter().chain(text.iter().map(|(key, value)| (*key, value))) {
        let label = quoted(key);
        require!((1..=MOST_NAME_BYTES).contains(&key.len()), "the key {label} must have 1 to {MOST_NAME_BYTES} bytes");
        require!(!key.contains('\0'), "the key {label} has a zero byte");
        require!(!split::KEYS.contains(&key), "the key {label} is set by `save_gguf_split`, and only there");
        require!(key != ALIGNMENT || matches!(value, Value::U32(_)), "its {label} is not a u32");
        require!(entries.insert(key, value).is_none(), "the key {label} is given both as text and with a type");
    }
    Ok(entries)
}

fn write(out: &mut dyn Write, tensors: &Named, entries: &Entries, alignment: usize) -> Result<(), Cause> {
    let mut header = Counted { out: &mut *out, len: 0 };
    header.bytes(MAGIC)?;
    header.u32(VERSION)?;
    for (count, things) in [(tensors.len(), "tensors"), (entries.len(), "keys")] {
        require!(count <= MOST_ENTRIES, "it would have {count} {things}, and the limit is {MOST_ENTRIES}");
        header.u64(count)?;
    }
    for (key, value) in entries {
        header.string(key.as_bytes())?;
        header.value(value).map_err(|cause| explained(quoted(key), cause))?;
    }
    let mut offset = 0_usize;
    for (name, tensor) in tensors {
        header.tensor(name, tensor, offset).map_err(|cause| explained(quoted(name), cause))?;
        offset = offset.saturating_add(tensor.byte_len().next_multiple_of(alignment));
    }
    let header_len = header.len;
    let pad = |out: &mut dyn Write, len: usize| {
        io::copy(&mut io::repeat(0).take((len.next_multiple_of(alignment) - len) as u64), out)
    };
    pad(out, header_len)?;
    for (name, tensor) in tensors {
        tensor.write(out, name)?;
        pad(out, tensor.byte_len())?;
    }
    Ok(())
}

/// A header on its way out.
struct Counted<'a> {
    out: &'a mut dyn Write,
    len: usize,
}

impl Counted<'_> {
    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        self.len += bytes.len();
        require!(self.len <= MOST_HEADER_BYTES, "the header would be over the limit of {MOST_HEADER_BYTES} bytes");
        Ok(self.out.write_all(bytes)?)
    }

    fn u32(&mut self, number: u32) -> Result<(), Cause> {
        self.bytes(&number.to_le_bytes())
    }

    fn u64(&mut self, number: usize) -> Result<(), Cause> {
        self.bytes(&(number as u64).to_le_bytes())
    }

    fn string(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        self.u64(bytes.len())?;
        self.bytes(bytes)
    }

    fn value(&mut self, value: &Value) -> Result<(), Cause> {
        let (kind, scalar) = value.scalar_bytes();
        self.u32(kind as u32)?;
        match value {
            Value::String(text) => self.string(text.as_bytes()),
            Value::Bytes(bytes) => self.string(bytes),
            Value::Array(array) => {
                require!(array.kind() != Kind::Array, "it is an array of arrays, which llama.cpp does not read");
                self.u32(array.kind() as u32)?;
                self.u64(array.len())?;
                match &array.0 {
                    Items::Scalars(_, bytes) => self.bytes(bytes),
                    _ => array.byte_strings().into_iter().flatten().try_for_each(|string| self.string(string)),
                }
            }
            _ => self.bytes(&scalar),
        }
    }

    fn tensor(&mut self, name: &str, tensor: &Outgoing, offset: usize) -> Result<(), Cause> {
        let (shape, code) = match tensor {
            Outgoing::Plain(values) => {
                let lacking = || format!("GGUF has no {}. It has the floats, i32 and i64", values.dtype());
                (values.shape(), types::code_of_dtype(values.dtype()).ok_or_else(lacking)?)
            }
            Outgoing::Quantized(weights) => {
                let advice = "Quantize the floats with one of `Scheme::GGUF`, such as Q8_0, or save it as safetensors";
                let lacking = || format!("it is {}, which GGUF lacks. {advice}", weights.scheme());
                (weights.shape(), types::code_of_scheme(weights.scheme()).ok_or_else(lacking)?)
            }
        };
        require!(
            name.len() <= MOST_TENSOR_NAME_BYTES && !name.contains('\0'),
            "a name in GGUF has at most {MOST_TENSOR_NAME_BYTES} bytes, and none of them is zero"
        );
        require!(
            shape.len() <= MOST_AXES && stored::element_count(shape)? > 0,
            "a tensor in GGUF has at most {MOST_AXES} axes and is not empty, but its shape is {}",
            stored::shape_text(shape)
        );
        self.string(name.as_bytes())?;
        self.u32(shape.len() as u32)?;
        shape.iter().rev().try_for_each(|&size| self.u64(size))?;
        self.u32(code)?;
        self.u64(offset)
    }
}
