//! The procedural macros of dimwise.

mod checked;
mod module;
mod patterns;
mod slice;
mod spelling;
mod syntax;
mod tensor;
mod tuples;

use dimwise_pattern::Operation;
use proc_macro::TokenStream;

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn impl_for_tuples(family: TokenStream) -> TokenStream {
    finish(syn::parse(family).and_then(tuples::expand))
}

#[doc(hidden)]
#[proc_macro]
pub fn impl_for_naturals(_: TokenStream) -> TokenStream {
    tuples::naturals::table().into()
}

#[doc(hidden)]
#[proc_macro]
pub fn impl_for_digits(_: TokenStream) -> TokenStream {
    spelling::table().into()
}

#[doc(hidden)]
#[proc_macro]
pub fn spelling(input: TokenStream) -> TokenStream {
    spelling::spelling(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn slice(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(slice::slice))
}

#[doc(hidden)]
#[proc_macro]
pub fn tensor_literal(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(tensor::tensor))
}

#[doc(hidden)]
#[proc_macro]
pub fn einsum(input: TokenStream) -> TokenStream {
    finish(patterns::expand(Operation::Einsum, input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn rearrange(input: TokenStream) -> TokenStream {
    finish(patterns::expand(Operation::Rearrange, input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn reduce(input: TokenStream) -> TokenStream {
    finish(patterns::expand(Operation::Reduce, input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn repeat(input: TokenStream) -> TokenStream {
    finish(patterns::expand(Operation::Repeat, input.into()))
}

/// Implements `Module`, and `ToDevice` if there is a `Dev: Device` parameter. The trait's docs give the attributes.
#[proc_macro_derive(Module, attributes(module))]
pub fn module(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(module::derive))
}

/// Holds a function, or each function of an `impl` block, to its tensor types in dimwise's words.
#[proc_macro_attribute]
pub fn checked(options: TokenStream, item: TokenStream) -> TokenStream {
    checked::expand(options.into(), item.into()).into()
}
