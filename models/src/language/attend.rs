//! Causal attention, from the queries, keys and values on, which is the same in every family.

use super::{soft_capped, step::KeyMask, step::Step};
use crate::axes::{Batch, Head, HeadDim, KvHead, Seq};
use dimwise::nn::{Dropout, KeysAndValues, KvCache};
use dimwise::prelude::*;

pub(super) type LayerCache<Dev> = KvCache<Batch, KvHead, Seq, HeadDim, Dev>;
type Queries<Dev> = Tensor<Float, (Batch, Head, Seq, HeadDim), Dev>;
type Keys<Dev> = Tensor<Float, (Batch, KvHead, Prime<Seq>, HeadDim), Dev>;

/// Capped scores are in memory for this many queries at once.
const QUERIES_IN_A_BLOCK: usize = 128;

#[derive(Clone, Debug, Module)]
pub(super) struct Attend {
    pub scale: f64,
    /// How many tokens a query sees, its own included.
    pub window: Option<usize>,
    pub score_cap: Option<f64>,
    pub dropout: Dropout,
}

#[checked]
impl Attend {
    pub fn forward<Dev: Device>(
        &self,
        queries: &Queries<Dev>,
        mut all: KeysAndValues<Keys<Dev>>,
        step: &Step<Dev>,
        cache: Option<&mut LayerCache<Dev>>,
    ) -> Tensor<Float, (Batch, Seq, Prod<Head, HeadDim>), Dev> {
        if self.score_cap.is_some() {
            if let Some(cache) = cache {
                all = cache.append(&all.keys, &all.values);
            }
            return self.in_blocks(queries, &all, step).merge_heads();
        }
        let options = AttentionOptions::new().causal().window(self.window).scale(self.scale).key_mask(&step.seen);
        let options = options.dropout_from(&self.dropout);
        match cache {
            Some(cache) => cache.attend(queries, &all.keys, &all.values, options).merge_heads(),
            None => scaled_dot_product_attention(queries, &all.keys, &all.values, options).merge_heads(),
        }
    }

    /// The fused op cannot bend its scores, so these are made for a few queries at a time, and the keys in their reach.
    fn in_blocks<Dev: Device>(
        &self,
        queries: &Queries<Dev>,
        all: &KeysAndValues<Keys<Dev>>,
        step: &Step<Dev>,
    ) -> Queries<Dev> {
        let (own, keys) = (queries.size(Seq), all.keys.size(Axis::<2>));
        let blocks = (0..own).step_by(QUERIES_IN_A_BLOCK).map(|first| {
            let (count, column) = (QUERIES_IN_A_BLOCK.min(own - first), keys - own + first);
            let start = self.window.map_or(0, |window| (column + 1).saturating_sub(window));
            let reach = column + count - start;
            let [keys, values] = [&all.keys, &all.values].map(|all| all.narrow(Axis::<2>, start, reach));
            let seen = step.seen.as_ref().map(|seen| Keep(seen.0.narrow(Last, start, reach)));
            self.with_capped_scores(&queries.narrow(Seq, first, count), &KeysAndValues { keys, values }, &seen)
        });
        cat(Vec::from_iter(blocks), Seq)
    }

    /// The queries are those of the last keys.
    fn with_capped_scores<Dev: Device>(
        &self,
        queries: &Queries<Dev>,
        all: &KeysAndValues<Keys<Dev>>,
        seen: &Option<KeyMask<Dev>>,
    ) -> Queries<Dev> {
        let ((_, kv_heads, keys, _), own, device) = (all.keys.dims(), queries.axis(Seq), queries.device());
        let grouped = rearrange!("b (k g) s d -> b k g s d", queries, k = kv_heads, g = Dyn);
        let scores = einsum!("b k g s d, b k s' d -> b (k g) s s'", grouped * self.scale, all.keys);

        let columns = Int::arange(own, &device) + (keys.size() - own.size()) as i64;
        let distances = columns.unsqueeze(Last) - Int::arange(keys, &device).unsqueeze(Axis::<0>);
        let in_reach = Keep(distances.ge(0) & distances.lt(self.window.unwrap_or(usize::MAX).min(keys.size()) as i64));
        // It is finite, since padding may see no key at all.
        let lowest = f64::from(f32::MIN);
        let scores = soft_capped(scores, self.score_cap).masked(in_reach, lowest).key_masked(seen, lowest);

        let weights = self.dropout.forward(&scores.softmax(Last));
        einsum!("b (k g) s s', b k s' d -> b (k g) s d", weights, all.values).with_axis(Axis::<1>, Head)
    }
}
