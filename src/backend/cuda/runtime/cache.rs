//! Compiled kernels on disk. Whatever goes wrong here costs a compilation and nothing else.
//!
//! A file is the text that identifies the compilation, the cubin, and the cubin's CRC-32. The text is compared in full,
//! so two kernels whose names collide only evict each other.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::PathBuf,
    process,
    sync::atomic::{AtomicU64, Ordering},
};

pub(super) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// In `DIMWISE_CUDA_CACHE`, or nowhere if that is empty, or else in the user's cache folder.
    pub fn from_environment() -> Cache {
        let named = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        if env::var_os("DIMWISE_CUDA_CACHE").is_some() {
            return Cache { folder: named("DIMWISE_CUDA_CACHE") };
        }
        let caches = named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA"));
        let caches = caches.or_else(|| Some(named("HOME")?.join(".cache")));
        Cache { folder: caches.map(|caches| caches.join("dimwise").join("cuda")) }
    }

    fn path(&self, identity: &str) -> Option<PathBuf> {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Some(self.folder.as_ref()?.join(format!("{:016x}.kernel", hasher.finish())))
    }

    pub fn read(&self, identity: &str) -> Option<Vec<u8>> {
        let file = fs::read(self.path(identity)?).ok()?;
        let (cubin, sum) = file.strip_prefix(identity.as_bytes())?.split_last_chunk()?;
        (!cubin.is_empty() && *sum == checksum(cubin)).then(|| cubin.to_vec())
    }

    /// Other processes see the whole file or none of it.
    pub fn write(&self, identity: &str, cubin: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let (Some(folder), Some(path)) = (&self.folder, self.path(identity)) else { return Ok(()) };
        fs::create_dir_all(folder)?;
        let draft = path.with_extension(format!("{}-{}.draft", process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
        let written = fs::write(&draft, [identity.as_bytes(), cubin, &checksum(cubin)].concat());
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_for_the_same_source_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().join("new")) };
        cache.write("source", b"machine code").unwrap();
        assert_eq!(cache.read("source").unwrap(), b"machine code");

        let path = cache.path("source").unwrap();
        fs::copy(&path, cache.path("other").unwrap()).unwrap();
        assert_eq!(cache.read("other"), None);

        let whole = fs::read(&path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&whole[..position], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.read("source"), None);
            }
        }
    }
}
