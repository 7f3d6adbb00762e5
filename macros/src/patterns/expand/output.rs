//! Puts the result's shape together, and makes the call.

use super::{Expansion, Invocation, Place, tensor, variable};
use dimwise_pattern::{Axis, Form, Label, Operation, Reduction};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

impl Expansion<'_> {
    pub(super) fn result(&mut self) -> TokenStream {
        let Invocation { root, pattern, literal, reduction, .. } = self.invocation;
        let (call, first) = (variable("call"), tensor(0));
        let kind_rule = match reduction {
            Some(Reduction::Mean) => Some("NeedsFloat"),
            Some(Reduction::Any | Reduction::All) => Some("NeedsBool"),
            _ => matches!(pattern.operation, Operation::Einsum | Operation::Reduce).then_some("NeedsNumbers"),
        };
        if let Some(rule) = kind_rule {
            self.apply_shared(rule, self.operand_place(0), first.to_token_stream(), &[]);
        }

        let shape = Place::of(literal).spanning(self.shape(&pattern.output.axes));
        let axes = (0..pattern.labels.len()).map(|label| self.value_of(label));
        let reduction = match reduction {
            Some(reduction) => {
                let (private, variant) = (&self.private, format_ident!("{}", format!("{reduction:?}")));
                quote!(::core::option::Option::Some(#private::Reduction::#variant))
            }
            None => quote!(::core::option::Option::None),
        };
        quote!(#call.finish(#first, #shape, &[#(#root::Dim::size(#axes)),*], #reduction))
    }

    fn value_of(&self, label: Label) -> TokenStream {
        self.axes[label].as_ref().expect("every label is in an operand or is given").value.to_token_stream()
    }

    /// The tuple of `axes`, with the axes that `...` stands for spliced in.
    fn shape(&self, axes: &[Axis]) -> TokenStream {
        let root = &self.invocation.root;
        let tuple = |axes: &[Axis]| {
            let values = axes.iter().filter_map(|axis| self.axis(axis));
            quote!((#(#values,)*))
        };
        let position = axes.iter().position(|axis| axis.form == Form::Ellipsis);
        let Some((position, ellipsis)) = position.zip(self.ellipsis.as_ref()) else { return tuple(axes) };
        // Empty ends are left out, so that a generic shape is asked for no more than it must give.
        let end = |axes: &[Axis]| (!axes.is_empty()).then(|| tuple(axes));
        let runs = [end(&axes[..position]), Some(ellipsis.to_token_stream()), end(&axes[position + 1..])];
        runs.into_iter()
            .flatten()
            .reduce(|front, back| quote!(#root::shape::Concat::concat(#front, #back)))
            .to_token_stream()
    }

    /// The value of one axis, which `...` is not.
    fn axis(&self, axis: &Axis) -> Option<TokenStream> {
        match &axis.form {
            Form::Label(label) => Some(self.value_of(*label)),
            Form::Ellipsis => None,
            Form::Group(members) if members.iter().any(|member| member.form == Form::Ellipsis) => {
                let (private, members) = (&self.private, self.shape(members));
                Some(quote!(#private::Merge::merge(#members)))
            }
            Form::Group(members) => Some(self.product(members.iter().filter_map(|member| self.axis(member)))),
        }
    }
}
