//! Reading a picture, and preparing it as the model's were prepared.

use super::model::{Batch, Height, Pictures, Rgb, Width};
use anyhow::{Result, anyhow, bail, ensure};
use dimwise::prelude::*;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage, imageops};
use serde::Deserialize;
use std::path::Path;

/// A very long, thin picture grows when its shorter side is scaled up, and could fill the memory.
const MOST_SCALED_PIXELS: u64 = 1 << 26;

/// Decodes a file by its contents, whatever its name, and turns it upright.
pub fn read(path: &Path) -> Result<RgbImage> {
    let decode = || -> Result<_> {
        let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
        image::Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(picture.into_rgb8())
    };
    decode().map_err(|cause| anyhow!("cannot read {} as JPEG or PNG: {cause}", path.display()))
}

/// The `pretrained_cfg` of `config.json`.
#[derive(Deserialize)]
pub struct Preprocessing {
    #[serde(default)]
    pub tag: String,
    input_size: [u32; 3],
    interpolation: String,
    crop_pct: f64,
    crop_mode: Option<String>,
    mean: [f32; 3],
    std: [f32; 3],
}

impl Preprocessing {
    /// A batch of one: the middle of the picture, with each colour standardised.
    pub fn apply<Dev: Device>(&self, picture: &RgbImage, device: &Dev) -> Result<Pictures<Dev>> {
        let middle = self.middle(picture)?;
        let dims = (Batch(1), Height(middle.height() as usize), Width(middle.width() as usize), Rgb);
        let pixels: Tensor<Int, _, _> = Tensor::from_vec(middle.into_raw(), dims, device)?;
        let mean = Float::from_vec(self.mean.to_vec(), (Rgb,), device)?;
        let deviation = Float::from_vec(self.std.to_vec(), (Rgb,), device)?;
        Ok(((pixels.to_float() / 255.0 - mean) / deviation).permute((Batch, Rgb, Height, Width)))
    }

    /// Scales the picture until the crop covers `crop_pct` of its shorter side, and crops. It rounds as timm does.
    fn middle(&self, picture: &RgbImage) -> Result<RgbImage> {
        let ([colours, side, width], share) = (self.input_size, self.crop_pct);
        let is_square = colours == 3 && side == width && side > 0;
        ensure!(is_square, "input_size is {:?}, but only squares of 3 colours are implemented", self.input_size);
        ensure!(share > 0.0 && share <= 1.0, "crop_pct is {share}, but it must be above 0 and at most 1");
        let mode = self.crop_mode.as_deref().unwrap_or("center");
        ensure!(mode == "center", "crop_mode is {mode}, but only center is implemented");
        let filter = match self.interpolation.as_str() {
            "bicubic" => imageops::CatmullRom,
            "bilinear" => imageops::Triangle,
            other => bail!("interpolation is {other}, but only bicubic and bilinear are implemented"),
        };

        let (width, height) = picture.dimensions();
        let shorter = (f64::from(side) / share).floor();
        let scale = |length: u32| (shorter * f64::from(length) / f64::from(width.min(height))) as u32;
        let pixels = u64::from(scale(width)) * u64::from(scale(height));
        ensure!(pixels <= MOST_SCALED_PIXELS, "the picture is {width} by {height}, and would scale to {pixels} pixels");
        let scaled = imageops::resize(picture, scale(width), scale(height), filter);
        let margin = |length: u32| (f64::from(length - side) / 2.0).round_ties_even() as u32;
        Ok(imageops::crop_imm(&scaled, margin(scaled.width()), margin(scaled.height()), side, side).to_image())
    }
}
