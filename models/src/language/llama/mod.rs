//! Llama, and the families that differ from it in a few settings: Mistral, Mixtral, Qwen and Gemma.

mod config;
mod experts;
mod family;
mod gguf;
mod mlp;
mod rope;
mod rope_config;

pub(super) use config::LlamaConfig;
pub(super) use experts::{Routing, imbalance};
pub(super) use family::Family;

use super::attend::{Attend, LayerCache};
use super::{Features, fresh::Fresh, step::Step};
use crate::axes::{Head, HeadDim, Hidden, KvHead, Seq, Tokens, Vocab};
use crate::encoder::widened;
use config::LayerPlan;
use dimwise::nn::{Embedding, KeysAndValues, Linear, Param};
use dimwise::{Result, prelude::*};
use mlp::FeedForward;
use rope::{Rotary, Rotation};

#[derive(Clone, Debug, Module)]
pub(super) struct Llama<Dev: Device> {
    pub embed_tokens: Embedding<Vocab, Hidden, Dev>,
    embedding_scale: Option<f64>,
    layers: Vec<Layer<Dev>>,
    norm: Norm<Hidden, Dev>,
    #[module(skip)]
    rope: Rotary,
    /// That of the layers with a window, if they have their own.
    #[module(skip)]
    local_rope: Option<Rotary>,
    /// How much an uneven use of the experts adds to the loss.
    pub balancing_weight: Option<f64>,
}

#[checked]
impl<Dev: Device> Llama<Dev> {
    pub fn new(config: &LlamaConfig, fresh: &mut Fresh<'_, Dev>) -> Self {
        Llama {
            embed_tokens: fresh.embedding(config.vocab, config.hidden, config.pad_token),
            embedding_scale: config.family.is_gemma().then(|| (config.hidden.size() as f64).sqrt()),
            layers: config.layers.iter().map(|&plan| Layer::new(config, plan, fresh)).collect(),
            norm: Norm::new(config.hidden, config, fresh.device),
            rope: config.rope.clone(),
            local_rope: config.local_rope.clone(),
            balancing_weight: config.balancing_weight,
        }
    }

    pub fn forward(
        &self,
        tokens: &Tokens<Dev>,
        step: &mut Step<Dev>,
        caches: &mut [LayerCache<Dev>],
    ) -> Result<Features<Dev>> {
        let mut x = widened(&self.embed_tokens.forward(tokens)?);
        if let Some(scale) = self.embedding_scale {
            x *= scale;
        }
        let global = self.rope.at(step, x.dtype())?;
        let local = self.local_rope.as_ref().map(|rope| rope.at(step, x.dtype())).transpose()?;
        let mut caches = caches.iter_mut();
        for (depth, layer) in (1..).zip(&self.layers) {
            let rotation = layer.self_attn.attend.window.and(local.as_ref()).unwrap_or(&global);
            let only_last = step.wants_only_last && depth == self.layers.len();
            x = layer.forward(x, rotation, step, caches.next(), only_last)?;
        }
        Ok(self.norm.forward(&x))
    }
}

#[derive(Clone, Debug, Module)]
struct Layer<Dev: Device> {
    input_layernorm: Norm<Hidden, Dev>,
    self_attn: SelfAttention<Dev>,
    post_attention_layernorm: Norm<Hidden, Dev>,
    #[module(name = "")]
    feed_forward: FeedForward<Dev>,
    #[module(name = "")]
    sandwich: Option<Sandwich<Dev>>,
}

