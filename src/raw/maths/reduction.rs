//! Reductions, each in three forms: `sum` drops the axes, `sum_keep` leaves them with size 1, `sum_all` takes them all.

use crate::{
    backend::Reduction,
    base::{Class, DType, Result, Shape},
    ir::composite,
    raw::{AxisSet, DynTensor, Elementwise, op},
};

/// What a reduction gives: a tensor, or values with their positions.
pub(super) trait Reduced: Sized {
    /// Without `axes`, each of which has size 1.
    fn without(self, axes: &[usize]) -> Result<Self>;
}

impl Reduced for DynTensor {
    fn without(self, axes: &[usize]) -> Result<Self> {
        self.squeezed(axes)
    }
}

impl Reduced for (DynTensor, DynTensor) {
    fn without(self, axes: &[usize]) -> Result<Self> {
        Ok((self.0.squeezed(axes)?, self.1.squeezed(axes)?))
    }
}

/// Declares the three forms of reductions, each from a function that keeps the axes and is given their positions.
///
/// `then` names a last step for the form that takes every axis.
macro_rules! reduction_methods {
    ($(
        #[doc = $summary:literal]
        #[errors = $errors:literal]
        $name:ident $keep:ident $all:ident($($option:ident: $Option:ty),*) -> $Output:ty = $function:expr $(, then $finish:path)?;
    )*) => {$(
        #[doc = $summary]
        #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        ///
        /// It drops `axes`. An empty list reduces over none.
        ///
        /// # Errors
        #[doc = concat!("If ", $errors, ", or an axis is missing or named twice.")]
        #[track_caller]
        pub fn $name(&self, axes: &[isize] $(, $option: $Option)*) -> Result<$Output> {
            op(stringify!($name), || {
                let axes = self.axes_or_none(axes)?;
                $function(self, &axes[..] $(, $option)*)?.without(&axes)
            })
        }

        #[doc = concat!("As [`DynTensor::", stringify!($name), "`], but `axes` stay, with size 1.")]
        #[doc = concat!("See [`Tensor::", stringify!($keep), "`](crate::Tensor::", stringify!($keep), ").")]
        ///
        /// # Errors
        #[doc = concat!("If ", $errors, ", or an axis is missing or named twice.")]
        #[track_caller]
        pub fn $keep(&self, axes: &[isize] $(, $option: $Option)*) -> Result<$Output> {
            op(stringify!($keep), || $function(self, &self.axes_or_none(axes)?[..] $(, $option)*))
        }

        #[doc = concat!("As [`DynTensor::", stringify!($name), "`], over every axis.")]
        #[doc = concat!("See [`Tensor::", stringify!($all), "`](crate::Tensor::", stringify!($all), ").")]
        ///
        /// # Errors
        #[doc = concat!("If ", $errors, ".")]
        #[track_caller]
        pub fn $all(&self $(, $option: $Option)*) -> Result<$Output> {
            op(stringify!($all), || {
                let axes: AxisSet = (0..self.rank()).collect();
                $function(self, &axes[..] $(, $option)*)$(.and_then(|result| $finish(self, result)))??.without(&axes)
            })
        }
    )*};
}

pub(super) use reduction_methods;

