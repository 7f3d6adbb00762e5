//! Factorisations, and what is worked out from them. Every `Float` here is f64.
//!
//! LU factors themselves are untracked. A result is recorded against the matrix that they came from, so that its
//! gradient reuses them and need not pass through the elimination.

use super::{Elementwise, Outputs, map, offer};
use crate::{
    backend::{Array, Combine, Cpu, Decomposition, Device, Factorisation, Input, Kernel, Reduction, Triangle},
    base::{DType, Layout, Result, Shape, broadcast_shapes, element_count, error},
    ir::composite,
    raw::{
        DynTensor, Operand, no_grad,
        tape::{Op, Recording},
    },
};

/// What [`Factorisation::Lu`] gives.
#[derive(Clone)]
pub(crate) struct Lu {
    pub packed: DynTensor,
    pub pivots: DynTensor,
    order: DynTensor,
}

/// A way to solve systems of one matrix.
#[derive(Clone)]
pub(crate) enum Solver {
    /// Only this part of the matrix counts.
    Triangular(Triangle),
    /// The matrix has these factors, or its transpose has.
    Factored { lu: Lu, transposed: bool },
}

/// The parts of a [`Decomposition`]. The values are a row: `(.., 1, n)`.
pub(crate) struct Decomposed {
    pub left: DynTensor,
    pub values: DynTensor,
    pub right: DynTensor,
}

/// The ops of this file, with what their gradient rules need.
#[derive(Clone)]
pub(crate) enum FactorOp {
    Packed {
        lu: Lu,
    },
    Determinant {
        lu: Lu,
        matrix: DynTensor,
    },
    /// `[matrix, directions..]`: the cofactors, differentiated once along each direction.
    Cofactors {
        lu: Lu,
        matrix: DynTensor,
        directions: Vec<DynTensor>,
    },
    /// `[matrix, values]`.
    Solve {
        solver: Solver,
        matrix: DynTensor,
        result: Array,
    },
    Decompose {
        decomposition: Decomposition,
        /// What the caller rounds the parts to, and so what their gradients are computed in.
        precision: DType,
        parts: Box<[Array; 3]>,
    },
}

impl Lu {
    /// The factors of `(.., n, n)`.
    pub fn of(matrix: &DynTensor) -> Result<Lu> {
        let [packed, pivots, order] = factorise(Factorisation::Lu, &[matrix])?;
        Ok(Lu { packed, pivots, order })
    }

    /// The diagonal of `U`, as `(.., n)`.
    pub fn diagonal(&self) -> Result<DynTensor> {
        self.packed.diagonal(0, -2, -1)
    }

    /// `L` and `U` as a function of `matrix`.
    pub fn packed_of(&self, matrix: &DynTensor) -> DynTensor {
        let packed = DynTensor::new(self.packed.array().clone(), matrix.device().clone());
        packed.recorded(&[matrix], |_| Op::Factor(Box::new(FactorOp::Packed { lu: self.clone() })))
    }

    /// The determinant as a function of `matrix`, with the last two axes kept at size 1.
    pub fn determinant_of(&self, matrix: &DynTensor) -> Result<DynTensor> {
        let (rank, product) = (matrix.rank(), self.signed_product(self.diagonal()?.into())?);
        // Elimination passes over a zero pivot's row, which may hold a NaN or an infinity. Either makes this NaN.
        let zero = Elementwise::new(composite!(Float, |x| x * 0.0), &mut [(&self.packed).into()])?
            .reduce(Reduction::Sum, &[rank - 2, rank - 1])?;
        let checked = composite!(Float, |product, zero| product.eq(0.0).select(zero.abs(), product));
        let op = |_: &Array| Op::Factor(Box::new(FactorOp::Determinant { lu: self.clone(), matrix: matrix.clone() }));
        Ok(map(checked, [product.unsqueezed(rank - 1)?.into(), zero.into()])?.recorded(&[matrix], op))
    }

    /// The product of one value for each row, negated for each swap of rows, as `(.., 1)`.
    pub fn signed_product(&self, values: Operand) -> Result<DynTensor> {
        let last = self.pivots.rank() - 1;
        let steps = Layout::contiguous(&self.pivots.shape()[last..]);
        let signed = composite!(Float, |value, pivot: Int, step: Int| pivot.eq(step + 1.0).select(value, -value));
        let operands = &mut [values.borrowed(), (&self.pivots).into(), Operand::iota(&steps)];
        Elementwise::new(signed, operands)?.storing(DType::F64).reduce(Reduction::Prod, &[last])
    }

    /// Moves the rows of `values` as the pivoting moved the matrix's.
    pub fn ordered(&self, values: &DynTensor) -> Result<DynTensor> {
        values.gathered(values.rank() - 2, &self.order_over(values)?, false)
    }

