//! What training holds and copies, counted through the pool's statistics. Those are global, so the tests take turns.

use dimwise::{
    Result,
    autograd::{jvp, scan, scan_recomputed, vmap},
    nn::{Buffer, CachePrecision, Embedding, KvCache, LayerNorm, Linear, LoraOptions, checkpoint},
    optim::AdamW,
    prelude::*,
};
use std::sync::{Mutex, MutexGuard, PoisonError};

dims! { Batch, Seq: Positions, Hidden, Inner, Head, HeadDim }

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The most bytes that were in use at once while `body` ran, beyond those before it.
fn peak_of<T>(body: impl FnOnce() -> T) -> (T, usize) {
    Cpu::reset_peak();
    let before = Cpu::memory().bytes_in_use;
    (body(), Cpu::memory().peak_bytes_in_use - before)
}

type Activations = Tensor<Float, (Batch, Seq, Hidden)>;
type Heads = Prod<Head, HeadDim>;

#[derive(Clone, Module)]
struct Block {
    norms: [LayerNorm<Hidden>; 2],
    qkv: Linear<Hidden, Prod<Const<3>, Heads>>,
    merge: Linear<Heads, Hidden>,
    up: Linear<Hidden, Inner>,
    down: Linear<Inner, Hidden>,
}

impl Block {
    fn new(rng: &mut Rng) -> Block {
        let (hidden, inner, heads) = (Hidden(40), Inner(128), Prod(Head(2), HeadDim(16)));
        Block {
            norms: std::array::from_fn(|_| LayerNorm::new(hidden, &Cpu)),
            qkv: Linear::new(hidden, Prod(Const, heads), rng, &Cpu),
            merge: Linear::new(heads, hidden, rng, &Cpu),
            up: Linear::new(hidden, inner, rng, &Cpu),
            down: Linear::new(inner, hidden, rng, &Cpu),
        }
    }

    fn forward(&self, x: &Activations) -> Activations {
        let qkv = self.qkv.forward(&self.norms[0].forward(x));
        let [q, k, v] = rearrange!("b t (n (h d)) -> n b h t d", qkv).unbind(Axis::<0>);
        let mixed = scaled_dot_product_attention(&q, &k, &v, AttentionOptions::new().causal());
        let x = self.merge.forward(&rearrange!("b h t d -> b t (h d)", mixed)) + x;
        self.down.forward(&self.up.forward(&self.norms[1].forward(&x)).gelu()) + x
    }
}

#[test]
fn checkpointing_each_of_32_blocks_takes_under_a_third_of_the_memory() -> Result<()> {
    let _alone = alone();
    let rng = &mut Rng::new(0);
    let blocks: Vec<_> = (0..32).map(|_| Block::new(rng)).collect();
    let x = Float::randn((Batch(4), Seq(64), Hidden(40)), rng, &Cpu);
    let run = |apply: fn(&Block, &Activations) -> Result<Activations>| {
        peak_of(|| blocks.iter().try_fold(x.clone(), |x, block| apply(block, &x))?.square().mean_all().backward())
    };
    let (plain, plain_peak) = run(|block, x| Ok(block.forward(x)));
    let (thrifty, thrifty_peak) = run(|block, x| checkpoint(block, x, Block::forward));
    println!("peak bytes: {plain_peak} plain, {thrifty_peak} with checkpoints");
    assert!(thrifty_peak * 3 < plain_peak, "{thrifty_peak} against {plain_peak}");

    let (plain, thrifty) = (plain?, thrifty?);
    for (name, param) in blocks.parameters() {
        let [plain, thrifty] =
            [&plain, &thrifty].map(|gradients| gradients.get_dyn(param.value()).unwrap().to_vec::<f32>());
        assert!(plain? == thrifty?, "{name}");
    }
    Ok(())
}

#[test]
fn a_sliding_window_over_a_long_sequence_holds_no_square() -> Result<()> {
    let _alone = alone();
    let length = 8192;
    let x = Float::ones((Batch(1), Head(1), Seq(length), HeadDim(2)), &Cpu).requires_grad();
    let padding = Hide::after(&Int::full((Batch(1),), 8000, &Cpu), Seq(length))?;
    let options = AttentionOptions::new().causal().window(16).key_mask(&padding);
    let (gradients, peak) = peak_of(|| scaled_dot_product_attention(&x, &x, &x, options).sum_all().backward());
    assert!(gradients?.get(&x).is_some() && peak < length * length * size_of::<f32>() / 8, "it took {peak} bytes");
    Ok(())
}

