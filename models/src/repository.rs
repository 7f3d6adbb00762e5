//! A model's files, from a folder or from the Hugging Face Hub.

use crate::Config;
use crate::error::{Context, ensure, error};
use dimwise::{Result, io::Weights};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The files of one model. Those of a Hub model are downloaded when they are first asked for.
#[derive(Clone, Debug)]
pub struct Repository {
    model: String,
    is_folder: bool,
}

impl Repository {
    /// Takes `model` as a folder if there is one, and otherwise as an id such as `owner/name`.
    ///
    /// # Errors
    /// If it is neither.
    pub fn open(model: impl AsRef<Path>) -> Result<Repository> {
        let model = &*model.as_ref().to_string_lossy();
        let is_folder = Path::new(model).is_dir();
        ensure!(is_folder || cfg!(feature = "hub"), Io, "{model} is not a folder, and the feature `hub` is off");
        Ok(Repository { model: model.to_owned(), is_folder })
    }

    /// Where the file `name` is, if the model has one.
    ///
    /// # Errors
    /// If it cannot be downloaded.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        #[cfg(feature = "hub")]
        if !self.is_folder {
            return crate::hub::fetch(&self.model, name);
        }
        Ok(Some(Path::new(&self.model).join(name)).filter(|path| path.exists()))
    }

    /// Where the file `name` is.
    ///
    /// # Errors
    /// If the model has none, or it cannot be downloaded.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.ok_or_else(|| error!(Io, "{} has no {name}", self.model))
    }

    /// The text of the file `name`, if the model has one.
    ///
    /// # Errors
    /// If it cannot be downloaded or read.
    pub fn optional_text(&self, name: &str) -> Result<Option<String>> {
        self.find(name)?.map(|path| read_text(&path)).transpose()
    }

    /// The settings in the JSON file `name`.
    ///
    /// # Errors
    /// If the model has none, or it cannot be downloaded or read.
    pub fn config(&self, name: &str) -> Result<Config> {
        Config::parse(name, &read_text(&self.file(name)?)?)
    }

    /// As [`Repository::config`], with no settings if the model has no such file.
    ///
    /// # Errors
    /// If it cannot be downloaded or read.
    pub fn optional_config(&self, name: &str) -> Result<Config> {
        Config::parse(name, self.optional_text(name)?.as_deref().unwrap_or("{}"))
    }

    /// The model's weights.
    ///
    /// # Errors
    /// If it has none, or they cannot be downloaded or read.
    pub fn weights(&self) -> Result<Weights> {
        if self.is_folder { Weights::open(&self.model) } else { Weights::open(self.file("model.safetensors")?) }
    }
}

/// A file of UTF-8, or of UTF-16 with a byte order mark, as some editors save it.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).context(format_args!("cannot read {}", path.display()))?;
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged, Io, "cannot read {}: it is not {} text", path.display(), encoding.name());
    Ok(text.into_owned())
}
