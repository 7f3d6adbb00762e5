use crate::encoding::{Case, assert_fails, assert_ranked, assert_refused, edited, json};
use crate::support::reference;
use dimwise::{Result, io::Writer, optim::AdamW, prelude::*};
use dimwise_models::{axes::*, *};
use serde_json::json;
use std::{fs, path::PathBuf};

fn folder(name: &str) -> PathBuf {
    reference("vision").join(name)
}

fn pictures(case: &Case, name: &str) -> Result<Pictures> {
    case.answers.get(name, (Batch, Colour, Height, Width), &Cpu)
}

fn picture(name: &str) -> Result<Picture> {
    Picture::open(folder("pictures").join(name))
}

#[test]
fn classifiers_match_at_any_size_with_their_gradients() -> Result<()> {
    for case in Case::all(folder("classifiers"), 10) {
        let mut model = VisionClassifier::open(&case.folder, &Cpu)?;
        if case.answers.contains("others") {
            case.assert("other_logits", &model.logits(&pictures(&case, "others")?)?);
        }
        model.unfreeze();
        let logits = model.logits(&pictures(&case, "pictures")?)?;
        case.assert("logits", &logits);
        case.assert_gradients(&model, &logits)?;
    }
    Ok(())
}

#[test]
fn half_weights_stay_half() -> Result<()> {
    for case in Case::all(folder("halves"), 4) {
        let model = VisionClassifier::open(&case.folder, &Cpu)?;
        assert!(model.parameters().iter().all(|(_, parameter)| parameter.value().dtype() == dimwise::DType::BF16));
        case.assert("logits", &model.logits(&pictures(&case, "pictures")?)?);
    }
    Ok(())
}

#[test]
fn encoders_match() -> Result<()> {
    for case in Case::all(folder("encoders"), 4) {
        let (model, pictures) = (VisionEncoder::open(&case.folder, &Cpu)?, pictures(&case, "pictures")?);
        let mut pooled = model.embed(&pictures)?;
        assert_eq!(pooled.axis(Feature), model.width());
        match model {
            VisionEncoder::ResNet(_) => {
                case.assert("features", &ResNet::open(&case.folder, &Cpu)?.features(&pictures)?)
            }
            VisionEncoder::Dinov2(_) => {
                case.assert("features", &Dinov2::open(&case.folder, &Cpu)?.features(&pictures)?)
            }
            VisionEncoder::Clip(_) => {
                case.assert("features", &ClipVision::open(&case.folder, &Cpu)?.features(&pictures)?)
            }
            _ => {
                let model = Vit::open(&case.folder, &Cpu)?;
                case.assert("features", &model.features(&pictures)?);
                pooled = model.pool(&model.features(&pictures)?)?;
            }
        }
        case.assert("pooled", &pooled);
    }
    Ok(())
}

#[test]
fn clip_matches_with_either_end_token() -> Result<()> {
    for case in Case::all(folder("clip"), 2) {
        let (model, pictures) = (Clip::open(&case.folder, &Cpu)?, pictures(&case, "pictures")?);
        let texts = model.embed_texts(&case.answers.get("tokens", (Batch, Seq), &Cpu)?)?;
        case.assert("texts", &texts);
        case.assert("logits", &model.logits(&model.embed_pictures(&pictures)?, &texts));
        case.assert("images", &VisionEncoder::open(&case.folder, &Cpu)?.embed(&pictures)?);
    }
    let model = Clip::open(folder("clip/new"), &Cpu)?;
    assert_fails(model.embed_texts(&Idx::<Vocab>::full((Batch(1), Seq(3)), 7, &Cpu)), "eos_token_id");
    assert_fails(model.embed_texts(&Idx::<Vocab>::full((Batch(1), Seq(17)), 40, &Cpu)), "17 tokens");
    Ok(())
}

#[test]
fn processors_give_pillows_pixels() -> Result<()> {
    for case in Case::all(folder("processors"), 17) {
        let processor = ImageProcessor::open(&case.folder)?;
        for name in case.answers.names() {
            case.assert(name, &processor.batch(&[picture(name)?], &Cpu)?);
        }
    }
    let turned = Picture::decode(&fs::read(folder("pictures/turned.jpeg")).unwrap())?;
    assert_eq!((turned.width(), turned.height()), (30, 47));
    Ok(())
}

