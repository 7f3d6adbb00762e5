//! Reshaping, reordering, cutting, joining and padding.

use crate::call::{Arg, Call, Outcome, Stop};
use crate::typed::float;
use dimwise::{SliceEntry, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    let number = |position, name| call.get::<isize>(position, name);
    let numbers = |position, name| call.get::<Vec<isize>>(position, name);
    let size = |position, name| call.get::<usize>(position, name);
    let sizes = |position, name| call.get::<Vec<usize>>(position, name);
    let offset = || call.optional(1, "offset").unwrap_or(0);
    let result = match call.op.as_str() {
        "reshape" => x().reshape(&numbers(1, "shape")),
        "flatten" => x().flatten(number(1, "start_dim"), number(2, "end_dim")),
        "unflatten" => x().unflatten(number(1, "dim"), &numbers(2, "sizes")),
        "squeeze" => x().squeeze(number(1, "dim")),
        "unsqueeze" => x().unsqueeze(number(1, "dim")),
        "permute" => x().permute(&numbers(1, "dims")),
        "transpose" => x().transpose(number(1, "dim0"), number(2, "dim1")),
        "movedim" => x().movedim(&numbers(1, "source"), &numbers(2, "destination")),
        "expand" => x().expand(&numbers(1, "size")),
        "flip" => x().flip(&numbers(1, "dims")),
        "fliplr" => x().flip(&[1]),
        "flipud" => x().flip(&[0]),
        "rot90" => x().rot90(number(1, "k"), numbers(2, "dims")[0], numbers(2, "dims")[1]),
        "roll" => x().roll(&numbers(1, "shifts"), &numbers(2, "dims")),
        "repeat" | "tile" => x().repeat(&sizes(1, "repeats")),
        "repeat_interleave" => x().repeat_interleave(size(1, "repeats"), number(2, "dim")),
        "narrow" => x().narrow(number(1, "dim"), number(2, "start"), size(3, "length")),
        "select" => x().select(number(1, "dim"), number(2, "index")),
        "slice" => x().slice(&slice_entries(call)),
        "unbind" => return Ok(x().unbind(number(1, "dim"))?),
        "split" => return Ok(x().split(&sizes(1, "split_size"), number(2, "dim"))?),
        "chunk" => return Ok(x().chunk(size(1, "chunks"), number(2, "dim"))?),
        "tensor_split" => return Ok(x().tensor_split(&numbers(1, "indices"), number(2, "dim"))?),
        "cat" => DynTensor::cat(&parts(call).iter().collect::<Vec<_>>(), number(1, "dim")),
        "stack" => DynTensor::stack(&parts(call).iter().collect::<Vec<_>>(), number(1, "dim")),
        "tril" => x().tril(offset()),
        "triu" => x().triu(offset()),
        "diagonal" => x().diagonal(offset(), number(2, "dim1"), number(3, "dim2")),
        "diag_embed" => x().diag_embed(offset()),
        "pad" => {
            // PyTorch lists the last axis first.
            let widths = numbers(1, "pad");
            let widths: Vec<_> = widths.chunks(2).zip(1..).map(|(pair, back)| (-back, pair[0], pair[1])).collect();
            x().pad(&widths, pad_mode(call))
        }
        "pad_interior" => {
            let (before, after, between) = (sizes(1, "low"), sizes(2, "high"), sizes(3, "interior"));
            let widths = (0..before.len()).map(|axis| (axis as isize, before[axis], after[axis], between[axis]));
            x().pad_interior(&widths.collect::<Vec<_>>())
        }
        "as_strided" => x().as_strided(&sizes(1, "size"), &numbers(2, "stride"), size(3, "storage_offset")),
        "as_strided_scatter" => {
            assert_eq!(call.tensor(1).shape(), sizes(2, "size"));
            x().as_strided_scatter(&call.tensor(1), &numbers(3, "stride"), size(4, "offset"))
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
