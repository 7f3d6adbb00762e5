//! Filling a tensor with random numbers.

use super::{Primitive, Results, Rules, bind_one, computed_as};
use crate::{
    backend::{AnyDevice, Distribution, Kernel, Random},
    base::{DType, Result, Shape, element_count},
    ir::Mask,
    raw::{
        DynTensor, Operand, Rng,
        transform::{Items, Nesting},
    },
};

/// Its operands hold nothing. They are mapped in each `vmap` whose items draw numbers of their own.
struct Draw<'a> {
    random: Random,
    shape: &'a [usize],
    dtype: DType,
    device: &'a AnyDevice,
}

impl Primitive for Draw<'_> {
    fn run(&self, _: &mut [Operand]) -> Result<Results> {
        computed_as(
            self.device,
            &Kernel::Random(self.random.distribution),
            &self.random.inputs(),
            self.shape,
            self.dtype,
        )
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let shape: &Shape = &items.shape_for_all(self.shape)?;
        items.bind(&Draw { shape, ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        None
    }
}

impl DynTensor {
    /// `dtype` must be of the distribution's kind. The generator advances by one draw, whatever the shape.
    pub(crate) fn drawn(
        distribution: Distribution,
        shape: &[usize],
        dtype: DType,
        rng: &mut Rng,
        device: &AnyDevice,
    ) -> Result<DynTensor> {
        draw(Draw { random: checked_draw(distribution, shape, rng)?, shape, dtype, device }, None)
    }

    /// As [`DynTensor::drawn`], on this tensor's device. Its items each get their own numbers, on any thread.
    pub(crate) fn drawn_for(
        &self,
        distribution: Distribution,
        shape: &[usize],
        dtype: DType,
        rng: &mut Rng,
    ) -> Result<DynTensor> {
        draw(Draw { random: checked_draw(distribution, shape, rng)?, shape, dtype, device: self.device() }, Some(self))
    }
}

fn checked_draw(distribution: Distribution, shape: &[usize], rng: &mut Rng) -> Result<Random> {
    element_count(shape).map(|_| rng.draw(distribution))
}

fn draw(call: Draw, partner: Option<&DynTensor>) -> Result<DynTensor> {
    let mut operands = Vec::new();
    for level in Nesting::current().maps().chain(partner.into_iter().flat_map(DynTensor::maps).cloned()) {
        let nothing = DynTensor::unfilled(&[level.count().unwrap_or(0), 0], DType::U8, call.device)?;
        operands.push(level.item_of(&nothing).into());
    }
    bind_one(&call, &mut operands)
}
