//! Choosing axes, at every position of every rank.

use super::{MAX_RANK, fields};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

pub fn select() -> TokenStream {
    let mut impls = TokenStream::new();
    for rank in 1..=MAX_RANK {
        impls.extend((0..rank).flat_map(|position| [find(rank, position), take_apart(rank, position)]));
        impls.extend((0..rank).flat_map(|second| (0..second).map(move |first| decoy(rank, first, second))));
        impls.extend([selection(rank), one_at_a_time(rank)]);
    }
    impls.extend((2..=MAX_RANK).map(several));
    // The last axis is at `Last`, so a numbered position is at most `MAX_RANK - 2`.
    for position in 0..MAX_RANK - 1 {
        impls.extend((0..MAX_RANK - 1).filter(|&gone| gone != position).map(|gone| shift(position, gone)));
    }
    impls
}

fn find(rank: usize, position: usize) -> TokenStream {
    let (axes, _) = fields("A", rank);
    let (shape, numbered, found) = (quote!((#(#axes,)*)), quote!(Axis<#position>), &axes[position]);
    let occurs = |key: &dyn ToTokens, at: &dyn ToTokens| {
        quote! {
            #[diagnostic::do_not_recommend]
            impl<#(#axes: Dim),*> NameMustBeUniqueIn<#shape, #at> for #key {
                type Shape = #shape;
                fn shape(dims: #shape) -> #shape {
                    dims
                }
            }
        }
    };
    if position + 1 == rank {
        return occurs(&numbered, &quote!(Last));
    }
    [occurs(&numbered, &numbered), occurs(found, &numbered)].into_iter().collect()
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

fn take_apart(rank: usize, position: usize) -> TokenStream {
    let (axes, values) = fields("A", rank);
    let (before, found, behind) = (&axes[..position], &axes[position], &axes[position + 1..]);
    let (head, value, tail) = (&values[..position], &values[position], &values[position + 1..]);
    quote! {
        impl<#(#axes: Dim),*> AxisAt<Axis<#position>> for (#(#axes,)*) {
            const INDEX: usize = #position;
            type Before = (#(#before,)*);
            type Found = #found;
            type Behind = (#(#behind,)*);
            type Rest = (#(#before,)* #(#behind,)*);
            type Replaced<X: Dim> = (#(#before,)* X, #(#behind,)*);

            fn split(self) -> (Self::Before, #found, Self::Behind) {
                let (#(#values,)*) = self;
                ((#(#head,)*), #value, (#(#tail,)*))
            }
            #[allow(clippy::unused_unit)]
            fn rest(self) -> Self::Rest {
                let (#(#head,)* _, #(#tail,)*) = self;
                (#(#head,)* #(#tail,)*)
            }
            fn replace<X: Dim>(self, axis: X) -> Self::Replaced<X> {
                let (#(#head,)* _, #(#tail,)*) = self;
                (#(#head,)* axis, #(#tail,)*)
            }
        }
    }
}

fn selection(count: usize) -> TokenStream {
    let ((selectors, _), (keys, _)) = (fields("S", count), fields("K", count));
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#(#selectors: Selector<Key = #keys>, #keys),*> Selection for (#(#selectors,)*) {
            const SEALED: Seal = Seal;
            type Keys = (#(#keys,)*);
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

fn shift(position: usize, gone: usize) -> TokenStream {
    let shifted = if gone < position { position - 1 } else { position };
    quote!(impl Shift<Axis<#gone>> for Axis<#position> { type Shifted = Axis<#shifted>; })
}
