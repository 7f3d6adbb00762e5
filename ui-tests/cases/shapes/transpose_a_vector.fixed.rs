use dimwise::prelude::*;

dims! { Seq }

fn main() {
    let x = Float::ones((Seq(5),), &Cpu);
    let _ = x.unsqueeze(Last).t();
}
