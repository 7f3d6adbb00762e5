//! GPT-2: learned positions, layer norms, and one projection for the queries, keys and values.

mod config;
mod gguf;

pub(super) use config::Gpt2Config;

use super::attend::{Attend, LayerCache};
use super::step::{Position, Step};
use super::{Features, fresh::Fresh};
use crate::axes::{Head, HeadDim, Hidden, Inner, KvHead, Tokens, Vocab};
use crate::encoder::widened;
use dimwise::nn::{Activation, Dropout, Embedding, KeysAndValues, LayerNorm, Linear};
use dimwise::{Result, prelude::*};

#[derive(Clone, Debug, Module)]
pub(super) struct Gpt2<Dev: Device> {
    pub wte: Embedding<Vocab, Hidden, Dev>,
    wpe: Embedding<Position, Hidden, Dev>,
    drop: Dropout,
    #[module(name = "h")]
    layers: Vec<Layer<Dev>>,
    ln_f: LayerNorm<Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Gpt2<Dev> {
    pub fn new(config: &Gpt2Config, fresh: &mut Fresh<'_, Dev>) -> Self {
        Gpt2 {
            wte: fresh.embedding(config.vocab, config.hidden, None),
            wpe: fresh.embedding(config.positions, config.hidden, None),
            drop: fresh.dropout(config.embedding_dropout),
            layers: (0..config.layers).map(|layer| Layer::new(config, layer, fresh)).collect(),
            ln_f: LayerNorm::new(config.hidden, fresh.device).eps(config.norm_eps),
        }
    }

    pub fn forward(
        &self,
        tokens: &Tokens<Dev>,
        step: &mut Step<Dev>,
        caches: &mut [LayerCache<Dev>],
    ) -> Result<Features<Dev>> {
        let x = self.drop.forward(&(widened(&self.wte.forward(tokens)?) + self.wpe.forward(&step.positions)?));
        let mut caches = caches.iter_mut();
        Ok(self.ln_f.forward(&self.layers.iter().fold(x, |x, layer| layer.forward(x, &*step, caches.next()))))
    }
}

#[derive(Clone, Debug, Module)]
struct Layer<Dev: Device> {
    ln_1: LayerNorm<Hidden, Dev>,
    #[module(name = "attn.c_attn")]
    qkv: Linear<Hidden, Prod<Const<3>, Prod<Head, HeadDim>>, Dev>,
    #[module(name = "attn")]
    attend: Attend,
    #[module(name = "attn.c_proj")]
    merge: Linear<Prod<Head, HeadDim>, Hidden, Dev>,
    ln_2: LayerNorm<Hidden, Dev>,
    #[module(name = "mlp.c_fc")]
    up: Linear<Hidden, Inner, Dev>,
    activation: Activation,
    #[module(name = "mlp.c_proj")]
    down: Linear<Inner, Hidden, Dev>,
    dropout: Dropout,
}

#[checked]
impl<Dev: Device> Layer<Dev> {
    fn new(config: &Gpt2Config, layer: usize, fresh: &mut Fresh<'_, Dev>) -> Self {
        let &Gpt2Config { hidden, heads, inner, norm_eps, .. } = config;
        // Each layer adds two branches to one sum, whose variance should not grow with the depth.
        let share = (2.0 * config.layers as f64).sqrt().recip();
        let dropout = fresh.dropout(config.attention_dropout);
        Layer {
            ln_1: LayerNorm::new(hidden, fresh.device).eps(norm_eps),
            qkv: fresh.linear(hidden, Prod(Const::<3>, heads), true),
            attend: Attend { scale: config.score_scale(layer), window: None, score_cap: None, dropout },
            merge: fresh.scaled(share).linear(heads, hidden, true),
            ln_2: LayerNorm::new(hidden, fresh.device).eps(norm_eps),
            up: fresh.linear(hidden, inner, true),
            activation: config.activation,
            down: fresh.scaled(share).linear(inner, hidden, true),
            dropout: fresh.dropout(config.branch_dropout),
        }
    }

    fn forward(&self, x: Features<Dev>, step: &Step<Dev>, cache: Option<&mut LayerCache<Dev>>) -> Features<Dev> {
        let (queries, keys, values) = self.qkv.forward(&self.ln_1.forward(&x)).split_qkv();
        let own = KeysAndValues { keys: keys.with_axis(Head, KvHead), values: values.with_axis(Head, KvHead) };
        let x = self.dropout.forward(&self.merge.forward(&self.attend.forward(&queries, own, step, cache))) + x;
        let inner = self.activation.forward(&self.up.forward(&self.ln_2.forward(&x)));
        self.dropout.forward(&self.down.forward(&inner)) + x
    }
}
