//! What must hold of every op, on every kind, shape and layout.

mod table;

use crate::support::{assert_gradients, normal};
use dimwise::{
    Cpu, DType, DynTensor, ErrorKind, Meta, Result, SliceEntry, assert_close, autograd::GradOptions, no_grad,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use table::{Call, DIFFERENTIABLE, DISCRETE};

const SHAPES: [&[usize]; 11] =
    [&[], &[0], &[1], &[4], &[0, 2], &[2, 0], &[3, 3], &[2, 1, 4], &[2, 0, 2], &[2, 2, 3, 2], &[0, 2, 2, 2]];

/// Small whole numbers, which every precision holds.
fn sample(shape: &[usize], dtype: DType) -> Result<DynTensor> {
    let values: Vec<i64> = (0..shape.iter().product::<usize>() as i64).map(|i| (i * i + i / 3 + 1) % 4).collect();
    DynTensor::from_slice(&values, shape, &Cpu)?.to_dtype(dtype)
}

/// The same values at an offset with gaps, backwards, and with the axes nested in reverse.
fn rearranged(x: &DynTensor) -> Result<[DynTensor; 3]> {
    let axes: Vec<isize> = (0..x.rank() as isize).rev().collect();
    Ok([
        DynTensor::stack(&[&x.ones_like()?, x], -1)?.slice(&[SliceEntry::Ellipsis, 1.into()])?,
        x.flip(&axes)?.to_dtype(DType::F64)?.contiguous()?.to_dtype(x.dtype())?.flip(&axes)?,
        x.permute(&axes)?.contiguous()?.permute(&axes)?,
    ])
}

/// Runs `check` on each call and sample, and lists all that fail or panic.
fn for_each_case(
    calls: &[(&str, Call)],
    shapes: &[&[usize]],
    dtypes: &[DType],
    check: impl Fn(Call, DynTensor) -> Result<()>,
) {
    let mut failures = Vec::new();
    for (name, call) in calls {
        for (shape, &dtype) in shapes.iter().flat_map(|shape| dtypes.iter().map(move |dtype| (shape, dtype))) {
            match catch_unwind(AssertUnwindSafe(|| check(*call, sample(shape, dtype)?))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => failures.push(format!("{name} on {dtype} {shape:?}: {error}")),
                Err(_) => failures.push(format!("{name} on {dtype} {shape:?} panicked")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn agrees_in_every_layout(call: Call, x: DynTensor) -> Result<()> {
    let stretched = if x.rank() > 0 && x.numel() > 0 { x.narrow(0, 0, 1)?.expand_as(&x)? } else { x.clone() };
    for view in rearranged(&x)?.into_iter().chain([stretched]) {
        let before = view.to_bytes()?;
        match (call(&view), call(&DynTensor::from_bytes(&before, x.shape(), x.dtype(), &Cpu)?)) {
            (Ok(found), Ok(expected)) => assert_close!(found, expected),
            (found, expected) => assert_eq!(found.err().map(|e| e.kind()), expected.err().map(|e| e.kind())),
        }
        assert_eq!(view.to_bytes()?, before);
    }
    Ok(())
}

/// The first two derivatives of a function of the result, or `None` if the op refuses `x`.
fn derivatives(call: Call, x: &DynTensor) -> Result<Option<[DynTensor; 3]>> {
    let leaf = x.detach().requires_grad()?;
    let Ok(result) = call(&leaf) else { return Ok(None) };
    let loss = result.tanh()?.sum_all()?;
    let recorded = loss.grad(&[&leaf], GradOptions::new().create_graph())?.remove(0);
    let second = recorded.square()?.sum_all()?.grad(&[&leaf], GradOptions::new().retain_graph())?.remove(0);
    Ok(Some([loss.grad(&[&leaf], GradOptions::new())?.remove(0), recorded, second]))
}

#[test]
fn no_result_depends_on_the_layout() {
    let dtypes = [DType::F32, DType::BF16, DType::U8, DType::Bool];
    for_each_case(&[DIFFERENTIABLE, DISCRETE].concat(), &SHAPES, &dtypes, agrees_in_every_layout);
}

#[test]
fn no_result_depends_on_the_layout_across_tiles_and_threads() {
    for_each_case(&[DIFFERENTIABLE, DISCRETE].concat(), &[&[131, 262]], &[DType::F64], agrees_in_every_layout);
}

#[test]
fn gradients_are_the_same_recorded_or_not_and_in_every_layout() {
    for_each_case(DIFFERENTIABLE, &SHAPES, &[DType::F64], |call, x| {
        let Some([plain, recorded, second]) = derivatives(call, &x)? else { return Ok(()) };
        assert_eq!((plain.shape(), second.shape()), (x.shape(), x.shape()));
        assert_close!(recorded, plain);
        for view in rearranged(&x)? {
            let [found, _, found_second] = derivatives(call, &view)?.unwrap();
            assert_close!(found, plain);
            assert_close!(found_second, second);
        }
        Ok(())
    });
}

#[test]
fn two_orders_of_derivatives_match_differences() {
    // Fake quantization passes its gradient straight through its steps.
    let smooth: Vec<_> = DIFFERENTIABLE.iter().copied().filter(|(name, _)| !name.contains("fake_quantize")).collect();
    for_each_case(&smooth, &[&[], &[4], &[3, 3], &[2, 1, 3], &[2, 1, 2, 2]], &[DType::F64], |call, x| {
        let inputs = [normal(x.shape(), 5)];
        if call(&inputs[0]).is_ok() {
            assert_gradients(&inputs, |x| call(&x[0]));
            assert_gradients(&inputs, |x| {
                Ok(call(&x[0])?.tanh()?.sum_all()?.grad(&[&x[0]], GradOptions::new().create_graph())?.remove(0))
            });
        }
        Ok(())
    });
}

#[test]
fn a_result_is_tracked_exactly_when_recording_is_on() {
    for_each_case(DIFFERENTIABLE, &SHAPES, &[DType::F32], |call, x| {
        let leaf = x.requires_grad()?;
        if let Ok(result) = call(&leaf) {
            assert!(result.is_tracked() && !no_grad(|| call(&leaf))?.is_tracked());
        }
        Ok(())
    });
}

#[test]
fn a_result_has_a_gradient_of_its_own_even_if_nothing_changed() {
    // As in PyTorch, these give back the tensor itself when it is already as they ask.
    let conversions = ["x.to", "x.contiguous", "x.channels_last", "x.dropout"];
    let others = DIFFERENTIABLE.iter().filter(|(name, _)| !conversions.iter().any(|start| name.starts_with(start)));
    for_each_case(&others.copied().collect::<Vec<_>>(), &SHAPES, &[DType::F32], |call, x| {
        let leaf = x.requires_grad()?;
        if let Ok(result) = call(&leaf) {
            let total = result.sum_all()?.add(leaf.sum_all()?)?;
            assert_close!(total.grad(&[&result], GradOptions::new())?[0], result.ones_like()?);
        }
        Ok(())
    });
}

#[test]
fn meta_gives_the_shapes_and_precisions_of_results_and_gradients() {
    for_each_case(&[DIFFERENTIABLE, DISCRETE].concat(), &SHAPES, &[DType::F16, DType::I32], |call, x| {
        let Ok(expected) = call(&x) else { return Ok(()) };
        let found = call(&x.to(&Meta)?)?;
        assert_eq!((found.shape(), found.dtype()), (expected.shape(), expected.dtype()));
        if x.dtype().is_float() && found.dtype().is_float() {
            for gradient in derivatives(call, &x.to(&Meta)?)?.unwrap() {
                assert_eq!((gradient.shape(), gradient.dtype()), (x.shape(), x.dtype()));
            }
        }
        Ok(())
    });
}

#[test]
fn a_fault_reaches_every_result() {
    for_each_case(&[DIFFERENTIABLE, DISCRETE].concat(), &SHAPES, &[DType::F32, DType::I64], |call, x| {
        let too_large = sample(&[1], x.dtype())?.expand(&[1 << 50])?.contiguous()?;
        let shape: Vec<isize> = x.shape().iter().map(|&size| size as isize).collect();
        let faulted = too_large.narrow(0, 0, x.numel())?.reshape(&shape)?;
        if x.numel() > 0 && call(&x).is_ok_and(|result| result.numel() > 0) {
            let read = call(&faulted).and_then(|result| result.to_bytes());
            assert_eq!(read.err().map(|error| error.kind()), Some(ErrorKind::Fault));
        }
        Ok(())
    });
}

#[test]
fn every_call_suits_some_sample() {
    for (name, call) in [DIFFERENTIABLE, DISCRETE].concat() {
        let suits = |shape, dtype| sample(shape, dtype).is_ok_and(|x| x.numel() > 0 && call(&x).is_ok());
        assert!(SHAPES.iter().any(|shape| suits(shape, DType::F32) || suits(shape, DType::U8)), "{name}");
    }
}
