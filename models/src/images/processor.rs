//! Preparing pictures as a model's were prepared.

use super::Picture;
use super::resample::{Filter, Span, resample};
use crate::axes::{Batch, Colour, Height, Pictures, Width};
use crate::error::ensure;
use dimwise::{Result, prelude::*};
use std::num::NonZeroUsize;

/// A long, thin picture grows when its shorter side is scaled up, and could fill the memory.
const MOST_PIXELS: usize = 1 << 26;

/// Scales, crops and standardises pictures, as `preprocessor_config.json` or timm's `pretrained_cfg` says.
#[derive(Clone, Debug)]
#[doc(alias = "AutoImageProcessor")]
pub struct ImageProcessor {
    pub(super) resize: Resize,
    pub(super) filter: Filter,
    pub(super) crop: Option<Crop>,
    pub(super) lays_on_white: bool,
    /// For each colour, what each of its 256 levels becomes.
    pub(super) levels: Vec<[f32; 256]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Resize {
    Not,
    /// To this height and width.
    Exactly(usize, usize),
    /// In proportion, so that the shorter side has this length.
    Shorter(usize),
}

/// The middle of a picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crop {
    pub height: usize,
    pub width: usize,
    /// timm rounds a margin of half a pixel to even, and transformers rounds it down.
    pub rounds_to_even: bool,
}

impl ImageProcessor {
    /// The pictures as a model's input.
    ///
    /// # Errors
    /// If there are none, they come to different sizes, or one is empty or would scale to over 2²⁶ pixels.
    pub fn batch<Dev: Device>(&self, pictures: &[Picture], device: &Dev) -> Result<Pictures<Dev>> {
        ensure!(!pictures.is_empty(), Value, "there are no pictures");
        let ((height, width), mut values) = (self.prepared_size(&pictures[0])?, Vec::new());
        for picture in pictures {
            let (rows, columns) = self.spans(picture)?;
            let (own_height, own_width) = (rows.kept.len(), columns.kept.len());
            ensure!(
                (own_height, own_width) == (height, width),
                Shape,
                "pictures of {height} by {width} and of {own_height} by {own_width} cannot share a batch"
            );
            let pixels = resample(&picture.rgb(self.lays_on_white), &rows, &columns, self.filter);
            for (colour, levels) in self.levels.iter().enumerate() {
                let level = |pixel: &[u8; 3]| if self.levels.len() == 1 { grey(*pixel) } else { pixel[colour] };
                values.extend(pixels.iter().map(|pixel| levels[usize::from(level(pixel))]));
            }
        }
        Float::from_vec(
            values,
            (Batch(pictures.len()), Colour(self.levels.len()), Height(height), Width(width)),
            device,
        )
    }

    /// What `model` gives for all the pictures, whatever their number and sizes, with nothing recorded.
    pub(super) fn map<Out: Dim, Dev: Device>(
        &self,
        pictures: &[Picture],
        (batch_size, device): (NonZeroUsize, &Dev),
        outputs: Out,
        model: impl Fn(&Pictures<Dev>) -> Result<Tensor<Float, (Batch, Out), Dev>>,
    ) -> Result<Tensor<Float, (Batch, Out), Dev>> {
        let alike = pictures.chunk_by(|one, next| self.prepared_size(one).ok() == self.prepared_size(next).ok());
        let batches = alike.flat_map(|alike| alike.chunks(batch_size.get()));
        let results =
            batches.map(|batch| no_grad(|| model(&self.batch(batch, device)?))).collect::<Result<Vec<_>>>()?;
        Ok(if results.is_empty() { Float::zeros((Batch(0), outputs), device) } else { cat(&results, Axis::<0>) })
    }

    fn prepared_size(&self, picture: &Picture) -> Result<(usize, usize)> {
        self.spans(picture).map(|(rows, columns)| (rows.kept.len(), columns.kept.len()))
    }

    fn spans(&self, picture: &Picture) -> Result<(Span, Span)> {
        let (height, width) = (picture.height(), picture.width());
        ensure!(height > 0 && width > 0, Value, "the picture is {width} by {height}, so it has no pixels");
        let (rows, columns) = match self.resize {
            Resize::Not => (height, width),
            Resize::Exactly(rows, columns) => (rows, columns),
            Resize::Shorter(side) => (side * height / height.min(width), side * width / height.min(width)),
        };
        let pixels = rows.saturating_mul(columns);
        ensure!(pixels <= MOST_PIXELS, Value, "the picture is {width} by {height}, and would scale to {pixels} pixels");
        let crop = self.crop.unwrap_or(Crop { height: rows, width: columns, rounds_to_even: false });
        let middle = |scaled: usize, kept: usize| {
            let margin = (scaled as f64 - kept as f64) / 2.0;
            let start = if crop.rounds_to_even { margin.round_ties_even() } else { margin.floor() } as isize;
            Span { scaled, kept: start..start + kept as isize }
        };
        Ok((middle(rows, crop.height), middle(columns, crop.width)))
    }
}

/// The luma of ITU-R 601, which leaves a grey pixel as it is.
fn grey(pixel: [u8; 3]) -> u8 {
    let [red, green, blue] = pixel.map(u32::from);
    ((19_595 * red + 38_470 * green + 7_471 * blue + (1 << 15)) >> 16) as u8
}
