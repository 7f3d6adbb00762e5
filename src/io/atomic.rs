//! Replacing a file so that, whatever happens, its name holds all of the old one or all of the new.

use super::error::{Cause, cannot_write, require};
use crate::Result;
use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process,
    sync::atomic::{AtomicU64, Ordering},
};

/// Writes a temporary file beside `path`, waits until it is on the disk, and renames it.
pub(super) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> Result<()> {
    try_replace(path, write).map_err(|cause| cannot_write(path, cause))
}

fn try_replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> Result<(), Cause> {
    let previous = fs::metadata(path).ok();
    require!(!previous.as_ref().is_some_and(fs::Metadata::is_dir), "it is a folder");
    require!(previous.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    require!(folder.is_dir(), "there is no folder {}", folder.display());

    let (temporary, file) = Temporary::create_in(folder)?;
    if let Some(previous) = previous {
        // A private file stays private. Some file systems have no permissions, which is no reason not to save.
        let _ = file.set_permissions(previous.permissions());
    }
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    temporary.rename_to(path)?;
    // This makes the new name outlast a power cut. Not every system can do it, and either file is whole without it.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The name of a file that is removed unless it gets renamed.
struct Temporary {
    path: PathBuf,
    renamed: bool,
}

impl Temporary {
    fn create_in(folder: &Path) -> io::Result<(Temporary, File)> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        loop {
            let path = folder.join(format!(".dimwise-{}-{}.tmp", process::id(), NEXT.fetch_add(1, Ordering::Relaxed)));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.map(|file| (Temporary { path, renamed: false }, file)),
            }
        }
    }

    fn rename_to(mut self, path: &Path) -> io::Result<()> {
        fs::rename(&self.path, path)?;
        self.renamed = true;
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.renamed {
            let _ = fs::remove_file(&self.path);
        }
    }
}
