//! Replacing a file so that, whatever happens, its name holds all of the old one or all of the new.

pub(super) mod access;
pub(super) mod links;
pub(super) mod lock;
pub(super) mod temporary;

use super::error::{Cause, cannot_write, require};
use super::leftovers;
use crate::Result;
use access::Access;
use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};
use temporary::{Purpose, Temporary};

/// Writes a temporary file beside the one that `path` leads to, waits until it is on the disk, and renames it.
pub(super) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> Result<()> {
    let attempt = || -> Result<(), Cause> {
        let access = access_to(path)?;
        let destination = links::destination(path)?;
        let folder = folder_of(&destination);
        require!(folder.is_dir(), "there is no folder {}", folder.display());
        leftovers::clear_if_due(folder);

        let temporary = Temporary::create_in(folder, Purpose::Replacement, access.as_ref())?;
        fill(&temporary.file, write)?;
        temporary.rename_to(&destination)?;
        sync_names(folder);
        Ok(())
    };
    attempt().map_err(|cause| cannot_write(path, cause))
}

/// Who may use the file that a save to `path` would replace.
pub(super) fn access_to(path: &Path) -> Result<Option<Access>, Cause> {
    let found = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        found => found?,
    };
    require!(!found.is_dir(), "it is a folder");
    require!(found.is_file(), "it is not a regular file");
    Ok(Some(Access::of(path, &found)))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file's contents, and waits until they are on the disk.
pub(super) fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> Result<(), Cause> {
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.flush()?;
    Ok(file.sync_all()?)
}

/// Makes new names outlast a power cut. Not every system can do it, and the files are whole without it.
pub(super) fn sync_names(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
