//! Tensors from nested arrays.

use super::{Tensor, or_panic};
use crate::backend::Cpu;
use crate::base::{Element, Kind, Scalar, sealed::Sealed};
use crate::shape::{Concat, Const, Dims};

/// Makes a tensor on `Cpu` from nested rows, and infers its kind and its `Const` sizes.
///
/// Unsuffixed literals give f32 or i64. Otherwise the elements' own type is kept, so one suffix sets the precision of
/// them all. Rows may repeat, as in arrays.
///
/// ```
/// # use dimwise::prelude::*;
/// let matrix: Tensor<Float, (Const<2>, Const<3>)> = tensor![[1.0, 2.0, 3.0], [0.0; 3]];
/// assert_eq!(matrix.dtype(), F32);
/// assert_eq!(tensor![0.1_f64, 0.2].to_vec::<f64>()?, [0.1, 0.2]);
/// assert_eq!(tensor![1_u8, 2].dtype(), U8);
/// assert_eq!(tensor![true, 1 > 2].to_vec::<bool>()?, [true, false]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[macro_export]
macro_rules! tensor {
    ($($rows:tt)*) => {
        $crate::__private::tensor_literal!($crate; $($rows)*)
    };
}

/// An element, or an array of these nested up to 8 deep.
#[diagnostic::on_unimplemented(
    message = "cannot make a tensor of `{Self}`",
    note = "the element types are f64, f32, f16, bf16, Complex64, Complex32, i64, i32, u32, u8 and bool, in arrays up to 8 deep"
)]
pub trait Nested: Sized {
    type Element;
    type Dims: Dims;

    fn dims() -> Self::Dims;
    fn flatten(rows: &[Self]) -> &[Self::Element];
}

#[diagnostic::do_not_recommend]
impl<T: Sealed + Into<Scalar>> Nested for T {
    type Element = T;
    type Dims = ();

    fn dims() {}
    fn flatten(rows: &[T]) -> &[T] {
        rows
    }
}

#[diagnostic::do_not_recommend]
impl<Row: Nested, const N: usize> Nested for [Row; N]
where
    (Const<N>,): Concat<Row::Dims>,
{
    type Element = Row::Element;
    type Dims = <(Const<N>,) as Concat<Row::Dims>>::Joined;

    fn dims() -> Self::Dims {
        (Const,).concat(Row::dims())
    }
    fn flatten(rows: &[Self]) -> &[Row::Element] {
        Row::flatten(rows.as_flattened())
    }
}

/// What [`tensor!`] expands to.
#[track_caller]
pub fn literal<T: Element<Kind = K>, K: Kind, A: Nested<Element = T>>(array: &A) -> Tensor<K, A::Dims> {
    or_panic(Tensor::from_slice(A::flatten(std::slice::from_ref(array)), A::dims(), &Cpu))
}

/// Makes a tensor on `Cpu` from a nested array, in the precision of its elements.
///
/// ```
/// # use dimwise::prelude::*;
/// let x = Tensor::from([[1_u8, 2, 3], [4, 5, 6]]);
/// assert_eq!(x.dims(), (Const::<2>, Const::<3>));
/// ```
impl<K: Kind, D: Dims, Row, const N: usize> From<[Row; N]> for Tensor<K, D>
where
    [Row; N]: Nested<Element: Element<Kind = K>, Dims = D>,
{
    #[track_caller]
    fn from(array: [Row; N]) -> Self {
        literal(&array)
    }
}
