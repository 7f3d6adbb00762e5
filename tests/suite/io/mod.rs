//! Files: what is read and written, what is refused, and what an interrupted save leaves.

#[cfg(unix)]
mod atomic;
mod bad_files;
mod checkpoints;
mod fixtures;
mod formats;
mod modules;
mod shards;
mod stored;

use std::{fmt::Debug, fs, path::Path};

/// Asserts that `outcome` is an error whose message holds each of `parts`.
#[track_caller]
fn assert_says<T: Debug>(outcome: dimwise::Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
