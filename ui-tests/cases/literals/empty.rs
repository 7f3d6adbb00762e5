// Says: `empty`
use dimwise::prelude::*;

fn main() {
    let _ = tensor![];
}