#[test]
fn a_training_step_copies_no_weight() -> Result<()> {
    let _alone = alone();
    for precision in [F32, BF16] {
        let rng = &mut Rng::new(0);
        let (mut block, mut optimizer) = (Block::new(rng), AdamW::new(1e-3));
        block.set_dtype(precision);
        let x = Float::randn((Batch(2), Seq(8), Hidden(40)), rng, &Cpu).to_dtype(precision);
        for step in 0..3 {
            // The loss is still alive during the step, as it is in a loop that prints it.
            let loss = checkpoint(&block, &block.forward(&x), Block::forward)?.square().mean_all();
            let gradients = loss.backward()?;
            let (weight, before) = (block.up.weight.to_vec::<f32>()?, Cpu::memory().buffers_handed_out);
            optimizer.step(&mut block, &gradients)?;
            assert!(step == 0 || Cpu::memory().buffers_handed_out == before, "{precision}, step {step}");
            assert!(block.up.weight.to_vec::<f32>()? != weight);
        }
    }
    Ok(())
}

#[derive(Module)]
struct Normed {
    layer: Linear<Hidden, Inner>,
    running_mean: Buffer<Float, (Inner,)>,
}

#[test]
fn frozen_and_quantized_layers_keep_no_input_and_an_adapter_keeps_one() -> Result<()> {
    let _alone = alone();
    for scheme in [None, Some(Scheme::Q4)] {
        let rng = &mut Rng::new(0);
        let mut layers = [(); 8].map(|()| Linear::new(Hidden(256), Hidden(256), rng, &Cpu));
        layers.add_lora(&["0", "4"], LoraOptions::new(2), rng)?;
        layers.quantize_with(&|_| scheme)?;
        let (x, activation) = (Float::ones((Batch(16), Hidden(256)), &Cpu), 16 * 256 * 4);
        let before = Cpu::memory().bytes_in_use;
        let loss = layers.iter().fold(x.clone(), |x, layer| layer.forward(&x)).sum_all();
        let kept = Cpu::memory().bytes_in_use - before;
        assert!((activation..activation * 3 / 2).contains(&kept), "{kept} bytes are kept");
        // A weight, or its gradient, is as large as 16 activations.
        let (gradients, peak) = peak_of(|| loss.backward());
        assert!(gradients?.len() == 4 && peak < 5 * activation, "the backward pass took {peak} bytes");
    }
    Ok(())
}

#[test]
fn memory_is_flat_over_10_000_steps() -> Result<()> {
    let _alone = alone();
    let rng = &mut Rng::new(0);
    let running_mean = Buffer::new(Float::zeros((Inner(64),), &Cpu));
    let mut model = Normed { layer: Linear::new(Hidden(4), Inner(64), rng, &Cpu), running_mean };
    let (x, mut optimizer) = (Float::randn((Batch(4), Hidden(4)), rng, &Cpu), AdamW::new(1e-3));
    let loss = |model: &Normed| {
        let features = model.layer.forward(&x);
        model.running_mean.set(model.running_mean.get() * 0.9 + features.mean(Batch) * 0.1);
        features.batch_norm_train(Inner, None, None, 1e-5).0.relu().mean_all()
    };
    let mut held = Vec::new();
    for step in 0..=10_000 {
        drop(loss(&model));
        let gradients = loss(&model).backward()?;
        optimizer.step(&mut model, &gradients)?;
        let stats = Cpu::memory();
        held.extend([100, 10_000].contains(&step).then_some((stats.bytes_in_use, stats.bytes_cached)));
    }
    assert!(held[0].0 > 0 && held[0] == held[1], "{held:?}");
    Ok(())
}

#[test]
fn the_gradient_of_many_slices_is_built_in_one_buffer() -> Result<()> {
    let _alone = alone();
    let x = Float::ones((Seq(2000), Hidden(64)), &Cpu).requires_grad();
    let loss = x.unbind(Seq).iter().fold(Float::zeros((), &Cpu), |total, row| total + row.sum_all());
    let before = Cpu::memory().buffers_handed_out;
    let gradient = loss.backward()?.get(&x).unwrap();
    assert_eq!(Cpu::memory().buffers_handed_out - before, 1);
    assert_close!(gradient, x.ones_like());
    Ok(())
}

#[test]
fn a_recurrence_that_fills_a_buffer_keeps_a_few_copies_of_it() -> Result<()> {
    let _alone = alone();
    const ROWS: isize = 200;
    type Fill = fn(&mut DynTensor, isize, DynTensor) -> Result<()>;
    let fills: [(usize, Fill); 3] = [
        (1, |states, _, next| states.append_(&next.unsqueeze(0)?, 0)),
        (ROWS as usize, |states, row, next| states.slice_assign(&[row.into()], next)),
        (ROWS as usize, |states, row, next| {
            states.index_put(&[&DynTensor::full(&[1], row, I64, &Cpu)?], next).map(|new| *states = new)
        }),
    ];
    for (first_rows, fill) in fills {
        let weight = DynTensor::ones(&[256], F32, &Cpu)?.requires_grad()?;
        let (gradients, peak) = peak_of(|| {
            let mut states = DynTensor::ones(&[first_rows, 256], F32, &Cpu)?;
            for row in 1..ROWS {
                let next = states.select(0, row - 1)?.mul(&weight)?;
                fill(&mut states, row, next)?;
            }
            states.sum_all()?.backward()
        });
        assert_eq!(gradients?.get_dyn(&weight).unwrap().to_vec::<f32>()?, [(ROWS * (ROWS - 1) / 2) as f32; 256]);
        assert!(peak < 10 * ROWS as usize * 1024, "{peak}");
    }
    Ok(())
}

