//! Settings that several encoders of pictures read alike.

use crate::Config;
use crate::axes::{Colour, Head, HeadDim, Height, Hidden, Token, Width};
use dimwise::{Prod, Result};
use serde::Deserialize;

/// With these limits, no layer's number of weights overflows.
const MOST_COLOURS: usize = 1 << 10;
const LONGEST_SIDE: usize = 1 << 13;

/// How a transformer cuts the pictures that it was trained on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub colours: Colour,
    /// A patch's height and width, in pixels.
    pub patch: (usize, usize),
    /// How many patches there are each way.
    pub grid: (Height, Width),
}

impl Tiling {
    pub fn read(config: &Config, default_patch: usize) -> Result<Tiling> {
        let (picture, patch) = (sides(config, "image_size", 224)?, sides(config, "patch_size", default_patch)?);
        if patch.0 > picture.0 || patch.1 > picture.1 {
            return Err(config.fault("patch_size", "is larger than image_size"));
        }
        Ok(Tiling { colours: colours(config)?, patch, grid: (Height(picture.0 / patch.0), Width(picture.1 / patch.1)) })
    }

    /// The class token and the patches.
    pub fn tokens(&self) -> Token {
        Token(1 + self.grid.0.0 * self.grid.1.0)
    }
}

pub(crate) fn colours(config: &Config) -> Result<Colour> {
    match config.size("num_channels", 3)? {
        colours @ ..=MOST_COLOURS => Ok(Colour(colours)),
        colours => Err(config.fault("num_channels", format_args!("is {colours}, but the most is {MOST_COLOURS}"))),
    }
}

/// A height and a width, which one number gives for a square.
pub(crate) fn sides(config: &Config, key: &str, default: usize) -> Result<(usize, usize)> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "it is not a size, or a height and a width")]
    enum Sides {
        Square(usize),
        Listed(usize, usize),
        Named { height: usize, width: usize },
    }
    let (height, width) = match config.optional(key)?.unwrap_or(Sides::Square(default)) {
        Sides::Square(side) => (side, side),
        Sides::Listed(height, width) | Sides::Named { height, width } => (height, width),
    };
    if height.min(width) == 0 || height.max(width) > LONGEST_SIDE {
        return Err(config.fault(key, format_args!("is {height} by {width}, but a side is from 1 to {LONGEST_SIDE}")));
    }
    Ok((height, width))
}

/// The heads of ViT and DINOv2, which together need not be as wide as `hidden`.
pub(crate) fn heads(config: &Config, hidden: Hidden) -> Result<Prod<Head, HeadDim>> {
    let heads = config.size("num_attention_heads", 12)?;
    if heads > hidden.0 {
        return Err(config.fault("num_attention_heads", format_args!("is {heads}, which is more than hidden_size")));
    }
    Ok(Prod(Head(heads), HeadDim(config.size("head_dim", hidden.0 / heads)?)))
}
