//! PyTorch's ops on shapes that dimwise serves by another form.

use super::shapes::{as_kind_of, refs, widths};
use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{Result, SliceEntry, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    let joined = |widen: fn(&DynTensor) -> Result<DynTensor>, axis| {
        let parts = call.get::<Vec<DynTensor>>(0, "tensors").iter().map(widen).collect::<Result<Vec<_>>>()?;
        DynTensor::cat(&refs(&parts), if parts[0].rank() == 1 { 0 } else { axis })
    };
    let result = match call.op.as_str() {
        "clone" => Ok(x()),
        "T" => x().permute(&Vec::from_iter((0..x().rank() as isize).rev())),
        "t" => x().transpose(0, -1),
        "mT" => x().t(),
        "H" | "mH" => x().adjoint(),
        "ravel" => x().flatten(0, -1),
        "view" => x().reshape(&call.get::<Vec<isize>>(1, "shape")),
        "view_as" | "reshape_as" => x().reshape(&Vec::from_iter(call.tensor(1).shape().iter().map(|&n| n as isize))),
        "broadcast_to" => x().expand(&call.get::<Vec<isize>>(1, "size")),
        "hstack" => joined(DynTensor::atleast_1d, 1),
        "vstack" => joined(DynTensor::atleast_2d, 0),
        "dstack" => joined(DynTensor::atleast_3d, 2),
        "column_stack" => joined(|x| if x.rank() < 2 { x.atleast_2d()?.t() } else { Ok(x.clone()) }, 1),
        "split_with_sizes" => {
            return Ok(x().split(&call.get::<Vec<usize>>(1, "split_sizes"), call.optional(2, "dim").unwrap_or(0))?);
        }
        "hsplit" => return tensor_split(call, isize::from(x().rank() > 1)),
        "vsplit" => return tensor_split(call, 0),
        "dsplit" => return tensor_split(call, 2),
        "diag" if x().rank() == 2 => x().diagonal(call.optional(1, "diagonal").unwrap_or(0), 0, 1),
        "diag" | "diagflat" => x().flatten(0, -1)?.diag_embed(call.optional(1, "offset").unwrap_or(0)),
        "constant_pad_nd" => {
            x().pad_constant(&widths(call), as_kind_of(&x(), call.optional(2, "value").unwrap_or(0.into())))
        }
        "fill" => written(x(), |x| x.fill_(as_kind_of(x, call.get(1, "value")))),
        "zero_" => written(x(), DynTensor::zero_),
        "slice_of_axis" => x().slice(&on_axis(call, 1, range(call, 2))),
        "slice_scatter" => written(x(), |x| x.slice_assign(&on_axis(call, 2, range(call, 3)), call.tensor(1))),
        "select_scatter" => {
            let position = SliceEntry::Index(call.get(3, "index"));
            written(x(), |x| x.slice_assign(&on_axis(call, 2, position), call.tensor(1)))
        }
        "argwhere" => x().nonzero(),
        "take_along_dim" => match call.optional(2, "dim") {
            Some(axis) => take_along(&x(), &call.tensor(1), axis),
            None => x().take(&call.tensor(1).flatten(0, -1)?),
        },
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}

/// Argument 1 is a count of parts, or the places to cut.
pub fn tensor_split(call: &Call, axis: isize) -> Outcome {
    Ok(match call.get(1, "indices") {
        cuts @ Arg::List(_) => call.tensor(0).tensor_split(&cuts.to::<Vec<isize>>(), axis)?,
        count => call.tensor(0).split_evenly(count.to(), axis)?,
    })
}

fn written(mut x: DynTensor, write: impl FnOnce(&mut DynTensor) -> Result<()>) -> Result<DynTensor> {
    write(&mut x).map(|()| x)
}

fn range(call: &Call, position: usize) -> SliceEntry {
    let (start, end) = (call.optional(position, "start"), call.optional(position + 1, "end"));
    SliceEntry::Range { start, end, step: call.optional(position + 2, "step").unwrap_or(1) }
}

/// A slice that is `entry` on the axis that the argument at `position` gives.
fn on_axis(call: &Call, position: usize, entry: SliceEntry) -> Vec<SliceEntry> {
    let axis = call.optional::<isize>(position, "dim").unwrap_or(0).rem_euclid(call.tensor(0).rank() as isize);
    (0..axis).map(|_| (..).into()).chain([entry]).collect()
}

/// `gather`, once the other axes have been broadcast.
fn take_along(x: &DynTensor, index: &DynTensor, axis: isize) -> Result<DynTensor> {
    let mut sizes =
        Vec::from_iter(x.shape().iter().zip(index.shape()).map(|(&a, &b)| if a == 1 { b } else { a } as isize));
    sizes[axis.rem_euclid(x.rank() as isize) as usize] = -1;
    x.expand(&sizes)?.gather(axis, &index.expand(&sizes)?)
}
