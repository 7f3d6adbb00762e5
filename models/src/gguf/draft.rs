//! A GGUF file on its way to the disk.

use dimwise::io::{Writer, gguf::Value};
use dimwise::{Error, Result};
use std::{mem, path::Path};

/// Gathers metadata and tensors. llama.cpp takes each key in one type only, so sizes are u32 and numbers f32.
#[derive(Default)]
pub(crate) struct Draft {
    writer: Writer,
    /// What each key is put under.
    section: &'static str,
}

impl Draft {
    /// Writes what `fill` gathers. If that fails, nothing is written.
    pub fn save(path: &Path, fill: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let mut draft = Draft::default();
        let named = |cause: Error| Error::new(cause.kind(), format!("cannot write {}: {cause}", path.display()));
        fill(&mut draft).map_err(named)?;
        draft.writer.save_gguf(path)
    }

    /// The keys that follow start with `SECTION.`.
    pub fn section(&mut self, section: &'static str) -> &mut Draft {
        self.section = section;
        self
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Draft {
        let key = format!("{}.{key}", self.section);
        self.add(|writer| writer.gguf_metadata(key, value))
    }

    pub fn size(&mut self, key: &str, size: usize) -> &mut Draft {
        self.set(key, u32::try_from(size).unwrap_or(u32::MAX))
    }

    pub fn number(&mut self, key: &str, number: f64) -> &mut Draft {
        self.set(key, number as f32)
    }

    pub fn add(&mut self, add: impl FnOnce(Writer) -> Writer) -> &mut Draft {
        self.writer = add(mem::take(&mut self.writer));
        self
    }
}
