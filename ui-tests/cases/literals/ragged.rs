// Says: `a row of 1`, `a row of 2`
use dimwise::prelude::*;

fn main() {
    let _ = tensor![[1.0, 2.0], [3.0]];
}
