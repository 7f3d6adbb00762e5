//! Square matrices, whose rows and columns run over the same things.

use super::gate::Unlocks;
use super::matching::Mismatch;
use super::{Axes, Concat, Dim, Dims, IntoDim, MatMul, Matrices, Seal, With2, dim::Declared};

/// A square matrix or a batch of them: its last two axes have one [`Base`](Dim::Base).
///
/// So they are an axis and a [twin](super::Prime) of it, in either order, two twins, or one axis twice.
///
/// ```
/// # use dimwise::{prelude::*, shape::Square};
/// dims! { Batch, Feature }
/// assert_eq!((Batch(5), Feature(3), Prime(Feature(3))).batch(), (Batch(5),));
/// ```
///
/// ```compile_fail,E0277
/// # use dimwise::{prelude::*, shape::Square};
/// Square::batch((Const::<2>, Const::<3>));
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs square matrices, but the last two axes of `{Self}` are not twins",
    label = "make a twin with `.prime(Row)`, or declare one, as in `dims! {{ Row, Column: Twin<Row> }}`"
)]
pub trait Square: Axes<Lead: Axes> + Matrices {
    /// The axes before the last two.
    type Batch: Dims;
    /// The shape of the inverses: `(.., Column, Row)`.
    type Inverse: Dims;

    /// The axes before the last two.
    fn batch(self) -> Self::Batch;

    /// The shape of the inverses.
    fn inverse(self) -> Self::Inverse;
}

#[diagnostic::do_not_recommend]
impl<D: Axes<Last = Column, Lead: Axes<Last = Row>>, Row: Dim, Column: Dim, Inverse: Dims> Square for D
where
    Row::Base: Unlocks<Column::Base, With2<D, Column, Row>, Unlocked = Inverse>,
{
    type Batch = <D::Lead as Axes>::Lead;
    type Inverse = Inverse;

    fn batch(self) -> Self::Batch {
        self.lead().lead()
    }

    fn inverse(self) -> Inverse {
        Row::Base::unlock(self.lead().lead().push(self.last()).push(self.lead().last()))
    }
}

/// The [`Inverse`](Square::Inverse) of the shape `Matrix`, where `solve` takes `Values` for it.
#[diagnostic::on_unimplemented(
    message = "cannot solve the matrices `{Matrix}` for the values `{Values}`",
    label = "the values must run along the rows: `(.., Row, Column)` takes `(Row,)` or `(.., Row, M)`"
)]
pub trait Solves<Matrix, Values>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// `(.., Column)` or `(.., Column, M)`.
    type Solution: Dims;

    /// The solution's axes, or a panic if two matched axes differ in size.
    #[doc(hidden)]
    #[track_caller]
    fn solution(self, op: &'static str, matrix: Matrix, values: Values) -> Self::Solution;
}

#[diagnostic::do_not_recommend]
impl<D: MatMul<Values, Product = Solution>, Matrix: Dims, Values: Dims, Solution: Dims> Solves<Matrix, Values> for D {
    const SEALED: Seal = Seal;
    type Solution = Solution;

    fn solution(self, op: &'static str, matrix: Matrix, values: Values) -> Solution {
        match self.checked_product(values) {
            Some(solution) => solution,
            None => Mismatch::new(op, matrix, values).in_solve(),
        }
    }
}

/// The axes of a matrix: a pair, or one axis, which stands for itself and its [twin](super::Prime).
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not give the axes of a matrix",
    label = "expected an axis with its size, such as `Row(3)`, or a pair, such as `(Row(3), Column(4))`"
)]
pub trait Sides<Row, Column>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;

    /// The rows and the columns.
    fn into_sides(self) -> (Row, Column);
}

#[diagnostic::do_not_recommend]
impl<R: IntoDim<Row>, C: IntoDim<Column>, Row, Column> Sides<Row, Column> for (R, C) {
    const SEALED: Seal = Seal;

    fn into_sides(self) -> (Row, Column) {
        (self.0.into_dim(), self.1.into_dim())
    }
}

#[diagnostic::do_not_recommend]
impl<X: Declared<Itself = A> + Copy, A: Dim<Twin = Twin>, Twin> Sides<A, Twin> for X {
    const SEALED: Seal = Seal;

    fn into_sides(self) -> (A, Twin) {
        let axis = X::itself(self);
        (axis, axis.twin())
    }
}

/// A shape that can be followed by the [twin](super::Prime) of each of its axes, as a Hessian's is.
///
/// ```
/// # use dimwise::{prelude::*, shape::Doubles};
/// dims! { Atom, Xyz = 3 }
/// assert_eq!((Atom(5), Xyz).doubled(), (Atom(5), Xyz, Prime(Atom(5)), Prime(Xyz)));
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot give each axis of `{Self}` a twin, for their number is not known",
    label = "generic code needs the bound `{Self}: Doubles`"
)]
pub trait Doubles: Dims {
    /// The axes, and then their twins.
    type Doubled: Dims;

    /// The axes, and then their twins.
    fn doubled(self) -> Self::Doubled;
}

#[diagnostic::do_not_recommend]
impl<D: HasTwins<Twins = Twins> + Concat<Twins, Joined = Doubled>, Twins, Doubled: Dims> Doubles for D {
    type Doubled = Doubled;

    fn doubled(self) -> Doubled {
        self.concat(self.twins())
    }
}

pub trait HasTwins {
    type Twins: Dims;
    fn twins(self) -> Self::Twins;
}

impl HasTwins for () {
    type Twins = ();
    fn twins(self) {}
}

impl<D: Axes<Lead: HasTwins<Twins = Lead>>, Lead: Dims> HasTwins for D {
    type Twins = Lead::Push<<D::Last as Dim>::Twin>;
    fn twins(self) -> Self::Twins {
        self.lead().twins().push(self.last().twin())
    }
}
