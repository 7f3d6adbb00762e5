//! Adapters, from PEFT and to it.

use crate::support::{assert_near, python, reference};
use dimwise::io::{Weights, Writer};
use dimwise::{Result, nn::LoraOptions, optim::AdamW, prelude::*};
use dimwise_models::{axes::*, *};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A model that answers the inputs of `adapters.py`.
trait Subject: Adaptable + Pretrained<Cpu> {
    fn answer(&self, inputs: &Weights) -> Result<DynTensor>;
}

macro_rules! subjects {
    ($($Model:ty: |$model:ident, $inputs:ident| $logits:expr;)*) => {$(
        impl Subject for $Model {
            fn answer(&self, $inputs: &Weights) -> Result<DynTensor> {
                let $model = self;
                Ok($logits?.into_dyn())
            }
        }
    )*};
}

subjects! {
    LanguageModel: |model, inputs| model.logits(&inputs.get("input_ids", (Batch, Seq), &Cpu)?, None);
    BertClassifier: |model, inputs| model.logits(&source(inputs)?);
    BertTagger: |model, inputs| model.logits(&source(inputs)?);
    VisionClassifier: |model, inputs| model.logits(&inputs.get("pixel_values", (Batch, Colour, Height, Width), &Cpu)?);
    T5: |model, inputs| model.logits(&source(inputs)?, None, &written(inputs)?);
    Whisper: |model, inputs| model.logits(&inputs.get("input_features", (Batch, Mel, Time), &Cpu)?, &written(inputs)?);
}

fn source(inputs: &Weights) -> Result<Tensor<Idx<Vocab>, (Batch, Token)>> {
    inputs.get("input_ids", (Batch, Token), &Cpu)
}

fn written(inputs: &Weights) -> Result<Tokens> {
    inputs.get("decoder_input_ids", (Batch, Seq), &Cpu)
}

fn base_of(case: &str) -> PathBuf {
    reference("adapters").join(case.split('.').next().unwrap())
}

fn answers(folder: &Path) -> Result<Weights> {
    Weights::open(folder.join("answers"))
}

/// Adapters of ours for PEFT to read, with the logits that it must give.
struct Outbox {
    folder: TempDir,
    expected: Vec<(String, DynTensor)>,
}

impl Outbox {
    /// Holds PEFT's adapter to its logits and gradient, and then sends it back.
    fn return_to_peft<M: Subject>(&mut self, case: &str) -> Result<()> {
        let (adapter, mut model) = (reference("adapters").join(case), M::open(base_of(case), &Cpu)?);
        model.load_adapter(&adapter)?;
        let (logits, theirs) = (model.answer(&answers(&base_of(case))?)?, answers(&adapter)?);
        assert_near(case, &logits, &theirs.get_dyn("logits")?, 1e-4);
        let norm = logits.square()?.mean_all()?.backward()?.clip_norm(1.0)?;
        assert_near(case, &norm, &theirs.get_dyn("gradient_norm")?, 1e-3);
        self.send(case, model)
    }

    /// One adapter of PEFT's, and one of ours on every layer.
    fn exchange<M: Subject>(&mut self, family: &str) -> Result<()> {
        self.return_to_peft::<M>(&format!("{family}.default"))?;
        let mut model = M::open(base_of(family), &Cpu)?;
        model.add_adapter(&["all-linear"], LoraOptions::new(3).alpha(4.5), &mut Rng::new(0))?;
        self.send(&format!("{family}.ours"), model)
    }

    /// Trains for a step, so that whatever is trained but not saved shows.
    fn send<M: Subject>(&mut self, case: &str, mut model: M) -> Result<()> {
        let (base, path) = (base_of(case), self.folder.path().join(case));
        let inputs = answers(&base)?;
        let before = model.answer(&inputs)?;
        AdamW::new(0.05).step(&mut model, &before.square()?.mean_all()?.backward()?)?;
        let logits = model.answer(&inputs)?;
        assert!(logits.sub(&before)?.abs()?.amax_all()?.item::<f32>()? > 0.01, "{case} did not train");
        model.save_adapter(&path, base.to_str().unwrap())?;
        fs::copy(inputs.path(), path.join("inputs.safetensors")).unwrap();

        let mut again = M::open(&base, &Cpu)?;
        again.load_adapter(&path)?;
        again.merge_lora()?;
        assert_near(case, &again.answer(&inputs)?, &logits, 1e-4);
        self.expected.push((case.to_owned(), logits));
        Ok(())
    }
}

