//! WAV files as people save them, and changes of the sample rate.
#![cfg(feature = "audio")]

use dimwise::Result;
use dimwise_models::Audio;
use std::{f64::consts::TAU, fs};

fn tone(hertz: f64, rate: u32, samples: usize) -> Vec<f32> {
    (0..samples).map(|step| 0.5 * (TAU * hertz * step as f64 / f64::from(rate)).sin() as f32).collect()
}

fn greatest_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f32::max)
}

const INTEGERS: u16 = 1;
const FLOATS: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;

/// Every format but the companded ones holds these exactly.
const SOUND: [f32; 5] = [0.0, 0.5, -1.0, 0.25, -0.0078125];

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

/// With `valid_bits`, it has the extensible form.
fn format(code: u16, bytes: u16, channels: u16, valid_bits: Option<u16>) -> Vec<u8> {
    let frame = bytes * channels;
    let mut fields = vec![code, channels, 8000, 0, 0, 0, frame, 8 * bytes];
    [fields[4], fields[5]] = [0, 16].map(|shift| ((8000 * u32::from(frame)) >> shift) as u16);
    if let Some(bits) = valid_bits {
        fields[0] = 0xfffe;
        fields.extend([22, bits, 0, 0, code, 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b]);
    }
    chunk(b"fmt ", &Vec::from_iter(fields.into_iter().flat_map(u16::to_le_bytes)))
}

fn wav(chunks: &[&[u8]]) -> Vec<u8> {
    chunk(b"RIFF", &[&b"WAVE"[..], &chunks.concat()].concat())
}

/// The sound is in the last channel, and the others are silent.
fn data(sound: &[f32], code: u16, bytes: u16, channels: u16) -> Vec<u8> {
    let encoded = |sample: f32| match (code, bytes) {
        (FLOATS, 4) => sample.to_le_bytes().to_vec(),
        (FLOATS, _) => f64::from(sample).to_le_bytes().to_vec(),
        (_, 1) => vec![(128.0 + 128.0 * sample) as u8],
        _ => ((sample * 2_f32.powi(31)) as i32).to_le_bytes()[4 - usize::from(bytes)..].to_vec(),
    };
    let frame = |&sample: &f32| (1..=channels).map(move |at| if at == channels { sample } else { 0.0 });
    chunk(b"data", &Vec::from_iter(sound.iter().flat_map(frame).flat_map(encoded)))
}

/// One channel of 16 bits. The RIFF's length is at byte 4, the sound's at byte 40, and the sound starts at byte 44.
fn clean() -> Vec<u8> {
    wav(&[&format(INTEGERS, 2, 1, None), &data(&SOUND, INTEGERS, 2, 1)])
}

fn with_lengths(mut file: Vec<u8>, riff: u32, sound: u32) -> Vec<u8> {
    file[4..8].copy_from_slice(&riff.to_le_bytes());
    file[40..44].copy_from_slice(&sound.to_le_bytes());
    file
}

fn rf64(sound_length: u64) -> Vec<u8> {
    let sizes = [82, sound_length, 0].map(u64::to_le_bytes).concat();
    let file = with_lengths(clean(), u32::MAX, u32::MAX);
    [b"RF64", &file[4..12], &chunk(b"ds64", &[&sizes[..], &[0; 4]].concat()), &file[12..]].concat()
}

/// The samples, or an error's message, which must name the file.
fn read(bytes: &[u8]) -> Result<Vec<f32>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let result = Audio::open(&file).map(Audio::into_samples).map_err(|error| error.to_string());
    result.inspect_err(|message| assert!(message.contains(&file.path().display().to_string()), "{message}"))
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = read(bytes).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn every_format_and_number_of_channels_gives_the_same_sound() {
    let integers = [(1, 8), (2, 16), (3, 24), (4, 24), (4, 32)].map(|(bytes, bits)| (INTEGERS, bytes, bits));
    for (code, bytes, bits) in integers.into_iter().chain([(FLOATS, 4, 32), (FLOATS, 8, 64)]) {
        for (channels, valid_bits) in [(1, None), (2, None), (1, Some(bits)), (6, Some(bits))] {
            let file = wav(&[&format(code, bytes, channels, valid_bits), &data(&SOUND, code, bytes, channels)]);
            let expected = SOUND.map(|sample| sample / f32::from(channels));
            assert_eq!(read(&file).unwrap(), expected, "format {code}, {bits} bits in {bytes} bytes, {channels}");
        }
    }
}

