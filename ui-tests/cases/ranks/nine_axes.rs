// Says: `up to 8 axes`
use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((One, One, One, One, One, One, One, One, One), &Cpu);
}
