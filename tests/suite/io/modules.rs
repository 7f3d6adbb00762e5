//! Saving a module, and loading into one.

use super::assert_says;
use super::fixtures::Outcome;
use dimwise::io::{LoadOptions, Weights, Writer};
use dimwise::nn::{BatchNorm, Buffer, Dropout, Linear, Param};
use dimwise::{DType, Result, optim::Sgd, prelude::*};
use tempfile::{TempDir, tempdir};

dims! { Hidden, Class }

#[derive(Module)]
struct Net {
    head: Linear<Hidden, Class>,
    dropout: Dropout,
    calls: Buffer<Int, ()>,
    table: Buffer<Int, ()>,
}

fn net(classes: usize, seed: u64) -> Net {
    let (rng, number) = (&mut Rng::new(seed), || Int::full((), seed as i64, &Cpu));
    Net {
        head: Linear::new(Hidden(4), Class(classes), rng, &Cpu),
        dropout: Dropout::new(0.5, rng),
        calls: Buffer::new(number()),
        table: Buffer::unsaved(number()),
    }
}

fn values(net: &Net) -> Result<(Vec<f32>, i64)> {
    Ok((net.head.weight.to_vec()?, net.calls.get().item()?))
}

pub fn saved(writer: Writer) -> Result<(TempDir, Weights)> {
    let folder = tempdir().unwrap();
    writer.save_safetensors(folder.path().join("model.safetensors"))?;
    Weights::open(&folder).map(|weights| (folder, weights))
}

#[test]
fn parameters_and_saved_buffers_come_back_and_nothing_else() -> Outcome {
    let (trained, mut fresh) = (net(3, 1), net(3, 2));
    let (_folder, weights) = saved(Writer::new().module(&trained))?;
    assert_eq!(weights.names().collect::<Vec<_>>(), ["calls", "head.bias", "head.weight"]);
    fresh.head.bias.freeze();
    weights.load_into(&mut fresh)?;
    assert_eq!((values(&fresh)?, fresh.table.get().item::<i64>()?), (values(&trained)?, 2));
    assert!(fresh.head.weight.is_tracked() && !fresh.head.bias.unwrap().is_tracked());
    Ok(())
}

#[test]
fn every_fault_is_reported_at_once_and_nothing_changes() -> Outcome {
    let (weight, number) = (Float::ones((Dyn(5), Dyn(4)), &Cpu), Float::ones((), &Cpu));
    let writer = Writer::new().tensor("head.weight", &weight).tensor("calls", &number);
    let (_folder, weights) = saved(writer.tensor("extra", &number))?;
    let faults = [
        "model.safetensors",
        "`head.weight` does not fit: the file has f32 (5, 4), and the module f32 (Class=3, Hidden=4)",
        "`head.bias` is missing: the module has it as (Class=3,)",
        "`calls` does not fit: the file has f32 (), and the module i64 ()",
        "`extra` is unexpected",
    ];
    assert_says(weights.load_into(&mut net(3, 2)), &faults);

    // The one fault is in the value of the last member.
    let (wide, mut narrow) = (net(3, 300), net(3, 2));
    narrow.calls.set(narrow.calls.get().to_dtype(U8));
    assert_says(saved(Writer::new().module(&wide))?.1.load_into(&mut narrow), &["`calls`", "300"]);
    assert_eq!(values(&narrow)?, values(&net(3, 2))?);
    Ok(())
}

#[test]
fn options_choose_the_keys_and_the_precision() -> Outcome {
    let (mut published, extra) = (net(3, 1), Int::ones((), &Cpu).into_dyn());
    published.set_dtype(BF16);
    let writer = Writer::new().module_under("bert", &published).tensor("bert.a.ids", &extra).tensor("berth", &extra);
    let (_folder, weights) = saved(writer)?;
    let options = || LoadOptions::new().prefix("bert.").ignore_unexpected("*.ids");

    let mut model = net(3, 2);
    assert_says(weights.load_into_with(&mut model, LoadOptions::new().prefix("bert")), &["`bert.a.ids` is unexpected"]);
    weights.load_into_with(&mut model, options())?;
    assert_eq!((DType::from(model.head.weight.dtype()), values(&model)?), (DType::F32, values(&published)?));
    weights.load_into_with(&mut model, options().keep_dtype())?;
    assert_eq!(model.head.weight.dtype(), BF16);

    let mut new_head = net(7, 2);
    weights.load_into_with(&mut new_head, options().skip("bert.head.*"))?;
    assert_eq!(values(&new_head)?, (values(&net(7, 2))?.0, 1));
    Ok(())
}

