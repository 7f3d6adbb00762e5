//! Files: what is read and written, what is refused, and what an interrupted save leaves.

#[cfg(unix)]
mod atomic;
mod bad_files;
mod checkpoints;
#[cfg(unix)]
mod child;
mod fixtures;
mod formats;
mod gguf;
mod ggufs;
#[cfg(unix)]
mod links;
#[cfg(target_os = "linux")]
mod memory;
mod modules;
mod overwritten;
mod pickles;
mod quantizing;
#[cfg(unix)]
mod rivals;
mod rules;
mod shards;
mod stored;
mod torch;
mod trainable;

use dimwise::io::{Weights, Writer};
use dimwise::prelude::*;
use std::{fmt::Debug, fs, path::Path};

/// Asserts that `outcome` is an error whose message holds each of `parts`.
#[track_caller]
fn assert_says<T: Debug>(outcome: dimwise::Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

/// Four tensors that hold nothing but `value`. With [`SHARD_BYTES`], each is a shard.
fn model_of(value: i64) -> Writer {
    let values = Int::full((Dyn(SHARD_BYTES / 8),), value, &Cpu);
    ["a", "b", "c", "d"].into_iter().fold(Writer::new(), |writer, name| writer.tensor(name, &values))
}

const SHARD_BYTES: usize = 256;
const INDEX: &str = "model.safetensors.index.json";

/// The value of the [`model_of`] that is at `path`, once it is seen to be whole.
#[track_caller]
fn value_at(path: impl AsRef<Path>) -> i64 {
    let weights = Weights::open(path).unwrap();
    let values = ["a", "b", "c", "d"].map(|name| weights.get_dyn(name).unwrap().to_vec::<i64>().unwrap()).concat();
    assert!(values.iter().all(|&value| value == values[0]), "{values:?}");
    values[0]
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
