//! Reductions, scans, softmax and sorting.

use crate::{
    call::{Arg, Call, Outcome, Stop},
    typed::Typed,
};
use dimwise::{DType, Operand, Result, prelude::*};

/// Whatever an op of this family returns, as a case's results.
trait Results {
    fn results(self) -> Outcome;
}

impl Results for DynTensor {
    fn results(self) -> Outcome {
        Ok(vec![self])
    }
}

impl<K: Kind, D: Dims> Results for Typed<K, D> {
    fn results(self) -> Outcome {
        self.into_dyn().results()
    }
}

impl<Values: Results, Positions: Results> Results for (Values, Positions) {
    fn results(self) -> Outcome {
        Ok([self.0.results()?, self.1.results()?].concat())
    }
}

impl<T: Results> Results for Result<T> {
    fn results(self) -> Outcome {
        self?.results()
    }
}

/// Calls one of the three forms of a reduction on `DynTensor`.
macro_rules! dynamic_forms {
    ($call:ident, $_kind:ident, $name:ident $keep:ident $all:ident $(, $option:expr)*) => {{
        let x = input($call)?;
        match axes($call) {
            (Some(axes), false) => x.$name(&axes $(, $option)*).results(),
            (None, false) => x.$all($($option),*).results(),
            (axes, true) => x.$keep(&axes.unwrap_or_else(|| every_axis(&x)) $(, $option)*).results(),
        }
    }};
}

/// Calls one of the three forms of a typed reduction, for the ranks and axes that the cases use most.
macro_rules! typed_forms {
    ($call:ident, $kind:ident, $name:ident $keep:ident $all:ident $(, $option:expr)?) => {{
        let (axes, keep) = ($call.named::<Vec<isize>>("dim"), $call.named("keepdim").unwrap_or(false));
        match ($call.tensor(0).rank(), axes.as_deref(), keep) {
            (2, None, false) => $call.$kind::<Rank2>(0)?.$all($($option)?).results(),
            (2, Some([1]), false) => $call.$kind::<Rank2>(0)?.$name(Axis::<1> $(, $option)?).results(),
            (3, Some([-1]), false) => $call.$kind::<Rank3>(0)?.$name(Last $(, $option)?).results(),
            (3, Some([1]), true) => $call.$kind::<Rank3>(0)?.$keep(Axis::<1> $(, $option)?).results(),
            (3, Some([0, 2]), true) => $call.$kind::<Rank3>(0)?.$keep((Axis::<0>, Last) $(, $option)?).results(),
            _ => Err(Stop::Unfit),
        }
    }};
}

/// The family's ops. `$forms` calls a reduction, and `$along` an op on one axis.
macro_rules! family {
    ($call:ident, $forms:ident, $along:ident) => {{
        match $call.op.as_str() {
            "sum" => $forms!($call, float, sum sum_keep sum_all),
            "prod" => $forms!($call, float, prod prod_keep prod_all),
            "mean" => $forms!($call, float, mean mean_keep mean_all),
            "var" => $forms!($call, float, var var_keep var_all, correction($call)),
            "std" => $forms!($call, float, std std_keep std_all, correction($call)),
            "logsumexp" => $forms!($call, float, logsumexp logsumexp_keep logsumexp_all),
            "vector_norm" | "linalg.vector_norm" => {
                $forms!($call, float, vector_norm vector_norm_keep vector_norm_all, $call.named("ord").unwrap_or(2.0))
            }
            "amax" => $forms!($call, float, amax amax_keep amax_all),
            "amin" => $forms!($call, float, amin amin_keep amin_all),
            "argmax" => $forms!($call, float, argmax argmax_keep argmax_all),
            "argmin" => $forms!($call, float, argmin argmin_keep argmin_all),
            "max" => $forms!($call, float, max max_keep max_all),
            "min" => $forms!($call, float, min min_keep min_all),
            "any" => $forms!($call, boolean, any any_keep any_all),
            "all" => $forms!($call, boolean, all all_keep all_all),
            "count_nonzero" => $forms!($call, boolean, count_nonzero count_nonzero_keep count_nonzero_all),
            "cumsum" => $along!($call, |x, axis| x.cumsum(axis)),
            "cumprod" => $along!($call, |x, axis| x.cumprod(axis)),
            "logcumsumexp" => $along!($call, |x, axis| x.logcumsumexp(axis)),
            "softmax" => $along!($call, |x, axis| x.softmax(axis)),
            "log_softmax" => $along!($call, |x, axis| x.log_softmax(axis)),
            "softmin" => $along!($call, |x, axis| x.softmin(axis)),
            "sort" => $along!($call, |x, axis| x.sort(axis, order($call))),
            "topk" if takes_largest($call) => {
                $along!($call, |x, axis| x.topk($call.get::<usize>(1, "k"), axis))
            }
            "topk" => $along!($call, |x, axis| x.bottomk($call.get::<usize>(1, "k"), axis)),
            _ => Err(Stop::Unknown),
        }
    }};
}

macro_rules! dynamic_along {
    ($call:ident, |$x:ident, $axis:ident| $result:expr) => {{
        let ($x, $axis) = (input($call)?, $call.optional(place_of_dim($call), "dim").unwrap_or(-1));
        $result.results()
    }};
}

macro_rules! typed_along {
    ($call:ident, |$x:ident, $axis:ident| $result:expr) => {
        match ($call.tensor(0).rank(), $call.named::<isize>("dim").unwrap_or(-1)) {
            (2, 1 | -1) => {
                let ($x, $axis) = ($call.float::<Rank2>(0)?, Last);
                $result.results()
            }
            (3, 1) => {
                let ($x, $axis) = ($call.float::<Rank3>(0)?, Axis::<1>);
                $result.results()
            }
            _ => Err(Stop::Unfit),
        }
    };
}

