//! Products with quantized weights.

use crate::compare::{FLOATS, is_real, same_with_gradients, sample};
use dimwise::{
    AnyDevice, Cpu, Cuda, DType, Device, DynTensor,
    quantized::{Bits, DynQuantized, Granularity, Mapping, Scheme},
};

fn check(scheme: Scheme, [rows, depth, outputs]: [usize; 3], dtype: DType) {
    let weights = DynQuantized::new(&sample(&[outputs, depth], DType::F32, 1), scheme).unwrap();
    let what = format!("{scheme} on {dtype}, {rows} by {depth} by {outputs}");
    same_with_gradients(&what, &[sample(&[rows, depth], dtype, 2)], |x| {
        x[0].linear_quantized(&weights.to(x[0].device())?, None)
    });
}

#[test]
fn every_scheme_is_read_directly_and_expanded() {
    let granularities =
        [Granularity::PerTensor, Granularity::PerChannel, Granularity::PerBlock(32), Granularity::PerBlock(5)];
    for bits in [Bits::Four, Bits::Eight] {
        for (mapping, granularity) in
            granularities.into_iter().flat_map(|it| [(Mapping::Symmetric, it), (Mapping::Affine, it)])
        {
            for sizes in [[1, 80, 7], [3, 2096, 5], [2, 37, 6], [19, 72, 9]] {
                check(Scheme::Q8.bits(bits).mapping(mapping).granularity(granularity), sizes, DType::F32);
            }
        }
    }
}

#[test]
fn every_type_of_gguf_is_read_directly_and_expanded() -> dimwise::Result<()> {
    for &scheme in Scheme::GGUF {
        let width = scheme.block().unwrap().0.max(32);
        for sizes in [[1, width, 7], [1, 1280, 35], [9, 2 * width, 17]] {
            check(scheme, sizes, DType::F32);
        }
        let table = DynQuantized::new(&sample(&[35, width], DType::F32, 3), scheme)?;
        let looked_up = |ids: &[i64], device: &AnyDevice| {
            DynTensor::from_slice(ids, &[ids.len()], device)?.embedding_quantized(&table.to(device)?)?.to_vec::<f32>()
        };
        let (ids, gpu) = ([34, 0, 17, 17], Cuda::new(0)?.to_any());
        assert_eq!(looked_up(&ids, &gpu)?, looked_up(&ids, &Cpu.to_any())?, "{scheme}");
        assert!(looked_up(&[0, 35], &gpu).unwrap_err().to_string().contains("35"), "{scheme}");
    }
    check(Scheme::Q4_K, [5, 512, 20], DType::BF16);
    check(Scheme::BF16, [2, 37, 20], DType::F32);
    check(Scheme::Q8_0, [9, 512, 1100], DType::F32);
    Ok(())
}

#[test]
fn activations_may_have_any_precision() {
    for (dtype, rows) in FLOATS.into_iter().flat_map(|dtype| [(dtype, 1), (dtype, 7), (dtype, 35)]) {
        check(Scheme::Q4, [rows, 96, 10], dtype);
    }
    check(Scheme::Q8, [13, 1104, 17], DType::BF16);
    check(Scheme::Q4, [32, 16, 33], DType::BF16);
}

#[test]
fn activations_may_have_any_strides() {
    let weights = DynQuantized::new(&sample(&[6, 32], DType::F32, 1), Scheme::Q8).unwrap();
    for (strides, offset) in [([1, 3], 0), ([33, 1], 0), ([32, 1], 1), ([-48, 1], 96), ([0, 1], 0)] {
        same_with_gradients(&format!("{strides:?}"), &[sample(&[128], DType::F32, 2)], |x| {
            x[0].as_strided(&[3, 32], &strides, offset)?.linear_quantized(&weights.to(x[0].device())?, None)
        });
    }
    for (shape, strides) in [(&[32][..], &[1][..]), (&[2, 1, 32], &[32, 32, 1]), (&[2, 2, 32], &[1, 2, 3])] {
        same_with_gradients(&format!("{shape:?}"), &[sample(&[128], DType::F32, 2)], |x| {
            x[0].as_strided(shape, strides, 1)?.linear_quantized(&weights.to(x[0].device())?, None)
        });
    }
}

#[test]
fn a_product_overflows_only_where_its_result_does() -> dimwise::Result<()> {
    let full = |shape, value| DynTensor::full(shape, value, DType::F32, &Cuda::new(0)?);
    let product =
        full(&[1, 64], 8e37)?.linear_quantized(&DynQuantized::new(&full(&[2, 64], 1e-3)?, Scheme::Q4)?, None)?;
    assert!(product.to_vec::<f64>()?.iter().all(|sum| (sum / 5.12e36 - 1.0).abs() < 1e-4), "{product}");
    Ok(())
}

#[test]
fn weights_that_outgrow_the_scratch_memory_are_expanded_in_panels() {
    check(Scheme::Q8, [9, 512, 1100], DType::F32);
}

#[test]
fn a_real_layer_agrees() {
    if is_real() {
        [2, 200].into_iter().for_each(|rows| check(Scheme::Q4, [rows, 4096, 130], DType::BF16));
    }
}
