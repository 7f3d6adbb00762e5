//! Holding values within bounds.
//!
//! An element that is exactly on a bound shares its gradient evenly with a bound that is a tensor, as in `maximum`.
//! Where the bounds are numbers it gets none, as in `relu`. Between two tensors that are equal it keeps it all.

use crate::{
    base::Result,
    ir::{Composite, Sym, composite},
    raw::{DynTensor, Operand, map, op, operand::Bound, update},
};

/// Declares a method that clamps, and the one that does so in place.
macro_rules! clamp_methods {
    ($($(#[$attribute:meta])* $name:ident $in_place:ident($($bound:ident as $side:ident),*) = $function:ident;)*) => {$(
        $(#[$attribute])*
        #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        ///
        /// # Errors
        /// If the tensor is `Bool`, the kinds or devices differ, the shapes do not broadcast, or a result would not
        /// fit in the precision.
        #[track_caller]
        pub fn $name<'a>(&self $(, $bound: impl Into<Operand<'a>>)*) -> Result<DynTensor> {
            let operands = [self.into() $(, $bound.into().rounded_to(self.dtype()))*];
            op(stringify!($name), || {
                self.check_bounds(&operands[1..], &[$(Bound::$side),*])?;
                map($function(&operands[1..]), operands)
            })
        }

        #[doc = concat!("[`DynTensor::", stringify!($name), "`] in place. The shape and the precision stay.")]
        #[doc = concat!("See [`Tensor::", stringify!($in_place), "`](crate::Tensor::", stringify!($in_place), ").")]
        ///
        /// # Errors
        /// As for that, and if a bound does not broadcast to this shape.
        #[track_caller]
        pub fn $in_place<'a>(&mut self $(, $bound: impl Into<Operand<'a>>)*) -> Result<()> {
            let bounds = [$($bound.into().rounded_to(self.dtype())),*];
            op(stringify!($in_place), || {
                self.check_bounds(&bounds, &[$(Bound::$side),*])?;
                update($function(&bounds), self, &bounds)
            })
        }
    )*};
}

impl DynTensor {
    clamp_methods! {
        /// Holds each element within `min..=max`.
        clamp clamp_(min as Lower, max as Upper) = between;
        /// Raises the elements that are below `min` to it.
        clamp_min clamp_min_(min as Lower) = at_least;
        /// Lowers the elements that are above `max` to it.
        clamp_max clamp_max_(max as Upper) = at_most;
    }

    fn check_bounds(&self, bounds: &[Operand], sides: &[Bound]) -> Result<()> {
        bounds.iter().zip(sides).try_for_each(|(bound, &side)| bound.require_bound(side, self.dtype()))
    }
}

fn has_tensor(bounds: &[Operand]) -> bool {
    bounds.iter().any(|bound| bound.tensor().is_some())
}

fn share<'g>(gradient: Sym<'g>, takes_all: Sym<'g>, takes_half: Sym<'g>) -> Sym<'g> {
    takes_half.select(gradient * 0.5, takes_all.select(gradient, 0.0))
}

fn between(bounds: &[Operand]) -> &'static Composite {
    if has_tensor(bounds) {
        return composite!(Float Int, |x, min, max| {
            x.max(min).min(max).with_derivative(
                &[x, min, max],
                &[
                    |at| share(at.g, !(at.a.lt(at.b) | at.a.gt(at.c)), (at.a.eq(at.b) | at.a.eq(at.c)) & at.b.lt(at.c)),
                    |at| share(at.g, at.a.lt(at.b) & at.b.le(at.c), at.a.eq(at.b) & at.b.lt(at.c)),
                    |at| share(at.g, (at.a.gt(at.c) & at.b.le(at.c)) | at.c.lt(at.b), at.a.eq(at.c) & at.b.lt(at.c)),
                ],
            )
        });
    }
    composite!(Float Int, |x, min, max| {
        x.max(min).min(max).with_derivative(&[x, min, max], &[|at| (at.a.gt(at.b) & at.a.lt(at.c)).select(at.g, 0.0)])
    })
}

fn at_least(bounds: &[Operand]) -> &'static Composite {
    if has_tensor(bounds) {
        return composite!(Float Int, |x, min| x.max(min));
    }
    composite!(Float Int, |x, min| x.max(min).with_derivative(&[x, min], &[|at| at.a.gt(at.b).select(at.g, 0.0)]))
}

fn at_most(bounds: &[Operand]) -> &'static Composite {
    if has_tensor(bounds) {
        return composite!(Float Int, |x, max| x.min(max));
    }
    composite!(Float Int, |x, max| x.min(max).with_derivative(&[x, max], &[|at| at.a.lt(at.b).select(at.g, 0.0)]))
}
