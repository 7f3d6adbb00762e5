//! A model's files, from a folder or from the Hugging Face Hub.

use super::{download::Hub, read_text};
use anyhow::{Context, Result, ensure};
use dimwise::io::Weights;
use serde::{Deserialize, de::DeserializeOwned};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// The files of one model. Those of a Hub model are downloaded when they are first asked for.
pub struct Repository {
    folder: PathBuf,
    hub: Option<Hub>,
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

impl Repository {
    /// Takes `model` as a folder if there is one, and otherwise as an id such as `owner/name`.
    pub fn open(model: &str) -> Result<Repository> {
        let path = Path::new(model);
        if path.is_dir() {
            return Ok(Repository { folder: path.to_owned(), hub: None });
        }
        ensure!(!path.exists(), "{model} is a file. Give the folder that holds config.json and the weights");
        let is_id = model.split('/').count() <= 2 && model.split('/').all(is_plain_name);
        ensure!(is_id, "`{model}` is neither a folder nor a Hugging Face id such as owner/name");
        let hub = Hub::new(model)?;
        Ok(Repository { folder: hub.folder().to_owned(), hub: Some(hub) })
    }

    /// Where the file `name` is, if the model has one.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        if let Some(hub) = &self.hub {
            hub.fetch(name)?;
        }
        Ok(Some(self.folder.join(name)).filter(|path| path.exists()))
    }

    /// Where the file `name` is.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.with_context(|| self.lacks(name))
    }

    /// The JSON file `name`, if the model has one.
    pub fn optional_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.find(name)?.map(|path| read_json(&path)).transpose()
    }

    /// The JSON file `name`.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read_json(&self.file(name)?)
    }

    /// The safetensors weights, in one file or in shards.
    pub fn weights(&self) -> Result<Weights> {
        if self.hub.is_some() && self.find("model.safetensors")?.is_none() {
            let index: Option<ShardIndex> = self.optional_json("model.safetensors.index.json")?;
            for shard in index.with_context(|| self.lacks("safetensors weights"))?.weight_map.values() {
                ensure!(is_plain_name(shard), "the shard `{shard}` is not a plain file name");
                self.file(shard)?;
            }
        }
        Ok(Weights::open(&self.folder)?)
    }

    fn lacks(&self, what: &str) -> String {
        match &self.hub {
            Some(hub) => format!("the Hugging Face model {} has no {what}", hub.id()),
            None => format!("the folder {} has no {what}", self.folder.display()),
        }
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Such a name needs no escaping in a URL, and cannot lead out of a folder.
fn is_plain_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_allowed)
}
