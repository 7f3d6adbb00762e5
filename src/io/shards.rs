//! Weights in a folder: one safetensors file, or several with an index that says which tensor is where.

use super::error::{Cause, cannot_write, quoted, refuse, require};
use super::format::{Format, PICKLE};
use super::json::{self, MOST_BYTES, UniqueKeys};
use super::stored::{self, Contents, Metadata};
use super::{atomic, mapped::MappedFile, safetensors};
use crate::{DynTensor, Result};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
};

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const SHARD_START: &str = "model-";

#[derive(Deserialize)]
struct Index {
    metadata: Option<BTreeMap<String, Value>>,
    weight_map: UniqueKeys<String>,
}

impl Index {
    fn parse(bytes: &[u8]) -> Result<Index, Cause> {
        require!(bytes.len() <= MOST_BYTES, "it has {} bytes, and the limit for an index is {MOST_BYTES}", bytes.len());
        Ok(serde_json::from_str(&json::decode(bytes))
            .map_err(|cause| format!("it is not an index of shards: {cause}"))?)
    }
}

/// The file to open in `folder`. The usual names come first, in the order that transformers tries them.
pub(super) fn find_in(folder: &Path) -> Result<PathBuf, Cause> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| !name.starts_with('.')));
    }
    names.sort();
    if let Some(usual) = [WHOLE, INDEX].into_iter().find(|usual| names.iter().any(|name| name == usual)) {
        return Ok(folder.join(usual));
    }
    for ending in [".safetensors.index.json", ".safetensors", ".npz"] {
        match names.iter().filter(|name| name.ends_with(ending)).map(String::as_str).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(folder.join(only)),
            ref several => refuse!("it has no {INDEX}, and several files: {}. Open one of them", several.join(", ")),
        }
    }
    let is_pickle =
        |name: &&String| ["pytorch_model.bin", ".pt", ".pth", ".ckpt"].iter().any(|end| name.ends_with(end));
    match names.iter().find(is_pickle) {
        Some(name) => refuse!("the folder holds no safetensors file, and {name} is {PICKLE}"),
        None => refuse!("the folder holds no safetensors file, index or npz file"),
    }
}

/// The index alone decides where a tensor is. Whatever else a shard holds is passed over.
pub(super) fn read(file: &MappedFile) -> Result<Contents, Cause> {
    let index = Index::parse(&file.bytes)?;
    let folder = file.path.parent().unwrap_or(Path::new(""));
    let mut names_by_shard = BTreeMap::<PathBuf, Vec<String>>::new();
    for (name, shard) in index.weight_map.0 {
        names_by_shard.entry(path_inside(folder, &shard)?).or_default().push(name);
    }

    let mut contents = Contents::default();
    for (path, names) in names_by_shard {
        let mut shard = MappedFile::read(&path, |file| {
            Format::Safetensors.require(&file.bytes)?;
            safetensors::read(file)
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
    Ok(contents)
}

/// Only the text of the path is judged. Links are followed, because Hugging Face's cache is made of them.
fn path_inside(folder: &Path, shard: &str) -> Result<PathBuf, Cause> {
    let mut path = folder.to_owned();
    for component in Path::new(&shard.replace('\\', "/")).components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            _ => refuse!("the shard path {} leaves the index's folder", quoted(shard)),
        }
    }
    Ok(path)
}

/// Several files cannot be renamed at once. So the shards get names that are not in use, and replacing the index is
/// the one step that turns the old weights into the new.
pub(super) fn write(folder: &Path, tensors: &[(String, DynTensor)], metadata: &Metadata, most: usize) -> Result<()> {
    if folder.join(WHOLE).exists() {
        return Err(cannot_write(folder, format!("it holds {WHOLE}, which readers would take instead of the shards")));
    }
    fs::create_dir_all(folder).map_err(|cause| cannot_write(folder, cause))?;
    let old_shards = own_shards(folder);
    let shards = partition(tensors, most);
    let names = unused_names(folder, shards.len());

    let write_all = || {
        let mut weight_map = BTreeMap::new();
        for (file_name, &shard) in names.iter().zip(&shards) {
            atomic::replace(&folder.join(file_name), |out| safetensors::write(out, shard, metadata))?;
            weight_map.extend(shard.iter().map(|(name, _)| (name, file_name)));
        }
        let total_size: usize = tensors.iter().map(|(_, tensor)| stored::byte_len(tensor)).sum();
        let index = serde_json::json!({ "metadata": { "total_size": total_size }, "weight_map": weight_map });
        atomic::replace(&folder.join(INDEX), |out| Ok(writeln!(out, "{index:#}")?))
    };
    let outcome = write_all();
    let unwanted = match outcome {
        Ok(()) => old_shards.into_iter().filter(|old| !names.contains(old)).collect(),
        Err(_) => names,
    };
    // A shard that stays costs only space, as no index names it.
    unwanted.into_iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
    outcome
}

/// The shards of the index in `folder` that are named as this module names them. No other file is ever deleted.
fn own_shards(folder: &Path) -> Vec<String> {
    let index = MappedFile::read(&folder.join(INDEX), |file| Index::parse(&file.bytes));
    let is_own = |name: &String| {
        let middle = name.strip_prefix(SHARD_START).and_then(|rest| rest.strip_suffix(".safetensors"));
        let numbers = middle.and_then(|middle| middle.split_once("-of-"));
        numbers.is_some_and(|(part, count)| part.chars().chain(count.chars()).all(|c| c.is_ascii_digit() || c == '.'))
    };
    index.into_iter().flat_map(|index| index.weight_map.0.into_values()).filter(is_own).collect()
}

/// Runs of at most `most` bytes, but for a larger tensor, which has a run to itself.
fn partition(tensors: &[(String, DynTensor)], most: usize) -> Vec<&[(String, DynTensor)]> {
    let (mut shards, mut start, mut filled) = (Vec::new(), 0, 0_usize);
    for (position, (_, tensor)) in tensors.iter().enumerate() {
        let len = stored::byte_len(tensor);
        filled = filled.saturating_add(len);
        if filled > most && position > start {
            shards.push(&tensors[start..position]);
            (start, filled) = (position, len);
        }
    }
    shards.push(&tensors[start..]);
    shards
}

fn unused_names(folder: &Path, count: usize) -> Vec<String> {
    let names_with = |tag: String| -> Vec<String> {
        (1..=count).map(|part| format!("{SHARD_START}{part:05}-of-{count:05}{tag}.safetensors")).collect()
    };
    let tags = std::iter::once(String::new()).chain((1_u64..).map(|attempt| format!(".{attempt}")));
    let is_unused = |name: &String| folder.join(name).symlink_metadata().is_err();
    tags.map(names_with).find(|names| names.iter().all(is_unused)).expect("a folder holds finitely many files")
}
