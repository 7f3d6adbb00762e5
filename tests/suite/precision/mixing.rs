//! Every typed op refuses f64 beside a narrower precision, whichever operand that is.

use crate::panics::{message_of_any_panic, panic_message};
use dimwise::autograd::{CustomOp, Gradients, hvp, jvp, vjp};
use dimwise::{DType, ErrorKind, FloatType, Result, nn::*, prelude::*};
use std::{cell::Cell, fs, path::Path};

/// Makes an op's operands in turn. The one at `position` has the precision `odd`, and the others have `rest`.
struct Operands {
    position: usize,
    odd: FloatType,
    rest: FloatType,
    made: Cell<usize>,
}

impl Operands {
    fn new(position: usize, odd: FloatType, rest: FloatType) -> Self {
        Operands { position, odd, rest, made: Cell::new(0) }
    }

    fn precision(&self) -> FloatType {
        if self.made.replace(self.made.get() + 1) == self.position { self.odd } else { self.rest }
    }

    fn vector(&self) -> Tensor<Float, Rank1> {
        self.precision().ones((Dyn(2),), &Cpu)
    }

    fn matrix(&self) -> Tensor<Float, Rank2> {
        self.precision().eye((Dyn(2), Dyn(2)), &Cpu)
    }

    fn cube(&self) -> Tensor<Float, Rank3> {
        self.precision().ones((Dyn(2), Dyn(2), Dyn(2)), &Cpu)
    }

    fn images(&self) -> Tensor<Float, Rank4> {
        self.precision().ones((Dyn(2), Dyn(2), Dyn(2), Dyn(2)), &Cpu)
    }

    fn layer<M: Module>(&self, layer: M) -> M {
        layer.with_dtype(self.precision())
    }

    /// A vector after `change`.
    fn changed(&self, change: impl FnOnce(&mut Tensor<Float, Rank1>)) -> Tensor<Float, Rank1> {
        let mut x = self.vector();
        change(&mut x);
        x
    }
}

/// The mixes to refuse, once `call` is seen to work in f64 and to take half precision beside f32.
#[track_caller]
fn refused_mixes(call: &dyn Fn(&Operands) -> DType) -> Vec<Operands> {
    let wide = Operands::new(0, F64, F64);
    assert!(matches!(call(&wide), DType::F64 | DType::Bool));
    assert!(wide.made.get() > 1, "the call has only one operand");
    let mut mixes = Vec::new();
    for position in 0..wide.made.get() {
        assert_ne!(call(&Operands::new(position, BF16, F32)), F64);
        let pairs = [(F64, F32), (F32, F64), (F16, F64), (F64, BF16)];
        mixes.extend(pairs.map(|(odd, rest)| Operands::new(position, odd, rest)));
    }
    mixes
}

