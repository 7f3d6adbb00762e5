//! What `pytorch.rs` cannot record: caches whose rows move, dropout, names, and what padding holds.

use super::*;
use crate::panics::panic_message;
use dimwise::{Result, nn::*, prelude::*};

type Words = Tensor<Float, (Batch, Seq, Hidden)>;

fn words(batch: usize, length: usize, seed: u64) -> Words {
    Float::randn((Batch(batch), Seq(length), Hidden(4)), &mut Rng::new(seed), &Cpu)
}

fn ints(values: &[i64]) -> Tensor<Int, (Batch,)> {
    Int::from_vec(values.to_vec(), (Batch(values.len()),), &Cpu).unwrap()
}

fn decoder(options: BlockOptions) -> DecoderBlock<Hidden, Head, HeadDim, Channel> {
    DecoderBlock::new(Hidden(4), Head(2), HeadDim(2), Channel(6), options, &mut Rng::new(0), &Cpu)
}

#[test]
fn decoding_goes_on_from_the_selected_rows_within_a_window() -> Result<()> {
    let (block, all, rows) = (decoder(BlockOptions::new()), AttentionOptions::new(), ints(&[1, 1, 0]));
    let (x, source, near) = (words(2, 7, 1), words(2, 5, 2), all.causal().window(3));
    let (mut cache, mut read) = (KvCache::<Batch, Head, Seq, HeadDim>::new(), block.cache_source(&source));
    let _ = block.forward_cached(&x.narrow(Seq, 0, 4), None, &mut cache, &read, near, all);
    assert!(cache.select_rows(&ints(&[2])).is_err() && read.select_rows(&ints(&[2])).is_err());
    cache.select_rows(&rows)?;

    let (x, source) = (x.index_select(Batch, &rows)?, source.index_select(Batch, &rows)?);
    let message = panic_message(|| block.cross_attention.forward_cross_cached(&x, &read, all));
    assert!(message.contains("the source's batch is Batch"), "{message}");
    read.select_rows(&rows)?;
    let whole = block.forward(&x, None, &source, near, all);
    for (start, count) in [(4, 1), (5, 2)] {
        let step = block.forward_cached(&x.narrow(Seq, start, count), None, &mut cache, &read, near, all);
        assert_close!(step, whole.narrow(Seq, start, count));
    }
    assert_eq!(cache.contents().unwrap().keys.shape(), [3, 2, 7, 2]);
    Ok(())
}

#[test]
fn each_dropout_follows_the_mode_and_is_repeated_by_a_checkpoint() -> Result<()> {
    let (x, all, plain) = (words(2, 5, 1), AttentionOptions::new(), BlockOptions::new());
    let run = move |block: &DecoderBlock<_, _, _, _>, x: &Words| block.forward(x, None, x, all, all);
    let undropped = run(&decoder(plain), &x);
    assert!(decoder(plain).generators().is_empty());
    for (options, count) in
        [(plain.dropout(0.5), 3), (plain.attention_dropout(0.5), 2), (plain.activation_dropout(0.5), 1)]
    {
        let mut block = decoder(options);
        assert_eq!(block.generators().len(), count);
        let twin = block.to(&Cpu);
        for _ in 0..2 {
            let (kept, recomputed) = (run(&block, &x), checkpoint(&twin, &x, run)?);
            assert_close!(kept, recomputed);
            let [kept, recomputed] = [kept, recomputed].map(|y| (y * words(2, 5, 2)).sum_all().backward());
            let weights = [&block, &twin].map(|block| &block.block.attention.q_proj.weight);
            assert_close!(kept?.get(weights[0]).unwrap(), recomputed?.get(weights[1]).unwrap());
        }
        assert_ne!(run(&block, &x).to_vec::<f32>()?, run(&block, &x).to_vec::<f32>()?);

        block.eval();
        for ((_, own), (_, other)) in block.parameters_mut().into_iter().zip(decoder(plain).parameters()) {
            own.load(other.value().detach())?;
        }
        assert_close!(run(&block, &x), undropped);
    }
    Ok(())
}

#[test]
fn a_block_has_the_names_that_it_is_given() {
    let names = BlockNames {
        attention: "a",
        cross_attention: "c",
        projections: ["in.q", "in.k", "in.v", "out"],
        attention_norm: "a.norm",
        cross_norm: "n2",
        up: "mlp.0",
        down: "mlp.1",
        feed_forward_norm: "n3",
    };
    let mut block = decoder(BlockOptions::new().names(names)).to(&Meta);
    let listed = Vec::from_iter(block.parameters().into_iter().map(|(name, _)| name));
    assert_eq!(listed, Vec::from_iter(block.parameters_mut().into_iter().map(|(name, _)| name)));
    let layers = Vec::from_iter(listed.iter().filter_map(|name| name.strip_suffix(".weight")));
    assert_eq!(layers.join(" "), "a.in.q a.in.k a.in.v a.out a.norm mlp.0 mlp.1 n3 c.in.q c.in.k c.in.v c.out n2");
}

#[test]
fn a_recurrent_layer_reads_nothing_after_a_rows_end() -> Result<()> {
    let lstm = Lstm::bidirectional(Hidden(4), Channel(3), 2, &mut Rng::new(0), &Cpu);
    let (x, lengths) = (words(3, 4, 1), ints(&[2, 0, 4]));
    let spoilt = x.masked_fill(&Hide::after(&lengths, Seq(4))?.hidden().unsqueeze(Last), f64::NAN);
    let mut gradients = Vec::new();
    for x in [&x, &spoilt] {
        let (outputs, state) = lstm.forward_padded(x, &lengths, None)?;
        assert_eq!(state.cell.slice(s![.., 1]).abs().sum_all().item::<f32>()?, 0.0);
        gradients.push(outputs.sum_all().backward()?.get_dyn(lstm.parameters()[0].1.value()).unwrap());
    }
    assert_close!(gradients[0], gradients[1]);

    assert!(lstm.forward_padded(&x, &ints(&[2, 5, 4]), None).is_err());
    let message = panic_message(|| lstm.forward_padded(&x, &ints(&[2]), None));
    assert!(message.contains("Lstm: the lengths are"), "{message}");
    Ok(())
}
