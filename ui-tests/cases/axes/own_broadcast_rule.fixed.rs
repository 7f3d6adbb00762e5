use dimwise::prelude::*;

dims! { Seq, Key }

fn main() {
    let x = Int::ones((Seq(2), Key(3)), &Cpu);
    let _ = x.sum(Seq) + 1;
}
