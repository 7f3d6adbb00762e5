// Says: `Meta`, `one device`
use dimwise::prelude::*;

dims! { Seq }

fn main() {
    let (a, b) = (Float::ones((Seq(2),), &Meta), Float::ones((Seq(2),), &Cpu));
    let _ = cat((&a, &b), Seq);
}
