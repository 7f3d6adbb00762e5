//! Sound, from a WAV file or from memory.

use super::wav;
use crate::error::{Context, ensure, error};
use dimwise::Result;
use rubato::{FftFixedInOut, Resampler};
use std::{fmt, ops::RangeInclusive, path::Path};

/// Outside these rates, resampling would need memory out of all proportion to the file.
const RATES: RangeInclusive<u32> = 1_000..=1_000_000;
/// About how many samples the resampler takes at a time, which is also the length of its filter.
const CHUNK: usize = 2048;

/// One channel of sound. Full scale is from -1 to 1.
#[derive(Clone, PartialEq)]
pub struct Audio {
    samples: Vec<f32>,
    rate: u32,
}

impl Audio {
    /// Sound of `rate` samples a second.
    ///
    /// # Errors
    /// If the rate is outside 1 kHz to 1 MHz, or a sample is not finite.
    pub fn new(samples: Vec<f32>, rate: u32) -> Result<Audio> {
        require_rate(rate)?;
        match samples.iter().position(|sample| !sample.is_finite()) {
            Some(place) => Err(error!(Value, "sample {place} is {}", samples[place])),
            None => Ok(Audio { samples, rate }),
        }
    }

    /// Reads a WAV file of integers, floats, µ-law or A-law, and averages its channels.
    ///
    /// A file whose header marks its length as unknown is read to its end.
    ///
    /// # Errors
    /// If it cannot be read, is cut short, or has another format, and as for [`Audio::new`].
    pub fn open(path: impl AsRef<Path>) -> Result<Audio> {
        let what = format!("cannot read {} as a WAV file", path.as_ref().display());
        let (samples, rate) = wav::read(path.as_ref()).context(&what)?;
        Audio::new(samples, rate).context(&what)
    }

    /// The samples.
    pub fn samples(&self) -> &[f32] {
        &self.samples
    }

    /// The samples, without a copy.
    pub fn into_samples(self) -> Vec<f32> {
        self.samples
    }

    /// How many samples make a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    /// The same sound at another rate. Pitches that the new rate cannot hold are filtered out.
    ///
    /// # Errors
    /// If the rate is outside 1 kHz to 1 MHz.
    pub fn resampled(&self, rate: u32) -> Result<Audio> {
        if rate == self.rate {
            return Ok(self.clone());
        }
        require_rate(rate)?;
        let (from, to) = (self.rate as usize, rate as usize);
        let what = format!("cannot resample from {from} Hz to {to} Hz");
        let mut resampler = FftFixedInOut::<f32>::new(from, to, CHUNK, 1).context(&what)?;
        let (delay, length) = (resampler.output_delay(), (self.samples.len() * to).div_ceil(from));
        let (mut chunks, mut samples) = (self.samples.chunks(resampler.input_frames_next()), Vec::new());
        // Once the chunks run out, silence pushes the end of the sound through the filter.
        while samples.len() < delay + length {
            let chunk = chunks.next();
            samples
                .extend(&resampler.process_partial(chunk.as_ref().map(std::slice::from_ref), None).context(&what)?[0]);
        }
        samples.truncate(delay + length);
        samples.drain(..delay);
        Ok(Audio { samples, rate })
    }
}

fn require_rate(rate: u32) -> Result<()> {
    ensure!(RATES.contains(&rate), Value, "the sample rate is {rate} Hz, but it must be from 1 kHz to 1 MHz");
    Ok(())
}

impl fmt::Debug for Audio {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Audio({} samples at {} Hz)", self.samples.len(), self.rate)
    }
}
