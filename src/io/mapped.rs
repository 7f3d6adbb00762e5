//! A file in memory.

use super::error::{Cause, cannot_read, require};
use crate::Result;
use memmap2::Mmap;
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

/// A mapped file that knows its name.
pub(super) struct MappedFile {
    pub path: PathBuf,
    pub bytes: Mmap,
}

impl MappedFile {
    /// Maps the file and parses it. Whatever goes wrong, the error names the file.
    pub fn read<T>(path: &Path, parse: impl FnOnce(&Arc<MappedFile>) -> Result<T, Cause>) -> Result<T> {
        MappedFile::open(path).and_then(|file| parse(&Arc::new(file))).map_err(|cause| cannot_read(path, cause))
    }

    fn open(path: &Path) -> Result<MappedFile, Cause> {
        // Asked before opening, because opening a pipe waits for a writer.
        let found = fs::metadata(path)?;
        require!(!found.is_dir(), "it is a folder, not a file");
        require!(found.is_file(), "it is not a regular file");
        require!(found.len() > 0, "it is empty");
        let file = File::open(path)?;
        // SAFETY: the mapping is read-only, and tensors copy out of it. It is sound while nothing rewrites or shortens
        // the file in place. This library's saves never do, as they put a new file under the old name; that others
        // must not is a documented condition of every loader, as no portable call can enforce it.
        let bytes = unsafe { Mmap::map(&file) }?;
        Ok(MappedFile { path: path.to_owned(), bytes })
    }
}