#[test]
fn pipelines_match() -> Result<()> {
    for (name, file) in [("vit", "colour.png"), ("dinov2", "colour.png"), ("resnet_basic", "grey.png")] {
        let model = folder("classifiers").join(name);
        let ranked = ImageClassifier::open(&model, &Cpu)?.classify(&picture(file)?)?;
        assert_ranked(&ranked, &json(model.join("answers/ranked.json")));
    }
    let clip = ZeroShotClassifier::open(folder("clip/old"), &Cpu)?;
    let ranked = clip.classify(&picture("colour.png")?, &["a cat", "Two dogs", "x"])?;
    assert_ranked(&ranked, &json(folder("clip/old/answers/ranked.json")));
    Ok(())
}

#[test]
fn pictures_of_any_number_and_size_are_embedded_in_order() -> Result<()> {
    let unscaled = edited(&folder("classifiers/dinov2"), "preprocessor_config.json", &json!({ "do_resize": false }));
    let mut embedder = ImageEmbedder::open(&unscaled, &Cpu)?;
    embedder.batch_size = 2.try_into().unwrap();
    let all = ["colour.png", "grey.png", "palette.png", "turned.png"].map(|name| picture(name).unwrap());
    let alone = all.chunks(1).map(|one| embedder.embed(one)).collect::<Result<Vec<_>>>()?;
    assert_close!(embedder.embed(&all)?, cat(&alone, Batch));
    assert_eq!(embedder.embed(&[])?.shape(), [0, 12]);
    assert_fails(embedder.processor.batch(&all, &Cpu), "cannot share a batch");
    assert_fails(embedder.embed(&[Picture::from_rgb(3, 1, vec![0; 9])?]), "needs at least 4 by 4");
    Ok(())
}

#[test]
fn a_new_head_learns_and_is_saved_as_transformers_names_it() -> Result<()> {
    for name in ["encoders/resnet", "encoders/vit", "encoders/clip", "classifiers/dinov2_registers", "clip/new"] {
        let (rng, repository) = (&mut Rng::new(0), Repository::open(folder(name))?);
        let mut model = VisionClassifier::with_new_head(&repository, Labels::one_of(["no", "yes"]), rng, &Cpu)?;
        let pictures = Float::randn((Batch(2), Colour(3), Height(20), Width(20)), rng, &Cpu);
        let (labels, mut optimizer) = (Idx::<Label>::from_vec(vec![0, 1], (Batch(2),), &Cpu)?, AdamW::new(0.01));
        let loss = |model: &VisionClassifier| cross_entropy(&model.logits(&pictures)?, &labels, Label);
        let before = loss(&model)?.item::<f32>()?;
        for _ in 0..5 {
            let gradients = loss(&model)?.backward()?;
            optimizer.step(&mut model, &gradients)?;
        }
        assert!(loss(&model)?.item::<f32>()? < before, "{name}");

        let saved = edited(&folder(name), "config.json", &json!({ "id2label": { "0": "no", "1": "yes" } }));
        Writer::new().module(&model).save_safetensors(saved.path().join("model.safetensors"))?;
        assert_close!(loss(&VisionClassifier::open(&saved, &Cpu)?)?, loss(&model)?);
    }
    Ok(())
}

#[test]
fn each_dropout_applies_only_in_training() -> Result<()> {
    let pictures = Float::randn((Batch(8), Colour(3), Height(20), Width(20)), &mut Rng::new(0), &Cpu);
    let attention = "attention_probs_dropout_prob";
    let usual = [("vit", "hidden_dropout_prob"), ("vit", attention), ("clip", "attention_dropout")];
    for (name, key) in
        usual.into_iter().chain(["hidden_dropout_prob", attention, "drop_path_rate"].map(|it| ("dinov2", it)))
    {
        let copy = edited(&folder("encoders").join(name), "config.json", &json!({ key: 0.5 }));
        let mut model = VisionEncoder::open(&copy, &Cpu)?;
        let steady = model.embed(&pictures)?;
        assert_close!(steady, VisionEncoder::open(folder("encoders").join(name), &Cpu)?.embed(&pictures)?);
        model.train();
        assert!((model.embed(&pictures)? - steady).abs().amax_all().item::<f32>()? > 1e-3, "{key} of {name}");
    }
    Ok(())
}