#[test]
fn adapters_go_both_ways_with_the_same_logits() -> Result<()> {
    let mut outbox = Outbox { folder: TempDir::new().unwrap(), expected: Vec::new() };
    let of_llama =
        "all_linear regex excluded patterns blocks block own_biases all_biases whole head pickled unsorted shorthand";
    let others = ["gpt2.all_linear", "gpt2.whole"];
    for case in of_llama.split(' ').map(|case| format!("llama.{case}")).chain(others.map(str::to_owned)) {
        outbox.return_to_peft::<LanguageModel>(&case)?;
    }

    for family in ["llama", "tied", "gpt2", "gemma2", "mixtral"] {
        outbox.exchange::<LanguageModel>(family)?;
    }
    ["bert", "roberta", "distilbert"].into_iter().try_for_each(|family| outbox.exchange::<BertClassifier>(family))?;
    ["vit", "dinov2"].into_iter().try_for_each(|family| outbox.exchange::<VisionClassifier>(family))?;
    outbox.exchange::<BertTagger>("tagger")?;
    outbox.exchange::<T5>("t5")?;
    outbox.exchange::<Whisper>("whisper")?;

    let (mut mixed, rng) = (LanguageModel::open(base_of("llama"), &Cpu)?, &mut Rng::new(0));
    mixed.add_adapter(&["0.self_attn.q_proj"], LoraOptions::new(3).rank_stabilized(), rng)?;
    mixed.add_adapter(&["up_proj"], LoraOptions::new(2), rng)?;
    outbox.send("llama.mixed", mixed)?;

    python("peft_reads", outbox.folder.path());
    for (case, logits) in &outbox.expected {
        assert_near(case, logits, &answers(&outbox.folder.path().join(case))?.get_dyn("logits")?, 1e-4);
    }
    Ok(())
}

/// The error of loading `adapter`, which must leave the model as it was.
fn refusal(base: &str, adapter: &Path) -> Result<String> {
    let (mut model, inputs) = (LanguageModel::open(base_of(base), &Cpu)?, answers(&base_of(base))?);
    let before = (model.summary(), model.answer(&inputs)?.to_vec::<f32>()?);
    let error = model.load_adapter(adapter).expect_err(&adapter.display().to_string());
    assert_eq!((model.summary(), model.answer(&inputs)?.to_vec::<f32>()?), before);
    Ok(error.to_string())
}

#[test]
fn an_adapter_of_another_kind_or_model_is_refused() -> Result<()> {
    for (base, case, expected) in [
        ("llama", "llama.dora", "adapter_config.json: use_dora is true"),
        ("llama", "llama.lora_bias", "lora_bias is true"),
        ("llama", "llama.pissa", "init_lora_weights is \"pissa\""),
        ("llama", "llama.embedding", "adapters on embeddings are not implemented"),
        ("tied", "tied.head", "lm_head.lora_A.weight` is unexpected: the model has no such linear layer"),
        ("tied", "tied.whole", "an embedding that may be tied"),
        ("mixtral", "mixtral.experts", "target_parameters is ["),
        ("llama", "shallow.default", "layers.2.self_attn.q_proj.lora_A.weight` is missing"),
        ("shallow", "llama.default", "layers.2.self_attn.q_proj.lora_A.weight` is unexpected"),
        ("gpt2", "llama.default", "target_modules names none of its linear layers"),
        ("llama", "llama", "has no adapter_config.json"),
    ] {
        let error = refusal(base, &reference("adapters").join(case))?;
        assert!(error.contains(expected), "{case}: {error}");
    }
    Ok(())
}

