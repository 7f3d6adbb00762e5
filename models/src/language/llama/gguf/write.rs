//! From a model's settings to a file's metadata. What llama.cpp would pass over is refused.

use super::{rope, sliding_layers};
use crate::gguf::Draft;
use crate::language::llama::{LlamaConfig, family::Family::*};
use crate::language::{config::Settings, gguf::require};
use dimwise::{Dim, Result};

impl LlamaConfig {
    pub fn write_gguf(&self, settings: &Settings, draft: &mut Draft) -> Result<()> {
        let &LlamaConfig { family, hidden, heads, head_dim, .. } = self;
        let divisor = family.gguf_score_divisor(self.layers.len(), hidden, heads, head_dim);
        let has_usual_scale = self.score_scale == (divisor as f64).sqrt().recip();
        require(has_usual_scale, format_args!("a query_pre_attn_scalar other than {divisor}"))?;
        require(self.activation == family.gguf_activation(), format_args!("the activation {:?}", self.activation))?;
        require(!self.output_bias || family.gguf_architecture() == "llama", "attention_bias")?;
        require(settings.is_tied || !matches!(family, Gemma | Gemma2), "an output layer that is not tied")?;
        require(family != Qwen2 || heads.size() * head_dim.size() == hidden.size(), "a head_dim of its own")?;

        draft.size("feed_forward_length", self.inner.size()).number("attention.layer_norm_rms_epsilon", self.norm_eps);
        draft.size("attention.head_count", heads.size()).size("attention.head_count_kv", self.kv_heads.size());
        draft.size("attention.key_length", head_dim.size()).size("attention.value_length", head_dim.size());
        for (key, cap) in [("attn_logit_softcapping", self.score_cap), ("final_logit_softcapping", settings.logit_cap)]
        {
            require(cap.is_some() || family != Gemma2, format_args!("{key} being null"))?;
            if let Some(cap) = cap {
                draft.number(key, cap);
            }
        }
        let context = self.write_windows(settings.longest_context, draft)?;
        draft.size("context_length", context);
        self.write_experts(draft)?;
        rope::write(self, context < settings.longest_context, draft)
    }

    /// Gives the longest context for which the file means the same as the model.
    fn write_windows(&self, longest_context: usize, draft: &mut Draft) -> Result<usize> {
        let window = self.layers.iter().find_map(|layer| layer.window);
        if !self.family.is_later_gemma() {
            // These architectures have no window, and up to its length a window hides nothing.
            return Ok(window.map_or(longest_context, |window| window.min(longest_context)));
        }
        let Some(window) = window else {
            if self.family == Gemma2 {
                draft.size("attention.sliding_window", longest_context);
            }
            return Ok(longest_context);
        };
        let slides = Vec::from_iter(self.layers.iter().map(|layer| layer.window.is_some()));
        let usual = self.family.gguf_window_period();
        let first_full = slides.iter().position(|slides| !slides).unwrap_or(slides.len());
        let period = [usual, first_full + 1].into_iter().find(|&period| sliding_layers(slides.len(), period) == slides);
        require(period.is_some(), "layer_types that do not repeat with one full_attention last")?;
        draft.size("attention.sliding_window", window);
        if let Some(period) = period.filter(|&period| period != usual) {
            draft.size("attention.sliding_window_pattern", period);
        }
        Ok(longest_context)
    }

    fn write_experts(&self, draft: &mut Draft) -> Result<()> {
        if !matches!(self.family, Mixtral | Qwen3Moe) {
            return Ok(());
        }
        let plans: Option<Vec<_>> = self.layers.iter().map(|layer| layer.experts).collect();
        require(plans.is_some(), "layers without experts (mlp_only_layers or decoder_sparse_step)")?;
        let Some(plan) = plans.into_iter().flatten().next() else { return Ok(()) };
        require(plan.normalises, "norm_topk_prob being false")?;
        draft.size("expert_count", plan.experts.size()).size("expert_used_count", plan.choices.size());
        if self.family == Qwen3Moe {
            draft.size("expert_feed_forward_length", plan.inner.size());
        }
        Ok(())
    }
}
