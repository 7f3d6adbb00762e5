//! Each case under `vmap`, against a loop, and in forward mode, against reverse mode.

use crate::{
    call::{Call, Stop},
    case::Case,
    check::{Verdict, gradients, numbers, probe, probed, text},
    layout::Arrangement,
    ops,
};
use dimwise::{
    AnyDevice, DType, DynTensor, FloatType, Result,
    autograd::{GradOptions, jacobian, jvp, vjp},
};

const ITEMS: usize = 2;
/// A Jacobian runs the op once for each element of an input, so larger ones are checked only along a direction.
const LARGEST_JACOBIAN: usize = 4096;
/// The size of their results depends on the data.
const OF_ANY_SIZE: &[&str] = &[
    "argwhere",
    "bincount",
    "index_put",
    "masked_select",
    "nonzero",
    "repeat_interleave",
    "unique",
    "unique_consecutive",
];

/// They give or take numbers on the host, which cannot differ between items.
const ON_THE_HOST: &[&str] = &["allclose", "equal", "item", "linspace", "logspace"];

fn run(call: &Call, tensors: &[DynTensor]) -> Result<Vec<DynTensor>> {
    match ops::dynamic(&call.on(tensors)) {
        Ok(outputs) => Ok(outputs),
        Err(Stop::Failed(error)) => Err(error),
        Err(_) => panic!("unknown op"),
    }
}

fn floats(tensors: &[DynTensor]) -> Vec<DynTensor> {
    tensors.iter().filter(|tensor| tensor.dtype().real().is_float()).cloned().collect()
}

/// Those of `tensors` that stand where `call` has a tracked one.
fn tracked_in(call: &Call, tensors: &[DynTensor]) -> Vec<DynTensor> {
    tensors.iter().zip(call.tensors()).filter(|(_, own)| own.is_tracked()).map(|(x, _)| x.clone()).collect()
}

fn stack(parts: &[DynTensor], axis: isize) -> Result<DynTensor> {
    DynTensor::stack(&Vec::from_iter(parts), axis)
}

fn same(what: &str, found: &[DynTensor], expected: &[DynTensor]) -> Verdict {
    let types = |tensors: &[DynTensor]| Vec::from_iter(tensors.iter().map(|x| (x.dtype(), x.shape().to_vec())));
    if types(found) != types(expected) {
        return Err(format!("{what} is {found:?}, not {expected:?}"));
    }
    for (found, expected) in found.iter().zip(expected) {
        let (found, expected) = (numbers(found).map_err(text)?, numbers(expected).map_err(text)?);
        let largest = expected.iter().filter(|x| x.is_finite()).fold(1.0, |largest, x| x.abs().max(largest));
        let agree = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-9 * largest;
        if !found.iter().zip(&expected).all(agree) {
            return Err(format!("{what} is {found:?}, not {expected:?}"));
        }
    }
    Ok(())
}

/// Other values from the same range.
fn second_item(tensor: &DynTensor) -> Result<DynTensor> {
    let reversed = tensor.detach().flip(&Vec::from_iter(0..tensor.rank() as isize))?;
    if tensor.dtype().real().is_float() { reversed.mul(0.875) } else { Ok(reversed) }
}

/// Maps all the tensors with the items at each position, and then each tensor alone.
pub fn vmap_against_loop(case: &Case, device: &AnyDevice) -> Verdict {
    let call = Call::new(case, FloatType::F64, Arrangement::Contiguous, device).map_err(text)?;
    let tensors = call.tensors();
    let positions = tensors.iter().map(|tensor| tensor.rank() + 1).max().unwrap_or(0);
    let all = (0..positions).map(|position| (None, position));
    let alone = (0..tensors.len()).filter(|_| tensors.len() > 1).map(|only| (Some(only), only));
    all.chain(alone).try_for_each(|(only, position)| {
        let axis = |number: usize| {
            only.is_none_or(|only| only == number).then(|| position.min(tensors[number].rank()) as isize)
        };
        let axes = Vec::from_iter((0..tensors.len()).map(axis));
        mapped_against_loop(case, &call, &axes).map_err(|reason| format!("mapped on {axes:?}, {reason}"))
    })
}