/// The further norms of a layer that has one before and after each branch.
#[derive(Clone, Debug, Module)]
struct Sandwich<Dev: Device> {
    #[module(name = "pre_feedforward_layernorm")]
    before: Norm<Hidden, Dev>,
    #[module(name = "post_feedforward_layernorm")]
    after: Norm<Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Layer<Dev> {
    fn new(config: &LlamaConfig, plan: LayerPlan, fresh: &mut Fresh<'_, Dev>) -> Self {
        let device = fresh.device;
        let norm = || Norm::new(config.hidden, config, device);
        Layer {
            input_layernorm: norm(),
            self_attn: SelfAttention::new(config, plan.window, fresh),
            post_attention_layernorm: norm(),
            feed_forward: FeedForward::new(config, plan.experts, fresh),
            sandwich: config.family.is_later_gemma().then(|| Sandwich { before: norm(), after: norm() }),
        }
    }

    fn forward(
        &self,
        x: Features<Dev>,
        rotation: &Rotation<Dev>,
        step: &mut Step<Dev>,
        cache: Option<&mut LayerCache<Dev>>,
        only_last: bool,
    ) -> Result<Features<Dev>> {
        let mixed = self.self_attn.forward(&self.input_layernorm.forward(&x), rotation, &*step, cache, only_last);
        let x = if only_last { x.narrow(Seq, -1, 1) } else { x };
        if let Some(Sandwich { before, after }) = &self.sandwich {
            let x = self.post_attention_layernorm.forward(&mixed) + x;
            Ok(after.forward(&self.feed_forward.forward(&before.forward(&x), step)?) + x)
        } else {
            let x = mixed + x;
            Ok(self.feed_forward.forward(&self.post_attention_layernorm.forward(&x), step)? + x)
        }
    }
}

#[derive(Clone, Debug, Module)]
struct SelfAttention<Dev: Device> {
    q_proj: Linear<Hidden, Prod<Head, HeadDim>, Dev>,
    k_proj: Linear<Hidden, Prod<KvHead, HeadDim>, Dev>,
    v_proj: Linear<Hidden, Prod<KvHead, HeadDim>, Dev>,
    o_proj: Linear<Prod<Head, HeadDim>, Hidden, Dev>,
    q_norm: Option<Norm<HeadDim, Dev>>,
    k_norm: Option<Norm<HeadDim, Dev>>,
    #[module(name = "")]
    attend: Attend,
}

#[checked]
impl<Dev: Device> SelfAttention<Dev> {
    fn new(config: &LlamaConfig, window: Option<usize>, fresh: &mut Fresh<'_, Dev>) -> Self {
        let &LlamaConfig { hidden, heads, kv_heads, head_dim, qkv_bias, score_scale, score_cap, .. } = config;
        let (device, dropout) = (fresh.device, fresh.dropout(config.attention_dropout));
        let head_norm = || config.family.norms_heads().then(|| Norm::new(head_dim, config, device));
        SelfAttention {
            q_proj: fresh.linear(hidden, Prod(heads, head_dim), qkv_bias),
            k_proj: fresh.linear(hidden, Prod(kv_heads, head_dim), qkv_bias),
            v_proj: fresh.linear(hidden, Prod(kv_heads, head_dim), qkv_bias),
            o_proj: fresh.linear(Prod(heads, head_dim), hidden, config.output_bias),
            q_norm: head_norm(),
            k_norm: head_norm(),
            attend: Attend { scale: score_scale, window, score_cap, dropout },
        }
    }

    fn forward(
        &self,
        x: &Features<Dev>,
        rotation: &Rotation<Dev>,
        step: &Step<Dev>,
        cache: Option<&mut LayerCache<Dev>>,
        only_last: bool,
    ) -> Features<Dev> {
        let (mut queries, mut keys) = (self.q_proj.forward(x).unflatten(Last), self.k_proj.forward(x).unflatten(Last));
        if let (Some(q_norm), Some(k_norm)) = (&self.q_norm, &self.k_norm) {
            (queries, keys) = (q_norm.forward(&queries), k_norm.forward(&keys));
        }
        let own =
            KeysAndValues { keys: rotation.turn(&keys).prime(Seq), values: self.v_proj.forward(x).split_kv_heads() };
        let queries = rotation.turn(&queries);
        let queries = if only_last { queries.narrow(Seq, -1, 1) } else { queries };
        self.o_proj.forward(&self.attend.forward(&queries, own, step, cache))
    }
}

/// An RMS norm. Gemma's weight is its scale less one.
#[derive(Clone, Debug, Module)]
struct Norm<Feature: Dim, Dev: Device> {
    weight: Param<(Feature,), Dev>,
    adds_one: bool,
    eps: f64,
}

#[checked]
impl<Feature: Dim, Dev: Device> Norm<Feature, Dev> {
    fn new(features: Feature, config: &LlamaConfig, device: &Dev) -> Self {
        let adds_one = config.family.is_gemma();
        let weight = Param::new(Float::full((features,), if adds_one { 0.0 } else { 1.0 }, device));
        Norm { weight, adds_one, eps: config.norm_eps }
    }

    fn forward<D: Axes<Last = Feature>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        let shifted = self.adds_one.then(|| self.weight.to_dtype(x.dtype()) + 1.0);
        x.rms_norm(Some(shifted.as_ref().unwrap_or(&self.weight)), self.eps)
    }
}
