//! Bags of ids, gates, and what dropout chooses.

use super::assert_refused;
use crate::support::normal;
use dimwise::nn::{Dropout2d, Embedding};
use dimwise::{Result, prelude::*};

#[test]
fn a_bags_gradient_goes_to_its_first_maximum() -> Result<()> {
    let table = tensor![[1.0, 2.0], [1.0, 3.0], [9.0, 9.0]].requires_grad();
    let padded = EmbeddingOptions::new().padding_idx(2);
    let bags = tensor![[0, 1, 2], [2, 2, 2]].embedding_bag(&table, None, BagMode::Max, padded)?;
    assert_close!(bags, tensor![[1.0, 3.0], [0.0, 0.0]]);
    assert_close!(bags.sum_all().backward()?.get(&table).unwrap(), tensor![[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]);
    Ok(())
}

#[test]
fn a_quantized_table_keeps_its_largest_norm() -> Result<()> {
    let options = EmbeddingOptions::new().max_norm(0.5, 2.0);
    let mut tokens = Embedding::new_with(Dyn(4), Dyn(32), options, &mut Rng::new(0), &Cpu);
    tokens.quantize_with(&|_| Some(Scheme::Q4))?;
    assert_close!(tokens.forward(&tensor![3, 1])?.square().sum(Last), tensor![0.25, 0.25]);
    Ok(())
}

#[test]
fn channels_are_dropped_whole_and_as_often_as_asked() -> Result<()> {
    let images = Float::ones((Dyn(40), Dyn(100), Dyn(2), Dyn(3)), &Cpu);
    let totals = Dropout2d::new(0.25, &mut Rng::new(0)).forward(&images).sum((Axis::<2>, Last));
    assert!(totals.to_vec::<f32>()?.iter().all(|total| *total == 0.0 || (total - 8.0).abs() < 1e-5));
    assert!((totals.eq(0.0).to_float().mean_all().item::<f32>()? - 0.25).abs() < 0.03);
    Ok(())
}

#[test]
fn attention_drops_its_share_of_weights() -> Result<()> {
    let (x, values) = (normal(&[64, 4], 1), DynTensor::eye(64, 64, F64, &Cpu)?);
    let weights =
        x.scaled_dot_product_attention(&x, &values, AttentionOptions::new().dropout(0.25, &mut Rng::new(0)))?;
    assert!((weights.eq(0.0)?.to_float()?.mean_all()?.item::<f32>()? - 0.25).abs() < 0.03);
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let (table, ids, plain) = (normal(&[3, 2], 1), tensor![0, 1, 2].into_dyn(), EmbeddingOptions::new());
    let rng = &mut Rng::new(0);
    for offsets in [tensor![1, 2, 2], tensor![0, 2, 1], tensor![0, 1, 4]] {
        assert_refused(ids.embedding_bag(&table, Some(offsets.as_dyn()), None, BagMode::Sum, plain), "must start at 0");
    }
    assert_refused(ids.embedding_bag(&table, None, Some(&table), BagMode::Sum, plain), "the weights are (3, 2)");
    assert_refused(ids.embedding_with(&table, plain.padding_idx(3)), "the table has 3 rows");
    assert_refused(ids.embedding_with(&table, plain.max_norm(f64::NAN, 2.0)), "must be above 0");
    assert_refused(table.glu(0), "does not split into two halves");
    assert_refused(table.prelu(1, &normal(&[3], 2)), "the weight must have one value for each");
    assert_refused(table.bilinear(&table, &normal(&[4, 2, 3], 2), None), "the weight (out, left, right)");
    assert_refused(table.layer_norm_over(&[1, 0], Some(&table), None, 0.0), "the weight must be [2, 3]");
    assert_refused(table.local_response_norm(0, 0, 1.0, 1.0, 1.0), "above 0");
    assert_refused(table.alpha_dropout(1.5, rng), "outside [0, 1]");
    let options = AttentionOptions::new().dropout(-0.5, rng);
    assert_refused(table.scaled_dot_product_attention(&table, &table, options), "outside [0, 1]");
}
