//! Offering a whole operation to the device.

use super::{
    Elementwise, Primitive, Results, Rules, bind_one,
    launch::{computed, offer, outline},
    map,
    map::input_of,
    needs_rules, one, rules,
};
use crate::{
    backend::{FastForm, Input, Kernel, Outline, Reduction, Rotation},
    base::Result,
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand, is_grad_enabled,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents, gradients_of},
        transform::{Items, push_forward},
        with_grad_mode,
    },
};
use smallvec::{SmallVec, smallvec};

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
    let kernel = &Kernel::Fast { form, saves: is_grad_enabled() && present().any(|input| input.is_tracked()) };
    let mut operands: SmallVec<[_; 4]> = inputs.iter().copied().map(Operand::optional).collect();
    let may_offer = present().all(|input| input.numel() > 0 && input.fault().is_none())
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
            FastForm::Norm { .. } | FastForm::Rope(_) | FastForm::Conv(_) | FastForm::QuantizedLinear { .. } => true,
            FastForm::Softmax { .. } | FastForm::MaxPool(_) => false,
            FastForm::CrossEntropy { .. } | FastForm::Attention { .. } => false,
        }
    }

    fn inputs<'a>(&self, saved: &'a Saved) -> Inputs<'a> {
        (0..self.operands).map(|operand| saved.optional(operand)).collect()
    }

    /// `form` on `first` and the other operands of this call.
    fn again(&self, form: FastForm, first: &DynTensor, saved: &Saved) -> Result<DynTensor> {
        let mut inputs = self.inputs(saved);
        inputs[0] = Some(first);
        fast(form, &inputs, self.composite)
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
            FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::MaxPool(_) => as_they_are(form, &items)?,
            FastForm::Rope(rotation) => {
                as_they_are(FastForm::Rope(Rotation { position: rotation.position + 1, ..rotation }), &items)?
            }
            // These have one leading axis, which takes the items in.
            FastForm::CrossEntropy { .. }
            | FastForm::Attention { .. }
            | FastForm::Conv(_)
            | FastForm::QuantizedLinear { .. } => {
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
            FastForm::Rope(_) if wanted == 1 => !1,
            _ => Mask::MAX,
        };
        rules(self.fast, Needs { operands, results: Mask::MAX << u32::from(!form.saves_result()) })
    }
}

impl Derivative for Fast {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        let wanted: SmallVec<[bool; 4]> = (0..self.operands).map(|operand| step.wanted(operand).is_some()).collect();
        if let (FastForm::Rope(rotation), [true, false, false]) = (self.form, &wanted[..]) {
            let back = FastForm::Rope(Rotation { backwards: !rotation.backwards, ..rotation });
            return step.give(0, |_| self.again(back, &gradient, &saved));
        }
        let gradients = match (self.by_device(&saved, &gradient, &wanted)?, self.form) {
            (Some(gradients), _) => gradients,
            (None, FastForm::Softmax { log }) => smallvec![softmax_gradient(log, saved.result(), gradient)?],
            (None, _) => self.by_composite(&saved, &gradient, &wanted, step)?.into(),
        };
        let operands = (0..self.operands).filter(|&operand| wanted[operand]);
        operands.zip(gradients).try_for_each(|(operand, gradient)| step.give(operand, |_| Ok(gradient)))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let is_first_alone = push.tangents.iter().skip(1).all(Option::is_none);
        match self.form {
            FastForm::Softmax { log: true } => push.through(|tangent| {
                let shares = saved.result().exp()?;
                tangent.sub(weighted_total(&tangent, &shares)?)
            }),
            // Its slopes are symmetric.
            FastForm::Softmax { log: false } => {
                push.through(|tangent| match self.by_device(&saved, &tangent, &[true])? {
                    Some(mut tangents) => Ok(tangents.remove(0)),
                    None => softmax_gradient(false, saved.result(), tangent),
                })
            }
            FastForm::Rope(_) | FastForm::QuantizedLinear { .. } if is_first_alone => {
                push.through(|tangent| self.again(self.form, &tangent, &saved))
            }
            FastForm::Conv(_) => {
                let (of_x, of_weight, of_bias) = (push.take(0), push.take(1), push.take(2));
                let convolved = |x, weight| fast(self.form, &[Some(x), Some(weight), None], self.composite);
                let terms = [
                    of_x.as_ref().map(|tangent| convolved(tangent, saved.operand(1))),
                    of_weight.as_ref().map(|tangent| convolved(saved.operand(0), tangent)),
                    of_bias.map(|tangent| tangent.reshaped(&[tangent.numel(), 1, 1])),
                ];
                Ok(smallvec![terms.into_iter().flatten().reduce(|total, term| term?.add(total?)).transpose()?])
            }
            _ => {
                let inputs = self.inputs(&saved);
                let given = inputs.iter().zip(&push.tangents).filter_map(|(&x, tangent)| Some((x?, tangent.as_ref())));
                let outputs = push_forward(given, |given| {
                    let mut given = given.iter();
                    let inputs: Inputs = inputs.iter().map(|input| input.and_then(|_| given.next())).collect();
                    Ok(vec![(self.composite)(&self.form, &inputs)?])
                })?;
                Ok(outputs.into_iter().map(|(_, tangent)| tangent).collect())
            }
        }
    }
}

