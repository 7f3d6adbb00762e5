use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() {
    let x = Float::ones((Const::<2>, Rgb), &Cpu);
    let _ = x.reshape((Const::<6>,));
}
