use crate::support::{assert_gradients, normal};
use dimwise::quantized::{Bits, DynQuantized, Granularity, Mapping};
use dimwise::{Result, prelude::*};
use dimwise_kernels::Isa;

const SHAPES: [[usize; 2]; 4] = [[1, 1], [3, 7], [6, 64], [9, 99]];

fn settings() -> impl Iterator<Item = (Bits, Mapping, Granularity)> {
    let blocks = [1, 5, 32, usize::MAX].map(Granularity::PerBlock);
    [Granularity::PerTensor, Granularity::PerChannel].into_iter().chain(blocks).flat_map(|granularity| {
        [Bits::Four, Bits::Eight]
            .into_iter()
            .flat_map(move |bits| [Mapping::Symmetric, Mapping::Affine].map(|mapping| (bits, mapping, granularity)))
    })
}

fn schemes() -> impl Iterator<Item = Scheme> {
    settings().map(|(bits, mapping, granularity)| Scheme::Q8.bits(bits).mapping(mapping).granularity(granularity))
}

fn settings_of(scheme: Scheme) -> (Bits, Mapping, Granularity) {
    schemes().zip(settings()).find(|(own, _)| *own == scheme).unwrap().1
}

/// Which scale the weight at `position` has.
fn group(scheme: Scheme, columns: usize, position: usize) -> usize {
    match settings_of(scheme).2 {
        Granularity::PerTensor => 0,
        Granularity::PerBlock(block) => position / columns * columns.div_ceil(block) + position % columns / block,
        _ => position / columns,
    }
}

/// What the values stand for, worked out one by one.
fn meaning(weights: &DynQuantized) -> Result<Vec<f64>> {
    let (scheme, scales) = (weights.scheme(), weights.scales().to_vec::<f64>()?);
    let middles = vec![1 << (settings_of(scheme).0 as u32 - 1); scales.len()];
    let zero_points = weights.zero_points().map_or(Ok(middles), DynTensor::to_vec::<i32>)?;
    let weight = |(position, value): (usize, i32)| {
        let group = group(scheme, weights.shape()[1], position);
        f64::from(value - zero_points[group]) * scales[group]
    };
    Ok(weights.values()?.to_vec::<i32>()?.into_iter().enumerate().map(weight).collect())
}

#[test]
fn scales_span_their_group_and_weights_move_by_half_a_step() -> Result<()> {
    for (seed, (scheme, shape)) in schemes().flat_map(|scheme| SHAPES.map(|shape| (scheme, shape))).enumerate() {
        let original = normal(&shape, seed as u64).add(0.5)?.to_dtype(F32)?;
        let (weights, original) = (DynQuantized::new(&original, scheme)?, original.to_vec::<f64>()?);
        let scales = weights.scales().to_vec::<f64>()?;
        let mut ranges = vec![(0.0_f64, 0.0_f64); scales.len()];
        let found = meaning(&weights)?.into_iter().zip(weights.dequantize()?.to_vec::<f64>()?);
        for (position, (exact, dequantized)) in found.enumerate() {
            let (group, weight) = (group(scheme, shape[1], position), original[position]);
            assert_eq!(dequantized as f32, exact as f32, "{scheme} of {shape:?}");
            assert!((exact - weight).abs() <= 0.5001 * scales[group], "{scheme}: {weight} became {exact}");
            ranges[group] = (ranges[group].0.min(weight), ranges[group].1.max(weight));
        }
        let levels = f64::from(1 << settings_of(scheme).0 as u32);
        for (scale, (low, high)) in scales.into_iter().zip(ranges) {
            let symmetric = settings_of(scheme).1 == Mapping::Symmetric;
            let expected =
                if symmetric { high.max(-low) / (levels / 2.0 - 1.0) } else { (high - low) / (levels - 1.0) };
            assert!((scale / expected - 1.0).abs() < 1e-6, "{scheme}: the scale is {scale}, not {expected}");
        }
        assert_eq!(scheme.to_string().parse::<Scheme>()?, scheme);
    }
    Ok(())
}

#[test]
fn products_gradients_and_lookups_match_f64() -> Result<()> {
    for (seed, (scheme, shape)) in schemes().flat_map(|scheme| SHAPES.map(|shape| (scheme, shape))).enumerate() {
        let ([rows, columns], seed) = (shape, seed as u64);
        let weights = DynQuantized::new(&normal(&shape, seed), scheme)?;
        let exact = DynTensor::from_slice(&meaning(&weights)?, &shape, &Cpu)?;
        let ids = DynTensor::from_slice(&[rows as i64 - 1, 0, 0], &[3, 1], &Cpu)?;
        assert_close!(ids.embedding_quantized(&weights)?, ids.embedding(&exact)?.to_dtype(F32)?);

        for count in [1, 5] {
            let x = normal(&[columns, count], seed + 1).t()?;
            let (bias, direction) = (normal(&[rows], seed + 2), normal(&[count, rows], seed + 3));
            let (product, gradient) = (x.linear(&exact, Some(&bias))?, direction.matmul(&exact)?);
            assert_close!(x.linear_quantized(&weights, Some(&bias))?, product, atol = 1e-5);
            let x = x.to_dtype(F32)?.requires_grad()?;
            for isa in Isa::available() {
                let found = isa.scope(|| x.linear_quantized(&weights, Some(&bias.to_dtype(F32)?)))?;
                let gradients = isa.scope(|| found.mul(&direction)?.sum_all()?.backward())?;
                assert_close!(found, product.to_dtype(F32)?, atol = 2e-5);
                assert_close!(gradients.get_dyn(&x).unwrap(), gradient.to_dtype(F32)?, atol = 2e-5);
            }
        }
    }
    Ok(())
}

