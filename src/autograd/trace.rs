//! Derivatives of functions, on untyped tensors.

use super::region::{Function, Region, call_user};
use crate::{
    base::{Class, ErrorKind, Result, ensure},
    raw::{
        DynTensor, is_grad_enabled,
        tape::{GradOptions, gradients_of},
        transform::push_forward,
    },
};

/// One recorded call of a function.
pub(crate) struct Trace {
    pub(super) region: Region,
    pub(super) inputs: Vec<DynTensor>,
    pub(super) outputs: Vec<DynTensor>,
    /// Whether the results depend on something tracked outside, so that a further derivative may be asked of them.
    pub(super) is_nested: bool,
}

impl Trace {
    pub fn new(function: Function, inputs: &[DynTensor]) -> Result<Trace> {
        let region = Region::begin();
        // Each input gets a node of its own, so that a use of the same tensor from outside does not count as a use of it.
        // None is a leaf, or a later `backward` would store a gradient that nobody can find, and clipping would count it.
        let inputs = inputs.iter().map(|input| input.alias().anchored()).collect::<Result<Vec<_>>>()?;
        let outputs = call_user(true, || function(&inputs))?;
        let is_nested = is_grad_enabled() && (!region.boundary(&outputs).is_empty() || region.has_leaves(&outputs));
        Ok(Trace { region, inputs, outputs, is_nested })
    }

    /// What the function gave.
    pub fn outputs(&self) -> Vec<DynTensor> {
        self.outputs.iter().map(|output| if self.is_nested { output.clone() } else { output.untracked() }).collect()
    }

    /// The inputs' gradients, given those of the outputs.
    pub fn pull_back(&self, seeds: &[DynTensor]) -> Result<Vec<DynTensor>> {
        self.pull(self.outputs.iter().zip(seeds), GradOptions::new())
    }

    /// As [`gradients_of`], where an output that is not tracked is a constant rather than a mistake.
    pub(super) fn pull<'a>(
        &self,
        seeded: impl Iterator<Item = (&'a DynTensor, &'a DynTensor)>,
        options: GradOptions,
    ) -> Result<Vec<DynTensor>> {
        let mut seeded = Vec::from_iter(seeded);
        seeded.iter().try_for_each(|(output, seed)| output.require_seed(seed))?;
        let records = self.is_nested || (is_grad_enabled() && seeded.iter().any(|(_, seed)| seed.is_tracked()));
        seeded.retain(|(output, _)| output.is_tracked());
        gradients_of(&seeded, &Vec::from_iter(&self.inputs), if records { options.create_graph() } else { options })
    }
}

/// What `function` gives, and how fast that changes as the inputs move by `tangents`.
pub(crate) fn jvp(function: Function, inputs: &[DynTensor], tangents: &[DynTensor]) -> Result<[Vec<DynTensor>; 2]> {
    let fitted = |(input, tangent): (&DynTensor, &DynTensor)| {
        input.require("an input", &[Class::Float, Class::Complex])?;
        input.common_dtype(tangent)?;
        let (own, given) = (input.describe(), tangent.describe());
        ensure!(own.sizes == given.sizes, Shape, "the tangent is {given}, but it must be {own}");
        tangent.in_precision(input.dtype())
    };
    let tangents = inputs.iter().zip(tangents).map(fitted).collect::<Result<Vec<_>>>()?;
    let pairs = inputs.iter().zip(tangents.iter().map(Some));
    let outputs = push_forward(pairs, |inputs| call_user(is_grad_enabled(), || function(inputs)))?;
    let changes = outputs.iter().map(|(output, tangent)| {
        output.require("the output", &[Class::Float, Class::Complex])?;
        if let Some(lacking) =
            tangent.as_ref().and_then(DynTensor::fault).filter(|fault| fault.kind() == ErrorKind::Autograd)
        {
            return Err(lacking.clone());
        }
        tangent.clone().map_or_else(|| output.zeros_like(), Ok)
    });
    let changes = changes.collect::<Result<_>>()?;
    Ok([outputs.into_iter().map(|(output, _)| output).collect(), changes])
}
