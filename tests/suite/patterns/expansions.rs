//! How the macros treat the code around them.

use dimwise::prelude::*;
use std::{cell::RefCell, ops::Deref, rc::Rc};

type Vector = Tensor<Float, (Dyn,)>;

fn vector(values: &[f32]) -> Vector {
    Float::from_vec(values.to_vec(), (Dyn(values.len()),), &Cpu).unwrap()
}

#[test]
fn arguments_are_evaluated_once_from_left_to_right() {
    let log = RefCell::new(Vec::new());
    let noted = |name: &'static str| log.borrow_mut().push(name);
    let operand = |name, values: &[f32]| (noted(name), vector(values)).1;
    let part = |name, size| (noted(name), Dyn(size)).1;
    let y =
        einsum!("(a b), b -> a", operand("x", &[1.0, 2.0]), operand("y", &[3.0]), b = part("b", 1), a = part("a", 2));
    assert_eq!(y.to_vec::<f32>().unwrap(), [3.0, 6.0]);
    assert_eq!(*log.borrow(), ["x", "y", "b", "a"]);
}

#[test]
fn operands_are_borrowed_through_any_deref() {
    struct Weight(Vector);
    impl Deref for Weight {
        type Target = Vector;
        fn deref(&self) -> &Vector {
            &self.0
        }
    }
    let owned = vector(&[2.0]);
    let (borrowed, shared, weight) = (&owned, Rc::new(vector(&[3.0])), Weight(vector(&[5.0])));
    let product = einsum!("a,a,a,a,a,a->", owned, borrowed, &owned, shared, weight, borrowed + 1.0,);
    assert_eq!(product.item::<f32>().unwrap(), 360.0);
    assert_eq!(einsum!("a,a", owned, weight).item::<f32>().unwrap(), 10.0);
}

/// Nothing is imported here, and the names that expansions use all mean something else.
mod among_clashing_names {
    struct FitsTerm;
    struct Prod;
    const PATTERN: usize = 2;

    impl FitsTerm {
        fn check(_: Prod) -> ::dimwise::Dyn {
            ::dimwise::Dyn(PATTERN)
        }
    }

    pub fn pair_sums<A: ::dimwise::Device>(
        call: &::dimwise::Tensor<::dimwise::Float, (::dimwise::Dyn,), A>,
    ) -> ::dimwise::Tensor<::dimwise::Float, (::dimwise::Dyn,), A> {
        let (operand_0, dims) = (call, Prod);
        ::dimwise::einsum!("(a b), (a b) -> a", call, operand_0, b = FitsTerm::check(dims))
    }
}

#[test]
fn expansions_are_hygienic() {
    assert_eq!(among_clashing_names::pair_sums(&vector(&[1.0, 2.0, 3.0, 4.0])).to_vec::<f32>().unwrap(), [5.0, 25.0]);
}
