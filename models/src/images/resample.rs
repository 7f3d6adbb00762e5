//! Scaling a picture to the very bytes that Pillow gives, so that a model's answers are transformers'.
//!
//! That takes its order of passes, its rounding between them and its fixed-point weights, so no other resizer serves.

use image::RgbImage;
use std::{f64::consts::PI, iter::successors, ops::Range};

const FRACTION_BITS: u32 = 22;

type Pixel = [u8; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Filter {
    Nearest,
    Lanczos,
    Bilinear,
    Bicubic,
    Box,
    Hamming,
}

impl Filter {
    /// In the order of Pillow's numbers, with its names.
    pub const ALL: [(&str, Filter); 6] = [
        ("nearest", Filter::Nearest),
        ("lanczos", Filter::Lanczos),
        ("bilinear", Filter::Bilinear),
        ("bicubic", Filter::Bicubic),
        ("box", Filter::Box),
        ("hamming", Filter::Hamming),
    ];

    fn radius(self) -> f64 {
        match self {
            Filter::Nearest | Filter::Box => 0.5,
            Filter::Bilinear | Filter::Hamming => 1.0,
            Filter::Bicubic => 2.0,
            Filter::Lanczos => 3.0,
        }
    }

    fn weight(self, offset: f64) -> f64 {
        let (x, sinc) = (offset.abs(), |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) });
        match self {
            Filter::Nearest | Filter::Box => f64::from(offset > -0.5 && offset <= 0.5),
            _ if x >= self.radius() => 0.0,
            Filter::Bilinear => 1.0 - x,
            Filter::Hamming => sinc(x) * (0.54 + 0.46 * (PI * x).cos()),
            Filter::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Filter::Bicubic => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
            Filter::Lanczos => sinc(x) * sinc(x / 3.0),
        }
    }
}

/// One direction of a picture: its length once scaled, and the part of that to keep, which may pass its ends.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub scaled: usize,
    pub kept: Range<isize>,
}

/// The weights of the old pixels, from `first` on, that make a new one. Past an end there are none.
#[derive(Default)]
struct Taps {
    first: usize,
    weights: Vec<i32>,
}

impl Span {
    fn taps(&self, length: usize, filter: Filter) -> Vec<Taps> {
        let step = length as f64 / self.scaled as f64;
        // Pillow adds the step up for this filter, and its rounding decides between two pixels that are equally near.
        let mut places = successors(Some(step / 2.0), |place| Some(place + step)).skip(self.kept.start.max(0) as usize);
        let taps = |position: isize| match filter {
            _ if !(0..self.scaled as isize).contains(&position) => Taps::default(),
            Filter::Nearest => {
                let first = places.next().map_or(0, |place| place as usize).min(length - 1);
                Taps { first, weights: vec![1 << FRACTION_BITS] }
            }
            _ => Taps::around((position as f64 + 0.5) * step, step.max(1.0), length, filter),
        };
        self.kept.clone().map(taps).collect()
    }
}

impl Taps {
    fn around(centre: f64, stretch: f64, length: usize, filter: Filter) -> Taps {
        let reach = filter.radius() * stretch;
        let (first, end) = ((centre - reach + 0.5) as usize, ((centre + reach + 0.5) as usize).min(length));
        let weights = (first..end).map(|place| filter.weight((place as f64 - centre + 0.5) * stretch.recip()));
        let total: f64 = weights.clone().sum();
        let fixed = |weight: f64| (weight / total * f64::from(1 << FRACTION_BITS)).round() as i32;
        Taps { first, weights: weights.map(fixed).collect() }
    }

    fn blend<'a>(&self, pixels: impl Iterator<Item = &'a Pixel>) -> Pixel {
        let mut sums = [1 << (FRACTION_BITS - 1); 3];
        for (pixel, weight) in pixels.zip(&self.weights) {
            (0..3).for_each(|colour| sums[colour] += i32::from(pixel[colour]) * weight);
        }
        sums.map(|sum: i32| (sum >> FRACTION_BITS).clamp(0, 255) as u8)
    }
}

/// The kept pixels of the scaled picture, row by row. Only those are computed, and those past its edges are black.
pub(super) fn resample(picture: &RgbImage, rows: &Span, columns: &Span, filter: Filter) -> Vec<Pixel> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let (mut down, mut across) = (rows.taps(height, filter), columns.taps(width, filter));
    let (read_rows, read_columns) = (rebase(&mut down), rebase(&mut across));
    let read = &picture.as_chunks().0[read_rows.start * width + read_columns.start..read_rows.end * width];
    // Pillow 13 starts with the height where that loses over twice as many pixels as the width.
    if height.saturating_sub(rows.scaled) > 2 * width.saturating_sub(columns.scaled) {
        let shortened = pass_down(read, width, read_columns.len(), &down);
        pass_across(&shortened, read_columns.len(), &across)
    } else {
        pass_down(&pass_across(read, width, &across), across.len(), across.len(), &down)
    }
}

/// The old pixels that any of `all` reads. Each then counts from the first of those.
fn rebase(all: &mut [Taps]) -> Range<usize> {
    let reading = || all.iter().filter(|taps| !taps.weights.is_empty());
    let start = reading().map(|taps| taps.first).min().unwrap_or(0);
    let end = reading().map(|taps| taps.first + taps.weights.len()).max().unwrap_or(0);
    all.iter_mut().for_each(|taps| taps.first = taps.first.saturating_sub(start));
    start..end
}

/// The lines of `pixels` start `stride` apart.
fn pass_across(pixels: &[Pixel], stride: usize, all: &[Taps]) -> Vec<Pixel> {
    pixels.chunks(stride).flat_map(|line| all.iter().map(|taps| taps.blend(line[taps.first..].iter()))).collect()
}

/// It takes the first `width` pixels of each line.
fn pass_down(pixels: &[Pixel], stride: usize, width: usize, all: &[Taps]) -> Vec<Pixel> {
    let blend = |taps: &Taps, x| taps.blend(pixels[taps.first * stride + x..].iter().step_by(stride));
    all.iter().flat_map(|taps| (0..width).map(move |x| blend(taps, x))).collect()
}
