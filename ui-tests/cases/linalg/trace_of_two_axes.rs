// Says: `square`, `(Left, Right)`
use dimwise::prelude::*;

dims! { Left, Right }

fn main() {
    let _ = Float::ones((Left(2), Right(2)), &Cpu).trace();
}
