//! GPT-2 in GGUF, whose matrices lie as the module's do.

use super::Gpt2Config;
use crate::axes::Inner;
use crate::encoder::config::heads;
use crate::language::config::Settings;
use crate::language::gguf::{Names, require, shared_size};
use crate::language::step::Position;
use crate::{Config, gguf::Draft};
use dimwise::{Result, nn::Activation, prelude::*};

impl Gpt2Config {
    pub fn from_gguf(config: &Config, settings: &mut Settings) -> Result<Gpt2Config> {
        let heads = heads(config, "attention.head_count", config.size("attention.head_count", None)?, settings.hidden)?;
        config.only("attention.head_count_kv", heads.0.size())?;
        settings.longest_context = config.size("context_length", None)?;
        Ok(Gpt2Config {
            vocab: settings.vocab,
            positions: Position(settings.longest_context),
            hidden: settings.hidden,
            heads,
            inner: Inner(shared_size(config, "feed_forward_length", None)?),
            layers: settings.layers,
            activation: Activation::GeluTanh,
            norm_eps: config.positive("attention.layer_norm_epsilon", None)?,
            embedding_dropout: 0.0,
            attention_dropout: 0.0,
            branch_dropout: 0.0,
            scales_by_width: true,
            scales_by_depth: false,
        })
    }

    pub fn write_gguf(&self, draft: &mut Draft) -> Result<()> {
        require(self.activation == Activation::GeluTanh, "an activation_function other than gelu_new")?;
        require(self.scales_by_width, "scale_attn_weights being false")?;
        require(!self.scales_by_depth, "scale_attn_by_inverse_layer_idx")?;
        draft.size("context_length", self.positions.size()).size("feed_forward_length", self.inner.size());
        draft.size("attention.head_count", self.heads.0.size()).number("attention.layer_norm_epsilon", self.norm_eps);
        Ok(())
    }

    pub fn gguf_names() -> Names {
        Names {
            outer: &[
                ("transformer.wte", "token_embd"),
                ("transformer.wpe", "position_embd"),
                ("transformer.ln_f", "output_norm"),
                ("lm_head", "output"),
            ],
            blocks: "transformer.h",
            inner: vec![
                ("ln_1", "attn_norm"),
                ("attn.c_attn", "attn_qkv"),
                ("attn.c_proj", "attn_output"),
                ("ln_2", "ffn_norm"),
                ("mlp.c_fc", "ffn_up"),
                ("mlp.c_proj", "ffn_down"),
            ],
            experts: None,
            interleaved: None,
            norms_add_one: false,
        }
    }
}
