//! Quantizing the weights of a module's layers in place.

use super::{AnyParam, sealed::Sealed};
use crate::quantized::{Choice, DynQuantized};
use crate::{AnyDevice, Cpu, DynTensor, Error, ErrorKind, Result};

/// The weight of a [`Linear`](super::Linear) or an [`Embedding`](super::Embedding), which may be quantized, as loaders
/// see it.
///
/// ```
/// # use dimwise::{nn::{Linear, WeightForm}, prelude::*};
/// let mut layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// let zeros = Quantized::new(&Float::zeros((Dyn(2), Dyn(3)), &Cpu), Scheme::Q8)?;
/// for (_, weight) in layer.layer_weights_mut() {
///     weight.load_quantized(zeros.as_dyn())?;
/// }
/// let form = layer.layer_weights()[0].1.form();
/// assert!(matches!(form, WeightForm::Quantized(_)));
/// assert_eq!((form.shape(), form.device()), (&[2, 3][..], &Cpu.to_any()));
///
/// layer.layer_weights_mut()[0].1.load_floats(zeros.dequantize().into_dyn())?;
/// assert!(layer.weight.quantized().is_none());
/// # Ok::<(), dimwise::Error>(())
/// ```
pub trait AnyWeight: Sealed + std::fmt::Debug + Send + Sync {
    /// What it is now.
    fn form(&self) -> WeightForm<'_>;

    /// It as a parameter, unless it is quantized.
    fn as_param_mut(&mut self) -> Option<&mut dyn AnyParam>;

    /// Replaces it with these weights, which move to its device.
    ///
    /// # Errors
    /// If they have another shape.
    fn load_quantized(&mut self, weights: &DynQuantized) -> Result<()>;

    /// As [`AnyParam::load`], and with its errors, whether or not it is quantized. If it was, it ends up frozen.
    fn load_floats(&mut self, values: DynTensor) -> Result<()>;
}

/// What an [`AnyWeight`] holds. See there for an example.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum WeightForm<'a> {
    /// An ordinary parameter.
    Float(&'a dyn AnyParam),
    /// Quantized weights.
    Quantized(&'a DynQuantized),
}

impl<'a> WeightForm<'a> {
    /// The sizes of the axes.
    pub fn shape(self) -> &'a [usize] {
        match self {
            WeightForm::Float(param) => param.value().shape(),
            WeightForm::Quantized(weights) => weights.shape(),
        }
    }

    /// Where the weights are.
    pub fn device(self) -> &'a AnyDevice {
        match self {
            WeightForm::Float(param) => param.value().device(),
            WeightForm::Quantized(weights) => weights.device(),
        }
    }
}

/// Nothing changes until every chosen weight has been converted.
pub(super) fn all_or_none(
    weights: Vec<(String, &mut dyn AnyWeight)>,
    choose: &dyn Fn(&str, &[usize]) -> Option<Choice>,
) -> Result<()> {
    let mut converted = Vec::new();
    for (name, weight) in weights {
        let Some(Choice { scheme, importance }) = choose(&name, weight.form().shape()) else { continue };
        let quantized = match weight.form() {
            WeightForm::Float(param) => DynQuantized::with_importance(param.value(), scheme, importance.as_deref()),
            WeightForm::Quantized(own) if own.scheme() == scheme => continue,
            WeightForm::Quantized(own) => {
                let cause = format!("it is {} already, and rounding twice adds error. Load it afresh", own.scheme());
                Err(Error::new(ErrorKind::Value, cause))
            }
        };
        let named = |error: Error| Error::new(error.kind(), format!("`{name}` cannot become {scheme}: {error}"));
        converted.push((weight, quantized.map_err(named)?));
    }
    converted.into_iter().try_for_each(|(weight, quantized)| weight.load_quantized(&quantized))?;
    // Nothing will ask for buffers like those of the float weights again.
    Cpu::empty_pool();
    Ok(())
}
