// Says: `Complex`, `.real()`
use dimwise::prelude::*;

dims! { Batch, Mode }

fn main() {
    let amplitudes = Complex::ones((Batch(2), Mode(3)), &Cpu);
    let _ = amplitudes.to_float();
}
