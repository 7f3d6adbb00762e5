//! Runs the dimwise column of the table in `docs/pytorch.md`.

use dimwise::io::{Weights, Writer};
use dimwise::nn::{Linear, Param};
use dimwise::{
    Result,
    optim::{AdamW, LossScaler},
    prelude::*,
};

dims! { Batch, Seq, Hidden, Class, Head, HeadDim, Top }

#[test]
fn every_entry_is_in_this_file() {
    crate::support::assert_table_is_run(include_str!("../../docs/pytorch.md"), include_str!("pytorch_table.rs"));
}

#[test]
fn making_tensors() -> Result<()> {
    assert_eq!(tensor![[1.0, 2.0], [3.0, 4.0]].dtype(), F32);
    assert_eq!(F64.zeros((Batch(2), Seq(3)), &Cpu).dtype(), F64);
    assert_eq!(Float::zeros((Batch(2), Seq(3)), &Cpu).to_vec::<f32>()?, [0.0; 6]);
    assert_eq!(Int::arange(Seq(3), &Cpu).to_vec::<i64>()?, [0, 1, 2]);
    let data = vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(Float::from_vec(data, (Batch(2), Seq(3)), &Cpu)?.sum(Seq).to_vec::<f32>()?, [6.0, 15.0]);

    let (rng, device) = (&mut Rng::new(0), Lazy::new(Cpu));
    let x = Float::randn((Batch(2), Seq(3), Hidden(4)), rng, &Cpu);
    assert_eq!(x.shape(), [2, 3, 4]);
    assert_eq!(x.size(Seq), 3);
    assert_eq!((x.to_dtype(F16).dtype(), x.to_int().dtype()), (F16, I64));
    assert_eq!(x.to(&device).to_vec::<f32>()?, x.to_vec::<f32>()?);
    Ok(())
}

/// The numbers from -2 to 21.
fn counting() -> Tensor<Float, (Batch, Seq, Hidden)> {
    Float::arange(Dyn(24), &Cpu).reshape((Batch(2), Seq(3), Hidden(4))) - 2.0
}

#[test]
fn indexing_and_shapes() -> Result<()> {
    let (mut x, rows) = (counting(), tensor![1].with_axis(Last, Batch));
    assert_eq!(x.slice(s![.., -1, ..;2]).to_vec::<f32>()?, [6.0, 8.0, 18.0, 20.0]);
    assert_eq!(x.slice(s![..., None]).shape(), [2, 3, 4, 1]);
    assert_eq!(x.index(&rows)?.amin_all().item::<f32>()?, 10.0);
    assert_eq!(x.masked_select(&x.gt(0.0))?.shape(), [21]);
    assert_close!(x.gt(0.0).if_else(&x, 0.0), x.relu());
    assert_eq!(x.transpose(Batch, Seq).shape(), [3, 2, 4]);
    assert_eq!(x.permute((Hidden, Batch, Seq)).shape(), [4, 2, 3]);
    assert_eq!(x.flatten((Batch, Seq)).shape(), [6, 4]);
    assert_eq!(rearrange!("b s (h d) -> b h s d", x, h = Head(2), d = HeadDim).shape(), [2, 2, 3, 2]);
    assert_eq!(cat([&x, &x], Seq).shape(), [2, 6, 4]);
    assert_eq!(stack([&x, &x], Last).shape(), [2, 3, 4, 2]);
    x.slice_assign(s![.., 0], 0.0);
    assert_eq!(x.slice(s![1, .., 0]).to_vec::<f32>()?, [0.0, 14.0, 18.0]);
    Ok(())
}

#[test]
fn maths_and_gradients() -> Result<()> {
    let (x, w) = (counting(), Float::ones((Hidden(4), Class(5)), &Cpu));
    assert_close!(x.sum(Seq), x.sum_keep(Seq).squeeze(Axis::<1>));
    assert_eq!(x.sum_all().item::<f32>()?, 228.0);
    assert_eq!(x.amin_all().item::<f32>()?, -2.0);
    assert_close!(x.amax(Last), x.slice(s![..., -1]));
    let (values, positions) = x.max(Last);
    assert_close!(values, x.amax(Last));
    assert_close!(positions, x.argmax(Last));
    assert_eq!(x.argmax(Last).to_vec::<i64>()?, [3; 6]);
    assert_close!(x.softmax(Hidden).sum_all(), tensor![6.0].sum_all());
    assert_eq!(x.topk(Top(2), Hidden).1.slice(s![0, 0]).to_vec::<i64>()?, [3, 2]);
    let gain = Float::arange(Seq(3), &Cpu);
    assert_close!(&x * gain.align_to(x.dims()), &x * gain.slice(s![.., None]));
    assert_close!(einsum!("bsh,hc->bc", x, w), x.matmul(&w).sum(Seq));
    assert_eq!(w.t().shape(), [5, 4]);

    let w = w.requires_grad();
    let loss = x.matmul(&w).sum_all();
    assert_eq!(loss.item::<f32>()?, 5.0 * 228.0);
    let gradients = loss.backward()?;
    assert_close!(gradients.get(&w).unwrap().slice(s![.., 0]), x.sum((Batch, Seq)));
    assert!(!no_grad(|| x.matmul(&w)).is_tracked());
    Ok(())
}

#[test]
fn training() -> Result<()> {
    #[derive(Module)]
    struct Net {
        layer: Linear<Hidden, Class>,
        unused: Param<(Hidden, Class)>,
    }

    let (x, w, rng) = (counting(), Float::ones((Hidden(4), Class(5)), &Cpu), &mut Rng::new(0));
    let mut model = Net { layer: Linear::new(Hidden(4), Class(5), rng, &Cpu), unused: Param::new(w) };
    assert_eq!(model.parameters()[0].0, "layer.weight");
    let loss_of = |Net { layer, .. }: &Net| -> Result<Tensor<Float, ()>> {
        let (logits, labels) = (layer.forward(&x).mean(Seq), Int::zeros((Batch(2),), &Cpu));
        let loss = cross_entropy(&logits, &labels, Class)?;
        assert_close!(loss, -logits.log_softmax(Class).slice(s![.., 0]).mean_all());
        Ok(loss)
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    Writer::new().module(&model).save_safetensors(&path)?;

    let (before, mut optimizer) = (loss_of(&model)?, AdamW::new(1e-3));
    let (loss, mut scaler) = (before.clone(), LossScaler::new());
    let mut gradients = scaler.unscale(scaler.scale(&loss).backward()?)?.unwrap();
    gradients.clip_norm(1.0)?;
    optimizer.step(&mut model, &gradients)?;
    assert!(loss_of(&model)?.item::<f32>()? < before.item::<f32>()?);

    Weights::open(&path)?.load_into(&mut model)?;
    assert_close!(loss_of(&model)?, before);
    model.freeze();
    assert!(!loss_of(&model)?.is_tracked());
    Ok(())
}
