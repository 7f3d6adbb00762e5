//! Checks that a literal is rectangular and of one kind, and finds its element type where nothing else says it.

use crate::syntax::{bare, is_made_of};
use syn::{Error, Expr, ExprLit, Lit};

/// The element type of a literal.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    /// Every element is a real number without a suffix.
    DefaultFloat,
    /// Every element is an integer without a suffix.
    DefaultInt,
    /// Some element has a type of its own.
    Inferred,
}

pub fn check(array: &Expr) -> syn::Result<Element> {
    let mut leaves = Vec::new();
    shape(array, &mut leaves)?;
    let elements: Vec<Element> = leaves.iter().map(|leaf| element(leaf)).collect();
    if elements.contains(&Element::DefaultFloat)
        && let Some(integer) = elements.iter().position(|&element| element == Element::DefaultInt)
    {
        let message = "this integer is among real numbers, and a tensor is `Float` or `Int`, not both: add `.0`";
        return Err(Error::new_spanned(leaves[integer], message));
    }
    match elements.first() {
        None => Err(Error::new_spanned(array, "an empty literal has no kind: use `Float::zeros` or `Int::zeros`")),
        Some(_) if elements.contains(&Element::Inferred) => Ok(Element::Inferred),
        Some(&element) => Ok(element),
    }
}

/// The array's shape, as far as its tokens show it. What they do not show, the compiler checks.
fn shape<'a>(expression: &'a Expr, leaves: &mut Vec<&'a Expr>) -> syn::Result<Option<Vec<usize>>> {
    match bare(expression) {
        Expr::Array(array) => {
            let mut first: Option<Vec<usize>> = None;
            for row in &array.elems {
                match (&first, shape(row, leaves)?) {
                    (Some(first), Some(other)) if *first != other => {
                        let message = format!("this is {}, but an earlier entry is {}", text(&other), text(first));
                        return Err(Error::new_spanned(row, format!("a tensor's rows must be alike: {message}")));
                    }
                    (None, other) => first = other,
                    _ => {}
                }
            }
            let row = if array.elems.is_empty() { Some(Vec::new()) } else { first };
            Ok(row.map(|row| [vec![array.elems.len()], row].concat()))
        }
        Expr::Repeat(repeat) => shape(&repeat.expr, leaves).map(|_| None),
        leaf => {
            leaves.push(leaf);
            Ok(is_made_of(leaf, &|part| matches!(part, Expr::Lit(_))).then(Vec::new))
        }
    }
}

fn text(shape: &[usize]) -> String {
    match shape {
        [] => "one value".to_owned(),
        [length] => format!("a row of {length}"),
        _ => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" by "),
    }
}

fn element(leaf: &Expr) -> Element {
    let only = |is_wanted: fn(&Lit) -> bool| {
        is_made_of(
            leaf,
            &|part| matches!(part, Expr::Lit(ExprLit { lit, .. }) if lit.suffix().is_empty() && is_wanted(lit)),
        )
    };
    if only(|literal| matches!(literal, Lit::Float(_))) {
        Element::DefaultFloat
    } else if only(|literal| matches!(literal, Lit::Int(_))) {
        Element::DefaultInt
    } else {
        Element::Inferred
    }
}
