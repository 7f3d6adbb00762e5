//! The files that a save has while it runs. Each is locked, so that another save can tell when its owner is dead.

use super::access::{self, Access};
use super::lock;
use std::{
    fs::{self, File, TryLockError},
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    process,
    sync::LazyLock,
    time::Duration,
};

const START: &str = ".dimwise-";

/// How long a file must lie untouched for its owner to count as dead, where its lock cannot show that.
const MOST_IDLE: Duration = Duration::from_secs(60 * 60);

/// Names the running kernel, if it has a name. The file systems of some clusters keep each machine's locks apart.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    id.chars().filter(char::is_ascii_hexdigit).take(12).collect()
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::io) enum Purpose {
    /// It is to take another file's name.
    Replacement,
    /// It lists shards.
    Journal,
}

impl Purpose {
    /// What a file is for, if it is named as a [`Temporary`] is.
    pub fn of(path: &Path) -> Option<Purpose> {
        parse_name(path).map(|(purpose, _)| purpose)
    }

    fn extension(self) -> &'static str {
        match self {
            Purpose::Replacement => "tmp",
            Purpose::Journal => "journal",
        }
    }
}

/// The purpose and the machine in `.dimwise-PROCESS-NUMBER[-MACHINE].EXTENSION`.
fn parse_name(path: &Path) -> Option<(Purpose, &str)> {
    let (fields, extension) = path.file_name()?.to_str()?.strip_prefix(START)?.split_once('.')?;
    let purpose = [Purpose::Replacement, Purpose::Journal].into_iter().find(|known| known.extension() == extension)?;
    let mut fields = fields.splitn(3, '-');
    let mut number = || fields.next()?.parse::<u64>().ok();
    number().and(number())?;
    let machine = fields.next().unwrap_or_default();
    machine.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some((purpose, machine))
}

/// A file that is removed unless it gets renamed. No name is ever used twice.
pub(in crate::io) struct Temporary {
    pub file: File,
    path: PathBuf,
}

impl Temporary {
    pub fn create_in(folder: &Path, purpose: Purpose, access: Option<&Access>) -> io::Result<Temporary> {
        loop {
            let fields = format!("{}-{}-{}", process::id(), RandomState::new().hash_one(()), *MACHINE);
            let path = folder.join(format!("{START}{}.{}", fields.trim_end_matches('-'), purpose.extension()));
            let temporary = Temporary { file: access::create_new(&path, access)?, path };
            lock::wait_for(&temporary.file);
            // Until it was locked, another save could take it for abandoned.
            if temporary.path.try_exists()? {
                return Ok(temporary);
            }
        }
    }

    pub fn rename_to(self, path: &Path) -> io::Result<()> {
        fs::rename(&self.path, path)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Removes a [`Temporary`] whose owner is dead, unless `wind_up` fails.
pub(in crate::io) fn remove_if_abandoned(path: &Path, wind_up: impl FnOnce() -> Option<()>) {
    let is_local = parse_name(path).is_some_and(|(_, machine)| machine.is_empty() || machine == *MACHINE);
    let idle = || fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
    // The lock is held until the file is gone, so an owner that has yet to take it finds out.
    let file = File::open(path);
    let is_abandoned = match file.as_ref().map(File::try_lock_shared) {
        Ok(Err(TryLockError::WouldBlock)) => false,
        Ok(Ok(())) if is_local => true,
        _ => idle().is_some_and(|idle| idle > MOST_IDLE),
    };
    if is_abandoned && wind_up().is_some() {
        let _ = fs::remove_file(path);
    }
}
