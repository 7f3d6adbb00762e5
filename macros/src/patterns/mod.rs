//! `einsum!`, `rearrange!`, `reduce!` and `repeat!`. They share one grammar, and differ only in the rules that the
//! pattern crate holds them to and in the function that they end by calling.

mod check;
mod expand;
mod parse;

use dimwise_pattern::Operation;
use proc_macro2::TokenStream;

pub fn expand(operation: Operation, input: TokenStream) -> syn::Result<TokenStream> {
    let invocation = check::check(operation, syn::parse2(input)?)?;
    Ok(expand::expand(&invocation))
}