impl DynTensor {
    reduction_methods! {
        /// The sum. That of integers is i64.
        #[errors = "the tensor is `Bool`"]
        sum sum_keep sum_all() -> DynTensor = |x, axes| DynTensor::reduced(x, Reduction::Sum, axes);

        /// The product. That of integers is i64.
        #[errors = "the tensor is `Bool`"]
        prod prod_keep prod_all() -> DynTensor = |x, axes| DynTensor::reduced(x, Reduction::Prod, axes);

        /// The largest value.
        #[errors = "the tensor is `Bool`, a reduced axis is empty"]
        amax amax_keep amax_all() -> DynTensor = |x, axes| extreme(x, Reduction::Max, axes);

        /// The smallest value.
        #[errors = "the tensor is `Bool`, a reduced axis is empty"]
        amin amin_keep amin_all() -> DynTensor = |x, axes| extreme(x, Reduction::Min, axes);

        /// The smallest value and the largest.
        #[errors = "the tensor is `Bool`, a reduced axis is empty"]
        aminmax aminmax_keep aminmax_all() -> (DynTensor, DynTensor) = extremes;

        /// The position of the first largest value.
        #[errors = "a reduced axis is empty"]
        argmax argmax_keep argmax_all() -> DynTensor = |x, axes| position(x, Reduction::ArgMax, axes);

        /// The position of the first smallest value.
        #[errors = "a reduced axis is empty"]
        argmin argmin_keep argmin_all() -> DynTensor = |x, axes| position(x, Reduction::ArgMin, axes);

        /// The largest value, and its position.
        #[errors = "a reduced axis is empty"]
        max max_keep max_all() -> (DynTensor, DynTensor) = |x, axes| value_and_position(x, Reduction::ArgMax, axes);

        /// The smallest value, and its position.
        #[errors = "a reduced axis is empty"]
        min min_keep min_all() -> (DynTensor, DynTensor) = |x, axes| value_and_position(x, Reduction::ArgMin, axes);

        /// Whether any element is true.
        #[errors = "the tensor is not `Bool`"]
        any any_keep any_all() -> DynTensor = |x, axes| truth(x, Reduction::Max, axes);

        /// Whether every element is true.
        #[errors = "the tensor is not `Bool`"]
        all all_keep all_all() -> DynTensor = |x, axes| truth(x, Reduction::Min, axes);

        /// How many elements are neither zero nor `false`.
        #[errors = "the result is too large to address"]
        count_nonzero count_nonzero_keep count_nonzero_all() -> DynTensor = count_nonzero;
    }
}

fn extreme(x: &DynTensor, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Int])?;
    x.reduced(reduction, axes)
}

fn extremes(x: &DynTensor, axes: &[usize]) -> Result<(DynTensor, DynTensor)> {
    Ok((extreme(x, Reduction::Min, axes)?, extreme(x, Reduction::Max, axes)?))
}

fn truth(x: &DynTensor, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Bool])?;
    x.reduced(reduction, axes)
}

fn count_nonzero(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    let one_if_nonzero = composite!(Float Int Bool Complex, |x| x.ne(0.0).cast(DType::I64));
    Elementwise::new(one_if_nonzero, &mut [x.into()])?.reduce(Reduction::Sum, axes)
}

fn position(x: &DynTensor, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
    let (merged, axis) = merge(&x.detach(), axes)?;
    merged.reduced(reduction, &[axis])?.reshaped(&kept_shape(x, axes))
}

/// The value is read from its position, so that all of its gradient goes there.
fn value_and_position(x: &DynTensor, reduction: Reduction, axes: &[usize]) -> Result<(DynTensor, DynTensor)> {
    let (merged, axis) = merge(x, axes)?;
    let positions = merged.reduced(reduction, &[axis])?;
    let kept = kept_shape(x, axes);
    Ok((merged.gathered(axis, &positions, false)?.reshaped(&kept)?, positions.reshaped(&kept)?))
}

/// `x` with `axes` merged into one, in the order given, and where that one is. The other axes keep their order.
pub(super) fn merge(x: &DynTensor, axes: &[usize]) -> Result<(DynTensor, usize)> {
    // An empty axis is refused by the reduction, which can name it only as it is.
    let empty = axes.iter().find(|&&axis| x.shape()[axis] == 0);
    if let (&[axis], _) | (_, Some(&axis)) = (axes, empty) {
        return Ok((x.clone(), axis));
    }
    let mut order: AxisSet = (0..x.rank()).filter(|axis| !axes.contains(axis)).collect();
    let mut shape: Shape = order.iter().map(|&axis| x.shape()[axis]).collect();
    order.extend_from_slice(axes);
    shape.push(count_over(x, axes));
    Ok((x.permuted(&order).reshaped(&shape)?, shape.len() - 1))
}

pub(super) fn kept_shape(x: &DynTensor, axes: &[usize]) -> Shape {
    x.shape().iter().enumerate().map(|(axis, &size)| if axes.contains(&axis) { 1 } else { size }).collect()
}

/// How many elements each result of a reduction over `axes` stands for.
pub(super) fn count_over(x: &DynTensor, axes: &[usize]) -> usize {
    axes.iter().fold(1, |count, &axis| count.saturating_mul(x.shape()[axis]))
}
