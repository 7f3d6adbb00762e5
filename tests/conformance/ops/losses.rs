//! Losses.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{Operand, Result, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let (x, target, third) = (|| call.tensor(0), || call.tensor(1), || call.tensor(2));
    let (how, weights) = (|| reduction(call), || call.named::<DynTensor>("weight"));
    let or_one = |name| call.named::<Operand>(name).unwrap_or(1.0.into());
    let margin = |default| call.named("margin").unwrap_or(default);
    Ok(vec![match call.op.as_str() {
        "mse_loss" => x().mse_loss(&target(), how())?,
        "l1_loss" => x().l1_loss(&target(), how())?,
        "huber_loss" => x().huber_loss(&target(), delta(call), how())?,
        "smooth_l1_loss" => match call.named("beta").unwrap_or(1.0) {
            0.0 => x().l1_loss(&target(), how())?,
            beta => x().huber_loss(&target(), beta, how())?.div(beta)?,
        },
        "binary_cross_entropy" => match weights() {
            Some(weights) => x().weighted_binary_cross_entropy(&target(), weights, how())?,
            None => x().binary_cross_entropy(&target(), how())?,
        },
        "binary_cross_entropy_with_logits" => match weights().or(call.named("pos_weight")) {
            Some(_) => {
                x().weighted_binary_cross_entropy_with_logits(&target(), or_one("weight"), or_one("pos_weight"), how())?
            }
            None => x().binary_cross_entropy_with_logits(&target(), how())?,
        },
        "cross_entropy" | "soft_cross_entropy" | "nll_loss" => class_loss(call, weights())?,
        "linear_cross_entropy" => {
            // These only say how PyTorch divides the work.
            call.named::<Arg>("options");
            let (bias, options) = (call.named("linear_bias"), classes(call).reduction(how()));
            x().linear_cross_entropy(&target(), bias.as_ref(), &third(), weights().as_ref(), options)?
        }
        "kl_div" => x().kl_div(&target(), domain(call, "log_target", false), how())?,
        "poisson_nll_loss" => {
            x().poisson_nll_loss(&target(), domain(call, "log_input", true), likelihood(call), how())?
        }
        "gaussian_nll_loss" => {
            // PyTorch broadcasts the target, and lets the variance lack the last axis.
            let variance = if third().rank() < x().rank() { third().unsqueeze(-1)? } else { third() };
            x().gaussian_nll_loss(&target().expand_as(&x())?, variance, likelihood(call), how())?
        }
        "ctc_loss" => {
            let options = CtcOptions::new().blank(call.named("blank").unwrap_or(0));
            let options = if call.named("zero_infinity").unwrap_or(false) { options.zero_infinity() } else { options };
            x().transpose(0, 1)?.ctc_loss(&target(), &lengths(call, 2)?, &lengths(call, 3)?, options, how())?
        }
        "soft_margin_loss" => x().soft_margin_loss(&target(), how())?,
        "hinge_embedding_loss" => x().hinge_embedding_loss(&target(), margin(1.0), how())?,
        "margin_ranking_loss" => x().margin_ranking_loss(&target(), &third(), margin(0.0), how())?,
        "cosine_embedding_loss" => x().cosine_embedding_loss(&target(), &third(), -1, margin(0.0), how())?,
        "triplet_margin_loss" => x().triplet_margin_loss(&target(), &third(), -1, triplet(call), how())?,
        "triplet_margin_with_distance_loss" => {
            assert_eq!(call.get::<String>(usize::MAX, "distance_function"), "PairwiseDistance()");
            let distance = |a: &DynTensor, b: &DynTensor| a.pairwise_distance(b, -1, 2.0, 1e-6);
            x().triplet_margin_with_distance_loss(&target(), &third(), distance, triplet(call), how())?
        }
        "multi_margin_loss" => {
            let labels = if x().rank() < 2 { target().reshape(&[])? } else { target() };
            let power = call.named::<usize>("p").unwrap_or(1) as u32;
            with_classes(x())?.multi_margin_loss(&labels, -1, margin(1.0), power, weights().as_ref(), how())?
        }
        "multilabel_margin_loss" => with_classes(x())?.multilabel_margin_loss(&with_classes(target())?, -1, how())?,
        "multilabel_soft_margin_loss" => x().multilabel_soft_margin_loss(&target(), -1, or_one("weight"), how())?,
        _ => return Err(Stop::Unknown),
    }])
}

