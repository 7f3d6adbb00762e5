//! The same values: as a tensor of their own, stretched, on another device, or copied.

use super::{Elementwise, Primitive, Results, Rules, bind_one, one, rules};
use crate::{
    backend::AnyDevice,
    base::{DType, Result, ShapeText, element_count, ensure},
    ir::{Composite, Mask, composite},
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

enum Identity<'a> {
    Same,
    Stretched(&'a [usize]),
    Moved(&'a AnyDevice),
}

impl Primitive for Identity<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let x = operands[0].given();
        one(match *self {
            Identity::Same => x.detach(),
            Identity::Stretched(shape) => x.with_layout(x.layout().expanded(shape)),
            Identity::Moved(device) => x.transferred(device)?,
        })
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let Identity::Stretched(shape) = *self else { return items.bind(self) };
        let for_all = items.shape_for_all(shape)?;
        items.aligned(shape.len())?.bind(&Identity::Stretched(&for_all))
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(PassOn, Needs::NOTHING)
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

struct PassOn;

impl Derivative for PassOn {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, |_| Ok(gradient))
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        push.through(Ok)
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        crate::raw::tape::Role::Moves
    }
}

pub(super) fn identity() -> &'static Composite {
    composite!(Float Int Bool, |x| x)
}

impl DynTensor {
    /// The same values as a result of their own, so that a gradient can be asked of this use of them alone.
    pub(crate) fn alias(&self) -> DynTensor {
        bind_one(&Identity::Same, &mut [self.into()]).expect("nothing is computed").labelled(self.labels())
    }

    pub(crate) fn moved(&self, device: &AnyDevice) -> Result<DynTensor> {
        if self.device() == device { Ok(self.clone()) } else { bind_one(&Identity::Moved(device), &mut [self.into()]) }
    }

    /// A contiguous copy in a precision of the same kind.
    pub(crate) fn copied(&self, dtype: DType) -> Result<DynTensor> {
        if self.is_complex() {
            return self.map_planes(&mut |plane| plane.copied(dtype.real()));
        }
        Elementwise::new(identity(), &mut [self.into()])?.storing(dtype).row_major().run()
    }

    /// This tensor if it is contiguous, and otherwise a copy that is.
    pub(crate) fn row_major(&self) -> Result<DynTensor> {
        if self.layout().is_contiguous() { Ok(self.unchanged()) } else { self.copied(self.dtype()) }
    }

    /// This tensor in a precision of the same kind, or of `Complex` for a `Float`. It is copied only if that is another.
    pub(crate) fn in_precision(&self, dtype: DType) -> Result<DynTensor> {
        if self.dtype() == dtype {
            return Ok(self.unchanged());
        }
        if self.is_complex() || dtype.is_complex() {
            return self.in_complex_precision(dtype);
        }
        Elementwise::new(identity(), &mut [Operand::from(self)])?.storing(dtype).run()
    }

    pub(crate) fn require_broadcast_to(&self, target: ShapeText) -> Result<()> {
        let mut pairs = self.shape().iter().rev().zip(target.sizes.iter().rev());
        let fits = self.rank() <= target.sizes.len() && pairs.all(|(&own, &wanted)| own == 1 || own == wanted);
        let own = self.describe();
        ensure!(
            fits,
            Shape,
            "{own} does not stretch to {target}. Axes are matched from the right, and only a size of 1 stretches."
        );
        Ok(())
    }

    /// With size 1 on each axis that it is only stretched along, unless each position needs a derivative of its own.
    pub(crate) fn without_repeats(&self) -> DynTensor {
        let x = self.unchanged();
        let is_stretched = |&axis: &usize| {
            !x.is_differentiated() && x.shape()[axis] > 1 && x.planes().iter().all(|plane| plane.strides()[axis] == 0)
        };
        (0..x.rank()).filter(is_stretched).fold(x.clone(), |x, axis| x.narrowed(axis, 0, 1))
    }

    /// Stretched to `shape` without a copy.
    pub(crate) fn expanded(&self, shape: &[usize]) -> Result<DynTensor> {
        if shape == self.shape() {
            return Ok(self.unchanged());
        }
        self.require_broadcast_to(ShapeText::unnamed(shape))?;
        element_count(shape)?;
        bind_one(&Identity::Stretched(shape), &mut [self.into()])
    }
}
