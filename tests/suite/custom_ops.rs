//! Users' own ops, and recomputed ones.

use dimwise::{
    Result,
    autograd::{CustomOp, GradOptions, grad, gradcheck, hessian, jacobian, jvp},
    nn::{Buffer, Dropout, Generator, Linear, Param, checkpoint},
    prelude::*,
};
use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicU32, Ordering},
};

type Vector = Tensor<Float, (Dyn,)>;

fn vector(values: &[f64]) -> Vector {
    Tensor::from_slice(values, (Dyn(values.len()),), &Cpu).unwrap()
}

/// `x³`, with a backward pass that is right if `slope` is 3.
struct Cube<const DIFFERENTIABLE: bool> {
    slope: f64,
}

impl<const DIFFERENTIABLE: bool> CustomOp<Vector> for Cube<DIFFERENTIABLE> {
    type Output = Vector;
    const NAME: &str = "cube";
    const BACKWARD_IS_DIFFERENTIABLE: bool = DIFFERENTIABLE;

    fn forward(&self, x: &Vector) -> Result<Vector> {
        Ok(vector(&x.to_vec::<f64>()?.iter().map(|x| x.powi(3)).collect::<Vec<_>>()))
    }

    fn backward(&self, x: &Vector, cube: &Vector, gradient: &Vector) -> Result<Vector> {
        Ok(gradient * cube / x * self.slope)
    }
}

#[test]
fn gradcheck_tells_a_right_backward_pass_from_a_wrong_one() -> Result<()> {
    let x = vector(&[1.0, -2.0]);
    gradcheck(|x| Cube::<false> { slope: 3.0 }.apply(x), &x)?;
    let error = gradcheck(|x| Cube::<false> { slope: 3.001 }.apply(x), &x).unwrap_err().to_string();
    assert!(error.starts_with("gradcheck: the derivative of output 1 at [0] by input 1 at [0] is 3.001"), "{error}");
    assert_eq!(Cube::<false> { slope: 3.0 }.apply(&x.requires_grad())?.producer(), Some("cube"));
    Ok(())
}

#[test]
fn a_missing_derivative_is_an_error_that_names_the_op() -> Result<()> {
    let x = vector(&[1.0, -2.0]);
    assert_close!(
        hessian(|x| Ok(Cube::<true> { slope: 3.0 }.apply(x)?.sum_all()), &x)?,
        tensor![[6.0, 0.0], [0.0, -12.0]]
    );

    let once = |x: &Vector| Cube::<false> { slope: 3.0 }.apply(x);
    let error = hessian(|x| Ok((once(x)? + x.square()).sum_all()), &x).unwrap_err().to_string();
    assert!(error.contains("the custom op `cube` has no second derivative"), "{error}");
    let error = jvp(once, &x, &x).unwrap_err().to_string();
    assert!(error.contains("the custom op `cube` has no rule for forward mode"), "{error}");
    // A tall Jacobian would rather use forward mode, but does not need to.
    let tall = jacobian(|x| Ok(once(x)? * vector(&[1.0, 2.0, 3.0])), &vector(&[2.0]))?;
    assert_close!(tall, tensor![[12.0], [24.0], [36.0]]);
    Ok(())
}

/// Gives `(a * b, a + gain)`.
struct Pair {
    gain: Vector,
    drops_an_element: bool,
}

impl CustomOp<(Vector, Vector)> for Pair {
    type Output = (Vector, Vector);
    const NAME: &str = "pair";

    fn forward(&self, (a, b): &(Vector, Vector)) -> Result<Self::Output> {
        Ok((a * b, a + &self.gain))
    }

    fn backward(
        &self,
        (a, b): &(Vector, Vector),
        _: &Self::Output,
        (product, sum): &Self::Output,
    ) -> Result<(Vector, Vector)> {
        Ok((product * b + sum, (product * a).slice(s![usize::from(self.drops_an_element)..])))
    }
}

