//! `#[checked]` leaves a correct program as it was, whatever types it has.

use dimwise::{Result, nn::*, prelude::*};
use std::sync::{Arc, RwLock};
use std::{cell::RefCell, error::Error, fmt::Display, path::Path, path::PathBuf};

dims! { Batch, Hidden }

type Row = Tensor<Float, (Hidden,)>;

fn row(values: [f32; 2]) -> Row {
    Float::from_vec(values.to_vec(), (Hidden(2),), &Cpu).unwrap()
}

#[checked]
fn difference(left: &Row, mut right: &Row, swap: Option<&Row>) -> Row {
    if let Some(other) = swap {
        return left - other;
    }
    if right.numel() == 0 {
        right = left;
    }
    left - right
}

#[test]
fn references_are_still_coerced() -> Result<()> {
    let (plain, param) = (row([5.0, 7.0]), Param::new(row([1.0, 2.0])));
    let (shared, boxed, rows) = (Arc::new(plain.clone()), Box::new(plain.clone()), [&plain]);
    assert_eq!(difference(&plain, &param, None).to_vec::<f32>()?, [4.0, 5.0]);
    assert_eq!(difference(&shared, &boxed, Some(&param)).to_vec::<f32>()?, [4.0, 5.0]);
    assert_eq!(rows.iter().map(|row| difference(row, row, None)).sum::<Row>().to_vec::<f32>()?, [0.0, 0.0]);
    let (cell, lock, params) = (RefCell::new(plain.clone()), RwLock::new(plain), [&param]);
    assert_eq!(difference(&cell.borrow_mut(), &lock.write().unwrap(), None).to_vec::<f32>()?, [0.0, 0.0]);
    assert_eq!(params.iter().map(|param| difference(&shared, param, None)).sum::<Row>().to_vec::<f32>()?, [4.0, 5.0]);
    Ok(())
}

#[derive(Module)]
struct Stack<Dev: Device> {
    first: Linear<Hidden, Hidden, Dev>,
    others: Vec<Linear<Hidden, Hidden, Dev>>,
    #[module(skip)]
    name: Box<dyn Display + Send + Sync>,
}

#[checked]
impl<Dev: Device> Stack<Dev> {
    fn new(depth: usize, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let first = Linear::new(Hidden(2), Hidden(2), rng, device);
        Ok(Stack { others: (1..depth).map(|_| first.clone()).collect(), first, name: Box::new("stack") })
    }

    pub fn layers(&self) -> impl Iterator<Item = &Linear<Hidden, Hidden, Dev>> {
        [&self.first].into_iter().chain(&self.others)
    }

    fn weight(&self) -> &Tensor<Float, (Hidden, Hidden), Dev> {
        &self.first.weight
    }

    fn total<D: Axes<Last = Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> (Tensor<Float, D, Dev>, Result<f32>) {
        match self.others.len() {
            0 => (self.first.forward(x), x.sum_all().item()),
            1..=9 => (self.layers().map(|layer| layer.forward(x)).sum(), Ok(x.sum_all().item().unwrap_or(0.0))),
            _ => unreachable!(),
        }
    }
}

#[checked]
impl<Dev: Device> Display for Stack<Dev> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let weight = self.weight().sum_all() * 0.0 + 1.0;
        write!(f, "{} {weight}", self.name)
    }
}

#[test]
fn results_are_still_inferred_and_coerced() -> Result<()> {
    let stack = Stack::new(3, &mut Rng::new(0), &Cpu)?;
    let x = Float::ones((Batch(3), Hidden(2)), &Cpu);
    let (all, sum) = stack.total(&x);
    assert_close!(all, stack.first.forward(&x) * 3.0);
    assert_eq!(sum?, 6.0);
    assert!(stack.to_string().starts_with("stack "));
    Ok(())
}

#[checked]
fn longer<'a, const SKIP: usize>(left: &'a [i32; 2], right: &'a [i32]) -> &'a [i32] {
    if left.len() > right.len() + SKIP { left } else { right }
}

#[checked]
fn label(folder: &Path, name: &str, x: &Row) -> Box<dyn Display> {
    let _kept = x.exp();
    Box::new(format!("{} {name} {}", folder.display(), x.numel()))
}

struct Named<T>(T);

#[checked]
fn inner<T>(named: &Named<T>) -> &T {
    &named.0
}

#[checked]
fn squared(x: &Row) -> Tensor<Float, ()> {
    einsum!("h, h ->", x, x)
}

#[test]
fn a_function_is_still_a_value() -> Result<()> {
    let pointer: fn(&Row) -> Tensor<Float, ()> = squared;
    let x = row([1.0, 2.0]);
    assert_eq!(pointer(inner(&Named(x.clone()))).item::<f32>()?, 5.0);
    assert_eq!([x].iter().map(squared).sum::<Tensor<Float, ()>>().item::<f32>()?, 5.0);
    Ok(())
}

#[test]
fn other_types_are_left_alone() {
    assert_eq!(longer::<0>(&[1, 2], &[3]), [1, 2]);
    let (folder, name) = (PathBuf::from("a"), "b".to_owned());
    assert_eq!(label(&folder, &name, &row([0.0; 2])).to_string(), "a b 2");
}

#[checked]
fn ends_in_every_way(x: Option<&Row>, way: usize) -> std::result::Result<(Row, Row), Box<dyn Error>> {
    match (x, way) {
        (Some(x), 0) => Ok((
            x.clone(),
            #[cfg(false)]
            x.exp(),
            -x,
        )),
        (Some(_), _) => Err(Box::new(std::fmt::Error)),
        (None, _) => std::process::exit(1),
    }
}

#[test]
fn an_error_an_exit_and_what_is_compiled_out_are_left_alone() {
    let x = row([1.0, 2.0]);
    assert_close!(ends_in_every_way(Some(&x), 0).unwrap().1, -&x);
    assert!(ends_in_every_way(Some(&x), 1).is_err());
}

#[checked]
fn reads_in_every_way(x: &Row) -> String {
    let (r#type, range) = (x.sum_all(), x.relu());
    let count = (0..range.numel()).count();
    let shadowed = x.exp();
    let shadowed = shadowed.log().round();
    let nested = no_grad(|| {
        let inner = &shadowed + 1.0;
        inner.sum_all()
    });
    format!("{type} {count} {nested}")
}

#[test]
fn a_tensor_that_is_read_in_any_way_is_used() {
    let (three, five) = (row([1.0, 2.0]).sum_all(), row([2.0, 3.0]).sum_all());
    assert_eq!(reads_in_every_way(&row([1.0, 2.0])), format!("{three} 2 {five}"));
}
