use dimwise::prelude::*;

dims! { Class, Height: Space, Width: Space }

fn main() {
    let _ = Float::ones((Class(2), Height(2), Width(2)), &Cpu).softmax(Class);
}
