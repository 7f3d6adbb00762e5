//! `vmap` as a user meets it.

use super::random;
use dimwise::{
    ErrorKind, Result,
    autograd::{CustomOp, GradOptions, Shared, jacobian, value_and_grad, vmap},
    inspect::profile,
    nn::{AnyParam, BatchNorm, Buffer, Dropout, Embedding, LayerNorm, Linear, Param, checkpoint, with_parameters},
    optim::Sgd,
    prelude::*,
};

dims! { Batch: Items, Seq: Positions, Vocab, Hidden, Class, Left, Right }

#[test]
fn inputs_of_any_kind_have_the_axis_anywhere_and_results_have_it_first() -> Result<()> {
    let (x, picks) = (random((Hidden(5), Batch(3)), 0), tensor![4, 0, 2].with_axis(Last, Batch));
    let (picked, [positive, _], ()) = vmap(Batch, (&x, &picks, Shared(&x)), |(own, pick, all)| {
        let picked = own.index_select(Hidden, &pick.unsqueeze(Last))?.sum_all() + all.sum_all();
        Ok((picked, [own.gt(0.0), own.lt(0.0)], ()))
    })?;
    let values = x.to_vec::<f32>()?;
    assert_close!(picked, tensor![values[12], values[1], values[8]].with_axis(Last, Batch) + x.sum_all());
    let positive: Tensor<Bool, (Batch, Hidden)> = positive;
    assert_eq!(positive.to_vec::<bool>()?, x.t().gt(0.0).to_vec::<bool>()?);
    Ok(())
}

#[test]
fn nested_maps_give_each_pair() -> Result<()> {
    let (a, b) = (random((Left(3), Hidden(4)), 0), random((Hidden(4), Right(3)), 1));
    let dots: Tensor<Float, (Left, Right)> = vmap(Left, &a, |a| vmap(Right, &b, |b| (a * b).sum(Hidden)))?;
    assert_close!(dots, a.matmul(&b));
    Ok(())
}

#[test]
fn a_result_that_no_item_changes_and_an_empty_axis_keep_their_shapes() -> Result<()> {
    let w = random((Hidden(2), Class(3)), 0).requires_grad();
    for count in [0, 1, 2] {
        let x = random((Batch(count), Hidden(2)), 1);
        let (scores, constant, gradients) = vmap(Batch, &x, |x| {
            let scores = x.matmul(&w).softmax(Class).slice(s![1..]);
            Ok((scores.clone(), w.sum_all(), scores.sum_all().backward()?))
        })?;
        assert_eq!(scores.to_vec::<f32>()?.len(), 2 * count);
        assert_close!(constant, Float::ones((Batch(count),), &Cpu) * w.sum_all());
        assert_eq!(gradients.get(&w).unwrap().dims(), (Batch(count), Hidden(2), Class(3)));
        assert_eq!(gradients.mean().is_ok(), count > 0);
    }
    Ok(())
}

#[derive(Clone, Module)]
struct Tagger {
    tokens: Embedding<Vocab, Hidden>,
    norm: LayerNorm<Hidden>,
    mix: Linear<Hidden, Hidden>,
    head: Linear<Hidden, Class>,
}

impl Tagger {
    fn new(rng: &mut Rng) -> Tagger {
        Tagger {
            tokens: Embedding::new(Vocab(7), Hidden(4), rng, &Cpu),
            norm: LayerNorm::new(Hidden(4), &Cpu),
            mix: Linear::new(Hidden(4), Hidden(4), rng, &Cpu),
            head: Linear::new(Hidden(4), Class(3), rng, &Cpu),
        }
    }

    fn loss(&self, ids: &Tensor<Int, (Seq,)>, labels: &Tensor<Int, (Seq,)>) -> Result<Tensor<Float, ()>> {
        let x = self.norm.forward(&self.tokens.forward(ids)?);
        let mixed = checkpoint(&self.mix, &x, |mix, x| mix.forward(x).tanh())?;
        cross_entropy(&self.head.forward(&mixed), labels, Class)
    }
}

fn tagged(count: usize) -> [Tensor<Int, (Batch, Seq)>; 2] {
    [7, 3].map(|end| Int::randint((Batch(count), Seq(5)), 0..end, &mut Rng::new(end as u64), &Cpu))
}

