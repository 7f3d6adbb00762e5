//! From tokens to a nested array.

use crate::syntax::Library;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;
use syn::parse::{Parse, ParseStream};

pub struct Literal {
    pub library: Library,
    /// The macro's own brackets are the outermost array's.
    pub array: Expr,
}

impl Parse for Literal {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (library, rows): (Library, TokenStream) = (input.parse()?, input.parse()?);
        Ok(Literal { library, array: syn::parse2(quote!([#rows]))? })
    }
}
