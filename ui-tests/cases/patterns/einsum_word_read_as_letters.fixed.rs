use dimwise::prelude::*;

dims! { Side = 7 }

fn main() {
    let row = Float::ones((Side,), &Cpu);
    let _y = einsum!("s, s ->", row, row);
}
