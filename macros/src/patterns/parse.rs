//! The arguments, as `$crate; "pattern", operand, ..., name = part, ...`.

use crate::syntax::Library;
use proc_macro2::Ident;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, LitStr, Token, ext::IdentExt};

pub struct Arguments {
    pub root: Library,
    pub pattern: LitStr,
    pub positional: Vec<Expr>,
    pub named: Vec<(Ident, Expr)>,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let root = input.parse()?;
        let pattern = input.parse().map_err(|error| {
            let message = "the pattern comes first, as a string literal; `DynTensor` takes patterns at run time";
            syn::Error::new(error.span(), message)
        })?;
        let mut arguments = Arguments { root, pattern, positional: Vec::new(), named: Vec::new() };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if !input.is_empty() {
                arguments.parse_argument(input)?;
            }
        }
        Ok(arguments)
    }
}

impl Arguments {
    fn parse_argument(&mut self, input: ParseStream) -> syn::Result<()> {
        if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
            let name = input.call(Ident::parse_any)?;
            input.parse::<Token![=]>()?;
            self.named.push((name.unraw(), input.parse()?));
            return Ok(());
        }
        let argument = input.parse()?;
        if !self.named.is_empty() {
            return Err(syn::Error::new_spanned(argument, "this goes before the axes that are given by name"));
        }
        self.positional.push(argument);
        Ok(())
    }
}
