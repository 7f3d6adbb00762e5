//! Windows, filters and transforms, beyond the conformance cases. `generate.py` records the answers.

#[cfg(feature = "fft")]
mod fourier;

use dimwise::{
    ErrorKind, Result,
    prelude::*,
    signal::{MelOptions, MelScale, Symmetry, Window},
};
use std::collections::HashMap;

dims! { Time, Mel, Tap = 9 }

#[track_caller]
fn assert_recorded(name: &str, found: &[f64]) {
    let answers: HashMap<String, Vec<f64>> = serde_json::from_str(include_str!("answers.json")).unwrap();
    assert_eq!(found.len(), answers[name].len());
    for (found, expected) in found.iter().zip(&answers[name]) {
        let floor = if name == "kaiser" { 0.0 } else { 1e-14 };
        assert!((found - expected).abs() <= 1e-11 * expected.abs() + floor, "{name}: {found} is not {expected}");
    }
}

#[test]
fn mel_filters_are_those_of_transformers() -> Result<()> {
    let [htk, slaney] = [MelScale::Htk, MelScale::Slaney].map(|scale| MelOptions::new(scale, 16000.0));
    let banks = [
        ("htk", htk),
        ("htk_area", htk.range(300.0, 5000.0).unit_area()),
        ("slaney", slaney.range(1200.0, 7000.0)),
        ("slaney_area", slaney.unit_area()),
    ];
    for (name, options) in banks {
        assert_recorded(name, &F64.mel_filterbank(Mel(6), Time(64), options, &Cpu).to_vec()?);
    }
    Ok(())
}

#[test]
fn steep_and_lopsided_windows_are_right() -> Result<()> {
    let periodic = |window, len| F64.window(window, Symmetry::Periodic, Time(len), &Cpu).to_vec::<f64>();
    assert_recorded("kaiser", &periodic(Window::Kaiser { beta: 50.0 }, 16)?);
    assert_recorded("exponential", &periodic(Window::Exponential { tau: 3.0, center: Some(2.0) }, 8)?);
    assert_eq!(periodic(Window::Kaiser { beta: 1e4 }, 2)?, [0.0, 1.0]);
    Ok(())
}

#[test]
fn bad_settings_are_errors() {
    let window = |window| DynTensor::window(window, Symmetry::Symmetric, 4, F32, &Cpu);
    let filters = |options| DynTensor::mel_filterbank(2, 8, options, F32, &Cpu);
    let outcomes = [
        window(Window::Gaussian { std: 0.0 }),
        window(Window::Kaiser { beta: f64::NAN }),
        window(Window::GeneralCosine(&[])),
        window(Window::Exponential { tau: -1.0, center: None }),
        window(Window::Exponential { tau: 1.0, center: Some(1.0) }),
        filters(MelOptions::new(MelScale::Htk, 0.0)),
        filters(MelOptions::new(MelScale::Htk, 8.0).range(3.0, 3.0)),
        DynTensor::fftfreq(4, 0.0, F32, &Cpu),
    ];
    assert!(outcomes.into_iter().all(|outcome| outcome.is_err_and(|error| error.kind() == ErrorKind::Value)));
    assert!(DynTensor::window(Window::Hann, Symmetry::Periodic, 1 << 55, F32, &Cpu).is_err());
    assert!(DynTensor::rfftfreq(0, 1.0, F32, &Cpu).is_err());
}

#[test]
fn a_half_spectrum_remembers_its_points() -> Result<()> {
    let odd = Float::rfftfreq(Time(9), 1.0, &Cpu);
    let moved = (&odd * 2.0).unsqueeze(Last).t().slice(s![0, ..]).flip(HalfFreq(Time));
    assert_eq!(moved.dims(), (HalfFreq(Time(9)),));
    assert_eq!(odd.slice(s![1..]).dims(), (Dyn(4),));
    assert_eq!(Float::rfftfreq(Tap, 1.0, &Cpu).slice(s![1..]).dims(), (Const::<4>,));
    assert_eq!(Float::from_dyn(odd.as_dyn().clone(), (HalfFreq(Time),), &Cpu)?.dims(), (HalfFreq(Time(8)),));
    assert!(Float::from_dyn(odd.as_dyn().clone(), (HalfFreq(Time(10)),), &Cpu).is_err());
    assert_eq!(odd.as_dyn().shape_text().to_string(), "(HalfFreq<Time>=5,)");
    Ok(())
}

#[test]
#[should_panic(expected = "signals of different lengths")]
fn half_spectra_of_different_signals_do_not_meet() {
    _ = Float::rfftfreq(Time(8), 1.0, &Cpu) + Float::rfftfreq(Time(9), 1.0, &Cpu);
}