#[test]
fn each_items_gradients_of_a_model_are_those_of_a_loop() -> Result<()> {
    let (model, [ids, labels]) = (Tagger::new(&mut Rng::new(0)), tagged(3));
    let (losses, each) = vmap(Batch, (&ids, &labels), |(ids, labels)| {
        let loss = model.loss(ids, labels)?;
        Ok((loss.clone(), loss.backward()?))
    })?;
    let (sum, from_outside) = (each.sum()?, losses.sum_all().backward()?);
    for (name, param) in model.parameters() {
        let all = each.get_dyn(param.value()).unwrap_or_else(|| panic!("{name} has no gradient"));
        for item in 0..3 {
            let own = model.loss(&ids.slice(s![item]), &labels.slice(s![item]))?.backward()?;
            assert_close!(all.select(0, item)?, own.get_dyn(param.value()).unwrap());
        }
        assert_close!(sum.get_dyn(param.value()).unwrap(), from_outside.get_dyn(param.value()).unwrap());
    }
    Ok(())
}

#[test]
fn the_kernels_that_run_do_not_grow_with_the_items() -> Result<()> {
    let kernels = |count: usize| -> Result<_> {
        let device = Lazy::new(Cpu);
        let layer = Linear::new(Hidden(4), Class(3), &mut Rng::new(0), &device);
        let x = random((Batch(count), Hidden(4)), 1).to(&device);
        let (each, report) = profile(|| vmap(Batch, &x, |x| layer.forward(x).logsumexp(Class).backward()));
        each?.get(&layer.weight).unwrap().eval()?;
        Ok((device.stats().kernels_run, report.ops().iter().map(|op| op.calls).sum::<u64>()))
    };
    assert_eq!(kernels(3)?, kernels(40)?);
    Ok(())
}

#[test]
fn an_items_gradient_reaches_what_its_input_was_computed_from() -> Result<()> {
    let w = tensor![2.0].sum_all().requires_grad();
    let x = tensor![1.0, 3.0].with_axis(Last, Batch) * &w;
    let each = vmap(Batch, &x, |x| (x * &w).backward())?;
    assert_eq!(each.get(&w).unwrap().to_vec::<f32>()?, [4.0, 12.0]);
    Ok(())
}

#[test]
fn a_loss_on_the_items_gradients_is_differentiated() -> Result<()> {
    let (w, x) = (Param::new(tensor![3.0].sum_all()), tensor![1.0, 2.0].with_axis(Last, Batch));
    let slopes = vmap(Batch, &x, |x| Ok(value_and_grad(|x| (x * &w).square(), x)?.1))?;
    assert_eq!(slopes.to_vec::<f32>()?, [18.0, 36.0]);
    assert_eq!(slopes.sum_all().backward()?.get(&w).unwrap().item::<f32>()?, 36.0);
    Ok(())
}

#[test]
fn a_parameter_with_the_axis_is_an_ensemble() -> Result<()> {
    let (weights, x) = (Param::new(random((Left(3), Hidden(2)), 0)), random((Hidden(2),), 1));
    let gradients = vmap(Left, &weights, |w| (w * &x).sum(Hidden))?.sum_all().backward()?;
    assert_close!(gradients.get(&weights).unwrap(), Float::ones(weights.dims(), &Cpu) * &x);
    Ok(())
}

#[test]
fn items_draw_their_own_numbers_even_for_shared_values_or_on_another_thread() -> Result<()> {
    let (rng, ones) = (&mut Rng::new(0), Float::ones((Batch(2), Hidden(64)), &Cpu));
    let (dropout, shared) = (Dropout::new(0.5, rng), ones.slice(s![0]));
    let draws = vmap(Batch, &ones, |own| {
        let elsewhere = std::thread::scope(|scope| scope.spawn(|| dropout.forward(own)).join().unwrap());
        [Float::randn((Hidden(64),), rng, &Cpu), dropout.forward(own), dropout.forward(&shared), elsewhere]
    })?;
    for draws in draws {
        assert_ne!(draws.slice(s![0]).to_vec::<f32>()?, draws.slice(s![1]).to_vec::<f32>()?);
    }
    Ok(())
}

#[test]
fn a_checkpoint_repeats_each_items_draws_after_the_map_has_ended() -> Result<()> {
    let (dropout, w) = (Dropout::new(0.5, &mut Rng::new(0)), Float::ones((Hidden(16),), &Cpu).requires_grad());
    let items = Float::ones((Batch(3),), &Cpu);
    let kept = vmap(Batch, &items, |_| checkpoint(&dropout, &w, |dropout, w| dropout.forward(w)))?;
    assert_close!(kept.sum_all().backward()?.get(&w).unwrap(), kept.sum(Batch));
    Ok(())
}

