//! A ResNet's `config.json`.

use super::timm;
use crate::axes::{Channel, Colour};
use crate::encoder::config::{model_type, stored_depth};
use crate::{Config, activation, vision};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{Result, nn::Activation};

const MOST_CHANNELS: usize = 1 << 20;

pub(crate) struct Settings {
    pub colours: Colour,
    pub stem: Channel,
    /// Each stage's channels, and its number of blocks.
    pub stages: Vec<(Channel, usize)>,
    pub has_bottlenecks: bool,
    pub halves_in_first_stage: bool,
    pub halves_in_bottleneck: bool,
    pub activation: Activation,
    pub has_timm_names: bool,
}

impl Settings {
    pub fn read(config: &Config, weights: &Weights) -> Result<Settings> {
        if timm::wrote(config) {
            return timm::settings(config);
        }
        model_type(config, &["resnet"])?;
        let has_bottlenecks = match config.get("layer_type", "bottleneck".to_owned())?.as_str() {
            "basic" => false,
            "bottleneck" => true,
            other => return Err(config.fault("layer_type", format_args!("is {other:?}, and not basic or bottleneck"))),
        };
        let widths: Vec<usize> = config.get("hidden_sizes", vec![256, 512, 1024, 2048])?;
        let least = if has_bottlenecks { 4 } else { 1 };
        if widths.is_empty() || widths.iter().any(|width| !(least..=MOST_CHANNELS).contains(width)) {
            return Err(config.fault("hidden_sizes", format_args!("must hold sizes from {least} to {MOST_CHANNELS}")));
        }
        let depths: Vec<usize> = config.get("depths", vec![3, 4, 6, 3])?;
        let blocks_in = |stage| stored_depth(weights, &format!("stages.{stage}."));
        let stored: Vec<_> = (0..).map(blocks_in).take_while(|&depth| depth > 0).collect();
        if depths != stored {
            return Err(config.fault("depths", format_args!("is {depths:?}, but the weights have {stored:?}")));
        }
        if widths.len() != depths.len() {
            return Err(config.fault("hidden_sizes", format_args!("must have {} sizes, as depths has", depths.len())));
        }
        Ok(Settings {
            colours: vision::config::colours(config)?,
            stem: Channel(config.size("embedding_size", 64)?),
            stages: widths.into_iter().map(Channel).zip(depths).collect(),
            has_bottlenecks,
            halves_in_first_stage: config.get("downsample_in_first_stage", false)?,
            halves_in_bottleneck: config.get("downsample_in_bottleneck", false)?,
            activation: activation::read(config, "hidden_act", "relu")?,
            has_timm_names: false,
        })
    }

    pub fn load_options(&self) -> LoadOptions {
        let options = LoadOptions::new().optional_prefix("resnet");
        if self.has_timm_names { timm::renamed(options) } else { options }
    }
}
