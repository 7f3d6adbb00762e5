use super::modules::Model;
use dimwise::io::{LoadOptions, Weights, Writer};
use dimwise::{DType, Result, nn::Linear, prelude::*};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/io/stored/quantized.safetensors");

fn with_saved<T>(writer: Writer, body: impl FnOnce(Weights) -> Result<T>) -> Result<T> {
    let folder = tempfile::tempdir().unwrap();
    writer.save_safetensors(folder.path().join("model.safetensors"))?;
    body(Weights::open(&folder)?)
}

fn layers(inputs: usize) -> [Linear<Dyn, Dyn>; 2] {
    [0, 1].map(|seed| Linear::new(Dyn(inputs), Dyn(2), &mut Rng::new(seed), &Cpu).without_bias())
}

#[test]
fn a_saved_model_comes_back_quantized() -> Result<()> {
    let (mut model, mut float, mut otherwise) = (Model::new(0), Model::new(1), Model::new(2));
    model.quantize_with(&|name| Some(if name == "tokens.weight" { Scheme::Q8 } else { Scheme::Q4 }))?;
    otherwise.quantize(Scheme::Q8)?;
    with_saved(Writer::new().module_under("net", &model), |weights| {
        for fresh in [&mut float, &mut otherwise] {
            weights.load_into_with(fresh, LoadOptions::new().prefix("net"))?;
            assert_eq!((fresh.answer()?, fresh.summary()), (model.answer()?, model.summary()));
        }
        Ok(())
    })
}

#[test]
fn a_file_of_version_1_opens() -> Result<()> {
    let mut layers = layers(3);
    Weights::open(VERSION_1)?.load_into(&mut layers)?;
    let [four, eight] = layers.map(|layer| layer.weight.quantized().unwrap().dequantize().to_vec::<f32>());
    assert_eq!(four?, [-0.5, 7.0, 2.0, -2.0, 0.0, -60.0]);
    assert_eq!(eight?, [-63.5, 0.0, 63.5, 0.25, -0.25, 18.0]);
    Ok(())
}

#[test]
fn a_skipped_weight_stays_as_it_was() -> Result<()> {
    let mut layers = layers(3);
    Weights::open(VERSION_1)?.load_into_with(&mut layers, LoadOptions::new().skip("0.weight"))?;
    assert_eq!(layers.map(|layer| layer.weight.quantized().is_some()), [false, true]);
    Ok(())
}

#[test]
fn bad_files_are_refused_and_change_nothing() -> Result<()> {
    let good = Weights::open(VERSION_1)?;
    let without = |left_out: &str| -> Result<Writer> {
        let entries = good.metadata().iter().filter(|(key, _)| *key != left_out);
        let writer = entries.fold(Writer::new(), |writer, (key, value)| writer.metadata(key, value));
        let mut names = good.names().filter(|name| *name != left_out);
        names.try_fold(writer, |writer, name| Ok(writer.tensor(name, &good.get_dyn(name)?)))
    };
    let entry = |key: &str, value: &str| Ok(without("")?.metadata(format!("dimwise.quantized.{key}"), value));
    let part = |key: &str, change: fn(DynTensor) -> Result<DynTensor>| {
        Ok(without(key)?.tensor(key, &change(good.get_dyn(key)?)?))
    };
    let cases = [
        (entry("version", "3"), "Upgrade dimwise"),
        (Ok(Writer::new().metadata("dimwise.quantized.version", 3)), "Upgrade dimwise"),
        (entry("version", "one"), "not a format version"),
        (without("dimwise.quantized.version"), "no `dimwise.quantized.version`"),
        (entry("scheme.0.weight", "3-bit affine per channel"), "not a quantization scheme"),
        (entry("scheme.0.weight", "4-bit affine per block of 0"), "at least one weight"),
        (entry("scheme.0.weight", "4-bit symmetric per block of 2"), "has no zero points"),
        (entry("scheme.0.weight", "8-bit affine per block of 2"), "must be u8 (2, 3), but they are u8 (2, 2)"),
        (entry("shape.0.weight", "[2, -3]"), "not a list of sizes"),
        (entry("shape.0.weight", "[2, 4]"), "the file has (2, 4), and the module (2, 3)"),
        (entry("shape.0.weight", "[4294967296, 4294967296]"), "4294967296"),
        (without("0.weight.zero_points"), "needs zero points"),
        (without("1.weight.scales"), "no tensor `1.weight.scales`"),
        (part("1.weight.scales", |scales| scales.div(0.0)), "must be finite"),
        (part("1.weight.scales", |scales| scales.to_dtype(F16)), "must be f32"),
        (part("0.weight.zero_points", |zero_points| zero_points.add(1)), "at most 15, but there is 16"),
        (without("").map(|writer| writer.tensor("0.weight", &tensor![1.0])), "`0.weight` is unexpected"),
    ];
    for (writer, expected) in cases {
        let mut layers = layers(3);
        let message = with_saved(writer?, |weights| weights.load_into(&mut layers)).expect_err(expected).to_string();
        assert!(message.contains(expected) && message.contains("model.safetensors"), "{message}");
        assert_eq!(layers.parameters().len(), 2);
    }
    Ok(())
}

