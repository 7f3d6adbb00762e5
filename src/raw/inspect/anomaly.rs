//! Finding where a NaN or an infinity first appears.

use crate::{
    backend::{AnyDevice, Array, Reduction},
    base::{DType, Error, Result, error},
    ir::composite,
    raw::{DynTensor, Elementwise, Site, no_grad},
};
use std::cell::{Cell, RefCell};

thread_local! {
    static WATCHING: Cell<bool> = const { Cell::new(false) };
    static WATCH: RefCell<Watch> = RefCell::default();
}

/// The worst that some values hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Health {
    #[default]
    Finite,
    Infinite,
    NaN,
}

#[derive(Default)]
struct Watch {
    first: Option<Error>,
    op: OpSoFar,
}

/// Steps inside an op may pass through infinities on purpose, so an op is judged by what its last step writes.
#[derive(Default)]
struct OpSoFar {
    /// Of the operands of the step that is about to run.
    read: Health,
    written: Health,
    overflowed: bool,
}

/// Runs `body`, checking each op and each gradient on this thread for NaN and infinity.
///
/// The first is reported, with the op and the line that called it. From then on `backward` gives that error too, so no
/// optimiser takes a bad step. An infinity that is given as an operand, as in a mask, or carried over from one is not
/// an anomaly. Every check waits for the device, so this is for debugging.
///
/// ```
/// # use dimwise::{autograd::detect_anomalies, prelude::*};
/// let x = tensor![0.0, 4.0].requires_grad();
/// let error = detect_anomalies(|| x.sqrt().sum_all().backward()).unwrap_err();
/// assert!(error.to_string().contains("an infinity first appears in the gradient of `sqrt`, called at"));
/// ```
///
/// # Errors
/// If a NaN or an infinity appears, or `body` fails.
#[doc(alias = "detect_anomaly", alias = "set_detect_anomaly")]
pub fn detect_anomalies<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(bool, Watch);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCHING.set(self.0);
            WATCH.set(std::mem::take(&mut self.1));
        }
    }
    let _restore = Restore(WATCHING.replace(true), WATCH.take());
    let outcome = body();
    require_none().and(outcome)
}

#[inline]
pub(crate) fn is_watching() -> bool {
    WATCHING.get()
}

/// Gives the first anomaly, if there has been one.
pub(crate) fn require_none() -> Result<()> {
    WATCH.with_borrow(|watch| watch.first.clone()).map_or(Ok(()), Err)
}

/// Notes an operand of the next step.
pub(in crate::raw) fn reads(array: &Array, device: &AnyDevice) {
    note_read(health(array, device));
}

/// Notes a number that the next step is given.
pub(in crate::raw) fn reads_number(value: f64) {
    note_read(if value.is_finite() { Health::Finite } else { Health::Infinite });
}

fn note_read(health: Health) {
    WATCH.with_borrow_mut(|watch| watch.op.read = worse(watch.op.read, health));
}

/// Notes the results of a step.
pub(in crate::raw) fn wrote<'a>(arrays: impl Iterator<Item = &'a Array>, device: &AnyDevice) {
    let written = arrays.map(|array| health(array, device)).fold(Health::Finite, worse);
    WATCH.with_borrow_mut(|Watch { op, .. }| {
        let overflowed = op.overflowed || (written == Health::Infinite && op.read == Health::Finite);
        *op = OpSoFar { read: Health::Finite, written, overflowed };
    });
}

/// Judges the op that the user called.
pub(in crate::raw) fn op_ended(site: Site) {
    let OpSoFar { written, overflowed, .. } = WATCH.with_borrow_mut(|watch| std::mem::take(&mut watch.op));
    if written == Health::NaN || overflowed {
        report(written, "the result", site);
    }
}

/// Judges the gradients that the rule of the op at `site` has left.
pub(crate) fn rule_ended<'a>(site: Site, gradients: impl Iterator<Item = &'a DynTensor>) -> Result<()> {
    WATCH.with_borrow_mut(|watch| watch.op = OpSoFar::default());
    let worst =
        gradients.map(|gradient| health(gradient.stored().array(), gradient.device())).fold(Health::Finite, worse);
    report(worst, "the gradient", site);
    require_none()
}

fn report(health: Health, place: &str, Site { op, location }: Site) {
    let what = match health {
        Health::Finite => return,
        Health::Infinite => "an infinity",
        Health::NaN => "a NaN",
    };
    let anomaly = error!(Value, "{what} first appears in {place} of `{op}`, called at {location}");
    WATCH.with_borrow_mut(|watch| watch.first = watch.first.take().or(Some(anomaly)));
}

fn worse(first: Health, second: Health) -> Health {
    if second > first { second } else { first }
}

/// Values that cannot be read count as finite.
fn health(array: &Array, device: &AnyDevice) -> Health {
    if !array.dtype.is_float() || array.layout.numel() == 0 {
        return Health::Finite;
    }
    let largest_magnitude = || {
        let (axes, values) = (Vec::from_iter(0..array.layout.rank()), DynTensor::new(array.clone(), device.clone()));
        let operands = &mut [values.into()];
        let magnitudes = Elementwise::new(composite!(Float, |x| x.abs()), operands)?.storing(DType::F64);
        magnitudes.reduce(Reduction::Max, &axes)?.item::<f64>()
    };
    WATCHING.set(false);
    let largest = no_grad(largest_magnitude).unwrap_or(0.0);
    WATCHING.set(true);
    match largest {
        _ if largest.is_nan() => Health::NaN,
        f64::INFINITY => Health::Infinite,
        _ => Health::Finite,
    }
}