    /// Moves the rows of `values` back to where they were before the pivoting.
    pub fn unordered(&self, values: &DynTensor) -> Result<DynTensor> {
        let (table, order) = (values.constant(values.shape(), 0.0)?, self.order_over(values)?);
        table.scattered(Combine::Replace, values.rank() - 2, &order, false, values)
    }

    fn order_over(&self, values: &DynTensor) -> Result<DynTensor> {
        self.order.unsqueezed(self.order.rank())?.expanded(values.shape())
    }
}

impl Solver {
    /// The solver for the transposed matrix.
    pub fn transposed(self) -> Solver {
        match self {
            Solver::Triangular(triangle) => Solver::Triangular(triangle.transposed()),
            Solver::Factored { lu, transposed } => Solver::Factored { lu, transposed: !transposed },
        }
    }

    /// `matrix⁻¹ · values`, for `(.., n, n)` and `(.., n, k)` whose leading axes broadcast.
    pub fn solve(self, matrix: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        let ((batch, _), (own_batch, columns)) = (split_matrix(matrix), split_matrix(values));
        let mut shape = Shape::from_slice(batch);
        broadcast_shapes(&mut shape, own_batch).map_err(|_| {
            error!(Shape, "the leading axes of {} and {} do not broadcast", matrix.describe(), values.describe())
        })?;
        shape.extend_from_slice(columns);
        let result = no_grad(|| self.substitute(matrix, &values.expanded(&shape)?))?;
        Ok(result.recorded(&[matrix, values], |result| {
            Op::Factor(Box::new(FactorOp::Solve { solver: self, matrix: matrix.clone(), result: result.clone() }))
        }))
    }

    fn substitute(&self, matrix: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        match self {
            Solver::Triangular(triangle) => substitute(matrix, *triangle, values),
            Solver::Factored { lu, transposed: false } => {
                substitute(&lu.packed, Triangle::UPPER, &substitute(&lu.packed, Triangle::LOWER, &lu.ordered(values)?)?)
            }
            Solver::Factored { lu, transposed: true } => {
                let packed = lu.packed.transposed();
                let halfway = substitute(&packed, Triangle::UPPER.transposed(), values)?;
                lu.unordered(&substitute(&packed, Triangle::LOWER.transposed(), &halfway)?)
            }
        }
    }
}

impl Decomposed {
    /// The parts of `(.., m, n)`, where `m >= n`, for a caller that rounds them to `precision`.
    pub fn of(decomposition: Decomposition, matrix: &DynTensor, precision: DType) -> Result<Decomposed> {
        let (mut shape, axis) = (Shape::from_slice(matrix.shape()), matrix.rank() - 2);
        let (rows, columns) = (shape[axis], shape[axis + 1]);
        shape[axis] += 1 + columns;
        element_count(&shape)?;
        let [stacked] = factorise(Factorisation::Decompose(decomposition), &[matrix])?;
        let mut parts =
            [(0, rows), (rows, 1), (rows + 1, columns)].map(|(first, count)| stacked.narrowed(axis, first, count));
        if let Some(recording) = Recording::of([Some(matrix)]) {
            let op = FactorOp::Decompose {
                decomposition,
                precision,
                parts: Box::new(parts.each_ref().map(|part| part.array().clone())),
            };
            recording.finish(Op::Factor(Box::new(op)), &mut parts);
        }
        Ok(parts.into())
    }
}

impl From<[DynTensor; 3]> for Decomposed {
    fn from([left, values, right]: [DynTensor; 3]) -> Decomposed {
        Decomposed { left, values, right }
    }
}

fn split_matrix(x: &DynTensor) -> (&[usize], &[usize]) {
    x.shape().split_at(x.rank() - 2)
}

fn substitute(packed: &DynTensor, triangle: Triangle, values: &DynTensor) -> Result<DynTensor> {
    let shape: Shape = split_matrix(values).0.iter().chain(split_matrix(packed).1).copied().collect();
    let job = Factorisation::SolveTriangular(triangle);
    let [solution] = factorise(job, &[&packed.expanded(&shape)?, values])?;
    Ok(solution)
}

/// Runs a job on the operands' device, or on the CPU if that declines. Nothing is recorded.
fn factorise<const N: usize>(job: Factorisation, inputs: &[&DynTensor]) -> Result<[DynTensor; N]> {
    let (device, arrays) = (inputs[0].device(), Vec::from_iter(inputs.iter().map(|input| Input::Array(input.array()))));
    let mut results = Outputs::new();
    if offer(device, &Kernel::Factorise(job), &arrays, &mut results)? {
        return Ok(std::array::from_fn(|_| DynTensor::new(results.remove(0), device.clone())));
    }
    let moved = inputs.iter().map(|input| input.detach().moved(&Cpu.to_any())).collect::<Result<Vec<_>>>()?;
    let mut results: [DynTensor; N] = factorise(job, &moved.iter().collect::<Vec<_>>())?;
    for result in &mut results {
        *result = result.moved(device)?;
    }
    Ok(results)
}
