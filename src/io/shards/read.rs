//! Opening the shards of an index, all from one save.

use super::index::{Index, relative_path};
use crate::io::error::{Cause, quoted, refuse};
use crate::io::{file::OpenFile, format::Format, safetensors, stored::Contents, torch, zip};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// The most shards of a model that stay open. A process may be allowed as few as 256 files in all.
pub(in crate::io) const MOST_KEPT_OPEN: usize = 128;
/// Each attempt but the last was overtaken by a whole save.
const MOST_ATTEMPTS: usize = 100;

/// A save deletes shards only once it has replaced their index, and a later one may use their names again. So they
/// belong together if the index still has its name after all are open.
pub(in crate::io) fn read(index: &OpenFile) -> Result<Contents, Cause> {
    let mut newer = None;
    for _ in 0..MOST_ATTEMPTS {
        let current = newer.as_ref().unwrap_or(index);
        let contents = read_once(current);
        if current.has_its_name() {
            return contents;
        }
        newer = Some(OpenFile::open(&index.path)?);
    }
    refuse!("it was replaced {MOST_ATTEMPTS} times while its shards were being opened")
}

/// The index alone decides where a tensor is. Whatever else a shard holds is passed over.
fn read_once(file: &OpenFile) -> Result<Contents, Cause> {
    let index = file.read(|bytes| Index::read(file, bytes))?;
    let folder = file.path.parent().unwrap_or(Path::new(""));
    let mut names_by_shard = BTreeMap::<PathBuf, Vec<String>>::new();
    for (name, shard) in index.weight_map.0 {
        names_by_shard.entry(folder.join(relative_path(&shard)?)).or_default().push(name);
    }

    let mut contents = Contents::default();
    for (position, (path, names)) in names_by_shard.into_iter().enumerate() {
        let shard = OpenFile::open(&path)?;
        let mut shard = if position < MOST_KEPT_OPEN { shard } else { shard.closed() }.parse(|file, bytes| {
            match Format::of(file, bytes)? {
                Some(Format::Zip) => torch::read_zip(file, bytes, zip::members_in(file.len, bytes)?),
                Some(Format::Pickle) => torch::read_legacy(file, bytes),
                _ => Format::Safetensors.require(file, bytes).and_then(|()| safetensors::read(file, bytes)),
            }
        })?;
        for name in names {
            let Some(tensor) = shard.tensors.remove(&name) else {
                refuse!("it puts {} in {}, which has no such tensor", quoted(&name), path.display());
            };
            contents.tensors.insert(name, tensor);
        }
        contents.metadata.append(&mut shard.metadata);
    }
    for (key, value) in index.metadata.unwrap_or_default() {
        contents.metadata.insert(key, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    file.read(|_| Ok(contents))
}
