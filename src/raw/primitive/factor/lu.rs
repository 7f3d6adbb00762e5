//! LU factors.

use super::{Solver, factorise};
use crate::{
    backend::{Combine, Factorisation, Reduction, Triangle},
    base::{DType, Layout, Result},
    ir::{Mask, composite},
    raw::{
        DynTensor, Elementwise, Operand, Primitive, Results, Rules, bind,
        primitive::{bind_one, one, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

/// What [`Factorisation::Lu`] gives.
#[derive(Clone)]
pub(crate) struct Lu {
    pub packed: DynTensor,
    pub pivots: DynTensor,
    order: DynTensor,
}

/// `[matrix]`, giving the parts of an [`Lu`].
struct Eliminate;

impl Primitive for Eliminate {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        factorise(Factorisation::Lu, &[operands[0].given()])
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        None
    }
}

/// How many operands a matrix and its factors are.
pub(super) const FACTORED: usize = 4;

impl Lu {
    /// The factors of `(.., n, n)`.
    pub fn of(matrix: &DynTensor) -> Result<Lu> {
        Ok(Lu::among(&bind(&Eliminate, &mut [matrix.into()])?))
    }

    /// The operands with which a primitive on these factors of `matrix` starts.
    pub(super) fn after<'a>(&'a self, matrix: &'a DynTensor) -> [Operand<'a>; FACTORED] {
        [matrix, &self.packed, &self.pivots, &self.order].map(Operand::from)
    }

    /// The factors among the operands of such a primitive.
    pub(super) fn given(operands: &[Operand]) -> Lu {
        Lu::among(operands[1..].iter().map(Operand::given))
    }

    pub(super) fn saved(saved: &Saved) -> Lu {
        Lu::among((1..FACTORED).map(|operand| saved.operand(operand)))
    }

    fn among<'a>(parts: impl IntoIterator<Item = &'a DynTensor>) -> Lu {
        let mut parts = parts.into_iter().cloned();
        let [packed, pivots, order] = std::array::from_fn(|_| parts.next().expect("LU factors have three parts"));
        Lu { packed, pivots, order }
    }

    /// The diagonal of `U`, as `(.., n)`.
    pub fn diagonal(&self) -> Result<DynTensor> {
        self.packed.diagonal(0, -2, -1)
    }

    /// `L` and `U` as a function of `matrix`.
    pub fn packed_of(&self, matrix: &DynTensor) -> Result<DynTensor> {
        bind_one(&Packed, &mut self.after(matrix))
    }

    /// The product of one value for each row, negated for each swap of rows, as `(.., 1)`.
    pub(super) fn signed_product(&self, values: Operand) -> Result<DynTensor> {
        let last = self.pivots.rank() - 1;
        let steps = Layout::contiguous(&self.pivots.shape()[last..]);
        let signed = composite!(Float, |value, pivot: Int, step: Int| pivot.eq(step + 1.0).select(value, -value));
        let operands = &mut [values.borrowed(), (&self.pivots).into(), Operand::iota(&steps)];
        Elementwise::new(signed, operands)?.storing(DType::F64).reduce(Reduction::Prod, &[last])
    }

    /// Moves the rows of `values` as the pivoting moved the matrix's.
    pub(super) fn ordered(&self, values: &DynTensor) -> Result<DynTensor> {
        values.gathered(values.rank() - 2, &self.order_over(values)?, false)
    }

    /// Moves the rows of `values` back to where they were before the pivoting.
    pub(super) fn unordered(&self, values: &DynTensor) -> Result<DynTensor> {
        let (table, order) = (values.constant(values.shape(), 0.0)?, self.order_over(values)?);
        table.scattered(Combine::Replace, values.rank() - 2, &order, false, values)
    }

    fn order_over(&self, values: &DynTensor) -> Result<DynTensor> {
        self.order.unsqueezed(self.order.rank())?.expanded(values.shape())
    }
}

struct Packed;

impl Primitive for Packed {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        one(Lu::given(operands).packed.renewed())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(Packed, Needs { operands: !1, results: 1 })
    }
}

impl Derivative for Packed {
    /// `Pᵀ · L⁻ᵀ · (the part of Lᵀ · g below the diagonal + the rest of g · Uᵀ) · U⁻ᵀ`, each `g` cut to its own factor.
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (gradient, packed) = (step.gradient(), saved.result());
        step.give(0, |_| {
            let (of_lower, of_upper) = (gradient.tril(-1)?, gradient.triu(0)?);
            let below = packed.tril(-1)?.transposed().product(&of_lower)?.add(&of_lower)?.tril(-1)?;
            let middle = of_upper.product(&packed.triu(0)?.transposed())?.triu(0)?.add(below)?;
            let right = Solver::Triangular(Triangle::UPPER).solve(packed, &middle.transposed())?.transposed();
            let left = Solver::Triangular(Triangle::LOWER.transposed()).solve(&packed.transposed(), &right)?;
            Lu::saved(&saved).unordered(&left)
        })
    }

    /// `L` times the part of `L⁻¹ · P · t · U⁻¹` below the diagonal, and the rest of that times `U`.
    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let packed = saved.result();
        push.through(|tangent| {
            let left = Solver::Triangular(Triangle::LOWER).solve(packed, &Lu::saved(&saved).ordered(&tangent)?)?;
            let upper = Solver::Triangular(Triangle::UPPER.transposed());
            let middle = upper.solve(&packed.transposed(), &left.transposed())?.transposed();
            let below = middle.tril(-1)?;
            packed.tril(-1)?.product(&below)?.add(below)?.add(middle.triu(0)?.product(&packed.triu(0)?)?)
        })
    }
}
