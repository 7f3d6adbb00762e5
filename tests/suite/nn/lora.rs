//! Low-rank adapters.

use dimwise::autograd::{GradOptions, gradcheck, vmap};
use dimwise::io::{Checkpoint, CheckpointWriter, Weights, Writer};
use dimwise::nn::{Attention, Dropout, Linear, LoraOptions, checkpoint, with_parameters};
use dimwise::{FloatType, Result, inspect::profile, optim::AdamW, prelude::*};

dims! { Batch, Seq: Positions, Hidden }

type Features<Dev = Cpu> = Tensor<Float, (Batch, Seq, Hidden), Dev>;

#[derive(Clone, Module)]
struct Model<Dev: Device = Cpu> {
    up: Linear<Hidden, Hidden, Dev>,
    down: Linear<Hidden, Hidden, Dev>,
    dropout: Dropout,
}

impl<Dev: Device> Model<Dev> {
    fn forward(&self, x: &Features<Dev>) -> Features<Dev> {
        self.down.forward(&self.dropout.forward(&self.up.forward(x).tanh()))
    }
}

fn base() -> (Model, Features) {
    let rng = &mut Rng::new(0);
    let [up, down] = [(); 2].map(|()| Linear::new(Hidden(32), Hidden(32), rng, &Cpu));
    (Model { up, down, dropout: Dropout::new(0.0, rng) }, Float::randn((Batch(2), Seq(3), Hidden(32)), rng, &Cpu))
}

fn options() -> LoraOptions {
    LoraOptions::new(4).alpha(6.0)
}

/// Adds adapters to both layers, and moves them off zero by about `size`.
fn adapt(model: &mut Model, options: LoraOptions, size: f64) -> Result<()> {
    let rng = &mut Rng::new(1);
    model.add_lora(&["up", "down"], options, rng)?;
    for lora in [&mut model.up, &mut model.down].map(|layer| layer.lora.as_mut().unwrap()) {
        lora.b.set((Float::randn(lora.b.dims(), rng, &Cpu) * size).to_dtype(lora.b.dtype()));
    }
    Ok(())
}

fn trainable(model: &dyn Module) -> Vec<String> {
    model.parameters().into_iter().filter(|(_, param)| param.value().is_tracked()).map(|(name, _)| name).collect()
}

fn loss(model: &Model, x: &Features) -> Tensor<Float, ()> {
    model.forward(x).square().mean_all()
}

#[test]
fn a_new_adapter_changes_no_result_and_alone_is_trained() -> Result<()> {
    let (mut model, x) = base();
    let before = model.forward(&x).to_vec::<f32>()?;
    model.add_lora(&["down"], options(), &mut Rng::new(1))?;
    assert_eq!(model.forward(&x).to_vec::<f32>()?, before);
    assert_eq!(trainable(&model), ["down.lora_A.weight", "down.lora_B.weight"]);
    let largest = model.down.lora.as_ref().unwrap().a.abs().amax_all().item::<f32>()? * 32f32.sqrt();
    assert!((0.9..=1.0).contains(&largest), "{largest}");
    assert!(model.summary().contains("2,368 parameters, 256 trainable"), "{}", model.summary());

    model.add_lora(&["up"], LoraOptions::new(1), &mut Rng::new(2))?;
    let (mut optimizer, start) = (AdamW::new(0.01), loss(&model, &x).item::<f32>()?);
    assert_eq!(trainable(&model).len(), 4);
    for _ in 0..20 {
        let gradients = loss(&model, &x).backward()?;
        optimizer.step(&mut model, &gradients)?;
    }
    assert!(loss(&model, &x).item::<f32>()? < start / 2.0);
    model.remove_lora();
    assert_eq!(model.forward(&x).to_vec::<f32>()?, before);
    Ok(())
}

#[test]
fn the_update_is_scaled_and_added_at_any_rank_of_input() -> Result<()> {
    for (options, scale) in [(options(), 1.5), (options().rank_stabilized(), 3.0)] {
        let (mut model, x) = base();
        adapt(&mut model, options, 0.3)?;
        let (layer, lora) = (&model.up, model.up.lora.as_ref().unwrap());
        let weight = layer.weight.as_dyn().add(lora.b.as_dyn().matmul(lora.a.as_dyn())?.mul(scale)?)?;
        let expected = x.linear(&Float::from_dyn(weight, (Hidden, Hidden), &Cpu)?, layer.bias.as_deref());
        assert_close!(layer.forward(&x), expected);
        assert_close!(no_grad(|| layer.forward(&x)), expected);
        assert_close!(layer.forward(&x.select(Batch, 1).select(Seq, 2)), expected.select(Batch, 1).select(Seq, 2));
        assert_close!(layer.forward(&x.transpose(Batch, Seq)), expected.transpose(Batch, Seq));
        assert_close!(vmap(Batch, &x, |row| layer.forward(row))?, expected);
        assert_eq!(layer.forward(&x.narrow(Seq, 0, 0)).shape(), [2, 0, 32]);
    }
    Ok(())
}

