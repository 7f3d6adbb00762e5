//! A module as a function of its parameters.

use super::Module;
use crate::{DynTensor, Error, ErrorKind, Result, Rng};

/// A copy of `module` that computes with `values`, one for each of its [parameters](Module::parameters), in order.
///
/// Derivatives flow to those values, and they may be an item's own, so any transform reaches a model's weights. The
/// copy draws the random numbers that `module` would draw next, and its buffers are its own.
///
/// ```
/// # use dimwise::{autograd::jvp, nn::{Linear, with_parameters}, prelude::*};
/// dims! { In, Out }
/// let (layer, x) = (Linear::new(In(2), Out(1), &mut Rng::new(0), &Cpu), Float::ones((In(2),), &Cpu));
/// let weights = Vec::from_iter(layer.parameters().iter().map(|(_, param)| param.value().detach()));
/// let ones = weights.iter().map(DynTensor::ones_like).collect::<dimwise::Result<Vec<_>>>()?;
/// let (_, change) = jvp(|weights| Ok(with_parameters(&layer, weights)?.forward(&x)), &weights, &ones)?;
/// assert_eq!(change.item::<f32>()?, 3.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If there are more or fewer values than parameters, or one has another kind, shape or device than its parameter.
#[doc(alias = "functional_call")]
pub fn with_parameters<M: Module + Clone>(module: &M, values: &[impl AsRef<DynTensor>]) -> Result<M> {
    // Cloning a generator draws a seed, which no checkpoint must repeat.
    let mut copy = Rng::outside_replay(|| module.clone());
    let parameters = copy.parameters_mut();
    if parameters.len() != values.len() {
        let message =
            format!("with_parameters: the module has {} parameters, but {} were given", parameters.len(), values.len());
        return Err(Error::new(ErrorKind::Shape, message));
    }
    for ((name, own), value) in parameters.into_iter().zip(values) {
        own.tie_to(value.as_ref())
            .map_err(|error| Error::new(error.kind(), format!("with_parameters: `{name}`: {error}")))?;
    }
    for ((_, own), (_, original)) in copy.generators().into_iter().zip(module.generators()) {
        own.set_state(original.state());
    }
    Ok(copy)
}
