//! A parameter `x: &T` becomes `x: &X`, where a rule holds `X` to be `T`.

use super::{Context, last_name, mentions, support};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, FnArg, GenericParam, Pat, ReturnType, Signature, Type, parse_quote, parse_quote_spanned};

pub fn check(context: &Context, signature: &mut Signature, body: &mut Block) {
    // A result that borrows may rely on how long `&T` implies that `T` lives.
    let may_borrow =
        signature.asyncness.is_some() || ["&", "'", "impl"].iter().any(|token| mentions(&signature.output, token));
    if may_borrow || signature.abi.is_some() || needs_turbofish(signature) {
        return;
    }
    let own = signature.generics.type_params().map(|parameter| parameter.ident.clone());
    let generics: Vec<_> = context.generics.iter().cloned().chain(own).collect();
    // Each rule waits for the one before it, and the result for the last, so that one mistake is one error.
    let (mut earlier, mut added) = (None, Vec::new());
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else { continue };
        let (Pat::Ident(pattern), Type::Reference(reference)) = (&mut *input.pat, &mut *input.ty) else { continue };
        let is_plain = input.attrs.is_empty() && pattern.by_ref.is_none() && reference.mutability.is_none();
        if !is_plain || !may_hold_tensors(&reference.elem, &generics) {
            continue;
        }
        let span = reference.elem.span();
        let [given, proof] = ["Given", "Proof"].map(|role| format_ident!("__{role}{position}", span = span));
        let expected = std::mem::replace(&mut *reference.elem, parse_quote!(#given));
        let (rules, waiting) = (support(span), after(earlier.as_ref(), &expected));
        added.extend::<[GenericParam; 2]>([
            parse_quote_spanned!(span=> #given: #rules::Fits<#waiting, #proof>),
            parse_quote!(#proof),
        ]);
        let (name, mutability) = (&pattern.ident, pattern.mutability.take());
        body.stmts.insert(0, parse_quote!(let #mutability #name = #rules::Fits::<#expected, #proof>::fitted(#name);));
        earlier = Some(proof);
    }
    signature.generics.params.extend(added);
    if let ReturnType::Type(_, result) = &mut signature.output
        && last_name(result).is_some()
    {
        **result = Type::Verbatim(after(earlier.as_ref(), result));
    }
}

/// The type, once the proof is known.
fn after(proof: Option<&Ident>, ty: &Type) -> TokenStream {
    let Some(proof) = proof else { return ty.to_token_stream() };
    let last = ty.to_token_stream().into_iter().last().map_or(ty.span(), |token| token.span());
    let rules = support(ty.span());
    quote_spanned!(last=> #rules::After<#proof, #ty>)
}

/// Further generic parameters would be in the way of one that callers have to write out.
fn needs_turbofish(signature: &Signature) -> bool {
    let types = signature.generics.type_params().map(|parameter| &parameter.ident);
    let mut names = types.chain(signature.generics.const_params().map(|parameter| &parameter.ident));
    names.any(|name| !mentions(&signature.inputs, &name.to_string()))
}

/// Not so a type that is inferred from the argument, that others coerce to, or that a bound cannot name.
fn may_hold_tensors(ty: &Type, generics: &[Ident]) -> bool {
    const UNSIZED: [&str; 4] = ["str", "Path", "OsStr", "CStr"];
    last_name(ty).is_some_and(|name| !generics.contains(name) && !UNSIZED.iter().any(|other| name == other))
        && !["impl", "dyn", "&", "_"].iter().any(|token| mentions(ty, token))
}
