//! Runs the dimwise column of the table in `docs/jax.md`.

use dimwise::{
    Result,
    autograd::{hessian, jacobian, jvp, scan, scan_recomputed, value_and_grad, vjp, vmap},
    prelude::*,
};

dims! { Batch, Hidden }

type Rows = Tensor<Float, (Batch, Hidden)>;
type Vector = Tensor<Float, (Hidden,)>;

#[test]
fn every_entry_is_in_this_file() {
    crate::support::assert_table_is_run(include_str!("../../docs/jax.md"), include_str!("jax_table.rs"));
}

fn operands() -> Result<(Rows, Vector)> {
    Ok((tensor![[1.0, -2.0], [3.0, 4.0]].with_dims((Batch, Hidden))?, tensor![2.0, 1.0].with_axis(Last, Hidden)))
}

#[test]
fn arrays() -> Result<()> {
    let ((mut x, w), rng) = (operands()?, &mut Rng::new(0));
    assert_eq!(F64.linspace(0.0, 1.0, Hidden(3), &Cpu).to_vec::<f64>()?, [0.0, 0.5, 1.0]);
    assert_eq!(Float::randn((Batch(2), Hidden(3)), rng, &Cpu).shape(), [2, 3]);
    assert_eq!(
        (x.sum(Hidden).to_vec::<f32>()?, x.amax_keep(Hidden).to_vec::<f32>()?),
        (vec![-1.0, 7.0], vec![1.0, 4.0])
    );
    assert_eq!(x.slice(s![..;-1, None, 0]).to_vec::<f32>()?, [3.0, 1.0]);
    assert_close!(x.gt(0.0).if_else(&x, 0.0), x.relu());
    assert_eq!(cat([&x, &x], Hidden).shape(), [2, 4]);
    assert_close!(x.matmul(&w), einsum!("b h, h -> b", x, w));
    x.slice_assign(s![.., 0], 1.0);
    assert_eq!(x.to_vec::<f32>()?, [1.0, -2.0, 1.0, 4.0]);
    Ok(())
}

#[test]
fn transforms() -> Result<()> {
    let (x, w) = operands()?;
    let (f, loss, v) = (|w: &Vector| w.square(), |w: &Vector| w.square().sum_all(), w.ones_like());
    let twice = &w * 2.0;
    assert_close!(value_and_grad(loss, &w)?.1, twice);
    assert_close!(value_and_grad(|w| (w * w.detach()).sum_all(), &w)?.1, w);
    assert_close!(jvp(f, &w, &v)?.1, twice);
    assert_close!(vjp(f, &w, &v)?.1, twice);
    assert_eq!(jacobian(f, &w)?.to_vec::<f32>()?, [4.0, 0.0, 0.0, 2.0]);
    assert_eq!(hessian(loss, &w)?.to_vec::<f32>()?, [2.0, 0.0, 0.0, 2.0]);
    assert_close!(vmap(Batch, &x, f)?, x.square());
    assert_close!(vmap(Batch, &x, |x| x * &w)?, &x * &w);
    assert_close!(vmap(Batch, &x, |x| value_and_grad(loss, x))?.1, &x * 2.0);
    let step = |total: Vector, row: &Vector| (&total + row, total);
    assert_eq!(scan(Batch, &x, w.clone(), step)?.0.to_vec::<f32>()?, [6.0, 3.0]);
    assert_eq!(scan_recomputed(Batch, &x, w.clone(), step)?.1.to_vec::<f32>()?, [2.0, 1.0, 3.0, -1.0]);
    Ok(())
}
