//! Rotary position embedding, in one launch whatever the strides.

use super::super::{
    runtime::{Stream, is_aligned},
    strided::{Walk, needs_wide_index},
};
use crate::{
    backend::{Array, FastResult, Rotation},
    base::{DType, Layout, PerAxis, Result},
};
use dimwise_cuda_kernels::ROPE;

/// These two are as in `rope.cu`.
const AXES: usize = 4;
const THREADS: usize = 256;
const PACK_BYTES: usize = 16;

pub(super) fn forward(stream: &Stream, rotation: Rotation, inputs: &[Option<&Array>]) -> Option<Result<FastResult>> {
    let &[Some(x), Some(cos), Some(sin)] = inputs else { return None };
    if cos.dtype != sin.dtype || (cos.dtype == DType::F64 && x.dtype != DType::F64) {
        return None;
    }
    // The result's axes are nested as the input's are, so that heads that were split off merge again without a copy.
    let last = x.layout.rank() - 1;
    let mut outer: PerAxis<usize> = (0..last).rev().collect();
    outer.sort_by_key(|&axis| x.layout.strides[axis].unsigned_abs().wrapping_sub(1));
    let result = Layout::dense(x.shape(), [last].into_iter().chain(outer.iter().copied()));
    let spread = |table: &Array| {
        let mut strides = PerAxis::from_elem(0, last + 1);
        (strides[rotation.position], strides[last]) = (table.layout.strides[0], table.layout.strides[1]);
        Layout { shape: x.layout.shape.clone(), strides, offset: 0 }
    };
    let layouts = [&x.layout, &spread(cos), &spread(sin), &result];
    let walk = Walk::new(x.shape(), outer, &layouts);
    // The kernel's first axis is that of the features, which takes the place of padding.
    walk.sizes
        .iter()
        .skip(AXES - 1)
        .all(|&size| size == 1)
        .then(|| turn(stream, rotation, [x, cos, sin], layouts, walk))
}

/// `layouts` are those of the operands and of the result, and `walk` is over their axes but the last.
fn turn(
    stream: &Stream,
    rotation: Rotation,
    operands @ [x, cos, _]: [&Array; 3],
    layouts: [&Layout; 4],
    mut walk: Walk,
) -> Result<FastResult> {
    let last = x.layout.rank() - 1;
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
    let output = stream.new_array(x.shape(), x.dtype)?.view(layouts[3].clone());
    let mut launch = stream.launch(stream.gpu.kernel(ROPE, "rope", &defines)?);
    for (operand, strides) in operands.into_iter().zip(&walk.strides) {
        launch.structure(|walked| {
            walked.reads(operand).strides(strides);
        });
    }
    launch.structure(|walked| {
        walked.writes(&output).strides(&walk.strides[3]);
    });
    launch.extents(&walk.sizes).size(walk.count()).size(pairs).value(if rotation.backwards { -1f32 } else { 1.0 });
    // SAFETY: the walk stays within each layout, and the tables are read only at the columns of the pairs.
    unsafe { launch.run(stream.grid(walk.count().div_ceil(THREADS), THREADS)) }?;
    drop(launch);
    Ok(FastResult { output, saved: Vec::new() })
}
