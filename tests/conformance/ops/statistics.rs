//! Searching, counting, covariance, distances, and calculus on samples.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{Operand, Result, Scalar, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let (x, other) = (|| call.tensor(0), || call.tensor(1));
    let (p, eps) = (|| call.named("p").unwrap_or(2.0), |default| call.named("eps").unwrap_or(default));
    let dim = |default| call.named("dim").unwrap_or(default);
    Ok(vec![match call.op.as_str() {
        "searchsorted" => {
            let sorted = call.named("sorter").map_or(Ok(x()), |sorter| x().gather(-1, &sorter))?;
            let values = match call.get(1, "values") {
                Arg::Tensor(values) => values,
                value => DynTensor::full(&[], value.to::<Scalar>(), sorted.dtype(), &call.device)?,
            };
            as_wide_as_asked(call, sorted.searchsorted(&values, ties(call))?)?
        }
        "bucketize" => as_wide_as_asked(call, x().bucketize(&other(), ties(call))?)?,
        "isin" => x().isin(&other())?,
        "unique" | "unique_consecutive" => return unique(call),
        "bincount" => {
            let weights = call.named::<DynTensor>("weights");
            let counts = x().bincount(call.named("minlength").unwrap_or(0), weights.as_ref())?;
            // PyTorch's sums of integer weights are real numbers.
            if weights.is_some() { counts.to_dtype(call.precision)? } else { counts }
        }
        "histc" => {
            let (low, high) = (call.named("min").unwrap_or(0.0), call.named("max").unwrap_or(0.0));
            x().histc(call.named("bins").unwrap_or(100), (low != high).then_some((low, high)))?
        }
        "histogram" | "histogramdd" => return histogram(call),
        "cov" => {
            let (frequencies, weights) = (call.named("fweights"), call.named("aweights"));
            let correction: i64 = call.named("correction").unwrap_or(1);
            without_a_lone_variable(x().weighted_cov(-1, correction, frequencies.as_ref(), weights.as_ref())?)?
        }
        "corrcoef" => without_a_lone_variable(x().corrcoef(-1)?)?,
        "trapezoid" | "trapz" => x().trapezoid(dim(-1), spacing(call))?,
        "cumulative_trapezoid" => x().cumulative_trapezoid(dim(-1), spacing(call))?,
        "gradient" => {
            let axes = call.named("dim").unwrap_or_else(|| Vec::from_iter(0..x().rank() as isize));
            let spacings: Vec<Operand> = call.named("spacing").unwrap_or_else(|| vec![1.0.into()]);
            let edge_order = call.named("edge_order").unwrap_or(1);
            let slopes = axes.iter().zip(spacings.iter().cycle());
            return slopes.map(|(&axis, spacing)| Ok(x().gradient(axis, spacing.clone(), edge_order)?)).collect();
        }
        "equal" => x().equal(&other())?,
        "allclose" => x().allclose(&other(), call.named("rtol").unwrap_or(1e-5), call.named("atol").unwrap_or(1e-8))?,
        "dist" => x().dist(&other(), call.optional(2, "p").unwrap_or(2.0))?,
        "renorm" => x().renorm(call.get(2, "dim"), call.get(1, "p"), call.get(3, "maxnorm"))?,
        "normalize" => x().normalize(&[dim(1)], p(), eps(1e-12))?,
        "cosine_similarity" => x().cosine_similarity(&other(), dim(1), eps(1e-8))?,
        "pairwise_distance" => {
            let distances = x().pairwise_distance(&other(), -1, p(), eps(1e-6))?;
            if call.named("keepdim").unwrap_or(false) { distances.unsqueeze(-1)? } else { distances }
        }
        "pdist" => x().pdist(p())?,
        _ => return Err(Stop::Unknown),
    }])
}

fn ties(call: &Call) -> Ties {
    let is_right =
        call.named("right").unwrap_or(false) | call.named::<String>("side").is_some_and(|side| side == "right");
    if is_right { Ties::After } else { Ties::Before }
}

fn as_wide_as_asked(call: &Call, places: DynTensor) -> Result<DynTensor> {
    if call.named("out_int32").unwrap_or(false) { places.to_dtype(I32) } else { Ok(places) }
}

fn spacing(call: &Call) -> Operand<'static> {
    call.optional(1, "x").or(call.named("dx")).unwrap_or(1.0.into())
}

/// PyTorch squeezes a matrix of one variable.
fn without_a_lone_variable(matrix: DynTensor) -> Result<DynTensor> {
    if matrix.numel() == 1 { matrix.reshape(&[]) } else { Ok(matrix) }
}

fn unique(call: &Call) -> Outcome {
    // The values are always in order.
    call.named::<bool>("sorted");
    let x = call.tensor(0);
    let (values, places, counts) = match (call.op == "unique", call.named("dim")) {
        (true, None) => x.unique()?,
        (true, Some(axis)) => x.unique_along(axis)?,
        (false, None) => x.unique_consecutive()?,
        (false, Some(axis)) => x.unique_consecutive_along(axis)?,
    };
    let if_asked = |name, result| call.named(name).unwrap_or(false).then_some(result);
    Ok([Some(values), if_asked("return_inverse", places), if_asked("return_counts", counts)]
        .into_iter()
        .flatten()
        .collect())
}

/// The tallies, and then the edges.
fn histogram(call: &Call) -> Outcome {
    let (x, weights) = (call.tensor(0), call.named::<DynTensor>("weight"));
    let tally = if call.named("density").unwrap_or(false) { Tally::Density } else { Tally::Count };
    let is_plain = call.op == "histogram";
    let edges_for = |(coordinate, bins): (isize, Arg)| match bins {
        Arg::Tensor(edges) => Ok(edges),
        count if is_plain => x.histogram_edges(count.to(), None),
        count => x.select(-1, coordinate)?.histogram_edges(count.to(), None),
    };
    let edges = (0..).zip(call.get::<Vec<Arg>>(1, "bins")).map(edges_for).collect::<Result<Vec<_>>>()?;
    let totals = match is_plain {
        true => x.histogram(&edges[0], weights.as_ref(), tally)?,
        false => x.histogramdd(&Vec::from_iter(&edges), weights.as_ref(), tally)?,
    };
    Ok([vec![totals], edges].concat())
}
