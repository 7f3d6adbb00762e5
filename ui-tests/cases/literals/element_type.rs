// Says: `usize`
use dimwise::prelude::*;

fn main() {
    let _ = tensor![1_usize, 2];
}
