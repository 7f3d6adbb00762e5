//! Telling what a file is from its first bytes, whatever it is called.

use super::error::{Cause, refuse, require};
use super::file::{self, OpenFile};
use super::{gguf, json, npy, safetensors};
use rawzip::FileReader;
use std::{fmt, ops::Range};

/// Enough of a file to tell what it is.
const START_BYTES: usize = 1024;
const TAR_MAGIC: Range<usize> = 257..262;
const BEFORE_GGUF: [&[u8]; 4] = [b"lmgg", b"fmgg", b"tjgg", b"algg"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Safetensors,
    Gguf,
    Json,
    Npy,
    Zip,
    Pickle,
}

impl Format {
    /// The format, or `None` if it is unknown. What people often have in place of their weights is refused by name.
    pub fn of(file: &OpenFile, bytes: &FileReader) -> Result<Option<Format>, Cause> {
        let bytes = &file::bytes_in(bytes, 0..file.len.min(START_BYTES))?[..];
        // This comes first: a safetensors file starts with a length, whose first bytes can be any of the others'.
        if safetensors::starts_with_header_length(bytes) {
            return Ok(Some(Format::Safetensors));
        }
        let start = json::decode(bytes);
        Ok(match (bytes, start.trim_start()) {
            _ if bytes.starts_with(npy::MAGIC) => Some(Format::Npy),
            ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], _) => Some(Format::Zip),
            ([0x80, 2..=5, ..], _) => Some(Format::Pickle),
            _ if bytes.get(TAR_MAGIC) == Some(b"ustar") => {
                refuse!("it is a tar archive. Unpack it, or if it is from PyTorch 0.1, save it again with a later one")
            }
            ([0x1f, 0x8b, 8, ..], _) => refuse!("it is compressed with gzip. Unpack it first"),
            _ if bytes.starts_with(gguf::MAGIC) => Some(Format::Gguf),
            _ if BEFORE_GGUF.iter().any(|magic| bytes.starts_with(magic)) => {
                refuse!("it is in one of GGML's formats from before GGUF. Convert the model again, to GGUF")
            }
            ([0x89, b'H', b'D', b'F', ..], _) => refuse!("it is an HDF5 file, which dimwise does not read"),
            (_, text) if text.starts_with("version https://git-lfs") => {
                refuse!("it is a git-lfs pointer, not the file that it stands for. Fetch that with `git lfs pull`")
            }
            (_, text) if text.starts_with('<') && !text.contains('\0') => {
                refuse!("it is an HTML or XML page. A download probably got an error or a login page instead")
            }
            (_, text) if text.starts_with('{') && !text.contains('\0') => Some(Format::Json),
            _ => None,
        })
    }

    /// Refuses a file that is known to be something else.
    pub fn require(self, file: &OpenFile, bytes: &FileReader) -> Result<(), Cause> {
        let found = Format::of(file, bytes)?.unwrap_or(self);
        require!(found == self, "it is {found}, not {self}");
        Ok(())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Safetensors => "a safetensors file",
            Format::Gguf => "a GGUF file",
            Format::Json => "a JSON file",
            Format::Npy => "an npy file",
            Format::Zip => "an npz or other zip archive",
            Format::Pickle => "a Python pickle",
        })
    }
}
