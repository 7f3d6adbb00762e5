//! A model's files, from a folder or from the Hugging Face Hub.

mod gguf;

use crate::error::{Context, ensure, error};
#[cfg(feature = "hub")]
use crate::hub::Snapshot;
use crate::{Config, Mix};
use dimwise::{Error, Result, io::Weights};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

/// In the order that transformers tries them.
const WEIGHTS: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// The files of one model. Those of a Hub model are downloaded when they are first asked for, all from one commit.
///
/// A file's name has `/` between its parts, as in `1_Pooling/config.json`, and cannot lead out of the repository.
/// A GGUF file is a whole model, so a repository that stands for one has weights and no other files.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The folder or the id, as it was given.
    model: PathBuf,
    /// The way down from there, with a `/` after each part.
    subfolder: String,
    /// The GGUF file that was chosen. Its name is empty if it is `model` itself.
    gguf: Option<String>,
    mix: Option<Mix>,
    #[cfg(feature = "hub")]
    snapshot: Option<Snapshot>,
}

impl Repository {
    /// Takes `model` as a folder if there is one, and otherwise as an id such as `owner/name`, at its branch `main`.
    ///
    /// It may also be a GGUF file: its path, `owner/name/FILE.gguf`, or `owner/name:Q4_K_M` for the one whose name has
    /// that quantization. The [guide](crate::guide::gguf) has more.
    ///
    /// # Errors
    /// If it is none of these, or the Hub refuses the model or cannot be reached and the cache lacks it.
    pub fn open(model: impl AsRef<Path>) -> Result<Repository> {
        let model = model.as_ref();
        if model.is_dir() {
            return Ok(Repository::of_folder(model));
        }
        if let Some(file) = Repository::of_file(model)? {
            return Ok(file);
        }
        let text = model.to_str().unwrap_or_default();
        match gguf::split_choice(text) {
            (folder, choice) if Path::new(folder).is_dir() => Repository::of_folder(folder.as_ref()).choosing(choice),
            (id, _) if is_id(id) => Repository::open_at(text, "main"),
            _ => Err(error!(Io, "`{}` is neither a folder nor a Hugging Face id such as owner/name", model.display())),
        }
    }

    fn of_folder(folder: &Path) -> Repository {
        Repository {
            model: folder.to_owned(),
            subfolder: String::new(),
            gguf: None,
            mix: None,
            #[cfg(feature = "hub")]
            snapshot: None,
        }
    }

    /// Opens a model of the Hub at a branch, a tag or a commit. The id may choose a GGUF file, as for [`Repository::open`].
    ///
    /// # Errors
    /// If there is no such model or revision, or the Hub refuses it or cannot be reached and the cache lacks it.
    #[doc(alias = "revision")]
    pub fn open_at(id: &str, revision: &str) -> Result<Repository> {
        #[cfg_attr(not(feature = "hub"), expect(unused_variables))]
        let (id, choice) = gguf::split_choice(id);
        ensure!(is_id(id), Io, "`{id}` is not a Hugging Face id such as owner/name");
        let is_plain = !revision.is_empty() && plain_path(revision).is_ok_and(|plain| plain == revision);
        ensure!(is_plain, Io, "`{}` is not a branch, a tag or a commit", revision.escape_debug());
        #[cfg(feature = "hub")]
        return Repository { snapshot: Some(Snapshot::open(id, revision)?), ..Repository::of_folder(id.as_ref()) }
            .choosing(choice);
        #[cfg(not(feature = "hub"))]
        Err(error!(Io, "{id} is not a folder, and downloading needs the feature `hub`"))
    }

    /// Makes each model that is loaded from it quantize its weights as it reads them, a few rows at a time.
    ///
    /// Loading then fails if the file has a weight that is quantized in another way. The
    /// [guide](crate::guide::quantizing) has an example.
    #[must_use]
    pub fn quantizing(self, mix: impl Into<Mix>) -> Repository {
        Repository { mix: Some(mix.into()), ..self }
    }

    pub(crate) fn mix(&self) -> Option<&Mix> {
        self.mix.as_ref()
    }

    /// The files in the folder `name`, at the same commit. The empty name gives these same files.
    ///
    /// # Errors
    /// If `name` leads out of the repository.
    pub fn subfolder(&self, name: &str) -> Result<Repository> {
        let name = plain_path(name)?;
        ensure!(name.is_empty() || self.gguf.is_none(), Io, "{self} is a GGUF file, and has no folder {name}");
        let slash = if name.is_empty() { "" } else { "/" };
        Ok(Repository { subfolder: format!("{}{name}{slash}", self.subfolder), ..self.clone() })
    }