#[test]
fn the_composite_works_through_several_panels() -> Result<()> {
    let weights =
        DynQuantized::new(&Float::randn((Dyn(1030), Dyn(1024)), &mut Rng::new(0), &Cpu).into_dyn(), Scheme::Q8)?;
    let x = normal(&[1024], 1);
    let single = x.to_dtype(F32)?.linear_quantized(&weights, None)?;
    assert_close!(x.linear_quantized(&weights, None)?.to_dtype(F32)?, single, atol = 1e-4);
    Ok(())
}

#[test]
fn activations_and_bias_get_gradients() -> Result<()> {
    let weights = DynQuantized::new(&normal(&[3, 5], 0), Scheme::Q4)?;
    let inputs = [normal(&[2, 2, 5], 1), normal(&[3], 2)];
    assert_gradients(&inputs, |inputs| inputs[0].linear_quantized(&weights, Some(&inputs[1])));
    Ok(())
}

#[test]
fn zeros_extremes_and_other_ranks_survive() -> Result<()> {
    for scheme in [Scheme::Q8, Scheme::Q4] {
        let zeros = Float::zeros((Dyn(2), Dyn(3), Dyn(5)), &Cpu);
        assert_eq!(Quantized::new(&zeros, scheme)?.dequantize().to_vec::<f32>()?, [0.0; 30]);
        let widest = tensor![-3e38, 0.0, 3e38];
        assert_close!(Quantized::new(&widest, scheme)?.dequantize(), widest, rtol = 0.07);
        let single = Float::ones((), &Cpu);
        assert_close!(Quantized::new(&single.to_dtype(BF16), scheme)?.dequantize(), single);
    }
    Ok(())
}

#[test]
fn the_largest_finite_weights_stay_finite_and_within_a_step() -> Result<()> {
    for scheme in schemes() {
        for row in [[f32::MIN, 0.0, f32::MAX], [0.0, 1.0, f32::MAX], [f32::MIN, 1e38, 0.0], [-3.3e38, 0.0, 3.3e38]] {
            let weights = Quantized::new(&Tensor::from([row]), scheme)?;
            let step = weights.scales().to_vec::<f64>()?.into_iter().fold(0.0, f64::max);
            for (weight, rounded) in row.into_iter().zip(weights.dequantize().to_vec::<f64>()?) {
                assert!((rounded - f64::from(weight)).abs() <= 1.001 * step, "{scheme}: {weight:e} became {rounded:e}");
            }
        }
    }
    Ok(())
}

#[test]
fn the_product_keeps_the_precision_and_works_without_rows_or_memory() -> Result<()> {
    let weights = Quantized::new(&Float::ones((Dyn(3), Dyn(4)), &Cpu), Scheme::Q8)?;
    let half = Float::ones((Dyn(4),), &Cpu).to_dtype(BF16).linear_quantized(&weights, None);
    assert_eq!((half.dtype(), half.to_vec::<f32>()?), (BF16, vec![4.0; 3]));
    assert_eq!(Float::ones((Dyn(0), Dyn(4)), &Cpu).linear_quantized(&weights, None).shape(), [0, 3]);
    assert_eq!(Int::zeros((Dyn(0),), &Cpu).embedding_quantized(&weights)?.shape(), [0, 4]);
    let shapes_only = Quantized::new(&Float::ones((Dyn(3), Dyn(4)), &Meta), Scheme::Q4)?;
    assert_eq!(Float::ones((Dyn(2), Dyn(4)), &Meta).linear_quantized(&shapes_only, None).shape(), [2, 3]);
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (weights, vector) = (DynQuantized::new(&normal(&[3, 4], 0), Scheme::Q8)?, normal(&[4], 1));
    let quantize = |weights: &DynTensor, scheme| DynQuantized::new(weights, scheme).err();
    let cases = [
        (quantize(&DynTensor::from_slice(&[0.0, f32::NAN], &[1, 2], &Cpu)?, Scheme::Q8), "at [0, 1]"),
        (quantize(&DynTensor::from_slice(&[1e300], &[1], &Cpu)?, Scheme::Q8), "finite in f32"),
        (quantize(&normal(&[0, 4], 0), Scheme::Q8), "at least one weight"),
        (quantize(&vector.to_int()?, Scheme::Q8), "Float"),
        (quantize(&vector, Scheme::Q8.granularity(Granularity::PerBlock(0))), "block of 0"),
        (normal(&[2, 5], 0).linear_quantized(&weights, None).err(), "(2, 5) must be as long as that of the weight"),
        (vector.linear_quantized(&weights, Some(&vector)).err(), "the bias must be (3,)"),
        (vector.linear_quantized(&DynQuantized::new(&vector, Scheme::Q8)?, None).err(), "must have two axes"),
        (vector.to(&Meta)?.linear_quantized(&weights, None).err(), "meta"),
        (tensor![3].as_dyn().embedding_quantized(&weights).err(), "3"),
    ];
    for (error, expected) in cases {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}
