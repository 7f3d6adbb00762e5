//! Saving shards.
//!
//! Several files cannot be renamed at once. So the shards get names that nothing else uses, and replacing the index is
//! the one step that turns the old weights into the new. The folder is locked while names are chosen and while the
//! index is replaced, but not in between, so a slow save holds up no other.

use super::journal::{self, Journal};
use super::{INDEX, WHOLE, index::Index, shard_name};
use crate::io::atomic::access::{self, Access};
use crate::io::atomic::temporary::{Purpose, Temporary};
use crate::io::atomic::{self, links, lock::FolderLock};
use crate::io::error::{Cause, cannot_write, explained, require};
use crate::io::outgoing::{Named, partition};
use crate::io::stored::Metadata;
use crate::io::{leftovers::Listing, memory, safetensors};
use crate::{Result, sorting::inserted};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

pub(in crate::io) fn write(folder: &Path, tensors: &Named, metadata: &Metadata, most: usize) -> Result<()> {
    try_write(folder, &partition(tensors, most), metadata).map_err(|cause| cannot_write(folder, cause))
}

fn try_write(folder: &Path, shards: &[&Named], metadata: &Metadata) -> Result<(), Cause> {
    let folders = Folders::for_saving_to(folder)?;
    let (mut save, first) = Save::begin(&folders, shards.len())?;
    let mut first = Some(first);
    for (name, shard) in save.names.clone().iter().zip(shards) {
        let file = first.take().map_or_else(|| save.create(name), Ok).map_err(|cause| explained(name, cause))?;
        atomic::fill(&file, |out| safetensors::write(out, shard, metadata)).map_err(|cause| explained(name, cause))?;
    }
    let access = atomic::access_to(&folders.home.join(INDEX)).map_err(|cause| explained(INDEX, cause))?;
    let index = Temporary::create_in(&folders.home, Purpose::Replacement, access.as_ref())?;
    atomic::fill(&index.file, |out| write_index(out, &save.names, shards))?;
    save.commit(index)
}

/// Where a save goes.
struct Folders {
    /// Where the index and the shards really are.
    home: PathBuf,
    /// The folder that was asked for, if its index is a link to that of `home`. Readers look for the shards beside the
    /// link, so each gets a link here too.
    mirror: Option<PathBuf>,
}

impl Folders {
    fn for_saving_to(folder: &Path) -> Result<Folders, Cause> {
        // Without a slash at its end, which would hide that it is a link.
        fs::create_dir_all(links::destination(folder.components().as_path())?)?;
        let index = links::destination(&folder.join(INDEX))?;
        require!(
            index.ends_with(INDEX),
            "its index is a link to {}, and shards are saved only with an index called {INDEX}. Remove the link",
            index.display()
        );
        fs::create_dir_all(atomic::folder_of(&index))?;
        let (home, asked) = (fs::canonicalize(atomic::folder_of(&index))?, fs::canonicalize(folder.join("."))?);
        Ok(Folders { mirror: (asked != home).then_some(asked), home })
    }

    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.home].into_iter().chain(&self.mirror)
    }

    /// Locks them in an order that every save shares, so that no two wait for each other.
    fn lock(&self) -> Result<Vec<FolderLock>, Cause> {
        let in_order: BTreeSet<_> = inserted(self.all());
        let locks = in_order.into_iter().map(|folder| FolderLock::wait_for(folder)).collect::<io::Result<_>>()?;
        let is_hidden = self.all().any(|folder| folder.join(WHOLE).symlink_metadata().is_ok());
        require!(!is_hidden, "it holds {WHOLE}, which readers would take instead of the shards");
        Ok(locks)
    }

    /// Clears away dead saves, and gives the names that an index or a save still refers to.
    fn clear(&self, locks: &[FolderLock]) -> io::Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for folder in self.all() {
            let listing = Listing::of(folder)?;
            listing.clear(locks.first());
            names.extend(listing.journals.iter().flat_map(|path| journal::names_in(path).unwrap_or_default()));
            names.extend(Index::shards_in(folder).unwrap_or_default());
        }
        Ok(names)
    }

    /// What every old shard allows, since a tensor may move from any of them to any new one.
    fn shard_access(&self) -> Option<Access> {
        let access_to = |name: &str| atomic::access_to(&self.all().last()?.join(name)).ok()?;
        let shards = Index::shards_in(&self.home).unwrap_or_default();
        shards.iter().filter_map(|name| access_to(name)).reduce(Access::narrowed_by).or_else(|| access_to(INDEX))
    }
}

