//! Scaled dot-product attention.

use super::{assert_both_backward_passes_agree, assert_refused, tabulate};
use crate::panics::panic_message;
use crate::support::{assert_gradients, normal};
use dimwise::{Result, autograd::GradOptions, prelude::*};

/// The definition, with the KV heads repeated.
fn plain(q: &DynTensor, k: &DynTensor, v: &DynTensor, added: &DynTensor) -> Result<DynTensor> {
    let shared = |x: &DynTensor| x.repeat_interleave(q.size(-3)? / x.size(-3)?, -3);
    let scores = q.matmul(&shared(k)?.transpose(-1, -2)?)?.div((q.size(-1)? as f64).sqrt())?;
    scores.add(added)?.softmax(-1)?.matmul(&shared(v)?)
}

#[test]
fn many_tiles_match_the_definition_and_the_composite() -> Result<()> {
    let (queries, keys) = (70, 301);
    let inputs = [normal(&[2, 4, queries, 20], 1), normal(&[2, 2, keys, 20], 2), normal(&[2, 2, keys, 9], 3)];
    let added = normal(&[2, 1, 1, keys], 4);
    let attend = |x: &[DynTensor]| {
        let mask = added.to_dtype(x[0].dtype())?;
        x[0].scaled_dot_product_attention(&x[1], &x[2], AttentionOptions::new().causal().mask(&mask))
    };
    let future =
        DynTensor::full(&[queries, keys], f64::NEG_INFINITY, F64, &Cpu)?.triu((keys - queries + 1) as isize)?;
    assert_close!(attend(&inputs)?, plain(&inputs[0], &inputs[1], &inputs[2], &future.add(&added)?)?);
    assert_both_backward_passes_agree(&inputs, attend);
    Ok(())
}

#[test]
fn a_window_is_its_mask() -> Result<()> {
    // One query, a few, several blocks of them, more queries than keys, and windows that hide little or nothing.
    let sizes = [(1, 40, 7), (3, 40, 1), (9, 9, 4), (9, 9, 8), (9, 9, 9), (513, 520, 30), (1030, 400, 3), (20, 6, 8)];
    for ((queries, keys, size), causal) in sizes.into_iter().flat_map(|sizes| [(sizes, true), (sizes, false)]) {
        let outside = tabulate([queries, keys], |[query, key]| {
            if (query + keys).abs_diff(key + queries) < size { 0.0 } else { f64::NEG_INFINITY }
        });
        let shapes = [[1, 2, queries, 3], [1, 1, keys, 3], [1, 1, keys, 2], [1, 1, 1, keys]];
        let [q, k, v, bias] = [0, 1, 2, 3].map(|at| normal(&shapes[at], at as u64).requires_grad().unwrap());
        let options = if causal { AttentionOptions::new().causal() } else { AttentionOptions::new() };
        let with_gradients = |mixed: DynTensor, inputs: &[&DynTensor]| -> Result<Vec<DynTensor>> {
            let gradients = mixed.mul(normal(mixed.shape(), 9))?.sum_all()?.grad(inputs, GradOptions::new())?;
            Ok([vec![mixed], gradients].concat())
        };
        for (mask, inputs) in [(None, &[&q, &k, &v][..]), (Some(&bias), &[&q, &k, &v, &bias])] {
            let whole = mask.map_or(Ok(outside.clone()), |mask| outside.add(mask))?;
            let found =
                with_gradients(q.scaled_dot_product_attention(&k, &v, options.mask(mask).window(size))?, inputs)?;
            let expected = with_gradients(q.scaled_dot_product_attention(&k, &v, options.mask(&whole))?, inputs)?;
            found.iter().zip(&expected).for_each(|(found, expected)| assert_close!(found, expected));
        }
    }
    Ok(())
}

#[test]
fn a_window_reads_no_key_outside_it() -> Result<()> {
    let (q, recent) = (normal(&[2, 1, 3], 1), normal(&[2, 4, 3], 2));
    let all = DynTensor::cat(&[&DynTensor::full(&[2, 50, 3], f64::NAN, F64, &Cpu)?, &recent], 1)?;
    let attend = |kv, window| q.scaled_dot_product_attention(kv, kv, AttentionOptions::new().causal().window(window));
    assert_close!(attend(&all, Some(4))?, attend(&recent, None)?);
    assert_close!(attend(&recent, Some(usize::MAX))?, attend(&recent, None)?);
    assert_refused(attend(&recent, Some(0)), "a window of 0 hides every key");
    Ok(())
}

#[test]
fn each_block_of_a_window_drops_other_weights() -> Result<()> {
    let x = DynTensor::ones(&[1024, 1], F32, &Cpu)?;
    let options = AttentionOptions::new().causal().window(1).dropout(0.5, &mut Rng::new(0));
    let mixed = x.scaled_dot_product_attention(&x, &x, options)?.to_vec::<f32>()?;
    assert!(mixed.iter().all(|value| [0.0, 2.0].contains(value)));
    assert_ne!(mixed[..512], mixed[512..]);
    Ok(())
}

#[test]
fn leading_axes_broadcast_or_are_missing() -> Result<()> {
    let attend = |x: &[DynTensor]| x[0].scaled_dot_product_attention(&x[1], &x[2], AttentionOptions::new().mask(&x[3]));
    let inputs =
        [normal(&[2, 1, 2, 2, 3], 1), normal(&[3, 1, 4, 3], 2), normal(&[1, 4, 2], 3), normal(&[3, 1, 1, 4], 4)];
    assert_close!(attend(&inputs)?, plain(&inputs[0], &inputs[1], &inputs[2], &inputs[3])?);
    assert_gradients(&inputs, attend);

    let bare = [normal(&[2, 3], 1), normal(&[4, 3], 2), normal(&[4, 5], 3), normal(&[], 4)];
    let headed = bare.clone().map(|x| x.unsqueeze(0).unwrap());
    assert_close!(attend(&bare)?, attend(&headed)?.squeeze(0)?);
    Ok(())
}

