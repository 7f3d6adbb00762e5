//! Solving linear systems.

use super::{Field, Lu, factorise, lu::FACTORED};
use crate::{
    backend::Job,
    base::{Result, Shape},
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

/// The part of a square matrix that is read. The rest is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "UPLO", alias = "unitriangular")]
pub enum Triangle {
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
    /// What lies below the diagonal, which is taken to be ones.
    UnitLower,
    /// What lies above the diagonal, which is taken to be ones.
    UnitUpper,
}

impl Triangle {
    /// The same part of the transposed matrix.
    fn transposed(self) -> Triangle {
        match self {
            Triangle::Lower => Triangle::Upper,
            Triangle::Upper => Triangle::Lower,
            Triangle::UnitLower => Triangle::UnitUpper,
            Triangle::UnitUpper => Triangle::UnitLower,
        }
    }

    fn is_upper(self) -> bool {
        matches!(self, Triangle::Upper | Triangle::UnitUpper)
    }

    pub(crate) fn is_unit(self) -> bool {
        matches!(self, Triangle::UnitLower | Triangle::UnitUpper)
    }
}

/// A way to solve systems of one matrix.
#[derive(Clone)]
pub(crate) enum Solver {
    /// Only this part of the matrix counts.
    Triangular(Triangle),
    /// The matrix has these factors, or its adjoint has.
    Factored { lu: Lu, of_adjoint: bool },
}

impl Solver {
    pub fn by_factors(matrix: &DynTensor) -> Result<Solver> {
        Lu::of(matrix).map(Lu::solver)
    }

    /// The solver for the adjoint matrix.
    pub fn adjoint(&self) -> Solver {
        match self.clone() {
            Solver::Triangular(triangle) => Solver::Triangular(triangle.transposed()),
            Solver::Factored { lu, of_adjoint } => Solver::Factored { lu, of_adjoint: !of_adjoint },
        }
    }

    /// `matrix⁻¹ · values`, for `(.., n, n)` and `(.., n, k)` whose leading axes broadcast.
    ///
    /// The values may be complex only if the matrix is.
    pub fn solve(&self, matrix: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        let (field, batch) = (Field::of(matrix), matrix.batch_with(values)?);
        let (stored, values) = (field.stored(matrix)?, field.stored(values)?.with_batch(&batch, 2)?);
        let (method, [matrix, packed, pivots, order]) = match self {
            Solver::Triangular(triangle) => {
                (Method::Triangular(*triangle), [Some(&stored), None, None, None].map(Operand::optional))
            }
            Solver::Factored { lu, of_adjoint } => (Method::Factored { of_adjoint: *of_adjoint }, lu.after(&stored)),
        };
        field.numbers(&bind_one(&Solve { method, field }, &mut [matrix, packed, pivots, order, values.into()])?)
    }

    /// `values · matrix⁻¹`.
    pub fn solve_right(&self, matrix: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        self.adjoint().solve(&matrix.adjoint()?, &values.adjoint()?)?.adjoint()
    }
}

/// `[matrix, its factors?, values]`. The values have the result's shape.
#[derive(Clone, Copy)]
struct Solve {
    method: Method,
    field: Field,
}

#[derive(Clone, Copy)]
enum Method {
    Triangular(Triangle),
    Factored { of_adjoint: bool },
}

impl Solve {
    fn solver(self, saved: &Saved) -> Solver {
        match self.method {
            Method::Triangular(triangle) => Solver::Triangular(triangle),
            Method::Factored { of_adjoint } => Solver::Factored { lu: Lu::saved(self.field, saved), of_adjoint },
        }
    }

    /// The part of a matrix that counts.
    fn part_of(self, matrix: DynTensor) -> Result<DynTensor> {
        match self.method {
            Method::Factored { .. } => Ok(matrix),
            Method::Triangular(triangle) if triangle.is_upper() => matrix.triu(triangle.is_unit().into()),
            Method::Triangular(triangle) => matrix.tril(-isize::from(triangle.is_unit())),
        }
    }
}

impl Primitive for Solve {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let values = operands[VALUES].given();
        let of_adjoint = match self.method {
            Method::Factored { of_adjoint } => of_adjoint,
            Method::Triangular(triangle) => {
                let job = Job::SolveTriangular { upper: triangle.is_upper(), unit: triangle.is_unit() };
                let batch = Shape::from_slice(&values.shape()[..values.rank() - 2]);
                return factorise(self.field.job(job), &[&operands[0].given().with_batch(&batch, 2)?, values]);
            }
        };
        let lu = Lu::given(self.field, operands);
        one(self.field.stored(&lu.order.solve(&lu.packed()?, &self.field.numbers(values)?, of_adjoint)?)?)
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
        let (field, matrix) = (self.field, self.field.numbers(saved.operand(0))?);
        let of_values = self.solver(&saved).adjoint().solve(&matrix.adjoint()?, &field.numbers(&step.gradient())?)?;
        step.give(0, |_| {
            field.stored(&self.part_of(of_values.neg()?.matmul(&field.numbers(saved.result())?.adjoint()?)?)?)
        })?;
        step.give(VALUES, |_| field.stored(&of_values))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let field = self.field;
        let mut values = field.numbers(&push.take(VALUES).map_or_else(|| saved.result().zeros_like(), Ok)?)?;
        if let Some(of_matrix) = push.take(0) {
            values = values.sub(self.part_of(field.numbers(&of_matrix)?)?.matmul(&field.numbers(saved.result())?)?)?;
        }
        Ok(smallvec![Some(field.stored(&self.solver(&saved).solve(&field.numbers(saved.operand(0))?, &values)?)?)])
    }
}