/// The position of `dim` among the arguments, where it has one.
fn place_of_dim(call: &Call) -> usize {
    match call.op.as_str() {
        "topk" | "kthvalue" | "quantile" | "nanquantile" | "linalg.vector_norm" => 2,
        _ if call.variant == "unbiased" && call.named::<Arg>("unbiased").is_none() => usize::MAX - 1,
        _ => 1,
    }
}

/// The axes to reduce, and whether they stay.
fn axes(call: &Call) -> (Option<Vec<isize>>, bool) {
    let last = matches!(call.op.as_str(), "kthvalue" | "mode").then(|| vec![-1]);
    let place = place_of_dim(call);
    (call.optional(place, "dim").or(last), call.optional(place + 1, "keepdim").unwrap_or(false))
}

fn every_axis(x: &DynTensor) -> Vec<isize> {
    (0..x.rank() as isize).collect()
}

/// PyTorch's `dtype` converts the input, and `any` and `all` take any kind.
fn input(call: &Call) -> Result<DynTensor> {
    let x = call.tensor(0);
    match call.named::<DType>("dtype") {
        Some(dtype) if x.dtype().is_complex() && !dtype.is_complex() => x.real()?.to_dtype(dtype),
        Some(dtype) => x.to_dtype(dtype),
        None if matches!(call.op.as_str(), "any" | "all") => x.to_bool(),
        None => Ok(x),
    }
}

fn correction(call: &Call) -> f64 {
    let unbiased = if call.variant == "unbiased" { call.optional(1, "unbiased") } else { call.named("unbiased") };
    call.named("correction").unwrap_or(if unbiased.unwrap_or(true) { 1.0 } else { 0.0 })
}

fn order(call: &Call) -> Order {
    // Every sort is stable, which serves whether or not a case asks for that.
    call.named::<bool>("stable");
    if call.optional(2, "descending").unwrap_or(false) { Order::Descending } else { Order::Ascending }
}

fn takes_largest(call: &Call) -> bool {
    // The values are always in order.
    call.optional::<bool>(4, "sorted");
    call.optional(3, "largest").unwrap_or(true)
}

fn method(call: &Call) -> QuantileMethod {
    match call.named::<String>("interpolation").as_deref() {
        None | Some("linear") => QuantileMethod::Linear,
        Some("lower") => QuantileMethod::Lower,
        Some("higher") => QuantileMethod::Higher,
        Some("midpoint") => QuantileMethod::Midpoint,
        Some("nearest") => QuantileMethod::Nearest,
        Some(other) => panic!("`{other}` is not a way to interpolate"),
    }
}

fn quantiles(call: &Call) -> Outcome {
    let (x, skips_nans) = (call.tensor(0), call.op == "nanquantile");
    let levels = match call.get(1, "q") {
        Arg::Tensor(levels) => levels,
        level if skips_nans => {
            return dynamic_forms!(call, float, nanquantile nanquantile_keep nanquantile_all, level.to(), method(call));
        }
        level => return dynamic_forms!(call, float, quantile quantile_keep quantile_all, level.to(), method(call)),
    };
    let (axes, keep) = axes(call);
    let axes = axes.unwrap_or_else(|| every_axis(&x));
    let found =
        if skips_nans { DynTensor::nanquantiles } else { DynTensor::quantiles }(&x, &axes, &levels, method(call))?;
    let kept = x.sum_keep(&axes)?;
    let shape = Vec::from_iter(levels.shape().iter().chain(kept.shape()).map(|&size| size as isize));
    if keep { found.reshape(&shape).results() } else { found.results() }
}

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    match (call.op.as_str(), call.variant.as_str()) {
        ("max", "binary") => x().maximum(call.get::<Operand>(1, "other")).results(),
        ("min", "binary") => x().minimum(call.get::<Operand>(1, "other")).results(),
        ("max", "reduction_no_dim") => x().amax_all().results(),
        ("min", "reduction_no_dim") => x().amin_all().results(),
        ("median", _) if axes(call).0.is_none() => x().median_all()?.0.results(),
        ("nanmedian", _) if axes(call).0.is_none() => x().nanmedian_all()?.0.results(),
        ("median", _) => dynamic_forms!(call, float, median median_keep median_all),
        ("nanmedian", _) => dynamic_forms!(call, float, nanmedian nanmedian_keep nanmedian_all),
        ("mode", _) => dynamic_forms!(call, float, mode mode_keep mode_all),
        ("kthvalue", _) => dynamic_forms!(call, float, kthvalue kthvalue_keep kthvalue_all, call.get(1, "k")),
        ("quantile" | "nanquantile", _) => quantiles(call),
        ("aminmax", _) => dynamic_forms!(call, float, aminmax aminmax_keep aminmax_all),
        ("nansum", _) => dynamic_forms!(call, float, nansum nansum_keep nansum_all),
        ("nanmean", _) => dynamic_forms!(call, float, nanmean nanmean_keep nanmean_all),
        ("var_mean", _) => dynamic_forms!(call, float, var_mean var_mean_keep var_mean_all, correction(call)),
        ("std_mean", _) => dynamic_forms!(call, float, std_mean std_mean_keep std_mean_all, correction(call)),
        ("cummax", _) => dynamic_along!(call, |x, axis| x.cummax(axis)),
        ("cummin", _) => dynamic_along!(call, |x, axis| x.cummin(axis)),
        ("argsort", _) => dynamic_along!(call, |x, axis| x.argsort(axis, order(call))),
        ("msort", _) => x().sort(0, Order::Ascending)?.0.results(),
        _ => family!(call, dynamic_forms, dynamic_along),
    }
}

pub fn typed(call: &Call) -> Outcome {
    family!(call, typed_forms, typed_along)
}
