//! The files in `stored/`, which every later release must open. Its README says how they were made.

use super::checkpoints::Run;
use super::fixtures::Outcome;
use super::ggufs::pattern;
use super::{assert_says, names_in};
use dimwise::io::{Checkpoint, LoadOptions, Weights, Writer, load_npy, save_npy};
use dimwise::optim::{Adam, AdamW, RmsProp, Sgd};
use dimwise::quantized::{DynQuantized, Granularity, Mapping};
use dimwise::{DType, FloatType, Result, prelude::*};
use std::path::{Path, PathBuf};
use tempfile::tempdir;

const STEPS_SAVED: usize = 3;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/io/stored").join(name)
}

/// One tensor of each precision, with the ends of its range where it has any, and one each of rank 0 and of no size.
fn tensors() -> Result<Vec<(&'static str, DynTensor)>> {
    let floats = tensor![[1.5, -0.25, 0.0], [96.0, -3.0, 0.125]];
    Ok(vec![
        ("bf16", floats.to_dtype(BF16).into_dyn()),
        ("bool", tensor![true, false, true].into_dyn()),
        ("empty", DynTensor::zeros(&[0, 2], F32, &Cpu)?),
        ("f16", floats.to_dtype(F16).into_dyn()),
        ("f32", floats.t().into_dyn()),
        ("f64", DynTensor::from_slice(&[0.1_f64], &[], &Cpu)?),
        ("i32", DynTensor::from_slice(&[i32::MIN, i32::MAX], &[2], &Cpu)?),
        ("i64", DynTensor::from_slice(&[i64::MIN, i64::MAX], &[2], &Cpu)?),
        ("u32", DynTensor::from_slice(&[0, u32::MAX], &[2], &Cpu)?),
        ("u8", DynTensor::from_slice(&[0, u8::MAX], &[2, 1], &Cpu)?),
    ])
}

fn numpy_tensors() -> Result<Vec<(&'static str, DynTensor)>> {
    Ok(tensors()?.into_iter().filter(|(_, tensor)| tensor.dtype() != DType::BF16).collect())
}

