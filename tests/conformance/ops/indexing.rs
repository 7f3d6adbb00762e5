//! Gathering, scattering and masks.

use super::shapes::as_kind_of;
use crate::call::{Arg, Call, Outcome, Stop};
use crate::typed::int;
use dimwise::{Operand, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let (x, tensor) = (|| call.tensor(0), |position| call.tensor(position));
    let axis = || call.get::<isize>(1, "dim");
    let values = |position| match call.get(position, "values") {
        Arg::Scalar(value) => as_kind_of(&x(), value).into(),
        values => values.to::<Operand>(),
    };
    let result = match call.op.as_str() {
        "index_select" => x().index_select(axis(), &tensor(2)),
        "gather" => x().gather(axis(), &tensor(2)),
        "scatter" => match call.named::<String>("reduce").as_deref() {
            None => x().scatter(axis(), &tensor(2), values(3)),
            Some("add") => x().scatter_add(axis(), &tensor(2), values(3)),
            Some("multiply") => {
                let factors = match call.get(3, "values") {
                    Arg::Scalar(factor) => DynTensor::full(&[], factor, x().dtype(), &call.device)?,
                    factors => factors.to(),
                };
                x().scatter_reduce(axis(), &tensor(2), &factors, ScatterReduce::Product, true)
            }
            Some(other) => panic!("`{other}` is not a reduction"),
        },
        "scatter_add" => x().scatter_add(axis(), &tensor(2), values(3)),
        "scatter_reduce" => x().scatter_reduce(axis(), &tensor(2), &tensor(3), reduction(call), includes_self(call)),
        "index_add" => {
            x().index_add(axis(), &tensor(2), &tensor(3).mul(call.named::<Operand>("alpha").unwrap_or(1.into()))?)
        }
        "index_reduce" => x().index_reduce(axis(), &tensor(2), &tensor(3), reduction(call), includes_self(call)),
        "index_copy" => x().index_copy(axis(), &tensor(2), &tensor(3)),
        "index_fill" => x().index_fill(axis(), &tensor(2), values(3)),
        "index" => x().index(&indices(call).iter().collect::<Vec<_>>()),
        "index_put" if accumulates(call) => x().index_put_add(&indices(call).iter().collect::<Vec<_>>(), values(2)),
        "index_put" => x().index_put(&indices(call).iter().collect::<Vec<_>>(), values(2)),
        "masked_fill" => x().masked_fill(&tensor(1), values(2)),
        "masked_select" => x().masked_select(&tensor(1)),
        "masked_scatter" => x().masked_scatter(&tensor(1), &tensor(2)),
        "take" => x().take(&tensor(1)),
        "put" if accumulates(call) => x().put_add(&tensor(1), values(2)),
        "put" => x().put(&tensor(1), values(2)),
        "embedding" => x().embedding(&tensor(1)),
        "one_hot" => x().one_hot(call.get(1, "num_classes")),
        "nonzero" if call.named("as_tuple") == Some(true) => return Ok(x().atleast_1d()?.nonzero()?.unbind(1)?),
        "nonzero" => x().nonzero(),
        "nonzero_static" => x().nonzero_static(call.get(1, "size"), call.optional(2, "fill_value").unwrap_or(-1)),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}

/// The ops that take an axis are called on the last one.
pub fn typed(call: &Call) -> Outcome {
    let (vector, matrix) = (|position| call.float::<Rank1>(position), |position| call.float::<Rank2>(position));
    let (list, grid) = (|position| call.int::<Rank1>(position), |position| call.int::<Rank2>(position));
    let by_columns = || if call.get::<isize>(1, "dim") == 1 { matrix(0) } else { Err(Stop::Unfit) };
    let number = |position| call.get::<f64>(position, "value");
    let index = |position: usize| indices(call).swap_remove(position);
    let result = match call.op.as_str() {
        "index_select" => by_columns()?.index_select(Last, &list(2)?)?.into_dyn(),
        "gather" => vector(0)?.gather(Last, &list(2)?)?.into_dyn(),
        "scatter" => by_columns()?.scatter(Last, &grid(2)?, matrix(3)?)?.into_dyn(),
        "scatter_add" => by_columns()?.scatter_add(Last, &grid(2)?, matrix(3)?)?.into_dyn(),
        "scatter_reduce" => {
            by_columns()?.scatter_reduce(Last, &grid(2)?, &matrix(3)?, reduction(call), includes_self(call))?.into_dyn()
        }
        "index_add" => by_columns()?.index_add(Last, &list(2)?, &(matrix(3)? * alpha(call)))?.into_dyn(),
        "index_copy" => by_columns()?.index_copy(Last, &list(2)?, &matrix(3)?)?.into_dyn(),
        "index_fill" => by_columns()?.index_fill(Last, &list(2)?, number(3))?.into_dyn(),
        "index" => call.float::<Rank3>(0)?.index((&int::<Rank2>(index(0))?, &int::<Rank1>(index(1))?))?.into_dyn(),
        "index_put" => {
            let (x, at, values) = (matrix(0)?, (&int::<Rank1>(index(0))?, &int::<Rank1>(index(1))?), vector(2)?);
            if accumulates(call) { x.index_put_add(at, values) } else { x.index_put(at, values) }?.into_dyn()
        }
        "masked_fill" => matrix(0)?.masked_fill(&call.boolean::<Rank1>(1)?, number(2)).into_dyn(),
        "masked_select" => matrix(0)?.masked_select(&call.boolean::<Rank2>(1)?)?.into_dyn(),
        "masked_scatter" => matrix(0)?.masked_scatter(&call.boolean::<Rank2>(1)?, &vector(2)?)?.into_dyn(),
        "take" => matrix(0)?.take(&grid(1)?)?.into_dyn(),
        "put" if accumulates(call) => matrix(0)?.put_add(&list(1)?, vector(2)?)?.into_dyn(),
        "put" => matrix(0)?.put(&list(1)?, vector(2)?)?.into_dyn(),
        "embedding" => grid(0)?.embedding(&matrix(1)?)?.into_dyn(),
        "one_hot" => grid(0)?.one_hot(Dyn(call.get(1, "num_classes")))?.into_dyn(),
        "nonzero" => call.boolean::<Rank2>(0)?.nonzero()?.into_dyn(),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result])
}

fn indices(call: &Call) -> Vec<DynTensor> {
    call.get(1, "indices")
}

fn alpha(call: &Call) -> f64 {
    call.named("alpha").unwrap_or(1.0)
}

fn accumulates(call: &Call) -> bool {
    call.optional(3, "accumulate").unwrap_or(false)
}

fn includes_self(call: &Call) -> bool {
    call.named("include_self").unwrap_or(true)
}

fn reduction(call: &Call) -> ScatterReduce {
    match call.get::<String>(4, "reduce").as_str() {
        "sum" => ScatterReduce::Sum,
        "prod" => ScatterReduce::Product,
        "mean" => ScatterReduce::Mean,
        "amax" => ScatterReduce::Max,
        "amin" => ScatterReduce::Min,
        other => panic!("`{other}` is not a reduction"),
    }
}
