//! Elementwise ops that write over their first operands.

use super::{
    Elementwise, allocate,
    elementwise::program_for,
    map::{execute, with_map},
    needs_rules,
};
use crate::{
    base::{DType, Layout, Result, Scalar, ShapeText, ensure},
    ir::{Composite, Program},
    raw::{DynTensor, Operand, operand::Value},
};
use smallvec::SmallVec;
use std::sync::Arc;

type Operands<'a> = SmallVec<[Operand<'a>; 16]>;

/// Sets `target` to `op(target, rest..)`. See [`Elementwise::update`].
pub(crate) fn update(op: &'static Composite, target: &mut DynTensor, rest: &[Operand]) -> Result<()> {
    let operands: Operands = [Operand::from(&*target)].into_iter().chain(rest.iter().map(Operand::borrowed)).collect();
    if operands.iter().any(Operand::is_complex) {
        let mut operands = operands;
        let checked = Elementwise::new(op, &mut operands)?;
        require_fit(target, &checked.shape)?;
        let result = checked.run()?.in_precision(target.dtype())?;
        drop(operands);
        target.replace_with(result);
        return Ok(());
    }
    let program = program_for(op, &operands)?;
    drop(operands);
    Elementwise::update(program, &mut [target], rest)
}

impl Elementwise<'_, '_> {
    /// Runs `program` on the targets and then `rest`, and stores result `i` in target `i`.
    ///
    /// Each target keeps its shape and precision, and its buffer too unless that is shared or the op is recorded or transformed.
    /// After an error, all are as they were.
    pub fn update(program: &Arc<Program>, targets: &mut [&mut DynTensor], rest: &[Operand]) -> Result<()> {
        let mut operands = all_operands(targets, rest);
        let checked = checked_in_place(program, &mut operands, targets)?;

        if needs_rules(checked.operands.iter().filter_map(Operand::tensor)) {
            let dtypes: SmallVec<[DType; 4]> = targets.iter().map(|target| target.dtype()).collect();
            let results = checked.run_into(&dtypes)?;
            drop(operands);
            targets.iter_mut().zip(results).for_each(|(target, result)| target.replace_with(result));
            return Ok(());
        }

        let (precision, device) = (checked.precision(), checked.device.clone());
        drop(checked);
        // The check has brought each scalar into the kind that the program expects.
        let scalars: SmallVec<[_; 16]> = operands[targets.len()..].iter().map(Operand::scalar).collect();
        drop(operands);

        let mut operands = Operands::new();
        for (output, target) in targets.iter_mut().enumerate() {
            if target.is_writable() {
                operands.push(Operand(Value::Output(output)));
            } else {
                operands.push(target.clone().into());
                let layout = if target.layout().is_dense() {
                    Layout::dense(target.shape(), target.layout().memory_order().into_iter())
                } else {
                    Layout::contiguous(target.shape())
                };
                target.inner_mut().array = allocate(&device, layout, target.dtype());
            }
            target.mutated();
        }
        operands.extend(with_scalars(rest, scalars));
        let mut arrays: SmallVec<[_; 4]> = targets.iter_mut().map(|target| &mut target.inner_mut().array).collect();
        with_map(program, &operands, precision, |map| execute(map, &device, &mut arrays))
    }

    /// Does all that can fail in an [`Elementwise::update`] that is not recorded or transformed, and changes no value.
    pub fn reserve(program: &Arc<Program>, targets: &mut [&mut DynTensor], rest: &[Operand]) -> Result<()> {
        let mut operands = all_operands(targets, rest);
        let checked = checked_in_place(program, &mut operands, targets)?;
        let (precision, device, is_empty) = (checked.precision(), checked.device.clone(), checked.shape.contains(&0));
        drop(checked);
        if let Some(fault) = operands.iter().find_map(|operand| operand.tensor()?.fault()) {
            return Err(fault.clone());
        }
        if operands.iter().any(|operand| operand.tensor().is_some_and(|tensor| tensor.layer().is_some())) {
            return Ok(());
        }
        let scalars: SmallVec<[_; 16]> = operands[targets.len()..].iter().map(Operand::scalar).collect();
        drop(operands);
        if is_empty {
            return Ok(());
        }

        for target in targets.iter_mut() {
            if !target.is_writable() {
                let copy = target.detach().copied(target.dtype())?;
                copy.eval()?;
                target.inner_mut().array = copy.array().clone();
            }
        }
        let outputs = (0..targets.len()).map(|output| Operand(Value::Output(output)));
        let operands: Operands = outputs.chain(with_scalars(rest, scalars)).collect();
        let mut arrays: SmallVec<[_; 4]> = targets.iter_mut().map(|target| &mut target.inner_mut().array).collect();
        with_map(program, &operands, precision, |map| device.backend().reserve(map, &mut arrays))
    }
}

#[inline]
fn all_operands<'a>(targets: &'a [&mut DynTensor], rest: &'a [Operand]) -> Operands<'a> {
    targets.iter().map(|target| Operand::from(&**target)).chain(rest.iter().map(Operand::borrowed)).collect()
}

#[inline]
fn checked_in_place<'a, 'o>(
    program: &'a Arc<Program>,
    operands: &'a mut [Operand<'o>],
    targets: &[&mut DynTensor],
) -> Result<Elementwise<'a, 'o>> {
    let checked = Elementwise::of_program(program, operands, None)?;
    targets.iter().try_for_each(|target| require_fit(target, &checked.shape))?;
    Ok(checked)
}

#[inline]
fn require_fit(target: &DynTensor, shape: &[usize]) -> Result<()> {
    let (own, result) = (target.describe(), ShapeText::unnamed(shape));
    ensure!(own.sizes == result.sizes, Shape, "a result of shape {result} does not fit in place in {own}");
    Ok(())
}

/// `rest`, with these in place of its numbers.
#[inline]
fn with_scalars<'a>(
    rest: &'a [Operand],
    scalars: impl IntoIterator<Item = Option<Scalar>>,
) -> impl Iterator<Item = Operand<'a>> {
    rest.iter().zip(scalars).map(|(operand, scalar)| scalar.map_or(operand.borrowed(), Into::into))
}
