//! LU factors.

use super::{Field, Plain, Solver, Triangle};
use crate::{
    backend::{Combine, Factorisation, Job, Reduction},
    base::{DType, Layout, Result},
    ir::{Mask, composite},
    raw::{
        DynTensor, Elementwise, Operand, Primitive, Results, Rules, bind,
        primitive::{bind_one, one, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

/// What [`Job::Lu`] gives.
#[derive(Clone)]
pub(crate) struct Lu {
    pub(super) field: Field,
    pub(super) stored: DynTensor,
    pub pivots: DynTensor,
    pub(super) order: RowOrder,
}

/// How many operands a matrix and its factors are.
pub(super) const FACTORED: usize = 4;

impl Lu {
    /// The factors of `(.., m, n)`.
    pub fn of(matrix: &DynTensor) -> Result<Lu> {
        let field = Field::of(matrix);
        let eliminate = Plain { job: field.job(Job::Lu), is_constant: true };
        Ok(Lu::among(field, &bind(&eliminate, &mut [field.stored(matrix)?.into()])?))
    }

    /// The operands with which a primitive on these factors of a stored matrix starts.
    pub(super) fn after<'a>(&'a self, matrix: &'a DynTensor) -> [Operand<'a>; FACTORED] {
        [matrix, &self.stored, &self.pivots, &self.order.0].map(Operand::from)
    }

    /// The result of such a primitive that has no other operands.
    pub(super) fn bound(&self, primitive: &dyn Primitive, matrix: &DynTensor) -> Result<DynTensor> {
        self.field.numbers(&bind_one(primitive, &mut self.after(&self.field.stored(matrix)?))?)
    }

    /// The factors among the operands of such a primitive.
    pub(super) fn given(field: Field, operands: &[Operand]) -> Lu {
        Lu::among(field, operands[1..].iter().map(Operand::given))
    }

    pub(super) fn saved(field: Field, saved: &Saved) -> Lu {
        Lu::among(field, (1..FACTORED).map(|operand| saved.operand(operand)))
    }

    fn among<'a>(field: Field, parts: impl IntoIterator<Item = &'a DynTensor>) -> Lu {
        let mut parts = parts.into_iter().cloned();
        let [stored, pivots, order] = std::array::from_fn(|_| parts.next().expect("LU factors have three parts"));
        Lu { field, stored, pivots, order: RowOrder(order) }
    }

    pub fn solver(self) -> Solver {
        Solver::Factored { lu: self, of_adjoint: false }
    }

    /// `L` and `U` as a constant.
    pub(super) fn packed(&self) -> Result<DynTensor> {
        self.field.numbers(&self.stored)
    }

    /// The diagonal of `U`, as `(.., n)`.
    pub fn diagonal(&self) -> Result<DynTensor> {
        self.packed()?.diagonal(0, -2, -1)
    }

    /// `L` and `U` as a function of `matrix`.
    pub fn packed_of(&self, matrix: &DynTensor) -> Result<DynTensor> {
        self.bound(&Packed(self.field), matrix)
    }

    /// The product of one real value for each row, negated for each swap of rows, as `(.., 1)`.
    pub fn signed_product(&self, values: Operand) -> Result<DynTensor> {
        let last = self.pivots.rank() - 1;
        let steps = Layout::contiguous(&self.pivots.shape()[last..]);
        let signed = composite!(Float, |value, pivot: Int, step: Int| pivot.eq(step + 1.0).select(value, -value));
        let operands = &mut [values.borrowed(), (&self.pivots).into(), Operand::iota(&steps)];
        Elementwise::new(signed, operands)?.storing(DType::F64).reduce(Reduction::Prod, &[last])
    }
}

/// For each row of `L · U`, the row of the matrix that it is.
#[derive(Clone)]
pub(crate) struct RowOrder(DynTensor);

impl RowOrder {
    /// What these i64 pivots make of so many rows.
    pub fn of(pivots: &DynTensor, rows: usize) -> Result<RowOrder> {
        bind_one(&Plain { job: Factorisation::Order { rows }, is_constant: true }, &mut [pivots.into()]).map(RowOrder)
    }

    /// Moves the rows of `values` as the pivoting moved the matrix's.
    pub(super) fn applied(&self, values: &DynTensor) -> Result<DynTensor> {
        values.gathered(values.rank() - 2, &self.over(values)?, false)
    }

    /// Moves the rows of `values` back to where they were before the pivoting.
    pub fn undone(&self, values: &DynTensor) -> Result<DynTensor> {
        let (order, axis) = (self.over(values)?, values.rank() - 2);
        values.map_planes(&mut |part| part.zeros_like()?.scattered(Combine::Replace, axis, &order, false, part))
    }

    fn over(&self, values: &DynTensor) -> Result<DynTensor> {
        self.0.unsqueezed(self.0.rank())?.expanded(values.shape())
    }

    /// Solves the matrix that has this order and these factors, or its adjoint, for values that have the whole batch.
    pub fn solve(&self, packed: &DynTensor, values: &DynTensor, of_adjoint: bool) -> Result<DynTensor> {
        if of_adjoint {
            let packed = packed.adjoint()?;
            self.undone(&LOWER.adjoint().solve(&packed, &UPPER.adjoint().solve(&packed, values)?)?)
        } else {
            UPPER.solve(packed, &LOWER.solve(packed, &self.applied(values)?)?)
        }
    }
}

const LOWER: Solver = Solver::Triangular(Triangle::UnitLower);
const UPPER: Solver = Solver::Triangular(Triangle::Upper);

#[derive(Clone, Copy)]
struct Packed(Field);

impl Primitive for Packed {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        one(Lu::given(self.0, operands).stored.renewed())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: !1, results: 1 })
    }
}

