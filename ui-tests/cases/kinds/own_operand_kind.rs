// Says: `SEALED`
use dimwise::{bounds::Mixes, prelude::*};

dims! { Seq, Key }

impl Mixes<Seq> for Int {
    type Mixed = Int;
}

fn main() {
    let x = Int::ones((Seq(2), Key(3)), &Cpu);
    let _ = x.sum(Seq) + 1;
}
