//! The losses.

use super::{assert_both_backward_passes_agree, assert_refused};
use crate::panics::panic_message;
use crate::support::{assert_gradients, normal};
use dimwise::{Result, autograd::GradOptions, prelude::*};

dims! { Batch, Vocab }

fn labels(values: &[i64], shape: &[usize]) -> DynTensor {
    DynTensor::from_slice(values, shape, &Cpu).unwrap()
}

#[test]
fn many_classes_match_the_definition_and_the_composite() -> Result<()> {
    let ids: Vec<i64> = (0..97).map(|row| if row % 5 == 0 { -100 } else { row * 31 % 1003 }).collect();
    let (logits, ids) = (normal(&[97, 1003], 1), labels(&ids, &[97]));
    let each = ClassLossOptions::new().reduction(Unreduced);
    assert_close!(logits.cross_entropy(&ids, 1, each)?, logits.log_softmax(1)?.nll_loss(&ids, 1, each)?);
    assert_both_backward_passes_agree(&[logits], |x| x[0].cross_entropy(&ids, 1, each));
    Ok(())
}

#[test]
fn the_class_axis_may_be_anywhere_and_labels_of_any_width() -> Result<()> {
    let (logits, ids) = (normal(&[2, 4, 3], 1), labels(&[0, 3, 2, 1, 1, 3], &[2, 3]));
    let options = ClassLossOptions::new().ignore_index(1).label_smoothing(0.25).reduction(Unreduced);
    let expected = logits.transpose(1, 2)?.cross_entropy(&ids, -1, options)?;
    assert_close!(logits.cross_entropy(&ids.to_dtype(U8)?, 1, options)?, expected);
    assert_gradients(&[logits], |x| x[0].cross_entropy(&ids, 1, options));
    let single = tensor![0.0, 0.0].into_dyn().cross_entropy(&labels(&[1], &[]), 0, ClassLossOptions::new())?;
    assert_eq!(single.item::<f32>()?, 2_f32.ln());
    Ok(())
}

#[test]
fn the_mean_of_no_labels_is_nan_and_has_no_gradient() -> Result<()> {
    let logits = tensor![[1.0, 2.0]].requires_grad();
    let loss = cross_entropy(&logits, &tensor![-100], Last)?;
    assert!(loss.item::<f32>()?.is_nan());
    assert_eq!(loss.backward()?.get(&logits).unwrap().to_vec::<f32>()?, [0.0, 0.0]);
    let none = normal(&[0, 3], 1).cross_entropy(&labels(&[], &[0]), 1, ClassLossOptions::new())?;
    assert!(none.item::<f64>()?.is_nan());
    Ok(())
}

#[test]
fn a_half_precision_mean_is_totalled_in_f32() -> Result<()> {
    let ones = Float::ones((Batch(70_000), Vocab(2)), &Cpu).to_dtype(F16);
    assert_eq!(mse_loss(&ones, &(&ones * 2.0)).item::<f32>()?, 1.0);
    let loss = cross_entropy(&ones, &Int::zeros((Batch(70_000),), &Cpu), Vocab)?;
    assert_eq!(loss.dtype(), F16);
    assert!((loss.item::<f32>()? - 2_f32.ln()).abs() < 1e-3);
    Ok(())
}

#[test]
fn the_logistic_loss_is_smooth_at_zero() -> Result<()> {
    let x = tensor![0.0].into_dyn().requires_grad()?;
    let loss = x.binary_cross_entropy_with_logits(&x.ones_like()?, LossReduction::Sum)?;
    let slope = loss.grad(&[&x], GradOptions::new().create_graph())?.remove(0).sum_all()?;
    assert_eq!((slope.item::<f32>()?, slope.grad(&[&x], GradOptions::new())?[0].item::<f32>()?), (-0.5, 0.25));
    assert_gradients(&[normal(&[9], 1), normal(&[9], 2)], |x| x[0].huber_loss(&x[1], 0.7, Unreduced));
    Ok(())
}

#[test]
fn class_weights_scale_the_smoothed_target() -> Result<()> {
    let (logits, weights, ids) = (normal(&[3, 4], 1), normal(&[4], 2).abs()?, labels(&[2, 0, 3], &[3]));
    let options = ClassLossOptions::new().label_smoothing(0.2).reduction(Unreduced);
    let target = ids.one_hot(4)?.to_dtype(F64)?.mul(0.8)?.add(0.05)?;
    let expected = logits.weighted_soft_cross_entropy(&target, 1, &weights, Unreduced)?;
    assert_close!(logits.weighted_cross_entropy(&ids, 1, &weights, options)?, expected);
    assert_gradients(&[logits, weights], |x| x[0].weighted_cross_entropy(&ids, 1, &x[1], ClassLossOptions::new()));
    Ok(())
}