/// The leading square of a matrix, and the rest: rows of `L` if it is tall, and otherwise columns of `U`.
struct Cut {
    square: DynTensor,
    rest: DynTensor,
    axis: isize,
}

impl Cut {
    fn of(matrix: &DynTensor) -> Result<Cut> {
        let (rows, columns) = (matrix.size(-2)?, matrix.size(-1)?);
        let (axis, size) = (if rows > columns { -2 } else { -1 }, rows.min(columns));
        let rest = matrix.narrow(axis, size as isize, rows.abs_diff(columns))?;
        Ok(Cut { square: matrix.narrow(axis, 0, size)?, rest, axis })
    }

    fn is_tall(&self) -> bool {
        self.axis == -2
    }
}

impl Derivative for Packed {
    /// `Pᵀ · L⁻ᴴ · (the part of Lᴴ · g below the diagonal + the rest of g · Uᴴ) · U⁻ᴴ`, each `g` cut to its own factor.
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (field, gradient) = (self.0, step.gradient());
        if gradient.numel() == 0 {
            return step.give(0, |_| Ok(gradient));
        }
        let (packed, of) = (Cut::of(&field.numbers(saved.result())?)?, Cut::of(&field.numbers(&gradient)?)?);
        let (turned, rest) = (packed.square.adjoint()?, packed.rest.adjoint()?);
        let (mut of_lower, mut of_upper) = (of.square.tril(-1)?, of.square.triu(0)?);
        let mut of_rest = of.rest;
        if packed.is_tall() {
            of_rest = UPPER.adjoint().solve_right(&turned, &of_rest)?;
            of_upper = of_upper.sub(rest.matmul(&of_rest)?.triu(0)?)?;
        } else if rest.numel() > 0 {
            of_rest = LOWER.adjoint().solve(&turned, &of_rest)?;
            of_lower = of_lower.sub(of_rest.matmul(&rest)?.tril(-1)?)?;
        }
        let below = turned.triu(1)?.matmul(&of_lower)?.add(&of_lower)?.tril(-1)?;
        let middle = of_upper.matmul(&turned.tril(0)?)?.triu(0)?.add(below)?;
        let of_square = LOWER.adjoint().solve(&turned, &UPPER.adjoint().solve_right(&turned, &middle)?)?;
        let ordered = DynTensor::cat(&[&of_square, &of_rest], packed.axis)?;
        step.give(0, |_| field.stored(&Lu::saved(field, &saved).order.undone(&ordered)?))
    }

    /// `L` times the part of `L⁻¹ · P · t · U⁻¹` below the diagonal, and the rest of that times `U`.
    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let (field, packed) = (self.0, Cut::of(&self.0.numbers(saved.result())?)?);
        push.through(|tangent| {
            if tangent.numel() == 0 {
                return Ok(tangent);
            }
            let (of, square) =
                (Cut::of(&Lu::saved(field, &saved).order.applied(&field.numbers(&tangent)?)?)?, &packed.square);
            let middle = UPPER.solve_right(square, &LOWER.solve(square, &of.square)?)?;
            let of_lower = square.tril(-1)?.matmul(&middle.tril(-1)?)?.add(middle.tril(-1)?)?;
            let of_upper = middle.triu(0)?.matmul(&square.triu(0)?)?;
            let of_rest = if packed.is_tall() {
                UPPER.solve_right(square, &of.rest.sub(packed.rest.matmul(&of_upper)?)?)?
            } else {
                LOWER.solve(square, &of.rest.sub(of_lower.matmul(&packed.rest)?)?)?
            };
            field.stored(&DynTensor::cat(&[&of_lower.add(of_upper)?, &of_rest], packed.axis)?)
        })
    }
}
