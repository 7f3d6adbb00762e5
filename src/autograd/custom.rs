//! Ops whose derivatives a user gives.

use super::{
    region::{Function, call_user},
    trace::Trace,
};
use crate::{
    backend::Reduction,
    base::{Error, ErrorKind, Result, ensure, error},
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules, bind, is_grad_enabled,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents, UserCode},
        transform::{Items, Level, Nesting},
    },
};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// From the outputs' gradients to the inputs'.
    Reverse,
    /// From the inputs' tangents to the outputs'.
    Forward,
}

/// The derivatives of a custom op.
pub(crate) struct UserRule {
    pub name: &'static str,
    pub is_differentiable: bool,
    /// It is given the inputs, the outputs, and the gradients or the tangents.
    pub apply: Box<RuleFn>,
}

type RuleFn = dyn Fn(Direction, [&[DynTensor]; 3]) -> Result<Vec<DynTensor>> + Send + Sync;

/// Runs `forward` on constants, and gives its outputs `rule` as their derivative.
pub(crate) fn apply(inputs: &[DynTensor], forward: Function, rule: UserRule) -> Result<Vec<DynTensor>> {
    // Recording stays on, so that a tracked tensor which came in by another way shows instead of being cut off.
    let outputs = call_user(is_grad_enabled(), || forward(&detached(inputs)))?;
    ensure!(
        !outputs.iter().any(DynTensor::is_differentiated),
        Autograd,
        "the forward pass used a tracked tensor that is not one of its inputs, so that would get no gradient. \
         Pass it as an input, or detach it."
    );
    rule.attach(inputs, &outputs)
}

/// The outputs' tangents from a differentiable `backward`, which is linear: its own gradient is its transpose.
pub(crate) fn transposed(backward: Function, outputs: &[DynTensor], tangents: &[DynTensor]) -> Result<Vec<DynTensor>> {
    Trace::new(backward, &outputs.iter().map(DynTensor::zeros_like).collect::<Result<Vec<_>>>()?)?.pull_back(tangents)
}

pub(crate) fn lacks_tangent(name: &str) -> Error {
    error!(
        Autograd,
        "the custom op `{name}` has no rule for forward mode. Implement `tangent`, or if its backward pass is made of \
         tensor ops alone, set `BACKWARD_IS_DIFFERENTIABLE`."
    )
}

fn detached(tensors: &[DynTensor]) -> Vec<DynTensor> {
    tensors.iter().map(DynTensor::detach).collect()
}

impl UserRule {
    fn attach(self, inputs: &[DynTensor], outputs: &[DynTensor]) -> Result<Vec<DynTensor>> {
        let custom = Custom { rule: Arc::new(self), inputs: inputs.len(), maps: Vec::new() };
        let operands = inputs.iter().map(Operand::from).chain(detached(outputs).into_iter().map(Operand::from));
        Ok(bind(&custom, &mut Vec::from_iter(operands))?.into_vec())
    }

    /// The results of a rule that cannot be differentiated refuse to be, or they would pass for constants.
    fn call(&self, direction: Direction, arguments: [&[DynTensor]; 3]) -> Result<Vec<DynTensor>> {
        if self.is_differentiable {
            return self.checked(direction, arguments, is_grad_enabled());
        }
        let constants = arguments.map(detached);
        let results = self.checked(direction, constants.each_ref().map(Vec::as_slice), false)?;
        let name = self.name;
        let refusal = move |_: Direction, _: [&[DynTensor]; 3]| {
            Err(error!(
                Autograd,
                "the custom op `{name}` has no second derivative. If its backward pass is made of tensor ops alone, set \
                 `BACKWARD_IS_DIFFERENTIABLE`."
            ))
        };
        let differentiated = Vec::from_iter(arguments.concat().into_iter().filter(DynTensor::is_differentiated));
        UserRule { name, is_differentiable: true, apply: Box::new(refusal) }.attach(&differentiated, &results)
    }

    fn checked(&self, direction: Direction, arguments: [&[DynTensor]; 3], records: bool) -> Result<Vec<DynTensor>> {
        let results = call_user(records, || (self.apply)(direction, arguments))?;
        let (pass, result, owner, owners) = match direction {
            Direction::Reverse => ("backward pass", "gradient", "input", arguments[0]),
            Direction::Forward => ("tangent rule", "tangent", "output", arguments[1]),
        };
        let maps =
            Vec::from_iter(Nesting::current().maps().chain(arguments.concat().iter().flat_map(|x| x.maps().cloned())));
        ensure!(
            results.iter().flat_map(DynTensor::maps).all(|level| maps.contains(level)),
            Autograd,
            "the {pass} of `{}` used a tensor that differs for each item of a `vmap`, but neither its inputs nor its \
             output do. Pass that tensor as an input.",
            self.name
        );
        let (name, given, wanted) = (self.name, results.len(), owners.len());
        ensure!(given == wanted, Autograd, "the {pass} of `{name}` gave {given} {result}s for {wanted} {owner}s");
        for (number, (tensor, given)) in (1..).zip(owners.iter().zip(&results)) {
            ensure!(
                given.dtype().is_float() || !tensor.dtype().is_float(),
                Autograd,
                "the {pass} of `{name}` gave {} values as the {result} of {owner} {number}, which is Float",
                given.class()
            );
            let (own, given) = (tensor.describe(), given.describe());
            ensure!(
                own.sizes == given.sizes,
                Autograd,
                "the {pass} of `{name}` gave a {result} of {given} for {owner} {number}, which is {own}"
            );
        }
        Ok(results)
    }
}

