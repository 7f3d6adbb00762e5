//! The weights that training starts from.

use dimwise::nn::{Dropout, Embedding, Linear, Param};
use dimwise::prelude::*;

/// Makes layers whose weights are normal, and whose biases are zero.
pub(super) struct Fresh<'a, Dev> {
    pub deviation: f64,
    pub rng: &'a mut Rng,
    pub device: &'a Dev,
}

impl<Dev: Device> Fresh<'_, Dev> {
    pub fn weight<Out: Dim, In: Dim>(&mut self, outputs: Out, inputs: In) -> Param<(Out, In), Dev> {
        Param::new(Float::normal((outputs, inputs), 0.0, self.deviation, self.rng, self.device))
    }

    pub fn linear<In: Dim, Out: Dim>(&mut self, inputs: In, outputs: Out, has_bias: bool) -> Linear<In, Out, Dev> {
        let bias = has_bias.then(|| Param::new(Float::zeros((outputs,), self.device)));
        Linear::from_parts(self.weight(outputs, inputs), bias)
    }

    /// The row of `padding` starts as zeros, and looking it up does not train it.
    pub fn embedding<Id: Dim, Out: Dim>(
        &mut self,
        ids: Id,
        features: Out,
        padding: Option<usize>,
    ) -> Embedding<Id, Out, Dev> {
        let options = padding.map_or(EmbeddingOptions::new(), |id| EmbeddingOptions::new().padding_idx(id));
        let mut table: Embedding<Id, Out, Dev> = Embedding::new_with(ids, features, options, self.rng, self.device);
        table.weight = Param::new(table.weight.detach() * self.deviation);
        table
    }

    pub fn dropout(&mut self, probability: f64) -> Dropout {
        Dropout::new(probability, self.rng)
    }

    /// Draws from the same generator, with a deviation that is `share` of this one's.
    pub fn scaled(&mut self, share: f64) -> Fresh<'_, Dev> {
        Fresh { deviation: self.deviation * share, rng: self.rng, device: self.device }
    }
}
