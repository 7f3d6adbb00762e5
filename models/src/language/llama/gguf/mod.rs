//! Llama and its like in GGUF, where the architecture's name settles much that a `config.json` spells out.

mod read;
mod rope;
mod write;

use super::LlamaConfig;
use super::family::Family::{self, *};
use crate::axes::{Head, HeadDim, Hidden};
use crate::language::gguf::{ExpertNames, Names};
use dimwise::{Dim, nn::Activation};

impl Family {
    pub fn gguf_architecture(self) -> &'static str {
        match self {
            Llama | Mistral | Ministral | Mixtral => "llama",
            Qwen3Moe => "qwen3moe",
            Gemma3 => "gemma3",
            Qwen2 | Qwen3 | Gemma | Gemma2 => self.model_type(),
        }
    }

    fn gguf_activation(self) -> Activation {
        if self.is_gemma() { Activation::GeluTanh } else { Activation::Silu }
    }

    /// No key holds `query_pre_attn_scalar`. Only the Gemmas of 27 billion weights have another than the size of a head,
    /// and llama.cpp knows them by their depth.
    fn gguf_score_divisor(self, layers: usize, hidden: Hidden, heads: Head, head_dim: HeadDim) -> usize {
        match (self, layers) {
            (Gemma2, 46) | (Gemma3, 62) => (hidden.size() / heads.size()).max(1),
            _ => head_dim.size(),
        }
    }

    /// Of so many layers, the last sees everything, unless the file says otherwise.
    fn gguf_window_period(self) -> usize {
        if self == Gemma2 { 2 } else { 6 }
    }
}

impl LlamaConfig {
    pub fn family(&self) -> Family {
        self.family
    }

    pub fn gguf_names(&self) -> Names {
        let mut inner = vec![
            ("input_layernorm", "attn_norm"),
            ("self_attn.q_proj", "attn_q"),
            ("self_attn.k_proj", "attn_k"),
            ("self_attn.v_proj", "attn_v"),
            ("self_attn.o_proj", "attn_output"),
            ("self_attn.q_norm", "attn_q_norm"),
            ("self_attn.k_norm", "attn_k_norm"),
        ];
        if self.family.is_later_gemma() {
            inner.extend([
                ("post_attention_layernorm", "post_attention_norm"),
                ("pre_feedforward_layernorm", "ffn_norm"),
                ("post_feedforward_layernorm", "post_ffw_norm"),
            ]);
        } else {
            inner.push(("post_attention_layernorm", "ffn_norm"));
        }
        let experts = match self.family {
            Mixtral => {
                inner.push(("block_sparse_moe.gate", "ffn_gate_inp"));
                Some(ExpertNames { list: "block_sparse_moe.experts", matrices: ["w1", "w3", "w2"] })
            }
            Qwen3Moe => {
                inner.push(("mlp.gate", "ffn_gate_inp"));
                Some(ExpertNames { list: "mlp.experts", matrices: ["gate_proj", "up_proj", "down_proj"] })
            }
            _ => {
                inner.extend([("mlp.gate_proj", "ffn_gate"), ("mlp.up_proj", "ffn_up"), ("mlp.down_proj", "ffn_down")]);
                None
            }
        };
        Names {
            outer: &[("model.embed_tokens", "token_embd"), ("model.norm", "output_norm"), ("lm_head", "output")],
            blocks: "model.layers",
            inner,
            experts,
            interleaved: (self.family.gguf_architecture() == "llama").then_some(self.head_dim.size()),
            norms_add_one: self.family.is_gemma(),
        }
    }
}

/// Whether each layer has a window, if the last of each `period` has none. With a period of 0, all have one.
fn sliding_layers(layers: usize, period: usize) -> Vec<bool> {
    (1..=layers).map(|count| !count.is_multiple_of(period)).collect()
}
