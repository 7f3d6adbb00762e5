//! Files from the Hugging Face Hub, in the cache that Python's client has.

use crate::error::{Context, error};
use crate::gguf::choice::{files_in, is_gguf};
use crate::progress::ByteBar;
use dimwise::{Error, Result};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, HFResult, repository::RepoTreeEntry, repository::RepoTypeModel};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fmt, fs, io};

/// Small files of which a repository has at least one. The first that it has tells its commit.
const LANDMARKS: [&str; 4] = ["config.json", "adapter_config.json", "tokenizer.json", ".gitattributes"];
const FEWEST_BYTES_FOR_A_BAR: u64 = 1 << 20;

/// One commit of one model.
#[derive(Clone)]
pub(crate) struct Snapshot {
    id: String,
    /// Once it is open, a commit.
    revision: String,
    model: HFRepositorySync<RepoTypeModel>,
    /// Once it is open, where the cache has the commit's files.
    folder: PathBuf,
    pub is_offline: bool,
}

/// Follows one download.
struct Watcher {
    bar: ByteBar,
    /// The size that the Hub gives for the file, if it is asked. It is 0 if the Hub gives none.
    stated_bytes: OnceLock<u64>,
}

impl Snapshot {
    pub fn open(id: &str, revision: &str) -> Result<Snapshot> {
        let (owner, name) = hf_hub::split_id(id);
        let model = HFClientSync::new().context("cannot set up the Hugging Face client")?.model(owner, name);
        // hf-hub leaves this variable to its caller. These are the values that Python takes as true.
        let setting = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_uppercase();
        let is_offline = ["1", "ON", "YES", "TRUE"].contains(&setting.as_str());
        let snapshot =
            Snapshot { id: id.to_owned(), revision: revision.to_owned(), model, folder: PathBuf::new(), is_offline };
        for name in LANDMARKS {
            let newest = snapshot.found(name, snapshot.newest(name))?;
            if let Some((commit, folder)) = newest.as_deref().and_then(|path| commit_of(path).zip(path.parent())) {
                return Ok(Snapshot { revision: commit.to_owned(), folder: folder.to_owned(), ..snapshot });
            }
        }
        let place = if is_offline { "in the cache, and HF_HUB_OFFLINE is set" } else { "on the Hugging Face Hub" };
        Err(error!(Io, "{id} is not a folder, and no such model with a revision `{revision}` is {place}"))
    }