#[test]
fn version_2_is_written_only_for_blocks() -> Result<()> {
    let cases = [([Scheme::Q4, Scheme::Q8], "1"), ([Scheme::Q4_0, Scheme::Q8], "2"), ([Scheme::Q8, Scheme::F16], "2")];
    for (schemes, version) in cases {
        let (mut model, mut fresh) = (layers(32), layers(32));
        model.quantize_with(&|name| Some(schemes[usize::from(name == "1.weight")]))?;
        with_saved(Writer::new().module(&model), |weights| {
            assert_eq!(weights.metadata()["dimwise.quantized.version"], version);
            assert_eq!(["0.weight", "1.weight"].map(|name| weights.scheme(name)), schemes.map(Some));
            weights.load_into(&mut fresh)
        })?;
        let values = |layer: Linear<Dyn, Dyn>| layer.weight.quantized().unwrap().dequantize().to_vec::<f32>().unwrap();
        assert_eq!(fresh.map(values), model.map(values));
    }
    Ok(())
}

#[test]
fn blocks_must_fit_their_description() -> Result<()> {
    let cases = [
        ("[2, 32]", DType::U8, 17, "must be u8 (2, 18), but they are u8 (2, 17)"),
        ("[2, 32]", DType::I32, 18, "but they are i32 (2, 18)"),
        ("[2, 31]", DType::U8, 18, "whole blocks of 32"),
        ("[2, 0]", DType::U8, 0, "at least one weight"),
        ("[4294967296, 4294967296]", DType::U8, 18, "more elements than can be addressed"),
    ];
    for (shape, dtype, row_bytes, expected) in cases {
        let entries = [("version", "2"), ("scheme.0.weight", "Q4_0"), ("shape.0.weight", shape)];
        let writer = Writer::new().tensor("0.weight.blocks", &DynTensor::zeros(&[2, row_bytes], dtype, &Cpu)?);
        let writer =
            entries.iter().fold(writer, |it, (key, value)| it.metadata(format!("dimwise.quantized.{key}"), value));
        let message = with_saved(writer, |weights| weights.load_into(&mut layers(32))).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}

#[test]
fn a_quantized_module_refuses_float_weights() -> Result<()> {
    let mut model = layers(3);
    let writer = Writer::new().module(&model);
    model.quantize(Scheme::Q8)?;
    let message = with_saved(writer, |weights| weights.load_into(&mut model)).unwrap_err().to_string();
    assert!(message.contains("`0.weight` does not fit: the module has it quantized"), "{message}");
    Ok(())
}

#[test]
fn copies_are_told_from_tensors_that_differ_only_at_their_end() -> Result<()> {
    let (folder, mut values) = (tempfile::tempdir().unwrap(), vec![1.0_f32; 300_000]);
    let table = DynTensor::from_slice(&values, &[1000, 300], &Cpu)?;
    values[299_999] = 2.0;
    let writer = Writer::new().tensor("table", &table).tensor("copy", &table).tensor("half", &table.to_dtype(F16)?);
    let writer = writer.tensor("last", &DynTensor::from_slice(&values, &[1000, 300], &Cpu)?);
    writer.tensor("flat", &table.reshape(&[-1])?).save_safetensors(folder.path().join("model.safetensors"))?;
    let weights = Weights::open(&folder)?;
    for (name, is_equal) in [("copy", true), ("half", true), ("last", false), ("flat", false)] {
        assert_eq!(weights.are_equal("table", name)?, is_equal, "{name}");
    }
    assert!(weights.are_equal("table", "absent").is_err());
    Ok(())
}
