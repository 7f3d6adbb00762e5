//! From tokens to entries.

use crate::syntax::{Library, bare};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprRange, RangeLimits, Token, punctuated::Punctuated};

pub struct Slice {
    pub library: Library,
    pub entries: Vec<Entry>,
}

pub enum Entry {
    /// An integer, or a variable that holds a range: only its type can tell.
    Value(Expr),
    Range(Box<Range>),
    NewAxis,
    Ellipsis(Token![...]),
}

pub struct Range {
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub inclusive: bool,
    pub step: Option<Expr>,
}

impl Parse for Slice {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let library = input.parse()?;
        let entries = Punctuated::<Entry, Token![,]>::parse_terminated(input)?;
        Ok(Slice { library, entries: entries.into_iter().collect() })
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.peek(Token![...]) {
            return input.parse().map(Entry::Ellipsis);
        }
        refuse_colon(input)?;
        let expression: Expr = input.parse()?;
        refuse_colon(input)?;
        let step = input.parse::<Option<Token![;]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
        match (bare(&expression), step) {
            (Expr::Range(ExprRange { start, limits, end, .. }), step) => Ok(Entry::Range(Box::new(Range {
                start: start.as_deref().cloned(),
                end: end.as_deref().cloned(),
                inclusive: matches!(limits, RangeLimits::Closed(_)),
                step,
            }))),
            (_, Some(step)) => Err(Error::new_spanned(step, "a step goes after a range, as in `start..end;step`")),
            (Expr::Path(path), None) if path.path.is_ident("None") => Ok(Entry::NewAxis),
            (_, None) => Ok(Entry::Value(expression)),
        }
    }
}

/// Catches Python's spelling. A leading `::` is let through where a path may follow.
fn refuse_colon(input: ParseStream) -> syn::Result<()> {
    if input.peek(Token![:]) && !(input.peek(Token![::]) && input.peek3(syn::Ident)) {
        return Err(input.error("a range is written `start..end;step`: `:` is `..`, and `::2` is `..;2`"));
    }
    Ok(())
}