/// The schemes that `quantized.safetensors` lacks, each with weights that it holds exactly.
fn schemes() -> [(&'static str, Scheme, DynTensor); 2] {
    [
        (
            "affine",
            Scheme::Q8.mapping(Mapping::Affine).granularity(Granularity::PerTensor),
            tensor![[-27.5, 0.0], [100.0, 0.5]].into_dyn(),
        ),
        (
            "symmetric",
            Scheme::Q4.mapping(Mapping::Symmetric).granularity(Granularity::PerChannel),
            tensor![[[7.0, -2.0, 0.0]], [[0.5, -3.5, 1.0]]].into_dyn(),
        ),
    ]
}

/// Weights in each of GGUF's types, made without a quantizer, since a better one would give other blocks.
fn blocks() -> impl Iterator<Item = DynQuantized> {
    Scheme::GGUF.iter().map(|&scheme| {
        let shape = [2, 1, scheme.block().unwrap().0];
        let fill = &mut |_, bytes: &mut [u8]| {
            bytes.copy_from_slice(&pattern(bytes.len()));
            Ok(())
        };
        DynQuantized::from_blocks(scheme, &shape, fill).unwrap()
    })
}

/// Each checkpoint's name, with a run of its optimiser and precision that has not begun.
fn runs(seed: u64) -> [(&'static str, Run); 4] {
    let run = |optimizer: Box<dyn Optimizer>, precision: FloatType| {
        let mut run = Run::new(seed, optimizer);
        run.model.set_dtype(precision);
        run
    };
    [
        ("adam_bf16.safetensors", run(Box::new(Adam::new(0.01)), BF16)),
        ("adamw.safetensors", run(Box::new(AdamW::new(0.01)), F32)),
        ("rmsprop.safetensors", run(Box::new(RmsProp::new(0.01).centered().momentum(0.5)), F32)),
        ("sgd.safetensors", run(Box::new(Sgd::new(0.01).momentum(0.9)), F32)),
    ]
}

fn write_all(folder: &Path) -> Result<()> {
    let writer = |tensors: Vec<(&str, DynTensor)>| {
        tensors.iter().fold(Writer::new(), |writer, (name, tensor)| writer.tensor(*name, tensor))
    };
    let with_metadata = writer(tensors()?).metadata("epochs", 3);
    with_metadata.save_safetensors(folder.join("weights.safetensors"))?;
    with_metadata.save_sharded(folder.join("shards"), 64)?;
    writer(numpy_tensors()?).save_npz(folder.join("weights.npz"))?;
    save_npy(folder.join("array.npy"), &tensor![[1.5, -2.0, 0.25]])?;

    let mut quantized = Writer::new();
    for (name, scheme, weights) in schemes() {
        quantized = quantized.quantized(name, &DynQuantized::new(&weights, scheme)?);
    }
    quantized.save_safetensors(folder.join("schemes.safetensors"))?;
    let in_blocks = blocks().fold(Writer::new(), |writer, it| writer.quantized(it.scheme().to_string(), &it));
    in_blocks.save_safetensors(folder.join("v2_blocks.safetensors"))?;
    in_blocks.gguf_metadata("epochs", 3_u32).save_gguf(folder.join("blocks.gguf"))?;
    for (name, mut run) in runs(0) {
        run.train(STEPS_SAVED)?;
        run.save(&folder.join(format!("v2_{name}")))?;
    }
    Ok(())
}

fn contents(tensor: &DynTensor) -> Result<(DType, Vec<usize>, Vec<u8>)> {
    Ok((tensor.dtype(), tensor.shape().to_vec(), tensor.to_bytes()?))
}

pub fn assert_alike(found: &Weights, expected: &Weights) -> Result<()> {
    let file = expected.path().display();
    assert_eq!(found.names().collect::<Vec<_>>(), expected.names().collect::<Vec<_>>(), "{file}");
    assert_eq!(found.metadata(), expected.metadata(), "{file}");
    for name in expected.names() {
        assert_eq!(found.dtype(name)?, expected.dtype(name)?, "{name} of {file}");
        assert_close!(found.get_dyn(name)?, expected.get_dyn(name)?);
    }
    Ok(())
}

#[test]
fn weights_open_whole() -> Outcome {
    for (file, expected) in
        [("weights.safetensors", tensors()?), ("shards", tensors()?), ("weights.npz", numpy_tensors()?)]
    {
        let weights = Weights::open(stored(file))?;
        assert!(weights.names().eq(expected.iter().map(|(name, _)| *name)), "{file}");
        for (name, tensor) in expected {
            assert_eq!(contents(&weights.get_dyn(name)?)?, contents(&tensor)?, "{name} of {file}");
        }
        assert_eq!(weights.metadata().get("epochs").map(String::as_str), (file != "weights.npz").then_some("3"));
    }
    assert!(names_in(&stored("shards")).len() > 2);
    assert_eq!(contents(&load_npy(stored("array.npy"))?)?, contents(tensor![[1.5, -2.0, 0.25]].as_dyn())?);
    Ok(())
}

#[test]
fn quantized_weights_open_whole() -> Outcome {
    let weights = Weights::open(stored("schemes.safetensors"))?;
    for (name, scheme, expected) in schemes() {
        let found = weights.get_quantized_dyn(name)?;
        assert_eq!((found.scheme(), contents(&found.dequantize()?)?), (scheme, contents(&expected)?));
    }
    Ok(())
}

#[test]
fn blocks_open_whole() -> Outcome {
    let (own, gguf) = (Weights::open(stored("v2_blocks.safetensors"))?, Weights::open(stored("blocks.gguf"))?);
    for expected in blocks() {
        let (name, values) = (expected.scheme().to_string(), contents(&expected.dequantize()?)?);
        let found = own.get_quantized_dyn(&name)?;
        assert_eq!((found.scheme(), &contents(&found.dequantize()?)?), (expected.scheme(), &values));
        assert_eq!(contents(&gguf.get_dyn(&name)?.to_dtype(F32)?)?, values, "{name}");
    }
    Ok(())
}

#[test]
fn training_resumes_from_each_checkpoint() -> Outcome {
    let folder = tempdir()?;
    let [found, expected] = ["resumed", "unbroken"].map(|name| folder.path().join(name));
    let cases =
        ["", "v2_"].into_iter().flat_map(|version| runs(1).into_iter().zip(runs(0)).map(move |two| (version, two)));
    for (version, ((name, mut resumed), (_, mut unbroken))) in cases {
        resumed.resume(&stored(&format!("{version}{name}")))?;
        resumed.train(2)?;
        resumed.save(&found)?;
        unbroken.train(STEPS_SAVED + 2)?;
        unbroken.save(&expected)?;
        assert_alike(&Weights::open(&found)?, &Weights::open(&expected)?)?;
    }
    Ok(())
}

#[test]
fn a_checkpoint_gives_its_values_and_its_model_alone() -> Outcome {
    let checkpoint = Checkpoint::open(stored("adamw.safetensors"))?;
    assert_eq!(checkpoint.value::<f64>("best")?, 0.1);
    assert_says(checkpoint.value::<u64>("best"), &["`best`", "`0.1`"]);
    assert_says(checkpoint.value::<u64>("step"), &["no value `step`"]);
    let [(_, mut run), ..] = runs(1);
    checkpoint.weights().load_into_with(&mut run.model, LoadOptions::new().prefix("model"))?;
    assert_eq!(run.model.calls.get().item::<i64>()?, STEPS_SAVED as i64);
    Ok(())
}

/// If this fails, earlier releases may misread what is written now, so the format needs a new version.
#[test]
fn what_is_written_now_has_the_stored_layout() -> Outcome {
    let folder = tempdir()?;
    write_all(folder.path())?;
    for name in names_in(folder.path()).iter().filter(|name| !name.ends_with(".npy")) {
        assert_alike(&Weights::open(folder.path().join(name))?, &Weights::open(stored(name))?)?;
    }
    Ok(())
}
