use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((Const::<0>,), &Cpu);
}
