//! The value of a `let` whose name does not come again goes through a rule that refuses tensors.

use super::{computes, mentions, support};
use quote::quote_spanned;
use syn::{Block, Expr, Pat, Stmt};

pub fn refuse_in(block: &mut Block) {
    let mut statements = &mut block.stmts[..];
    while let [statement, later @ ..] = statements {
        match statement {
            Stmt::Local(local) if local.attrs.is_empty() => {
                if let (Pat::Ident(pattern), Some(init)) = (&local.pat, &mut local.init)
                    && let name = pattern.ident.to_string()
                    && !name.starts_with('_')
                    && computes(&init.expr)
                    && !later.iter().any(|statement| mentions(statement, &name))
                {
                    let (span, value) = (pattern.ident.span(), &init.expr);
                    let rules = support(span);
                    *init.expr = Expr::Verbatim(quote_spanned!(span=> #rules::Unused(#value).unused()));
                }
            }
            Stmt::Expr(expression, _) => refuse_within(expression),
            _ => {}
        }
        statements = later;
    }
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
        _ => {}
    }
}