impl Fast {
    /// The wanted gradients from the device's backward kernel, which serves no further derivative and no `vmap`.
    fn by_device(&self, saved: &Saved, gradient: &DynTensor, wanted: &[bool]) -> Result<Option<Results>> {
        if needs_rules(saved.operands().chain(saved.results()).chain([gradient])) {
            return Ok(None);
        }
        let tensors = self.inputs(saved).into_iter().chain([gradient].into_iter().chain(saved.results()).map(Some));
        let inputs: SmallVec<[_; 8]> = tensors.map(|tensor| Input::from(tensor.map(DynTensor::array))).collect();
        offer(gradient.device(), &Kernel::FastBackward { form: self.form, wanted: wanted.into() }, &inputs)
    }

    fn by_composite(
        &self,
        saved: &Saved,
        gradient: &DynTensor,
        wanted: &[bool],
        step: &Step,
    ) -> Result<Vec<DynTensor>> {
        // Each operand gets a node of its own, since one tensor may be two of them, or be made from another.
        with_grad_mode(true, || {
            let aliases = Vec::from_iter(self.inputs(saved).iter().map(|input| input.map(DynTensor::alias)));
            let aliases: Inputs = aliases.iter().map(Option::as_ref).collect();
            let targets =
                Vec::from_iter(aliases.iter().zip(wanted).filter_map(|(&alias, &wanted)| alias.filter(|_| wanted)));
            gradients_of(&[(&(self.composite)(&self.form, &aliases)?, gradient)], &targets, step.inner_options())
        })
    }
}

fn softmax_gradient(log: bool, result: &DynTensor, gradient: DynTensor) -> Result<DynTensor> {
    let (rule, total) = if log {
        let total = gradient.reduced_as(Reduction::Sum, &[result.rank() - 1], result.dtype().accumulator())?;
        (composite!(Float, |g, y, total| g - y.exp() * total), total)
    } else {
        (composite!(Float, |g, y, total| (g - total) * y), weighted_total(&gradient, result)?)
    };
    map(rule, [gradient.into(), result.into(), total.into()])
}

/// The sum of the products along the last axis, which stays, in at least f32.
fn weighted_total(values: &DynTensor, shares: &DynTensor) -> Result<DynTensor> {
    let operands = &mut [values.into(), shares.into()];
    let products = Elementwise::new(composite!(Float, |value, share| value * share), operands)?;
    products.storing(shares.dtype().accumulator()).reduce(Reduction::Sum, &[shares.rank() - 1])
}
