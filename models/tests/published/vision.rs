use crate::support::{assert_near, reference};
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::{ImageClassifier, ImageEmbedder, Picture, Pretrained};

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
