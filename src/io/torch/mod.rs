//! The files of `torch.save`: a pickle that describes tensors, and the storages that those view.
//!
//! Since PyTorch 1.6 they are members of a zip archive. Before that, they followed one another in one stream.

mod calls;
mod names;
mod pickle;
mod value;
mod window;

use super::error::{Cause, explained, quoted, refuse, require};
use super::file::{self, OpenFile};
use super::stored::Contents;
use super::zip::{self, Listed};
use crate::sorting::inserted;
use pickle::Pickle;
use rawzip::FileReader;
use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
    sync::Arc,
};
use value::Value;
use window::Bytes;
pub(super) use window::Window;

/// The first pickle of the older format is this number, and the second is its version.
const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;
const LEGACY_VERSION: i128 = 1001;
const COUNT_BYTES: usize = size_of::<u64>();

/// The folder, with its slash, that holds all of the archive if it is PyTorch's.
pub(super) fn folder_in(members: &[Listed]) -> Option<&str> {
    let mut folders = members.iter().filter_map(|(path, _)| path.strip_suffix("data.pkl"));
    folders.find(|folder| folder.ends_with('/') && folder.matches('/').count() == 1)
}

pub(super) fn read_zip(file: &Arc<OpenFile>, bytes: &FileReader, members: Vec<Listed>) -> Result<Contents, Cause> {
    let folder = folder_in(&members).ok_or("it is a zip archive that is not from `torch.save`")?.to_owned();
    zip::require_apart(&members)?;
    let mut records = BTreeMap::new();
    for (path, member) in members {
        let Some(name) = path.strip_prefix(&folder) else { continue };
        let member = member.map_err(|cause| explained(quoted(&path), cause))?.with_optional_checksum();
        require!(records.insert(name.to_owned(), Arc::new(member)).is_none(), "{} appears twice", quoted(&path));
    }

    let mut order = String::new();
    if let Some(record) = records.get("byteorder") {
        record.read(bytes, 0, |source| Ok(source.take(16).read_to_string(&mut order)?))?;
        require!(order == "little" || order == "big", "its byte order is {}", quoted(&order));
    }
    let record = &records["data.pkl"];
    let pickle = record.read(bytes, 0, |source| Pickle::read(&mut BufReader::new(source), record.len))?;
    let storage = |key: &str| records.get(&format!("data/{key}")).map(|member| Bytes::Zipped(member.clone()));
    names::contents(file, &pickle, &storage, order == "big")
}

/// Its storages are little-endian, whatever machine wrote it.
pub(super) fn read_legacy(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    let (mut source, mut position) = (BufReader::new(file::stream_of(bytes, 0..file.len)), 0);
    let mut next = || Pickle::read(&mut source, file.len - position).inspect(|pickle| position += pickle.len);
    require!(
        matches!(next()?.root(), Value::Int(LEGACY_MAGIC)),
        "it is a Python pickle that is not from `torch.save`. Save the tensors with that, or as safetensors"
    );
    require!(matches!(next()?.root(), Value::Int(LEGACY_VERSION)), "its version of PyTorch's format is unknown");
    let (_machine, pickle, keys) = (next()?, next()?, next()?);

    let storages =
        pickle.values.iter().filter_map(|value| if let Value::Storage(it) = value { Some(it) } else { None });
    let element_sizes: BTreeMap<&str, _> = inserted(storages.map(|storage| (&*storage.key, storage.element_size)));
    let mut places = BTreeMap::new();
    for &key in keys.root().items().ok_or("its list of storages is malformed")? {
        let Some((&key, &size)) = keys.values[key].text().and_then(|key| element_sizes.get_key_value(key)) else {
            refuse!("it lists a storage that its pickle does not have");
        };
        let start = position + COUNT_BYTES;
        require!(start <= file.len, "it is truncated before the storage {}", quoted(key));
        let count = file::bytes_in(bytes, position..start)?.first_chunk().map_or(0, |&count| u64::from_le_bytes(count));
        let (len, left) = (u128::from(count) * size as u128, file.len - start);
        require!(len <= left as u128, "it is truncated: the storage {} claims {len} bytes of {left}", quoted(key));
        position = start + len as usize;
        require!(places.insert(key, start..position).is_none(), "the storage {} appears twice", quoted(key));
    }
    names::contents(file, &pickle, &|key| places.get(key).cloned().map(Bytes::Plain), false)
}
