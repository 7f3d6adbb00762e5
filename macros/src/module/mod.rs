//! `#[derive(Module)]`.

mod expand;
mod parse;

pub use expand::library;
use proc_macro2::TokenStream;

pub fn derive(input: syn::DeriveInput) -> syn::Result<TokenStream> {
    let library = library();
    // A stand-in impl keeps a bad attribute from also failing every use of the type as a module.
    Ok(match parse::Model::parse(&input) {
        Ok(model) => expand::impls(&library, &model),
        Err(error) => [error.into_compile_error(), expand::stand_in(&library, &input)].into_iter().collect(),
    })
}