#[test]
fn attention_does_not_fill_out_a_stretched_mask() -> Result<()> {
    let _alone = alone();
    const KEYS: usize = 512;
    let x = DynTensor::ones(&[2, 2, 2, KEYS, 2], F32, &Cpu)?;
    let padding = DynTensor::randn(&[2, 1, 1, 1, KEYS], F32, &mut Rng::new(0), &Cpu)?;
    for mask in [padding.gt(0.0)?, padding.to_dtype(BF16)?, padding] {
        for mask in [mask.expand(&[2, 2, 2, KEYS as isize, -1])?, mask] {
            let (mixed, peak) = peak_of(|| x.scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask)));
            assert_close!(mixed?, x);
            assert!(peak < KEYS * KEYS * 4, "{peak}");
        }
    }
    Ok(())
}

#[test]
fn a_fused_closure_makes_one_buffer() {
    let _alone = alone();
    let x = Float::full((Batch(1 << 16),), 2.0, &Cpu);
    let before = Cpu::memory().buffers_handed_out;
    let [y] = fuse([&x, &x, &x], |[a, b, c]| [((a * b + c).relu() * a - b) * c]);
    assert_eq!(Cpu::memory().buffers_handed_out - before, 1);
    assert_close!(y, x.full_like(20.0));
}

#[test]
fn an_optimizer_keeps_one_state_for_each_parameter_that_is_left() -> Result<()> {
    let (_turn, rng) = (alone(), &mut Rng::new(0));
    let (mut optimizer, mut held) = (AdamW::new(0.1), Vec::new());
    let mut layer = Linear::new(Hidden(64), Inner(64), rng, &Cpu);
    for round in 0..12 {
        layer = if round % 4 == 0 { Linear::new(Hidden(64), Inner(64), rng, &Cpu) } else { layer.to(&Cpu) };
        let gradients = layer.forward(&Float::ones((Hidden(64),), &Cpu)).sum_all().backward()?;
        optimizer.step(&mut layer, &gradients)?;
        held.push(Cpu::memory().bytes_in_use);
    }
    assert_eq!(held, [held[0]; 12]);
    Ok(())
}

#[test]
fn forward_mode_holds_no_more_at_any_depth() -> Result<()> {
    let _turn = alone();
    let rng = &mut Rng::new(0);
    let (block, x) = (Block::new(rng), Float::randn((Batch(4), Seq(32), Hidden(40)), rng, &Cpu));
    let peak = |depth: usize| {
        let deep = |x: &Activations| (0..depth).fold(x.clone(), |x, _| block.forward(&x));
        let (outcome, peak) = peak_of(|| no_grad(|| jvp(deep, &x, &x)));
        outcome.map(|_| peak)
    };
    assert_eq!(peak(2)?, peak(12)?);
    Ok(())
}

#[test]
fn a_scans_memory_is_linear_in_its_steps_and_recomputing_takes_the_root() -> Result<()> {
    let _turn = alone();
    let peak = |steps: usize, recomputes: bool| {
        let rates = Float::ones((Seq(steps),), &Cpu).requires_grad();
        let start = Float::ones((Hidden(4096),), &Cpu);
        let step = |h: Tensor<Float, (Hidden,)>, rate: &Tensor<Float, ()>| ((h * rate).sin(), ());
        let (gradients, peak) = peak_of(|| {
            let (last, ()) =
                if recomputes { scan_recomputed(Seq, &rates, start, step)? } else { scan(Seq, &rates, start, step)? };
            last.sum_all().backward()
        });
        gradients.map(|_| peak as f64)
    };
    assert!((3.8..4.1).contains(&(peak(400, false)? / peak(100, false)?)));
    assert!(peak(400, true)? < 2.1 * peak(100, true)? && peak(400, true)? < 0.1 * peak(400, false)?);
    Ok(())
}

