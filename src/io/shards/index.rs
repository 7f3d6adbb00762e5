//! The JSON file that says which shard has each tensor.

use super::INDEX;
use crate::Result;
use crate::io::error::{Cause, quoted, refuse, require};
use crate::io::file::{self, OpenFile};
use crate::io::json::{self, MOST_BYTES, UniqueKeys};
use crate::io::memory;
use crate::sorting::inserted;
use rawzip::FileReader;
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
};

#[derive(Deserialize)]
pub(super) struct Index {
    pub metadata: Option<BTreeMap<String, Value>>,
    pub weight_map: UniqueKeys<String>,
}

impl Index {
    pub fn read(file: &OpenFile, bytes: &FileReader) -> Result<Index, Cause> {
        require!(file.len <= MOST_BYTES, "it has {} bytes, and the limit for an index is {MOST_BYTES}", file.len);
        let text = file::bytes_in(bytes, 0..file.len)?;
        memory::require_room_for_json(&text)?;
        Ok(serde_json::from_str(&json::decode(&text))
            .map_err(|cause| format!("it is not an index of shards: {cause}"))?)
    }

    /// The shards that the index at `path` names, each in one spelling, from the index's folder.
    pub fn shards_of(path: &Path) -> Result<BTreeSet<String>> {
        OpenFile::open(path)?.parse(|file, bytes| {
            let shards = Index::read(file, bytes)?.weight_map.0.into_values();
            let paths = shards.map(|shard| Ok(relative_path(&shard)?.to_string_lossy().into_owned()));
            Ok(inserted(paths.collect::<Result<Vec<_>, Cause>>()?))
        })
    }

    /// As [`Index::shards_of`], for the index of the usual name.
    pub fn shards_in(folder: &Path) -> Result<BTreeSet<String>> {
        Index::shards_of(&folder.join(INDEX))
    }
}

/// Only the text of the path is judged. Links are followed, because Hugging Face's cache is made of them.
pub(super) fn relative_path(shard: &str) -> Result<PathBuf, Cause> {
    let mut path = PathBuf::new();
    for component in Path::new(&shard.replace('\\', "/")).components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            _ => refuse!("the shard path {} leaves the index's folder", quoted(shard)),
        }
    }
    Ok(path)
}
