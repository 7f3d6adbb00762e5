//! Texts as training data.

use crate::repository::read_text;
use dimwise::Result;
use std::path::Path;

/// The lines of a text file that are not blank. It may be UTF-8, or UTF-16 with a byte order mark.
///
/// # Errors
/// If it cannot be read, or is in another encoding.
pub fn read_lines(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let text = read_text(path.as_ref())?;
    Ok(text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
}

#[cfg(feature = "text")]
mod tokenized {
    use crate::axes::{Batch, Seq};
    use crate::{Encoding, TextBatch, Tokenizer, training::Loader};
    use dimwise::{Device, Result};

    impl<Dev: Device> Loader<TextBatch<Seq, Dev>> {
        /// Batches for a language model, each tokenised and padded to its longest text.
        ///
        /// Each text gets the tokenizer's end token, so that the model learns to stop. One that
        /// [`Tokenizer::truncated`] cuts short does not.
        ///
        /// # Errors
        /// As for [`Loader::new`].
        pub fn texts(texts: Vec<String>, size: Batch, tokenizer: &Tokenizer, device: &Dev) -> Result<Self> {
            let (tokenizer, device) = (tokenizer.clone(), device.clone());
            Loader::new(texts, size, move |texts, _| {
                let rows = texts.iter().map(|text| with_end(&tokenizer, text));
                tokenizer.pad(rows.collect::<Result<_>>()?, Seq, &device)
            })
        }
    }

    fn with_end(tokenizer: &Tokenizer, text: &str) -> Result<Encoding> {
        let end = tokenizer.special_id("eos_token");
        let Some((end, spelling)) = end.zip(end.and_then(|end| tokenizer.token(end))) else {
            return tokenizer.encode(text);
        };
        let mut ids = tokenizer.encode(format!("{text}{spelling}"))?.ids;
        // The text may have had one, or the tokenizer may add its own.
        while ids.len() > 2 && ids.ends_with(&[end, end]) {
            ids.pop();
        }
        Ok(ids.into())
    }
}
