//! T5 and Whisper.

use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::axes::{Batch, Mel, Padding, Seq, Spectrograms, Time, Token, Tokens, Vocab};
use dimwise_models::{Config, Decoding, Generation, Pretrained, T5, Whisper};
use serde_json::{Value, json};
use std::{fs, path::Path, path::PathBuf};

type Logits = Tensor<Float, (Batch, Seq, Vocab)>;
type Source = Tensor<Idx<Vocab>, (Batch, Token)>;

struct Case {
    name: String,
    folder: PathBuf,
    answers: Weights,
}

impl Case {
    fn open(folder: PathBuf) -> Case {
        let answers = Weights::open(folder.join("answers/tensors.safetensors")).unwrap();
        Case { name: folder.display().to_string(), folder, answers }
    }

    fn named(name: &str) -> Case {
        Case::open(reference("seq2seq").join(name))
    }

    fn all(family: &str) -> impl Iterator<Item = Case> {
        fs::read_dir(reference("seq2seq").join(family)).unwrap().map(|entry| Case::open(entry.unwrap().path()))
    }

    fn tokens(&self, key: &str) -> Tokens {
        self.answers.get::<Int, _, _>(key, (Batch, Seq), &Cpu).unwrap().pointing_into(Vocab)
    }

    fn source(&self) -> (Source, Padding<Token>) {
        let [ids, mask] = ["input_ids", "attention_mask"].map(|key| self.tokens(key).with_axis(Seq, Token));
        (ids, Hide::padding(&mask, 0))
    }

    fn spectrograms(&self) -> Spectrograms {
        self.answers.get("input_features", (Batch, Mel, Time), &Cpu).unwrap()
    }

    fn labels(&self) -> (Tokens, Padding<Seq>) {
        (self.tokens("labels"), Hide::padding(&self.tokens("labels"), -100))
    }

    fn assert_answer(&self, key: &str, ours: &DynTensor) {
        assert_near(&format!("{}: {key}", self.name), ours, &self.answers.get_dyn(key).unwrap(), 1e-4);
    }

    /// The logits in one pass and in pieces, and the tokens of each search.
    fn assert_decodes(&self, logits: Logits, decoding: impl Decoding<Cpu> + Clone, start: u32) -> Result<()> {
        self.assert_answer("logits", logits.as_dyn());
        let (mut stepped, rows) = (decoding.clone(), Idx::from_vec(vec![2, 0, 2, 1], (Batch(4),), &Cpu)?);
        let _ = stepped.next_logits(&self.tokens("tokens").narrow(Seq, 0, 20))?;
        stepped.select_rows(&rows)?;
        let next = stepped.next_logits(&self.tokens("tokens").index_select(Batch, &rows)?.narrow(Seq, 20, 2))?;
        assert_near(&self.name, next.as_dyn(), logits.index_select(Batch, &rows)?.select(Seq, 21).as_dyn(), 1e-4);

        for num_beams in [1, 3] {
            let settings = Generation { max_new_tokens: Some(12), eos_token_ids: vec![1], ..Generation::default() };
            let settings = Generation { num_beams, no_repeat_ngram_size: 2, ..settings };
            let ours =
                settings.search(&mut decoding.clone(), &Idx::full((Batch(3), Seq(1)), start.into(), &Cpu), None)?;
            for (ours, theirs) in ours.iter().zip(self.tokens(&format!("beams{num_beams}")).unbind(Batch)) {
                let theirs = theirs.to_vec::<u32>()?;
                let unpadded = theirs.split_inclusive(|&token| token == 1).next().unwrap();
                assert_eq!(ours.tokens, unpadded, "{}, {num_beams} beams", self.name);
            }
        }
        Ok(())
    }

