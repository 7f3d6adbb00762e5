//! Loading quantized weights through the rules, and quantizing while loading.

use super::assert_says;
use super::fixtures::{Outcome, put};
use super::ggufs::{entry, header, pattern, with_data};
use dimwise::io::{Checkpoint, CheckpointWriter, LoadOptions, Weights, Writer};
use dimwise::nn::{Linear, Param};
use dimwise::quantized::{Choice, DynQuantized};
use dimwise::{Result, optim::AdamW, prelude::*};
use std::{path::Path, sync::mpsc};
use tempfile::tempdir;

type Layers = Vec<Linear<Dyn, Dyn>>;

/// Empty layers of these rows and columns.
fn layers(shapes: &[[usize; 2]]) -> Layers {
    let layer = |&[rows, columns]: &[usize; 2]| Linear::new(Dyn(columns), Dyn(rows), &mut Rng::new(0), &Meta);
    shapes.iter().map(|shape| layer(shape).without_bias().to(&Cpu)).collect()
}

fn random(shape: &[isize], seed: u64) -> DynTensor {
    let count = shape.iter().product::<isize>().unsigned_abs();
    Float::randn((Dyn(count),), &mut Rng::new(seed), &Cpu).into_dyn().reshape(shape).unwrap()
}

fn contents(layers: &Layers) -> Vec<(Option<Scheme>, Vec<f32>)> {
    let of = |layer: &Linear<Dyn, Dyn>| match layer.weight.quantized() {
        Some(weights) => (Some(weights.scheme()), weights.dequantize().to_vec().unwrap()),
        None => (None, layer.weight.to_vec().unwrap()),
    };
    layers.iter().map(of).collect()
}

fn loaded(weights: &Weights, shapes: &[[usize; 2]], options: LoadOptions) -> Result<Layers> {
    let mut model = layers(shapes);
    weights.load_into_with(&mut model, options.ignore_unexpected("*")).map(|()| model)
}

fn saved(writer: &Writer, folder: &Path, name: &str) -> Result<Weights> {
    let path = folder.join(name);
    match path.extension().and_then(|it| it.to_str()) {
        Some("gguf") => writer.save_gguf(&path),
        Some("npz") => writer.save_npz(&path),
        _ => writer.save_safetensors(&path),
    }?;
    Weights::open(path)
}

fn interleaved(rows: usize) -> Vec<usize> {
    (0..rows).step_by(2).chain((1..rows).step_by(2)).collect()
}

