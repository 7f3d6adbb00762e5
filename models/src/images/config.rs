//! `preprocessor_config.json`, and timm's `pretrained_cfg`.

use super::processor::{Crop, ImageProcessor, Resize};
use super::resample::Filter;
use crate::error::ensure;
use crate::vision::config::{colours, sides};
use crate::{Config, Repository, resnet::timm};
use dimwise::Result;
use serde_json::Value;
use std::{array, path::Path};

const CLIP_MEAN: [f64; 3] = [0.481_454_66, 0.457_827_5, 0.408_210_73];
const CLIP_DEVIATION: [f64; 3] = [0.268_629_54, 0.261_302_58, 0.275_777_11];
/// From this size on, ConvNeXt's processor squashes a picture and does not crop it.
const CONVNEXT_SQUASHES: usize = 384;

/// transformers' processors, which differ mostly in their defaults. BiT's are CLIP's.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Vit,
    Clip,
    ConvNext,
}

impl ImageProcessor {
    /// Reads it from a folder, or from the Hugging Face Hub by an id such as `owner/name`.
    ///
    /// # Errors
    /// As for [`Repository::open`] and [`ImageProcessor::load`].
    pub fn open(model: impl AsRef<Path>) -> Result<ImageProcessor> {
        ImageProcessor::load(&Repository::open(model)?)
    }

    /// Reads it from a repository that is already open.
    ///
    /// # Errors
    /// If its file is missing or damaged, or a setting is not implemented.
    pub fn load(repository: &Repository) -> Result<ImageProcessor> {
        let model = repository.optional_config("config.json")?;
        if timm::wrote(&model) {
            return from_timm(&model.section("pretrained_cfg")?);
        }
        let nested = repository.optional_config("processor_config.json")?.section("image_processor")?;
        let config =
            if nested.keys().next().is_some() { nested } else { repository.config("preprocessor_config.json")? };
        from_transformers(&config, &model)
    }
}

fn from_transformers(config: &Config, model: &Config) -> Result<ImageProcessor> {
    let class = class(config, model)?;
    let is_on = |key, default| is_on(config, key, default);
    config.only("do_pad", false)?;
    config.only("use_square_size", false)?;

    let mut resize = if is_on("do_resize", true)? { size(config, class)? } else { Resize::Not };
    let mut crop =
        is_on("do_center_crop", class == Class::Clip)?.then(|| sides(config, "crop_size", 224)).transpose()?;
    if class == Class::ConvNext {
        config.only("do_center_crop", false)?;
        (resize, crop) = match resize {
            Resize::Shorter(side @ CONVNEXT_SQUASHES..) => (Resize::Exactly(side, side), None),
            Resize::Shorter(side) => (Resize::Shorter(uncropped(config, side)?), Some((side, side))),
            Resize::Exactly(..) => return Err(config.fault("size", "must give shortest_edge for this processor")),
            Resize::Not => (Resize::Not, None),
        };
    }

    let number = config.optional("resample")?.unwrap_or(if class == Class::Vit { 2 } else { 3 });
    let filter = Filter::ALL.get::<usize>(number).ok_or_else(|| config.fault("resample", "must be from 0 to 5"))?.1;
    let scale = if is_on("do_rescale", true)? { config.positive("rescale_factor", 1.0 / 255.0)? } else { 1.0 };
    let colours =
        colours(&if model.raw("vision_config").is_some() { model.section("vision_config")? } else { model.clone() })?.0;
    ensure!(matches!(colours, 1 | 3), Value, "config.json: num_channels is {colours}, but pictures have 1 or 3");
    let levels = if is_on("do_normalize", true)? {
        let defaults = if class == Class::Clip { [CLIP_MEAN, CLIP_DEVIATION] } else { [[0.5; 3]; 2] };
        standardised(config, ["image_mean", "image_std"], defaults, colours, scale)?
    } else {
        vec![levels(scale, 0.0, 1.0); colours]
    };
    let crop = crop.map(|(height, width)| Crop { height, width, rounds_to_even: false });
    Ok(ImageProcessor { resize, filter, crop, lays_on_white: is_on("do_convert_rgb", class == Class::Clip)?, levels })
}

/// A null turns a step off.
fn is_on(config: &Config, key: &str, default: bool) -> Result<bool> {
    Ok(config.get(key, Some(default))? == Some(true))
}