#[test]
fn derivatives_match_differences_over_a_float_or_quantized_base() -> Result<()> {
    for scheme in [None, Some(Scheme::Q4)] {
        let rng = &mut Rng::new(0);
        let mut layer = Linear::new(Hidden(3), Dyn(2), rng, &Cpu).without_bias();
        layer.quantize_with(&|_| scheme)?;
        layer.add_lora_with(&|_| Some(LoraOptions::new(2)), rng)?;
        layer.set_dtype(F64);
        let (a, b) = (F64.randn((Dyn(2), Dyn(3)), rng, &Cpu), F64.randn((Dyn(2), Dyn(2)), rng, &Cpu));
        let x = F64.randn((Batch(2), Seq(2), Hidden(3)), rng, &Cpu);
        gradcheck(
            |(a, b, x)| {
                let weight = scheme.is_none().then(|| layer.weight.as_dyn());
                let values = Vec::from_iter(weight.into_iter().chain([a.as_dyn(), b.as_dyn()]));
                Ok(with_parameters(&layer, &values)?.forward(x))
            },
            (&a, &b, &x),
        )?;
    }
    Ok(())
}

#[test]
fn a_quantized_base_gives_the_derivatives_of_its_rounded_weights_in_either_order() -> Result<()> {
    let ((mut first, x), (mut second, _), (mut rounded, _)) = (base(), base(), base());
    first.quantize(Scheme::Q4)?;
    rounded.up.weight.set(first.up.weight.quantized().unwrap().dequantize());
    rounded.down.weight.set(first.down.weight.quantized().unwrap().dequantize());
    [&mut first, &mut second, &mut rounded].into_iter().try_for_each(|model| adapt(model, options(), 0.3))?;
    second.quantize_with(&|_| Some(Scheme::Q4))?;

    let derivatives = |model: &Model| -> Result<[DynTensor; 3]> {
        let a = model.up.lora.as_ref().unwrap().a.as_dyn();
        let slope = |options| Ok::<_, dimwise::Error>(loss(model, &x).as_dyn().grad(&[a], options)?.remove(0));
        let steepness = slope(GradOptions::new().create_graph())?.square()?.sum_all()?;
        let each = vmap(Batch, &x, |row| model.down.forward(&model.up.forward(row)).square().sum_all().backward())?;
        Ok([slope(GradOptions::new())?, steepness.grad(&[a], GradOptions::new())?.remove(0), each.get_dyn(a).unwrap()])
    };
    for model in [&first, &second] {
        assert_eq!(trainable(model), trainable(&rounded));
        for (found, expected) in derivatives(model)?.into_iter().zip(derivatives(&rounded)?) {
            assert_close!(found, expected);
        }
        let (_, report) = profile(|| loss(model, &x).backward());
        assert!(report.ops().iter().all(|op| op.name != "dequantize"), "{report}");
    }
    Ok(())
}

#[test]
fn adapters_are_f32_beside_half_weights_and_the_result_keeps_its_precision() -> Result<()> {
    for (precision, of_adapter) in [(BF16, F32), (F16, F32), (F64, F64)] {
        let (model, x) = base();
        let (mut model, x) = (model.with_dtype(precision), x.to_dtype(precision));
        adapt(&mut model, options(), 0.1)?;
        let a = &model.up.lora.as_ref().unwrap().a;
        assert_eq!((a.dtype(), model.forward(&x).dtype()), (of_adapter, precision));
        assert_eq!(loss(&model, &x).backward()?.get(a).unwrap().dtype(), of_adapter);
        let exact = model.clone().with_dtype(F64).forward(&x.to_dtype(F64));
        assert!((no_grad(|| model.forward(&x)).to_dtype(F64) - exact).abs().amax_all().item::<f64>()? < 0.02);
        model.set_dtype(BF16);
        assert!(model.parameters().iter().all(|(_, param)| param.value().dtype() == BF16));
    }
    Ok(())
}

#[test]
fn merging_keeps_an_update_that_the_base_could_not_hold() -> Result<()> {
    let bases: [(FloatType, _); 5] = [(F32, None), (BF16, None), (F16, None), (F64, None), (F32, Some(Scheme::Q4))];
    for (precision, scheme) in bases {
        let (model, x) = base();
        let wide = if precision == F64 { F64 } else { F32 };
        let (mut model, x) = (model.with_dtype(precision), x.to_dtype(wide));
        model.quantize_with(&|_| scheme)?;
        let (untouched, plain) = (model.clone(), model.forward(&x));
        adapt(&mut model, options(), 2e-4)?;
        let adapted = model.forward(&x);
        model.merge_lora()?;
        let distance = |other: Features| (other - &adapted).abs().amax_all().item::<f64>();
        assert!(distance(model.forward(&x))? < 0.01 * distance(plain.clone())?, "{precision} {scheme:?}");
        assert_eq!((model.up.weight.dtype(), model.parameters().len(), trainable(&model).len()), (wide, 4, 0));
        assert_eq!(untouched.forward(&x).to_vec::<f64>()?, plain.to_vec::<f64>()?);
    }
    Ok(())
}

