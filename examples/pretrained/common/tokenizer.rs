//! Reading a tokenizer, for the examples that take text.

use crate::common::{Repository, read_text};
use anyhow::{Context, Error, Result};
use tokenizers::Tokenizer;

/// The model's tokenizer, without whatever padding and truncation it was saved with.
pub fn load(repository: &Repository) -> Result<Tokenizer> {
    let path = repository.file("tokenizer.json")?;
    let parsed = read_text(&path)?.parse::<Tokenizer>().map_err(Error::from_boxed);
    let mut tokenizer = parsed.with_context(|| format!("cannot read {}", path.display()))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}
