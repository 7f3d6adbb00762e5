// Says: `the pattern comes first`
use dimwise::prelude::*;

dims! { Hidden, Out }

fn main() {
    let w = Float::ones((Hidden(8), Out(5)), &Cpu);
    let _y = rearrange!(w, "h o -> o h");
}
