//! `s![]`.

mod check;
mod expand;
mod parse;

pub use parse::Slice;
use proc_macro2::TokenStream;

pub fn slice(slice: Slice) -> syn::Result<TokenStream> {
    check::check(&slice)?;
    Ok(expand::expand(&slice))
}
