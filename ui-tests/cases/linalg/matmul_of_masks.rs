// Says: `Bool`
use dimwise::prelude::*;

fn main() {
    let links = tensor![[true, false], [true, true]];
    let _ = links.matmul(&links);
}