/// The class that the file names, or else the one that goes with the model.
fn class(config: &Config, model: &Config) -> Result<Class> {
    for (key, suffix) in [("image_processor_type", "ImageProcessor"), ("feature_extractor_type", "FeatureExtractor")] {
        let Some(name) = config.optional::<String>(key)? else { continue };
        return match name.trim_end_matches("Fast").trim_end_matches("Pil").strip_suffix(suffix) {
            Some("ViT") => Ok(Class::Vit),
            Some("CLIP" | "Bit") => Ok(Class::Clip),
            Some("ConvNext") => Ok(Class::ConvNext),
            _ => Err(config.fault(key, format_args!("is {name:?}, and not that of ViT, CLIP, BiT or ConvNeXt"))),
        };
    }
    match model.optional::<String>("model_type")?.as_deref() {
        Some("vit") => Ok(Class::Vit),
        Some("clip" | "clip_vision_model" | "dinov2" | "dinov2_with_registers") => Ok(Class::Clip),
        Some("resnet") => Ok(Class::ConvNext),
        _ => Err(config.fault("image_processor_type", "is missing, and the model_type does not tell it")),
    }
}

fn size(config: &Config, class: Class) -> Result<Resize> {
    let default = if class == Class::ConvNext { CONVNEXT_SQUASHES } else { 224 };
    if config.raw("size").is_some_and(Value::is_object) {
        let size = config.section("size")?;
        let mut given: Vec<_> = size.keys().filter(|key| size.raw(key) != Some(&Value::Null)).collect();
        given.sort_unstable();
        return match given[..] {
            ["height", "width"] => sides(config, "size", default).map(|(height, width)| Resize::Exactly(height, width)),
            ["shortest_edge"] => Ok(Resize::Shorter(sides(&size, "shortest_edge", default)?.0)),
            _ => Err(config.fault("size", format_args!("has {given:?}, and not shortest_edge, or height and width"))),
        };
    }
    let (height, width) = sides(config, "size", default)?;
    let is_listed = config.raw("size").is_some_and(Value::is_array);
    let is_square = is_on(config, "default_to_square", class == Class::Vit)?;
    Ok(if is_listed || is_square { Resize::Exactly(height, width) } else { Resize::Shorter(height) })
}

fn from_timm(config: &Config) -> Result<ImageProcessor> {
    let side = match config.required::<[u16; 3]>("input_size")? {
        [3, height @ 1..=8192, width] if height == width => usize::from(height),
        other => return Err(config.fault("input_size", format_args!("is {other:?}, and not a square of 3 colours"))),
    };
    let scaled = uncropped(config, side)?;
    let resize = match config.optional::<String>("crop_mode")?.as_deref() {
        None | Some("center") => Resize::Shorter(scaled),
        Some("squash") => Resize::Exactly(scaled, scaled),
        Some(other) => return Err(config.fault("crop_mode", format_args!("is {other:?}, and not center or squash"))),
    };
    let name = config.optional("interpolation")?.unwrap_or_else(|| "bicubic".to_owned());
    let Some((_, filter)) = Filter::ALL.into_iter().find(|(known, _)| *known == name) else {
        return Err(config.fault("interpolation", format_args!("is {name:?}, which is not implemented")));
    };
    let imagenet = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]];
    let levels = standardised(config, ["mean", "std"], imagenet, 3, 1.0 / 255.0)?;
    let crop = Some(Crop { height: side, width: side, rounds_to_even: true });
    Ok(ImageProcessor { resize, filter, crop, lays_on_white: false, levels })
}

/// The length of which `side` is the share `crop_pct`.
fn uncropped(config: &Config, side: usize) -> Result<usize> {
    let share = config.positive("crop_pct", 0.875)?;
    if !(0.01..=1.0).contains(&share) {
        return Err(config.fault("crop_pct", format_args!("is {share}, but it must be from 0.01 to 1")));
    }
    Ok((side as f64 / share) as usize)
}

/// The levels of each colour, by the mean and the deviation that `keys` give.
fn standardised(
    config: &Config,
    keys: [&str; 2],
    defaults: [[f64; 3]; 2],
    colours: usize,
    scale: f64,
) -> Result<Vec<[f32; 256]>> {
    let read = |key, default: [f64; 3]| {
        let values = match config.raw(key).and_then(Value::as_f64) {
            Some(value) => vec![value; colours],
            None => config.optional(key)?.unwrap_or(default.to_vec()),
        };
        if values.len() == colours {
            return Ok(values);
        }
        Err(config.fault(key, format_args!("has {} values, but the model reads {colours} colours", values.len())))
    };
    let (means, deviations) = (read(keys[0], defaults[0])?, read(keys[1], defaults[1])?);
    if deviations.iter().any(|&deviation| deviation <= 0.0) {
        return Err(config.fault(keys[1], "must be above 0"));
    }
    Ok(means.into_iter().zip(deviations).map(|(mean, deviation)| levels(scale, mean, deviation)).collect())
}

fn levels(scale: f64, mean: f64, deviation: f64) -> [f32; 256] {
    array::from_fn(|level| ((level as f64 * scale - mean) / deviation) as f32)
}
