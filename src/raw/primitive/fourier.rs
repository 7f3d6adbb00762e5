//! Discrete Fourier transforms, on the real and imaginary planes. One is linear, so its rules are itself and its adjoint.

use super::{Primitive, Results, Rules, bind, launch::offer, rules};
use crate::{
    backend::{Cpu, Device, Input, Kernel, Transform},
    base::{DType, Result},
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::SmallVec;

/// The planes of the result, in at least f32. `planes` are `Float`, of one shape, and as many as the form takes.
pub(crate) fn fourier(transform: &Transform, planes: &[DynTensor]) -> Result<Results> {
    let dtype = if planes.iter().any(|plane| plane.dtype() == DType::F64) { DType::F64 } else { DType::F32 };
    let widened = planes.iter().map(|plane| plane.in_precision(dtype).map(Operand::from));
    bind(transform, &mut widened.collect::<Result<SmallVec<[_; 2]>>>()?)
}

impl Primitive for Transform {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let device = operands[0].given().device();
        let inputs: SmallVec<[_; 2]> = operands.iter().map(|plane| Input::Array(plane.given().array())).collect();
        if let Some(results) = offer(device, &Kernel::Fourier(self.clone()), &inputs)? {
            return Ok(results);
        }
        let moved = operands.iter().map(|plane| plane.given().moved(&Cpu.to_any())).collect::<Result<Results>>()?;
        fourier(self, &moved)?.iter().map(|plane| plane.moved(device)).collect()
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(&Transform { axes: self.axes.iter().map(|axis| axis + 1).collect(), ..*self })
    }

    fn derivative(&self, operands: &[Operand], _: Mask) -> Rules {
        let adjoint = self.adjoint(operands[0].given().shape()[self.last_axis()]);
        rules(Linear { transform: self.clone(), adjoint }, Needs::NOTHING)
    }
}

struct Linear {
    transform: Transform,
    adjoint: Transform,
}

impl Derivative for Linear {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradients = with_zeros(&step.gradients, self.transform.output_planes())?;
        let mut planes = fourier(&self.adjoint, &gradients)?.into_iter().enumerate();
        planes.try_for_each(|(operand, gradient)| step.give(operand, |_| Ok(gradient)))
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        let tangents = with_zeros(&push.tangents, self.adjoint.output_planes())?;
        Ok(fourier(&self.transform, &tangents)?.into_iter().map(Some).collect())
    }
}

/// `count` planes, with zeros for those that are missing.
fn with_zeros(planes: &[Option<DynTensor>], count: usize) -> Result<Results> {
    let given = planes.iter().flatten().next().expect("a rule runs only if it has something to carry");
    (0..count).map(|part| planes.get(part).cloned().flatten().map_or_else(|| given.zeros_like(), Ok)).collect()
}
