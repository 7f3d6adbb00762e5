use dimwise::nn::{AnyParam, Embedding, LayerNorm, Linear};
use dimwise::{Result, optim::AdamW, prelude::*};

dims! { pub Vocab, pub Hidden }

#[derive(Clone, Module)]
pub struct Model<Dev: Device = Cpu> {
    tokens: Embedding<Vocab, Hidden, Dev>,
    norm: LayerNorm<Hidden, Dev>,
    layers: Vec<Linear<Hidden, Hidden, Dev>>,
}

impl Model {
    pub fn new(seed: u64) -> Model {
        let (rng, hidden) = (&mut Rng::new(seed), Hidden(37));
        Model {
            tokens: Embedding::new(Vocab(11), hidden, rng, &Cpu),
            norm: LayerNorm::new(hidden, &Cpu),
            layers: (0..2).map(|_| Linear::new(hidden, hidden, rng, &Cpu)).collect(),
        }
    }
}

impl<Dev: Device> Model<Dev> {
    fn forward(&self) -> Result<Tensor<Float, (Dyn, Vocab), Dev>> {
        let x = self.norm.forward(&self.tokens.forward(&Int::arange(Dyn(3), &self.tokens.weight.device()))?);
        Ok(self.tokens.logits(&self.layers.iter().fold(x, |x, layer| layer.forward(&x).tanh())))
    }

    pub fn answer(&self) -> Result<Vec<f32>> {
        self.forward()?.to_vec()
    }
}

fn parameter_names(model: &Model) -> Vec<String> {
    model.parameters().into_iter().map(|(name, _)| name).collect()
}

#[test]
fn a_quantized_model_computes_with_the_rounded_weights_and_is_cloned_and_moved() -> Result<()> {
    let (mut model, mut rounded) = (Model::new(0), Model::new(0));
    model.quantize_with(&|_| Some(Scheme::Q4))?;
    rounded.tokens.weight.set(model.tokens.weight.quantized().unwrap().dequantize());
    for (layer, quantized) in rounded.layers.iter_mut().zip(&model.layers) {
        layer.weight.set(Quantized::new(&layer.weight, Scheme::Q4)?.dequantize());
        assert_eq!(quantized.weight.dims(), layer.weight.dims());
    }
    assert_close!(model.forward()?, rounded.forward()?);
    assert_eq!(model.clone().answer()?, model.answer()?);
    assert_eq!(model.to(&Cpu.to_any()).answer()?, model.answer()?);
    assert_eq!(model.to(&Meta).summary(), model.summary());
    Ok(())
}

#[test]
fn a_lazy_model_is_quantized_and_differentiated_like_an_eager_one() -> Result<()> {
    let (mut eager, mut lazy) = (Model::new(0), Model::new(0).to(&Lazy::new(Cpu)));
    eager.quantize_with(&|_| Some(Scheme::Q4))?;
    lazy.quantize_with(&|_| Some(Scheme::Q4))?;
    assert_close!(lazy.forward()?.to(&Cpu), eager.forward()?);
    let (found, expected) = (lazy.forward()?.sum_all().backward()?, eager.forward()?.sum_all().backward()?);
    assert_close!(found.get(&lazy.norm.weight).unwrap().to(&Cpu), expected.get(&eager.norm.weight).unwrap());
    Ok(())
}

#[test]
fn training_goes_through_quantized_layers_and_leaves_them_alone() -> Result<()> {
    let mut model = Model::new(0);
    model.quantize(Scheme::Q8)?;
    model.set_dtype(F64);
    model.unfreeze();
    assert_eq!(
        parameter_names(&model),
        ["tokens.weight", "norm.weight", "norm.bias", "layers.0.bias", "layers.1.bias"]
    );
    let weights = |model: &Model| model.layers[0].weight.quantized().unwrap().dequantize().to_vec::<f32>();
    let (before, gradients) = (weights(&model)?, model.forward()?.square().mean_all().backward()?);
    AdamW::new(0.1).step(&mut model, &gradients)?;
    assert_eq!(weights(&model)?, before);
    assert!(model.norm.bias.as_ref().unwrap().abs().amin_all().item::<f32>()? > 0.09);
    Ok(())
}

#[test]
fn a_weight_that_is_not_finite_is_named_and_nothing_changes() -> Result<()> {
    let mut model = Model::new(0);
    let infinite = &model.layers[1].weight / 0.0;
    model.layers[1].weight.set(infinite);
    let message = model.quantize(Scheme::Q8).unwrap_err().to_string();
    assert!(message.contains("`layers.1.weight`") && message.contains("inf at [0, 0]"), "{message}");
    assert_eq!(parameter_names(&model), parameter_names(&Model::new(0)));
    Ok(())
}

#[test]
fn a_quantized_weight_is_shown_and_reads_as_a_tensor_but_is_not_rounded_again() -> Result<()> {
    let mut model = Model::new(0);
    model.quantize(Scheme::Q8)?;
    model.quantize(Scheme::Q8)?;
    assert!(model.quantize(Scheme::Q4).unwrap_err().to_string().contains("per block of 64 already"));
    let weight = &mut model.layers[0].weight;
    assert_close!(&*weight * 2.0, weight.quantized().unwrap().dequantize() * 2.0);
    assert!(!weight.is_tracked() && weight.update(&mut |values| values.fill_(0.0)).is_err());
    let summary = model.summary();
    assert!(summary.contains("q8") && summary.contains("1,369  8-bit symmetric per block of 64"), "{summary}");
    assert!(summary.ends_with("555 parameters, 555 trainable; 2,738 quantized weights; 5,254 bytes"), "{summary}");
    Ok(())
}

#[test]
fn a_quantized_product_waits_on_a_lazy_device() -> Result<()> {
    let mut layer = Linear::new(Hidden(70), Vocab(5), &mut Rng::new(0), &Cpu);
    layer.quantize(Scheme::Q4)?;
    let x = Float::randn((Dyn(3), Hidden(70)), &mut Rng::new(1), &Cpu).requires_grad();
    let eager = layer.forward(&x.tanh());

    let device = Lazy::new(Cpu);
    let (lazy_layer, lazy_x) = (layer.to(&device), x.detach().to(&device).requires_grad());
    let lazy = lazy_layer.forward(&lazy_x.tanh());
    let gradient = lazy.square().sum_all().backward()?.get(&lazy_x).unwrap();
    assert_eq!(device.stats().kernels_run, 0);
    assert_close!(lazy, eager);
    assert_close!(gradient, eager.square().sum_all().backward()?.get(&x).unwrap());
    Ok(())
}