    /// The file `name` in the cache, if the commit has one. Offline, a file that was never fetched counts as absent.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        // A commit never changes, so the cache's word that it lacks a file is final.
        match self.cached(name) {
            Err(HFError::LocalEntryNotFound { .. }) => self.found(name, self.download(name, &self.revision)),
            known => self.found(name, known),
        }
    }

    /// Whether the file `name` is in the cache.
    pub fn holds(&self, name: &str) -> bool {
        self.cached(name).is_ok()
    }

    /// The names of the commit's files. If the Hub cannot be asked, they are those in the cache, if one of them is GGUF.
    pub fn names(&self) -> Result<Vec<String>> {
        let listing = || self.model.list_tree().revision(self.revision.as_str()).recursive(true).send();
        let cause = match (!self.is_offline).then(listing) {
            Some(Ok(entries)) => {
                let name = |entry| if let RepoTreeEntry::File { path, .. } = entry { Some(path) } else { None };
                return Ok(entries.into_iter().filter_map(name).collect());
            }
            Some(Err(cause)) => cause.to_string(),
            None => "HF_HUB_OFFLINE is set".to_owned(),
        };
        let cached = Some(files_in(&self.folder, 1)).filter(|names| names.iter().any(|name| is_gguf(name)));
        cached.ok_or_else(|| {
            error!(Io, "{} has no GGUF file in the cache, and its files cannot be listed: {cause}", self.id)
        })
    }

    /// The file at the commit that the revision names now. hf-hub stays at the cached commit for as long as this one
    /// file is unchanged, which would hide new weights.
    fn newest(&self, name: &str) -> HFResult<PathBuf> {
        let cached = self.cached(name);
        let known =
            cached.as_deref().ok().filter(|&known| !self.is_offline && commit_of(known) != Some(&self.revision));
        let ask = || self.model.get_file_metadata().filepath(name).revision(self.revision.as_str()).send().ok();
        match known.and_then(|known| Some((known, ask()?.commit_hash))) {
            Some((known, commit)) if commit_of(known) == Some(&commit) => cached,
            Some((known, commit)) => {
                let path = self.download(name, &commit)?;
                fs::write(model_folder(known, name).join("refs").join(&self.revision), commit)?;
                Ok(path)
            }
            None => match self.download(name, &self.revision) {
                // While the Hub is down, hf-hub serves the files that it has, but not its word that one is absent.
                Err(HFError::Request { .. } | HFError::Http { .. })
                    if matches!(cached, Err(HFError::EntryNotFound { .. })) =>
                {
                    cached
                }
                outcome => outcome,
            },
        }
    }

    fn cached(&self, name: &str) -> HFResult<PathBuf> {
        self.model.download_file().filename(name).revision(self.revision.as_str()).local_files_only(true).send()
    }

    fn download(&self, name: &str, revision: &str) -> HFResult<PathBuf> {
        let bar = ByteBar::new(format!("downloading {name}"), FEWEST_BYTES_FOR_A_BAR);
        let watcher = Arc::new(Watcher { bar, stated_bytes: OnceLock::new() });
        let path = loop {
            let request = self.model.download_file().filename(name).revision(revision);
            match request.local_files_only(self.is_offline).progress(watcher.clone()).send() {
                // Another process is downloading this file, and hf-hub waits only 10 seconds for it.
                Err(HFError::CacheLockTimeout { path }) => fs::File::create(path)?.lock()?,
                outcome => break outcome?,
            }
        };
        // hf-hub does not look at the status of the reply, and so would keep an error page as the file.
        let found = fs::metadata(&path)?.len();
        if let Some(stated) = watcher.stated_bytes.get().filter(|&&stated| stated != 0 && stated != found) {
            discard(&path, name)?;
            let cause = format!("the server sent {found} bytes in place of its {stated}, and they were not kept");
            return Err(HFError::Other(format!("{cause}. Try again")));
        }
        Ok(path)
    }

    fn found(&self, name: &str, outcome: HFResult<PathBuf>) -> Result<Option<PathBuf>> {
        match outcome {
            Ok(path) => Ok(Some(path)),
            Err(HFError::EntryNotFound { .. } | HFError::LocalEntryNotFound { .. }) => Ok(None),
            Err(cause) => Err(self.explained(name, &cause)),
        }
    }

    fn explained(&self, name: &str, cause: &HFError) -> Error {
        let (id, log_in) = (&self.id, "log in with `hf auth login` or set HF_TOKEN");
        match cause {
            HFError::AuthRequired { context } | HFError::Forbidden { context } => {
                if context.error_code.as_deref() == Some("GatedRepo") {
                    return error!(Io, "{id} is gated. Accept its terms on its page on the Hub, and {log_in}");
                }
                // The Hub answers alike for a model that is private and for one that does not exist.
                let status = context.status;
                error!(
                    Io,
                    "{id} is not a folder, and the Hugging Face Hub refuses its {name} ({status}). Check the spelling. \
                     If the model is private, {log_in}"
                )
            }
            HFError::Request { .. } => error!(
                Io,
                "{id} is not a folder, and its {name} cannot be downloaded: {cause}. To use only the cache, set \
                 HF_HUB_OFFLINE=1"
            ),
            _ => error!(Io, "cannot download {name} of {id}: {cause}"),
        }
    }
}

/// The cache keeps a commit's files in a folder of that name.
fn commit_of(landmark: &Path) -> Option<&str> {
    landmark.parent()?.file_name()?.to_str()
}

/// The model's folder in the cache, where `path` is its `snapshots/COMMIT/name`.
fn model_folder<'a>(path: &'a Path, name: &str) -> &'a Path {
    path.ancestors().nth(name.split('/').count() + 2).expect("the path is in the cache")
}

/// Removes the file `name` from the cache. Its blob is found by its contents, since on Windows no link leads there.
fn discard(path: &Path, name: &str) -> io::Result<()> {
    let len = fs::metadata(path)?.len();
    let is_same =
        |blob: &Path| Ok::<_, io::Error>(fs::metadata(blob)?.len() == len && fs::read(blob)? == fs::read(path)?);
    let blobs = fs::read_dir(model_folder(path, name).join("blobs"))?.flatten().map(|entry| entry.path());
    let blobs = Vec::from_iter(blobs.filter(|blob| is_same(blob).unwrap_or(false)));
    blobs.iter().try_for_each(fs::remove_file).and(fs::remove_file(path))
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.revision)
    }
}

impl ProgressHandler for Watcher {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Start { total_bytes, .. }) => {
                _ = self.stated_bytes.set(*total_bytes)
            }
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().for_each(|file| self.bar.show(file.bytes_completed, file.total_bytes));
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                self.bar.show(*bytes_completed, *total_bytes);
            }
            _ => {}
        }
    }
}
