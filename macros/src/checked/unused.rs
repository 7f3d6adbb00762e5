//! A variable that nothing reads goes through a rule that refuses tensors.

use super::support;
use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, Expr, Pat, Stmt};

pub fn refuse_in(block: &mut Block) {
    let mut pending = std::mem::take(&mut block.stmts).into_iter();
    while let Some(mut statement) = pending.next() {
        let mut unread = Vec::new();
        match &mut statement {
            Stmt::Local(local) => {
                if let Some(init) = &mut local.init {
                    refuse_within(&mut init.expr);
                    if local.attrs.is_empty() && !matches!(*init.expr, Expr::Path(_) | Expr::Field(_)) {
                        unread = variables(&local.pat);
                        unread.retain(|name| !is_read(&name.unraw().to_string(), pending.as_slice()));
                    }
                }
            }
            Stmt::Expr(expression, _) => refuse_within(expression),
            _ => {}
        }
        block.stmts.push(statement);
        block.stmts.extend(unread.iter().map(refusal));
    }
}

/// It never runs, so that a guard is dropped when it was. Its own variable keeps the compiler's warning for other types.
fn refusal(name: &Ident) -> Stmt {
    let rules = support(name.span());
    let rule = quote_spanned!(name.span()=> if false { let #name = #rules::Unused(#name).unused(0); });
    Stmt::Expr(Expr::Verbatim(rule), None)
}

fn refuse_within(expression: &mut Expr) {
    match expression {
        Expr::Block(inner) => refuse_in(&mut inner.block),
        Expr::ForLoop(repeated) => refuse_in(&mut repeated.body),
        Expr::While(repeated) => refuse_in(&mut repeated.body),
        Expr::Loop(repeated) => refuse_in(&mut repeated.body),
        Expr::Match(choice) => choice.arms.iter_mut().for_each(|arm| refuse_within(&mut arm.body)),
        Expr::If(choice) => {
            refuse_in(&mut choice.then_branch);
            if let Some((_, otherwise)) = &mut choice.else_branch {
                refuse_within(otherwise);
            }
        }
        Expr::Closure(closure) => refuse_within(&mut closure.body),
        Expr::Call(call) => call.args.iter_mut().for_each(refuse_within),
        Expr::MethodCall(call) => [&mut *call.receiver].into_iter().chain(&mut call.args).for_each(refuse_within),
        Expr::Assign(assignment) => refuse_within(&mut assignment.right),
        Expr::Try(tried) => refuse_within(&mut tried.expr),
        _ => {}
    }
}

/// The variables that a pattern binds, but for those that start with `_`. A capital starts a constant or a variant.
fn variables(pattern: &Pat) -> Vec<Ident> {
    match pattern {
        Pat::Ident(bound) if bound.ident.unraw().to_string().starts_with(char::is_lowercase) => {
            vec![bound.ident.clone()]
        }
        Pat::Type(typed) => variables(&typed.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().flat_map(variables).collect(),
        Pat::Slice(slice) => slice.elems.iter().flat_map(variables).collect(),
        _ => Vec::new(),
    }
}

/// Whether the statements may read the variable before they shadow it.
fn is_read(name: &str, later: &[Stmt]) -> bool {
    for statement in later {
        if let Stmt::Local(local) = statement
            && local.attrs.is_empty()
            && variables(&local.pat).iter().any(|bound| bound.unraw() == name)
        {
            let Some(init) = &local.init else { return false };
            let otherwise = init.diverge.as_ref().map(|(_, otherwise)| otherwise);
            return names(init.expr.to_token_stream(), name) || names(otherwise.to_token_stream(), name);
        }
        if names(statement.to_token_stream(), name) {
            return true;
        }
    }
    false
}

/// Whether `name` is among the tokens, other than as a field or a method.
fn names(tokens: TokenStream, name: &str) -> bool {
    let (mut after_dot, mut in_range) = (false, false);
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Group(group) => names(group.stream(), name),
            TokenTree::Literal(text) => {
                // A format string reads it as `{name}`, or as a width, `{:name$}`.
                [format!("{{{name}"), format!("{name}$")].iter().any(|read| text.to_string().contains(read))
            }
            TokenTree::Ident(found) => !after_dot && found.unraw() == name,
            TokenTree::Punct(_) => false,
        };
        (after_dot, in_range) = match &token {
            TokenTree::Punct(dot) if dot.as_char() == '.' => (!in_range, dot.spacing() == Spacing::Joint),
            _ => (false, false),
        };
        found
    })
}
