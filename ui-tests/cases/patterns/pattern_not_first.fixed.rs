use dimwise::prelude::*;

dims! { Hidden, Out }

fn main() {
    let w = Float::ones((Hidden(8), Out(5)), &Cpu);
    let _y = rearrange!("h o -> o h", w);
}
