//! Broadcasting between every pair of ranks, and batched matrix products.

use super::{MAX_RANK, fields};
use proc_macro2::TokenStream;
use quote::quote;

pub fn broadcast() -> TokenStream {
    (1..=MAX_RANK).flat_map(|left| (0..=MAX_RANK).map(move |right| pair(left, right))).collect()
}

fn pair(left_rank: usize, right_rank: usize) -> TokenStream {
    let ((left, left_values), (right, right_values)) = (fields("A", left_rank), fields("B", right_rank));
    let shared = left_rank.min(right_rank);
    let (left_lead, left_tail) = left.split_at(left_rank - shared);
    let (right_lead, right_tail) = right.split_at(right_rank - shared);
    let (left_lead_values, left_tail_values) = left_values.split_at(left_rank - shared);
    let (right_lead_values, right_tail_values) = right_values.split_at(right_rank - shared);
    let (left_shape, right_shape) = (quote!((#(#left,)*)), quote!((#(#right,)*)));

    // A row on the left is implemented from the other side: see `BroadcastAfter`.
    let (header, seal, out, method, operands) = if left_rank == 1 {
        let method = quote!(broadcast_after(self, row: #left_shape));
        (quote!(BroadcastAfter<A0> for #right_shape), quote!(), quote!(After), method, quote!((row, self)))
    } else {
        let method = quote!(broadcast(self, rhs: #right_shape));
        let seal = quote! { const SEALED: Seal = Seal; };
        (quote!(Broadcast<#right_shape> for #left_shape), seal, quote!(Out), method, quote!((self, rhs)))
    };
    quote! {
        #[diagnostic::do_not_recommend]
        impl<#(#left_lead: Dim,)* #(#left_tail: Meet<#right_tail>,)* #(#right_lead: Dim,)* #(#right_tail,)*> #header {
            #seal
            type #out = (#(#left_lead,)* #(#right_lead,)* #(#left_tail::Met,)*);

            fn #method -> Option<Self::#out> {
                let ((#(#left_values,)*), (#(#right_values,)*)) = #operands;
                Some((#(#left_lead_values,)* #(#right_lead_values,)* #(#left_tail_values.meet(#right_tail_values)?,)*))
            }
        }
    }
}

pub fn matmul() -> TokenStream {
    let batched = |batch_rank| {
        let (batch, values) = fields("B", batch_rank);
        quote! {
            #[diagnostic::do_not_recommend]
            impl<Left, #(#batch,)* K: Dim, N: Dim, Front: Lead> MatMul<(#(#batch,)* K, N)> for Left
            where
                Left: Axes<Last: Identical<K>, Lead: Rows<(#(#batch,)*), Rows = Front>>,
            {
                const SEALED: Seal = Seal;
                type Product = Front::Push<N>;

                fn checked_product(self, (#(#values,)* inner, columns): (#(#batch,)* K, N)) -> Option<Self::Product> {
                    let rows = self.lead().rows((#(#values,)*))?;
                    (self.last().identity() == inner).then_some(rows.push(columns))
                }
            }
        }
    };
    (1..=MAX_RANK - 2).map(batched).collect()
}
