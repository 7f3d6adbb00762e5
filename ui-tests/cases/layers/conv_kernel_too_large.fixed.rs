use dimwise::prelude::*;

fn main() {
    let signal = Float::ones((One, One, Const::<4>), &Cpu);
    let weight = Float::ones((One, One, Const::<5>), &Cpu);
    let _ = signal.conv1d(&weight, None, ConvOptions::new().padding(Const::<2>));
}