#[test]
fn a_hook_sees_one_items_gradient_in_a_pass_from_either_side() -> Result<()> {
    let x = tensor![[3.0, 4.0], [0.0, 2.0]].with_dims((Batch, Hidden))?;
    let w = Float::ones((Batch(2), Hidden(2)), &Cpu).requires_grad();
    let (losses, inside) = vmap(Batch, (&x, &w), |(x, w)| {
        w.on_gradient(|gradient| Some(gradient / gradient.vector_norm_all(2.0)))?;
        let loss = (x * w).sum_all();
        let inside = dimwise::autograd::grad(&loss, w, Default::default())?;
        Ok((loss, inside))
    })?;
    let unit = tensor![[0.6, 0.8], [0.0, 1.0]].with_dims((Batch, Hidden))?;
    assert_close!(inside, unit);
    assert_close!(losses.sum_all().backward()?.get(&w).unwrap(), unit);
    Ok(())
}

/// Lets the gradient through where a mask holds.
struct Gate(Tensor<Bool, (Hidden,)>);

impl CustomOp<Tensor<Float, (Hidden,)>> for Gate {
    type Output = Tensor<Float, (Hidden,)>;
    const NAME: &str = "gate";
    const BACKWARD_IS_DIFFERENTIABLE: bool = true;

    fn forward(&self, x: &Self::Output) -> Result<Self::Output> {
        Ok(x.clone())
    }

    fn backward(&self, _: &Self::Output, _: &Self::Output, gradient: &Self::Output) -> Result<Self::Output> {
        Ok(self.0.if_else(gradient, 0.0))
    }
}

#[test]
fn a_custom_op_may_keep_an_items_tensor_in_a_field() -> Result<()> {
    let masks = tensor![[true, false], [true, true]].with_dims((Batch, Hidden))?;
    let w = Float::ones((Hidden(2),), &Cpu).requires_grad();
    let gains = tensor![1.0, 10.0].with_axis(Last, Batch);
    let gated = vmap(Batch, (&masks, &gains), |(mask, gain)| Gate(mask.clone()).apply(&(&w * gain)))?;
    assert_eq!(gated.sum_all().backward()?.get(&w).unwrap().to_vec::<f32>()?, [11.0, 10.0]);

    let x = tensor![[1.0, -1.0], [-1.0, 1.0]].with_dims((Batch, Hidden))?;
    let slopes = jacobian(|x| Ok(vmap(Batch, x, |x| Gate(x.gt(0.0)).apply(x))?.sum(Hidden)), &x)?;
    assert_eq!(slopes.to_vec::<f32>()?, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);

    // If nothing else differs, the items' gradients have been added up before the op gets them.
    let gated = vmap(Batch, &masks, |mask| Gate(mask.clone()).apply(&w))?;
    let error = gated.sum_all().backward().unwrap_err().to_string();
    assert!(error.contains("`gate` used a tensor that differs for each item"), "{error}");
    Ok(())
}

#[test]
fn what_needs_one_items_values_is_an_error_that_says_so() -> Result<()> {
    let x = random((Batch(2), Hidden(3)), 0);
    let says = |outcome: Result<()>, cause: &str| {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("vmap"), "{error}");
    };
    says(vmap(Batch, &x, |x| x.sum_all().item::<f32>().map(drop)), "cannot be read as one");
    says(vmap(Batch, &x, |x| x.as_dyn().as_slice::<f32>().map(drop)), "cannot be read as one");
    says(vmap(Batch, &x, |x| x.clone().into_dyn().as_mut_slice::<f32>().map(drop)), "cannot be read as one");
    says(vmap(Batch, &x, |x| x.gt(0.0).as_dyn().nonzero().map(drop)), "depends on the data");
    says(vmap(Batch, (&x, &random((Batch(3),), 1)), |_| ()), "axis Batch is 2 in one input but 3 in another");

    let mut escaped = None;
    vmap(Batch, &x, |x| escaped = Some(x.exp()))?;
    says((escaped.unwrap() + 1.0).to_vec::<f32>().map(drop), "cannot be read as one");
    Ok(())
}

