//! Softmax, the norms and cross-entropy.

use crate::compare::{assert_agrees, gpu, is_real, same_on_both, same_with_gradients, sample};
use dimwise::{DType, ErrorKind, Result, prelude::*};

type Form = fn(&[DynTensor]) -> Result<DynTensor>;

/// Each takes `[x, weight, bias, labels]`.
const FORMS: [(&str, Form); 5] = [
    ("softmax", |t| t[0].softmax(-1)),
    ("log_softmax", |t| t[0].log_softmax(-1)),
    ("layer_norm", |t| t[0].layer_norm(Some(&t[1]), Some(&t[2]), 1e-5)),
    ("rms_norm", |t| t[0].rms_norm(Some(&t[1]), 1e-5)),
    ("cross_entropy", |t| t[0].cross_entropy(&t[3], -1, ClassLossOptions::new().reduction(Unreduced))),
];

/// The labels include the first class, the last, and the ignored one.
fn operands(shape: &[usize], dtype: DType) -> [DynTensor; 4] {
    let (&width, outer) = shape.split_last().unwrap();
    let label = |row: usize| [width as i64 - 1, 0, -100, (row * 37 % width) as i64][row % 4];
    let labels = Vec::from_iter((0..outer.iter().product()).map(label));
    let labels = DynTensor::from_slice(&labels, outer, &Cpu).unwrap();
    [sample(shape, dtype, 1), sample(&[width], dtype, 2), sample(&[width], dtype, 3), labels]
}

fn check_every_form(shape: &[usize], dtype: DType) {
    for (name, form) in FORMS {
        // Probabilities are scaled to about 1, or any small number would pass for one.
        let scale = if name == "softmax" { shape[shape.len() - 1].min(10_000) as f64 } else { 1.0 };
        same_with_gradients(&format!("{name} of {shape:?} {dtype}"), &operands(shape, dtype), |t| form(t)?.mul(scale));
    }
}

#[test]
fn every_way_of_sharing_a_row_agrees() {
    for shape in [[5, 1], [70, 3], [9, 40], [9, 101], [35, 577], [7, 1000], [5, 2303], [5, 8196], [5, 8203]] {
        check_every_form(&shape, DType::F32);
    }
}

#[test]
fn every_precision_agrees() {
    check_every_form(&[9, 577], DType::BF16);
    check_every_form(&[5, 1000], DType::F16);
    check_every_form(&[5, 258], DType::F64);
}

#[test]
fn sizes_that_fill_a_gpu_agree() {
    if !is_real() {
        return;
    }
    for shape in [[70_001, 7], [3001, 577], [3001, 768], [301, 4096], [301, 4099], [35, 50_257], [2, 300_000]] {
        check_every_form(&shape, DType::F32);
        check_every_form(&shape, DType::BF16);
    }
}

#[test]
fn views_agree() {
    type View = fn(&DynTensor) -> Result<DynTensor>;
    let views: [(&str, &[usize], View); 6] = [
        ("rows with gaps", &[3, 2, 48], |x| x.narrow(2, 0, 40)),
        ("rows between packs", &[3, 2, 48], |x| x.narrow(2, 1, 40)),
        ("rows out of order", &[2, 3, 40], |x| x.transpose(0, 1)?.flip(&[0])),
        ("columns with gaps", &[3, 40, 2], |x| x.transpose(1, 2)),
        ("one row repeated", &[1, 1, 40], |x| x.expand(&[3, 2, 40])),
        ("many axes", &[2, 2, 2, 2, 2, 40], |x| x.permute(&[4, 3, 2, 1, 0, 5])),
    ];
    for (what, shape, view) in views {
        let stored = sample(shape, DType::F32, 4);
        let [_, weight, bias, labels] = operands(view(&stored).unwrap().shape(), DType::F32);
        for (name, form) in FORMS {
            let inputs = [&stored, &weight, &bias, &labels].map(Clone::clone);
            same_with_gradients(&format!("{name} of {what}"), &inputs, |t| {
                form(&[view(&t[0])?, t[1].flip(&[0])?, t[2].clone(), t[3].flip(&[0])?])
            });
        }
    }
}

