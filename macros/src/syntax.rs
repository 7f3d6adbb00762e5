//! Small pieces of syntax that several macros read.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Token, UnOp};

/// The `$crate;` that a macro's `macro_rules!` wrapper puts first, so that a renamed dependency works.
pub struct Library(TokenTree);

impl Library {
    /// The same path, placed so that errors in what it names point at `span`.
    pub fn at(&self, span: Span) -> TokenTree {
        let mut path = self.0.clone();
        path.set_span(path.span().located_at(span));
        path
    }
}

impl Parse for Library {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let path = input.parse()?;
        input.parse::<Token![;]>()?;
        Ok(Library(path))
    }
}

impl ToTokens for Library {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// The expression without its parentheses, visible or not.
pub fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(parenthesised) => bare(&parenthesised.expr),
        _ => expression,
    }
}

/// Whether the expression is arithmetic on leaves that all pass the test.
pub fn is_made_of(expression: &Expr, is_leaf: &dyn Fn(&Expr) -> bool) -> bool {
    match bare(expression) {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => is_made_of(expr, is_leaf),
        Expr::Binary(ExprBinary {
            left,
            op: BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_),
            right,
            ..
        }) => is_made_of(left, is_leaf) && is_made_of(right, is_leaf),
        leaf => is_leaf(leaf),
    }
}
