//! Each layer against what `generate.py` records from PyTorch, and on `Meta`.

use super::*;
use dimwise::{Result, nn::*, prelude::*};
use std::collections::{BTreeMap, HashMap};

type Record = BTreeMap<String, (Vec<usize>, Vec<f64>)>;

fn untyped_wave(shape: &[usize], phase: usize, device: &impl Device) -> DynTensor {
    let value = |i: usize| ((i * i) as f64 * 0.37 + phase as f64).sin();
    DynTensor::from_slice(&(0..shape.iter().product()).map(value).collect::<Vec<_>>(), shape, device).unwrap()
}

fn wave<D: Dims, Dev: Device>(dims: D, phase: usize, device: &Dev) -> Tensor<Float, D, Dev> {
    Tensor::from_dyn(untyped_wave(dims.sizes().as_ref(), phase, device), dims, device).unwrap()
}

fn fill(layer: &mut dyn Module) -> Result<()> {
    layer.set_dtype(F64);
    for (position, (_, param)) in layer.parameters_mut().into_iter().enumerate() {
        param.load(untyped_wave(param.value().shape(), position + 1, &Cpu))?;
    }
    Ok(())
}

/// The outputs, the gradients and the buffers must be those recorded, by name. On `Meta`, only their shapes can be.
fn compare(case: &str, layer: &dyn Module, x: &DynTensor, outputs: &[DynTensor], has_values: bool) -> Result<()> {
    let mut losses = outputs.iter().map(|output| output.mul(untyped_wave(output.shape(), 50, x.device()))?.sum_all());
    let first = losses.next().unwrap()?;
    let gradients = losses.try_fold(first, |total, loss| total.add(loss?))?.backward()?;

    let mut found = BTreeMap::from([("input".to_owned(), gradients.get_dyn(x).unwrap().clone())]);
    found.extend(outputs.iter().enumerate().map(|(position, output)| (format!("output {position}"), output.clone())));
    let gradient = |param: &dyn AnyParam| gradients.get_dyn(param.value()).unwrap().clone();
    found.extend(layer.parameters().into_iter().map(|(name, param)| (name, gradient(param))));
    found.extend(layer.buffers().into_iter().map(|(name, buffer)| (name, buffer.value())));

    let recorded: HashMap<String, Record> = serde_json::from_str(include_str!("layers.json")).unwrap();
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(recorded[case].keys()), "{case}");
    for (name, (shape, expected)) in &recorded[case] {
        assert_eq!(found[name].shape(), shape, "{case}, {name}");
        if has_values {
            let values = found[name].to_float()?.to_vec::<f64>()?;
            let agrees = values.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-8 * b.abs().max(1.0));
            assert!(agrees, "{case}, {name}: {values:?}, not {expected:?}");
        }
    }
    Ok(())
}

macro_rules! cases {
    ($($case:ident: $layer:expr, $dims:expr $(, |$own:ident, $x:ident| $outputs:expr)?;)*) => {$(
        #[test]
        fn $case() -> Result<()> {
            let mut layer = $layer;
            fill(&mut layer)?;
            cases!(@run $case, layer.to(&Meta), wave($dims, 0, &Meta), false $(, |$own, $x| $outputs)?)?;
            cases!(@run $case, layer, wave($dims, 0, &Cpu), true $(, |$own, $x| $outputs)?)
        }
    )*};
    (@run $case:ident, $layer:expr, $input:expr, $has_values:literal) => {
        cases!(@run $case, $layer, $input, $has_values, |layer, x| [layer.forward(x).into_dyn()])
    };
    (@run $case:ident, $layer:expr, $input:expr, $has_values:literal, |$own:ident, $x:ident| $outputs:expr) => {{
        let ($own, $x) = (&mut $layer, &$input.requires_grad());
        let outputs = $outputs;
        compare(stringify!($case), $own, $x.as_dyn(), &outputs, $has_values)
    }};
}

fn rng() -> Rng {
    Rng::new(0)
}

fn lengths<Dev: Device>(lengths: [i64; 2], device: &Dev) -> Tensor<Int, (Batch,), Dev> {
    Int::from_vec(lengths.to_vec(), (Batch(2),), device).unwrap()
}

fn norm_first() -> BlockOptions {
    BlockOptions::new().norm_first().activation(Activation::Gelu).eps(0.01)
}

