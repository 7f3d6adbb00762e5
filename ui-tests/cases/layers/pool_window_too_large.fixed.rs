use dimwise::prelude::*;

fn main() {
    let image = Float::ones((Const::<2>, Const::<2>), &Cpu);
    let _ = image.max_pool2d(Const::<2>);
}
