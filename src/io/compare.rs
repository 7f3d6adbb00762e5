//! Telling whether two stored tensors are copies.

use super::stored::StoredTensor;
use super::{Weights, memory};
use crate::Result;
use rawzip::ReaderAt;

const BYTES_AT_A_TIME: usize = 1 << 20;

impl Weights {
    /// Whether two tensors have the same shape and values, as the copies of a tied weight do.
    ///
    /// Two of one type in a safetensors or GGUF file are compared as bytes, a part at a time. Any others are read whole.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// let table = tensor![1.0, 2.0];
    /// Writer::new().tensor("table", &table).tensor("head", &table).tensor("other", &-&table).save_safetensors(&path)?;
    /// let weights = Weights::open(&path)?;
    /// assert!(weights.are_equal("table", "head")? && !weights.are_equal("table", "other")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Weights::get_dyn`].
    pub fn are_equal(&self, one: &str, other: &str) -> Result<bool> {
        let (first, second) = (self.stored(one)?, self.stored(other)?);
        let places = first.row_major_bytes().zip(second.row_major_bytes());
        let Some((here, there)) = places.filter(|_| first.encoding == second.encoding) else {
            return self.get_dyn(one)?.equal(&self.get_dyn(other)?)?.item();
        };
        for done in (0..here.len()).step_by(BYTES_AT_A_TIME) {
            let part = |name: &str, stored: &StoredTensor, start: usize| {
                let read = stored.file.read(|source| {
                    let mut bytes = memory::zeroed(BYTES_AT_A_TIME.min(here.len() - done))?;
                    source.read_exact_at(&mut bytes, (start + done) as u64)?;
                    Ok(bytes)
                });
                read.map_err(|cause| stored.error(name, cause))
            };
            if part(one, first, here.start)? != part(other, second, there.start)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
