//! A sharded save's list of the shards that it may leave without an index: those it writes, and those it replaces.
//!
//! If the save is killed, the list tells the next one what to delete, so no file is ever deleted for its name alone.
//! While a journal lasts, no other save takes a name that is in it.

use super::{INDEX, index::Index, is_shard_name};
use crate::io::atomic::temporary::{Purpose, Temporary};
use crate::io::{atomic, error::Cause};
use crate::sorting::inserted;
use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub(super) struct Journal {
    folder: PathBuf,
    list: Temporary,
    /// The shards to delete when this is dropped: the new ones until the index is replaced, and then the old.
    pub unwanted: Vec<String>,
}

impl Journal {
    pub fn begin(folder: &Path, names: &[String]) -> Result<Journal, Cause> {
        let list = Temporary::create_in(folder, Purpose::Journal, None)?;
        let journal = Journal { folder: folder.to_owned(), list, unwanted: Vec::new() };
        journal.add(names)?;
        Ok(journal)
    }

    fn add(&self, names: &[String]) -> Result<(), Cause> {
        atomic::fill(&self.list.file, |out| Ok(names.iter().try_for_each(|name| writeln!(out, "{name}"))?))
    }

    /// Adds the shards of the folder's index, which is about to be replaced, and gives their names.
    pub fn add_replaced(&self) -> Result<Vec<String>, Cause> {
        let named = Index::shards_in(&self.folder).unwrap_or_default();
        let replaced: Vec<String> = named.into_iter().filter(|name| is_shard_name(name)).collect();
        self.add(&replaced)?;
        Ok(replaced)
    }

    /// Makes the file of a new shard, which is unwanted until an index names it.
    pub fn create<T>(&mut self, name: &str, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        // This shows a machine that cannot see the lock that the save is alive.
        let _ = self.list.file.set_modified(SystemTime::now());
        let created = create(&self.folder.join(name))?;
        self.unwanted.push(name.to_owned());
        Ok(created)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.unwanted.iter().for_each(|name| drop(fs::remove_file(self.folder.join(name))));
    }
}

/// The names in the journal at `path`.
pub(super) fn names_in(path: &Path) -> io::Result<BTreeSet<String>> {
    Ok(inserted(fs::read_to_string(path)?.lines().filter(|name| is_shard_name(name)).map(str::to_owned)))
}

/// Deletes the shards in a dead save's journal, but for the index's. With `None`, it is not known which those are.
pub(in crate::io) fn wind_up(path: &Path) -> Option<()> {
    let folder = atomic::folder_of(path);
    let has_index = folder.join(INDEX).try_exists().ok()?;
    let wanted = if has_index { Index::shards_in(folder).ok()? } else { BTreeSet::new() };
    names_in(path).ok()?.difference(&wanted).for_each(|name| drop(fs::remove_file(folder.join(name))));
    Some(())
}
