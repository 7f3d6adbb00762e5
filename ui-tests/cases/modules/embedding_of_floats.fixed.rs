use dimwise::{nn::Embedding, prelude::*};

dims! { Seq, Vocab, Hidden }

fn main() -> dimwise::Result<()> {
    let tokens = Embedding::new(Vocab(9), Hidden(4), &mut Rng::new(0), &Cpu);
    let _ = tokens.forward(&Int::arange(Seq(3), &Cpu))?;
    Ok(())
}
