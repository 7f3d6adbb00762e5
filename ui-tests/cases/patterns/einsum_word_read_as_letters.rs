// Says: `(Side,)`, `each letter is a label`
use dimwise::prelude::*;

dims! { Side = 7 }

fn main() {
    let row = Float::ones((Side,), &Cpu);
    let _y = einsum!("side, side ->", row, row);
}
