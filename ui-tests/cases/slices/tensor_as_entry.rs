// Says: `index_select`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let row = tensor![1].slice(s![0]);
    let _ = x.slice(s![&row]);
}
