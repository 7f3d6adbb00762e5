//! Offering a whole operation to the device.

mod attention;
mod conv;
mod derivative;

use super::{
    Primitive, Results, Rules, bind_one,
    launch::{computed, outline},
    map::input_of,
    one, rules,
};
use crate::{
    backend::{FastForm, Input, Kernel, Outline, Rotation},
    base::Result,
    ir::Mask,
    raw::{DynTensor, Operand, tape::Needs, transform::Items},
};
use smallvec::SmallVec;

/// What a fast form means, written with ops. It is given the form's own operands.
type Composite = fn(&FastForm, &[Option<&DynTensor>]) -> Result<DynTensor>;

type Inputs<'a> = SmallVec<[Option<&'a DynTensor>; 4]>;

/// Runs `form` on the device if that accepts it, and otherwise runs `composite`.
///
/// The caller has checked that the operands are as [`FastForm`] describes. The first is always present.
pub(crate) fn fast(form: FastForm, inputs: &[Option<&DynTensor>], composite: Composite) -> Result<DynTensor> {
    let (first, present) = (inputs[0].expect("the first operand is present"), || inputs.iter().flatten());
    present().try_for_each(|input| input.require_device_of(first))?;
    let fast = Fast { form, composite, operands: inputs.len() };
    let kernel = &Kernel::Fast { form, saves: present().any(|input| input.is_differentiated()) };
    let mut operands: SmallVec<[_; 4]> = inputs.iter().copied().map(Operand::optional).collect();
    let may_offer = present().all(|input| input.numel() > 0 && !input.is_complex() && input.fault().is_none())
        && !(fast.has_weights() && present().skip(1).any(|weights| weights.is_mapped()));
    let outputs = if may_offer { outline(first.device(), kernel, &arrays(&operands)) } else { None };
    match &outputs {
        Some(outputs) => bind_one(&Accepted { fast, kernel, outputs }, &mut operands),
        None => composite(&form, inputs),
    }
}

fn arrays<'a>(operands: &'a [Operand]) -> SmallVec<[Input<'a>; 4]> {
    operands.iter().map(input_of).collect()
}

/// A form that the device takes. Its results are the form's own, and then what the device saves for its backward kernel.
struct Accepted<'a> {
    fast: Fast,
    kernel: &'a Kernel<'a>,
    outputs: &'a [Outline],
}

#[derive(Clone, Copy)]
struct Fast {
    form: FastForm,
    composite: Composite,
    operands: usize,
}

impl Fast {
    /// Whether every row of the first operand meets the same values of the others, so that all items must share those.
    fn has_weights(&self) -> bool {
        match self.form {
            FastForm::Norm { .. } | FastForm::Rope(_) | FastForm::Conv(_) => true,
            FastForm::QuantizedLinear(_) | FastForm::PackedRows { .. } => true,
            FastForm::Softmax { .. } | FastForm::MaxPool(_) => false,
            FastForm::CrossEntropy { .. } | FastForm::Attention { .. } | FastForm::NarrowAttention { .. } => false,
        }
    }
}

impl Primitive for Accepted<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        computed(operands[0].given().device(), self.kernel, &arrays(operands), self.outputs)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let Fast { form, composite, operands } = self.fast;
        let as_they_are = |form, items: &Items| {
            fast(form, &items.operands.iter().map(Operand::tensor).collect::<Inputs>(), composite)
        };
        one(match form {
            FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::MaxPool(_) | FastForm::QuantizedLinear(_) => {
                as_they_are(form, &items)?
            }
            FastForm::Rope(rotation) => {
                as_they_are(FastForm::Rope(Rotation { position: rotation.position + 1, ..rotation }), &items)?
            }
            // These have one leading axis, which takes the items in.
            FastForm::CrossEntropy { .. }
            | FastForm::Attention { .. }
            | FastForm::NarrowAttention { .. }
            | FastForm::Conv(_)
            | FastForm::PackedRows { .. } => {
                let sizes = [items.count, items.item_shape(0)[0]];
                let items = if self.fast.has_weights() { items } else { items.spread_all()? };
                for operand in (0..operands).filter(|&operand| items.is_mapped[operand]) {
                    items.operands[operand] = items.operand(operand).merged(0)?.into();
                }
                as_they_are(form, &items)?.unmerged(0, sizes)?
            }
        })
    }

    fn derivative(&self, _: &[Operand], wanted: Mask) -> Rules {
        let form = self.fast.form;
        let operands = match form {
            // The scores need not be kept.
            FastForm::Softmax { .. } => 0,
            // These are linear in their first operand.
            FastForm::Rope(_) | FastForm::QuantizedLinear(_) if wanted == 1 => !1,
            _ => Mask::MAX,
        };
        rules(self.fast, Needs { operands, results: Mask::MAX << u32::from(!form.saves_result()) })
    }
}
