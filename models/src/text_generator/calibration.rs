//! Measuring on a text which columns of a model's weights matter.

use super::TextGenerator;
use crate::Mix;
use crate::axes::{Batch, Seq};
use crate::error::ensure;
use dimwise::nn::mean_square_inputs;
use dimwise::{Result, prelude::*};

/// The most tokens that are read at a time. Their logits are all in memory at once.
const WINDOW: usize = 256;

impl<Dev: Device> TextGenerator<Dev> {
    /// Runs `text` through the model, and gives a mix that spares the columns in which the layers' inputs are largest.
    ///
    /// The schemes, and so the bytes and the speed, stay the same. A few hundred words are enough. The model is not changed,
    /// and may itself be [`Mix::Q8`] to save memory. The [guide](crate::guide::quantizing) has an example.
    ///
    /// # Errors
    /// If the text is empty, or the tokenizer or the model fails on it.
    #[doc(alias = "imatrix")]
    pub fn calibrate(&self, mix: Mix, text: &str) -> Result<Mix> {
        let (model, tokenizer) = (&self.model, &self.tokenizer);
        let ids = tokenizer.encode_plain(text)?;
        ensure!(!ids.is_empty(), Value, "there is no text to calibrate on");
        // Each window starts as a prompt does, since models treat their first token apart.
        let start = tokenizer.encode("")?.ids;
        let room = WINDOW.min(model.longest_context()).saturating_sub(start.len()).max(1);
        let read = |window: &[u32]| {
            let ids = Vec::from_iter(start.iter().chain(window).map(|&id| i64::from(id)));
            let dims = (Batch(1), Seq(ids.len()));
            model.logits(&Idx::from_vec(ids, dims, &self.device)?, None)?.eval()
        };
        Ok(mix.with_importance(mean_square_inputs(model, || no_grad(|| ids.chunks(room).try_for_each(read)))?))
    }
}
