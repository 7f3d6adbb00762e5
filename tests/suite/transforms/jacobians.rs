//! Jacobians and Hessians of tuples, and in several passes.

use super::random;
use dimwise::{
    Result,
    autograd::{hessian, jacobian, vmap},
    inspect::profile,
    nn::Dropout,
    prelude::*,
};

dims! { Batch, In, Out, Wide }

#[test]
fn tuples_give_a_block_for_each_output_and_input_in_either_mode() -> Result<()> {
    for (inputs, outputs) in [(2, 9), (9, 2)] {
        let (w, x, gain) = (random((Out(outputs), In(inputs)), 0), random((In(inputs),), 1), random((), 2));
        let ((y_by_x, y_by_gain), (sum_by_x, sum_by_gain)) =
            jacobian(|(x, gain)| (w.matmul(x) * gain, x.sum(In)), (&x, &gain))?;
        assert_close!(y_by_x, &w * &gain);
        assert_close!(y_by_gain, w.matmul(&x));
        assert_close!(sum_by_x, x.ones_like());
        assert_eq!(sum_by_gain.item::<f32>()?, 0.0);
    }
    Ok(())
}

#[test]
fn the_hessian_of_a_tuple_has_its_mixed_blocks() -> Result<()> {
    let (w, x, y) = (random((Out(2), In(3)), 0), random((In(3),), 1), random((Out(2),), 2));
    let ((xx, xy), (yx, yy)) = hessian(|(x, y)| (w.matmul(x) * y + y.square()).sum(Out), (&x, &y))?;
    assert_eq!((xy.dims(), yx.dims()), ((In(3), Prime(Out(2))), (Out(2), Prime(In(3)))));
    assert_close!(xy, w.prime(Out).t());
    assert_close!(yx, w.prime(In));
    assert_eq!((xx.to_vec::<f32>()?, yy.to_vec::<f32>()?), (vec![0.0; 9], vec![2.0, 0.0, 0.0, 2.0]));
    Ok(())
}

fn products_in(body: impl FnOnce()) -> u64 {
    profile(body).1.ops().iter().filter(|op| op.name == "matmul" && op.is_gradient).map(|op| op.calls).sum()
}

#[test]
fn all_rows_take_one_pass_unless_memory_calls_for_more() {
    let passes = |rows: usize, width: usize, is_checkpointed: bool| {
        let (w, x) = (random((Out(rows), In(rows)), 0), random((In(rows),), 1));
        // The wide tensor is a view, and `Meta` has no memory for its gradient.
        let wide = move |x: &Tensor<Float, (In,), Meta>| x.sum(In).expand((Wide(width),)).slice(s![0]);
        let function = |x: &Tensor<Float, (In,), Meta>| {
            let total = if is_checkpointed { dimwise::nn::checkpoint(&(), x, move |(), x| wide(x))? } else { wide(x) };
            Ok(w.to(&Meta).matmul(x) + total)
        };
        products_in(|| assert_eq!(jacobian(function, &x.to(&Meta)).unwrap().shape(), [rows, rows]))
    };
    for is_checkpointed in [false, true] {
        assert_eq!(passes(2, 1, is_checkpointed), passes(50, 1, is_checkpointed));
        assert_eq!(passes(7, 20 << 20, is_checkpointed), 3 * passes(7, 1, is_checkpointed));
    }
}

#[test]
fn several_passes_give_the_rows_or_the_columns_in_order() -> Result<()> {
    for outputs in [5, 9] {
        let (w, x) = (random((Out(outputs), In(7)), 0), random((In(7),), 1));
        // The passes leave room for the wide tensor, and rounding gives it no slope.
        let wide = |x: &Tensor<Float, (In,)>| x.sum(In).expand((Wide(20 << 20),)).slice(s![0]).round();
        assert_close!(jacobian(|x| w.matmul(x) + wide(x), &x)?, w);
    }
    Ok(())
}

#[test]
fn every_row_and_column_sees_the_same_random_mask() -> Result<()> {
    let dropout = Dropout::new(0.5, &mut Rng::new(0));
    for copies in [1, 2] {
        let (x, mut mask) = (Float::ones((In(16),), &Cpu), None);
        let function = |x: &Tensor<Float, (In,)>| {
            let kept = dimwise::nn::checkpoint(&dropout, x, |dropout, x| dropout.forward(x))?;
            Ok(mask.insert(kept).expand((Out(copies), In(16))))
        };
        let slopes = jacobian(function, &x)?.slice(s![0]).sum(Last);
        assert_close!(slopes, mask.unwrap());
    }
    Ok(())
}

#[test]
fn each_item_has_its_own_jacobian_and_hessian() -> Result<()> {
    let x = random((Batch(3), In(2)), 0);
    let (slopes, curvatures) = vmap(Batch, &x, |x| {
        Ok((jacobian(|x| x.square().sum(In).expand((Out(3),)), x)?, hessian(|x| x.pow(3.0).sum(In), x)?))
    })?;
    assert_close!(slopes.slice(s![.., 1]), &x * 2.0);
    assert_close!(curvatures.sum(Last), &x * 6.0);
    Ok(())
}