#[test]
fn bad_data_in_any_item_is_an_error() -> Result<()> {
    let ids = tensor![[0, 1], [1, 9]].with_dims((Batch, Seq))?;
    let tokens = Embedding::new(Vocab(7), Hidden(4), &mut Rng::new(0), &Cpu);
    assert_eq!(vmap(Batch, &ids, |ids| tokens.forward(ids)).unwrap_err().kind(), ErrorKind::Index);
    let error = vmap(Batch, &(ids - 9), |ids| ids.as_dyn().remainder(ids.as_dyn())).unwrap_err().to_string();
    assert!(error.contains("the divisor has 0 at [1, 1]"), "{error}");
    Ok(())
}

#[test]
fn no_item_changes_a_shared_model() -> Result<()> {
    let x = random((Batch(2), Left(4), Hidden(3)), 0);
    let (mut layer, mut optimizer) = (Linear::new(Hidden(3), Class(2), &mut Rng::new(0), &Cpu), Sgd::new(0.1));
    let before = layer.weight.to_tensor();
    let stepped = vmap(Batch, &x, |x| {
        let gradients = layer.forward(x).sum_all().backward()?;
        optimizer.step(&mut layer, &gradients)
    });
    assert!(stepped.unwrap_err().to_string().contains("differ from item to item"));
    let loaded = vmap(Batch, &x, |x| layer.weight.load((x.sum_all() * &before).into_dyn()));
    assert!(loaded.unwrap_err().to_string().contains("differ from item to item"));
    assert_close!(layer.weight.to_tensor(), before);

    let mut norm = BatchNorm::new(Hidden(3), &Cpu);
    let error = vmap(Batch, &x, |x| norm.forward(x))?.to_vec::<f32>().unwrap_err().to_string();
    assert!(error.contains("Call `eval` first"), "{error}");
    assert_eq!(norm.running_mean.get().to_vec::<f32>()?, [0.0; 3]);
    norm.eval();
    assert_close!(vmap(Batch, &x, |x| norm.forward(x))?, &x / (1.0 + norm.eps).sqrt());

    let buffer = Buffer::new(Float::zeros((), &Cpu));
    let set = std::panic::AssertUnwindSafe(|| vmap(Batch, &x, |x| buffer.set(x.sum_all())));
    assert!(std::panic::catch_unwind(set).is_err());
    assert_eq!(buffer.get().item::<f32>()?, 0.0);
    // The panic has left no map running on this thread.
    Float::randn((), &mut Rng::new(0), &Cpu).item::<f32>().map(drop)
}

#[test]
fn each_item_may_train_a_clone_or_have_weights_of_its_own() -> Result<()> {
    let (layer, x) = (Linear::new(Hidden(3), Class(2), &mut Rng::new(0), &Cpu), random((Batch(2), Hidden(3)), 0));
    let tuned = |x: &Tensor<Float, (Hidden,)>| {
        let (mut own, mut optimizer) = (layer.clone(), Sgd::new(0.1).momentum(0.5));
        for _ in 0..2 {
            let gradients = own.forward(x).square().sum_all().backward()?;
            optimizer.step(&mut own, &gradients)?;
        }
        Ok((own.weight.detach(), own.bias.as_ref().unwrap().detach(), own.forward(x).detach()))
    };
    let (weights, biases, scores) = vmap(Batch, &x, tuned)?;
    assert_close!(weights.slice(s![1]), tuned(&x.slice(s![1]))?.0);
    let ensemble = vmap(Batch, (&weights, &biases, &x), |(weight, bias, x)| {
        Ok(with_parameters(&layer, &[weight.as_dyn(), bias.as_dyn()])?.forward(x))
    })?;
    assert_close!(ensemble, scores);
    Ok(())
}

#[test]
fn a_convolution_of_no_items_has_second_derivatives() -> Result<()> {
    let (x, w) =
        (DynTensor::zeros(&[0, 1, 1, 2, 2], F32, &Cpu)?, DynTensor::ones(&[1; 4], F32, &Cpu)?.requires_grad()?);
    let each = DynTensor::vmap(&[(&x, 0)], |x| {
        let loss = x[0].conv2d(&w, None, ConvOptions::new())?.square()?.sum_all()?;
        loss.grad(&[&w], GradOptions::new().create_graph())
    })?;
    assert_eq!(each[0].add(&w)?.sum_all()?.backward()?.get_dyn(&w).unwrap().item::<f32>()?, 0.0);
    Ok(())
}

#[test]
fn an_item_prints_with_all_the_others() -> Result<()> {
    let mut text = String::new();
    vmap(Batch, &tensor![1.5, 2.5].with_axis(Last, Batch), |x| text = x.to_string())?;
    assert!(text.contains("for all the items") && text.contains("[1.5, 2.5]"), "{text}");
    Ok(())
}
