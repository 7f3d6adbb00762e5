//! Scans with a carried state.

use super::random;
use dimwise::{
    Result,
    autograd::{jvp, scan, scan_recomputed, vmap},
    nn::{Dropout, Linear, checkpoint_scan},
    prelude::*,
};

dims! { Batch: Items, Seq: Positions, Hidden }

type State = Tensor<Float, (Batch, Hidden)>;
type Outputs = Tensor<Float, (Seq, Batch)>;
type Series = Tensor<Float, (Batch, Seq)>;
type Cell = (Linear<Hidden, Hidden>, Dropout);

fn cell() -> Cell {
    let rng = &mut Rng::new(0);
    (Linear::new(Hidden(3), Hidden(3), rng, &Cpu), Dropout::new(0.25, rng))
}

fn step((linear, dropout): &Cell, h: State, x: &State) -> (State, Tensor<Float, (Batch,)>) {
    let next = (linear.forward(&dropout.forward(&h)) + x).tanh();
    (next.clone(), next.sum(Hidden))
}

#[test]
fn a_scan_is_its_loop_with_or_without_recomputation() -> Result<()> {
    for steps in [1, 2, 11] {
        let x = random((Batch(2), Seq(steps), Hidden(3)), 1).requires_grad();
        let start = random((Batch(2), Hidden(3)), 2).requires_grad();
        let outcome = |run: &dyn Fn(&Cell) -> Result<(State, Outputs)>| {
            let cell = cell();
            let (last, outputs) = run(&cell)?;
            let gradients = (last.sum_all() + outputs.square().sum_all()).backward()?;
            let of = |leaf: &DynTensor| gradients.get_dyn(leaf).unwrap().clone();
            let found = [x.as_dyn(), start.as_dyn(), cell.0.weight.as_dyn()].map(of);
            Ok::<_, dimwise::Error>((outputs, found, cell.1.rng.state()))
        };
        let looped = outcome(&|cell| {
            let (mut h, mut outputs) = (start.clone(), Vec::new());
            for position in 0..steps {
                let output;
                (h, output) = step(cell, h, &x.slice(s![.., position]));
                outputs.push(output.into_dyn());
            }
            Ok((h, Float::from_dyn(DynTensor::stack(&Vec::from_iter(&outputs), 0)?, (Seq(steps), Batch(2)), &Cpu)?))
        })?;
        let plain = outcome(&|cell| scan(Seq, &x, start.clone(), |h, x| step(cell, h, x)))?;
        let recomputed = outcome(&|cell| checkpoint_scan(cell, Seq, &x, start.clone(), step))?;
        for (outputs, gradients, draws) in [plain, recomputed] {
            assert_close!(outputs, looped.0);
            gradients.iter().zip(&looped.1).for_each(|(found, expected)| assert_close!(found, expected));
            assert_eq!(draws, looped.2);
        }
    }
    Ok(())
}

#[test]
fn the_state_may_hold_any_kinds_and_an_empty_axis_leaves_it_as_it_is() -> Result<()> {
    for (values, count) in [(vec![], 0), (vec![1.0f32, -2.0, 3.0], 2)] {
        let x = Float::from_vec(values.clone(), (Seq(values.len()),), &Cpu)?;
        let start = (Int::zeros((), &Cpu), Float::zeros((Hidden(2),), &Cpu));
        let ((positives, _), totals) = scan(Seq, &x, start, |(positives, total), x| {
            let total = total + x;
            ((positives + x.gt(0.0).to_int(), total.clone()), total)
        })?;
        assert_eq!((positives.item::<i64>()?, totals.dims()), (count, (Seq(values.len()), Hidden(2))));
        assert_close!(totals.slice(s![.., 1]), x.cumsum(Seq));
    }
    Ok(())
}

#[test]
fn a_recomputed_scan_composes_with_vmap_and_both_modes() -> Result<()> {
    let x = (random((Batch(2), Seq(6)), 0) + 2.0).requires_grad();
    let by_scan =
        |x: &Series| vmap(Batch, x, |x| Ok(scan_recomputed(Seq, x, Float::ones((), &Cpu), |p, x| (&p * x, &p * x))?.1));
    let v = random(x.dims(), 1);
    let (found, expected) = (jvp(by_scan, &x, &v)?, jvp(|x| x.cumprod(Seq), &x, &v)?);
    assert_close!(found.0, expected.0);
    assert_close!(found.1, expected.1);
    let gradient = |(value, change): (Series, Series)| {
        Ok::<_, dimwise::Error>((value + change).sum_all().backward()?.get(&x).unwrap())
    };
    assert_close!(gradient(found)?, gradient(expected)?);
    Ok(())
}

#[test]
#[should_panic(expected = "scan: axis Hidden is 1")]
fn a_state_that_changes_its_size_is_refused() {
    let grow = |h: Tensor<Float, (Hidden,)>, _: &Tensor<Float, ()>| (cat([&h, &h], Hidden), ());
    let _ = scan(Seq, &random((Seq(2),), 0), random((Hidden(1),), 1), grow);
}
