//! Fourier transforms, and the windows, frequencies and filters that go with them.

mod create;
#[cfg(feature = "fft")]
mod fft;
mod shift;
#[cfg(feature = "fft")]
mod stft;