#[test]
fn a_custom_op_takes_and_gives_several_tensors_and_cuts_no_gradient_silently() -> Result<()> {
    let (a, b) = (vector(&[1.0, 2.0]).requires_grad(), vector(&[3.0, 4.0]).requires_grad());
    gradcheck(|(a, b)| Pair { gain: vector(&[1.0]), drops_an_element: false }.apply((a, b)), (&a, &b))?;

    let (product, _) = Pair { gain: vector(&[1.0]), drops_an_element: true }.apply((&a, &b))?;
    let error = product.sum_all().backward().unwrap_err().to_string();
    assert!(error.contains("`pair` gave a gradient of (1,) for input 2, which is (2,)"), "{error}");

    let error = Pair { gain: b.clone(), drops_an_element: false }.apply((&a, &b)).unwrap_err().to_string();
    assert!(error.starts_with("pair: the forward pass used a tracked tensor that is not one of its inputs"), "{error}");
    Ok(())
}

#[derive(Clone, Module)]
struct Noisy {
    layer: Linear<Dyn, Dyn>,
    calls: Buffer<Float, ()>,
    #[module(skip)]
    rng: Arc<Mutex<Rng>>,
}

impl Noisy {
    fn forward(&self, x: &Vector) -> Vector {
        self.calls.set(self.calls.get() + 1.0);
        (self.layer.forward(x) * self.calls.get()).tanh().dropout(0.5, &mut self.rng.lock().unwrap())
    }
}

#[test]
fn checkpointing_changes_no_gradient_random_number_or_buffer() -> Result<()> {
    let run = |apply: fn(&Noisy, &Vector) -> Result<Vector>| -> Result<_> {
        let layer = Linear::new(Dyn(16), Dyn(16), &mut Rng::new(0), &Cpu);
        let model = Noisy { layer, calls: Buffer::new(Float::zeros((), &Cpu)), rng: Arc::new(Mutex::new(Rng::new(1))) };
        let x = Float::randn((Dyn(16),), &mut Rng::new(2), &Cpu).requires_grad();
        let loss = apply(&model, &apply(&model, &x)?)?.square().sum_all();
        let (dx, dw) = grad(&loss, (&x, &model.layer.weight), GradOptions::new().create_graph())?;
        let second = (dx.square().sum_all() + dw.sum_all()).backward()?.get(&model.layer.weight).unwrap();
        let state = model.rng.lock().unwrap().state();
        Ok((dx, dw, second, model.calls.get().item::<f32>()?, state))
    };
    let plain = run(|model, x| Ok(model.forward(&model.forward(x))))?;
    let thrifty =
        run(|model, x| checkpoint(model, x, |model, x| checkpoint(model, &model.forward(x), Noisy::forward)))?;
    assert!(plain.0.abs().sum_all().item::<f32>()? > 0.0);
    assert_close!(thrifty.0, plain.0);
    assert_close!(thrifty.1, plain.1);
    assert_close!(thrifty.2, plain.2, rtol = 1e-4);
    assert_eq!((thrifty.3, thrifty.4), (plain.3, plain.4));
    Ok(())
}

/// The block must be its weight times something, so that at a weight of ones its output is its own gradient.
fn assert_is_own_gradient(output: &Vector, weight: &Param<(Dyn,)>) -> Result<()> {
    assert_close!(output.sum_all().backward()?.get(weight).unwrap(), output);
    Ok(())
}

#[test]
fn a_checkpoint_repeats_numbers_that_are_drawn_on_the_host() -> Result<()> {
    let noisy = |x: &Vector, rng: &mut Rng| {
        let before = rng.fork().state()[0] % 100;
        let dropped = x.dropout(0.25, rng).dropout(0.25, &mut rng.fork());
        dropped * (1 + before + rng.fork().state()[0] % 100) as f64
    };
    let (ones, shared) = (vector(&[1.0; 32]), Arc::new(Mutex::new(Rng::new(7))));
    let block = (Param::new(ones.clone()), Generator::new(Rng::new(7)));
    let own = checkpoint(&block, &ones, move |(w, rng), x| rng.with(|rng| noisy(&(x * w), rng)))?;
    let kept = shared.clone();
    let captured = checkpoint(&block.0, &ones, move |w, x| noisy(&(x * w), &mut kept.lock().unwrap()))?;
    assert_is_own_gradient(&own, &block.0)?;
    assert_is_own_gradient(&captured, &block.0)?;

    let mut plain = Rng::new(7);
    assert_close!(own, noisy(&ones, &mut plain));
    assert_eq!([block.1.state(), shared.lock().unwrap().state()], [plain.state(); 2]);
    Ok(())
}

