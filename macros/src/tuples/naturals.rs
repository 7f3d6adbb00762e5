//! The table between `usize` constants and typenum's numbers.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The cost of compiling the table grows with its square.
const LARGEST: usize = 1024;

pub fn table() -> TokenStream {
    let row = |number: usize| {
        let natural = format_ident!("U{number}");
        quote! {
            impl ToNatural for Literal<#number> { type Natural = typenum::#natural; }
            impl ToConst for typenum::#natural { type Const = Const<#number>; }
        }
    };
    (0..=LARGEST).map(row).collect()
}
