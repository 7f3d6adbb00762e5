use dimwise::prelude::*;

dims! { Side = 7 }

fn main() {
    let row = Float::ones((Side,), &Cpu);
    let _y = rearrange!("(n p) -> n p", row, n = Dyn, p = Const::<7>);
}
