// Says: `SEALED`
use dimwise::{prelude::*, shape::Selector};

dims! { Seq, Key }

#[derive(Clone, Copy)]
struct Time;

impl Selector for Time {
    type Key = Seq;
}

fn main() {
    let x = Int::ones((Seq(2), Key(3)), &Cpu);
    let _ = x.sum(Seq) + 1;
}
