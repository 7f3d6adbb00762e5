//! The transforms of the `fft` feature.

use crate::call::{Call, Outcome, Stop};
use dimwise::{
    Result,
    prelude::*,
    signal::{FftNorm, StftOptions},
};

pub fn dynamic(call: &Call) -> Outcome {
    match call.op.as_str() {
        "stft" => Ok(vec![stft(call)?]),
        "istft" => Ok(vec![istft(call)?]),
        op => transform(op.strip_prefix("fft.").ok_or(Stop::Unknown)?, call),
    }
}

fn transform(name: &str, call: &Call) -> Outcome {
    let stem = name.trim_end_matches(['2', 'n']);
    let method = match stem {
        "fft" => DynTensor::fft_with,
        "ifft" => DynTensor::ifft_with,
        "rfft" => DynTensor::rfft_with,
        "irfft" => DynTensor::irfft_with,
        "hfft" => DynTensor::hfft_with,
        "ihfft" => DynTensor::ihfft_with,
        _ => return Err(Stop::Unknown),
    };
    let (x, suffix) = (call.tensor(0), &name[stem.len()..]);
    let points: Option<Vec<usize>> = call.optional(1, if suffix.is_empty() { "n" } else { "s" });
    let count = match suffix {
        "" => 1,
        "2" => 2,
        _ => points.as_ref().map_or(x.rank(), Vec::len),
    };
    let axes = call.optional(2, "dim").unwrap_or_else(|| Vec::from_iter(-(count as isize)..0));
    let norm = match call.optional::<String>(3, "norm").as_deref() {
        Some("ortho") => FftNorm::Ortho,
        Some("forward") => FftNorm::Forward,
        _ => FftNorm::Backward,
    };
    Ok(vec![method(&x, &axes, points.as_deref(), norm)?])
}

/// The window, padded on both sides to `n_fft`, and the settings.
fn framing(call: &Call) -> Result<(DynTensor, StftOptions)> {
    let points: usize = call.get(1, "n_fft");
    let len = call.named("win_length").unwrap_or(points);
    let window = call.named("window").map_or_else(|| DynTensor::ones(&[len], call.precision, &call.device), Ok)?;
    let spare = (points - len) as isize;

    let mut options = StftOptions::new();
    if let Some(hop) = call.named("hop_length") {
        options = options.hop(hop);
    }
    if call.named("center") == Some(false) {
        options = options.uncentered();
    }
    if call.named("normalized") == Some(true) {
        options = options.norm(FftNorm::Ortho);
    }
    Ok((window.pad(&[(0, spare / 2, spare - spare / 2)], PadMode::Zeros)?, options))
}

fn stft(call: &Call) -> Result<DynTensor> {
    let (x, (window, options)) = (call.tensor(0), framing(call)?);
    let is_half = call.named("onesided").unwrap_or(!x.dtype().is_complex() && !window.dtype().is_complex());
    let spectra = if is_half { x.stft(&window, options)? } else { x.stft_complex(&window, options)? };
    match call.named("return_complex") {
        Some(false) => DynTensor::stack(&[&spectra.real()?, &spectra.imag()?], -1),
        _ => Ok(spectra),
    }
}

fn istft(call: &Call) -> Result<DynTensor> {
    let (spectra, (window, options), steps) = (call.tensor(0), framing(call)?, call.named("length"));
    // The number of bins says as much.
    call.named::<bool>("onesided");
    match call.named("return_complex") {
        Some(true) => spectra.istft_complex(&window, steps, options),
        _ => spectra.narrow(-2, 0, window.numel() / 2 + 1)?.istft(&window, steps, options),
    }
}
