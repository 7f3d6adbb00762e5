//! Windows, shifts and Fourier transforms.

#[cfg(feature = "fft")]
mod fourier;

use crate::call::{Call, Outcome, Stop};
use dimwise::{
    DType,
    prelude::*,
    signal::{Symmetry, Window},
};

pub fn dynamic(call: &Call) -> Outcome {
    if let Some(name) = call.op.strip_prefix("signal.windows.") {
        return window(name, call);
    }
    let axes = || call.optional(1, "dim").unwrap_or_else(|| Vec::from_iter(0..call.tensor(0).rank() as isize));
    Ok(vec![match call.op.as_str() {
        "fft.fftshift" => call.tensor(0).fftshift(&axes())?,
        "fft.ifftshift" => call.tensor(0).ifftshift(&axes())?,
        #[cfg(feature = "fft")]
        _ => return fourier::dynamic(call),
        #[cfg(not(feature = "fft"))]
        _ => return Err(Stop::Unknown),
    }])
}

fn window(name: &str, call: &Call) -> Outcome {
    let terms: Vec<f64> = call.named("a").unwrap_or_default();
    let window = match name {
        "bartlett" => Window::Bartlett,
        "blackman" => Window::Blackman,
        "cosine" => Window::Cosine,
        "exponential" => Window::Exponential { tau: call.named("tau").unwrap_or(1.0), center: call.named("center") },
        "gaussian" => Window::Gaussian { std: call.named("std").unwrap_or(1.0) },
        "general_cosine" => Window::GeneralCosine(&terms),
        "general_hamming" => Window::GeneralHamming { alpha: call.named("alpha").unwrap_or(0.54) },
        "hamming" => Window::Hamming,
        "hann" => Window::Hann,
        "kaiser" => Window::Kaiser { beta: call.named("beta").unwrap_or(12.0) },
        "nuttall" => Window::Nuttall,
        _ => return Err(Stop::Unknown),
    };
    let symmetry = if call.named("sym").unwrap_or(true) { Symmetry::Symmetric } else { Symmetry::Periodic };
    let precision = call.named::<DType>("dtype").map_or(Ok(call.precision), TryInto::try_into)?;
    Ok(vec![DynTensor::window(window, symmetry, call.get(0, "M"), precision, &call.device)?])
}
