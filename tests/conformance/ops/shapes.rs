//! Reshaping, reordering, cutting, joining and padding.

use crate::call::{Arg, Call, Outcome, Stop};
use crate::typed::float;
use dimwise::{DType, Scalar, SliceEntry, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    let number = |position, name| call.get::<isize>(position, name);
    let numbers = |position, name| call.get::<Vec<isize>>(position, name);
    let size = |position, name| call.get::<usize>(position, name);
    let sizes = |position, name| call.get::<Vec<usize>>(position, name);
    let number_or = |position, name, default| call.optional::<isize>(position, name).unwrap_or(default);
    let (offset, axis) = (|| number_or(1, "offset", 0), |position| number_or(position, "dim", 0));
    let storage_offset = |position| call.optional(position, "storage_offset").unwrap_or(0);
    let result = match call.op.as_str() {
        "reshape" => x().reshape(&numbers(1, "shape")),
        "flatten" => x().flatten(number_or(1, "start_dim", 0), number_or(2, "end_dim", -1)),
        "unflatten" => x().unflatten(number(1, "dim"), &numbers(2, "sizes")),
        "squeeze" => match call.optional(1, "dim") {
            None => x().squeeze_all(),
            Some(axes @ Arg::List(_)) => x().squeeze_axes(&axes.to::<Vec<isize>>()),
            Some(axis) => x().squeeze(axis.to()),
        },
        "contiguous" => x().contiguous(),
        "expand_as" => x().expand_as(&call.tensor(1)),
        "unsqueeze" => x().unsqueeze(number(1, "dim")),
        "permute" => x().permute(&numbers(1, "dims")),
        "transpose" => x().transpose(number(1, "dim0"), number(2, "dim1")),
        "movedim" => x().movedim(&numbers(1, "source"), &numbers(2, "destination")),
        "expand" => x().expand(&numbers(1, "size")),
        "flip" => x().flip(&numbers(1, "dims")),
        "fliplr" => x().flip(&[1]),
        "flipud" => x().flip(&[0]),
        "rot90" => {
            let plane = call.optional(2, "dims").unwrap_or(vec![0, 1]);
            x().rot90(number_or(1, "k", 1), plane[0], plane[1])
        }
        "roll" => match call.optional::<Vec<isize>>(2, "dims") {
            Some(axes) => x().roll(&numbers(1, "shifts"), &axes),
            None => x().roll_all(number(1, "shifts")),
        },
        "repeat" | "tile" => x().repeat(&sizes(1, "repeats")),
        "repeat_interleave" => {
            let x = if call.optional::<isize>(2, "dim").is_some() { x() } else { x().flatten(0, -1)? };
            match call.get(1, "repeats") {
                Arg::Tensor(counts) => x.repeat_each(&counts, axis(2), call.named("output_size")),
                count => x.repeat_interleave(count.to(), axis(2)),
            }
        }
        "narrow" => x().narrow(number(1, "dim"), number(2, "start"), size(3, "length")),
        "select" => x().select(number(1, "dim"), number(2, "index")),
        "slice" => x().slice(&slice_entries(call)),
        "unbind" => return Ok(x().unbind(axis(1))?),
        "split" => match call.get(1, "split_size") {
            sizes @ Arg::List(_) => return Ok(x().split(&sizes.to::<Vec<usize>>(), axis(2))?),
            size => return Ok(x().split_every(size.to(), axis(2))?),
        },
        "chunk" => return Ok(x().chunk(size(1, "chunks"), axis(2))?),
        "tensor_split" => return super::shape_forms::tensor_split(call, axis(2)),
        "cat" => DynTensor::cat(&refs(&parts(call)), axis(1)),
        "stack" => DynTensor::stack(&refs(&parts(call)), axis(1)),
        "tril" => x().tril(offset()),
        "triu" => x().triu(offset()),
        "diagonal" => x().diagonal(offset(), number_or(2, "dim1", 0), number_or(3, "dim2", 1)),
        "linalg.diagonal" => x().diagonal(offset(), number_or(2, "dim1", -2), number_or(3, "dim2", -1)),
        "diag_embed" => x().diag_embed_at(offset(), number_or(2, "dim1", -2), number_or(3, "dim2", -1)),
        "pad" => match (pad_mode(call), call.optional(3, "value")) {
            (PadMode::Zeros, Some(value)) => x().pad_constant(&widths(call), as_kind_of(&x(), value)),
            (mode, _) => x().pad(&widths(call), mode),
        },
        "pad_interior" => {
            let (before, after, between) = (sizes(1, "low"), sizes(2, "high"), sizes(3, "interior"));
            let widths = (0..before.len()).map(|axis| (axis as isize, before[axis], after[axis], between[axis]));
            x().pad_interior(&widths.collect::<Vec<_>>())
        }
        "as_strided" => x().as_strided(&sizes(1, "size"), &numbers(2, "stride"), storage_offset(3)),
        "as_strided_scatter" => {
            assert_eq!(call.tensor(1).shape(), sizes(2, "size"));
            x().as_strided_scatter(&call.tensor(1), &numbers(3, "stride"), storage_offset(4))
        }
        "dynamic_slice" => x().dynamic_slice(&call.tensor(1), &sizes(2, "sizes")),
        "dynamic_update_slice" => x().dynamic_update_slice(&call.tensor(1), &call.tensor(2)),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}

/// A typed call fixes its axes, so each arm serves the cases that choose those.
pub fn typed(call: &Call) -> Outcome {
    const FIRST: Axis<0> = Axis;
    const MIDDLE: Axis<1> = Axis;
    let (x, matrix) = (|| call.float::<Rank3>(0), |position| call.float::<Rank2>(position));
    let numbers = |position| call.get::<Vec<isize>>(position, "");
    let sizes = |position| call.get::<Vec<usize>>(position, "");
    let (number, size) = (|position| numbers(position)[0], |position| sizes(position)[0]);
    let is = |position, wanted: &[isize]| if numbers(position) == wanted { Ok(()) } else { Err(Stop::Unfit) };
    let matrices = || parts(call).into_iter().map(float::<Rank2>).collect::<Result<Vec<_>, Stop>>();
    let result = match call.op.as_str() {
        "reshape" => is(1, &[4, -1]).and(x())?.reshape((Dyn(4), Dyn)).into_dyn(),
        "flatten" => is(1, &[1]).and(is(2, &[2])).and(x())?.flatten((MIDDLE, Last)).into_dyn(),
        "unflatten" => {
            is(1, &[2]).and(is(2, &[2, -1])).and(x())?.with_axis(Last, Prod(Dyn(2), Dyn)).unflatten(Last).into_dyn()
        }
        "squeeze" => is(1, &[1]).and(x())?.squeeze(MIDDLE).into_dyn(),
        "unsqueeze" => is(1, &[-1]).and(x())?.unsqueeze(Last).into_dyn(),
        "permute" => is(1, &[2, 0, 1]).and(x())?.permute((Last, FIRST, MIDDLE)).into_dyn(),
        "transpose" => is(1, &[0]).and(is(2, &[-1])).and(x())?.transpose(FIRST, Last).into_dyn(),
        "movedim" => is(1, &[0, 1]).and(is(2, &[2, 0])).and(x())?.movedim(FIRST, Last).into_dyn(),
        "expand" => is(1, &[2, 2, 3, 4]).and(x())?.expand((Dyn(2), Dyn(2), Dyn(3), Dyn(4))).into_dyn(),
        "flip" => is(1, &[0, 2]).and(x())?.flip((FIRST, Last)).into_dyn(),
        "fliplr" => x()?.flip(MIDDLE).into_dyn(),
        "flipud" => x()?.flip(FIRST).into_dyn(),
        "rot90" => is(2, &[1, 2]).and(x())?.rot90(number(1), MIDDLE, Last).into_dyn(),
        "roll" => is(2, &[0, 2]).and(x())?.roll(numbers(1)[0], FIRST).roll(numbers(1)[1], Last).into_dyn(),
        "repeat" => is(1, &[2, 1, 1, 2]).and(x())?.unsqueeze(FIRST).repeat(2, FIRST).repeat(2, Last).into_dyn(),
        "tile" => is(1, &[2, 1]).and(x())?.repeat(2, MIDDLE).into_dyn(),
        "repeat_interleave" => is(2, &[1]).and(x())?.repeat_interleave(size(1), MIDDLE).into_dyn(),
        "narrow" => is(1, &[1]).and(x())?.narrow(MIDDLE, number(2), size(3)).into_dyn(),
        "select" => is(1, &[1]).and(x())?.select(MIDDLE, number(2)).into_dyn(),
        "slice" => match slice_entries(call)[..] {
            [SliceEntry::Ellipsis, SliceEntry::Index(index)] => x()?.slice(s![..., index]).into_dyn(),
            _ => return Err(Stop::Unfit),
        },
        "unbind" => return untyped(is(1, &[1]).and(x())?.unbind(MIDDLE)),
        "split" => return untyped(is(2, &[2]).and(x())?.split(&sizes(1)[..], Last)),
        "chunk" => return untyped(is(2, &[1]).and(x())?.chunk(size(1), MIDDLE)),
        "tensor_split" => return untyped(is(2, &[2]).and(x())?.tensor_split(&numbers(1), Last)),
        "cat" => cat(is(1, &[1]).and(matrices())?, Last).into_dyn(),
        "stack" => stack(is(1, &[-1]).and(matrices())?, Last).into_dyn(),
        "tril" => x()?.tril(number(1)).into_dyn(),
        "triu" => x()?.triu(number(1)).into_dyn(),
        "diagonal" => is(2, &[2]).and(is(3, &[0])).and(x())?.diagonal(number(1), Last, FIRST).into_dyn(),
        "diag_embed" => x()?.diag_embed(0).into_dyn(),
        "pad" => match sizes(1)[..] {
            [before, after] => x()?.pad(Last, before, after, pad_mode(call)).into_dyn(),
            _ => return Err(Stop::Unfit),
        },
        "pad_interior" => {
            let (before, after, between) = (sizes(1), sizes(2), sizes(3));
            let padded = x()?.pad_interior(FIRST, before[0], after[0], between[0]);
            let padded = padded.pad_interior(MIDDLE, before[1], after[1], between[1]);
            padded.pad_interior(Last, before[2], after[2], between[2]).into_dyn()
        }
        "as_strided" => {
            is(1, &[3, 3]).and(is(2, &[2, 1])).and(x())?.as_strided((Dyn(3), Dyn(3)), [2, 1], size(3)).into()
        }
        "as_strided_scatter" => is(3, &[5, 2]).and(matrix(0))?.as_strided_scatter(&matrix(1)?, [5, 2], size(4)).into(),
        "dynamic_slice" => {
            is(2, &[2, 3]).and(matrix(0))?.dynamic_slice(&call.int::<Rank1>(1)?, (Dyn(2), Dyn(3)))?.into()
        }
        "dynamic_update_slice" => matrix(0)?.dynamic_update_slice(&matrix(1)?, &call.int::<Rank1>(2)?)?.into_dyn(),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result])
}