/// `[inputs.., outputs..]`, giving the outputs as they are.
#[derive(Clone)]
struct Custom {
    rule: Arc<UserRule>,
    inputs: usize,
    /// Each `vmap` whose items these tensors hold and the rule must not see, innermost first.
    maps: Vec<Map>,
}

#[derive(Clone)]
struct Map {
    level: Level,
    /// For each input. Every output is.
    is_mapped: Vec<bool>,
}

impl Primitive for Custom {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        Ok(operands[self.inputs..].iter().map(|output| output.given().detach()).collect())
    }

    fn batch(&self, mut items: Items) -> Result<Results> {
        (self.inputs..items.operands.len()).try_for_each(|output| items.spread(output))?;
        let mut custom = self.clone();
        custom.maps.push(Map { level: items.level.clone(), is_mapped: items.is_mapped[..self.inputs].to_vec() });
        items.bind(&custom)
    }

    fn derivative(&self, operands: &[Operand], _: Mask) -> Rules {
        operands[self.inputs..].iter().find(|output| output.given().dtype().is_float())?;
        Some((Arc::new(self.clone()), Needs::ALL))
    }
}

impl Derivative for Custom {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradients = self.apply(Direction::Reverse, &saved, step.gradients.drain(..))?;
        gradients.into_iter().enumerate().try_for_each(|(input, gradient)| step.give(input, |_| Ok(gradient)))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        match self.apply(Direction::Forward, &saved, push.tangents.into_iter()) {
            // That matters only if the tangent is used, and then it comes out with the result.
            Err(error) if error.kind() == ErrorKind::Autograd => {
                Ok(saved.results().map(|output| Some(output.detach().failed(error.clone()))).collect())
            }
            tangents => Ok(tangents?.into_iter().map(Some).collect()),
        }
    }

    fn user_code(&self) -> UserCode {
        // A field may hold an item's tensor, which cannot go around a later `vmap`'s.
        if self.rule.is_differentiable && self.maps.is_empty() { UserCode::TensorOps } else { UserCode::Any }
    }
}

impl Custom {
    /// A gradient or a tangent that is not given is zero.
    fn apply(
        &self,
        direction: Direction,
        saved: &Saved,
        given: impl Iterator<Item = Option<DynTensor>>,
    ) -> Result<Vec<DynTensor>> {
        let inputs = Vec::from_iter(saved.operands().take(self.inputs).cloned());
        let outputs = Vec::from_iter(saved.results().cloned());
        let owners = if direction == Direction::Reverse { &outputs } else { &inputs };
        let vectors = owners.iter().zip(given).map(|(owner, given)| given.map_or_else(|| owner.zeros_like(), Ok));
        self.for_each_item(&self.maps, direction, [&inputs, &outputs, &vectors.collect::<Result<Vec<_>>>()?])
    }

    fn for_each_item(
        &self,
        maps: &[Map],
        direction: Direction,
        arguments: [&[DynTensor]; 3],
    ) -> Result<Vec<DynTensor>> {
        let Some((Map { level, is_mapped }, inner)) = maps.split_last() else {
            return self.rule.call(direction, arguments);
        };
        let level = level.around(arguments.into_iter().flatten());
        let items_of = |tensors: &[DynTensor], are_inputs: bool| {
            let item = |(position, tensor): (usize, &DynTensor)| {
                if are_inputs && !is_mapped[position] { tensor.clone() } else { level.item_of(tensor) }
            };
            Vec::from_iter(tensors.iter().enumerate().map(item))
        };
        let ([inputs, outputs, vectors], is_reverse) = (arguments, direction == Direction::Reverse);
        let items = [items_of(inputs, true), items_of(outputs, false), items_of(vectors, !is_reverse)];
        let results = level.run(|| self.for_each_item(inner, direction, items.each_ref().map(Vec::as_slice)))?;
        let whole = |(position, result): (usize, &DynTensor)| match level.stacked(result)? {
            of_shared if is_reverse && !is_mapped[position] && result.dtype().is_float() => {
                of_shared.reduced(Reduction::Sum, &[0])?.squeezed(&[0])
            }
            stacked => Ok(stacked),
        };
        results.iter().enumerate().map(whole).collect()
    }
}
