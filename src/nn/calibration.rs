//! Measuring what a module's layers are given, so that quantizing can spare the columns that matter.

use super::{AnyWeight, Module};
use crate::{DType, DynTensor, Error, Result};
use std::{cell::RefCell, collections::BTreeMap, ptr};

thread_local! {
    /// One for each call of [`mean_square_inputs`] that this thread is within.
    static RECORDINGS: RefCell<Vec<Recording>> = const { RefCell::new(Vec::new()) };
}

/// By the address of each weight, which cannot move while its module is borrowed.
type Recording = BTreeMap<usize, Result<Seen>>;

#[derive(Default)]
struct Seen {
    rows: usize,
    sums: Vec<f64>,
}

/// Calls `run`, and gives the mean square of each input of the layers of `module` that it used, by their weights' names.
///
/// The layers are each [`Linear`](super::Linear), and each [`Embedding`](super::Embedding) whose
/// [`logits`](super::Embedding::logits) are taken. Only calls on this thread count, and every row does, padding too. The
/// means serve as the importance in [`Module::quantize_by`].
///
/// ```
/// # use dimwise::{nn::{Linear, mean_square_inputs}, prelude::*};
/// let layer = Linear::new(Const::<2>, Dyn(5), &mut Rng::new(0), &Cpu);
/// let means = mean_square_inputs(&layer, || layer.forward(&tensor![[1.0, 0.0], [3.0, 4.0]]).eval())?;
/// assert_eq!(means["weight"], [5.0, 8.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If `run` fails, or an input cannot be read, as on [`Meta`](crate::Meta) or within `vmap`.
#[doc(alias = "calibrate", alias = "imatrix")]
pub fn mean_square_inputs(module: &dyn Module, run: impl FnOnce() -> Result<()>) -> Result<BTreeMap<String, Vec<f32>>> {
    let weights = module.layer_weights();
    let watch = Watch::start(weights.iter().map(|(_, weight)| (address(*weight), Ok(Seen::default()))).collect());
    run()?;
    means(weights, &watch.recording())
}

fn means(weights: Vec<(String, &dyn AnyWeight)>, recording: &Recording) -> Result<BTreeMap<String, Vec<f32>>> {
    let mut means = BTreeMap::new();
    for (name, weight) in weights {
        let named = |error: &Error| Error::new(error.kind(), format!("cannot measure the inputs of `{name}`: {error}"));
        let Seen { rows, sums } = recording[&address(weight)].as_ref().map_err(named)?;
        if *rows > 0 {
            means.insert(name, sums.iter().map(|sum| (sum / *rows as f64) as f32).collect());
        }
    }
    Ok(means)
}

/// Tells any recording that `weight` multiplies `x`.
pub(super) fn record(weight: &dyn AnyWeight, x: &DynTensor) {
    // A layer may run in the destructor of another thread-local.
    let _ = RECORDINGS.try_with(|recordings| {
        for recording in recordings.borrow_mut().iter_mut() {
            if let Some(entry) = recording.get_mut(&address(weight))
                && let Ok(seen) = entry
                && let Err(error) = seen.add(x)
            {
                *entry = Err(error);
            }
        }
    });
}

impl Seen {
    fn add(&mut self, x: &DynTensor) -> Result<()> {
        let Some(&columns) = x.shape().last().filter(|_| x.numel() > 0) else { return Ok(()) };
        let rows = x.detach().to_dtype(DType::F32)?.reshape(&[-1, columns as isize])?;
        let sums = rows.square()?.sum(&[0])?.to_vec::<f64>()?;
        self.sums.resize(columns, 0.0);
        self.sums.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        self.rows += x.numel() / columns;
        Ok(())
    }
}

/// Ends its recording when it is dropped, as it is after an error or a panic too.
struct Watch;

impl Watch {
    fn start(recording: Recording) -> Watch {
        RECORDINGS.with_borrow_mut(|recordings| recordings.push(recording));
        Watch
    }

    fn recording(self) -> Recording {
        RECORDINGS.with_borrow_mut(|recordings| recordings.last_mut().map(std::mem::take).unwrap_or_default())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        RECORDINGS.with_borrow_mut(Vec::pop);
    }
}

fn address(weight: &dyn AnyWeight) -> usize {
    ptr::from_ref(weight).addr()
}
