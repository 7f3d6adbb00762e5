//! Running a function of one item for all the items along an axis at once.

use super::region::call_user;
use crate::{
    base::{Result, ensure, error},
    raw::{DynTensor, is_grad_enabled, op, transform::Level},
};

/// A tensor, with the axis that holds its items unless they all share it.
pub(crate) type Argument = (DynTensor, Option<usize>);

impl DynTensor {
    /// Calls `function` once, for all the items along an axis of each input. See [`vmap`](crate::autograd::vmap).
    ///
    /// The function sees the inputs without those axes, and each result has the items along a new first axis.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2], &Cpu)?;
    /// let dots = DynTensor::vmap(&[(&x, 0), (&x, 1)], |x| Ok(vec![x[0].mul(&x[1])?.sum_all()?]))?;
    /// assert_eq!(dots[0].to_vec::<f32>()?, [7.0, 22.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no input, one lacks its axis, those axes differ in size, or the function fails.
    #[track_caller]
    pub fn vmap(
        inputs: &[(&DynTensor, isize)],
        function: impl FnOnce(&[DynTensor]) -> Result<Vec<DynTensor>>,
    ) -> Result<Vec<DynTensor>> {
        op("vmap", || {
            let arguments = inputs.iter().map(|&(input, axis)| Ok((input.clone(), Some(input.axis(axis)?))));
            vmap(&arguments.collect::<Result<Vec<_>>>()?, function)
        })
    }
}

pub(crate) fn vmap(
    arguments: &[Argument],
    function: impl FnOnce(&[DynTensor]) -> Result<Vec<DynTensor>>,
) -> Result<Vec<DynTensor>> {
    let level = Level::of_items(item_count(arguments)?);
    let item =
        |(input, axis): &Argument| axis.map_or_else(|| input.clone(), |axis| level.item_of(&input.axis_moved(axis, 0)));
    let items = Vec::from_iter(arguments.iter().map(item));
    let results = level.run(|| call_user(is_grad_enabled(), || function(&items)))?;
    results.iter().map(|result| level.stacked(result)).collect()
}

/// The size that the arguments' axes share.
pub(super) fn item_count(arguments: &[Argument]) -> Result<usize> {
    let mut mapped = arguments.iter().filter_map(|(input, axis)| Some((input, (*axis)?)));
    let (first, axis) = mapped.next().ok_or_else(|| error!(Value, "at least one input must have the axis"))?;
    let count = first.shape()[axis];
    for (other, own_axis) in mapped {
        let (name, size) = (first.axis_name(axis), other.shape()[own_axis]);
        let (first, other) = (first.describe(), other.describe());
        ensure!(size == count, Shape, "axis {name} is {count} in one input but {size} in another: {first} and {other}");
    }
    Ok(count)
}
