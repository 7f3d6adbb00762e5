//! Files from the Hugging Face Hub.

use crate::error::Context;
use dimwise::Result;
use hf_hub::{HFClientSync, HFError};
use std::path::PathBuf;

/// The file `name` of the model `id` in the cache, if the model has one.
pub(crate) fn fetch(id: &str, name: &str) -> Result<Option<PathBuf>> {
    let (owner, model) = hf_hub::split_id(id);
    let client = HFClientSync::new().context("cannot reach the Hugging Face Hub")?;
    match client.model(owner, model).download_file().filename(name).send() {
        Err(HFError::EntryNotFound { .. }) => Ok(None),
        outcome => outcome.map(Some).context(format_args!("cannot download {name} of {id}")),
    }
}