#[test]
fn mistakes_are_named_and_change_nothing() -> Result<()> {
    let (mut model, _) = base();
    let mut refusal = |targets: &[&str], options| model.add_lora(targets, options, &mut Rng::new(0)).unwrap_err();
    for (error, expected) in [
        (
            refusal(&["up", "own"], options()),
            "the target `own` names no `Linear`. The layers' names end in `up`, `down`",
        ),
        (refusal(&["dropout"], options()), "the target `dropout` names no `Linear`"),
        (refusal(&[], options()), "no layer was chosen"),
        (refusal(&["up"], LoraOptions::new(0)), "`up` cannot take an adapter: the rank must be at least 1"),
        (refusal(&["up"], LoraOptions::new(usize::MAX)), "`up` cannot take an adapter"),
        (refusal(&["up"], options().alpha(f64::NAN)), "alpha must be finite"),
        (refusal(&["up"], options().dropout(1.5)), "the dropout must be from 0 to 1"),
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(trainable(&model), ["up.weight", "up.bias", "down.weight", "down.bias"]);

    model.add_lora(&["down"], options(), &mut Rng::new(0))?;
    let error = model.add_lora(&["up", "down"], options(), &mut Rng::new(0)).unwrap_err();
    assert!(error.to_string().contains("`down` cannot take an adapter: it has one already") && model.up.lora.is_none());

    let (mut model, _) = base();
    adapt(&mut model, options(), 1.0)?;
    let (before, b) = (model.up.weight.to_vec::<f32>()?, &mut model.down.lora.as_mut().unwrap().b);
    b.set(&*b * f64::INFINITY);
    assert!(model.merge_lora().unwrap_err().to_string().contains("`down` cannot merge its adapter"));
    assert!(model.up.lora.is_some() && model.up.weight.to_vec::<f32>()? == before);
    Ok(())
}

#[test]
fn dropout_follows_the_mode_and_spares_the_base() -> Result<()> {
    let ((mut model, x), (mut steady, _)) = (base(), base());
    let plain = model.forward(&x);
    model.eval();
    adapt(&mut model, options().dropout(1.0), 0.3)?;
    steady.up = model.up.clone();
    steady.down = model.down.clone();
    steady.merge_lora()?;
    assert_close!(model.forward(&x), steady.forward(&x));
    model.train();
    assert_close!(model.forward(&x), plain);
    Ok(())
}

#[test]
fn adapters_are_moved_recomputed_saved_and_resumed_like_any_parameter() -> Result<(), Box<dyn std::error::Error>> {
    let fresh = |size| {
        let (mut model, _) = base();
        adapt(&mut model, options().dropout(0.3), size).map(|()| (model, AdamW::new(0.01)))
    };
    let ((mut model, mut optimizer), x, folder) = (fresh(0.3)?, base().1, tempfile::tempdir()?);
    let step = |model: &mut Model, optimizer: &mut AdamW| {
        let gradients = loss(model, &x).backward()?;
        optimizer.step(model, &gradients)
    };
    step(&mut model, &mut optimizer)?;
    CheckpointWriter::new(&model, &optimizer)?.save(folder.path().join("run"))?;
    step(&mut model, &mut optimizer)?;

    let (mut resumed, mut its_optimizer) = fresh(0.0)?;
    Checkpoint::open(folder.path().join("run"))?.restore(&mut resumed, &mut its_optimizer)?;
    let gradients = checkpoint(&resumed, &x, loss)?.backward()?;
    its_optimizer.step(&mut resumed, &gradients)?;
    let lazy = Lazy::new(Cpu);
    assert_close!(resumed.to(&lazy).forward(&x.to(&lazy)).to(&Cpu), model.forward(&x));
    assert_eq!(model.to(&Meta).linear_layers(), model.linear_layers());

    Writer::new().module(&model).save_safetensors(folder.path().join("model"))?;
    let (mut loaded, _) = fresh(0.0)?;
    Weights::open(folder.path().join("model"))?.load_into(&mut loaded)?;
    loaded.eval();
    model.eval();
    assert_eq!(loaded.forward(&x).to_vec::<f32>()?, model.forward(&x).to_vec::<f32>()?);
    Ok(())
}

#[test]
fn attention_applies_the_adapter_of_each_projection() -> Result<()> {
    let (rng, x) = (&mut Rng::new(0), base().1);
    for target in ["q_proj", "k_proj", "v_proj", "o_proj"] {
        let mut attention = Attention::new(Hidden(32), Dyn(2), Dyn(2), Dyn(4), rng, &Cpu);
        attention.add_lora(&[target], options(), rng)?;
        let run = |attention: &Attention<Hidden, Dyn, Dyn, Dyn>| attention.forward(&x, None, AttentionOptions::new());
        let gradients = run(&attention).square().sum_all().backward()?;
        let plain = run(&attention);
        AdamW::new(0.1).step(&mut attention, &gradients)?;
        let adapted = run(&attention);
        assert!((&adapted - plain).abs().amax_all().item::<f32>()? > 0.01, "{target}");
        attention.merge_lora()?;
        assert_close!(run(&attention), adapted);
    }
    Ok(())
}