#[test]
fn a_gradient_through_vmap_holds_no_copy_of_a_shared_weight_for_each_item() -> Result<()> {
    let _turn = alone();
    let rng = &mut Rng::new(0);
    let (table, layer) =
        (Embedding::new(Inner(256), Hidden(256), rng, &Cpu), Linear::new(Hidden(256), Inner(256), rng, &Cpu));
    let ids = Int::randint((Batch(32),), 0..256, rng, &Cpu);
    let loss = |id: &Tensor<Int, ()>| {
        let x = table.forward(id)?;
        Ok((layer.forward(&x) + layer.weight.matmul(&x)).square().sum_all())
    };
    let (gradients, peak) = peak_of(|| vmap(Batch, &ids, loss)?.sum_all().backward());
    assert_eq!(gradients?.len(), 3);
    assert!(peak < 6 * 256 * 256 * 4, "{peak} bytes");
    Ok(())
}

#[test]
fn distances_and_bilinear_forms_keep_no_step_for_their_gradients() -> Result<()> {
    let _turn = alone();
    let random = |shape: &[usize]| DynTensor::randn(shape, F32, &mut Rng::new(0), &Cpu)?.requires_grad();
    let (points, weight) = (random(&[500, 256])?, random(&[500, 256, 2])?);
    let ops: [&dyn Fn() -> Result<DynTensor>; 3] = [&|| points.cdist(&points, 1.0), &|| points.pdist(2.0), &|| {
        points.bilinear(&points.narrow(1, 0, 2)?, &weight, None)
    }];
    for op in ops {
        let (gradients, peak) = peak_of(|| op()?.sum_all()?.backward());
        assert!(gradients.is_ok() && peak < 500 * 500 * 256 * 4 / 3, "{peak}");
    }
    Ok(())
}

#[test]
#[cfg(feature = "linalg")]
fn a_distribution_is_not_copied_for_each_draw() -> Result<()> {
    use dimwise::distributions::{Categorical, MultivariateNormal};
    let (_turn, rng) = (alone(), &mut Rng::new(0));
    let logits = Float::randn((Head(2), Inner(1000)), rng, &Cpu).requires_grad();
    let choices = Categorical::from_logits(&logits)?.expand((Batch(2000), Head(2)));
    let (gradients, peak) = peak_of(|| choices.log_prob(&choices.sample(rng))?.sum_all().backward());
    assert!(gradients.is_ok() && peak < 1 << 20, "{peak}");

    let mean = Float::zeros((One, Head(2), Hidden(50)), &Cpu);
    let covariance = (&mean + 1.0).diag_embed(Const::<0>).requires_grad();
    let (law, values) =
        (MultivariateNormal::new(&mean, &covariance)?, Float::ones((Batch(500), One, Hidden(50)), &Cpu));
    let (gradients, peak) = peak_of(|| law.log_prob(&values).sum_all().backward());
    assert!(gradients.is_ok() && peak < 5 << 20, "{peak}");
    Ok(())
}

#[test]
fn complex_running_products_of_a_failed_tensor_take_no_steps() -> Result<()> {
    let _turn = alone();
    let failed = DynTensor::zeros(&[1 << 50], C64, &Cpu)?.narrow(0, 0, 1 << 22)?;
    let (total, peak) = peak_of(|| failed.cumprod(0)?.real()?.sum_all()?.item::<f32>());
    // The result alone has 8 bytes for each element.
    assert!(total.is_err() && peak < 9 << 22, "{peak}");
    Ok(())
}

#[test]
fn a_narrow_cache_is_never_widened_and_leaves_nothing_behind_as_it_grows() -> Result<()> {
    let _alone = alone();
    const STEP: usize = 256;
    let step = Float::ones((Batch(1), Head(4), Seq(STEP), HeadDim(64)), &Cpu);
    let (one, causal) = (step.narrow(Seq, 0, 1), AttentionOptions::new().causal());
    for (precision, row_bytes) in [(CachePrecision::F16, 128), (CachePrecision::BF16, 128), (CachePrecision::Int8, 68)]
    {
        Cpu::empty_pool();
        let before = Cpu::memory().bytes_in_use;
        let mut caches = vec![KvCache::<Batch, Head, Seq, HeadDim>::with_precision(precision); 4];
        let grow = |cache: &mut KvCache<_, _, _, _>| cache.attend(&one, &step.prime(Seq), &step.prime(Seq), causal);
        (0..17).for_each(|_| caches.iter_mut().for_each(|cache| drop(grow(cache))));
        let (needed, pool) = (2 * 4 * 17 * STEP * row_bytes, Cpu::memory());
        assert!(pool.bytes_in_use + pool.bytes_cached - before < 4 * needed * 3 / 2, "{precision:?}: {pool:?}");

        caches[0].reserve(18 * STEP);
        caches[0].append(&one, &one);
        let (mixed, peak) = peak_of(|| caches[0].attend(&one, &one.prime(Seq), &one.prime(Seq), causal));
        assert_close!(mixed, one);
        assert!(peak < needed / 100, "{precision:?} took {peak} bytes");
    }
    Ok(())
}
