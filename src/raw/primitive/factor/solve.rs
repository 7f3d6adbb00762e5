//! Solving linear systems.

use super::{Lu, factorise, lu::FACTORED};
use crate::{
    backend::{Factorisation, Triangle},
    base::{Result, Shape, broadcast_shapes, error},
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules,
        primitive::{bind_one, one, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

const VALUES: usize = FACTORED;

/// A way to solve systems of one matrix.
#[derive(Clone)]
pub(crate) enum Solver {
    /// Only this part of the matrix counts.
    Triangular(Triangle),
    /// The matrix has these factors, or its transpose has.
    Factored { lu: Lu, transposed: bool },
}

impl Solver {
    /// The solver for the transposed matrix.
    fn transposed(self) -> Solver {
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
        let (solve, [matrix, packed, pivots, order]) = match &self {
            Solver::Triangular(triangle) => {
                (Solve::Triangular(*triangle), [Some(matrix), None, None, None].map(Operand::optional))
            }
            Solver::Factored { lu, transposed } => (Solve::Factored { transposed: *transposed }, lu.after(matrix)),
        };
        bind_one(&solve, &mut [matrix, packed, pivots, order, values.expanded(&shape)?.into()])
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

/// `[matrix, its factors?, values]`. The values have the result's shape.
#[derive(Clone, Copy)]
enum Solve {
    Triangular(Triangle),
    Factored { transposed: bool },
}

impl Solve {
    fn solver(self, lu: impl FnOnce() -> Lu) -> Solver {
        match self {
            Solve::Triangular(triangle) => Solver::Triangular(triangle),
            Solve::Factored { transposed } => Solver::Factored { lu: lu(), transposed },
        }
    }

    /// The part of a matrix that counts.
    fn part_of(self, matrix: DynTensor) -> Result<DynTensor> {
        match self {
            Solve::Factored { .. } => Ok(matrix),
            Solve::Triangular(Triangle { upper: true, unit }) => matrix.triu(unit.into()),
            Solve::Triangular(Triangle { upper: false, unit }) => matrix.tril(-isize::from(unit)),
        }
    }
}

impl Primitive for Solve {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        one(self.solver(|| Lu::given(operands)).substitute(operands[0].given(), operands[VALUES].given())?)
    }

    fn batch(&self, mut items: Items) -> Result<Results> {
        items.spread(VALUES)?;
        let rank = items.item_shape(VALUES).len();
        // The pivots and the order have one axis fewer than the matrices.
        [rank, rank, rank - 1, rank - 1]
            .into_iter()
            .enumerate()
            .try_for_each(|(part, rank)| items.align(part, rank))?;
        items.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: !(1 << VALUES), results: 1 })
    }
}

impl Derivative for Solve {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let solver = self.solver(|| Lu::saved(&saved)).transposed();
        let of_values = solver.solve(&saved.operand(0).transposed(), &step.gradient())?;
        step.give(0, |_| self.part_of(of_values.scaled_product(&saved.result().transposed(), (-1.0).into(), None)?))?;
        step.give(VALUES, |_| Ok(of_values))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let values = match (push.take(0), push.take(VALUES)) {
            (Some(of_matrix), of_values) => {
                let addend = of_values.as_ref().map(|tangent| (tangent, 1.0.into()));
                Some(self.part_of(of_matrix)?.scaled_product(saved.result(), (-1.0).into(), addend)?)
            }
            (None, of_values) => of_values,
        };
        let solver = self.solver(|| Lu::saved(&saved));
        Ok(smallvec![values.map(|values| solver.solve(saved.operand(0), &values)).transpose()?])
    }
}

fn split_matrix(x: &DynTensor) -> (&[usize], &[usize]) {
    x.shape().split_at(x.rank() - 2)
}

fn substitute(packed: &DynTensor, triangle: Triangle, values: &DynTensor) -> Result<DynTensor> {
    let shape: Shape = split_matrix(values).0.iter().chain(split_matrix(packed).1).copied().collect();
    let job = Factorisation::SolveTriangular(triangle);
    Ok(factorise(job, &[&packed.expanded(&shape)?, values])?.remove(0))
}