#[test]
fn settings_that_are_not_implemented_are_refused_by_name() {
    let refused = |name: &str, changes| {
        assert_refused(&folder("classifiers").join(name), "config.json", changes, |it| {
            VisionClassifier::open(it, &Cpu)
        });
    };
    refused("vit", json!({ "model_type": "deit", "quantization_config": {}, "is_causal": true, "patch_size": 21 }));
    refused("vit", json!({ "num_hidden_layers": 1_000_000, "hidden_act": "prelu", "hidden_dropout_prob": 2 }));
    refused("vit", json!({ "id2label": { "1": "a" }, "num_labels": 4, "problem_type": "x", "image_size": 0 }));
    refused("dinov2", json!({ "mlp_ratio": 1e30, "num_attention_heads": 13, "pruned_heads": { "0": [1] } }));
    refused("resnet_basic", json!({ "layer_type": "x", "depths": [2, 1, 300_000], "hidden_sizes": [8, 20] }));
    assert_fails(VisionClassifier::open(folder("encoders/vit"), &Cpu), "with_new_head");

    let changes = json!({
        "image_processor_type": "DonutImageProcessor", "size": { "shortest_edge": 9, "longest_edge": 20 }, "resample": 9,
        "crop_size": 1 << 20, "do_pad": true, "use_square_size": true, "image_mean": [0.5], "image_std": 0,
    });
    assert_refused(&folder("processors/bit"), "preprocessor_config.json", changes, |it| ImageProcessor::open(it));
}

#[test]
fn timm_settings_that_are_not_implemented_are_refused_by_name() {
    let base = json!({ "model_type": "timm_wrapper", "architecture": "resnet18", "num_classes": 2 });
    let timm = edited(&folder("encoders/resnet"), "config.json", &base);
    let changes = json!({
        "architecture": "resnet18d", "global_pool": "max", "model_args": { "act_layer": "silu" }, "label_names": ["a"],
        "problem_type": "regression", "quantization_config": {},
    });
    assert_refused(timm.path(), "config.json", changes, |it| VisionClassifier::open(it, &Cpu));
    let changes = json!({ "input_size": [3, 8, 9], "crop_pct": 1.5, "crop_mode": "border", "interpolation": "random" });
    for (key, value) in changes.as_object().unwrap() {
        let mut settings = json!({ "input_size": [3, 8, 8] });
        settings[key] = value.clone();
        assert_fails(
            ImageProcessor::open(edited(timm.path(), "config.json", &json!({ "pretrained_cfg": settings })).path()),
            key,
        );
    }
}

#[test]
fn bad_pictures_are_errors() -> Result<()> {
    let (processor, whole) = (ImageProcessor::open(folder("processors/clip_defaults"))?, folder("pictures/colour.png"));
    assert_fails(Picture::open(folder("clip/new/config.json")), "config.json as JPEG or PNG");
    assert_fails(Picture::decode(&fs::read(whole).unwrap()[..200]), "JPEG or PNG");
    assert_fails(Picture::from_rgb(2, 2, vec![0; 13]), "13 values");
    assert_fails(processor.batch(&[Picture::from_rgb(0, 2, Vec::new())?], &Cpu), "no pixels");
    assert_fails(processor.batch(&[Picture::from_rgb(1, 9000, vec![0; 27_000])?], &Cpu), "would scale to");
    let grey = Float::zeros((Batch(1), Colour(1), Height(8), Width(8)), &Cpu);
    assert_fails(ResNet::open(folder("classifiers/resnet_early"), &Cpu)?.embed(&grey), "1 colours");
    Ok(())
}

#[test]
fn labels_are_renamed_from_a_file_as_an_editor_saves_it() -> Result<()> {
    let (file, mut labels) = (tempfile::NamedTempFile::new().unwrap(), Labels::one_of(["a", "b"]));
    fs::write(&file, "\u{feff}cat\r\ndog\r\n").unwrap();
    labels.rename_from(&file)?;
    fs::write(&file, "cat").unwrap();
    assert_fails(labels.rename_from(&file), "has 1 lines, but the model has 2 classes");
    assert_eq!(labels.names(), ["cat", "dog"]);
    Ok(())
}
