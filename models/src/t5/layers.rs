//! The parts of T5's blocks. No layer has a bias.

use super::config::T5Config;
use crate::axes::{Batch, Head, HeadDim, Hidden, Inner};
use crate::{encoder::widened, seq2seq::Features};
use dimwise::nn::{Activation, Dropout, Embedding, Linear, RmsNorm};
use dimwise::{Result, bounds::AttentionMask, prelude::*};

dims! { Bucket, Offset }

type Heads = Prod<Head, HeadDim>;
type Keys<P, Dev> = Tensor<Float, (Batch, Head, P, HeadDim), Dev>;

fn linear<In: Dim, Out: Dim, Dev: Device>(from: In, to: Out, rng: &mut Rng, device: &Dev) -> Linear<In, Out, Dev> {
    Linear::new(from, to, rng, device).without_bias()
}

/// A norm, and the dropout that goes with it.
#[derive(Clone, Debug, Module)]
pub(super) struct Residual<Dev: Device> {
    layer_norm: RmsNorm<Hidden, Dev>,
    dropout: Dropout,
}

#[checked]
impl<Dev: Device> Residual<Dev> {
    pub fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        let layer_norm = RmsNorm::new(config.hidden, device).eps(config.eps);
        Residual { layer_norm, dropout: Dropout::new(config.dropout, rng) }
    }

    pub fn forward<P: Positions>(
        &self,
        x: Features<P, Dev>,
        branch: impl FnOnce(&Features<P, Dev>) -> Features<P, Dev>,
    ) -> Features<P, Dev> {
        self.dropout.forward(&branch(&self.layer_norm.forward(&x))) + x
    }
}

#[derive(Clone, Debug, Module)]
pub(super) struct Attention<Dev: Device> {
    q: Linear<Hidden, Heads, Dev>,
    k: Linear<Hidden, Heads, Dev>,
    v: Linear<Hidden, Heads, Dev>,
    o: Linear<Heads, Hidden, Dev>,
    pub dropout: Dropout,
}

impl<Dev: Device> Attention<Dev> {
    pub fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        let heads = Prod(config.heads, config.head_dim);
        let [q, k, v] = [(); 3].map(|()| linear(config.hidden, heads, rng, device));
        Attention { q, k, v, o: linear(heads, config.hidden, rng, device), dropout: Dropout::new(config.dropout, rng) }
    }

    pub fn keys_and_values<P: Positions>(&self, x: &Features<P, Dev>) -> (Keys<P::Twin, Dev>, Keys<P::Twin, Dev>) {
        (self.k.forward(x).split_kv_heads(), self.v.forward(x).split_kv_heads())
    }

    /// T5 does not scale its scores.
    pub fn forward<P: Positions, Key: Positions>(
        &self,
        x: &Features<P, Dev>,
        (keys, values): (&Keys<Key, Dev>, &Keys<Key, Dev>),
        options: AttentionOptions<impl AttentionMask<(Batch, Head, P, Key), Dev>>,
    ) -> Features<P, Dev> {
        let queries = self.q.forward(x).split_heads();
        self.o.forward(&scaled_dot_product_attention(&queries, keys, values, options.scale(1.0)).merge_heads())
    }
}

#[derive(Clone, Debug, Module)]
enum Widening<Dev: Device> {
    Plain { wi: Linear<Hidden, Inner, Dev> },
    Gated { wi_0: Linear<Hidden, Inner, Dev>, wi_1: Box<Linear<Hidden, Inner, Dev>> },
}

#[derive(Clone, Debug, Module)]
pub(super) struct FeedForward<Dev: Device> {
    #[module(name = "")]
    widening: Widening<Dev>,
    wo: Linear<Inner, Hidden, Dev>,
    activation: Activation,
    dropout: Dropout,
}

#[checked]
impl<Dev: Device> FeedForward<Dev> {
    pub fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        let mut up = || linear(config.hidden, config.inner, rng, device);
        FeedForward {
            widening: if config.is_gated {
                Widening::Gated { wi_0: up(), wi_1: up().into() }
            } else {
                Widening::Plain { wi: up() }
            },
            wo: linear(config.inner, config.hidden, rng, device),
            activation: config.activation,
            dropout: Dropout::new(config.dropout, rng),
        }
    }

    pub fn forward<P: Positions>(&self, x: &Features<P, Dev>) -> Features<P, Dev> {
        let inner = match &self.widening {
            Widening::Plain { wi } => self.activation.forward(&wi.forward(x)),
            Widening::Gated { wi_0, wi_1 } => self.activation.forward(&wi_0.forward(x)) * wi_1.forward(x),
        };
        self.wo.forward(&self.dropout.forward(&inner))
    }
}

/// What each head adds to a score for how far its key is from its query. It is all that T5 knows of positions.
#[derive(Clone, Debug, Module)]
pub(super) struct RelativeBias<Dev: Device> {
    #[module(name = "")]
    table: Embedding<Bucket, Head, Dev>,
    max_distance: usize,
    sees_ahead: bool,
}

impl<Dev: Device> RelativeBias<Dev> {
    pub fn new(config: T5Config, sees_ahead: bool, rng: &mut Rng, device: &Dev) -> Self {
        let table = Embedding::new(Bucket(config.buckets), config.heads, rng, device);
        RelativeBias { table, max_distance: config.max_distance, sees_ahead }
    }

    /// The queries are the last of the keys' positions. Each diagonal has one value, so this is a view of a vector.
    pub fn forward<P: Dim, Key: Dim>(&self, queries: P, keys: Key) -> Result<Tensor<Float, (Head, P, Key), Dev>> {
        let offsets = 1 - keys.size() as isize..queries.size() as isize;
        let count = offsets.len();
        let buckets = offsets.map(|offset| self.bucket(offset) as i64).collect();
        let values =
            self.table.forward(&Idx::<Bucket>::from_vec(buckets, (Offset(count),), &self.table.weight.device())?)?;
        let values = widened(&values).t();
        Ok(values.as_strided((values.axis(Head), queries, keys), [count as isize, -1, 1], queries.size() - 1))
    }

    /// Each near offset has a bucket of its own, and the others share ones that widen geometrically.
    fn bucket(&self, offset: isize) -> usize {
        let Bucket(all) = self.table.weight.dims().0;
        let (first, count, distance) = match self.sees_ahead {
            true => (if offset > 0 { all / 2 } else { 0 }, all / 2, offset.unsigned_abs()),
            false => (0, all, offset.min(0).unsigned_abs()),
        };
        let exact = count / 2;
        if distance < exact {
            return first + distance;
        }
        // In f32, as the model was trained, since some distances lie right on an edge.
        let share = (distance as f32 / exact as f32).ln() / (self.max_distance as f64 / exact as f64).ln() as f32;
        first + (exact + (share * (count - exact) as f32) as usize).min(count - 1)
    }
}
