//! Writing the impls.

use super::parse::{Field, Model, Variant};
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{DeriveInput, GenericParam, spanned::Spanned};

/// The name that the user's manifest gives the library.
pub fn library() -> Ident {
    match crate_name("dimwise") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("dimwise"),
    }
}

pub fn impls(library: &Ident, model: &Model) -> TokenStream {
    let [list, list_mut] = ["list", "list_mut"].map(|method| listing(library, model, method));
    let module = module_impl(library, model.input, list, list_mut);
    let to_device = model.device.map(|device| to_device_impl(library, model, device));
    quote!(#module #to_device)
}

pub fn stand_in(library: &Ident, input: &DeriveInput) -> TokenStream {
    module_impl(library, input, quote!(let _ = members;), quote!(let _ = members;))
}

fn module_impl(library: &Ident, input: &DeriveInput, list: TokenStream, list_mut: TokenStream) -> TokenStream {
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let nn = quote!(::#library::nn);
    quote! {
        #[automatically_derived]
        impl #generics ::#library::__private::checked::HasAxesInIt for #name #arguments #bounds {}

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        #[allow(unused_imports, unused_variables)]
        impl #generics #nn::Module for #name #arguments #bounds {
            fn list<'members>(&'members self, members: &mut #nn::Members<#nn::Member<'members>>) {
                #list
            }

            fn list_mut<'members>(&'members mut self, members: &mut #nn::Members<#nn::MemberMut<'members>>) {
                #list_mut
            }
        }
    }
}

fn listing(library: &Ident, model: &Model, method: &str) -> TokenStream {
    let arms = model.variants.iter().map(|variant| {
        let walks = variant.fields.iter().enumerate().filter_map(|(position, field)| {
            let (name, binding) = (field.name.as_ref()?, binding(position, field));
            let method = Ident::new(method, binding.span());
            let walker = quote!((&&&::#library::__private::Field::of(&*#binding)).walker());
            Some(quote!(members.under(#name, move |members| #walker.#method(#binding, members));))
        });
        let pattern = construct(model, variant, |position, field| binding(position, field).into_token_stream());
        quote!(#pattern => { #(#walks)* })
    });
    quote! {
        use ::#library::__private::{IfCopy as _, IfModule as _, Otherwise as _};
        match self { #(#arms)* }
    }
}

/// Fields whose type names the device are moved, and the others are cloned.
///
/// The bounds on those are higher-ranked, so that a field which cannot be cloned is an error only if `to` is called.
fn to_device_impl(library: &Ident, model: &Model, device: &Ident) -> TokenStream {
    let (name, target) = (&model.input.ident, format_ident!("__To"));
    let is_moved = |field: &Field| field.name.is_some() && mentions(field.ty.to_token_stream(), device);
    let fields = || model.variants.iter().flat_map(|variant| &variant.fields);
    if fields().any(|field| field.name.is_none() && mentions(field.ty.to_token_stream(), device)) {
        return TokenStream::new();
    }

    let mut generics = model.input.generics.clone();
    for ty in fields().filter(|field| !is_moved(field)).map(|field| field.ty) {
        generics.make_where_clause().predicates.push(syn::parse_quote!(for<'any> #ty: ::core::clone::Clone));
    }
    let moved_arguments = generics.params.iter().map(|param| match param {
        GenericParam::Type(param) if param.ident == *device => target.to_token_stream(),
        GenericParam::Type(param) => param.ident.to_token_stream(),
        GenericParam::Const(param) => param.ident.to_token_stream(),
        GenericParam::Lifetime(param) => param.lifetime.to_token_stream(),
    });
    let arms = model.variants.iter().map(|variant| {
        let pattern = construct(model, variant, |position, field| binding(position, field).into_token_stream());
        let moved = construct(model, variant, |position, field| {
            let binding = binding(position, field);
            if is_moved(field) {
                quote_spanned!(field.ty.span()=> ::#library::nn::ToDevice::to(#binding, __device))
            } else if field.name.is_some() {
                quote!((&&&::#library::__private::Field::of(#binding)).walker().carried_over(#binding))
            } else {
                quote!(::core::clone::Clone::clone(#binding))
            }
        });
        quote!(#pattern => #moved,)
    });
    let (impl_generics, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #impl_generics ::#library::nn::ToDevice for #name #arguments #bounds {
            type On<#target: ::#library::Device> = #name<#(#moved_arguments),*>;

            fn to<#target: ::#library::Device>(&self, __device: &#target) -> Self::On<#target> {
                #[allow(unused_imports)]
                use ::#library::__private::{IfCopy as _, IfModule as _, Otherwise as _};
                match self { #(#arms)* }
            }
        }
    }
}

/// `Name::Variant { field: value, .. }`, as a pattern or an expression.
fn construct(model: &Model, variant: &Variant, value: impl Fn(usize, &Field) -> TokenStream) -> TokenStream {
    let (name, variant_name) = (&model.input.ident, variant.name.iter());
    let members = variant.fields.iter().map(|field| &field.member);
    let values = variant.fields.iter().enumerate().map(|(position, field)| value(position, field));
    quote!(#name #(::#variant_name)* { #(#members: #values),* })
}

/// It lies on the field's type, so that is what an error underlines.
fn binding(position: usize, field: &Field) -> Ident {
    Ident::new(&format!("__field{position}"), Span::call_site().located_at(field.ty.span()))
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(found) => found == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}