#[test]
fn a_gradient_may_be_broadcast() {
    for (name, form) in FORMS {
        same_with_gradients(name, &operands(&[6, 40], DType::F32), |t| form(t)?.sum(&[0]));
    }
}

#[test]
fn a_norm_gives_only_the_gradients_that_are_wanted() {
    let inputs = operands(&[300, 40], DType::F32);
    for wanted in 0..3 {
        same_with_gradients(&format!("operand {wanted}"), &inputs, |t| {
            let [x, weight, bias] = [0, 1, 2].map(|at| if at == wanted { t[at].clone() } else { t[at].detach() });
            x.layer_norm(Some(&weight), Some(&bias), 1e-5)
        });
    }
    same_with_gradients("no weight", &inputs, |t| t[0].layer_norm(None, Some(&t[2]), 1e-5));
    same_with_gradients("neither", &inputs, |t| t[0].rms_norm(None, 1e-5));
}

#[test]
fn infinities_and_nan_give_what_they_do_on_the_cpu() {
    for width in [3, 577, 8203] {
        let mut inputs = operands(&[6, width], DType::F32);
        let mut values = inputs[0].to_vec::<f32>().unwrap();
        let mut rows = values.chunks_mut(width);
        rows.next().unwrap()[..width - 1].fill(f32::NEG_INFINITY);
        rows.next().unwrap().fill(f32::NEG_INFINITY);
        for special in [f32::NAN, f32::INFINITY, f32::NAN] {
            rows.next().unwrap()[width / 2] = special;
        }
        inputs[0] = DynTensor::from_slice(&values, &[6, width], &Cpu).unwrap();
        for (name, form) in FORMS {
            same_with_gradients(&format!("{name} of width {width}"), &inputs, form);
        }
    }
}

#[test]
fn a_large_offset_costs_no_accuracy() {
    for width in [40, 8196] {
        let mut inputs = operands(&[2, width], DType::F32);
        inputs[0] = inputs[0].add(1e6).unwrap();
        for (name, form) in FORMS {
            same_on_both(&format!("{name} of width {width}"), &inputs, form);
        }
    }
}

#[test]
fn a_bad_label_fails_the_loss_and_its_gradient() -> Result<()> {
    for bad in [5i64, -1, 1 << 32] {
        let logits = sample(&[2, 5], DType::F32, 1).to(&gpu())?.requires_grad()?;
        let loss =
            logits.cross_entropy(&DynTensor::from_slice(&[1, bad], &[2], &gpu())?, 1, ClassLossOptions::new())?;
        let gradient = loss.backward().and_then(|gradients| gradients.get_dyn(&logits).unwrap().to_vec::<f32>());
        for error in [loss.to_vec::<f32>().unwrap_err(), gradient.unwrap_err()] {
            assert!(matches!(error.kind(), ErrorKind::Index | ErrorKind::Fault), "{error}");
            assert!(
                error.to_string().contains(&format!("index {bad} is out of range for an axis of size 5")),
                "{error}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_lazy_gpu_gives_the_same_gradients() -> Result<()> {
    let inputs = operands(&[6, 40], DType::F32);
    for (name, form) in FORMS {
        let [found, expected] = [Lazy::new(gpu()).to_any(), Cpu.to_any()].map(|device| {
            let mut copies = inputs.iter().map(|input| input.to(&device)).collect::<Result<Vec<_>>>()?;
            copies[0] = copies[0].clone().requires_grad()?;
            let result = form(&copies)?;
            let gradients = result.backward_with(&sample(result.shape(), DType::F32, 5).to(&device)?)?;
            Ok::<_, dimwise::Error>(gradients.get_dyn(&copies[0]).unwrap().clone())
        });
        assert_agrees(name, &found?, &expected?);
    }
    Ok(())
}
