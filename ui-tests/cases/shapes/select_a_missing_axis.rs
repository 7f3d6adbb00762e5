// Says: `Token`, `(Batch, Seq, Hidden)`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Token }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let _ = x.select(Token, 0);
}
