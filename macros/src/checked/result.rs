//! The value that a function ends with goes through a rule, and so do its parts in `Ok(..)`, a tuple or `Self { .. }`.

use super::{Context, mentions, support};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, Index, ReturnType, Signature, Stmt};

pub fn check(context: &Context, signature: &Signature, body: &mut Block) {
    if let ReturnType::Type(_, result) = &signature.output
        && !["impl", "!"].iter().any(|token| mentions(result, token))
    {
        let (rules, ending) = (support(Span::call_site()), Ending { own_type: context.own_type.as_ref() });
        ending.of_block(body, &quote!(#rules::Expected::<#result>::new()));
    }
}

struct Ending<'a> {
    /// Only its literals are taken apart: another path may be an enum's variant, whose fields have no accessor.
    own_type: Option<&'a syn::Ident>,
}

impl Ending<'_> {
    fn of_block(&self, block: &mut Block, expected: &TokenStream) {
        if let Some(Stmt::Macro(call)) =
            block.stmts.last().filter(|last| matches!(last, Stmt::Macro(call) if call.semi_token.is_none()))
        {
            let call = Expr::Macro(syn::ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() });
            block.stmts.pop();
            block.stmts.push(Stmt::Expr(call, None));
        }
        if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
            self.of(last, expected);
        }
    }

    /// `expected` is an expression of the type `Expected<T>`, where `value` should be a `T`.
    fn of(&self, value: &mut Expr, expected: &TokenStream) {
        match value {
            // It may be compiled out, and a call around it would take the attribute for its argument's.
            _ if starts_with_attribute(value) => {}
            Expr::Block(inner) if inner.label.is_none() => self.of_block(&mut inner.block, expected),
            Expr::If(choice) => {
                if let Some((_, otherwise)) = &mut choice.else_branch {
                    self.of_block(&mut choice.then_branch, expected);
                    self.of(otherwise, expected);
                }
            }
            Expr::Match(choice) => choice.arms.iter_mut().for_each(|arm| self.of(&mut arm.body, expected)),
            Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Ok")) => {
                call.args.iter_mut().for_each(|inner| self.of(inner, &quote!(#expected.ok())));
            }
            Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Err")) => {}
            Expr::Tuple(tuple) if !tuple.elems.iter().any(starts_with_attribute) => {
                for (position, inner) in tuple.elems.iter_mut().enumerate() {
                    let position = Index::from(position);
                    self.of(inner, &quote!(#expected.part(|whole| &whole.#position)));
                }
            }
            Expr::Struct(literal)
                if self.own_type.is_some_and(|own| literal.path.is_ident(own) || literal.path.is_ident("Self")) =>
            {
                for field in literal.fields.iter_mut().filter(|field| field.attrs.is_empty()) {
                    let member = &field.member;
                    field.colon_token = Some(Default::default());
                    self.of(&mut field.expr, &quote!(#expected.part(|whole| &whole.#member)));
                }
            }
            _ if gives_a_value(value) => {
                let first = value.span();
                let last = value.to_token_stream().into_iter().last().map_or(first, |token| token.span());
                let (rules, expected) = (support(first), quote_spanned!(first=> (#expected)));
                let fitted = quote_spanned!(last=> #rules::fitted(#expected.given(#value)));
                // The value may be a call that never returns.
                *value = Expr::Verbatim(quote!({ #[allow(unreachable_code)] #fitted }));
            }
            _ => {}
        }
    }
}

fn starts_with_attribute(expression: &Expr) -> bool {
    matches!(expression.to_token_stream().into_iter().next(), Some(TokenTree::Punct(first)) if first.as_char() == '#')
}

/// Not so an expression that borrows, diverges or holds statements.
fn gives_a_value(expression: &Expr) -> bool {
    const PATTERNS: [&str; 5] = ["einsum", "rearrange", "reduce", "repeat", "tensor"];
    match expression {
        Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Binary(_) | Expr::Path(_) | Expr::Field(_) => true,
        Expr::Unary(unary) => !matches!(unary.op, syn::UnOp::Deref(_)),
        Expr::Macro(call) => {
            call.mac.path.segments.last().is_some_and(|last| PATTERNS.iter().any(|name| last.ident == name))
        }
        _ => false,
    }
}
