//! What makes a tuple a shape.

use super::{MAX_RANK, fields};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub fn dims() -> TokenStream {
    (0..=MAX_RANK).flat_map(|rank| [shape(rank), last_axis(rank)]).collect()
}

fn shape(rank: usize) -> TokenStream {
    let (axes, values) = fields("A", rank);
    let (alias, nameless) = (format_ident!("Rank{rank}"), vec![quote!(Dyn); rank]);
    let doc = format!("The shape of rank {rank} whose axes are all [`Dyn`].");
    quote! {
        #[doc = #doc]
        pub type #alias = (#(#nameless,)*);

        impl<#(#axes),*> Sealed for (#(#axes,)*) {}

        #[diagnostic::do_not_recommend]
        impl<#(#axes: Dim),*> Dims for (#(#axes,)*) {
            const SPECS: &'static [AxisSpec] = &[#(#axes::SPEC),*];
            type Sizes = [usize; #rank];

            #[inline]
            fn sizes(self) -> Self::Sizes {
                let (#(#values,)*) = self;
                [#(#values.size()),*]
            }
            fn parts(self) -> Vec<usize> {
                let (#(#values,)*) = self;
                let mut parts = Vec::new();
                #(#values.push_parts(&mut parts);)*
                parts
            }
        }
    }
}

fn last_axis(rank: usize) -> TokenStream {
    let Some(lead_rank) = rank.checked_sub(1) else { return TokenStream::new() };
    let (lead, values) = fields("A", lead_rank);
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#(#lead: Dim,)* X: Dim> Axes for (#(#lead,)* X,) {
            type Last = X;
            type Lead = (#(#lead,)*);

            #[allow(clippy::unused_unit)]
            fn lead(self) -> Self::Lead {
                let (#(#values,)* _,) = self;
                (#(#values,)*)
            }
            fn last(self) -> X {
                let (.., last) = self;
                last
            }
        }

        #[diagnostic::do_not_recommend]
        impl<#(#lead: Dim),*> Lead for (#(#lead,)*) {
            type Push<X: Dim> = (#(#lead,)* X,);

            fn push<X: Dim>(self, last: X) -> Self::Push<X> {
                let (#(#values,)*) = self;
                (#(#values,)* last,)
            }
        }
    }
}

pub fn labels() -> TokenStream {
    let labels_of_rank = |rank| {
        let ((labels, values), (axes, _)) = (fields("L", rank), fields("A", rank));
        let positions = 0..rank;
        quote! {
            #[diagnostic::do_not_recommend]
            impl<#(#labels: Label<Dim = #axes>, #axes: Dim),*> Labels for (#(#labels,)*) {
                const SEALED: Seal = Seal;
                type Dims = (#(#axes,)*);
                const BARE_PARTS: &'static [usize] = &[#(#labels::BARE_PARTS),*];

                fn given_sizes(self) -> impl AsRef<[(usize, usize)]> {
                    let (#(#values,)*) = self;
                    [#((#labels::BARE_PARTS, #values.given_size())),*]
                }
                #[allow(clippy::unused_unit)]
                fn fill_shape(self, sizes: &[usize]) -> Self::Dims {
                    let (#(#values,)*) = self;
                    (#(#values.fill(sizes[#positions]),)*)
                }
            }
        }
    };
    (0..=MAX_RANK).map(labels_of_rank).collect()
}

/// Pushes one axis at a time, so that the shape in front may be generic.
pub fn concat() -> TokenStream {
    let concat_of_rank = |others| {
        let (rest, values) = fields("A", others);
        quote! {
            #[diagnostic::do_not_recommend]
            impl<D: Lead, X: Dim, #(#rest,)* Joined: Dims> Concat<(X, #(#rest,)*)> for D
            where
                D::Push<X>: Concat<(#(#rest,)*), Joined = Joined>,
            {
                const SEALED: Seal = Seal;
                type Joined = Joined;

                fn concat(self, (first, #(#values,)*): (X, #(#rest,)*)) -> Self::Joined {
                    self.push(first).concat((#(#values,)*))
                }
            }
        }
    };
    (0..MAX_RANK).map(concat_of_rank).collect()
}