fn sources() -> [(&'static str, DynTensor); 3] {
    [("a", random(&[18, 64], 0)), ("b", random(&[18, 64], 1)), ("experts", random(&[2, 6, 64], 2))]
}

/// Rules on the [`sources`], the shapes that they fill, and whether rows stay whole.
fn cases() -> Vec<(LoadOptions, Vec<[usize; 2]>, bool)> {
    let new = LoadOptions::new;
    let both = ["0.weight", "1.weight"];
    vec![
        (new().rename("a", "0.weight"), vec![[18, 64]], true),
        (new().reorder_rows("a", interleaved).split("a", &both, -2), vec![[1, 64], [17, 64]], true),
        (new().concat(&["b", "a"], "0.weight", 0).reorder_rows("0.*", interleaved), vec![[36, 64]], true),
        (new().reorder_rows("experts", interleaved).unstack("experts", "#.weight"), vec![[6, 64]; 2], true),
        (new().split("experts", &["gate", "up"], 1).unstack("up", "#.weight"), vec![[3, 64]; 2], true),
        (new().rename("experts", "0.weight").reshape("0.weight"), vec![[12, 64]], true),
        (new().rename("a", "0.weight").reshape("0.weight"), vec![[36, 32]], false),
        (new().split("a", &both, 1), vec![[18, 32]; 2], false),
        (new().split("a", &["x", "y"], -1).concat(&["y", "x"], "0.weight", 1), vec![[18, 64]], false),
        (new().concat(&["a", "b"], "0.weight", 1), vec![[18, 128]], false),
        (new().transpose("a").split("a", &both, 0).transpose("*.weight"), vec![[18, 32]; 2], false),
    ]
}

#[test]
fn blocks_follow_the_rules_as_their_floats_do() -> Outcome {
    let folder = tempdir()?;
    let (mut blocks, mut floats) = (Writer::new(), Writer::new());
    for (name, values) in sources() {
        let weights = DynQuantized::new(&values, Scheme::Q5_1)?;
        (blocks, floats) = (blocks.quantized(name, &weights), floats.tensor(name, &weights.dequantize()?));
    }
    let floats = saved(&floats, folder.path(), "floats")?;
    for name in ["blocks.gguf", "blocks.safetensors"] {
        let blocks = saved(&blocks, folder.path(), name)?;
        for (case, (options, shapes, stays)) in cases().into_iter().enumerate() {
            let mut expected = contents(&loaded(&floats, &shapes, options.clone())?);
            expected.iter_mut().for_each(|(scheme, _)| *scheme = stays.then_some(Scheme::Q5_1));
            let options = if stays { options.quantize(|_, _| panic!("it is quantized already")) } else { options };
            assert_eq!(contents(&loaded(&blocks, &shapes, options)?), expected, "case {case} of {name}");
        }
    }
    Ok(())
}

#[test]
fn quantizing_while_loading_gives_what_quantizing_afterwards_does() -> Outcome {
    let folder = tempdir()?;
    let writer =
        sources().iter().fold(Writer::new(), |it, (name, values)| it.tensor(*name, &values.to_dtype(F16).unwrap()));
    for (name, scheme) in [("x.gguf", Scheme::IQ4_NL), ("x.npz", Scheme::Q4_0), ("x.safetensors", Scheme::Q4)] {
        let weights = saved(&writer, folder.path(), name)?;
        for (case, (options, shapes, _)) in cases().into_iter().enumerate() {
            let mut expected = loaded(&weights, &shapes, options.clone())?;
            expected.quantize_with(&|name| (name == "0.weight").then_some(scheme))?;
            let options = options.quantize(move |name, _| (name == "0.weight").then(|| scheme.into()));
            assert_eq!(contents(&loaded(&weights, &shapes, options)?), contents(&expected), "case {case} of {name}");
        }
    }
    Ok(())
}

#[test]
fn a_choice_is_honoured_or_refused() -> Outcome {
    let folder = tempdir()?;
    let values = random(&[4, 32], 0);
    let writer = Writer::new().tensor("0.weight", &values).tensor("bad", &values.div(0.0)?);
    let weights = saved(&writer, folder.path(), "x")?;
    let choosing = |scheme, importance: &[f32]| {
        let choice = Choice { scheme, importance: Some(importance.into()) };
        LoadOptions::new().ignore_unexpected("*").quantize(move |_, _| Some(choice.clone()))
    };
    let importance = Vec::from_iter((0..32).map(|column| (column * column) as f32));
    let expected = DynQuantized::with_importance(&values, Scheme::Q4_1, Some(&importance))?.dequantize()?.to_vec()?;
    let mut model = loaded(&weights, &[[4, 32]], choosing(Scheme::Q8_0, &importance))?;
    weights.load_into_with(&mut model, choosing(Scheme::Q4_1, &importance))?;
    let refused = [
        (choosing(Scheme::Q4_K, &importance), "whole blocks of 256"),
        (choosing(Scheme::Q4_0, &[1.0]), "the importance has 1"),
        (choosing(Scheme::Q4_0, &importance).rename("0.*", "old.*").rename("bad", "0.weight"), "finite"),
        (choosing(Scheme::Q4_0, &importance).transpose("0.*"), "the file has f32 (32, 4), and the module (4, 32)"),
    ];
    for (options, cause) in refused {
        assert_says(weights.load_into_with(&mut model, options), &["`0.weight`", cause]);
    }
    assert_eq!(contents(&model), [(Some(Scheme::Q4_1), expected)]);
    Ok(())
}

#[test]
fn a_new_order_must_have_each_row_once() -> Outcome {
    let folder = tempdir()?;
    let weights = saved(&Writer::new().tensor("0", &tensor![1.0, 2.0, 3.0]), folder.path(), "x")?;
    let mut model = [Param::new(tensor![0.0, 0.0, 0.0])];
    let mut load = |pattern, order: &'static [usize]| {
        weights.load_into_with(&mut model, LoadOptions::new().reorder_rows(pattern, |_| order.to_vec()))
    };
    assert_says(load("0", &[0, 1]), &["3 rows, but their new order has 2"]);
    assert_says(load("0", &[0, 1, 3]), &["has row 3"]);
    assert_says(load("0", &[0, 1, 1]), &["row 1 twice"]);
    assert_says(load("1", &[0, 1, 2]), &["`1` is to be reordered, but no key is like that"]);
    load("0", &[1, 2, 0])?;
    assert_eq!(model[0].to_vec::<f32>()?, [2.0, 3.0, 1.0]);
    Ok(())
}