#[test]
fn a_query_that_sees_no_key_gives_zeros() -> Result<()> {
    let attend = |x: &[DynTensor]| x[0].scaled_dot_product_attention(&x[1], &x[2], AttentionOptions::new().causal());
    let inputs = [normal(&[3, 2], 1), normal(&[2, 2], 2), normal(&[2, 2], 3)];
    assert_eq!(attend(&inputs)?.to_vec::<f64>()?[..2], [0.0, 0.0]);
    assert_gradients(&inputs, attend);
    assert_both_backward_passes_agree(&inputs, attend);
    assert_eq!(attend(&[normal(&[3, 2], 1), normal(&[0, 2], 2), normal(&[0, 1], 3)])?.to_vec::<f64>()?, [0.0; 3]);
    assert_eq!(attend(&[normal(&[0, 3, 2], 1), normal(&[0, 4, 2], 2), normal(&[0, 4, 1], 3)])?.shape(), [0, 3, 1]);
    Ok(())
}

#[test]
fn a_wider_mask_is_not_rounded_and_does_not_widen_the_result() -> Result<()> {
    let mask = tensor![[0.0, -1e9], [1e5, 0.0]].into_dyn();
    for precision in [BF16, F16] {
        let x = normal(&[2, 3], 1).to_dtype(precision)?;
        let mixed = x.scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask))?;
        assert_eq!(mixed.dtype(), precision);
        assert_close!(mixed, x.narrow(0, 0, 1)?.expand_as(&x)?);
    }
    Ok(())
}

#[test]
fn a_stretched_mask_has_a_gradient_for_each_position() -> Result<()> {
    let (x, stretched) = (normal(&[2, 3, 4], 1), normal(&[3], 2).expand(&[2, 3, 3])?);
    let attend = |mask: &DynTensor| x.scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(mask));
    assert_close!(attend(&stretched)?, attend(&stretched.contiguous()?)?);
    assert_gradients(&[stretched], |mask| attend(&mask[0]));
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let attend = |q: &[usize], k: &[usize], v: &[usize], mask: Option<&DynTensor>| {
        normal(q, 1).scaled_dot_product_attention(&normal(k, 2), &normal(v, 3), AttentionOptions::new().mask(mask))
    };
    assert_refused(attend(&[4], &[3, 4], &[3, 4], None), "at least two axes");
    assert_refused(attend(&[2, 4], &[3, 5], &[3, 4], None), "a query has 4 features but a key has 5");
    assert_refused(attend(&[2, 4], &[3, 4], &[2, 4], None), "3 keys but 2 values");
    assert_refused(attend(&[3, 2, 4], &[2, 3, 4], &[2, 3, 4], None), "3 query heads cannot be shared evenly among 2");
    assert_refused(attend(&[3, 2, 4], &[0, 3, 4], &[0, 3, 4], None), "among 0");
    assert_refused(attend(&[2, 4], &[3, 4], &[3, 4], Some(&normal(&[3, 2], 4))), "the mask (3, 2) does not stretch");
    let numbers = normal(&[2, 3], 4).to_int().unwrap();
    assert_refused(attend(&[2, 4], &[3, 4], &[3, 4], Some(&numbers)), "the mask must be Bool or Float");

    dims! { Batch, Head, KvHead, Seq: Positions, Feature }
    let q = Float::ones((Batch(2), Head(1), Seq(3), Feature(4)), &Cpu);
    let typed = |kv| panic_message(|| scaled_dot_product_attention(&q, &kv, &kv, AttentionOptions::new()));
    let message = typed(Float::ones((Batch(1), KvHead(1), Seq(3), Feature(4)), &Cpu));
    assert!(message.contains("axis Batch is 2 on the left but 1 on the right"), "{message}");
    let message = typed(Float::ones((Batch(2), KvHead(2), Seq(3), Feature(4)), &Cpu));
    assert!(message.contains("1 query heads cannot be shared evenly among 2"), "{message}");
}

/// The lazy device runs rope as its composite.
#[test]
fn the_kernel_of_rope_gives_what_its_composite_does() -> Result<()> {
    let (x, lazy) = (normal(&[3, 5, 90, 28], 7), Lazy::new(Cpu));
    let views =
        [x.clone(), x.transpose(0, 2)?, x.flip(&[1])?, x.narrow(3, 2, 26)?, x.select(0, 1)?.expand(&[2, -1, -1, -1])?];
    for (x, precision) in views.iter().chain([&x.select(0, 0)?.select(0, 0)?]).zip([F64, F32].into_iter().cycle()) {
        let x = if precision == F64 { x.clone() } else { x.to_dtype(precision)? };
        for (position, pairing) in
            (0..x.rank() as isize - 1).flat_map(|axis| [(axis, Pairing::Halves), (axis, Pairing::Interleaved)])
        {
            for turned in [26, 6] {
                let options = RopeOptions::new().offset(3).pairing(pairing).rotary_dim(turned);
                assert_close!(x.rope(position, options)?, x.to(&lazy)?.rope(position, options)?.to(&Cpu)?);
            }
        }
    }
    Ok(())
}
