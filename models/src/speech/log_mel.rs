//! Whisper's front end, from sound to a spectrogram.

use super::Audio;
use crate::axes::{Batch, Mel, Spectrograms, Time};
use crate::error::ensure;
use crate::{Config, Pretrained, Repository};
use dimwise::signal::{MelOptions, MelScale, StftOptions, Symmetry, Window};
use dimwise::{Result, prelude::*, stack};

dims! { Sample, Tap }

/// The pitch where the last filter ends, whatever the sample rate.
const HIGHEST_HERTZ: f64 = 8000.0;
/// How many powers of ten below the loudest value are kept.
const DYNAMIC_RANGE: f64 = 8.0;
/// A window's frames, each with its own copy of the samples, may hold this many. Whisper's hold 1.2 million.
const MOST_VALUES: usize = 1 << 26;

/// Turns sound into the log-mel spectrograms that [`Whisper`](crate::Whisper) hears.
#[derive(Clone, Debug)]
#[doc(alias = "WhisperFeatureExtractor")]
pub struct LogMel<Dev: Device = Cpu> {
    taper: Tensor<Float, (Tap,), Dev>,
    filters: Tensor<Float, (Mel, HalfFreq<Tap>), Dev>,
    rate: u32,
    hop: usize,
    window_samples: usize,
    padding_value: f32,
}

#[checked]
impl<Dev: Device> LogMel<Dev> {
    /// Takes the settings of a `preprocessor_config.json`. With none, it is the front end of Whisper up to large-v2.
    ///
    /// # Errors
    /// If a setting is malformed or not implemented.
    pub fn new(config: &Config, device: &Dev) -> Result<Self> {
        config.only("feature_extractor_type", "WhisperFeatureExtractor")?;
        config.only("padding_side", "right")?;
        config.only("dither", 0)?;
        let (rate, hop) = (config.size("sampling_rate", 16_000)?, config.size("hop_length", 160)?);
        let (mels, taps) = (config.size("feature_size", 80)?, config.size("n_fft", 400)?);
        let window_samples = config.size("chunk_length", 30)? * rate;
        if taps % 2 == 1 || hop.max(taps) > window_samples {
            let problem = format!("is {taps}, but it must be even, and like hop_length at most {window_samples}");
            return Err(config.fault("n_fft", problem));
        }
        if (window_samples / hop).max(mels) * taps.max(hop).max(mels) > MOST_VALUES {
            return Err(
                config.fault("chunk_length", "needs too much memory with this n_fft, hop_length and feature_size")
            );
        }
        let bands = MelOptions::new(MelScale::Slaney, rate as f64).range(0.0, HIGHEST_HERTZ).unit_area();
        Ok(LogMel {
            taper: Float::window(Window::Hann, Symmetry::Periodic, Tap(taps), device),
            filters: Float::mel_filterbank(Mel(mels), Tap(taps), bands, device),
            rate: rate as u32,
            hop,
            window_samples,
            padding_value: config.get("padding_value", 0.0)?,
        })
    }

    /// The size of one window's spectrogram.
    pub fn window(&self) -> (Mel, Time) {
        (self.filters.axis(Mel), Time(self.window_samples / self.hop))
    }

    /// The time from one step of a spectrogram to the next.
    pub fn seconds_per_step(&self) -> f64 {
        self.hop as f64 / f64::from(self.rate)
    }

    /// The spectrogram of all of `audio`, at any sample rate. Sound that is shorter than a window is padded to one.
    ///
    /// # Errors
    /// If it cannot be resampled to the model's rate.
    pub fn forward(&self, audio: &Audio) -> Result<Tensor<Float, (Mel, Time), Dev>> {
        let mut samples = audio.resampled(self.rate)?.into_samples();
        samples.resize(samples.len().max(self.window_samples), self.padding_value);
        let (length, taps, Time(at_once)) = (samples.len(), self.taper.size(Tap), self.window().1);
        let signal = Float::from_vec(samples, (Sample(length),), &self.taper.device())?;
        let signal = signal.pad(Sample, taps / 2, taps / 2, PadMode::Reflect);

        // The frames overlap, and all those of an hour would take gigabytes.
        let (steps, options) = (length / self.hop, StftOptions::new().hop(self.hop).uncentered());
        let part = |first: usize| {
            let span = Sample((at_once.min(steps - first) - 1) * self.hop + taps);
            let spectra = signal.narrow(Sample, first * self.hop, span).stft(&self.taper, Time, options);
            self.filters.matmul(&spectra.real().zip_map(spectra.imag(), |real, imag| real * real + imag * imag))
        };
        let logs = cat(Vec::from_iter((0..steps).step_by(at_once).map(part)), Time).clamp_min(1e-10).log10();
        Ok((logs.maximum(logs.amax_all() - DYNAMIC_RANGE) + 4.0) / 4.0)
    }

    /// One window for each clip, as [`Whisper`](crate::Whisper) takes them.
    ///
    /// # Errors
    /// If there is no clip or one is longer than a window, and as for [`LogMel::forward`].
    pub fn batch(&self, clips: &[Audio]) -> Result<Spectrograms<Dev>> {
        ensure!(!clips.is_empty(), Value, "there are no clips");
        let limit = self.window_samples as f64 / f64::from(self.rate);
        let window = |(place, clip): (usize, &Audio)| {
            ensure!(
                clip.seconds() <= limit,
                Value,
                "clip {place} lasts {} s, but a window is {limit} s",
                clip.seconds()
            );
            self.forward(clip)
        };
        let windows: Vec<_> = clips.iter().enumerate().map(window).collect::<Result<_>>()?;
        Ok(stack(windows, Axis::<0>).with_axis(Axis::<0>, Batch))
    }
}

impl<Dev: Device> Pretrained<Dev> for LogMel<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        // transformers 5 saves the settings inside the processor's, and prefers those.
        let processor = repository.optional_config("processor_config.json")?;
        let config = match ["feature_extractor", "audio_processor"].into_iter().find(|key| processor.raw(key).is_some())
        {
            Some(key) => processor.section(key)?,
            None => repository.config("preprocessor_config.json")?,
        };
        LogMel::new(&config, device)
    }
}
