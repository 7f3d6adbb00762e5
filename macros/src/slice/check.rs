//! The mistakes that show in a slice's tokens alone.

use super::parse::{Entry, Slice};
use crate::syntax::bare;
use syn::{Error, Expr, ExprLit, Lit};

pub fn check(slice: &Slice) -> syn::Result<()> {
    let mut has_ellipsis = false;
    for entry in &slice.entries {
        match entry {
            Entry::Ellipsis(dots) if has_ellipsis => {
                return Err(Error::new_spanned(dots, "a slice can hold `...` only once; `..` takes one whole axis"));
            }
            Entry::Ellipsis(_) => has_ellipsis = true,
            Entry::Range(range) => {
                if let Some(step) = range.step.as_ref().filter(|step| is_zero(step)) {
                    return Err(Error::new_spanned(step, "a slice's step cannot be 0"));
                }
            }
            Entry::Value(_) | Entry::NewAxis => {}
        }
    }
    Ok(())
}

fn is_zero(expression: &Expr) -> bool {
    matches!(bare(expression), Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.base10_digits() == "0")
}
