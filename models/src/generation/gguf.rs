//! The defaults for sampling that a GGUF file may have.

use super::{Generation, Sampling};
use crate::gguf::{Draft, Gguf};
use dimwise::Result;

const SECTION: &str = "general.sampling";

impl Generation {
    pub(super) fn from_gguf(file: &Gguf) -> Result<Generation> {
        let settings = file.settings(SECTION);
        // Converters copy these from generation_config.json, so one that is left out has transformers' default.
        let sampling = Sampling {
            temperature: settings.get("temp", 1.0_f64)?.max(0.0),
            top_k: settings.get("top_k", 50_i64)?.try_into().unwrap_or(0),
            top_p: settings.probability("top_p", 1.0)?,
            min_p: settings.probability("min_p", 0.0)?,
            seed: None,
        };
        let is_sampling = ["temp", "top_k", "top_p", "min_p"].iter().any(|key| settings.raw(key).is_some());
        let repetition_penalty = settings.positive("penalty_repeat", 1.0)?;
        if repetition_penalty != 1.0 {
            settings.only("penalty_last_n", -1)?;
        }
        settings.only("sequence", ())?;
        settings.only("mirostat", 0)?;
        settings.only("xtc_probability", 0)?;
        Ok(Generation {
            sampling: is_sampling.then_some(sampling),
            repetition_penalty,
            ..Generation::with_tokens_of(file)?
        })
    }

    pub(crate) fn write_sampling(&self, draft: &mut Draft) -> Result<()> {
        self.check()?;
        draft.section(SECTION);
        if let Some(Sampling { temperature, top_k, top_p, min_p, .. }) = self.sampling {
            draft.number("temp", temperature).set("top_k", i32::try_from(top_k).unwrap_or(0));
            draft.number("top_p", top_p).number("min_p", min_p);
        }
        if self.repetition_penalty != 1.0 {
            draft.number("penalty_repeat", self.repetition_penalty);
        }
        Ok(())
    }
}
