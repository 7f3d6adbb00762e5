//! Choosing axes, at every position of every rank.

use super::{MAX_RANK, fields};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub fn select() -> TokenStream {
    let mut impls = TokenStream::new();
    for rank in 1..=MAX_RANK {
        impls.extend((0..rank).map(|position| numbered(rank, position)));
        impls.extend((0..rank).flat_map(|second| (0..second).map(move |first| decoy(rank, first, second))));
        impls.extend([selection(rank), one_at_a_time(rank)]);
    }
    impls.extend((2..=MAX_RANK).map(several));
    impls
}

fn numbered(rank: usize, position: usize) -> TokenStream {
    let (axes, _) = fields("A", rank);
    let (shape, at) = (quote!((#(#axes,)*)), (position + 1..rank).fold(quote!(Last), |at, _| quote!(Before<#at>)));
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#(#axes: Dim),*> NameMustBeUniqueIn<#shape, #at> for Axis<#position> {
            type Shape = #shape;
            fn shape(dims: #shape) -> #shape {
                dims
            }
        }
    }
}

/// Fits only a shape that holds the name twice. It is never chosen, since the real impl fits there too.
fn decoy(rank: usize, first: usize, second: usize) -> TokenStream {
    let (mut axes, _) = fields("A", rank);
    axes[first] = format_ident!("Name");
    axes[second] = axes[first].clone();
    let mut parameters = axes.clone();
    parameters.remove(second);
    let shape = quote!((#(#axes,)*));
    quote! {
        impl<#(#parameters),*> NamesMustBeUniqueIn<#shape, ChooseByPosition<#first, #second>> for (Name,) {
            const POSITIONS: &'static [isize] = &[];
            type Chosen = ();
            type Dropped = ();
            type Kept = ();

            fn chosen(_: #shape) {}
            fn dropped(_: #shape) {}
            fn kept(_: #shape) {}
        }
    }
}

fn selection(count: usize) -> TokenStream {
    let ((selectors, _), (keys, _)) = (fields("S", count), fields("K", count));
    let has_items =
        selectors.iter().fold(quote!(No), |earlier, own| quote!(Or<#earlier, <#own::Heeded as Role>::IsItems>));
    let sole = if let [only] = &selectors[..] { quote!(#only::Heeded) } else { quote!(Unstated) };
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#(#selectors: Selector<Key = #keys>, #keys),*> Selection for (#(#selectors,)*) {
            const SEALED: Seal = Seal;
            type Keys = (#(#keys,)*);
            type HasItems = #has_items;
            type Sole = #sole;
        }
    }
}

fn several(count: usize) -> TokenStream {
    let ((keys, _), (positions, _)) = (fields("K", count), fields("P", count));
    let (key_tuple, position_tuple) = (quote!((#(#keys,)*)), quote!((#(#positions,)*)));
    let found = keys.iter().zip(&positions).map(|(key, position)| quote!(<D as HasAxis<#key, #position>>::Axis));
    let checked = found.fold(quote!(D), |shape, axis| quote!(After<#axis, #shape>));
    let distinct = quote!(<#checked as Distinct<#key_tuple, #position_tuple>>);
    quote! {
        impl<D, #(#keys, #positions),*> NamesMustBeUniqueIn<D, #position_tuple> for #key_tuple
        where
            D: #(HasAxis<#keys, #positions>)+*,
            #checked: Distinct<#key_tuple, #position_tuple>,
        {
            const POSITIONS: &'static [isize] = &[#(<D as HasAxis<#keys, #positions>>::POSITION as isize),*];
            type Chosen = (#(<D as HasAxis<#keys, #positions>>::Axis,)*);
            type Dropped = #distinct::Removed;
            type Kept = #distinct::Collapsed;

            fn chosen(dims: D) -> Self::Chosen {
                (#(HasAxis::<#keys, #positions>::axis(dims),)*)
            }
            fn dropped(dims: D) -> Self::Dropped {
                dims.removed()
            }
            fn kept(dims: D) -> Self::Kept {
                dims.collapsed()
            }
        }
    }
}

fn one_at_a_time(count: usize) -> TokenStream {
    let (others, _) = fields("P", count - 1);
    let (unmoved, shifted) = (quote!((#(#others,)*)), quote!((#(#others::Shifted,)*)));
    quote! {
        impl<D: AxisAt<First>, First, #(#others: Shift<First>),*> Remove<(First, #(#others,)*)> for D
        where
            D::Rest: Remove<#shifted>,
        {
            type Removed = <D::Rest as Remove<#shifted>>::Removed;
            fn remove(self) -> Self::Removed {
                self.rest().remove()
            }
        }

        impl<D: AxisAt<First>, First, #(#others),*> Collapse<(First, #(#others,)*)> for D
        where
            D::Replaced<One>: Collapse<#unmoved>,
        {
            type Collapsed = <D::Replaced<One> as Collapse<#unmoved>>::Collapsed;
            fn collapse(self) -> Self::Collapsed {
                self.replace(One).collapse()
            }
        }
    }
}