pub fn typed(call: &Call) -> Outcome {
    let (matrix, signals) = (|position| call.float::<Rank2>(position), |position| call.float::<Rank3>(position));
    let labels = || call.int::<Rank1>(1);
    // The reduction decides the result's type, so each loss is written out for both.
    macro_rules! loss {
        (|$reduction:ident| $loss:expr) => {
            match reduction(call) {
                Some($reduction) => $loss.into_dyn(),
                None => {
                    let $reduction = Unreduced;
                    $loss.into_dyn()
                }
            }
        };
    }
    Ok(vec![match call.op.as_str() {
        "mse_loss" => loss!(|how| mse_loss_with(&matrix(0)?, &matrix(1)?, how)),
        "l1_loss" => loss!(|how| l1_loss_with(&matrix(0)?, &matrix(1)?, how)),
        "huber_loss" => loss!(|how| huber_loss_with(&matrix(0)?, &matrix(1)?, delta(call), how)),
        "binary_cross_entropy_with_logits" => {
            loss!(|how| binary_cross_entropy_with_logits_with(&matrix(0)?, &matrix(1)?, how))
        }
        "cross_entropy" => {
            loss!(|how| cross_entropy_with(&matrix(0)?, &labels()?, Last, classes(call).reduction(how))?)
        }
        "soft_cross_entropy" => loss!(|how| soft_cross_entropy_with(&signals(0)?, &signals(1)?, Axis::<1>, how)),
        "nll_loss" => loss!(|how| nll_loss_with(&matrix(0)?, &labels()?, Last, classes(call).reduction(how))?),
        _ => return Err(Stop::Unknown),
    }])
}

fn class_loss(call: &Call, weights: Option<DynTensor>) -> Result<DynTensor> {
    let (x, target, how) = (call.tensor(0), call.tensor(1), reduction(call));
    let (class, options) = (isize::from(x.rank() > 1), || classes(call).reduction(how));
    match (call.op == "nll_loss", target.dtype().is_float(), &weights) {
        (true, _, None) => x.nll_loss(&target, class, options()),
        (true, _, Some(weights)) => x.weighted_nll_loss(&target, class, weights, options()),
        (false, false, None) => x.cross_entropy(&target, class, options()),
        (false, false, Some(weights)) => x.weighted_cross_entropy(&target, class, weights, options()),
        (false, true, None) => x.soft_cross_entropy(&target, class, how),
        (false, true, Some(weights)) => x.weighted_soft_cross_entropy(&target, class, weights, how),
    }
}

/// In PyTorch, a tensor of rank 0 holds one class.
fn with_classes(x: DynTensor) -> Result<DynTensor> {
    if x.rank() == 0 { x.unsqueeze(0) } else { Ok(x) }
}

fn lengths(call: &Call, position: usize) -> Result<DynTensor> {
    match call.get(position, "lengths") {
        Arg::Tensor(lengths) => Ok(lengths),
        list => {
            let lengths: Vec<i64> = list.to();
            DynTensor::from_slice(&lengths, &[lengths.len()], &call.device)
        }
    }
}

fn reduction(call: &Call) -> Option<LossReduction> {
    match call.named::<String>("reduction").as_deref() {
        None | Some("mean") => Some(LossReduction::Mean),
        Some("sum") => Some(LossReduction::Sum),
        Some("batchmean") => Some(LossReduction::BatchMean),
        Some("none") => None,
        Some(other) => panic!("`{other}` is not a reduction"),
    }
}

fn delta(call: &Call) -> f64 {
    call.named("delta").unwrap_or(1.0)
}

fn classes(call: &Call) -> ClassLossOptions {
    let options = ClassLossOptions::new().label_smoothing(call.named("label_smoothing").unwrap_or(0.0));
    call.named("ignore_index").map_or(options, |label| options.ignore_index(label))
}

fn domain(call: &Call, is_log: &str, default: bool) -> LossDomain {
    if call.named(is_log).unwrap_or(default) { LossDomain::Log } else { LossDomain::Linear }
}

fn likelihood(call: &Call) -> LikelihoodOptions {
    let options = call.named("eps").map_or(LikelihoodOptions::new(), |eps| LikelihoodOptions::new().eps(eps));
    if call.named("full").unwrap_or(false) { options.full() } else { options }
}

fn triplet(call: &Call) -> TripletOptions {
    let options = TripletOptions::new().margin(call.named("margin").unwrap_or(1.0));
    if call.named("swap").unwrap_or(false) { options.swap() } else { options }
}