#[test]
fn telephone_formats_give_the_values_of_g711() {
    for (code, bytes, values) in [
        (MU_LAW, [0xff, 0x80, 0x00, 0xef], [0.0, 32_124.0, -32_124.0, 132.0]),
        (A_LAW, [0xd5, 0x55, 0xaa, 0x2a], [8.0, -8.0, 32_256.0, -32_256.0]),
    ] {
        for valid_bits in [None, Some(8)] {
            let file = wav(&[&format(code, 1, 1, valid_bits), &chunk(b"data", &bytes)]);
            assert_eq!(read(&file).unwrap(), values.map(|value: f32| value / 32_768.0));
        }
    }
}

#[test]
fn tags_and_padding_are_not_sound() {
    let (list, odd) = (chunk(b"LIST", &[&b"INFO"[..], &chunk(b"ISFT", b"odd")].concat()), chunk(b"note", b"x"));
    let (format, sound) = (format(INTEGERS, 1, 1, None), data(&SOUND, INTEGERS, 1, 1));
    for file in [
        wav(&[&odd, &format, &list, &odd, &sound, &odd, &list]),
        wav(&[&format, &sound[..sound.len() - 1], &list]),
        [&clean()[..], b"TAGa title"].concat(),
        [clean(), vec![0; 100]].concat(),
        rf64(10),
    ] {
        assert_eq!(read(&file).unwrap(), SOUND);
    }
    assert_eq!(read(&wav(&[&format, &chunk(b"data", &[]), &odd])).unwrap(), [0.0; 0]);
}

#[test]
fn a_file_of_unknown_length_is_read_to_its_end() {
    for (riff, sound) in [(u32::MAX, u32::MAX), (0x7fff_f024, 0x7fff_f000), (36, 0), (0, 0)] {
        let file = with_lengths(clean(), riff, sound);
        assert_eq!(read(&file).unwrap(), SOUND);
        assert_eq!(read(&file[..file.len() - 1]).unwrap(), SOUND[..4]);
    }
    assert_eq!(read(&rf64(0)).unwrap(), SOUND);
}

#[test]
fn a_file_with_less_or_more_sound_than_it_claims_is_refused() {
    let whole = clean();
    for length in 4..whole.len() {
        assert_refused(&whole[..length], "cut short");
    }
    assert_refused(&whole[..50], "it has 6 of its 10 bytes");
    assert_refused(&rf64(u64::MAX), "cut short");
    assert_refused(&with_lengths(clean(), 40, 4), "gives 4 bytes of sound, but 10 follow");
}

#[test]
fn another_format_is_refused_by_name() {
    assert_refused(b"", "it is empty");
    assert_refused(b"ID3\x04\0\0", "MP3");
    assert_refused(b"\xff\xfb\x90\0", "MP3");
    assert_refused(b"fLaC\0\0\0\x22", "FLAC");
    assert_refused(b"OggS\0\x02", "Ogg");
    assert_refused(b"\0\0\0\x20ftypM4A ", "M4A");
    assert_refused(b"Good morning.", "some other format");
    let sound = chunk(b"data", &[1, 2, 3, 0]);
    assert_refused(&wav(&[&format(0x55, 1, 1, None), &sound]), "encoded as MP3");
    assert_refused(&wav(&[&format(0x11, 1, 1, None), &sound]), "encoded as ADPCM");
    assert_refused(&wav(&[&format(INTEGERS, 3, 1, Some(20)), &sound]), "20 bits a sample");
    assert_refused(&wav(&[&format(INTEGERS, 4, 1, Some(24)), &sound]), "not in the upper three");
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
fn a_damaged_file_never_panics_or_gives_more_than_it_holds() {
    assert_refused(&wav(&[&format(FLOATS, 4, 1, None), &data(&[0.0, f32::NAN], FLOATS, 4, 1)]), "sample 1 is NaN");
    for whole in [clean(), rf64(10)] {
        for (place, byte) in (0..whole.len()).flat_map(|place| [0, 1, 0x80, 0xff].map(|byte| (place, byte))) {
            let damaged = [&whole[..place], &[byte], &whole[place + 1..]].concat();
            assert!(read(&damaged).map_or(true, |samples| samples.len() <= SOUND.len()));
        }
    }
    assert!(Audio::new(vec![0.0], 0).unwrap_err().to_string().contains("the sample rate is 0 Hz"));
}
