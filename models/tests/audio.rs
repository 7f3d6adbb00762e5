//! WAV files as people save them, and changes of the sample rate.
#![cfg(feature = "audio")]

use dimwise::Result;
use dimwise_models::Audio;
use hound::{SampleFormat, WavSpec, WavWriter};
use std::{f64::consts::TAU, fs, path::Path};

fn tone(hertz: f64, rate: u32, samples: usize) -> Vec<f32> {
    (0..samples).map(|step| 0.5 * (TAU * hertz * step as f64 / f64::from(rate)).sin() as f32).collect()
}

fn greatest_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f32::max)
}

/// The sound is in the last channel, and the others are silent.
fn save(path: &Path, sound: &[f32], sample_format: SampleFormat, bits_per_sample: u16, channels: u16) {
    let mut writer =
        WavWriter::create(path, WavSpec { channels, sample_rate: 8000, bits_per_sample, sample_format }).unwrap();
    for value in
        sound.iter().flat_map(|&sample| (1..=channels).map(move |at| if at == channels { sample } else { 0.0 }))
    {
        match sample_format {
            SampleFormat::Float => writer.write_sample(value),
            SampleFormat::Int => {
                writer.write_sample((value * 2_f32.powi(i32::from(bits_per_sample) - 1)).round() as i32)
            }
        }
        .unwrap();
    }
}

#[test]
fn every_format_and_number_of_channels_gives_the_same_sound() -> Result<()> {
    let (file, sound) = (tempfile::NamedTempFile::new().unwrap(), tone(440.0, 8000, 101));
    for (format, bits) in
        [8, 16, 24, 32].map(|bits| (SampleFormat::Int, bits)).into_iter().chain([(SampleFormat::Float, 32)])
    {
        for channels in [1, 2, 6] {
            save(file.path(), &sound, format, bits, channels);
            let audio = Audio::open(&file)?;
            let summed = Vec::from_iter(audio.samples().iter().map(|mean| mean * f32::from(channels)));
            assert!(
                greatest_difference(&summed, &sound) <= 0.5_f32.powi(bits.min(22).into()),
                "{bits} bits, {channels}"
            );
            assert_eq!(audio.rate(), 8000);
        }
    }
    Ok(())
}

#[test]
fn resampling_keeps_the_pitch_the_timing_and_the_length() -> Result<()> {
    for rate in [8000, 11_025, 16_000, 22_050, 44_100, 48_000] {
        let resampled = Audio::new(tone(100.0, rate, rate as usize / 5), rate)?.resampled(16_000)?;
        // A tone that starts and stops at once rings a little at both ends. The timing is right to within a sample.
        let difference = greatest_difference(resampled.samples(), &tone(100.0, 16_000, 3200));
        assert!(difference < 0.5 * (TAU * 100.0 / f64::from(rate.min(16_000))) as f32 * 1.1, "{rate}: {difference}");
    }
    let too_high = Audio::new(tone(9000.0, 48_000, 9600), 48_000)?.resampled(16_000)?;
    assert!(greatest_difference(&too_high.samples()[500..2700], &[0.0; 2200]) < 1e-3);
    for (samples, left) in [(0, 0), (1, 1), (4, 2)] {
        assert_eq!(Audio::new(vec![0.5; samples], 48_000)?.resampled(16_000)?.samples().len(), left);
    }
    Ok(())
}

#[test]
fn a_bad_file_is_an_error_that_names_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let assert_refused = |cause: &str| {
        let message = Audio::open(&file).unwrap_err().to_string();
        assert!(message.contains(&file.path().display().to_string()) && message.contains(cause), "{message}");
    };
    save(file.path(), &[0.0, f32::NAN], SampleFormat::Float, 32, 1);
    assert_refused("sample 1 is NaN");

    save(file.path(), &[0.25; 10], SampleFormat::Int, 16, 1);
    let whole = fs::read(&file).unwrap();
    for length in 0..whole.len() {
        fs::write(&file, &whole[..length]).unwrap();
        assert_refused("as a WAV file");
    }
    for (place, byte) in (0..whole.len()).flat_map(|place| [0, 1, 0x80, 0xff].map(|byte| (place, byte))) {
        fs::write(&file, [&whole[..place], &[byte], &whole[place + 1..]].concat()).unwrap();
        assert!(Audio::open(&file).map_or(true, |audio| audio.samples().len() <= 20));
    }
    fs::write(&file, b"ID3\x04 is how an MP3 file starts").unwrap();
    assert_refused("no RIFF tag");
    assert!(Audio::new(vec![0.0], 0).unwrap_err().to_string().contains("the sample rate is 0 Hz"));
}
