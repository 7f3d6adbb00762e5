//! The forms that keep a usual slip from being silent, and the ways to say that it is meant.

use crate::panics::panic_message;
use dimwise::{ErrorKind, Result, nn::*, prelude::*};

dims! { Batch: Items, Head: Items, Seq: Causal, Source: Positions, Height: Space, Width: Space }
dims! { Class, HeadDim, ValueDim }

fn random<D: Dims>(dims: D) -> Tensor<Float, D> {
    Float::randn(dims, &mut Rng::new(0), &Cpu)
}

#[test]
fn a_softmax_heeds_roles_through_positions() {
    let maps = random((Batch(2), Class(2), Height(2), Width(2)));
    assert_close!(maps.softmax(Axis::<1>), maps.softmax(Class));
    assert_close!(maps.softmax(Across(Last)).sum(Width), maps.sum(Width).ones_like());
    assert!(panic_message(|| maps.softmax(Last)).contains("is Width, which is declared as Space"));
    assert!(panic_message(|| maps.log_softmax(Axis::<0>)).contains("is Batch, which is declared as Items"));

    let scores = random((Seq(2), Prime(Seq(2))));
    assert_close!(scores.softmin(Last), scores.softmin(Prime(Seq)));
    assert!(panic_message(|| scores.softmin(Axis::<0>)).contains("is Seq, which is declared as Causal"));
    let column = random((Seq(2), One));
    assert_close!(column.softmax(Axis::<0>), column.softmax(Seq));
}

#[test]
fn causal_positions_do_not_look_ahead() {
    let (x, plain) = (random((Head(2), Seq(3), HeadDim(2))), AttentionOptions::new());
    assert!(panic_message(|| scaled_dot_product_attention(&x, &x, &x, plain)).contains("declared as Causal"));
    let causal = scaled_dot_product_attention(&x, &x, &x, plain.causal());

    let (last, later) = (x.slice(s![.., 2..]), x.slice(s![.., 1..]));
    assert_close!(scaled_dot_product_attention(&last, &x, &x, plain), causal.slice(s![.., 2..]));
    let future = Hide::future(Seq(2), Prime(Seq(3)), &Cpu);
    assert_close!(scaled_dot_product_attention(&later, &x, &x, plain.mask(future)), causal.slice(s![.., 1..]));
    let source = x.with_axis(Seq, Source);
    assert_close!(
        scaled_dot_product_attention(&x, &source, &source, plain).slice(s![.., 2..]),
        causal.slice(s![.., 2..])
    );
}

#[test]
fn lengths_make_key_masks_with_and_without_heads() -> Result<()> {
    let lengths = tensor![1, 2].with_axis(Last, Batch);
    let (words, padding) = (Keep::first(&lengths, Source(2))?, Hide::after(&lengths, Source(2))?);
    assert_close!(words.kept(), padding.kept());
    let scores = Float::ones((Batch(2), Seq(2), Source(2)), &Cpu);
    assert_eq!(scores.key_masked(&words, 0.0).to_vec::<f32>()?, [1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0]);

    let x = random((Batch(2), Source(2), HeadDim(2)));
    let (options, head) = (AttentionOptions::new().key_mask(&padding), x.unsqueeze(Source));
    let with_head = scaled_dot_product_attention(&head, &head, &head, options);
    assert_close!(scaled_dot_product_attention(&x, &x, &x, options), with_head.squeeze(One));

    for bad in [&lengths + 1, &lengths - 2] {
        let error = Keep::first(&bad, Source(2)).unwrap_err();
        assert_eq!((error.kind(), error.to_string().contains("Source(2)")), (ErrorKind::Index, true));
    }
    Ok(())
}

#[test]
fn a_cache_holds_its_rope_to_its_length() {
    let (keys, values) = random((Head(2), Seq(2), Plus(HeadDim(2), ValueDim(3)))).unjoin(Last);
    let mut cache: KvCache<One, Head, Seq, HeadDim, Cpu, ValueDim> = KvCache::new();
    let rope = Rope::new(Seq(2), 0, HeadDim(2), 100.0, &Cpu);
    let all = cache.append_turned(&rope, &keys, &values);
    assert_close!(all.keys, rope.forward(&keys));
    assert_close!(all.values, values);
    let message = panic_message(|| cache.append_turned(&rope, &keys, &values).keys);
    assert!(message.contains("holds 2 positions, but the rope starts at 0"), "{message}");
    assert_eq!(cache.len(), 2);
}

#[test]
fn class_losses_refuse_probabilities() -> Result<()> {
    let (logits, labels) = (random((Batch(2), Class(3))).requires_grad(), tensor![0, 2].with_axis(Last, Batch));
    let chances = logits.softmax(Class);
    for refused in [cross_entropy(&chances, &labels, Class), nll_loss(&chances, &labels, Class)] {
        assert!(refused.unwrap_err().to_string().contains("the softmax at tests/suite/nn/slips.rs"));
    }
    assert_close!(nll_loss(&chances.log(), &labels, Class)?, cross_entropy(&logits, &labels, Class)?);
    assert_close!(cross_entropy(&(&chances * 1.0), &labels, Class)?, cross_entropy(&chances.detach(), &labels, Class)?);
    Ok(())
}

#[test]
fn a_token_joins_positions_by_their_name() -> Result<()> {
    let (token, words) =
        (Idx::<Class>::full((Batch(1), One), 7, &Cpu), Idx::<Class>::full((Batch(1), Seq(2)), 1, &Cpu));
    let both = cat((&token, &words), Seq);
    assert_eq!((both.dims(), both.to_vec::<i64>()?), ((Batch(1), Seq(3)), vec![7, 1, 1]));
    Ok(())
}

#[test]
fn a_generic_axis_still_splits() {
    fn heads<In: Dim>(x: &Tensor<Float, (Seq, In)>) -> Tensor<Float, (Seq, Head, HeadDim)> {
        x.reshape((Seq, Head(2), HeadDim(2)))
    }
    let x = random((Seq(2), Prod(Head(2), HeadDim(2))));
    assert_close!(heads(&x), x.reshape((Seq, Head, HeadDim)));
}
