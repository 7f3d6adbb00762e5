//! The versions of the layouts that are built on safetensors.

use super::error::{Cause, quoted, refuse};
use super::stored::Metadata;

/// A layout, whose version is an entry of the metadata.
pub(super) struct Versioned {
    pub key: &'static str,
    pub newest: u64,
    /// What a message says of a file before "format version 2".
    pub described_as: &'static str,
}

impl Versioned {
    /// Whether the file has this layout. It is an error if it has a version that cannot be read.
    pub fn is_in(&self, metadata: &Metadata) -> Result<bool, Cause> {
        let Versioned { key, newest, described_as } = *self;
        let Some(text) = metadata.get(key) else { return Ok(false) };
        match text.parse::<u64>() {
            Ok(newer) if newer > newest => refuse!(
                "it is {described_as} format version {newer}, and the newest that this dimwise reads is {newest}. \
                 Upgrade dimwise"
            ),
            Ok(1..) => Ok(true),
            _ => refuse!("its `{key}` is {}, which is not a format version", quoted(text)),
        }
    }
}
