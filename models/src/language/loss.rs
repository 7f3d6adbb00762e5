//! The loss of predicting each token from those before it.

use super::{Body, LanguageModel, step::Layout};
use crate::axes::{Batch, Padding, Seq, Tokens};
use crate::error::ensure;
use dimwise::{Result, prelude::*};

dims! { Prediction: Items }

#[checked]
impl<Dev: Device> LanguageModel<Dev> {
    /// The mean cross-entropy of predicting each real token, but for the first of its row, from those before it.
    ///
    /// A mixture of experts adds its balancing loss if the config's `output_router_logits` is true.
    ///
    /// # Errors
    /// As for [`Self::features`], and if there is no token to predict.
    pub fn loss(&self, tokens: &Tokens<Dev>, padding: Option<&Padding<Seq, Dev>>) -> Result<Tensor<Float, (), Dev>> {
        self.loss_of(tokens, &Layout::of(tokens, padding)?, &Layout::unpadded(tokens.axis(Batch)))
    }

    /// As [`Self::loss`], where the `ignored` tokens, such as those of a prompt, are read but not predicted.
    ///
    /// # Errors
    /// As for [`Self::loss`], and if `ignored` has another shape than the tokens.
    pub fn loss_ignoring(
        &self,
        tokens: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
        ignored: &Hide<Tensor<Bool, (Batch, Seq), Dev>>,
    ) -> Result<Tensor<Float, (), Dev>> {
        self.loss_of(tokens, &Layout::of(tokens, padding)?, &Layout::of(tokens, Some(ignored))?)
    }

    fn loss_of(&self, tokens: &Tokens<Dev>, read: &Layout, wanted: &Layout) -> Result<Tensor<Float, (), Dev>> {
        let step = &mut read.step(0, tokens, self.longest_context())?;
        let (width, mut real, mut sources, mut targets) = (tokens.size(Seq), Vec::new(), Vec::new(), Vec::new());
        for row in 0..tokens.size(Batch) {
            let mut previous = None;
            for column in (0..width).filter(|&column| read.is_real(row, column)) {
                let place = (row * width + column) as i64;
                if let Some(source) = previous.replace(place).filter(|_| wanted.is_real(row, column)) {
                    sources.push(source);
                    targets.push(place);
                }
                real.push(place);
            }
        }
        ensure!(
            !targets.is_empty(),
            Value,
            "there is no token to predict: each is padding, ignored, or the first of its row"
        );
        let picks = |places: Vec<i64>| {
            let count = Prediction(places.len());
            Idx::<Prod<Batch, Seq>>::from_vec(places, (count,), &tokens.device())
        };

        let balancing = match &self.body {
            Body::Llama(body) => body.balancing_weight,
            Body::Gpt2(_) => None,
        };
        step.routings = balancing.map(|_| Vec::new());
        // The logits are the largest tensor by far, so only those that count are made.
        let features = self.forward(tokens, step, &mut [])?.flatten((Batch, Seq));
        let logits = self.scores(&features.index_select(Axis::<0>, &picks(sources)?)?);
        let loss = cross_entropy(&logits, &tokens.take(&picks(targets)?)?, Last)?;
        match step.routings.take().zip(balancing) {
            Some((routings, weight)) => Ok(loss + super::llama::imbalance(&routings, &picks(real)?)? * weight),
            None => Ok(loss),
        }
    }
}