    /// The loss, and the gradient of every parameter under transformers' name.
    fn assert_learns(&self, model: &dyn Module, loss: Tensor<Float, ()>) -> Result<()> {
        self.assert_answer("loss", loss.as_dyn());
        let gradients = loss.backward()?;
        for (name, param) in model.parameters() {
            self.assert_answer(&format!("gradient.{name}"), &gradients.get_dyn(param.value()).unwrap());
        }
        Ok(())
    }

    /// A copy of the model whose config has these settings too.
    fn edited(&self, settings: &Value) -> tempfile::TempDir {
        let copy = tempfile::tempdir().unwrap();
        fs::copy(self.folder.join("model.safetensors"), copy.path().join("model.safetensors")).unwrap();
        fs::write(copy.path().join("config.json"), self.config(settings)).unwrap();
        copy
    }

    fn config(&self, settings: &Value) -> String {
        let mut config: Value = serde_json::from_slice(&fs::read(self.folder.join("config.json")).unwrap()).unwrap();
        config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        config.to_string()
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("nothing is refused for {cause}")).to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn t5_matches_transformers() -> Result<()> {
    for case in Case::all("t5") {
        let (mut model, (source, padding)) = (T5::open(&case.folder, &Cpu)?, case.source());
        let logits = model.logits(&source, Some(&padding), &case.tokens("tokens"))?;
        case.assert_decodes(logits, model.decoding(&source, Some(&padding))?, model.start_token())?;

        model.set_dtype(F32);
        model.unfreeze();
        let (labels, label_padding) = case.labels();
        case.assert_learns(&model, model.loss(&source, Some(&padding), &labels, Some(&label_padding))?)?;
    }
    Ok(())
}

#[test]
fn whisper_matches_transformers() -> Result<()> {
    for case in Case::all("whisper") {
        let (mut model, sound) = (Whisper::open(&case.folder, &Cpu)?, case.spectrograms());
        case.assert_decodes(
            model.logits(&sound, &case.tokens("tokens"))?,
            model.decoding(&sound)?,
            model.start_token(),
        )?;

        model.set_dtype(F32);
        model.unfreeze();
        let (labels, padding) = case.labels();
        case.assert_learns(&model, model.loss(&sound, &labels, Some(&padding))?)?;
    }
    Ok(())
}

#[test]
fn seq2seq_weights_keep_their_precision_and_may_be_f64() -> Result<()> {
    let (text, speech) = (Case::named("t5/buckets"), Case::named("whisper/untied"));
    let (t5, whisper) = (T5::open(&text.folder, &Cpu)?, Whisper::open(&speech.folder, &Cpu)?);
    assert!(t5.parameters().iter().chain(&whisper.parameters()).all(|(_, param)| param.value().dtype() == BF16));
    let (source, padding) = text.source();
    text.assert_answer("logits", t5.with_dtype(F64).logits(&source, Some(&padding), &text.tokens("tokens"))?.as_dyn());
    let logits = whisper.with_dtype(F64).logits(&speech.spectrograms(), &speech.tokens("tokens"))?;
    speech.assert_answer("logits", logits.as_dyn());
    Ok(())
}

#[test]
fn each_kind_of_seq2seq_noise_applies_in_training_alone() -> Result<()> {
    let case = Case::named("whisper/plain");
    let (sound, tokens) = (case.spectrograms(), case.tokens("tokens"));
    let chances = ["dropout", "attention_dropout", "activation_dropout", "encoder_layerdrop", "decoder_layerdrop"];
    let steps = json!({"apply_spec_augment": true, "mask_time_length": 2});
    let mels =
        json!({"apply_spec_augment": true, "mask_time_prob": 0, "mask_feature_prob": 0.5, "mask_feature_length": 2});
    for settings in chances.map(|key| json!({key: 0.95})).into_iter().chain([steps, mels, json!({})]) {
        let mut model = Whisper::open(case.edited(&settings).path(), &Cpu)?;
        let plain = model.logits(&sound, &tokens)?;
        case.assert_answer("logits", plain.as_dyn());
        model.train();
        assert_eq!(model.logits(&sound, &tokens)?.equal(&plain).item::<bool>()?, settings == json!({}), "{settings}");
    }

    let case = Case::named("t5/plain");
    for (rate, is_steady) in [(0.0, true), (0.1, false)] {
        let config = Config::parse("config.json", &case.config(&json!({"dropout_rate": rate})))?;
        let model = T5::new(&config, &mut Rng::new(0), &Cpu)?;
        let logits = || model.logits(&case.source().0, None, &tokens);
        assert_eq!(logits()?.equal(&logits()?).item::<bool>()?, is_steady);
    }
    Ok(())
}

#[test]
fn a_seq2seq_setting_that_cannot_be_honoured_is_refused_by_name() {
    let assert_all = |case: &str, own: Value, open: fn(&Path) -> Result<()>| {
        let shared =
            json!({"model_type": "umt5", "quantization_config": {}, "is_causal": false, "is_encoder_decoder": false});
        for (key, value) in [shared, own].iter().flat_map(|settings| settings.as_object().unwrap()) {
            assert_refused(
                open(Case::named(case).edited(&json!({key: value})).path()),
                &format!("config.json: {key} "),
            );
        }
    };
    let t5 = json!({
        "num_layers": 1_000_000, "num_decoder_layers": 1, "d_model": 0, "feed_forward_proj": "twice-gelu",
        "dense_act_fn": "prelu", "relative_attention_num_buckets": 256, "dropout_rate": 1.5, "layer_norm_epsilon": -1,
    });
    assert_all("t5/plain", t5, |folder| T5::open(folder, &Cpu).map(drop));
    let whisper = json!({
        "encoder_layers": 1_000_000, "decoder_layers": 2, "decoder_attention_heads": 5, "activation_function": null,
        "pad_token_id": 24, "encoder_layerdrop": -0.1, "mask_time_length": 19, "decoder_start_token_id": -1,
    });
    assert_all("whisper/noisy", whisper, |folder| Whisper::open(folder, &Cpu).map(drop));
}

#[test]
fn bad_seq2seq_input_is_an_error_and_leaves_a_decoding_as_it_was() -> Result<()> {
    let (text, speech) = (Case::named("t5/plain"), Case::named("whisper/plain"));
    let (t5, whisper) = (T5::open(&text.folder, &Cpu)?, Whisper::open(&speech.folder, &Cpu)?);
    let ((source, padding), sound, tokens) = (text.source(), speech.spectrograms(), speech.tokens("tokens"));
    assert_refused(t5.encode(&source.narrow(Token, 0, 5), Some(&padding)), "but its padding is");
    assert_refused(t5.encode(&source.narrow(Token, 0, 0), None), "the source has no tokens");
    assert_refused(whisper.encode(&sound.narrow(Time, 0, 16)), "Whisper hears");
    assert_refused(whisper.loss(&sound, &tokens, Some(&Hide(speech.labels().1.0.flip(Seq)))), "on the right only");

    let mut decoding = whisper.decoding(&sound)?;
    let _ = decoding.next_logits(&tokens.narrow(Seq, 0, 35))?;
    assert_refused(decoding.next_logits(&tokens), "71 tokens, but max_target_positions is 40");
    assert_refused(decoding.next_logits(&tokens.narrow(Batch, 0, 2)), "the encoder's batch has 3 rows");
    assert_refused(decoding.next_logits(&tokens.narrow(Seq, 0, 0)), "no tokens");
    assert_refused(decoding.next_logits(&Idx::full((Batch(3), Seq(1)), 24, &Cpu)), "24");
    assert!(decoding.select_rows(&Idx::full((Batch(1),), 3, &Cpu)).is_err());
    let last = decoding.next_logits(&tokens.narrow(Seq, 35, 1))?;
    assert_near("the last step", last.as_dyn(), whisper.logits(&sound, &tokens)?.select(Seq, 35).as_dyn(), 1e-4);
    Ok(())
}
