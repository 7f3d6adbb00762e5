//! Reductions, scans, softmax and sorting.

use crate::{
    call::{Call, Outcome, Stop},
    typed::Typed,
};
use dimwise::{Result, prelude::*};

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
    ($call:ident, $_kind:ident, $name:ident $keep:ident $all:ident $(, $option:expr)?) => {
        match ($call.named::<Vec<isize>>("dim"), $call.named("keepdim").unwrap_or(false)) {
            (Some(axes), false) => $call.tensor(0).$name(&axes $(, $option)?).results(),
            (Some(axes), true) => $call.tensor(0).$keep(&axes $(, $option)?).results(),
            (None, false) => $call.tensor(0).$all($($option)?).results(),
            (None, true) => panic!("`keepdim` needs `dim`"),
        }
    };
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
        let correction = || $call.named("correction").unwrap_or(1);
        match $call.op.as_str() {
            "sum" => $forms!($call, float, sum sum_keep sum_all),
            "prod" => $forms!($call, float, prod prod_keep prod_all),
            "mean" => $forms!($call, float, mean mean_keep mean_all),
            "var" => $forms!($call, float, var var_keep var_all, correction()),
            "std" => $forms!($call, float, std std_keep std_all, correction()),
            "logsumexp" => $forms!($call, float, logsumexp logsumexp_keep logsumexp_all),
            "vector_norm" => {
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
            "topk" if $call.named("largest").unwrap_or(true) => {
                $along!($call, |x, axis| x.topk($call.get::<usize>(1, "k"), axis))
            }
            "topk" => $along!($call, |x, axis| x.bottomk($call.get::<usize>(1, "k"), axis)),
            _ => Err(Stop::Unknown),
        }
    }};
}

macro_rules! dynamic_along {
    ($call:ident, |$x:ident, $axis:ident| $result:expr) => {{
        let ($x, $axis) = ($call.tensor(0), $call.named("dim").unwrap_or(-1));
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

fn order(call: &Call) -> Order {
    // Every sort is stable, which serves whether or not a case asks for that.
    call.named::<bool>("stable");
    if call.named("descending").unwrap_or(false) { Order::Descending } else { Order::Ascending }
}

pub fn dynamic(call: &Call) -> Outcome {
    family!(call, dynamic_forms, dynamic_along)
}

pub fn typed(call: &Call) -> Outcome {
    family!(call, typed_forms, typed_along)
}
