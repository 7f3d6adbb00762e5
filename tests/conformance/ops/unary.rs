//! Elementwise maths, activations and casts.

use crate::call::{Call, Outcome, Stop};
use dimwise::prelude::*;

/// Applies the case's op to `$x`, which is a `DynTensor` or a typed `Float` tensor, and hands the result to `$finish`.
/// `$x` is evaluated only for an op that is known here.
///
/// The table lists the ops that take no settings, by the range of their inputs. The generator of cases reads it too.
macro_rules! on_floats {
    ($call:ident, $x:expr, $finish:expr) => {
        on_floats! {
            $call, $x, $finish,
            [-3.0, 3.0]: abs sign square floor ceil round trunc frac exp exp2 expm1 sin cos atan sinh cosh tanh asinh
                erf sinc isnan isinf isfinite to_bool relu sigmoid logsigmoid softplus silu mish hardsigmoid hardswish
                softsign;
            [0.5, 3.0]: sqrt rsqrt reciprocal log log2 log10 log1p;
            [-0.875, 0.875]: asin acos atanh tan;
            [1.25, 3.0]: acosh;
        }
    };
    ($call:ident, $x:expr, $finish:expr, $($domain:tt: $($plain:ident)*;)*) => {{
        let number = |position, name, default| $call.optional(position, name).unwrap_or(default);
        match $call.op.as_str() {
            $($(stringify!($plain) => $finish($x.$plain()),)*)*
            "gelu" => match $call.named::<String>("approximate").as_deref() {
                None | Some("none") => $finish($x.gelu()),
                Some("tanh") => $finish($x.gelu_tanh()),
                Some(other) => panic!("gelu has no approximation `{other}`"),
            },
            "elu" => $finish($x.elu(number(1, "alpha", 1.0))),
            "celu" => $finish($x.celu(number(1, "alpha", 1.0))),
            "leaky_relu" => $finish($x.leaky_relu(number(1, "negative_slope", 0.01))),
            "threshold" => $finish($x.threshold($call.get(1, "threshold"), $call.get(2, "value"))),
            "rrelu" => {
                let mut rng = $call.optional(3, "training").unwrap_or(false).then(|| Rng::new(0));
                $finish($x.rrelu(number(1, "lower", 1.0 / 8.0), number(2, "upper", 1.0 / 3.0), rng.as_mut()))
            }
            _ => Err(Stop::Unknown),
        }
    }};
}

pub(super) fn one(result: dimwise::Result<DynTensor>) -> Outcome {
    Ok(vec![result?])
}

pub(super) fn one_typed<K: Kind, D: Dims>(result: Tensor<K, D, AnyDevice>) -> Outcome {
    Ok(vec![result.into_dyn()])
}

pub fn dynamic(call: &Call) -> Outcome {
    match call.op.as_str() {
        "neg" => one(call.tensor(0).neg()),
        "bitwise_not" => one(call.tensor(0).bitwise_not()),
        "logical_not" => one(call.tensor(0).to_bool()?.bitwise_not()),
        "sgn" => one(call.tensor(0).sign()),
        "round" if call.named::<i64>("decimals").is_some() => {
            one(call.tensor(0).round_decimals(call.get::<i64>(1, "decimals") as i32))
        }
        "softplus" if call.named::<f64>("beta").is_some() => {
            one(call.tensor(0).softplus_with(call.get(1, "beta"), call.get(2, "threshold")))
        }
        "to_float" => one(call.tensor(0).to_float()?.to_dtype(call.precision)),
        "to_int" => one(call.tensor(0).to_int()),
        _ => on_floats!(call, call.tensor(0), one),
    }
}

pub fn typed(call: &Call) -> Outcome {
    match call.op.as_str() {
        "neg" => one_typed(-call.float::<Rank2>(0)?),
        "bitwise_not" => one_typed(!call.int::<Rank2>(0)?),
        "logical_not" => one_typed(!call.boolean::<Rank2>(0)?),
        "to_float" => one_typed(call.int::<Rank2>(0)?.to_float().to_dtype(call.precision)),
        "to_int" => one_typed(call.float::<Rank2>(0)?.to_int()),
        _ => on_floats!(call, call.float::<Rank1>(0)?, one_typed),
    }
}
