//! timm's checkpoints of ResNet, which have a config and names of their own.

use super::Settings;
use crate::axes::{Channel, Colour};
use crate::{Config, Labels, encoder::config::absent};
use dimwise::{Result, io::LoadOptions, nn::Activation};
use serde_json::json;

/// Whether this is timm's `config.json`, or what transformers makes of one.
pub(crate) fn wrote(config: &Config) -> bool {
    config.raw("model_type").map_or(config.raw("architecture").is_some(), |name| name == "timm_wrapper")
}

pub(super) fn settings(config: &Config) -> Result<Settings> {
    let (depths, has_bottlenecks) = match config.required::<String>("architecture")?.as_str() {
        "resnet18" => ([2, 2, 2, 2], false),
        "resnet34" => ([3, 4, 6, 3], false),
        "resnet26" => ([2, 2, 2, 2], true),
        "resnet50" => ([3, 4, 6, 3], true),
        "resnet101" => ([3, 4, 23, 3], true),
        "resnet152" => ([3, 8, 36, 3], true),
        other => {
            let problem = format_args!("is {other:?}, but only resnet18, 26, 34, 50, 101 and 152 are implemented");
            return Err(config.fault("architecture", problem));
        }
    };
    absent(config, "quantization_config")?;
    config.only("global_pool", "avg")?;
    config.only("model_args", json!({}))?;
    let widths = [64, 128, 256, 512].map(|width| Channel(if has_bottlenecks { 4 * width } else { width }));
    Ok(Settings {
        colours: Colour(3),
        stem: Channel(64),
        stages: widths.into_iter().zip(depths).collect(),
        has_bottlenecks,
        halves_in_first_stage: false,
        halves_in_bottleneck: false,
        activation: Activation::Relu,
        has_timm_names: true,
    })
}

pub(super) fn renamed(mut options: LoadOptions) -> LoadOptions {
    options = options.rename("timm_model.*", "*").rename("fc.*", "classifier.1.*");
    for (conv, norm, ours) in [
        ("conv1.*", "bn1.*", "embedder.embedder"),
        ("*.conv1.*", "*.bn1.*", "*.layer.0"),
        ("*.conv2.*", "*.bn2.*", "*.layer.1"),
        ("*.conv3.*", "*.bn3.*", "*.layer.2"),
        ("*.downsample.0.*", "*.downsample.1.*", "*.shortcut"),
    ] {
        options = options.rename(conv, &format!("{ours}.convolution.*"));
        options = options.rename(norm, &format!("{ours}.normalization.*"));
    }
    (0..4).fold(options, |options, stage| {
        options.rename(&format!("layer{}.*", stage + 1), &format!("encoder.stages.{stage}.layers.*"))
    })
}

pub(crate) fn labels(config: &Config) -> Result<Labels> {
    config.only("problem_type", "single_label_classification")?;
    let count = config.size("num_classes", None)?;
    match config.optional::<Vec<String>>("label_names")? {
        None => Ok(Labels::numbered(count)),
        Some(names) if names.len() == count => Ok(Labels::classes(names)),
        Some(names) => Err(config.fault("label_names", format_args!("has {} names for {count} classes", names.len()))),
    }
}
