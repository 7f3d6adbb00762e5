//! Triangular filters that are evenly spaced in pitch.

use super::tabulated;
use crate::{
    backend::Device,
    base::{FloatType, Result, ensure},
    raw::{DynTensor, op},
};

/// How pitch in mels follows from frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MelScale {
    /// `2595 log₁₀(1 + hertz / 700)`. It is torchaudio's default.
    Htk,
    /// Linear below 1 kHz, and logarithmic above. It is librosa's default, and Whisper's.
    Slaney,
}

/// Where Slaney's scale turns logarithmic, in hertz and in mels.
const KNEE: (f64, f64) = (1000.0, 15.0);
/// Above the knee, a ratio of frequencies and the mels that it spans.
const RISE: (f64, f64) = (6.4, 27.0);

impl MelScale {
    fn mels(self, hertz: f64) -> f64 {
        match self {
            MelScale::Htk => 2595.0 * (1.0 + hertz / 700.0).log10(),
            MelScale::Slaney if hertz < KNEE.0 => hertz / KNEE.0 * KNEE.1,
            MelScale::Slaney => KNEE.1 + RISE.1 * (hertz / KNEE.0).log(RISE.0),
        }
    }

    fn hertz(self, mels: f64) -> f64 {
        match self {
            MelScale::Htk => 700.0 * (10_f64.powf(mels / 2595.0) - 1.0),
            MelScale::Slaney if mels < KNEE.1 => mels / KNEE.1 * KNEE.0,
            MelScale::Slaney => KNEE.0 * RISE.0.powf((mels - KNEE.1) / RISE.1),
        }
    }
}

/// The settings of [`Float::mel_filterbank`](crate::Float::mel_filterbank).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct MelOptions {
    scale: MelScale,
    sample_rate: f64,
    lowest: f64,
    highest: f64,
    has_unit_area: bool,
}

impl MelOptions {
    /// Filters of height 1 from 0 Hz to half of `sample_rate`, which is in hertz.
    pub fn new(scale: MelScale, sample_rate: f64) -> MelOptions {
        MelOptions { scale, sample_rate, lowest: 0.0, highest: sample_rate / 2.0, has_unit_area: false }
    }

    /// Sets where the first filter starts and where the last one ends, in hertz.
    #[doc(alias = "f_min", alias = "f_max")]
    pub fn range(self, lowest: f64, highest: f64) -> MelOptions {
        MelOptions { lowest, highest, ..self }
    }

    /// Gives each filter an area of 1 over frequency, as `norm="slaney"` does elsewhere.
    pub fn unit_area(self) -> MelOptions {
        MelOptions { has_unit_area: true, ..self }
    }
}

impl DynTensor {
    /// `(filters, points / 2 + 1)` weights for the half spectrum of `points` samples.
    /// See [`Float::mel_filterbank`](crate::Float::mel_filterbank).
    ///
    /// # Errors
    /// If `points` is 0, the sample rate is not positive, the range is negative or empty, or memory runs out.
    #[track_caller]
    pub fn mel_filterbank(
        filters: usize,
        points: usize,
        options: MelOptions,
        dtype: FloatType,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("mel_filterbank", || {
            let MelOptions { scale, sample_rate, lowest, highest, has_unit_area } = options;
            ensure!(points > 0, Shape, "a half spectrum needs at least one point");
            ensure!(sample_rate > 0.0 && sample_rate.is_finite(), Value, "the sample rate cannot be {sample_rate}");
            let is_range = 0.0 <= lowest && lowest < highest && highest.is_finite();
            ensure!(is_range, Value, "the filters cannot run from {lowest} Hz up to {highest} Hz");

            let (bins, start) = (points / 2 + 1, scale.mels(lowest));
            let step = (scale.mels(highest) - start) / (filters as f64 + 1.0);
            tabulated(&[filters, bins], dtype, device, &|position| {
                let [left, peak, right] = [0, 1, 2].map(|i| scale.hertz(start + (position / bins + i) as f64 * step));
                let hertz = (position % bins) as f64 * sample_rate / points as f64;
                let height = ((hertz - left) / (peak - left)).min((right - hertz) / (right - peak)).max(0.0);
                if has_unit_area { height * 2.0 / (right - left) } else { height }
            })
        })
    }
}
