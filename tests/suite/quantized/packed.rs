use crate::support::{assert_gradients, normal};
use dimwise::{Result, nn::Linear, prelude::*, quantized::DynQuantized};

fn single(shape: &[usize], seed: u64) -> DynTensor {
    normal(shape, seed).to_dtype(F32).unwrap()
}

/// More rows than a panel has.
fn each_type() -> impl Iterator<Item = DynQuantized> {
    Scheme::GGUF.iter().map(|&scheme| DynQuantized::new(&single(&[19, 256], 0), scheme).unwrap())
}

#[test]
fn activations_are_rounded_only_where_nothing_is_differentiated() -> Result<()> {
    for weights in each_type() {
        let (floats, x, direction) = (weights.dequantize()?, single(&[5, 256], 1), single(&[5, 19], 2));
        let steps = x.reshape(&[5, 8, 32])?;
        let scales = steps.abs()?.amax_keep(&[2])?.div(127.0)?;
        let is_quantized = weights.scheme().block().unwrap().0 > 1 && Cpu::instruction_set() != "portable";
        let rounded =
            if is_quantized { steps.div(&scales)?.round()?.mul(&scales)?.reshape(&[5, 256])? } else { x.clone() };
        assert_close!(x.linear_quantized(&weights, None)?, rounded.linear(&floats, None)?, atol = 5e-5);

        let x = x.requires_grad()?;
        let product = x.linear_quantized(&weights, None)?;
        assert_close!(product, x.linear(&floats, None)?, atol = 5e-5);
        let gradients = product.mul(&direction)?.sum_all()?.backward()?;
        assert_close!(gradients.get_dyn(&x).unwrap(), direction.matmul(&floats)?, atol = 5e-5);
    }
    Ok(())
}

#[test]
fn f64_activations_have_every_derivative() -> Result<()> {
    let weights = DynQuantized::new(&single(&[3, 32], 0), Scheme::Q5_1)?;
    assert_gradients(&[normal(&[2, 32], 1), normal(&[3], 2)], |x| x[0].linear_quantized(&weights, Some(&x[1])));
    Ok(())
}

#[test]
fn lookups_work_on_every_device_and_under_vmap() -> Result<()> {
    let ids = tensor![[18, 0], [0, 16]];
    for weights in each_type() {
        let expected = ids.as_dyn().embedding(&weights.dequantize()?)?;
        for device in [Cpu.to_any(), Lazy::new(Cpu).to_any()] {
            let found = ids.as_dyn().to(&device)?.embedding_quantized(&weights.to(&device)?)?;
            assert_eq!(found.to_vec::<f32>()?, expected.to_vec::<f32>()?, "{weights:?}");
        }
        assert_eq!(ids.as_dyn().to(&Meta)?.embedding_quantized(&weights.to(&Meta)?)?.shape(), [2, 2, 256]);
        assert_eq!(Int::zeros((Dyn(0),), &Cpu).as_dyn().embedding_quantized(&weights)?.shape(), [0, 256]);
        let table = Quantized::from_dyn(weights, (Dyn(19), Dyn(256)), &Cpu)?;
        let mapped = dimwise::autograd::vmap(Axis::<0>, &ids, |ids| ids.embedding_quantized(&table).unwrap());
        assert_eq!(mapped?.to_vec::<f32>()?, expected.to_vec::<f32>()?);
    }
    Ok(())
}

#[test]
fn stored_parts_give_the_same_weights() -> Result<()> {
    for weights in each_type() {
        let copy = DynQuantized::from_parts(weights.scheme(), weights.shape(), &weights.stored_parts()?)?;
        assert_eq!(copy.dequantize()?.to_vec::<f32>()?, weights.dequantize()?.to_vec::<f32>()?);
        assert_eq!(weights.scheme().to_string().parse::<Scheme>()?, weights.scheme());
    }
    Ok(())
}

#[test]
fn a_matrix_that_comes_in_parts_keeps_its_order() -> Result<()> {
    let floats = single(&[4133, 65], 0);
    let packed = DynQuantized::new(&floats, Scheme::F32)?;
    assert!(packed.dequantize()?.equal(&floats)?.item::<bool>()?);
    assert!(packed.stored_parts()?[0].to_bytes()? == floats.to_bytes()?);
    Ok(())
}

#[test]
fn asking_about_a_weight_computes_nothing() -> Result<()> {
    for scheme in [Scheme::Q4, Scheme::Q4_0] {
        let device = Lazy::new(Cpu);
        let mut layer = Linear::new(Dyn(64), Dyn(3), &mut Rng::new(0), &device);
        layer.quantize(scheme)?;
        let (weight, before) = (&layer.weight, device.stats());
        assert_eq!((weight.shape(), weight.numel(), weight.size(Last), weight.dtype()), (&[3, 64][..], 192, 64, F32));
        assert!(!weight.is_tracked() && weight.eval().is_ok());
        assert_eq!(device.stats(), before);
    }
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let with = |value: f32| {
        let mut values = vec![0.0; 3 * 32];
        values[2 * 32 + 5] = value;
        DynTensor::from_slice(&values, &[3, 32], &Cpu).unwrap()
    };
    let weights = DynQuantized::new(&with(1.0), Scheme::Q8_0)?;
    let mut all_ones = |_, bytes: &mut [u8]| {
        bytes.fill(255);
        Ok(())
    };
    let cases = [
        (DynQuantized::new(&with(f32::NAN), Scheme::Q4_0).err(), "NaN at [2, 5]"),
        (DynQuantized::new(&with(1e5), Scheme::F16).err(), "F16 holds finite weights up to 6.5504e4"),
        (DynQuantized::new(&with(1.0), Scheme::Q4_K).err(), "whole blocks of 256, but the shape is (3, 32)"),
        (DynQuantized::with_importance(&with(1.0), Scheme::Q4_0, Some(&[1.0])).err(), "the importance has 1"),
        (DynQuantized::with_importance(&with(1.0), Scheme::Q4_0, Some(&[-1.0; 32])).err(), "-1 at [0]"),
        (DynQuantized::from_rows(Scheme::Q4_0, &[2, 32], None, &mut |_| Ok(with(1.0))).err(), "came as (3, 32)"),
        (DynQuantized::from_blocks(Scheme::Q4_0, &[32], &mut all_ones).err(), "finite in f16"),
        (DynQuantized::from_blocks(Scheme::Q4, &[32], &mut |_, _| Ok(())).err(), "not stored as blocks"),
        (DynQuantized::from_parts(Scheme::Q4_0, &[3, 32], &weights.stored_parts()?).err(), "must be u8 (3, 18)"),
        (weights.values().err(), "only a uniform scheme has them, and this is Q8_0"),
        (tensor![3].as_dyn().embedding_quantized(&weights).err(), "3"),
        (tensor![-1].as_dyn().embedding_quantized(&weights).err(), "-1"),
    ];
    for (error, expected) in cases {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}
