//! The typed shell: constructors, relabelling, operators and gradients.

use crate::panics::panic_message;
use dimwise::prelude::*;
use dimwise::{ErrorKind, Result};

dims! { Batch, Seq, Hidden, Head, HeadDim = 2 }

fn counting<D: Dims>(dims: D) -> Tensor<Float, D> {
    let count: usize = dims.sizes().as_ref().iter().product();
    Float::from_vec((0..count).map(|value| value as f32).collect(), dims, &Cpu).unwrap()
}

fn values<D: Dims>(x: &Tensor<Float, D>) -> Vec<f32> {
    x.to_vec().unwrap()
}

#[test]
fn a_wrong_count_is_an_error_that_names_the_axes() {
    let error = Float::from_vec(vec![0.0; 5], (Batch(2), Seq(3)), &Cpu).err().unwrap();
    assert_eq!(error.to_string(), "from_vec: shape (Batch=2, Seq=3) has 6 elements, but 5 values were given");
}

#[test]
fn a_shape_too_large_to_address_is_refused() {
    let huge = (Prod(Batch(usize::MAX / 2), Seq(4)),);
    assert!(panic_message(|| Float::zeros(huge, &Meta)).starts_with("zeros: "));
    assert!(Float::from_vec(Vec::new(), huge, &Cpu).is_err());
}

#[test]
fn from_dyn_checks_kind_rank_and_sizes() -> Result<()> {
    let untyped = || Int::ones((Dyn(2), Dyn(3)), &Cpu).to_dtype(U8).into_dyn();
    let typed = Int::from_dyn(untyped(), (Batch, Const::<3>), &Meta)?;
    assert_eq!((typed.dims(), typed.dtype()), ((Batch(2), Const), U8));

    assert_eq!(Float::from_dyn(untyped(), (Batch, Seq), &Cpu).err().unwrap().kind(), ErrorKind::Kind);
    assert_eq!(Int::from_dyn(untyped(), (Batch,), &Cpu).err().unwrap().kind(), ErrorKind::Shape);
    assert_eq!(
        Int::from_dyn(untyped(), (Batch, Seq(4)), &Cpu).err().unwrap().to_string(),
        "from_dyn: axis Seq is 3, not 4: the shape is (2, 3), not (Batch, Seq=4)"
    );
    Ok(())
}

#[test]
fn relabelling_checks_sizes() {
    let x = counting((Batch(2), Hidden(5)));
    assert_eq!(
        panic_message(|| x.with_axis(Hidden, HeadDim)),
        "with_axis: axis Hidden of (Batch=2, Hidden=5) is 5, but its new label HeadDim is 2."
    );
    assert!(panic_message(|| x.with_axis(Last, Prod(Head, HeadDim))).ends_with("Head*HeadDim is a multiple of 2."));
    assert!(x.with_dims((Batch, Prod(Head, Seq))).is_err());
    assert_eq!(counting((Hidden(0),)).with_axis(Last, Prod(Head, HeadDim)).dims(), (Prod(Head(0), HeadDim),));
}

#[test]
fn operators_take_owned_and_borrowed_tensors_and_any_number() {
    let x = tensor![1.0, 2.0];
    assert_eq!(values(&(&x + &x + x.clone() - (&x * x.clone()) / &x)), [2.0, 4.0]);
    assert_eq!(values(&(&x * 2 + 1_u8 - 0.5_f32 + 3_usize)), [5.5, 7.5]);
    assert_eq!(values(&(1.0 / (2 * (3.0 - -&x))).slice(s![..1])), [0.125]);
    assert_eq!((x.to_dtype(F16) * 0.1_f64).dtype(), F16);
    assert_eq!(values(&x), [1.0, 2.0]);

    let ints = tensor![12, 10];
    assert_eq!((100 - ((&ints & 6) | (!&ints ^ -1)) * 2).to_vec::<i64>().unwrap(), [76, 80]);
    let mask = tensor![true, false];
    assert_eq!(((!&mask | &mask) & true ^ mask).to_vec::<bool>().unwrap(), [false, true]);
}

#[test]
fn assigning_operators_leave_clones_alone() {
    let mut x = counting((Batch(2), HeadDim));
    let before = x.clone();
    x += counting((HeadDim,));
    x *= &counting((Batch(2), One));
    x -= 1;
    x /= 2.0;
    assert_eq!((values(&x), values(&before)), (vec![-0.5, -0.5, 0.5, 1.5], vec![0.0, 1.0, 2.0, 3.0]));
}

