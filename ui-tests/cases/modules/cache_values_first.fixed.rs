use dimwise::{nn::KvCache, prelude::*};

dims! { Head, Seq: Causal, HeadDim, ValueDim }

fn main() {
    let (k, v) = Float::ones((Head(2), Seq(1), Plus(HeadDim(2), ValueDim(2))), &Cpu).unjoin(Last);
    let mut cache: KvCache<One, Head, Seq, HeadDim, Cpu, ValueDim> = KvCache::new();
    cache.append(&k, &v);
}
