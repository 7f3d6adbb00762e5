// Says: `Float`, `Bool`
use dimwise::{autograd::jacobian, prelude::*};

fn main() {
    let mask = tensor![true, false];
    jacobian(|x| x.to_float() * 2.0, &mask).map(drop).unwrap();
}
