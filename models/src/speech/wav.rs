//! Reading a WAV file. waveadapter parses and decodes it, but believes whatever length the header gives.

use std::io::{Cursor, Read};
use std::{error::Error, fs::File, ops::RangeInclusive, path::Path};
use waveadapter::{FmtChunk, SampleFormat, WavParams, WavReader, header::read_wav_header};

/// The caller adds the file's name.
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A program that writes to a pipe cannot go back to fill in the length. Some, like espeak-ng, claim about 2 GiB.
const PLACEHOLDERS: RangeInclusive<u64> = 0x7fff_0000..=0x8000_0000;
/// How the tags start that programs append without telling the header.
const TAGS: [&[u8]; 5] = [b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX"];
const CONVERT: &str = "Convert it, as with `ffmpeg -i FILE out.wav`";

/// The mean of the file's channels, and its sample rate.
pub(super) fn read(path: &Path) -> Result<(Vec<f32>, u32)> {
    // The file may be a pipe, so it is read once, in order.
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(12).read_to_end(&mut bytes)?;
    require_wav(&bytes)?;
    file.read_to_end(&mut bytes)?;

    let header =
        read_wav_header(Cursor::new(&bytes)).map_err(|cause| format!("it is damaged or cut short ({cause})"))?;
    let format = header.sample_format().ok_or_else(|| unreadable(&header.fmt))?;
    let start = usize::try_from(header.data_offset)?;
    let length = true_length(&header, &bytes[start..])?;
    bytes.truncate(start + length);
    if format == SampleFormat::I24_4 && bytes[start..].iter().step_by(4).any(|&padding| padding != 0) {
        return Err(format!("its 24-bit samples are not in the upper three of their four bytes. {CONVERT}").into());
    }
    if length as u64 != header.data_length {
        let length = u32::try_from(length).map_err(|_| "it is over 4 GiB, and its header does not give its length")?;
        bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    let interleaved = WavReader::new(Cursor::new(bytes))?.read_all_to_float::<f32>()?.take_data();
    let mean = |frame: &[f32]| frame.iter().map(|sample| sample / frame.len() as f32).sum();
    Ok((interleaved.chunks_exact(header.channels()).map(mean).collect(), header.fmt.sample_rate))
}

/// Names the format of a file that does not `start` as a WAV file does.
fn require_wav(start: &[u8]) -> Result<()> {
    let format = match start {
        [] => return Err("it is empty".into()),
        _ if matches!(start.get(..4), Some(b"RIFF" | b"RF64" | b"BW64")) => return Ok(()),
        [b'I', b'D', b'3', ..] | [0xff, 0xe0..=0xff, ..] => "MP3 or AAC",
        [b'f', b'L', b'a', b'C', ..] => "FLAC",
        [b'O', b'g', b'g', b'S', ..] => "Ogg",
        [b'F', b'O', b'R', b'M', ..] => "AIFF",
        [b'R', b'I', b'F', b'X', ..] => "big-endian RIFX",
        [0x1a, 0x45, 0xdf, 0xa3, ..] => "WebM or Matroska",
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => "MP4 or M4A",
        _ => "some other format",
    };
    Err(format!("it holds {format}. {CONVERT}").into())
}

fn unreadable(format: &FmtChunk) -> String {
    let encoding = match format.format_code {
        0x02 | 0x11 => "ADPCM".to_owned(),
        0x31 => "GSM".to_owned(),
        0x55 => "MP3".to_owned(),
        code => {
            let (bits, frame) = (format.valid_bits_per_sample().unwrap_or(format.bits_per_sample), format.block_align);
            format!("format {code:#x} with {bits} bits a sample and {frame} bytes a frame")
        }
    };
    format!("its sound is encoded as {encoding}, which is not implemented. {CONVERT}")
}

/// How many bytes are whole frames of sound, of those `held` from the first sample to the file's end.
fn true_length(header: &WavParams, held: &[u8]) -> Result<usize> {
    let (claimed, present) = (header.data_length, held.len());
    let is_marked_unknown = claimed == 0 || header.length_is_unknown() || PLACEHOLDERS.contains(&claimed);
    // One byte may pad the sound to an even length.
    let is_tag = |rest: &[u8]| TAGS.iter().any(|tag| rest.starts_with(tag) || rest[1..].starts_with(tag));
    let length = match usize::try_from(claimed).ok().and_then(|claimed| held.split_at_checked(claimed)) {
        Some((sound, rest)) if rest.len() < 2 || !header.chunks_after.is_empty() || is_tag(rest) => sound.len(),
        _ if is_marked_unknown => present,
        Some((sound, rest)) if rest.iter().all(|&byte| byte == 0) => sound.len(),
        Some(_) => return Err(format!("its header gives {claimed} bytes of sound, but {present} follow it").into()),
        None => return Err(format!("it is cut short: it has {present} of its {claimed} bytes of sound").into()),
    };
    Ok(length - length % header.frame_bytes())
}
