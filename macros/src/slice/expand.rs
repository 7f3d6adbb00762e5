//! From entries to the nested list that the library's slice rules read.

use super::parse::{Entry, Range, Slice};
use crate::syntax::{Library, bare, is_made_of};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprLit, ExprUnary, Lit, UnOp, spanned::Spanned};

pub fn expand(slice: &Slice) -> TokenStream {
    let library = &slice.library;
    let parts = Parts { library };
    let (mut list, mut has_ellipsis) = (quote!(()), false);
    let module = parts.module(Span::call_site());
    for entry in &slice.entries {
        let entry = match entry {
            Entry::Value(value) => parts.value(value),
            Entry::Range(range) => parts.range(range),
            Entry::NewAxis => quote!(#module::NewAxis),
            Entry::Ellipsis(_) => {
                (list, has_ellipsis) = (quote!(#module::Ellipsis(#list)), true);
                continue;
            }
        };
        list = quote!((#list, #entry));
    }
    if !has_ellipsis {
        list = quote!(#module::Ellipsis(#list));
    }
    let axes = slice.entries.iter().filter(|entry| matches!(entry, Entry::Value(_) | Entry::Range(_))).count();
    let len = slice.entries.len() + usize::from(!has_ellipsis);
    quote!(#library::shape::Slice::<_, #axes, #len>::new(#list))
}

struct Parts<'a> {
    library: &'a Library,
}

impl Parts<'_> {
    fn module(&self, span: Span) -> TokenStream {
        let library = self.library.at(span);
        quote_spanned!(span=> #library::__private::entry)
    }

    fn value(&self, value: &Expr) -> TokenStream {
        let module = self.module(value.span());
        if is_constant(value) {
            let position = self.position(value);
            quote!(#module::Index::<#module::Checked<{ #position }, true, 0, false>>::new(#position))
        } else if negated(value).is_some() {
            let position = self.position(value);
            quote!(#module::Index::<#module::Unchecked>::new(#position))
        } else {
            quote_spanned!(value.span()=> #module::entry(#value))
        }
    }

    fn range(&self, Range { start, end, inclusive, step }: &Range) -> TokenStream {
        let module = self.module(Span::call_site());
        let position_or = |bound: &Option<Expr>, default| bound.as_ref().map_or(default, |bound| self.position(bound));
        let (first, second) = (position_or(start, quote!(0)), position_or(end, quote!(0)));
        let stride = position_or(step, quote!(1));
        let optional = |bound: &Option<Expr>, position: &TokenStream| match bound {
            Some(_) => quote!(::core::option::Option::Some(#position)),
            None => quote!(::core::option::Option::None),
        };
        let (from, to) = (optional(start, &first), optional(end, &second));
        let written = quote!(#module::Written { start: #from, end: #to, inclusive: #inclusive, step: #stride });
        if ![start, end, step].into_iter().flatten().all(is_constant) {
            return quote!(#module::Range::<#module::AnySize, #module::Unchecked>::new(#written));
        }
        // Walking backwards, a range starts on an element, not at a bound.
        let starts_on_element = if start.is_some() { quote!({ isize::is_negative(#stride) }) } else { quote!(false) };
        let measure = quote!(#module::Written::measure(#written));
        quote! {
            #module::Range::<
                #module::ConstantSize<{ #measure.form }, { #measure.amount }, { #measure.step }>,
                #module::Checked<{ #first }, #starts_on_element, { #second }, #inclusive>,
            >::new(#written)
        }
    }

    /// The expression as an `isize`. It is negated after the conversion, so that `-n` works for a `usize`.
    fn position(&self, expression: &Expr) -> TokenStream {
        if let Some(operand) = negated(expression) {
            let position = self.position(operand);
            return quote!(isize::saturating_neg(#position));
        }
        let (module, expression) = (self.module(expression.span()), bare(expression));
        if is_constant(expression) {
            quote!((#expression) as isize)
        } else {
            quote_spanned!(expression.span()=> #module::Position::position(#expression))
        }
    }
}

fn negated(expression: &Expr) -> Option<&Expr> {
    match bare(expression) {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => Some(expr),
        _ => None,
    }
}

fn is_constant(expression: &Expr) -> bool {
    is_made_of(expression, &|leaf| matches!(leaf, Expr::Const(_) | Expr::Lit(ExprLit { lit: Lit::Int(_), .. })))
}
