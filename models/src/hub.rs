//! Files from the Hugging Face Hub, in the cache that Python's client has.

use crate::error::{Context, error};
use crate::progress::ByteBar;
use dimwise::{Error, Result};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, HFResult, repository::RepoTypeModel};
use std::path::{Path, PathBuf};
use std::{env, fmt};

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
    pub is_offline: bool,
}

/// Where a download may take its file from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Cache,
    Hub,
    Either,
}

impl Snapshot {
    pub fn open(id: &str, revision: &str) -> Result<Snapshot> {
        let (owner, name) = hf_hub::split_id(id);
        let model = HFClientSync::new().context("cannot set up the Hugging Face client")?.model(owner, name);
        // hf-hub leaves this variable to its caller. These are the values that Python takes as true.
        let setting = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_uppercase();
        let is_offline = ["1", "ON", "YES", "TRUE"].contains(&setting.as_str());
        let snapshot = Snapshot { id: id.to_owned(), revision: revision.to_owned(), model, is_offline };
        for name in LANDMARKS {
            let newest = snapshot.found(name, snapshot.newest(name))?;
            if let Some(commit) = newest.as_deref().and_then(commit_of) {
                return Ok(Snapshot { revision: commit.to_owned(), ..snapshot });
            }
        }
        let place = if is_offline { "in the cache, and HF_HUB_OFFLINE is set" } else { "on the Hugging Face Hub" };
        Err(error!(Io, "{id} is not a folder, and no such model with a revision `{revision}` is {place}"))
    }

    /// The file `name` in the cache, if the commit has one. Offline, a file that was never fetched counts as absent.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        self.found(name, self.download(name, Origin::Either))
    }

    /// The file at the commit that the revision names now. hf-hub stays at the cached commit for as long as this one
    /// file is unchanged, which would hide new weights.
    fn newest(&self, name: &str) -> HFResult<PathBuf> {
        let cached = self.download(name, Origin::Cache).ok();
        let known = cached.as_deref().and_then(commit_of).filter(|&commit| !self.is_offline && commit != self.revision);
        let ask = || self.model.get_file_metadata().filepath(name).revision(self.revision.as_str()).send().ok();
        match known.and_then(|known| Some(ask()?.commit_hash == known)) {
            Some(true) => self.download(name, Origin::Cache),
            Some(false) => self.download(name, Origin::Hub),
            None => self.download(name, Origin::Either),
        }
    }

    fn download(&self, name: &str, from: Origin) -> HFResult<PathBuf> {
        let request = self.model.download_file().filename(name).revision(self.revision.as_str());
        let request = request.local_files_only(self.is_offline || from == Origin::Cache);
        let bar = ByteBar::new(format!("downloading {name}"), FEWEST_BYTES_FOR_A_BAR);
        request.force_download(from == Origin::Hub).progress(bar).send()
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

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.revision)
    }
}

impl ProgressHandler for ByteBar {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().for_each(|file| self.show(file.bytes_completed, file.total_bytes));
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                self.show(*bytes_completed, *total_bytes);
            }
            _ => {}
        }
    }
}
