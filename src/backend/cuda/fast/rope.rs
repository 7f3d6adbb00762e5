//! Rotary position embedding, in one launch whatever the strides.

use super::super::{
    runtime::{Stream, is_aligned},
    strided::{Walk, needs_wide_index},
};
use crate::{
    backend::{Array, InputOutline, Outline, Rotation, outline::outer_axes},
    base::{DType, Layout, PerAxis, Result},
};
use dimwise_cuda_kernels::ROPE;

/// These two are as in `rope.cu`.
const AXES: usize = 4;
const THREADS: usize = 256;
const PACK_BYTES: usize = 16;

/// The result's axes are nested as the input's are, so that heads that were split off merge again without a copy.
pub(super) fn outline(rotation: Rotation, inputs: &[InputOutline]) -> Option<Outline> {
    let &[Some(x), Some(cos), Some(sin)] = inputs else { return None };
    if cos.dtype != sin.dtype || (cos.dtype == DType::F64 && x.dtype != DType::F64) {
        return None;
    }
    let (shape, outer) = (&x.layout.shape, outer_axes(x.layout));
    let layout = Layout::dense(shape, [outer.len()].into_iter().chain(outer.iter().copied()));
    // The kernel's first axis is that of the features. More than `AXES` have to merge.
    let fits = shape.len() <= AXES || {
        let [cos, sin] = [cos, sin].map(|table| spread(table.layout, rotation, shape));
        Walk::new(shape, outer, &[x.layout, &cos, &sin, &layout]).rank() < AXES
    };
    fits.then_some(Outline { layout, dtype: x.dtype })
}

/// A table as it is read beside each element of `shape`.
fn spread(table: &Layout, rotation: Rotation, shape: &[usize]) -> Layout {
    let mut strides = PerAxis::from_elem(0, shape.len());
    (strides[rotation.position], strides[shape.len() - 1]) = (table.strides[0], table.strides[1]);
    Layout { shape: shape.into(), strides, offset: 0 }
}

pub(super) fn forward(
    stream: &Stream,
    rotation: Rotation,
    operands @ [x, cos, sin]: [&Array; 3],
    output: &Array,
) -> Result<()> {
    let tables = [cos, sin].map(|table| spread(&table.layout, rotation, x.shape()));
    let layouts = [&x.layout, &tables[0], &tables[1], &output.layout];
    let (mut walk, last) = (Walk::new(x.shape(), outer_axes(&x.layout), &layouts), x.layout.rank() - 1);
    let (features, pairs, full) = (x.shape()[last], cos.shape()[1], PACK_BYTES / x.dtype.size_in_bytes());
    let is_packed = [features, pairs].iter().all(|size| size.is_multiple_of(full))
        && operands.iter().all(|operand| is_aligned(operand, full))
        && layouts.iter().all(|layout| layout.strides[last] == 1)
        && walk.strides.iter().flatten().all(|stride| stride.unsigned_abs().is_multiple_of(full));
    let lanes = if is_packed { full } else { 1 };
    walk.sizes.insert(0, (features - pairs) / lanes);
    walk.sizes.resize(AXES, 1);
    for (strides, layout) in walk.strides.iter_mut().zip(layouts) {
        strides.insert(0, layout.strides[last]);
        strides.resize(AXES, 0);
    }

    let defines = [
        ("STORED", x.dtype.into()),
        ("TABLE", cos.dtype.into()),
        ("INTERLEAVED", rotation.interleaved.into()),
        ("LANES", lanes.into()),
        ("WIDE_INDEX", needs_wide_index(x.layout.numel(), &layouts).into()),
    ];
    let mut launch = stream.launch(stream.gpu.kernel(ROPE, "rope", &defines)?);
    for (operand, strides) in operands.into_iter().zip(&walk.strides) {
        launch.structure(|walked| {
            walked.reads(operand).strides(strides);
        });
    }
    launch.structure(|walked| {
        walked.writes(output).strides(&walk.strides[3]);
    });
    launch.extents(&walk.sizes).size(walk.count()).size(pairs).value(if rotation.backwards { -1f32 } else { 1.0 });
    // SAFETY: the walk stays within each layout, and the tables are read only at the columns of the pairs.
    unsafe { launch.run(stream.grid(walk.count().div_ceil(THREADS), THREADS)) }
}
