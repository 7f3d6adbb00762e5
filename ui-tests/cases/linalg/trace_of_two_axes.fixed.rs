use dimwise::prelude::*;

dims! { Left, Right }

fn main() {
    let _ = Float::ones((Left(2), Left(2)), &Cpu).trace();
}
