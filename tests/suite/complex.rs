//! What PyTorch's samples do not reach: branch cuts, extreme sizes, writes, transforms, files and refusals.

use dimwise::{
    autograd::{grad, gradcheck, jacobian, jvp, scan, scan_recomputed, vmap},
    io::{Weights, Writer},
    prelude::*,
};
use std::f64::consts::{FRAC_PI_2, PI};

dims! { Item, Row, Column }

type Vector = Tensor<Complex, (Item,)>;

fn vector(values: &[(f64, f64)]) -> Vector {
    let values = Vec::from_iter(values.iter().map(|&(re, im)| Complex64::new(re, im)));
    C128.from_vec(values.clone(), (Item(values.len()),), &Cpu).unwrap()
}

#[test]
fn a_signed_zero_chooses_the_side_of_a_branch_cut() {
    let (left, right) = (vector(&[(-4.0, 0.0), (-4.0, -0.0)]), vector(&[(2.0, 0.0), (2.0, -0.0)]));
    let (size, half_log) = (2.0_f64.acosh(), 3.0_f64.ln() / 2.0);
    assert_close!(left.sqrt(), vector(&[(0.0, 2.0), (0.0, -2.0)]));
    assert_close!(left.log(), vector(&[(4.0_f64.ln(), PI), (4.0_f64.ln(), -PI)]));
    assert_close!(right.asin(), vector(&[(FRAC_PI_2, size), (FRAC_PI_2, -size)]));
    assert_close!(right.acos(), vector(&[(0.0, -size), (0.0, size)]));
    assert_close!((-&right).acosh(), vector(&[(size, -PI), (size, PI)]));
    assert_close!(right.atanh(), vector(&[(half_log, FRAC_PI_2), (half_log, -FRAC_PI_2)]));
}

#[test]
fn no_step_overflows_where_the_result_does_not() {
    for scale in [1e-300, 1e300] {
        let z = vector(&[(3.0 * scale, 4.0 * scale)]);
        assert_close!(z.abs().item::<f64>().map(|size| tensor![size / scale]).unwrap(), tensor![5.0_f64]);
        assert_close!(&z / z.conj(), vector(&[(-0.28, 0.96)]));
        assert_close!(z.sqrt() / scale.sqrt(), vector(&[(2.0, 1.0)]));
        assert_close!(z.log(), vector(&[((5.0 * scale).ln(), 4.0_f64.atan2(3.0))]));
        assert_close!(z.sign(), vector(&[(0.6, 0.8)]));
    }
    let far = vector(&[(1000.0, 1.0), (-1000.0, 1.0)]);
    assert_close!(far.tanh(), vector(&[(1.0, 0.0), (-1.0, 0.0)]));
    assert_close!(far.sigmoid(), vector(&[(1.0, 0.0), (0.0, 0.0)]));
    let tiny = vector(&[(1e-20, 2e-20)]);
    assert_close!(tiny.log1p() * 1e20, vector(&[(1.0, 2.0)]));
    assert_close!(tiny.expm1() * 1e20, vector(&[(1.0, 2.0)]));
    assert_close!(vector(&[(1.0, 1e-9), (1e-9, -1.0)]).log().real() * 1e18, F64.full((Item(2),), 0.5, &Cpu));
}

#[test]
fn slopes_on_the_axes_are_those_of_the_function() -> dimwise::Result<()> {
    type Function = fn(&Vector) -> Vector;
    let cases: [(Function, Function); 6] = [
        (Vector::sqrt, |z| 0.5 / z.sqrt()),
        (Vector::log, Vector::reciprocal),
        (Vector::tanh, |z| 1.0 - z.tanh().square()),
        (Vector::asin, |z| (1.0 - z.square()).rsqrt()),
        (Vector::atan, |z| 1.0 / (1.0 + z.square())),
        (Vector::sigmoid, |z| z.sigmoid() * (1.0 - z.sigmoid())),
    ];
    let z = vector(&[(0.0, 0.5), (0.5, 0.0), (-0.5, 0.0), (0.0, -0.5), (0.3, -0.7), (5.0, FRAC_PI_2)]);
    let direction = C128.full(z.dims(), Complex64::new(0.6, -0.8), &Cpu);
    for (function, slope) in cases {
        assert_close!(jvp(function, &z, &direction)?.1, slope(&z) * &direction);
    }
    Ok(())
}

#[test]
fn a_leaf_has_a_gradient_even_if_only_one_part_is_used() -> dimwise::Result<()> {
    let mut z = vector(&[(1.0, 2.0), (3.0, 4.0)]).requires_grad();
    let of_imag = z.imag().square().sum_all().backward()?;
    assert_close!(of_imag.get(&z).unwrap(), vector(&[(0.0, 4.0), (0.0, 8.0)]));
    z.update_leaf(|z| z - of_imag.get(z).unwrap() * 0.5)?;
    let mut of_real = z.real().sum_all().backward()?;
    assert_close!(&z, vector(&[(1.0, 0.0), (3.0, 0.0)]));
    assert_close!(of_real.remove(&z).unwrap(), vector(&[(1.0, 0.0), (1.0, 0.0)]));
    assert!(of_real.is_empty());
    Ok(())
}

