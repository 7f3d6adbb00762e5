//! A DINOv2's `config.json`.

use crate::axes::{Head, HeadDim, Hidden, Inner, Token};
use crate::encoder::config::{depth, model_type};
use crate::vision::config::{Tiling, heads};
use crate::{Config, activation, vit::config::with_attention_renamed};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{Prod, Result, nn::Activation};

const WIDEST: usize = 1 << 24;

pub(crate) struct Settings {
    pub model_type: &'static str,
    pub tiling: Tiling,
    pub depth: usize,
    pub hidden: Hidden,
    pub heads: Prod<Head, HeadDim>,
    pub inner: Inner,
    /// It is `None` for SwiGLU.
    pub activation: Option<Activation>,
    pub registers: Option<Token>,
    pub has_qkv_bias: bool,
    pub eps: f64,
    pub dropout: f64,
    pub attention_dropout: f64,
    pub drop_path: f64,
}

impl Settings {
    pub fn read(config: &Config, weights: &Weights) -> Result<Settings> {
        let model_type = model_type(config, &["dinov2", "dinov2_with_registers"])?;
        let (has_registers, is_gated) = (model_type != "dinov2", config.get("use_swiglu_ffn", false)?);
        let registers = has_registers.then(|| config.get::<u16>("num_register_tokens", 4)).transpose()?;
        let hidden = Hidden(config.size("hidden_size", 768)?);
        let inner = (hidden.0 as f64 * config.positive("mlp_ratio", 4.0)?) as usize;
        if !(2..=WIDEST).contains(&inner) {
            return Err(config.fault("mlp_ratio", format_args!("gives {inner} features, and not from 2 to {WIDEST}")));
        }
        Ok(Settings {
            model_type,
            tiling: Tiling::read(config, if has_registers { 16 } else { 14 })?,
            depth: depth(config, "num_hidden_layers", 12, weights, "layer")?,
            hidden,
            heads: heads(config, hidden)?,
            // Three matrices then have about as many weights as two would.
            inner: Inner(if is_gated { (inner * 2 / 3).next_multiple_of(8) } else { inner }),
            activation: (!is_gated).then(|| activation::read(config, "hidden_act", "gelu")).transpose()?,
            registers: registers.map(|count| Token(count.into())),
            has_qkv_bias: config.get("qkv_bias", true)?,
            eps: config.positive("layer_norm_eps", 1e-6)?,
            dropout: config.probability("hidden_dropout_prob", 0.0)?,
            attention_dropout: config.probability("attention_probs_dropout_prob", 0.0)?,
            drop_path: config.probability("drop_path_rate", 0.0)?,
        })
    }

    pub fn load_options(&self) -> LoadOptions {
        with_attention_renamed(LoadOptions::new().optional_prefix(self.model_type))
            .split("*.mlp.weights_in.*", &["*.mlp.gate_proj.*", "*.mlp.up_proj.*"], 0)
            .rename("*.mlp.weights_out.*", "*.mlp.down_proj.*")
    }
}
