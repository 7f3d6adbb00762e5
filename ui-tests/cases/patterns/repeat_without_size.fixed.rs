use dimwise::prelude::*;

dims! { Hidden, Out, Copies }

fn main() {
    let w = Float::ones((Hidden(8), Out(5)), &Cpu);
    let _y = repeat!("h o -> (h r) o", w, r = Copies(2));
}