#[track_caller]
fn assert_explains(message: &str, mix: &Operands) {
    let narrow = if mix.odd == F64 { mix.rest } else { mix.odd };
    let parts = [": f64 does not mix", &format!(" {narrow}"), "`F64.zeros(..)`", "`to_dtype`"];
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[track_caller]
fn panics<T: AsRef<DynTensor>>(call: impl Fn(&Operands) -> T) {
    for mix in refused_mixes(&|operands| call(operands).as_ref().dtype()) {
        assert_explains(&panic_message(|| call(&mix)), &mix);
    }
}

#[track_caller]
fn fails<T: AsRef<DynTensor>>(call: impl Fn(&Operands) -> Result<T>) {
    for mix in refused_mixes(&|operands| call(operands).unwrap().as_ref().dtype()) {
        let Err(error) = call(&mix) else { panic!("operand {} may be {} beside {}", mix.position, mix.odd, mix.rest) };
        assert_eq!(error.kind(), ErrorKind::Kind);
        assert_explains(&error.to_string(), &mix);
    }
}

fn positions() -> Tensor<Int, Rank1> {
    Int::arange(Dyn(2), &Cpu)
}

#[test]
fn elementwise_ops_refuse() {
    panics(|o| o.vector() + o.vector());
    panics(|o| o.matrix() - o.vector());
    panics(|o| &Param::new(o.vector()) * &Param::new(o.vector()));
    panics(|o| o.vector() / o.vector().sum_all());
    panics(|o| o.vector().eq(o.vector()));
    panics(|o| o.vector().ne(o.vector()));
    panics(|o| o.vector().lt(o.vector()));
    panics(|o| o.vector().le(o.vector()));
    panics(|o| o.vector().gt(o.vector()));
    panics(|o| o.vector().ge(o.vector()));
    panics(|o| o.vector().maximum(o.vector()));
    panics(|o| o.vector().minimum(o.vector()));
    panics(|o| o.vector().atan2(o.vector()));
    panics(|o| o.vector().pow(o.vector()));
    panics(|o| o.vector().floor_divide(o.vector()));
    panics(|o| o.vector().trunc_divide(o.vector()));
    panics(|o| o.vector().remainder(o.vector()));
    panics(|o| o.vector().fmod(o.vector()));
    panics(|o| o.vector().add_scaled(o.vector(), 2));
    panics(|o| o.vector().sub_scaled(o.vector(), 2));
    panics(|o| o.vector().addcmul(o.vector(), o.vector(), 2));
    panics(|o| o.vector().addcdiv(o.vector(), o.vector(), 2));
    panics(|o| o.vector().clamp(o.vector(), o.vector()));
    panics(|o| o.vector().clamp_min(o.vector()));
    panics(|o| o.vector().lerp(o.vector(), o.vector()));
    panics(|o| o.vector().ldexp(&o.vector()));
    panics(|o| o.vector().clamp_max(o.vector()));
    panics(|o| positions().gt(0).if_else(o.vector(), o.vector()));
    panics(|o| o.vector().zip_map(o.vector(), |a, b| a * b));
    panics(|o| fuse([&o.vector(), &o.vector(), &o.vector()], |[a, b, c]| [a * b + c])[0].clone());
    panics(|o| <Tensor<Float, Rank1> as std::iter::Sum>::sum([o.vector(), o.vector(), o.vector()].into_iter()));
    fails(|o| o.vector().fake_quantize_per_channel_affine(&o.vector(), &positions(), Last, 0..=4));
}

#[test]
fn statistics_and_weighted_losses_refuse() {
    panics(|o| o.vector().isin(&o.vector()));
    panics(|o| o.vector().dist(&o.vector(), 2.0));
    panics(|o| o.vector().cosine_similarity(&o.vector(), Last, 1e-8));
    panics(|o| o.vector().trapezoid(Last, o.vector()));
    fails(|o| o.vector().quantiles(Last, &o.vector(), QuantileMethod::Linear));
    fails(|o| o.vector().histogram(Dyn, &o.vector(), Some(&o.vector()), Tally::Count));
    panics(|o| triplet_margin_loss(&o.vector(), &o.vector(), &o.vector(), Last));
    panics(|o| weighted_mse_loss(&o.vector(), &o.vector(), o.vector(), Unreduced));
    fails(|o| gaussian_nll_loss(&o.vector(), &o.vector(), o.vector()));
    fails(|o| weighted_cross_entropy(&o.matrix(), &positions(), Last, &o.vector(), ClassLossOptions::new()));
}

#[test]
fn writes_in_place_refuse() {
    panics(|o| o.changed(|x| *x += o.vector()));
    panics(|o| o.changed(|x| *x -= &o.vector()));
    panics(|o| o.changed(|x| *x *= o.vector()));
    panics(|o| o.changed(|x| *x /= o.vector()));
    panics(|o| o.changed(|x| x.assign(o.vector())));
    panics(|o| o.changed(|x| x.slice_assign(s![0], o.vector().sum_all())));
    panics(|o| o.changed(|x| x.clamp_(o.vector(), o.vector())));
    panics(|o| o.changed(|x| x.clamp_min_(o.vector())));
    panics(|o| o.changed(|x| x.clamp_max_(o.vector())));
    panics(|o| o.changed(|x| x.add_scaled_(o.vector(), 2)));
    panics(|o| o.changed(|x| x.sub_scaled_(o.vector(), 2)));
    panics(|o| o.changed(|x| x.floor_divide_(o.vector())));
    panics(|o| o.changed(|x| x.trunc_divide_(o.vector())));
    panics(|o| o.changed(|x| x.remainder_(o.vector())));
    panics(|o| o.changed(|x| x.fmod_(o.vector())));
    panics(|o| o.changed(|x| x.append_(&o.vector(), Last)));
    panics(|o| {
        let mut x = o.matrix();
        x.addmm_(&o.matrix(), &o.matrix(), 1, 1);
        x
    });
}

#[test]
fn writes_at_positions_refuse() {
    let (at, mask) = (&positions(), &positions().gt(0));
    fails(|o| o.vector().scatter(Last, at, o.vector()));
    fails(|o| o.vector().scatter_add(Last, at, o.vector()));
    fails(|o| o.vector().scatter_reduce(Last, at, &o.vector(), ScatterReduce::Mean, true));
    fails(|o| o.vector().index_copy(Last, at, &o.vector()));
    fails(|o| o.vector().index_add(Last, at, &o.vector()));
    fails(|o| o.vector().index_reduce(Last, at, &o.vector(), ScatterReduce::Max, true));
    fails(|o| o.vector().index_put(at, o.vector()));
    fails(|o| o.vector().index_put_from(Last, at, o.vector()));
    fails(|o| o.vector().index_put_add(at, o.vector()));
    fails(|o| o.vector().put(at, o.vector()));
    fails(|o| o.vector().put_add(at, o.vector()));
    fails(|o| o.matrix().dynamic_update_slice(&o.matrix(), &at.zeros_like()));
    fails(|o| o.vector().masked_scatter(mask, &o.vector()));
    panics(|o| o.vector().masked_fill(mask, o.vector()));
    panics(|o| o.matrix().as_strided_scatter(&o.vector(), [1], 0));
    panics(|o| o.matrix().diagonal_scatter(&o.vector(), 0, Axis::<0>, Last));
}

#[test]
fn joins_and_products_refuse() -> Result<()> {
    panics(|o| cat([o.vector(), o.vector(), o.vector()], Last));
    panics(|o| cat((&o.vector(), &o.vector()), Last));
    panics(|o| stack(vec![o.vector(), o.vector(), o.vector()], Last));
    panics(|o| dimwise::block_diag([o.matrix(), o.matrix()]));
    panics(|o| dimwise::cartesian_prod((&o.vector(), &o.vector())));
    panics(|o| o.matrix().matmul(&o.vector()));
    panics(|o| o.matrix().linear(&o.matrix(), Some(&o.vector())));
    panics(|o| o.vector().outer(&o.vector()));
    panics(|o| o.matrix().kron(&o.matrix()));
    panics(|o| o.cube().dot_general(&o.cube(), (Axis::<2>, Axis::<2>), (Axis::<0>, Axis::<0>)));
    panics(|o| einsum!("ij,jk,k->i", o.matrix(), o.matrix(), o.vector()));
    #[cfg(feature = "linalg")]
    {
        fails(|o| o.matrix().solve(&o.vector()));
        fails(|o| o.matrix().lstsq(&o.vector()));
        fails(|o| o.matrix().tensorsolve(&o.vector(), (Dyn,)));
        panics(|o| o.matrix().householder_product(&o.vector()));
        panics(|o| o.matrix().ormqr(&o.vector(), &o.matrix()));
        panics(|o| o.matrix().ormqr_adjoint(&o.vector(), &o.matrix()));
    }
    panics(|o| o.matrix().cdist(&o.matrix(), 2.0));
    panics(|o| o.precision().ones((Dyn(3),), &Cpu).cross(&o.precision().ones((Dyn(3),), &Cpu), Last));
    let weight = Quantized::new(&Float::eye((Dyn(2), Dyn(2)), &Cpu), Scheme::Q8)?;
    panics(|o| o.matrix().linear_quantized(&weight, Some(&o.vector())));
    Ok(())
}

#[test]
fn the_ops_of_layers_and_losses_refuse() {
    let (plain, unmasked) = (ConvOptions::new(), AttentionOptions::new());
    panics(|o| o.cube().conv1d(&o.cube(), Some(&o.vector()), plain));
    panics(|o| o.images().conv2d(&o.images(), Some(&o.vector()), plain));
    panics(|o| {
        o.images().conv3d(&o.images().reshape((Dyn(2), Dyn(2), Dyn(2), Dyn(2), Dyn(1))), Some(&o.vector()), plain)
    });
    panics(|o| o.images().grid_sample(&o.images(), GridOptions::new()));
    panics(|o| o.matrix().bilinear(&o.matrix(), &o.cube(), Some(&o.vector())));
    panics(|o| o.matrix().prelu(Last, &o.vector()));
    panics(|o| o.cube().layer_norm_over((Axis::<0>, Last), Some(&o.matrix()), Some(&o.matrix()), 1e-5));
    fails(|o| positions().embedding_bag(&o.matrix(), Some(&o.vector()), BagMode::Sum, EmbeddingOptions::new()));
    panics(|o| o.cube().conv_transpose1d(&o.cube(), Some(&o.vector()), plain));
    panics(|o| o.images().conv_transpose2d(&o.images(), Some(&o.vector()), plain));
    panics(|o| o.matrix().layer_norm(Some(&o.vector()), Some(&o.vector()), 0.1));
    panics(|o| o.matrix().rms_norm(Some(&o.vector()), 0.1));
    panics(|o| o.cube().group_norm(1, Some(&o.vector()), Some(&o.vector()), 0.1));
    panics(|o| o.matrix().batch_norm(Last, &o.vector(), &o.vector(), Some(&o.vector()), Some(&o.vector()), 0.1));
    panics(|o| o.matrix().batch_norm_train(Last, Some(&o.vector()), Some(&o.vector()), 0.1).0);
    let table = |o: &Operands| o.matrix().narrow(Last, 0, 1);
    panics(|o| o.matrix().rope_with(Axis::<0>, &table(o), &table(o), Pairing::Halves));
    panics(|o| scaled_dot_product_attention(&o.images(), &o.images(), &o.images(), unmasked.mask(Bias(o.matrix()))));
    panics(|o| mse_loss(&o.vector(), &o.vector()));
    panics(|o| l1_loss(&o.vector(), &o.vector()));
    panics(|o| huber_loss(&o.vector(), &o.vector(), 1.0));
    panics(|o| binary_cross_entropy_with_logits(&o.vector(), &o.vector()));
    panics(|o| soft_cross_entropy(&o.matrix(), &o.matrix(), Last));
}

#[test]
fn layers_refuse() {
    let (two, plain, rng) = (Dyn(2), ConvOptions::new(), || Rng::new(0));
    panics(|o| o.layer(Linear::new(two, two, &mut rng(), &Cpu)).forward(&o.matrix()));
    panics(|o| o.layer(Embedding::new(two, two, &mut rng(), &Cpu)).logits(&o.matrix()));
    panics(|o| o.layer(Conv1d::new(two, two, 1, plain, &mut rng(), &Cpu)).forward(&o.cube()));
    panics(|o| o.layer(Conv2d::new(two, two, 1, plain, &mut rng(), &Cpu)).forward(&o.images()));
    panics(|o| o.layer(ConvTranspose1d::new(two, two, 1, plain, &mut rng(), &Cpu)).forward(&o.cube()));
    panics(|o| o.layer(ConvTranspose2d::new(two, two, 1, plain, &mut rng(), &Cpu)).forward(&o.images()));
    panics(|o| o.layer(LayerNorm::new(two, &Cpu)).forward(&o.matrix()));
    panics(|o| o.layer(LayerNorm::new(two, &Cpu)).forward_along(&o.matrix(), Axis::<0>));
    panics(|o| o.layer(RmsNorm::new(two, &Cpu)).forward(&o.matrix()));
    panics(|o| o.layer(RmsNorm::new(two, &Cpu)).forward_along(&o.matrix(), Axis::<0>));
    panics(|o| o.layer(GroupNorm::new(1, two, &Cpu)).forward(&o.cube()));
    panics(|o| o.layer(BatchNorm::new(two, &Cpu)).forward(&o.cube()));
    panics(|o| o.layer(Gru::new(two, two, 2, &mut rng(), &Cpu)).forward(&o.cube(), Some(&o.cube())).0);
    let state = |o: &Operands| dimwise::nn::LstmState { hidden: o.cube(), cell: o.cube() };
    panics(|o| o.layer(Lstm::new(two, two, 2, &mut rng(), &Cpu)).forward(&o.cube(), Some(&state(o))).0);

    let attention = |o: &Operands| o.layer(Attention::new(two, two, two, two, &mut rng(), &Cpu));
    let rope = |o: &Operands| Rope::new(two, 0, two, 100.0, &Cpu).with_dtype(o.precision());
    panics(|o| attention(o).forward(&o.cube(), Some(&rope(o)), AttentionOptions::new()));
    panics(|o| attention(o).forward_cross(&o.cube(), &o.cube(), AttentionOptions::new()));
    panics(|o| {
        let mut cache: KvCache<Dyn, Dyn, Dyn, Dyn> = KvCache::new();
        cache.append(&o.images(), &o.images());
        cache.append(&o.images(), &o.images()).keys
    });
}

/// An identity whose backward pass gives this, whatever the input.
struct WithGradient(Tensor<Float, Rank1>);

impl CustomOp<Tensor<Float, Rank1>> for WithGradient {
    type Output = Tensor<Float, Rank1>;
    const NAME: &str = "with_gradient";

    fn forward(&self, x: &Self::Output) -> Result<Self::Output> {
        Ok(x.clone())
    }

    fn backward(&self, _: &Self::Output, _: &Self::Output, _: &Self::Output) -> Result<Self::Output> {
        Ok(self.0.clone())
    }
}

#[test]
fn derivatives_refuse() -> Result<()> {
    fails(|o| Ok(vjp(|x| x.exp(), &o.vector(), &o.vector())?.1));
    fails(|o| Ok(jvp(|x| x.exp(), &o.vector(), &o.vector())?.1));
    fails(|o| hvp(|x| x.exp().sum_all(), &o.vector(), &o.vector()));
    fails(|o| {
        let (x, tangent) = (o.vector(), o.vector());
        Ok(jvp(|(a, b)| a * &b[1], (&x, &[x.clone(), x.clone()]), (&x, &[x.clone(), tangent]))?.1)
    });
    fails(|o| {
        let x = o.vector().requires_grad();
        Ok(x.exp().backward_with(&o.vector())?.get(&x).unwrap())
    });
    fails(|o| {
        let x = o.vector().requires_grad();
        Ok(WithGradient(o.vector()).apply(&x)?.sum_all().backward()?.get(&x).unwrap())
    });
    panics(|o| {
        let (x, mut gradients) = (o.vector().requires_grad(), Gradients::new());
        let _ = gradients.insert(&x, o.vector());
        gradients.get(&x).unwrap()
    });

    let x = tensor![0.1_f64].requires_grad();
    x.on_gradient(|_| Some(tensor![0.1]))?;
    assert!(message_of_any_panic(|| x.sum_all().backward()).starts_with("on_gradient: f64 does not mix"));
    let (double, single) = (x.detach().into_dyn(), tensor![0.5].into_dyn());
    assert_eq!(jvp(|x: &DynTensor| x.exp(), &double, &single)?.1.dtype(), F64);
    Ok(())
}

#[test]
fn a_refused_write_changes_nothing() -> Result<()> {
    let mut x = tensor![1.0, 2.0];
    panic_message(|| x += tensor![0.1_f64, 0.2]);
    assert_eq!(x.to_vec::<f32>()?, [1.0, 2.0]);

    let mut cache: KvCache<One, One, Dyn, One> = KvCache::new();
    let step = F64.ones((One, One, One, One), &Cpu);
    cache.append(&step, &step);
    panic_message(|| cache.append(&step, &step.to_dtype(F32)).keys.dims());
    assert_eq!(cache.len(), 1);
    Ok(())
}

#[test]
fn other_precisions_still_promote() -> Result<()> {
    let (double, single) = (tensor![0.1_f64], tensor![0.5]);
    assert_eq!((single.to_dtype(F16) * &single).dtype(), F32);
    assert_eq!((tensor![1_u8] + tensor![1]).dtype(), I64);
    assert_eq!(single.as_dyn().add(double.as_dyn())?.item::<f64>()?, 0.6);
    let (heads, mask) = (F64.ones((One, One, One, One), &Cpu), Keep(Bool::ones((One,), &Cpu)));
    assert_eq!(scaled_dot_product_attention(&heads, &heads, &heads, AttentionOptions::new().mask(&mask)).dtype(), F64);
    Ok(())
}

/// The operands that `code` hands straight to the core, as `&name.raw` or `name.into_operand()`.
fn handed_over(code: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    [(".raw", "&"), (".into_operand()", "")].into_iter().flat_map(move |(after, before)| {
        code.match_indices(after).filter_map(move |(end, _)| {
            let rest = code[..end].trim_end_matches(is_in_name);
            rest.ends_with(before).then_some(&code[rest.len()..end])
        })
    })
}

/// The sweeps above cannot know of a new op, but this can.
#[test]
fn no_op_hands_the_core_a_second_float_operand_unchecked() {
    const FIRST_OR_ONLY: [&str; 4] = ["self", "tensor", "table", "weights"];
    const NOT_FLOAT: [&str; 6] = ["index", "labels", "mask", "pivots", "starts", "zero_points"];
    assert!(handed_over("self.raw.mul(&other.raw, $bound.into_operand())").eq(["other", "bound"]));

    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tensor")];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            // Beside the check itself, those of gradients take tensors that are only looked up.
            if ["mixing.rs", "gradients.rs", "autograd"].iter().any(|name| path.ends_with(name)) {
                continue;
            } else if path.is_dir() {
                folders.push(path);
                continue;
            }
            for name in handed_over(&fs::read_to_string(&path).unwrap()) {
                let is_exempt = FIRST_OR_ONLY.contains(&name) || NOT_FLOAT.contains(&name);
                assert!(is_exempt, "in {}, `{name}` must reach the core through `meet`", path.display());
            }
        }
    }
}