#[test]
fn nested_checkpoints_repeat_the_masks_of_several_dropouts() -> Result<()> {
    type Block = (Param<(Dyn,)>, Vec<Dropout>);
    let forward = |(w, dropouts): &Block, x: &Vector| dropouts.iter().fold(x * w, |x, dropout| dropout.forward(&x));
    let ones = vector(&[1.0; 64]);
    let block = (Param::new(ones.clone()), vec![Dropout::new(0.1, &mut Rng::new(1)); 3]);
    assert_is_own_gradient(&checkpoint(&block, &ones, forward)?, &block.0)?;
    let nested = checkpoint(&block, &ones, move |block, x| {
        let inner = checkpoint(block, &block.1[0].forward(x), forward)?;
        Ok(block.1[1].forward(&inner))
    })?;
    assert_is_own_gradient(&nested, &block.0)
}

fn on_another_thread<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(body).join().unwrap())
}

#[test]
fn a_checkpoint_repeats_its_modules_draws_on_any_thread() -> Result<()> {
    let ones = vector(&[1.0; 64]);
    let block = (Param::new(ones.clone()), Dropout::new(0.25, &mut Rng::new(1)));
    let y = checkpoint(&block, &ones, |(w, dropout), x| {
        let first = dropout.forward(&(x * w));
        dropout.forward(&on_another_thread(|| dropout.forward(&first)))
    })?;
    assert_is_own_gradient(&y, &block.0)
}