const WORDS: (Batch, Seq, Hidden) = (Batch(2), Seq(3), Hidden(4));
const TEXT: (Batch, Seq, Hidden) = (Batch(2), Seq(3), Hidden(3));
const SERIES: (Batch, Seq, Channel) = (Batch(2), Seq(4), Channel(3));
const STATE: (Dyn, Batch, Hidden) = (Dyn(4), Batch(2), Hidden(2));
const IMAGE: (One, Const<4>, Const<5>) = (One, Const, Const);

cases! {
    rms_norm: RmsNorm::new(Hidden(4), &Cpu).eps(0.01), (Batch(2), Hidden(4));
    group_norm: GroupNorm::new(2, Channel(4), &Cpu), (Batch(2), Channel(4), Seq(3));
    batch_norm_1d: BatchNorm::new(Channel(3), &Cpu), (Batch(4), Channel(3)), |layer, x| {
        let (first, second) = (layer.forward(x), layer.forward(&(x * x)));
        layer.eval();
        [first, second, layer.forward(x)].map(Tensor::into_dyn)
    };
    batch_norm_2d: BatchNorm::new(Channel(2), &Cpu).eps(0.01).momentum(0.3), (Batch(2), Channel(2), Dyn(2), Dyn(3)),
        |layer, x| {
            let (first, second) = (layer.forward(x), layer.forward(&(x * x)));
            layer.eval();
            [first, second, layer.forward(x)].map(Tensor::into_dyn)
        };

    conv1d: Conv1d::new(Channel(2), Hidden(3), 3, ConvOptions::new().stride(2).padding(1), &mut rng(), &Cpu),
        (Batch(2), Channel(2), Seq(5));
    conv2d: {
        let options = ConvOptions::new().stride((Const::<1>, 2)).padding(Const::<1>);
        Conv2d::new_fixed(Channel(2), Hidden(2), (Const::<2>, 3), options, &mut rng(), &Cpu).without_bias()
    }, (One, Channel(2), Const::<3>, Const::<4>);
    conv2d_groups: Conv2d::new(Const::<4>, Const::<2>, 2, ConvOptions::new().dilation(2).groups(2), &mut rng(), &Cpu),
        (One, Const::<4>, Dyn(3), Dyn(4));
    conv_transpose1d:
        ConvTranspose1d::new_fixed(Channel(2), Const::<4>, 3, ConvOptions::new().stride(2).groups(2), &mut rng(), &Cpu),
        (Batch(2), Channel(2), Seq(3));
    conv_transpose2d: {
        let options = ConvOptions::new().stride(Const::<2>).padding(Const::<1>).output_padding(Const::<1>);
        ConvTranspose2d::new(Channel(2), One, Const::<3>, options, &mut rng(), &Cpu)
    }, (One, Channel(2), Const::<2>, Const::<3>);

    max_pool1d: MaxPool1d(2), (One, Channel(2), Seq(5));
    max_pool2d: MaxPool2d(PoolOptions::new(3).stride(2).padding(1)), IMAGE;
    avg_pool1d: AvgPool1d(PoolOptions::new(3).stride(1)), (One, Channel(2), Seq(5));
    avg_pool2d: AvgPool2d(Const::<2>), IMAGE;
    adaptive_avg_pool2d: AdaptiveAvgPool2d(Const::<3>, 2), IMAGE;

    attention_halves: Attention::new(Hidden(3), Head(4), KvHead(2), HeadDim(4), &mut rng(), &Cpu).without_bias(), TEXT,
        |layer, x| {
            let rope = Rope::new(Seq(3), 2, HeadDim(4), 100.0, &x.device()).with_dtype(F64);
            [layer.forward(x, Some(&rope), AttentionOptions::new().causal()).into_dyn()]
        };
    attention_interleaved: Attention::new(Hidden(3), Head(4), Head(4), HeadDim(4), &mut rng(), &Cpu), TEXT, |layer, x| {
        let rope = Rope::new(Seq(3), 2, HeadDim(4), 100.0, &x.device()).with_dtype(F64).pairing(Pairing::Interleaved);
        [layer.forward(x, Some(&rope), AttentionOptions::new().causal()).into_dyn()]
    };
    attention_cross: Attention::new_cross(Hidden(3), Channel(2), Head(4), One, HeadDim(4), &mut rng(), &Cpu), TEXT,
        |layer, x| {
            let source = wave((Batch(2), Key(5), Channel(2)), 20, &x.device());
            let mask = wave((Seq(3), Key(5)), 21, &x.device()).gt(-0.5);
            [layer.forward_cross(x, &source, AttentionOptions::new().mask(Keep(mask))).into_dyn()]
        };

    block_norm_last: TransformerBlock::new(Hidden(4), Head(2), HeadDim(2), Channel(3), BlockOptions::new(), &mut rng(), &Cpu),
        WORDS, |layer, x| {
            let padding = Hide::after(&lengths([3, 2], &x.device()), Seq(3))?;
            [layer.forward(x, None, AttentionOptions::new().key_mask(padding)).into_dyn()]
        };
    block_norm_first: TransformerBlock::new(Hidden(4), Head(2), HeadDim(2), Channel(3), norm_first(), &mut rng(), &Cpu),
        WORDS, |layer, x| [layer.forward(x, None, AttentionOptions::new().causal()).into_dyn()];
    decoder_norm_last: DecoderBlock::new(Hidden(4), Head(2), HeadDim(2), Channel(3), BlockOptions::new(), &mut rng(), &Cpu),
        WORDS, |layer, x| {
            let (source, all) = (wave((Batch(2), Key(5), Hidden(4)), 20, &x.device()), AttentionOptions::new());
            let padding = Hide::after(&lengths([2, 5], &x.device()), Key(5))?;
            [layer.forward(x, None, &source, all.causal(), all.key_mask(padding)).into_dyn()]
        };
    decoder_norm_first: DecoderBlock::new(Hidden(4), Head(2), HeadDim(2), Channel(3), norm_first(), &mut rng(), &Cpu),
        WORDS, |layer, x| {
            let (source, all) = (wave((Batch(2), Key(5), Hidden(4)), 20, &x.device()), AttentionOptions::new());
            let (source, mut cache) = (layer.cache_source(&source), KvCache::<Batch, Head, Seq, HeadDim, _>::new());
            let steps = [(0, 2), (2, 1)].map(|(start, count)| {
                layer.forward_cached(&x.narrow(Seq, start, count), None, &mut cache, &source, all.causal(), all)
            });
            [cat(steps, Seq).into_dyn()]
        };

    lstm_padded: Lstm::bidirectional(Channel(3), Hidden(2), 2, &mut rng(), &Cpu), SERIES, |layer, x| {
        let [hidden, cell] = [20, 21].map(|phase| wave(STATE, phase, &x.device()));
        let initial = LstmState { hidden, cell: cell.prime(Hidden) };
        let (output, state) = layer.forward_padded(x, &lengths([1, 3], &x.device()), Some(&initial))?;
        [output.into_dyn(), state.hidden.into_dyn(), state.cell.into_dyn()]
    };
    gru_padded: Gru::new(Channel(3), Hidden(2), 2, &mut rng(), &Cpu), SERIES, |layer, x| {
        let (output, h) = layer.forward_padded(x, &lengths([4, 2], &x.device()), None)?;
        [output.into_dyn(), h.into_dyn()]
    };
    lstm: Lstm::new(Channel(3), Hidden(2), 1, &mut rng(), &Cpu), SERIES, |layer, x| {
        let (output, LstmState { hidden: h, cell: c }) = layer.forward(x, None);
        [output.into_dyn(), h.into_dyn(), c.into_dyn()]
    };
    gru: Gru::new(Channel(3), Hidden(2), 2, &mut rng(), &Cpu), SERIES, |layer, x| {
        let (output, h) = layer.forward(x, None);
        [output.into_dyn(), h.into_dyn()]
    };
    lstm_both_ways: Lstm::bidirectional(Channel(3), Hidden(2), 2, &mut rng(), &Cpu), SERIES, |layer, x| {
        let [hidden, cell] = [20, 21].map(|phase| wave(STATE, phase, &x.device()));
        let (output, LstmState { hidden: h, cell: c }) = layer.forward(x, Some(&LstmState { hidden, cell: cell.prime(Hidden) }));
        [output.into_dyn(), h.into_dyn(), c.into_dyn()]
    };
    gru_both_ways: Gru::bidirectional(Channel(3), Hidden(2), 2, &mut rng(), &Cpu), SERIES, |layer, x| {
        let (output, h) = layer.forward(x, Some(&wave(STATE, 20, &x.device())));
        [output.into_dyn(), h.into_dyn()]
    };
}
