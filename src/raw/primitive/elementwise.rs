//! Checking a scalar program's operands against it and against each other.

use super::{Results, alike::map_alike, bind, map::Mapping};
use crate::{
    backend::AnyDevice,
    base::{Class, DType, Error, Result, Shape, ShapeText, broadcast_shapes, element_count, error, per_axis},
    ir::{Composite, Program},
    raw::{
        DynTensor, Operand,
        operand::Value,
        tape::mask_of,
        tensor::{mixed_kinds, require_one_device, wrong_kind},
    },
};
use smallvec::SmallVec;
use std::sync::Arc;

/// Applies an op with one result to operands of which at least one is a tensor.
#[inline]
pub(crate) fn map<const N: usize>(op: &'static Composite, mut operands: [Operand; N]) -> Result<DynTensor> {
    map_taking(op, &mut operands)
}

/// As [`map`], on operands that stay where they are. An owned one may be gone afterwards.
pub(crate) fn map_taking<const N: usize>(op: &'static Composite, operands: &mut [Operand; N]) -> Result<DynTensor> {
    map_alike(op, operands).unwrap_or_else(|| map_any(op, operands))
}

#[inline(never)]
fn map_any(op: &'static Composite, operands: &mut [Operand]) -> Result<DynTensor> {
    Elementwise::new(op, operands)?.run()
}

/// A program whose operands have been checked against it and against each other.
pub(crate) struct Elementwise<'a, 'o> {
    pub(super) program: &'a Arc<Program>,
    pub(super) operands: &'a mut [Operand<'o>],
    pub(super) shape: Shape,
    pub(super) device: AnyDevice,
    /// For each kind, the precision that holds all the operands of that kind.
    promoted: [Option<DType>; 3],
    stored: Option<DType>,
    row_major: bool,
    /// Whether some operands are `Complex`. The program then takes their planes, and they are taken apart when it runs.
    is_on_planes: bool,
}

impl<'a, 'o> Elementwise<'a, 'o> {
    /// The shape and the device are those of the operands, of which at least one is a tensor.
    #[inline]
    pub fn new(op: &'static Composite, operands: &'a mut [Operand<'o>]) -> Result<Self> {
        if operands.iter().any(Operand::is_complex) {
            return Elementwise::on_planes(op, operands, None);
        }
        Elementwise::of_program(program_for(op, operands)?, operands, None)
    }

    /// On `device`, over at least `shape`. No operand need be a tensor.
    pub fn over(
        shape: &[usize],
        device: &AnyDevice,
        op: &'static Composite,
        operands: &'a mut [Operand<'o>],
    ) -> Result<Self> {
        if operands.iter().any(Operand::is_complex) {
            return Elementwise::on_planes(op, operands, Some((shape, device)));
        }
        Elementwise::of_program(program_for(op, operands)?, operands, Some((shape, device)))
    }

