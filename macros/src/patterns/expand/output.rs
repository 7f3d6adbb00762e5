//! Puts the result's shape together, and makes the call.

use super::{Expansion, Invocation, Place, tensor, variable};
use dimwise_pattern::{Axis, Form, Label, Operation, Reduction};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

impl Expansion<'_> {
    pub(super) fn result(&mut self) -> TokenStream {
        let Invocation { root, pattern, reduction, .. } = self.invocation;
        let (call, first) = (variable("call"), tensor(0));
        let kind_rule = match reduction {
            Some(Reduction::Mean) => Some("NeedsFloat"),
            Some(Reduction::Max | Reduction::Min) => Some("NeedsOrder"),
            Some(Reduction::Any | Reduction::All) => Some("NeedsBool"),
            _ => matches!(pattern.operation, Operation::Einsum | Operation::Reduce).then_some("NeedsNumbers"),
        };
        if let Some(rule) = kind_rule {
            self.apply_shared(rule, self.operand_place(0), first.to_token_stream(), &[]);
        }

        let shape = self.shape(&pattern.output.axes);
        let axes = (0..pattern.labels.len()).map(|label| self.value_of(label));
        let reduction = match reduction {
            Some(reduction) => {
                let variant = format_ident!("{}", format!("{reduction:?}"));
                quote!(::core::option::Option::Some(Reduction::#variant))
            }
            None => quote!(::core::option::Option::None),
        };
        // Were the call the last expression, a wrong result type would be reported axis by axis.
        let result = variable("result");
        quote! {
            let #result = #call.finish(#first, #shape, &[#(#root::Dim::size(#axes)),*], #reduction);
            #result
        }
    }

    pub(super) fn value_of(&self, label: Label) -> TokenStream {
        self.axes[label].as_ref().expect("every label is in an operand or is given").value.to_token_stream()
    }

    /// The tuple of `axes`, with the axes that `...` stands for spliced in.
    fn shape(&mut self, axes: &[Axis]) -> TokenStream {
        let position = axes.iter().position(|axis| axis.form == Form::Ellipsis);
        let Some((position, ellipsis)) = position.zip(self.ellipsis.clone()) else { return self.tuple(axes) };
        // Empty ends are left out, so that a generic shape is asked for no more than it must give.
        let (before, after) = (&axes[..position], &axes[position + 1..]);
        let mut shape = ellipsis.into_token_stream();
        if !before.is_empty() {
            let before = self.tuple(before);
            shape = self.derive("Joins", quote!(#before, #shape));
        }
        if !after.is_empty() {
            let after = self.tuple(after);
            shape = self.derive("Joins", quote!(#shape, #after));
        }
        shape
    }

    fn tuple(&mut self, axes: &[Axis]) -> TokenStream {
        let values = self.values(axes);
        quote!((#(#values,)*))
    }

    /// The value of each of `axes` but `...`.
    fn values(&mut self, axes: &[Axis]) -> Vec<TokenStream> {
        let value = |axis: &Axis| match &axis.form {
            Form::Label(label) => Some(self.output_axis(*label)),
            Form::Ellipsis => None,
            Form::Group(members) if members.iter().any(|member| member.form == Form::Ellipsis) => {
                let members = self.shape(members);
                Some(self.derive("Merges", members))
            }
            Form::Group(members) => {
                let members = self.values(members);
                Some(self.product(members))
            }
        };
        axes.iter().filter_map(value).collect()
    }

    /// What a rule about the pattern's output makes of `arguments`.
    fn derive(&mut self, rule: &str, arguments: TokenStream) -> TokenStream {
        let value = self.fresh_variable();
        self.apply_shared(rule, Place::of(&self.invocation.literal), arguments, std::slice::from_ref(&value));
        value.into_token_stream()
    }
}
