//! `#[checked]`: where the compiler would compare two types itself, a rule of dimwise's does, and has its own words.
//!
//! The macro cannot tell which types are tensors, so what it writes is neutral for the others. Its tokens take the spans
//! of the user's, or each error would also quote the attribute.

mod arguments;
mod result;
mod unused;

use crate::module::library;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, ImplItem, Item, Signature, Type, Visibility, parse_quote};

pub fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    // The compiler reports bad syntax better, and an editor can still complete it.
    let Ok(item) = syn::parse2(tokens.clone()) else { return tokens };
    let misuse = |message| {
        let error = syn::Error::new(Span::call_site(), message).into_compile_error();
        quote!(#error #tokens)
    };
    match item {
        _ if !options.is_empty() => misuse("`#[checked]` takes no options"),
        Item::Fn(mut function) => {
            let written = function.clone();
            Context::default().rewrite(&mut function.sig, &mut function.block);
            documented_as_written(&written.vis, &written, function)
        }
        Item::Impl(mut block) => {
            let context = Context {
                own_type: last_name(&block.self_ty).cloned(),
                generics: block.generics.type_params().map(|parameter| parameter.ident.clone()).collect(),
                keeps_signatures: block.trait_.is_some(),
            };
            for item in &mut block.items {
                if let ImplItem::Fn(written) = item {
                    let mut function = written.clone();
                    context.rewrite(&mut function.sig, &mut function.block);
                    *item = ImplItem::Verbatim(documented_as_written(&written.vis, &*written, function));
                }
            }
            block.into_token_stream()
        }
        _ => misuse("`#[checked]` goes on a function or an `impl` block"),
    }
}

fn documented_as_written(visibility: &Visibility, written: impl ToTokens, rewritten: impl ToTokens) -> TokenStream {
    // The result's type has gained a level, and has the user's spans.
    let rewritten = quote!(#[allow(clippy::type_complexity)] #rewritten);
    match visibility {
        Visibility::Public(_) => quote!(#[cfg(doc)] #written #[cfg(not(doc))] #rewritten),
        _ => rewritten,
    }
}

/// What surrounds a function.
#[derive(Default)]
struct Context {
    own_type: Option<Ident>,
    generics: Vec<Ident>,
    /// A trait has given them.
    keeps_signatures: bool,
}

impl Context {
    fn rewrite(&self, signature: &mut Signature, body: &mut Block) {
        if signature.constness.is_some() {
            return;
        }
        unused::refuse_in(body);
        result::check(self, signature, body);
        if !self.keeps_signatures {
            arguments::check(self, signature, body);
        }
        let support = support(Span::call_site());
        body.stmts.insert(0, parse_quote!(#[allow(unused_imports)] use #support::Otherwise as _;));
    }
}

/// The path of the rules. An error in what it names points at `span`.
fn support(span: Span) -> TokenStream {
    let library = Ident::new(&library().to_string(), span);
    quote::quote_spanned!(span=> ::#library::__private::checked)
}

fn last_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Group(group) => last_name(&group.elem),
        Type::Path(path) => path.path.segments.last().map(|segment| &segment.ident),
        _ => None,
    }
}

/// Whether `name` is among the tokens.
fn mentions(tokens: &impl ToTokens, name: &str) -> bool {
    tokens.to_token_stream().into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(&group.stream(), name),
        TokenTree::Literal(_) => false,
        TokenTree::Ident(found) => found == name,
        TokenTree::Punct(found) => found.to_string() == name,
    })
}