#[test]
fn a_setting_that_is_unknown_or_contradicts_the_weights_is_refused() -> Result<()> {
    let (original, folder) = (reference("adapters").join("llama.default"), TempDir::new().unwrap());
    let [config, weights] = ["adapter_config.json", "adapter_model.safetensors"];
    fs::copy(original.join(weights), folder.path().join(weights)).unwrap();
    for (key, value, expected) in [
        ("peft_type", json!("IA3"), "peft_type is \"IA3\""),
        ("use_something_new", json!(true), "use_something_new is true"),
        ("kasa_config", json!({}), "kasa_config is {}"),
        ("layer_replication", json!([[0, 2]]), "layer_replication is"),
        ("r", json!(8), "is [4, 16], but the model and the config make it [8, 16]"),
        ("r", json!(1u64 << 40), "r is 1099511627776"),
        ("rank_pattern", json!({"q_proj": 0}), "rank_pattern.q_proj is 0"),
        ("alpha_pattern", json!(3), "alpha_pattern"),
        ("lora_alpha", json!(null), "lora_alpha cannot be read"),
        ("lora_dropout", json!(2), "lora_dropout is 2"),
        ("bias", json!("some"), "bias cannot be read"),
        ("target_modules", json!("(q"), "target_modules has a regular expression that cannot be read"),
        ("target_modules", json!(["q_proj"]), "the config gives that layer no adapter"),
        ("modules_to_save", json!(["norm"]), "model.norm.weight` is in modules_to_save, but is missing"),
        ("r", json!(4), "of the adapter is i64, and must be f32"),
    ] {
        let mut settings: Value = serde_json::from_slice(&fs::read(original.join(config)).unwrap()).unwrap();
        if settings[key] == value {
            let stored = Weights::open(original.join(weights))?;
            let whole = |writer: Writer, name| Ok(writer.tensor(name, &stored.get_dyn(name)?.to_int()?));
            stored.names().try_fold(Writer::new(), whole)?.save_safetensors(folder.path().join(weights))?;
        }
        settings[key] = value;
        fs::write(folder.path().join(config), settings.to_string()).unwrap();
        let error = refusal("llama", folder.path())?;
        assert!(error.contains(expected), "{key}: {error}");
    }
    Ok(())
}

#[test]
fn what_peft_could_not_load_is_not_saved() -> Result<()> {
    let (mut model, folder) = (LanguageModel::open(base_of("tied"), &Cpu)?, TempDir::new().unwrap());
    let refusal = |model: &LanguageModel| model.save_adapter(&folder, "base").unwrap_err().to_string();
    assert!(refusal(&model).contains("the model has no adapter"));
    let error = model.add_adapter(&["q_proj", "lm_head"], LoraOptions::new(1), &mut Rng::new(0)).unwrap_err();
    assert!(error.to_string().contains("`lm_head` names no linear layer. Their names end in `down_proj`"), "{error}");

    model.add_adapter(&["q_proj"], LoraOptions::new(1), &mut Rng::new(0))?;
    for (trained, expected) in [("embed_tokens.weight", "may be tied"), ("q_proj.weight", "q_proj` has an adapter")] {
        model.parameters_mut().into_iter().for_each(|(name, param)| param.set_trainable(name.ends_with(trained)));
        assert!(refusal(&model).contains(expected), "{}", refusal(&model));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    Ok(())
}

#[test]
fn an_adapter_loads_onto_a_half_or_quantized_base() -> Result<()> {
    let (adapter, inputs) = (reference("adapters").join("llama.all_biases"), answers(&base_of("llama"))?);
    for scheme in [None, Some(Scheme::Q8)] {
        let [mut first, mut second] =
            [(); 2].map(|()| LanguageModel::open(base_of("llama"), &Cpu).unwrap().with_dtype(BF16));
        first.quantize_with(&|_| scheme)?;
        [&mut first, &mut second].into_iter().try_for_each(|model| model.load_adapter(&adapter))?;
        second.quantize_with(&|_| scheme)?;
        assert_near("either order", &first.answer(&inputs)?, &second.answer(&inputs)?, 0.0);
        assert_near("rounded", &first.answer(&inputs)?, &answers(&adapter)?.get_dyn("logits")?, 0.05);
        let trained = first.parameters().into_iter().map(|(_, param)| param.value()).filter(|it| it.is_tracked());
        assert_eq!(trained.map(|value| value.dtype() == F32).collect::<Vec<_>>(), [true; 3 * (4 + 7)]);
    }
    Ok(())
}

#[test]
fn a_quantized_head_is_trained_saved_and_replaced_as_floats() -> Result<()> {
    let (inputs, folder) = (answers(&base_of("bert"))?, TempDir::new().unwrap());
    let [mut model, mut again] = [(); 2].map(|()| BertClassifier::open(base_of("bert"), &Cpu).unwrap());
    [&mut model, &mut again].into_iter().try_for_each(|model| model.quantize(Scheme::Q4))?;
    model.add_adapter(&["query"], LoraOptions::new(2), &mut Rng::new(0))?;
    let gradients = model.answer(&inputs)?.sum_all()?.backward()?;
    assert_eq!(gradients.len(), 4);
    AdamW::new(0.1).step(&mut model, &gradients)?;
    model.quantize(Scheme::Q4)?;
    model.save_adapter(&folder, "base")?;
    again.load_adapter(&folder)?;
    assert_near("logits", &again.answer(&inputs)?, &model.answer(&inputs)?, 1e-5);
    Ok(())
}