#[test]
fn a_result_made_from_reals_has_a_whole_gradient() -> dimwise::Result<()> {
    let x = F64.ones((Item(1),), &Cpu).requires_grad();
    let z = x.to_complex();
    let loss = (&z * Complex64::new(2.0, 3.0)).real().sum_all() + x.sum_all();
    let (by_z, by_x) = grad(&loss, (&z, &x), Default::default())?;
    assert_close!(by_z, vector(&[(2.0, -3.0)]));
    assert_eq!(by_x.item::<f64>()?, 3.0);
    Ok(())
}

#[test]
fn transforms_take_complex_tensors() -> dimwise::Result<()> {
    let z = C128.randn((Item(3), Row(2)), &mut Rng::new(0), &Cpu);
    assert_close!(vmap(Item, &z, |z| (z * z.conj().exp()).sum(Row))?, (&z * z.conj().exp()).sum(Row));
    let w = vector(&[(3.0, 4.0)]);
    let slopes = jacobian(|w| w.abs().sum_all() * F64.ones((Row(2),), &Cpu), &w)?;
    assert_eq!(slopes.to_vec::<Complex64>()?.len(), 2);
    assert_close!(slopes.sum(Row), vector(&[(1.2, 1.6)]));
    Ok(())
}

#[test]
fn a_scan_carries_a_complex_state_and_may_recompute_it() -> dimwise::Result<()> {
    let rng = &mut Rng::new(3);
    let (angles, start) = (F64.randn((Row(5),), rng, &Cpu), C128.randn((Item(2),), rng, &Cpu));
    let turn = |state: Vector, angle: &Tensor<Float, ()>| (state * (Complex64::I * angle).exp(), ());
    assert_close!(scan(Row, &angles, start.clone(), turn)?.0, &start * (Complex64::I * angles.sum_all()).exp());
    gradcheck(|(angles, start)| Ok(scan_recomputed(Row, angles, start.clone(), turn)?.0), (&angles, &start))?;
    assert!(gradcheck(|z| z * z.detach(), &start).is_err());
    Ok(())
}

#[test]
fn a_write_changes_both_parts_and_no_other_tensor() {
    let before = vector(&[(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)]);
    let mut z = before.clone();
    z.slice_assign(s![0], Complex64::I);
    z.slice_assign(s![1], F64.full((), 7.0, &Cpu));
    z *= Complex64::I;
    z += 1.0;
    assert_close!(z, vector(&[(0.0, 0.0), (1.0, 7.0), (-5.0, 5.0)]));
    assert_close!(before, vector(&[(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)]));
}

#[test]
fn products_agree_with_sums_of_terms() {
    let rng = &mut Rng::new(1);
    let (a, b) = (C128.randn((Row(3), Item(5)), rng, &Cpu), C128.randn((Item(5), Column(2)), rng, &Cpu));
    let terms = a.slice(s![..., None]) * &b;
    assert_close!(a.matmul(&b), terms.sum(Item));
    assert_close!(einsum!("ri,ic->rc", a, b), terms.sum(Item));
    assert_close!(a.prod(Item), a.log().sum(Item).exp());
    assert_close!(a.cumprod(Item), a.log().cumsum(Item).exp());
}

#[test]
fn files_keep_both_parts() -> dimwise::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let wide = C128.randn((Row(2), Column(3)), &mut Rng::new(2), &Cpu).t();
    let narrow = wide.to_dtype(C64);
    let (npz, safetensors) = (folder.path().join("z.npz"), folder.path().join("z.safetensors"));
    Writer::new().tensor("wide", &wide).tensor("narrow", &narrow).save_npz(&npz)?;
    Writer::new().tensor("narrow", &narrow).save_safetensors(&safetensors)?;
    for (path, name, saved) in [(&npz, "wide", &wide), (&npz, "narrow", &narrow), (&safetensors, "narrow", &narrow)] {
        let loaded = Weights::open(path)?.get_dyn(name)?;
        assert_eq!((loaded.dtype(), loaded.to_vec::<Complex64>()?), (saved.dtype().into(), saved.to_vec()?));
    }
    let refusal = Writer::new().tensor("wide", &wide).save_safetensors(&safetensors).unwrap_err();
    assert!(refusal.to_string().contains("c128, which safetensors lacks"), "{refusal}");
    Ok(())
}

#[test]
fn nothing_drops_an_imaginary_part() {
    let z = vector(&[(1.0, 2.0)]).into_dyn();
    let mut x = z.real().unwrap();
    let outcomes = [
        z.to_float().map(drop),
        z.to_vec::<f64>().map(drop),
        z.relu().map(drop),
        z.lt(0.0).map(drop),
        z.argmax_all().map(drop),
        z.sort(0, Order::Ascending).map(drop),
        z.sum_all().and_then(DynTensor::requires_grad).and_then(|sum| sum.backward()).map(drop),
        x.add_(&z),
        x.assign(Complex64::I),
        x.slice_assign(&[0.into()], z.select(0, 0).unwrap()),
    ];
    for (number, outcome) in outcomes.into_iter().enumerate() {
        assert!(outcome.is_err_and(|error| error.to_string().contains("Complex")), "call {number}");
    }
    assert_eq!(x.item::<f64>().unwrap(), 1.0);
}

#[test]
fn it_prints_as_sums() {
    let text = vector(&[(1.0, 2.0), (0.5, -1.0)]).to_string();
    assert_eq!(text, "Complex c128 (Item=2,) on cpu\n[1.0+2.0i, 0.5-1.0i]");
}
