use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::{ImageClassifier, ImageEmbedder, Labels, Picture, Pretrained, Repository};

fn picture_and_answers(model: &str) -> Result<([Picture; 1], Weights)> {
    let folder = reference("published_vision");
    Ok((
        [Picture::open(folder.join("picture.png"))?],
        Weights::open(folder.join(model).join("answers/tensors.safetensors"))?,
    ))
}

#[test]
fn classifiers_match() -> Result<()> {
    for model in
        ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "microsoft/resnet-50", "google/vit-base-patch16-224"]
    {
        let ((picture, answers), classifier) = (picture_and_answers(model)?, ImageClassifier::open(model, &Cpu)?);
        let pixels = classifier.processor.batch(&picture, &Cpu)?;
        assert_near(model, pixels.as_dyn(), &answers.get_dyn("pixels")?, 1e-6);
        assert_near(model, classifier.model.logits(&pixels)?.as_dyn(), &answers.get_dyn("output")?, 1e-4);
        assert_eq!(classifier.model.labels.names()[0], "tench, Tinca tinca");
    }
    Ok(())
}

#[test]
fn dinov2_matches() -> Result<()> {
    let model = "facebook/dinov2-small";
    let (picture, answers) = picture_and_answers(model)?;
    assert_near(model, ImageEmbedder::open(model, &Cpu)?.embed(&picture)?.as_dyn(), &answers.get_dyn("output")?, 1e-4);
    Ok(())
}

#[test]
fn a_new_head_keeps_timms_encoder() -> Result<()> {
    let (repository, labels) = (Repository::open("timm/resnet18.a1_in1k")?, Labels::any_of(["a", "b", "c"]));
    let classifier = ImageClassifier::with_new_head(&repository, labels, &mut Rng::new(0), &Cpu)?;
    let picture = [Picture::from_rgb(2, 1, vec![255, 0, 0, 0, 90, 255])?];
    let embedding = classifier.model.encoder().embed(&classifier.processor.batch(&picture, &Cpu)?)?;
    assert_close!(embedding, ImageEmbedder::load(&repository, &Cpu)?.embed(&picture)?);
    assert_eq!(classifier.classify(&picture[0])?.len(), 3);
    Ok(())
}