fn mapped_against_loop(case: &Case, call: &Call, axes: &[Option<isize>]) -> Verdict {
    let has_gradient = case.grad.is_some();
    let whole = |(tensor, axis): (&DynTensor, &Option<isize>)| {
        let Some(axis) = *axis else { return Ok(tensor.clone()) };
        let items = stack(&[tensor.detach(), second_item(tensor)?], axis)?.contiguous()?;
        if tensor.is_tracked() { items.requires_grad() } else { Ok(items) }
    };
    let inputs = call.tensors().iter().zip(axes).map(whole).collect::<Result<Vec<_>>>().map_err(text)?;
    // The outputs, and then the gradients that one item gives.
    let of_item = |item: &[DynTensor]| {
        let outputs = run(call, item)?;
        let own =
            has_gradient.then(|| gradients(&outputs, &tracked_in(call, item), 0, GradOptions::new().retain_graph()));
        Ok([outputs, own.transpose()?.unwrap_or_default()].concat())
    };

    let mapped = Vec::from_iter(inputs.iter().zip(axes).filter_map(|(input, axis)| Some((input, (*axis)?))));
    let found = DynTensor::vmap(&mapped, |items| {
        let mut items = items.iter();
        of_item(&Vec::from_iter(
            inputs.iter().zip(axes).map(|(x, axis)| axis.and_then(|_| items.next()).unwrap_or(x).clone()),
        ))
    });
    let refusals =
        [(OF_ANY_SIZE, "the size of the result depends on the data"), (ON_THE_HOST, "cannot be read as one")];
    if let Err(error) = &found
        && refusals.iter().any(|(ops, cause)| ops.contains(&case.op.as_str()) && error.to_string().contains(cause))
    {
        return Ok(());
    }
    let looped = (0..ITEMS as isize).map(|item| {
        let select = |(x, axis): (&DynTensor, &Option<isize>)| axis.map_or(Ok(x.clone()), |axis| x.select(axis, item));
        of_item(&inputs.iter().zip(axes).map(select).collect::<Result<Vec<_>>>()?)
    });
    let (found, looped) = match (found, looped.collect::<Result<Vec<_>>>()) {
        (Ok(found), Ok(looped)) => (found, looped),
        // The second item is outside what the op takes.
        (Err(found), Err(looped)) if found.kind() == looped.kind() => return Ok(()),
        (found, looped) => return Err(format!("it gives {found:?}, and a loop gives {looped:?}")),
    };
    let column = |result: usize| stack(&Vec::from_iter(looped.iter().map(|row| row[result].clone())), 0);
    let expected = (0..looped[0].len()).map(column).collect::<Result<Vec<_>>>().map_err(text)?;
    same("a result or an item's gradient", &found, &expected)?;
    if !has_gradient {
        return Ok(());
    }
    let through =
        |outputs| gradients(outputs, &tracked_in(call, &inputs), 0, GradOptions::new().retain_graph()).map_err(text);
    same("a gradient from outside", &through(&found)?, &through(&expected)?)
}

/// Checks the first derivative, and the second as forward mode through the backward pass.
pub fn forward_against_reverse(case: &Case, device: &AnyDevice) -> Verdict {
    // The two modes round at different points.
    let is_narrow = |dtype: DType| dtype.is_float() && dtype != DType::F64;
    if case.out.iter().any(|out| is_narrow(out.dtype(FloatType::F64).real())) {
        return Ok(());
    }
    let call = Call::new(case, FloatType::F64, Arrangement::AxesReversed, device).map_err(text)?;
    let (tensors, inputs) = (call.tensors(), Vec::from_iter(call.tracked.iter().map(DynTensor::detach)));
    let total = |outputs: &[DynTensor]| {
        probed(&floats(outputs), 0)?.map_or_else(|| DynTensor::zeros(&[], DType::F64, device), Ok)
    };
    let function = |given: &Vec<DynTensor>| {
        let mut given = given.iter();
        let tensors = tensors.iter().map(|x| if x.is_tracked() { given.next().expect("one each") } else { x });
        total(&run(&call, &Vec::from_iter(tensors.cloned()))?)
    };
    if case.grad.is_some() {
        both_ways(&function, &inputs)?;
    }
    if case.grad2.is_some() {
        let slope =
            |inputs: &Vec<DynTensor>| total(&vjp(function, inputs, &DynTensor::ones(&[], DType::F64, device)?)?.1);
        both_ways(&slope, &inputs).map_err(|reason| format!("in the second derivative, {reason}"))?;
    }
    Ok(())
}

fn both_ways(function: &dyn Fn(&Vec<DynTensor>) -> Result<DynTensor>, inputs: &Vec<DynTensor>) -> Verdict {
    let compute = || {
        let reverse = vjp(function, inputs, &DynTensor::ones(&[], DType::F64, inputs[0].device())?)?.1;
        let tangents = inputs.iter().map(|input| probe(input, 2)).collect::<Result<Vec<_>>>()?;
        let along_all = (jvp(function, inputs, &tangents)?.1, probed(&reverse, 2)?.expect("there is an input"));
        let mut pairs = vec![("the change along all the inputs", along_all.0, along_all.1)];
        for (number, (input, gradient)) in inputs.iter().zip(reverse).enumerate() {
            let of_one =
                |x: &DynTensor| function(&[&inputs[..number], std::slice::from_ref(x), &inputs[number + 1..]].concat());
            pairs.push((
                "the change along one input",
                jvp(of_one, input, &tangents[number])?.1,
                probed([&gradient], 2)?.expect("one"),
            ));
            // Zero times an infinite slope is NaN, so forward mode cannot then tell the other slopes.
            if input.dtype().is_float()
                && input.numel() <= LARGEST_JACOBIAN
                && gradient.isfinite()?.all_all()?.item::<bool>()?
            {
                // With more outputs than inputs, a Jacobian is made of tangents.
                let more = input.numel() as isize + 1;
                let columns = jacobian(|x| of_one(x)?.expand(&[more]), input)?;
                pairs.push(("the Jacobian", columns.select(0, 0)?, gradient));
            }
        }
        Ok(pairs)
    };
    compute().map_err(text)?.into_iter().try_for_each(|(what, forward, reverse)| same(what, &[forward], &[reverse]))
}
