//! Windows, which taper a stretch of signal before its transform.

use super::tabulated;
use crate::{
    backend::Device,
    base::{FloatType, Result, ensure},
    raw::{DynTensor, op},
};
use std::f64::consts::{PI, TAU};

/// The shape of a window, for [`Float::window`](crate::Float::window). Below, `x` runs from 0 to 1 across it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Window<'a> {
    /// The triangle `1 - |2x - 1|`.
    #[doc(alias = "bartlett_window")]
    Bartlett,
    /// `0.42 - 0.5 cos(2πx) + 0.08 cos(4πx)`.
    #[doc(alias = "blackman_window")]
    Blackman,
    /// Half a period of a sine, taken at the middle of each step.
    Cosine,
    /// `exp(-|position - center| / tau)`.
    Exponential {
        /// The distance over which it falls by a factor of e. It must be positive.
        tau: f64,
        /// The position of the peak, if that is not the middle. A symmetric window cannot have one.
        center: Option<f64>,
    },
    /// A bell about the middle.
    Gaussian {
        /// The standard deviation, in positions. It must be positive.
        std: f64,
    },
    /// `a[0] - a[1] cos(2πx) + a[2] cos(4πx) - ..`, with at least one term.
    #[doc(alias = "general_cosine")]
    GeneralCosine(&'a [f64]),
    /// `alpha - (1 - alpha) cos(2πx)`.
    #[doc(alias = "general_hamming")]
    GeneralHamming {
        /// The mean height.
        alpha: f64,
    },
    /// `0.54 - 0.46 cos(2πx)`.
    #[doc(alias = "hamming_window")]
    Hamming,
    /// `0.5 - 0.5 cos(2πx)`.
    #[doc(alias = "hann_window", alias = "hanning")]
    Hann,
    /// `I₀(beta √(1 - (2x - 1)²)) / I₀(beta)`.
    #[doc(alias = "kaiser_window")]
    Kaiser {
        /// A larger one gives lower side lobes and a wider main one. It must not be negative.
        beta: f64,
    },
    /// Nuttall's four cosines, with the lowest side lobes that four can have.
    Nuttall,
}

/// Where a [`Window`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symmetry {
    /// A step before it would repeat, for spectra. It is the default of `torch.hann_window` and its kin.
    Periodic,
    /// As it starts, for designing filters. It is the default in `torch.signal.windows`.
    Symmetric,
}

impl Window<'_> {
    fn check(self, symmetry: Symmetry) -> Result<()> {
        let (holds, rule) = match self {
            Window::Exponential { center: Some(_), .. } if symmetry == Symmetry::Symmetric => {
                (false, "a symmetric window takes no `center`")
            }
            Window::Exponential { tau, .. } => (tau > 0.0, "`tau` must be positive"),
            Window::Gaussian { std } => (std > 0.0, "`std` must be positive"),
            Window::GeneralCosine(terms) => (!terms.is_empty(), "there must be a term"),
            Window::Kaiser { beta } => (beta >= 0.0 && beta.is_finite(), "`beta` must be finite and not negative"),
            _ => return Ok(()),
        };
        ensure!(holds, Value, "{rule}, but the window is {self:?}");
        Ok(())
    }

    /// The height at `position`, of a window whose symmetric form ends at `span`.
    fn at(self, position: f64, span: f64) -> f64 {
        let (x, middle) = (position / span, span / 2.0);
        let cosines = |terms: &[f64]| -> f64 {
            terms.iter().enumerate().map(|(order, term)| term * (order as f64 * TAU * (x - 0.5)).cos()).sum()
        };
        match self {
            Window::Exponential { tau, center } => (-(position - center.unwrap_or(middle)).abs() / tau).exp(),
            _ if span == 0.0 => 1.0,
            Window::Bartlett => 1.0 - (2.0 * x - 1.0).abs(),
            Window::Blackman => cosines(&[0.42, 0.5, 0.08]),
            Window::Cosine => (PI * (position + 0.5) / (span + 1.0)).sin(),
            Window::Gaussian { std } => (-0.5 * ((position - middle) / std).powi(2)).exp(),
            Window::GeneralCosine(terms) => cosines(terms),
            Window::GeneralHamming { alpha } => cosines(&[alpha, 1.0 - alpha]),
            Window::Hamming => cosines(&[0.54, 0.46]),
            Window::Hann => cosines(&[0.5, 0.5]),
            Window::Kaiser { beta } => {
                let inner = beta * (2.0 * (x * (1.0 - x)).sqrt());
                scaled_bessel(inner) / scaled_bessel(beta) * (inner - beta).exp()
            }
            Window::Nuttall => cosines(&[0.3635819, 0.4891775, 0.1365995, 0.0106411]),
        }
    }
}

/// `I₀(x) exp(-x)` for `x >= 0`: by its power series, or by its asymptotic one where that reaches every digit.
fn scaled_bessel(x: f64) -> f64 {
    let is_small = x < 30.0;
    let (mut total, mut term, mut k) = (1.0, 1.0, 1.0_f64);
    while term > f64::EPSILON * total {
        term *= if is_small { (x / (2.0 * k)).powi(2) } else { (2.0 * k - 1.0).powi(2) / (8.0 * k * x) };
        (total, k) = (total + term, k + 1.0);
    }
    if is_small { total * (-x).exp() } else { total / TAU.sqrt() / x.sqrt() }
}

impl DynTensor {
    /// A window of `len` points. See [`Float::window`](crate::Float::window).
    ///
    /// # Errors
    /// If a setting of the window is out of its range, or there is no memory for it.
    #[track_caller]
    pub fn window(
        window: Window,
        symmetry: Symmetry,
        len: usize,
        dtype: FloatType,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("window", || {
            window.check(symmetry)?;
            let span = if symmetry == Symmetry::Periodic && len > 1 { len } else { len.saturating_sub(1) };
            tabulated(&[len], dtype, device, &|position| window.at(position as f64, span as f64))
        })
    }
}