    /// Where the file `name` is, if the model has one.
    ///
    /// # Errors
    /// If `name` leads out of the repository, or the file cannot be downloaded or opened, or is a git-lfs pointer.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        let name = self.path_of(name)?;
        if self.gguf.is_some() {
            return Ok(None);
        }
        #[cfg(feature = "hub")]
        if let Some(snapshot) = &self.snapshot {
            return snapshot.find(&name)?.map(checked).transpose();
        }
        let path = self.model.join(name);
        // A link that leads nowhere is a damaged file, and not an absent one.
        match path.symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            _ => checked(path).map(Some),
        }
    }

    /// Where the file `name` is.
    ///
    /// # Errors
    /// If the model has none, and as for [`Repository::find`].
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.ok_or_else(|| self.lacks(name))
    }

    /// The text of the file `name`, if the model has one.
    ///
    /// # Errors
    /// If it is not text, and as for [`Repository::find`].
    pub fn optional_text(&self, name: &str) -> Result<Option<String>> {
        self.find(name)?.map(|path| read_text(&path)).transpose()
    }

    /// The settings in the JSON file `name`.
    ///
    /// # Errors
    /// If it is not a JSON object, and as for [`Repository::file`].
    pub fn config(&self, name: &str) -> Result<Config> {
        Config::parse(&self.path_of(name)?, &read_text(&self.file(name)?)?)
    }

    /// As [`Repository::config`], with no settings if the model has no such file.
    ///
    /// # Errors
    /// If it is not a JSON object, and as for [`Repository::find`].
    pub fn optional_config(&self, name: &str) -> Result<Config> {
        Config::parse(&self.path_of(name)?, self.optional_text(name)?.as_deref().unwrap_or("{}"))
    }

    /// The model's weights, in one file or in shards: safetensors if it has those, or else PyTorch's, or else GGUF.
    ///
    /// # Errors
    /// If it has none, or they cannot be downloaded or read.
    pub fn weights(&self) -> Result<Weights> {
        if let Some(path) = self.gguf_path()? {
            return Weights::open(path);
        }
        if let Some(name) = self.optional_config("config.json")?.optional::<String>("transformers_weights")? {
            return self.weights_in(&name);
        }
        let folder = self.is_folder().then(|| self.model.join(&self.subfolder));
        for name in WEIGHTS {
            match (self.find(name)?, &folder) {
                (None, _) => {}
                // Opened by its folder, a stale file cannot hide newer shards.
                (Some(_), Some(folder)) if name == WEIGHTS[0] => return Weights::open(folder),
                (Some(_), _) => return self.weights_in(name),
            }
        }
        if let Some(path) = self.settled()?.gguf_path()? {
            return Weights::open(path);
        }
        folder.map_or_else(|| Err(self.lacks("model.safetensors or pytorch_model.bin")), Weights::open)
    }

    fn weights_in(&self, name: &str) -> Result<Weights> {
        if name.ends_with(".index.json") && !self.is_folder() {
            let shards: BTreeMap<String, String> = self.config(name)?.required("weight_map")?;
            let beside = self.subfolder(name.rsplit_once('/').map_or("", |(folder, _)| folder))?;
            let shards = shards.values().map(|shard| plain_path(shard)).collect::<Result<BTreeSet<_>>>();
            for shard in shards.context(format_args!("cannot read {name} of {self}"))? {
                beside.file(&shard)?;
            }
        }
        Weights::open(self.file(name)?)
    }

    fn is_folder(&self) -> bool {
        #[cfg(feature = "hub")]
        return self.snapshot.is_none();
        #[cfg(not(feature = "hub"))]
        true
    }

    /// The way to the file `name` from the top of the repository.
    fn path_of(&self, name: &str) -> Result<String> {
        let plain = plain_path(name)?;
        ensure!(!plain.is_empty(), Io, "`{name}` is not the name of a file");
        Ok(format!("{}{plain}", self.subfolder))
    }

    fn lacks(&self, what: &str) -> Error {
        if self.gguf.is_some() {
            return error!(Io, "{self} is a GGUF file, and has no {what}. Only language models open from one");
        }
        #[cfg(feature = "hub")]
        if self.snapshot.as_ref().is_some_and(|snapshot| snapshot.is_offline) {
            return error!(Io, "{self} has no {what} in the cache, and HF_HUB_OFFLINE is set");
        }
        error!(Io, "{self} has no {what}")
    }
}

/// The folder or the id, and any subfolder and chosen file.
impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.model.display())?;
        let file = self.gguf.as_deref().filter(|name| !name.is_empty());
        self.subfolder.split_terminator('/').chain(file).try_for_each(|part| write!(f, "/{part}"))
    }
}

/// The Hub's rules for ids. Whatever breaks them is a mistyped folder, and is never sent there.
fn is_id(text: &str) -> bool {
    let is_name = |name: &str| {
        let has_plain_ends = !name.is_empty() && name.trim_matches(['-', '.']) == name;
        has_plain_ends && name.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_name) && !text.contains("--") && !text.contains("..")
}

/// `name` less its empty parts and its `.`, if it stays within a folder on every system.
fn plain_path(name: &str) -> Result<String> {
    let parts: Vec<_> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_odd = |character: char| character.is_control() || "\\:".contains(character);
    let stays = !name.starts_with('/') && !parts.contains(&"..") && !name.contains(is_odd);
    ensure!(stays, Io, "`{}` is not a plain path within the model's folder", name.escape_debug());
    Ok(parts.join("/"))
}

/// `path`, once it is seen to be the file itself.
fn checked(path: PathBuf) -> Result<PathBuf> {
    let context = format!("cannot read {}", path.display());
    ensure!(fs::metadata(&path).context(&context)?.is_file(), Io, "{context}: it is not a file");
    ensure!(
        !starts_with(&path, LFS_POINTER).context(&context)?,
        Io,
        "{context}: it is a git-lfs pointer, not the file that it stands for. Fetch that with `git lfs pull`"
    );
    Ok(path)
}

fn starts_with(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    let mut start = Vec::new();
    fs::File::open(path)?.take(bytes.len() as u64).read_to_end(&mut start)?;
    Ok(start == bytes)
}

/// A file of UTF-8, or of UTF-16 with a byte order mark, as some editors save it.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).context(format_args!("cannot read {}", path.display()))?;
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged, Io, "cannot read {}: it is not {} text", path.display(), encoding.name());
    Ok(text.into_owned())
}
