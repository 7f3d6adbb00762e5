//! Grids, windows, blocks and shuffles, and broadcasting as an op.

use super::shapes::refs;
use crate::call::{Call, Outcome, Stop};
use dimwise::{DType, Result, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    let size = |position, name| call.get::<usize>(position, name);
    let number = |position, name, default| call.optional::<isize>(position, name).unwrap_or(default);
    // These come one by one, or in a list.
    let tensors = || call.rest::<Vec<DynTensor>>(0).concat();
    let each = |widen: fn(&DynTensor) -> Result<DynTensor>| Ok(tensors().iter().map(widen).collect::<Result<_>>()?);
    let triangle = |indices: fn(usize, usize, isize, &AnyDevice) -> Result<DynTensor>| {
        let dtype = call.named("dtype").unwrap_or(DType::I64);
        indices(size(0, "row"), size(1, "col"), number(2, "offset", 0), &call.device)?.to_dtype(dtype)
    };
    let result = match call.op.as_str() {
        "atleast_1d" => return each(DynTensor::atleast_1d),
        "atleast_2d" => return each(DynTensor::atleast_2d),
        "atleast_3d" => return each(DynTensor::atleast_3d),
        "broadcast_tensors" => return Ok(DynTensor::broadcast_tensors(&refs(&tensors()))?),
        "broadcast_shapes" => {
            let shapes = call.rest::<Vec<usize>>(0);
            let common = DynTensor::broadcast_shapes(&Vec::from_iter(shapes.iter().map(Vec::as_slice)))?;
            DynTensor::from_slice(&Vec::from_iter(common.iter().map(|&n| n as i64)), &[common.len()], &call.device)
        }
        "sum_to_size" => x().sum_to_size(&call.rest::<Vec<usize>>(1).concat()),
        "meshgrid" => {
            let grids = DynTensor::meshgrid(&refs(&tensors()))?;
            let swaps = call.named::<String>("indexing").is_some_and(|order| order == "xy") && grids.len() > 1;
            return Ok(grids.iter().map(|grid| grid.transpose(0, swaps.into())).collect::<Result<_>>()?);
        }
        "cartesian_prod" => DynTensor::cartesian_prod(&refs(&tensors())),
        "combinations" => {
            let replaces = call.optional(2, "with_replacement").unwrap_or(false);
            x().combinations(size(1, "r"), if replaces { Replacement::With } else { Replacement::Without })
        }
        "tril_indices" => triangle(DynTensor::tril_indices),
        "triu_indices" => triangle(DynTensor::triu_indices),
        "unravel_index" => return Ok(x().unravel_index(&call.get::<Vec<usize>>(1, "shape"))?),
        "block_diag" => DynTensor::block_diag(&refs(&tensors())),
        "diagonal_scatter" => {
            x().diagonal_scatter(&call.tensor(1), number(2, "offset", 0), number(3, "dim1", 0), number(4, "dim2", 1))
        }
        "unfold" => x().unfold(call.get(1, "dimension"), size(2, "size"), size(3, "step")),
        "diff" => {
            let (order, axis) = (call.optional(1, "n").unwrap_or(1), number(2, "dim", -1));
            // With no difference to take, PyTorch leaves out both ends.
            let end = |position, name| call.optional::<DynTensor>(position, name).filter(|_| order > 0);
            let parts = Vec::from_iter([end(3, "prepend"), Some(x()), end(4, "append")].into_iter().flatten());
            DynTensor::cat(&refs(&parts), axis)?.diff(order, axis)
        }
        "pixel_shuffle" => x().pixel_shuffle(size(1, "upscale_factor")),
        "pixel_unshuffle" => x().pixel_unshuffle(size(1, "downscale_factor")),
        "channel_shuffle" => x().channel_shuffle(size(1, "groups"), 1),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}
