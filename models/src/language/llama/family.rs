//! The families, and what each assumes where its config is silent.

use Family::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::language) enum Family {
    Llama,
    Mistral,
    Ministral,
    Mixtral,
    Qwen2,
    Qwen3,
    Qwen3Moe,
    Gemma,
    Gemma2,
    Gemma3,
}

pub(super) struct Defaults {
    pub vocab: usize,
    pub hidden: usize,
    pub inner: usize,
    pub layers: usize,
    pub heads: usize,
    /// `None` is as many as the heads.
    pub kv_heads: Option<usize>,
    /// `None` is an equal share of the features.
    pub head_dim: Option<usize>,
    pub positions: usize,
    pub window: Option<usize>,
    pub norm_eps: f64,
    pub rope_theta: f64,
}

impl Family {
    pub const ALL: [Family; 10] = [Llama, Mistral, Ministral, Mixtral, Qwen2, Qwen3, Qwen3Moe, Gemma, Gemma2, Gemma3];

    pub fn model_type(self) -> &'static str {
        match self {
            Llama => "llama",
            Mistral => "mistral",
            Ministral => "ministral",
            Mixtral => "mixtral",
            Qwen2 => "qwen2",
            Qwen3 => "qwen3",
            Qwen3Moe => "qwen3_moe",
            Gemma => "gemma",
            Gemma2 => "gemma2",
            Gemma3 => "gemma3_text",
        }
    }

    /// Whether it scales its embedding, and adds one to the weights of its norms.
    pub(super) fn is_gemma(self) -> bool {
        matches!(self, Gemma | Gemma2 | Gemma3)
    }

    /// Whether it has norms after its branches too, and a setting for the scale of its scores.
    pub(super) fn is_later_gemma(self) -> bool {
        matches!(self, Gemma2 | Gemma3)
    }

    /// Whether each head's queries and keys pass through a norm.
    pub(super) fn norms_heads(self) -> bool {
        matches!(self, Qwen3 | Qwen3Moe | Gemma3)
    }

    #[rustfmt::skip]
    pub(super) fn defaults(self) -> Defaults {
        let (vocab, hidden, inner, layers, heads, kv_heads, head_dim, positions, window) = match self {
            Llama               => ( 32_000, 4096, 11_008, 32, 32, None,     None,         2048, None),
            Mistral | Ministral => ( 32_000, 4096, 14_336, 32, 32, Some(8),  None,      131_072, Some(4096)),
            Mixtral             => ( 32_000, 4096, 14_336, 32, 32, Some(8),  None,      131_072, None),
            Qwen2               => (151_936, 4096, 22_016, 32, 32, Some(32), None,       32_768, Some(4096)),
            Qwen3               => (151_936, 4096, 22_016, 32, 32, Some(32), Some(128),  32_768, Some(4096)),
            Qwen3Moe            => (151_936, 2048,   6144, 24, 32, Some(4),  None,       32_768, Some(4096)),
            Gemma               => (256_000, 3072, 24_576, 28, 16, Some(16), Some(256),    8192, None),
            Gemma2              => (256_000, 2304,   9216, 26,  8, Some(4),  Some(256),    8192, Some(4096)),
            Gemma3              => (262_208, 2304,   9216, 26,  8, Some(4),  Some(256), 131_072, Some(4096)),
        };
        let (norm_eps, rope_theta) = if self == Mixtral { (1e-5, 1e6) } else { (1e-6, 1e4) };
        Defaults { vocab, hidden, inner, layers, heads, kv_heads, head_dim, positions, window, norm_eps, rope_theta }
    }
}
