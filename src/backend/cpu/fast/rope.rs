//! Rotary position embedding in one pass, for rows that are slices.

use crate::{
    backend::{Array, InputOutline, Outline, Rotation, outline::outer_axes},
    base::{DType, Layout},
};
use dimwise_kernels::rope::{Rope, Turn};

/// The axes that the kernel takes beside that of the features.
const OUTER_AXES: usize = 3;

/// The result's axes are nested as the input's are, so that heads that were split off merge again without a copy.
pub(super) fn outline(inputs: &[InputOutline]) -> Option<Outline> {
    let &[Some(x), Some(cos), Some(sin)] = inputs else { return None };
    let is_accepted = matches!(x.dtype, DType::F32 | DType::F64)
        && [cos, sin].iter().all(|table| table.dtype == x.dtype && table.layout.is_contiguous())
        && x.layout.rank() <= OUTER_AXES + 1
        && x.layout.strides.last() == Some(&1);
    let order = [x.layout.rank() - 1].into_iter().chain(outer_axes(x.layout));
    is_accepted.then(|| Outline { layout: Layout::dense(&x.layout.shape, order), dtype: x.dtype })
}

pub(super) fn forward<T: Turn>(x: &Array, tables: [&Array; 2], rotation: Rotation, output: &mut Array) {
    let Rotation { interleaved, backwards, .. } = rotation;
    let (mut axes, mut position) = ([(1, 0); OUTER_AXES], 0);
    for (place, axis) in (0..OUTER_AXES).rev().zip(outer_axes(&x.layout)) {
        axes[place] = (x.shape()[axis], x.layout.strides[axis]);
        position = if axis == rotation.position { place } else { position };
    }
    let (data, offset, width) = (x.elements(), x.layout.offset, x.shape()[x.layout.rank() - 1]);
    let rope =
        Rope { data, offset, axes, position, width, tables: tables.map(Array::as_slice), interleaved, backwards };
    T::turn(&rope, output.elements_mut());
}
