//! A check on types whose failure the compiler reports in our words, once, on the user's tokens.
//!
//! A rule is a trait, for only a trait can carry a message. It is declared inside the expansion so that the message
//! can quote the pattern. It is implemented for `Call`, and its one function takes the call and hands it on:
//!
//! - The type of what it returns is a parameter of the trait. If the rule fails, the call's type stays unknown, and
//!   the compiler has nothing to say about the rules that follow or about the result.
//! - The impl fits any arguments, and fails in a bound. The compiler then reports the trait's message alone, and does
//!   not go on to compare it with the impl.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

/// The trait's parameters for its arguments, as messages name them.
const ARGUMENTS: [&str; 2] = ["Found", "Other"];

#[derive(Default)]
pub struct Rule {
    pub name: &'static str,
    pub message: String,
    pub label: String,
    pub notes: Vec<String>,
    /// The impl's parameters, with their bounds.
    pub generics: TokenStream,
    /// The pattern and the type of each argument.
    pub arguments: Vec<(TokenStream, TokenStream)>,
    /// The tuple that it returns, whose first member is the call.
    pub returns: TokenStream,
    pub body: TokenStream,
}

impl ToTokens for Rule {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Rule { message, label, notes, generics, returns, body, .. } = self;
        let name = format_ident!("{}", self.name);
        let parameters: Vec<_> = ARGUMENTS[..self.arguments.len()].iter().map(|name| format_ident!("{name}")).collect();
        let (patterns, types): (Vec<_>, Vec<_>) = self.arguments.iter().cloned().unzip();
        tokens.extend(quote! {
            #[diagnostic::on_unimplemented(message = #message, label = #label, #(note = #notes,)*)]
            trait #name<#(#parameters,)* Out> {
                fn check(#(_: #parameters,)* _: Self) -> Out;
            }
            #[diagnostic::do_not_recommend]
            impl<'a, #generics> #name<#(#types,)* #returns> for Call<'a> {
                #[inline]
                #[track_caller]
                fn check(#(#patterns: #types,)* call: Self) -> #returns {
                    #body
                }
            }
        });
    }
}

/// A use of the rule `name`, whose failure underlines `place`.
pub fn application(name: &str, place: Place, arguments: TokenStream) -> TokenStream {
    // The compiler points at the path or at the call, so each is made of several tokens and spans the whole place.
    let (name, call) = (format_ident!("{name}"), super::variable("call"));
    let [path, call] = [quote!(#name::check), quote!(*&#call)].map(|tokens| place.spanning(tokens));
    let mut arguments = Group::new(Delimiter::Parenthesis, quote!(#arguments, #call));
    arguments.set_span(Span::mixed_site().located_at(place.last));
    quote!(#path #arguments)
}

/// A run of the user's tokens, for errors to underline.
#[derive(Clone, Copy)]
pub struct Place {
    first: Span,
    last: Span,
}

impl Place {
    pub fn of(tokens: &impl ToTokens) -> Place {
        let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        Place { first, last: spans.last().unwrap_or(first) }
    }

    /// Moves `expression` here, while its names keep their meanings.
    pub fn spanning(self, expression: TokenStream) -> TokenStream {
        let mut tokens = expression.into_iter();
        let first = tokens.next().map(|token| relocate(token, self.first));
        first.into_iter().chain(tokens.map(|token| relocate(token, self.last))).collect()
    }
}

fn relocate(mut token: TokenTree, place: Span) -> TokenTree {
    let span = match &token {
        TokenTree::Ident(name) if name == "$crate" => name.span(),
        _ => Span::mixed_site(),
    };
    if let TokenTree::Group(group) = &token {
        token = Group::new(group.delimiter(), group.stream().into_iter().map(|token| relocate(token, place)).collect())
            .into();
    }
    token.set_span(span.located_at(place));
    token
}