pub fn refs(tensors: &[DynTensor]) -> Vec<&DynTensor> {
    tensors.iter().collect()
}

/// PyTorch converts a number to the kind of the tensor that it is stored in, where dimwise leaves that to the caller.
pub fn as_kind_of(x: &DynTensor, value: Scalar) -> Scalar {
    match value {
        Scalar::Bool(value) if x.dtype() != DType::Bool => i64::from(value).into(),
        Scalar::Int(value) if x.dtype() == DType::Bool => (value != 0).into(),
        Scalar::Float(value) if x.dtype() == DType::Bool => (value != 0.0).into(),
        Scalar::Float(value) if x.dtype().is_int() => (value as i64).into(),
        value => value,
    }
}

/// PyTorch lists the last axis first.
pub fn widths(call: &Call) -> Vec<(isize, isize, isize)> {
    call.get::<Vec<isize>>(1, "pad").chunks(2).zip(1..).map(|(pair, back)| (-back, pair[0], pair[1])).collect()
}

fn untyped(pieces: Vec<impl Into<DynTensor>>) -> Outcome {
    Ok(pieces.into_iter().map(Into::into).collect())
}

fn parts(call: &Call) -> Vec<DynTensor> {
    call.get(0, "tensors")
}

fn pad_mode(call: &Call) -> PadMode {
    match call.optional::<String>(2, "mode").as_deref() {
        None | Some("constant") => PadMode::Zeros,
        Some("reflect") => PadMode::Reflect,
        Some("replicate") => PadMode::Replicate,
        Some("circular") => PadMode::Circular,
        Some(other) => panic!("`{other}` is not a mode of padding"),
    }
}

fn slice_entries(call: &Call) -> Vec<SliceEntry> {
    let bound = |bound: &Arg| (!matches!(bound, Arg::Null)).then(|| bound.to());
    let entry = |entry: Arg| match entry {
        Arg::Null => SliceEntry::NewAxis,
        Arg::Text(_) => SliceEntry::Ellipsis,
        Arg::List(range) => SliceEntry::Range { start: bound(&range[0]), end: bound(&range[1]), step: range[2].to() },
        index => SliceEntry::Index(index.to()),
    };
    call.rest(1).into_iter().map(entry).collect()
}