    #[cold]
    fn on_planes(
        op: &'static Composite,
        operands: &'a mut [Operand<'o>],
        over: Option<(&[usize], &AnyDevice)>,
    ) -> Result<Self> {
        let mut planes = Vec::new();
        for (operand, own) in operands.iter().zip(op.operands) {
            if operand.is_complex() && (own.is_some() || !op.kinds.contains(&Class::Complex)) {
                let kinds = own.as_ref().map_or(op.kinds, std::slice::from_ref);
                return Err(wrong_kind("an operand", kinds, Class::Complex));
            }
            match operand.tensor().map(DynTensor::class) {
                Some(class @ (Class::Int | Class::Bool)) if own.is_none() => Err(mixed_kinds(Class::Complex, class))?,
                // Messages name the axes as the whole tensor has them.
                Some(Class::Complex) => {
                    let whole = operand.given();
                    planes.extend(whole.planes().iter().map(|plane| plane.clone().labelled(whole.labels()).into()));
                }
                _ => planes.extend((0..=usize::from(operand.is_complex())).map(|number| operand.plane(number))),
            }
        }
        let program = &op.on_planes(mask_of(operands.iter().map(Operand::is_complex))).program;
        let Elementwise { shape, device, promoted, .. } = Elementwise::of_program(program, &mut planes, over)?;
        drop(planes);
        Ok(Elementwise {
            program,
            operands,
            shape,
            device,
            promoted,
            stored: None,
            row_major: false,
            is_on_planes: true,
        })
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(super) fn is_on_planes(&self) -> bool {
        self.is_on_planes
    }

    #[cold]
    fn run_on_planes(self) -> Result<DynTensor> {
        let mut planes = Vec::new();
        for operand in self.operands.iter_mut() {
            if operand.is_complex() { planes.extend(operand.take_planes()) } else { planes.push(operand.borrowed()) }
        }
        let mut checked = Elementwise::of_program(self.program, &mut planes, Some((&self.shape, &self.device)))?;
        (checked.stored, checked.row_major) = (self.stored.map(DType::real), self.row_major);
        if self.program.outputs.len() == 1 {
            return checked.run();
        }
        let dtype = checked.result_dtype(0).accumulator();
        let mut results = checked.storing(dtype).run_all()?;
        Ok(DynTensor::paired(results.remove(0), results.remove(0)))
    }

    #[inline]
    pub fn of_program(
        program: &'a Arc<Program>,
        operands: &'a mut [Operand<'o>],
        over: Option<(&[usize], &AnyDevice)>,
    ) -> Result<Self> {
        let mut shape = over.map_or_else(Shape::new, |(shape, _)| per_axis(shape));
        let mut device = over.map(|(_, device)| device.clone());
        let mut promoted = [None::<DType>; 3];
        for (position, &class) in program.inputs.iter().enumerate() {
            if let Value::Scalar(value) = &mut operands[position].0 {
                *value = value.coerce(class).ok_or_else(|| mixed_kinds(class, value.class()))?;
            }
            let operand = &operands[position];
            if let Some(tensor) = operand.tensor() {
                if tensor.class() != class {
                    tensor.require(&format!("operand {}", position + 1), &[class])?;
                }
                require_one_device(device.get_or_insert_with(|| tensor.device().clone()), tensor.device())?;
                let widest = &mut promoted[class as usize];
                *widest = widest.map_or(Some(tensor.dtype()), |dtype| dtype.promote(tensor.dtype()));
            }
            if let Err(from_right) = broadcast_shapes(&mut shape, text_of(operand).sizes) {
                return Err(clash(&operands[..=position], &shape, from_right));
            }
        }
        element_count(&shape)?;
        let device = device.ok_or_else(|| error!(Value, "at least one operand must be a tensor"))?;
        Ok(Elementwise {
            program,
            operands,
            shape,
            device,
            promoted,
            stored: None,
            row_major: false,
            is_on_planes: false,
        })
    }

    /// Stores the results of this precision's kind in it, instead of in the operands' promoted precision.
    pub fn storing(mut self, dtype: DType) -> Self {
        self.stored = Some(dtype);
        self
    }

    /// Makes the results contiguous. Otherwise their axes are nested as an operand's are.
    pub fn row_major(mut self) -> Self {
        self.row_major = true;
        self
    }

    /// Runs a program with one result.
    pub fn run(self) -> Result<DynTensor> {
        if self.is_on_planes {
            return self.run_on_planes();
        }
        let dtype = self.result_dtype(0);
        Ok(self.run_into(&[dtype])?.swap_remove(0))
    }

    /// Runs a program with any number of results, on operands that are not `Complex`.
    pub fn run_all(self) -> Result<Results> {
        let dtypes: SmallVec<[DType; 8]> = (0..self.program.outputs.len()).map(|i| self.result_dtype(i)).collect();
        self.run_into(&dtypes)
    }

    pub(super) fn run_into(self, dtypes: &[DType]) -> Result<Results> {
        let (program, precision, row_major) = (self.program, self.precision(), self.row_major);
        bind(
            &Mapping { program, precision, shape: &self.shape, device: &self.device, dtypes, row_major },
            self.operands,
        )
    }

    pub(super) fn result_dtype(&self, output: usize) -> DType {
        let class = self.program.output_class(output);
        let stored = self.stored.filter(|dtype| dtype.class() == class);
        stored.or(self.promoted[class as usize]).unwrap_or(class.default_dtype())
    }

    /// What `Float` values are computed in. Without a `Float` operand to round them, f64 keeps ranges exact.
    pub(super) fn precision(&self) -> DType {
        match self.promoted[Class::Float as usize] {
            Some(dtype) if self.stored != Some(DType::F64) => dtype.accumulator(),
            _ => DType::F64,
        }
    }
}

/// The trace of `op` for the kind of these operands. A tensor decides that kind; failing one, the scalars do.
#[inline]
pub(super) fn program_for(op: &'static Composite, operands: &[Operand]) -> Result<&'static Arc<Program>> {
    let free = || operands.iter().zip(op.operands).filter(|(_, own)| own.is_none()).map(|(operand, _)| operand);
    let mut tensors = free().filter_map(Operand::tensor);
    let class = if let Some(first) = tensors.next() {
        if let Some(other) = tensors.find(|other| other.class() != first.class()) {
            return Err(mixed_kinds(first.class(), other.class()));
        }
        first.require("the tensor", op.kinds)?;
        first.class()
    } else {
        let scalars = || free().filter_map(Operand::scalar).map(|value| value.class());
        let widest = scalars().find(|&class| class == Class::Float).or(scalars().next());
        widest.filter(|class| op.kinds.contains(class)).unwrap_or(op.kinds[0])
    };
    Ok(op.program(class))
}

fn text_of<'a>(operand: &'a Operand) -> ShapeText<'a> {
    match (&operand.0, operand.tensor()) {
        (_, Some(tensor)) => tensor.describe(),
        (Value::Iota(layout), _) => ShapeText::unnamed(&layout.shape),
        _ => ShapeText::unnamed(&[]),
    }
}

/// Says which earlier operand the last one disagrees with, on the axis that is `from_right` from the end.
#[cold]
fn clash(operands: &[Operand], so_far: &[usize], from_right: usize) -> Error {
    let size_in = |text: &ShapeText| text.sizes.len().checked_sub(from_right).map_or(1, |axis| text.sizes[axis]);
    let mut texts = operands.iter().map(text_of);
    let right = texts.next_back().unwrap_or(ShapeText::unnamed(&[]));
    let left = texts.find(|text| size_in(text) != 1).unwrap_or(ShapeText::unnamed(so_far));
    let label = left.labels.iter().rev().nth(from_right - 1).filter(|label| label.has_name());
    let axis = label.map_or(format!("-{from_right}"), ToString::to_string);
    error!(
        Shape,
        "axis {axis} is {} on the left but {} on the right: {left} and {right}. \
         Axes are matched from the right, and only a size of 1 stretches.",
        size_in(&left),
        size_in(&right)
    )
}
