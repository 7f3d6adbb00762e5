//! Division that rounds, and its remainders. On `Int`, a zero divisor is an error.

use crate::{
    base::{Class, Result, Scalar, bail, ensure},
    ir::{Composite, Sym, composite},
    raw::{DynTensor, Operand, map, op, update},
};

/// Declares a method that divides, and the one that does so in place.
macro_rules! division_methods {
    ($($(#[$attribute:meta])* $name:ident $in_place:ident = $function:expr;)*) => {$(
        $(#[$attribute])*
        #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        ///
        /// # Errors
        /// If an `Int` divisor is zero, the tensor is `Bool`, the kinds or devices differ, or the shapes do not
        /// broadcast.
        #[track_caller]
        pub fn $name<'a>(&self, divisor: impl Into<Operand<'a>>) -> Result<DynTensor> {
            self.divided(stringify!($name), $function, divisor.into())
        }

        #[doc = concat!("[`DynTensor::", stringify!($name), "`] in place. The shape and the precision stay.")]
        #[doc = concat!("See [`Tensor::", stringify!($in_place), "`](crate::Tensor::", stringify!($in_place), ").")]
        ///
        /// # Errors
        /// As for that, and if `divisor` does not broadcast to this shape. The tensor is then unchanged.
        #[track_caller]
        pub fn $in_place<'a>(&mut self, divisor: impl Into<Operand<'a>>) -> Result<()> {
            self.divide_in_place(stringify!($in_place), $function, divisor.into())
        }
    )*};
}

impl DynTensor {
    division_methods! {
        /// The quotient, rounded down.
        floor_divide floor_divide_ = composite!(Float Int, |a, b| floored_quotient(a, b));
        /// The quotient, rounded towards zero.
        trunc_divide trunc_divide_ = composite!(Float Int, |a, b| truncated_quotient(a, b));
        /// What `floor_divide` leaves, which has the sign of the divisor.
        remainder remainder_ = composite!(Float Int, |a, b| floored_remainder(a, b));
        /// What `trunc_divide` leaves, which has the sign of the dividend.
        fmod fmod_ = composite!(Float Int, |a, b| a.fmod(b));
    }

    #[track_caller]
    fn divided(&self, name: &'static str, function: &'static Composite, divisor: Operand) -> Result<DynTensor> {
        op(name, || {
            self.check_divisor(&divisor)?;
            map(function, [self.into(), divisor])
        })
    }

    #[track_caller]
    fn divide_in_place(&mut self, name: &'static str, function: &'static Composite, divisor: Operand) -> Result<()> {
        op(name, || {
            self.check_divisor(&divisor)?;
            update(function, self, &[divisor])
        })
    }

    fn check_divisor(&self, divisor: &Operand) -> Result<()> {
        if self.class() != Class::Int {
            return Ok(());
        }
        divisor.require_comparable(self.dtype())?;
        ensure!(divisor.scalar() != Some(Scalar::Int(0)), Value, "integers cannot be divided by 0");
        if let Some(divisor) = divisor.tensor().filter(|divisor| divisor.class() == Class::Int)
            && let Some(zero) = divisor.first_where(&divisor.eq(0)?)?
        {
            bail!(Value, "integers cannot be divided by 0, but the divisor has {zero}");
        }
        Ok(())
    }
}

/// Whether the quotient is negative and not whole, so that rounding it down and towards zero differ.
fn rounds_differently<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let rest = a.fmod(b);
    rest.ne(0.0) & (rest.lt(0.0) ^ b.lt(0.0))
}

fn truncated_quotient<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    if a.class() == Class::Int { a / b } else { (a / b).trunc() }
}

fn floored_quotient<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let lowered = |truncated: Sym<'g>| rounds_differently(a, b).select(truncated - 1.0, truncated);
    if a.class() == Class::Int {
        return lowered(a / b);
    }
    // `a / b` may round up to a whole number, as 1 / 0.1 does. Taking the exact remainder off first avoids that.
    b.eq(0.0).select(a / b, lowered((a - a.fmod(b)) / b)).round()
}

fn floored_remainder<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    rounds_differently(a, b).select(a.fmod(b) + b, a.fmod(b))
}