#[test]
fn a_second_run_with_other_values_is_an_error() -> Result<()> {
    for precision in [F64, F32, BF16] {
        let x = vector(&[1.0; 64]).to_dtype(precision).requires_grad();
        let (rng, calls) = (Mutex::new(Rng::new(1)), AtomicU32::new(1));
        let outputs = [
            checkpoint(&(), &x, move |(), x| on_another_thread(|| x.dropout(0.5, &mut rng.lock().unwrap())))?,
            checkpoint(&(), &x, move |(), x| x * calls.fetch_add(1, Ordering::Relaxed))?,
        ];
        for output in outputs {
            let error = output.sum_all().backward().unwrap_err().to_string();
            assert!(error.contains("gave other values when it was run again"), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_small_change_in_a_second_run_is_an_error() -> Result<()> {
    fn is_refused<Dev: Device>(offset: f64, device: &Dev) -> Result<bool> {
        let (x, rng) = (Float::ones((Dyn(1000),), device).requires_grad(), Mutex::new(Rng::new(1)));
        let noisy = move |(): &(), x: &Tensor<Float, (Dyn,), Dev>| {
            on_another_thread(|| x.dropout(0.5, &mut rng.lock().unwrap())) + offset
        };
        let gradients = checkpoint(&(), &x, noisy)?.sum_all().backward();
        Ok(gradients.and_then(|gradients| gradients.get(&x).unwrap().eval()).is_err())
    }
    assert!(is_refused(1e4, &Cpu)? && is_refused(100.0, &Lazy::new(Cpu))?);
    Ok(())
}

#[test]
fn a_checkpoint_runs_on_every_device_and_may_give_what_is_not_finite() -> Result<()> {
    fn gradient<Dev: Device>(device: &Dev) -> Result<Tensor<Float, (Dyn,), Dev>> {
        let x = vector(&[1.0, f64::NAN, f64::NEG_INFINITY]).to(device).requires_grad();
        Ok(checkpoint(&(), &x, |(), x| x * 3.0)?.sum_all().backward()?.get(&x).unwrap())
    }
    assert_eq!(gradient(&Cpu)?.to_vec::<f64>()?, [3.0; 3]);
    assert_eq!(gradient(&Lazy::new(Cpu))?.to_vec::<f64>()?, [3.0; 3]);
    assert_eq!(gradient(&Meta)?.shape(), [3]);
    Ok(())
}

#[test]
fn a_hook_acts_on_each_row_of_a_jacobian_of_any_size_and_not_on_a_tangent() -> Result<()> {
    let clipped = |x: &Vector| -> Result<Vector> {
        let y = x * 4.0;
        y.on_gradient(|gradient| Some(gradient.clamp_max(0.5)))?;
        Ok(y)
    };
    let x = vector(&[1.0]);
    for outputs in [1, 5] {
        let ones = vector(&vec![1.0; outputs]);
        assert_eq!(jacobian(|x| Ok(clipped(x)? * &ones), &x)?.to_vec::<f64>()?, vec![2.0; outputs]);
        let recomputed = jacobian(|x| Ok(checkpoint(&(), x, move |(), x| clipped(x))? * &ones), &x)?;
        assert_eq!(recomputed.to_vec::<f64>()?, vec![2.0; outputs]);
    }
    let blocked = |x: &Vector| {
        let y = x * 4.0;
        y.on_gradient(|gradient| Some(gradient.zeros_like())).map(|_| y)
    };
    assert_eq!(jvp(blocked, &x, &x)?.1.item::<f64>()?, 4.0);
    assert_eq!(jvp(|x| checkpoint(&(), x, move |(), x| blocked(x)), &x, &x)?.1.item::<f64>()?, 4.0);
    Ok(())
}

#[test]
fn a_checkpoint_follows_captured_tensors_that_depend_on_its_input() -> Result<()> {
    gradcheck(
        |x| {
            let captured = x.sin();
            checkpoint(&(), x, move |(), x| (x * &captured, x.clone(), vector(&[1.0])))
        },
        &vector(&[0.5, -1.0]),
    )
}

#[test]
fn a_function_that_changes_between_runs_is_an_error() -> Result<()> {
    let (x, other, has_run) = (vector(&[1.0]).requires_grad(), vector(&[2.0]).requires_grad(), AtomicBool::new(false));
    let y = checkpoint(&(), &x, move |(), x| if has_run.swap(true, Ordering::Relaxed) { x * &other } else { x.exp() })?;
    let error = y.sum_all().backward().unwrap_err().to_string();
    assert!(error.contains("used other tensors, when it was run again"), "{error}");
    Ok(())
}

#[test]
fn a_checkpoint_takes_a_transform_and_gives_results_of_any_kind() -> Result<()> {
    let w = Param::new(vector(&[2.0]));
    let (slope, position) = checkpoint(&w, &vector(&[3.0]), |w, x| {
        let (_, slope) = jvp(|x| x * x * w, x, &x.ones_like())?;
        Ok((slope, x.argmax_all().into_dyn()))
    })?;
    assert_eq!((slope.item::<f64>()?, position.item::<i64>()?), (12.0, 0));
    assert_close!(slope.sum_all().backward()?.get(&w).unwrap(), vector(&[6.0]));
    Ok(())
}

#[test]
fn an_untyped_gradient_of_another_kind_is_an_error() -> Result<()> {
    struct Mask;
    impl CustomOp<DynTensor> for Mask {
        type Output = DynTensor;
        const NAME: &str = "mask";

        fn forward(&self, x: &DynTensor) -> Result<DynTensor> {
            x.relu()
        }

        fn backward(&self, x: &DynTensor, _: &DynTensor, _: &DynTensor) -> Result<DynTensor> {
            x.gt(0)
        }
    }
    let error = Mask.apply(vector(&[1.0]).requires_grad().as_dyn())?.sum_all()?.backward().unwrap_err();
    assert!(error.to_string().contains("`mask` gave Bool values as the gradient of input 1"), "{error}");
    Ok(())
}