#[test]
fn other_members_and_mixed_schemes_get_floats() -> Outcome {
    let folder = tempdir()?;
    let [a, b] = [Scheme::Q4_0, Scheme::IQ4_NL].map(|scheme| DynQuantized::new(&random(&[2, 32], 0), scheme).unwrap());
    let weights = saved(&Writer::new().quantized("0", &a).quantized("1", &b), folder.path(), "x.gguf")?;
    let expected = [a.dequantize()?.to_vec::<f32>()?, b.dequantize()?.to_vec()?];
    let mut model = [0, 1].map(|_| Param::new(Float::zeros((Dyn(2), Dyn(32)), &Cpu)));
    weights.load_into(&mut model)?;
    assert_eq!(model.map(|param| param.to_vec::<f32>().unwrap()), expected);
    let joined = loaded(&weights, &[[4, 32]], LoadOptions::new().concat(&["0", "1"], "0.weight", 0))?;
    assert_eq!(contents(&joined), [(None, expected.concat())]);
    let renamed = LoadOptions::new().rename("0", "0.weight");
    assert_says(loaded(&weights, &[[3, 32]], renamed.clone()), &["the file has Q4_0 (2, 32), and the module (3, 32)"]);

    let mut shapes_only = vec![Linear::new(Dyn(32), Dyn(2), &mut Rng::new(0), &Meta).without_bias()];
    weights.load_into_with(&mut shapes_only, renamed.ignore_unexpected("1"))?;
    assert_eq!(shapes_only[0].weight.quantized().map(|weights| weights.scheme()), Some(Scheme::Q4_0));
    Ok(())
}

#[test]
fn a_type_without_a_scheme_is_converted() -> Outcome {
    const TQ2_0: u32 = 35;
    let folder = tempdir()?;
    let bytes = with_data(&header(&[], &[entry("0.weight", &[256, 3], TQ2_0, 0)]), &pattern(3 * 66));
    let weights = Weights::open(put(&folder, "x", bytes))?;
    assert!(weights.scheme("0.weight").is_none() && !weights.is_quantized("0.weight"));
    let model = loaded(&weights, &[[3, 256]], LoadOptions::new().reorder_rows("*", |rows| (0..rows).rev().collect()))?;
    assert_eq!(contents(&model), [(Some(Scheme::Q2_K), weights.get_dyn("0.weight")?.flip(&[0])?.to_vec()?)]);
    Ok(())
}

#[test]
fn progress_counts_every_weight() -> Outcome {
    let folder = tempdir()?;
    let values = random(&[2, 32], 0);
    let [blocks, uniform] = [Scheme::Q8_0, Scheme::Q8].map(|scheme| DynQuantized::new(&values, scheme).unwrap());
    let writer =
        Writer::new().quantized("0.weight", &blocks).quantized("1.weight", &uniform).tensor("2.weight", &values);
    let (sender, seen) = mpsc::channel();
    let options = LoadOptions::new().quantize(|_, _| Some(Scheme::Q4_0.into()));
    let options = options.on_progress(move |done, total| sender.send((done, total)).unwrap());
    loaded(&saved(&writer, folder.path(), "x")?, &[[2, 32]; 3], options)?;
    assert!(seen.iter().eq([0, 68, 68 + 72, 68 + 72 + 256].map(|done| (done, 396))));
    Ok(())
}

#[test]
fn a_checkpoint_holds_or_recognises_blocks() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("run");
    let floats = |seed| Vec::from_iter((0..2).map(|_| Linear::new(Dyn(32), Dyn(3), &mut Rng::new(seed), &Cpu)));
    let quantized = |seed| -> Result<Layers> {
        let mut model = floats(seed);
        model.quantize_with(&|name| Some(if name == "0.weight" { Scheme::Q4_0 } else { Scheme::BF16 })).map(|()| model)
    };
    let (model, mut fresh, mut optimizer) = (quantized(0)?, floats(1), AdamW::new(0.1));
    CheckpointWriter::new(&model, &optimizer)?.save(&path)?;
    Checkpoint::open(&path)?.restore(&mut fresh, &mut optimizer)?;
    assert_eq!(contents(&fresh), contents(&model));

    CheckpointWriter::trainable(&model, &optimizer)?.save(&path)?;
    Checkpoint::open(&path)?.restore(&mut fresh, &mut optimizer)?;
    assert_says(
        Checkpoint::open(&path)?.restore(&mut quantized(1)?, &mut optimizer),
        &["`0.weight` was `Q4_0 (3, 32)"],
    );
    Ok(())
}
