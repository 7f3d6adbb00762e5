//! A model's files, from a folder and from a stand-in for the Hub.

mod folders;
mod gguf;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "hub")]
mod server;
#[cfg(feature = "text")]
mod texts;

use dimwise::{io::Writer, prelude::*};
use dimwise_models::Repository;
use std::{fmt::Debug, fs};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[track_caller]
fn assert_says<T: Debug>(outcome: dimwise::Result<T>, part: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}

/// A safetensors file of one number.
fn safetensors(name: &str, value: u8) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (path, tensor) = (folder.path().join("file"), DynTensor::from_slice(&[value], &[], &Cpu).unwrap());
    Writer::new().tensor(name, &tensor).save_safetensors(&path).unwrap();
    fs::read(path).unwrap()
}

/// The same in the older format of `torch.save`.
fn torch_file(name: &str, value: u8) -> Vec<u8> {
    let start = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}.}U";
    let tensor = b"ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nByteStorage\nU\x010U\x03cpuK\x01NtQK\0))tRs.";
    [start, &[name.len() as u8][..], name.as_bytes(), tensor, b"]U\x010a.", &1_u64.to_le_bytes(), &[value]].concat()
}

/// The number in each tensor, in the order of their names.
fn numbers(repository: &Repository) -> dimwise::Result<Vec<u8>> {
    let weights = repository.weights()?;
    weights.names().map(|name| weights.get_dyn(name)?.item()).collect()
}