#[test]
fn a_tied_weight_is_saved_once() -> Outcome {
    #[derive(Module)]
    struct Tied {
        table: Param<(Const<2>, Const<1>)>,
    }
    let mut model = Tied { table: Param::new(tensor![[1.0], [2.0]]) };
    let logits = model.table.matmul(&model.table.slice(s![0]));
    Sgd::new(0.1).step(&mut model, &logits.sum_all().backward()?)?;
    let (_folder, weights) = saved(Writer::new().module(&model))?;
    assert_eq!(weights.names().collect::<Vec<_>>(), ["table"]);
    assert_close!(weights.get_dyn("table")?, tensor![[0.6], [1.9]]);
    Ok(())
}

#[test]
fn a_model_built_on_meta_loads_onto_a_real_device() -> Result<()> {
    fn model<Dev: Device>(seed: u64, device: &Dev) -> (Linear<Dyn, Dyn, Dev>, BatchNorm<Dyn, Dev>) {
        (Linear::new(Dyn(3), Dyn(2), &mut Rng::new(seed), device), BatchNorm::new(Dyn(2), device))
    }
    let (trained, folder) = (model(0, &Cpu), tempfile::tempdir().unwrap());
    Writer::new().module(&trained).save_safetensors(folder.path().join("model.safetensors"))?;
    let (weights, x) = (Weights::open(&folder)?, Float::randn((Dyn(4), Dyn(3)), &mut Rng::new(2), &Cpu));

    let mut loaded = model(1, &Meta).to(&Cpu);
    weights.load_into_with(&mut loaded, LoadOptions::new().skip("0.bias"))?;
    assert!(loaded.0.forward(&x).to_vec::<f32>().unwrap_err().to_string().contains("nothing was loaded"));
    weights.load_into(&mut loaded)?;
    let output = loaded.1.forward(&loaded.0.forward(&x));
    assert_close!(output, trained.1.forward(&trained.0.forward(&x)));
    assert_close!(loaded.1.running_var.get(), trained.1.running_var.get());
    assert_eq!(output.sum_all().backward()?.len(), 4);
    Ok(())
}

#[test]
fn a_finite_value_that_would_become_infinite_is_refused() -> Outcome {
    let (infinite, nan) = (f64::INFINITY, f64::NAN);
    let load = |values: [f64; 3], stored: DType, precision| -> Result<_> {
        let values = DynTensor::from_slice(&values, &[3], &Cpu)?.to_dtype(stored)?;
        let (_folder, weights) = saved(Writer::new().tensor("0", &tensor![5.0, 5.0, 5.0]).tensor("1", &values))?;
        let mut model = [0, 1].map(|_| Param::new(Float::zeros((Dyn(3),), &Cpu))).with_dtype(precision);
        let outcome = weights.load_into(&mut model);
        Ok((outcome, [model[0].to_vec::<f64>()?, model[1].to_vec::<f64>()?].concat()))
    };
    let too_large = [
        ([1.0, 1e5, 2.0], DType::F32, F16, "1e5, which is too large for f16"),
        ([1.0, 65520.0, infinite], DType::F32, F16, "6.552e4"),
        ([-131072.0, nan, -infinite], DType::BF16, F16, "-1.31072e5"),
        ([1e300, 0.0, 0.0], DType::F64, F32, "1e300, which is too large for f32"),
        ([0.0, 0.0, f32::MIN.into()], DType::F32, BF16, "too large for bf16"),
    ];
    for (values, stored, precision, message) in too_large {
        let (outcome, after) = load(values, stored, precision)?;
        assert_says(outcome, &["`1` does not fit", message]);
        assert_eq!(after, [0.0; 6]);
    }
    let (outcome, after) = load([65519.0, -infinite, nan], DType::F32, F16)?;
    outcome?;
    assert!(after[..5] == [5.0, 5.0, 5.0, 65504.0, -infinite] && after[5].is_nan());
    Ok(())
}

#[test]
fn a_batch_norm_does_without_its_counter_but_not_its_statistics() -> Outcome {
    let names = ["0.weight", "0.bias", "0.running_mean", "0.running_var"];
    let with =
        |names: &[&str]| saved(names.iter().fold(Writer::new(), |writer, &name| writer.tensor(name, &tensor![3.0])));
    let (mut trained, mut empty) = ([BatchNorm::new(Dyn(1), &Cpu)], [BatchNorm::new(Dyn(1), &Meta).to(&Cpu)]);
    trained[0].num_batches_tracked.set(Int::full((), 7, &Cpu));
    for (model, count) in [(&mut trained, 7), (&mut empty, 0)] {
        assert_says(with(&names[..3])?.1.load_into(model), &["`0.running_var` is missing"]);
        with(&names)?.1.load_into(model)?;
        assert_eq!(model[0].running_var.get().to_vec::<f32>()?, [3.0]);
        assert_eq!(model[0].num_batches_tracked.get().item::<i64>()?, count);
    }
    Ok(())
}
