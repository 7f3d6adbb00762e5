//! Products and factorisations, where the conformance cases do not reach.

use crate::panics::panic_message;
use crate::support::{assert_gradients, normal};
use dimwise::{Result, prelude::*};

dims! { Batch, In, Out }

#[test]
fn an_expanded_batch_is_not_merged_wrongly() -> Result<()> {
    let left = tensor![[[0.0, 1.0], [2.0, 3.0]]].into_dyn().expand(&[2, 2, 2])?;
    let right = DynTensor::arange(8, F32, &Cpu)?.reshape(&[2, 2, 2])?;
    assert_eq!(left.matmul(&right)?.to_vec::<f32>()?, [2.0, 3.0, 6.0, 11.0, 6.0, 7.0, 26.0, 31.0]);
    Ok(())
}

#[test]
fn products_promote_and_integers_wrap() -> Result<()> {
    let (x, weight) = (tensor![1.0, 2.0].to_dtype(F16), tensor![[3.0, 4.0]].to_dtype(BF16));
    let y = x.linear(&weight, Some(&tensor![0.5].to_dtype(F16)));
    assert_eq!((y.dtype(), y.to_vec::<f32>()?), (F32, vec![11.5]));
    let bytes = tensor![200, 3].to_dtype(U8);
    assert_eq!(bytes.matmul(&bytes).item::<u8>()?, (40_009 % 256) as u8);
    assert_eq!(bytes.matmul(&bytes.to_dtype(I32)).item::<i32>()?, 40_009);
    Ok(())
}

#[test]
fn vectors_have_gradients() {
    assert_gradients(&[normal(&[3], 1), normal(&[2, 3, 4], 2)], |x| x[0].matmul(&x[1]));
    assert_gradients(&[normal(&[2, 4, 3], 1), normal(&[3], 2)], |x| x[0].matmul(&x[1]));
    assert_gradients(&[normal(&[3], 1), normal(&[2, 3], 2), normal(&[2], 3)], |x| x[0].linear(&x[1], Some(&x[2])));
}

#[test]
fn addmm_works_in_place_and_leaves_clones_alone() -> Result<()> {
    let mut total = tensor![[1.0, 2.0], [3.0, 4.0]];
    let before = total.clone();
    total.addmm_(&before, &before, 1, -1);
    assert_eq!(total.to_vec::<f32>()?, [6.0, 8.0, 12.0, 18.0]);
    assert_eq!(before.to_vec::<f32>()?, [1.0, 2.0, 3.0, 4.0]);

    total.fill_(f32::NAN);
    let buffer = total.as_slice::<f32>()?.as_ptr();
    total.addmm_(&before, &before, 0.5, 0.0);
    assert_eq!(total.to_vec::<f32>()?, [3.5, 5.0, 7.5, 11.0]);
    assert_eq!(total.as_slice::<f32>()?.as_ptr(), buffer);

    assert_gradients(&[normal(&[2, 4], 1), normal(&[2, 3], 2), normal(&[3, 4], 3)], |x| {
        let mut total = x[0].clone();
        total.addmm_(&x[1], &x[2], 0.5, -2.0)?;
        Ok(total)
    });
    Ok(())
}

#[test]
fn a_mismatch_names_both_axes() {
    let (x, weight) = (Float::ones((Batch(2), In(3)), &Cpu), Float::ones((Out(4), In(5)), &Cpu));
    assert_eq!(
        panic_message(|| x.linear(&weight, None)),
        "linear: axis In is 3 on the left but 5 on the right: (Batch=2, In=3) and (Out=4, In=5)."
    );
    assert_eq!(
        x.into_dyn().matmul(&weight.into_dyn()).unwrap_err().to_string(),
        "matmul: axis In on the left is 3 but axis Out on the right is 4: (Batch=2, In=3) and (Out=4, In=5)"
    );
    assert!(normal(&[], 1).matmul(&normal(&[1], 2)).is_err());
}
