use dimwise::prelude::*;

dims! { Seq }

fn main() {
    let (a, b) = (Float::ones((Seq(2),), &Meta), Float::ones((Seq(2),), &Meta));
    let _ = cat((&a, &b), Seq);
}
