//! Models that are one GGUF file, or the parts of one.

use super::{Repository, WEIGHTS, checked, is_id};
use crate::error::{ensure, error};
use crate::gguf::Gguf;
use crate::gguf::choice::{choose, files_in, is_gguf, parts};
use dimwise::Result;
use std::path::{Path, PathBuf};

/// The ends of the names of the other files that a folder's weights may be in.
const OTHER_WEIGHTS: [&str; 6] = [".safetensors", ".index.json", ".npz", ".bin", ".pt", ".pth"];

/// What follows a folder or an id, to choose among its GGUF files.
#[derive(Clone, Copy)]
pub(super) enum Choice<'a> {
    File(&'a str),
    Quantization(&'a str),
}

/// Takes `owner/name/FILE.gguf` and `MODEL:QUANTIZATION` apart.
pub(super) fn split_choice(model: &str) -> (&str, Option<Choice<'_>>) {
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if let Some((model, quantization)) = model.rsplit_once(':').filter(|&(_, quantization)| is_word(quantization)) {
        return (model, Some(Choice::Quantization(quantization)));
    }
    match model.match_indices('/').nth(1) {
        Some((end, _)) if is_gguf(model) && is_id(&model[..end]) => {
            (&model[..end], Some(Choice::File(&model[end + 1..])))
        }
        _ => (model, None),
    }
}

impl Repository {
    /// The GGUF file at `path`, if the path is one, or can only be meant as one.
    pub(super) fn of_file(path: &Path) -> Result<Option<Repository>> {
        let (shown, folder) = (path.display(), path.parent().unwrap_or(Path::new("")));
        let has_extension = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"));
        if !path.exists() {
            let is_local = has_extension && (folder.as_os_str().is_empty() || folder.is_dir());
            ensure!(!is_local, Io, "there is no file {shown}");
            return Ok(None);
        }
        // Ollama and the Hub's cache name their files by a hash.
        let is_model = has_extension || (path.is_file() && super::starts_with(path, b"GGUF").unwrap_or(false));
        ensure!(
            is_model,
            Io,
            "{shown} is a file. Give the folder that holds config.json and the weights, or a GGUF file"
        );
        Ok(Some(Repository { gguf: Some(String::new()), ..Repository::of_folder(path) }))
    }

    pub(super) fn choosing(self, choice: Option<Choice>) -> Result<Repository> {
        let name = match choice {
            None => return Ok(self),
            Some(Choice::File(name)) => Some(super::plain_path(name)?),
            Some(Choice::Quantization(quantization)) => choose(&self, &self.names(1)?, Some(quantization))?,
        };
        Ok(Repository { gguf: name, ..self })
    }

    /// The same model, as its GGUF file alone if that is where its weights are.
    pub(crate) fn settled(&self) -> Result<Repository> {
        if self.gguf.is_some() || self.has_cached_weights() {
            return Ok(self.clone());
        }
        // A mirror may not list files. The usual ones are then asked for by name.
        let names = self.names(usize::from(!self.is_folder())).unwrap_or_default();
        let has = |name: &str| names.iter().any(|listed| listed == name);
        let is_other = |name: &String| self.is_folder() && OTHER_WEIGHTS.iter().any(|end| name.ends_with(end));
        if has("config.json") && (WEIGHTS.into_iter().any(has) || names.iter().any(is_other)) {
            return Ok(self.clone());
        }
        Ok(Repository { gguf: choose(self, &names, None)?, ..self.clone() })
    }

    /// The GGUF file that was chosen, or else the one that holds the weights, unless there is one of the files `others`.
    pub(crate) fn gguf_unless(&self, others: &[&str]) -> Result<Option<Gguf>> {
        for name in others {
            if self.find(name)?.is_some() {
                return Ok(None);
            }
        }
        self.settled()?.chosen_gguf()
    }

    pub(crate) fn chosen_gguf(&self) -> Result<Option<Gguf>> {
        self.gguf_path()?.map(|path| Gguf::open(&path)).transpose()
    }

    /// Where the chosen file is, once all its parts are there.
    pub(super) fn gguf_path(&self) -> Result<Option<PathBuf>> {
        let Some(name) = self.gguf.as_deref() else { return Ok(None) };
        if name.is_empty() {
            return checked(self.model.clone()).map(Some);
        }
        let whole = Repository { gguf: None, ..self.clone() };
        for part in parts(name) {
            whole.find(&part)?.ok_or_else(|| {
                let others = whole.names(1).unwrap_or_default().into_iter().filter(|name| is_gguf(name));
                match Vec::from_iter(others.map(|name| name.escape_debug().to_string())).join(", ") {
                    others if others.is_empty() => whole.lacks(&part),
                    others => error!(Io, "{}. It has {others}", whole.lacks(&part)),
                }
            })?;
        }
        whole.file(name).map(Some)
    }

    /// The names of the files, and of those in the folders that are at most `depth` below.
    fn names(&self, depth: usize) -> Result<Vec<String>> {
        #[cfg(feature = "hub")]
        if let Some(snapshot) = &self.snapshot {
            let within = |name: String| Some(name.strip_prefix(&self.subfolder)?.to_owned());
            let names = snapshot.names()?.into_iter().filter_map(within);
            return Ok(names.filter(|name| name.matches('/').count() <= depth).collect());
        }
        Ok(files_in(&self.model.join(&self.subfolder), depth))
    }

    /// It spares the Hub the question of which files there are.
    fn has_cached_weights(&self) -> bool {
        #[cfg(feature = "hub")]
        if let Some(snapshot) = &self.snapshot {
            return WEIGHTS.iter().any(|name| snapshot.holds(&format!("{}{name}", self.subfolder)));
        }
        false
    }
}
