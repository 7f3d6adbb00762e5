use dimwise::prelude::*;

fn main() {
    let links = tensor![[true, false], [true, true]].to_int();
    let _ = links.matmul(&links);
}
