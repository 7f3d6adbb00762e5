use super::modules::Model;
use dimwise::io::{LoadOptions, Weights, Writer};
use dimwise::{Result, nn::Linear, prelude::*};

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
        (entry("version", "2"), "Upgrade dimwise"),
        (Ok(Writer::new().metadata("dimwise.quantized.version", 2)), "Upgrade dimwise"),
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
fn a_quantized_module_refuses_float_weights() -> Result<()> {
    let mut model = layers(3);
    let writer = Writer::new().module(&model);
    model.quantize(Scheme::Q8)?;
    let message = with_saved(writer, |weights| weights.load_into(&mut model)).unwrap_err().to_string();
    assert!(message.contains("`0.weight` does not fit: the module has it quantized"), "{message}");
    Ok(())
}