/// A save whose shards have their names. If it is dropped, they are deleted.
struct Save<'a> {
    folders: &'a Folders,
    names: Vec<String>,
    access: Option<Access>,
    /// One for each folder.
    journals: Vec<Journal>,
}

impl<'a> Save<'a> {
    /// Chooses the names, and makes the first shard's file. Only one save can do that, even where locks fail.
    fn begin(folders: &'a Folders, count: usize) -> Result<(Save<'a>, File), Cause> {
        let locks = folders.lock()?;
        let (taken, access) = (folders.clear(&locks)?, folders.shard_access());
        let is_free = |name: &String| {
            !taken.contains(name) && folders.all().all(|folder| folder.join(name).symlink_metadata().is_err())
        };
        for attempt in 0.. {
            let names: Vec<String> = (1..=count).map(|part| shard_name(part, count, attempt)).collect();
            if names.iter().all(is_free) {
                let journals = folders.all().map(|folder| Journal::begin(folder, &names)).collect::<Result<_, _>>()?;
                let mut save = Save { folders, names, access: access.clone(), journals };
                match save.create(&shard_name(1, count, attempt)) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    first => return Ok((save, first?)),
                }
            }
        }
        unreachable!("a folder holds finitely many files")
    }

    fn create(&mut self, name: &str) -> io::Result<File> {
        let file = self.journals[0].create(name, |path| access::create_new(path, self.access.as_ref()))?;
        if let Some(mirror) = self.journals.get_mut(1) {
            mirror.create(name, |link| links::create(link, &self.folders.home.join(name)))?;
        }
        Ok(file)
    }

    fn commit(mut self, index: Temporary) -> Result<(), Cause> {
        let folders = self.folders;
        folders.all().for_each(|folder| atomic::sync_names(folder));
        let locks = folders.lock()?;
        let replaced = self.journals.iter().map(Journal::add_replaced).collect::<Result<Vec<_>, _>>()?;
        for name in &self.names {
            require!(folders.home.join(name).exists(), "{name} was deleted during the save");
        }
        index.rename_to(&folders.home.join(INDEX))?;
        for (journal, replaced) in self.journals.iter_mut().zip(replaced) {
            journal.unwanted = replaced.into_iter().filter(|name| !self.names.contains(name)).collect();
        }
        atomic::sync_names(&folders.home);
        drop(self);
        // A dead save's shards have had to wait if the old index was unreadable.
        let _ = folders.clear(&locks);
        Ok(())
    }
}

fn write_index(out: &mut dyn Write, names: &[String], shards: &[&Named]) -> Result<(), Cause> {
    let tensors = || shards.iter().copied().flatten();
    memory::require_room_for_header(tensors().map(|(name, _)| name.len()).sum(), 2 * tensors().count())?;
    let entries = names.iter().zip(shards).flat_map(|(file, shard)| shard.iter().map(move |(name, _)| (name, file)));
    let weight_map: BTreeMap<_, _> = inserted(entries);
    let total_size: usize = tensors().map(|(_, tensor)| tensor.byte_len()).sum();
    let index = serde_json::json!({ "metadata": { "total_size": total_size }, "weight_map": weight_map });
    Ok(writeln!(out, "{index:#}")?)
}
