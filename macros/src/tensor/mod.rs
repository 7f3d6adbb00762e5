//! `tensor![]`.

mod check;
mod expand;
mod parse;

pub use parse::Literal;
use proc_macro2::TokenStream;

pub fn tensor(literal: Literal) -> syn::Result<TokenStream> {
    let element = check::check(&literal.array)?;
    Ok(expand::expand(&literal, element))
}