#[test]
fn ctc_heeds_each_length_and_has_a_true_gradient() -> Result<()> {
    let (scores, ids) = (normal(&[4, 5, 3], 1), labels(&[1, 1, 2, 2, 99, 99, -1, -1, -1, 1, 1, 1], &[4, 3]));
    let (frames, counts) = (labels(&[5, 2, 3, 4], &[4]), labels(&[3, 1, 0, 3], &[4]));
    let each = |scores: &DynTensor, options| scores.ctc_loss(&ids, &frames, &counts, options, Unreduced);
    let (losses, at) = (each(&scores, CtcOptions::new())?.to_vec::<f64>()?, scores.to_vec::<f64>()?);
    let path = |item: usize, classes: &[usize]| (0..).zip(classes).map(|(i, c)| at[item * 15 + i * 3 + c]).sum::<f64>();
    let paths: f64 = [[2, 2], [0, 2], [2, 0]].iter().map(|classes| path(1, classes).exp()).sum();
    assert!((losses[1] + paths.ln()).abs() < 1e-12 && (losses[2] + path(2, &[0; 3])).abs() < 1e-12);
    assert_eq!(losses[3], f64::INFINITY);
    assert_gradients(std::slice::from_ref(&scores), |x| each(&x[0], CtcOptions::new().zero_infinity()));
    assert_refused(scores.ctc_loss(&ids, &frames, &frames, CtcOptions::new(), Unreduced), "not from 0 to 3");
    assert_refused(each(&scores, CtcOptions::new().blank(3)), "the blank is 3");
    assert_refused(each(&scores, CtcOptions::new().blank(2)), "a label is 2, which is the blank");
    Ok(())
}

#[test]
fn losses_stay_finite_at_certainty() -> Result<()> {
    let (sure, impossible) = (tensor![0.0, 1.0].requires_grad(), tensor![f32::NEG_INFINITY, 0.0].requires_grad());
    let wrong = binary_cross_entropy(&sure, &tensor![1.0, 0.0])?;
    assert_close!(wrong.backward()?.get(&sure).unwrap(), tensor![-5e11, 5e11]);
    let divergence = kl_div(&impossible, &sure.detach());
    assert_eq!(divergence.item::<f32>()?, 0.0);
    assert_close!(divergence.backward()?.get(&impossible).unwrap(), tensor![0.0, -0.5]);
    assert!(binary_cross_entropy(&tensor![1.5], &tensor![1.0]).is_err());
    assert!(gaussian_nll_loss(&sure, &sure, -1.0).is_err());
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let logits = Float::zeros((Batch(2), Vocab(5)), &Cpu);
    for (smoothing, label) in [(0.0, 5), (0.0, -1), (0.1, 5)] {
        let (ids, options) =
            (Int::zeros((Batch(2),), &Cpu) + label, ClassLossOptions::new().label_smoothing(smoothing));
        assert_eq!(
            cross_entropy_with(&logits, &ids, Vocab, options).unwrap_err().to_string(),
            format!(
                "cross_entropy: a label is not a class on axis Vocab of (Batch=2, Vocab=5): \
                 index {label} is out of range for an axis of size 5"
            )
        );
    }
    let message = panic_message(|| cross_entropy(&logits, &Int::zeros((Batch(3),), &Cpu), Vocab));
    assert!(message.starts_with("cross_entropy: axis Batch is 2 on the left but 3 on the right"), "{message}");

    let (x, ids, options) = (normal(&[2, 1], 1), labels(&[0, 0], &[2]), ClassLossOptions::new());
    assert_refused(x.mse_loss(&normal(&[2], 2), Unreduced), "the prediction is (2, 1) but the target is (2,)");
    assert_refused(x.huber_loss(&x, 0.0, Unreduced), "delta must be above 0");
    assert_refused(x.cross_entropy(&ids, 0, options), "the labels must have the shape of (2, 1) without axis 0");
    assert_refused(x.cross_entropy(&normal(&[2], 2), 1, options), "labels must be Int");
    assert_refused(x.cross_entropy(&ids, 1, options.label_smoothing(1.5)), "label smoothing is 1.5");
    assert_refused(normal(&[2, 0], 1).cross_entropy(&ids, 1, options), "a label is not a class");
}
