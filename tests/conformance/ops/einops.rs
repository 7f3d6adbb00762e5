//! The einops family.

use crate::call::{Call, Outcome, Stop};
use dimwise::prelude::*;

/// The sizes that a case gives by name.
fn sizes(call: &Call) -> Vec<(&'static str, usize)> {
    ["p", "q", "r"].into_iter().filter_map(|name| Some((name, call.named(name)?))).collect()
}

pub fn dynamic(call: &Call) -> Outcome {
    let text = |position| call.get::<String>(position, "");
    let result = match call.op.as_str() {
        "rearrange" => call.tensor(0).rearrange(&text(1), &sizes(call)),
        "reduce" => call.tensor(0).reduce(&text(1), &text(2), &sizes(call)),
        "repeat_axes" => call.tensor(0).repeat_axes(&text(1), &sizes(call)),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}

/// A macro's pattern is a literal, so each arm serves the cases with that very pattern.
pub fn typed(call: &Call) -> Outcome {
    let is = |position, text: &str| call.get::<String>(position, "") == text;
    let part = |name| call.named(name).map(Dyn).ok_or(Stop::Unfit);
    let result = match call.op.as_str() {
        "rearrange" if is(1, "b (h p) (w q) -> b (h w) (p q)") => {
            rearrange!("b (h p) (w q) -> b (h w) (p q)", call.float::<Rank3>(0)?, p = part("p")?, q = part("q")?)
                .into_dyn()
        }
        "reduce" if is(1, "b (h p) -> b h") && is(2, "max") => {
            reduce!("b (h p) -> b h", call.float::<Rank2>(0)?, max, p = part("p")?).into_dyn()
        }
        "repeat_axes" if is(1, "h d -> (h r) d") => {
            repeat!("h d -> (h r) d", call.float::<Rank2>(0)?, r = part("r")?).into_dyn()
        }
        "rearrange" | "reduce" | "repeat_axes" => return Err(Stop::Unfit),
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result])
}
