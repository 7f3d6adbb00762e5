//! Fourier transforms: their types, sizes that the conformance cases do not reach, and their refusals.

use crate::support::{assert_gradients, normal};
use dimwise::{
    DType, Result,
    autograd::{jvp, vmap},
    prelude::*,
    signal::{FftNorm, StftOptions, Symmetry, Window},
};

dims! { Batch: Items, Height, Width, Depth = 3, Time, Tap, Frame }

#[test]
fn inverses_give_the_axes_and_the_values_back() -> Result<()> {
    for device in ["cpu", "lazy"] {
        let dims = (Batch(2), Height(70), Depth, Width(45));
        let x = F64.randn(dims, &mut Rng::new(0), &device.parse::<AnyDevice>()?);
        let half = x.rfft((Width, Depth, Height));
        assert_eq!(half.dims(), (Batch(2), HalfFreq(Height(70)), Freq(Depth), Freq(Width(45))));
        assert_close!(half.irfft((Freq(Width), Freq(Depth), HalfFreq(Height))), x);
        assert_close!(half.ifft((Last, Axis::<2>)).irfft(HalfFreq(Height)), x);
        assert_close!(x.ihfft((Height, Width)).hfft((Axis::<1>, Last)), x);
        let whole = x.fft_with((Height, Width), FftNorm::Ortho);
        assert_close!(whole.abs().square().sum_all(), x.square().sum_all());
        assert_close!(whole.ifft_with((Freq(Height), Freq(Width)), FftNorm::Ortho).real(), x);
    }
    Ok(())
}

#[test]
fn generic_code_needs_no_further_bound() {
    fn smoothed<B: Dim, T: Dim>(x: &Tensor<Float, (B, T)>) -> Tensor<Float, (B, T)> {
        let gains = (-Float::rfftfreq(x.dims().1, 1.0, &Cpu).square()).exp();
        (x.rfft(Last) * gains).irfft(Last)
    }
    let ones = Float::ones((Batch(2), Time(7)), &Cpu);
    assert_close!(smoothed(&ones), ones);
}

#[test]
fn half_precision_goes_through_f32() -> Result<()> {
    let spectrum = F16.full((Time(4096),), 100.0, &Cpu).rfft(Time);
    assert_eq!((spectrum.as_dyn().dtype(), spectrum.real().slice(s![0]).item::<f32>()?), (DType::C64, 409600.0));
    Ok(())
}

#[test]
fn meta_and_empty_batches_give_shapes() -> Result<()> {
    assert_eq!(Float::zeros((Batch(1 << 20), Time(1 << 20)), &Meta).rfft(Time).shape(), [1 << 20, (1 << 19) + 1]);
    assert!(Float::zeros((Batch(0), Time(5)), &Cpu).rfft(Time).irfft(Last).to_vec::<f32>()?.is_empty());
    Ok(())
}

#[test]
fn one_part_alone_carries_a_gradient() {
    for len in [1, 2, 5, 6] {
        assert_gradients(&[normal(&[3, len], 0)], |x| x[0].rfft(&[0, 1])?.imag());
        assert_gradients(&[normal(&[len], 1)], |x| {
            DynTensor::complex(&normal(&[len], 2), &x[0])?.irfft_with(&[0], Some(&[7]), FftNorm::Ortho)
        });
    }
}

#[test]
fn transforms_follow_vmap_and_forward_mode() -> Result<()> {
    let (x, fixed) = (F64.randn((Batch(3), Time(6)), &mut Rng::new(0), &Cpu), normal(&[6], 1));
    let linear = |x: &DynTensor, other: &DynTensor| DynTensor::complex(&other.expand_as(x)?, x)?.fft(&[-1])?.real();
    let mapped = vmap(Batch, &x, |row| Float::from_dyn(linear(row.as_dyn(), &fixed)?, (Time,), &Cpu))?;
    assert_close!(mapped, linear(x.as_dyn(), &fixed)?);
    let (_, tangent) = jvp(|x| linear(x, &fixed), x.as_dyn(), x.as_dyn())?;
    assert_close!(tangent, linear(x.as_dyn(), &fixed.zeros_like()?)?);
    Ok(())
}

#[test]
fn istft_undoes_stft_at_any_hop_and_length() -> Result<()> {
    let signal = F64.randn((Batch(2), Depth, Time(101)), &mut Rng::new(0), &Cpu);
    for (points, hop) in [(16, 4), (15, 7), (9, 1)] {
        let window = F64.window(Window::Hann, Symmetry::Periodic, Tap(points), &Cpu);
        let options = StftOptions::new().hop(hop).pad_mode(PadMode::Zeros).norm(FftNorm::Ortho);
        let spectra = signal.stft(&window, Frame, options);
        assert_close!(spectra.istft(&window, Time(101), options)?, signal);
        assert_close!(spectra.istft(&window, Time(30), options)?, signal.slice(s![.., .., ..30]));
        assert_eq!(spectra.istft(&window, Time(200), options)?.slice(s![0, 0, -1]).item::<f64>()?, 0.0);
    }
    Ok(())
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() -> Result<()> {
    let (x, options) = (normal(&[2, 12], 0), StftOptions::new());
    let (hann, norm) = (DynTensor::window(Window::Hann, Symmetry::Periodic, 8, F64, &Cpu)?, FftNorm::Backward);
    let spectra = x.stft(&hann, options.uncentered())?;
    let refusals = [
        (x.fft(&[]), "at least one axis"),
        (x.fft(&[1, -1]), "named twice"),
        (x.to_int()?.fft(&[1]), "but it is Int"),
        (spectra.rfft(&[1]), "must be Float"),
        (x.narrow(1, 0, 0)?.rfft(&[1]), "no points"),
        (x.narrow(1, 0, 1)?.irfft(&[1]), "no points"),
        (x.fft_with(&[0, 1], Some(&[4]), norm), "as many numbers"),
        (x.irfft_with(&[1], Some(&[usize::MAX]), norm), "irfft"),
        (x.stft(&x, options), "must be a vector"),
        (x.stft(&hann, options.hop(0)), "0 apart"),
        (x.narrow(1, 0, 7)?.stft(&hann, options.uncentered()), "shorter than the window"),
        (spectra.istft(&hann, None, options.uncentered()), "cannot be recovered"),
        (spectra.istft(&hann, None, options.hop(9)), "leave gaps"),
        (spectra.istft_complex(&hann, None, options), "needs (.., 8, frames)"),
    ];
    for (outcome, cause) in refusals {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    Ok(())
}