#[test]
fn a_named_axis_of_size_1_does_not_stretch() {
    let (mut many, one) = (counting((Batch(32), Hidden(64))), counting((Batch(1), Hidden(64))));
    assert_eq!(
        panic_message(|| &many + &one),
        "add: axis Batch is 32 on the left but 1 on the right: (Batch=32, Hidden=64) + (Batch=1, Hidden=64). \
         To broadcast over Batch, make that axis One."
    );
    assert!(panic_message(|| many *= &one).starts_with("mul_assign: axis Batch is 32 on the left but 1 on the right"));
}

#[test]
fn merged_axes_must_agree_part_by_part() {
    let (left, right) = (counting((Prod(Head(2), Seq(3)),)), counting((Prod(Head(3), Seq(2)),)));
    assert_eq!(
        panic_message(|| left - right),
        "sub: axis Head*Seq is 2*3 on the left but 3*2 on the right: (Head*Seq=2*3,) - (Head*Seq=3*2,)."
    );
}

#[test]
fn nameless_axes_stretch_at_run_time() {
    let (mut column, row) = (counting((Dyn(2), Dyn(1))), counting((Dyn(3),)));
    assert_eq!((&column + &row).dims(), (Dyn(2), Dyn(3)));
    assert_eq!(
        panic_message(|| counting((Dyn(2),)) * &row),
        "mul: a Dyn axis is 2 on the left but 3 on the right: (2,) * (3,)."
    );
    assert!(panic_message(|| column += row).starts_with("add_assign: a Dyn axis is 1 on the left but 3 on the right"));
}

#[test]
fn devices_picked_at_run_time_are_checked_then() {
    let (here, there) = (Float::ones((), &Cpu.to_any()), Float::ones((), &Meta.to_any()));
    assert!(panic_message(|| here + there).contains("different devices"));
}

#[test]
fn generic_model_code_needs_no_where_clause() {
    fn normalise<D: Axes, Dev: Device>(
        x: &Tensor<Float, D, Dev>,
        gain: &Tensor<Float, (D::Last,), Dev>,
    ) -> Tensor<Float, D, Dev> {
        let mean = Float::ones(x.dims().lead().push(One), &x.device());
        let mut scaled = gain * (x - &mean) * (2.0 * &mean + 1e-9);
        scaled += gain;
        scaled -= mean;
        scaled
    }
    fn masked<B: Dim, T: Dim>(
        x: &Tensor<Float, (B, T, Hidden)>,
        mask: &Tensor<Bool, (B, T)>,
    ) -> Tensor<Float, (B, Hidden)> {
        (x * mask.to_float().slice(s![..., None])).slice(s![.., -1])
    }
    assert_eq!(values(&normalise(&counting((Batch(2), HeadDim)), &counting((HeadDim,)))), [-1.0, 0.0, -1.0, 4.0]);
    let x = counting((Batch(1), Const::<2>, Hidden(2)));
    assert_eq!(values(&masked(&x, &Bool::ones((Batch(1), Const::<2>), &Cpu))), [2.0, 3.0]);
}

#[test]
fn gradients_pass_through_labels_slices_and_precisions() -> Result<()> {
    let w = counting((Batch(2), Hidden(2))).requires_grad();
    let row = w.with_axis(Hidden, HeadDim).to_dtype(F64).slice(s![1]);
    let gradients = (&row * &row * row.detach()).slice(s![-1]).backward()?;
    let gradient: Tensor<Float, (Batch, Hidden)> = gradients.get(&w.clone()).unwrap();
    assert_eq!((values(&gradient), gradient.dtype()), (vec![0.0, 0.0, 0.0, 18.0], F32));
    assert!(
        panic_message(|| w.backward_with(&counting((Batch(1), Hidden(2))))).starts_with("backward_with: axis Batch")
    );
    Ok(())
}

#[test]
fn literals_infer_kind_precision_and_sizes() {
    let (single, double) = (0.5_f32, 0.1_f64);
    assert_eq!(
        [tensor![-1.0 / 3.0].dtype(), tensor![single, 1.0].dtype(), tensor![1.0, double].dtype()],
        [F32, F32, F64]
    );
    assert_eq!(tensor![5_000_000_000, -1].to_vec::<i64>().unwrap(), [5_000_000_000, -1]);
    assert_eq!(tensor![[[7; 3]; 2]].dims(), (Const::<1>, Const::<2>, Const::<3>));
    let row = [1_i32, 2];
    assert_eq!(tensor![row, [3, 4],].to_vec::<i32>().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn a_sum_of_no_tensors_says_why_it_has_no_value() {
    let none = || std::iter::empty::<Tensor<Float, ()>>().sum::<Tensor<Float, ()>>();
    assert!(crate::panics::message_of_any_panic(none).contains("no tensors to add"));
}
