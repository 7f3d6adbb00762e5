//! From a nested array to the call that makes its tensor.

use super::{check::Element, parse::Literal};
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand(Literal { library, array }: &Literal, element: Element) -> TokenStream {
    let element = match element {
        Element::DefaultFloat => quote!(f32),
        Element::DefaultInt => quote!(i64),
        Element::Inferred => quote!(_),
    };
    quote!(#library::__private::literal::<#element, _, _>(&#array))
}
