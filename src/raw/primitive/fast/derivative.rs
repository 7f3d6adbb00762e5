//! The derivatives of the fast forms. Where a form has no rule of its own, its composite is differentiated.

use super::{Fast, Inputs, attention, conv::ConvGradient, fast};
use crate::{
    backend::{FastForm, Input, Kernel, Reduction, Rotation},
    base::Result,
    ir::composite,
    raw::{
        DynTensor, Elementwise, Results, map,
        primitive::{launch::offer, needs_rules},
        tape::{Derivative, GradOptions, Push, Saved, Slot, Step, Tangents, gradients_of, sum_of},
        transform::push_forward,
        with_grad_mode,
    },
};
use smallvec::{SmallVec, smallvec};

impl Derivative for Fast {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        let wanted: SmallVec<[bool; 4]> = (0..self.operands).map(|operand| step.wanted(operand).is_some()).collect();
        if let (FastForm::Rope(rotation), [true, false, false]) = (self.form, &wanted[..]) {
            let back = FastForm::Rope(Rotation { backwards: !rotation.backwards, ..rotation });
            return step.give(0, |_| self.again(back, &gradient, &saved));
        }
        if let (FastForm::QuantizedLinear(_), None, Some(slot)) = (self.form, saved.optional(0), step.wanted(0)) {
            let of_activations = self.quantized_gradient(slot, &saved, &gradient, &wanted, step.inner_options())?;
            return step.give(0, |_| Ok(of_activations));
        }
        let gradients = match (self.by_device(&self.inputs(&saved), &saved, &gradient, &wanted)?, self.form) {
            (Some(gradients), _) => gradients,
            (None, FastForm::Softmax { log }) => smallvec![softmax_gradient(log, saved.result(), gradient)?],
            (None, FastForm::Conv(geometry)) => {
                ConvGradient::each(geometry, self.composite, &saved, &gradient, &wanted)?
            }
            (None, _) => self.by_composite(&self.inputs(&saved), &gradient, &wanted, step.inner_options())?.into(),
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
                push.through(|tangent| match self.by_device(&[None], &saved, &tangent, &[true])? {
                    Some(mut tangents) => Ok(tangents.remove(0)),
                    None => softmax_gradient(false, saved.result(), tangent),
                })
            }
            FastForm::Rope(_) | FastForm::QuantizedLinear(_) if is_first_alone => {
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
                sum_of(terms)
            }
            FastForm::Attention { scale, causal } => sum_of([Some(attention::tangent(scale, causal, &saved, push))]),
            FastForm::Norm { .. } => self.norm_tangent(&saved, push),
            _ => self.composite_tangent(&saved, push),
        }
    }

    fn working_bytes(&self, saved: &Saved) -> usize {
        let FastForm::Attention { .. } = self.form else { return 0 };
        // The gradients of the scores and of the weights.
        let (q, keys) = (saved.operand(0), saved.operand(1).shape()[2]);
        q.shape()[..3]
            .iter()
            .chain([&keys])
            .fold(2 * q.dtype().accumulator().size_in_bytes(), |size, &len| size.saturating_mul(len))
    }
}

impl Fast {
    fn inputs<'a>(&self, saved: &'a Saved) -> Inputs<'a> {
        (0..self.operands).map(|operand| saved.optional(operand)).collect()
    }

    /// `form` on `first` and the other operands of this call.
    fn again(&self, form: FastForm, first: &DynTensor, saved: &Saved) -> Result<DynTensor> {
        let mut inputs = self.inputs(saved);
        inputs[0] = Some(first);
        fast(form, &inputs, self.composite)
    }

    /// It depends only on the shape of the activations, so they were not kept, and a broadcast zero stands in.
    fn quantized_gradient(
        &self,
        activations: &Slot,
        saved: &Saved,
        gradient: &DynTensor,
        wanted: &[bool],
        options: GradOptions,
    ) -> Result<DynTensor> {
        let zero = DynTensor::zeros(&[], activations.dtype, &activations.device)?;
        let stand_in = zero.expanded(&activations.shape)?.requires_grad()?;
        let mut inputs = self.inputs(saved);
        inputs[0] = Some(&stand_in);
        Ok(match self.by_device(&inputs, saved, gradient, wanted)? {
            Some(mut gradients) => gradients.remove(0),
            None => self.by_composite(&inputs, gradient, wanted, options)?.remove(0),
        })
    }

    /// Without the weight its slopes are symmetric, so the device's backward kernel gives the tangent too.
    fn norm_tangent(&self, saved: &Saved, mut push: Push) -> Result<Tangents> {
        let bare = [Some(saved.operand(0)), None, None];
        let of_normal = match &push.tangents[0] {
            Some(of_x) => match self.by_device(&bare, saved, of_x, &[true, false, false])? {
                Some(tangents) => tangents.into_iter().next(),
                None => return self.composite_tangent(saved, push),
            },
            None => None,
        };
        let weighted = |normal: DynTensor, weight: &DynTensor| {
            map(composite!(Float, |a, b| a * b), [normal.into(), weight.into()])
        };
        sum_of([
            of_normal.map(|of_normal| match saved.optional(1) {
                Some(weight) => weighted(of_normal, weight),
                None => Ok(of_normal),
            }),
            push.take(1).map(|of_weight| weighted(fast(self.form, &bare, self.composite)?, &of_weight)),
            push.take(2).map(Ok),
        ])
    }

    fn composite_tangent(&self, saved: &Saved, push: Push) -> Result<Tangents> {
        let inputs = self.inputs(saved);
        let given = inputs.iter().zip(&push.tangents).filter_map(|(&x, tangent)| Some((x?, tangent.as_ref())));
        let outputs = push_forward(given, |given| {
            let mut given = given.iter();
            let inputs: Inputs = inputs.iter().map(|input| input.and_then(|_| given.next())).collect();
            Ok(vec![(self.composite)(&self.form, &inputs)?])
        })?;
        Ok(outputs.into_iter().map(|(_, tangent)| tangent).collect())
    }

    /// The wanted gradients from the device's backward kernel, which serves no further derivative and no `vmap`.
    fn by_device(
        &self,
        inputs: &[Option<&DynTensor>],
        saved: &Saved,
        gradient: &DynTensor,
        wanted: &[bool],
    ) -> Result<Option<Results>> {
        if needs_rules(saved.operands().chain(saved.results()).chain([gradient])) {
            return Ok(None);
        }
        let tensors = inputs.iter().copied().chain([gradient].into_iter().chain(saved.results()).map(Some));
        let inputs: SmallVec<[_; 8]> = tensors.map(|tensor| Input::from(tensor.map(DynTensor::array))).collect();
        offer(gradient.device(), &Kernel::FastBackward { form: self.form, wanted: wanted.into() }, &inputs)
    }

    pub(super) fn by_composite(
        &self,
        inputs: &[Option<&DynTensor>],
        gradient: &DynTensor,
        wanted: &[bool],
        options: GradOptions,
    ) -> Result<Vec<DynTensor>> {
        // Each operand gets a node of its own, since one tensor may be two of them, or be made from another.
        with_grad_mode(true, || {
            let aliases = Vec::from_iter(inputs.iter().map(|input| input.map(DynTensor::alias)));
            let aliases: Inputs = aliases.iter().map(Option::as_ref).collect();
            let targets =
                Vec::from_iter(aliases.iter().zip(wanted).filter_map(|(&alias, &wanted)| alias.filter(|_| wanted)));
            gradients_of(&[(&(self.composite)(&self.form, &aliases)?, gradient)], &targets, options)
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
