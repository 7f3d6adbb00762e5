// Says: `Const<2>`, `Dyn`
use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    let end = 2;
    let _: Tensor<Float, (Rgb, Const<2>)> = x.slice(s![.., ..end]);
}
