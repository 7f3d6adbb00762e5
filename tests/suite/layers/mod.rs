//! Norms, rope, attention, convolution, pooling and losses, where the conformance cases do not reach.

mod attention;
mod generic;
mod lookups;
mod losses;
mod norms;
mod volumes;
mod windows;

use crate::support::normal;
use dimwise::{Result, autograd::GradOptions, prelude::*};

/// A plain backward pass runs the device's kernel, and a recorded one the composite. Holds the two together.
#[track_caller]
fn assert_both_backward_passes_agree(inputs: &[DynTensor], function: impl Fn(&[DynTensor]) -> Result<DynTensor>) {
    for (precision, tolerance) in [(F64, 1e-10), (F32, 2e-4)] {
        let leaves: Vec<_> = inputs.iter().map(|x| x.to_dtype(precision).unwrap().requires_grad().unwrap()).collect();
        let [by_kernel, by_composite] = [GradOptions::new(), GradOptions::new().create_graph()].map(|options| {
            let output = function(&leaves).unwrap();
            let loss = output.mul(normal(output.shape(), 98)).unwrap().sum_all().unwrap();
            loss.grad(&leaves.iter().collect::<Vec<_>>(), options).unwrap()
        });
        for (by_kernel, by_composite) in by_kernel.iter().zip(&by_composite) {
            assert_close!(by_kernel, by_composite, rtol = tolerance, atol = tolerance);
        }
    }
}

/// A tensor of f64 whose every element is `element` of its index.
fn tabulate<const N: usize>(shape: [usize; N], element: impl Fn([usize; N]) -> f64) -> DynTensor {
    let index_of = |mut position: usize| {
        let mut index = shape;
        for size in index.iter_mut().rev() {
            (position, *size) = (position / *size, position % *size);
        }
        index
    };
    let values: Vec<f64> = (0..shape.iter().product()).map(|position| element(index_of(position))).collect();
    DynTensor::from_slice(&values, &shape, &Cpu).unwrap()
}

/// The elements of `x` by their indices.
fn reader<const N: usize>(x: &DynTensor) -> impl Fn([usize; N]) -> f64 + use<N> {
    let (values, shape) = (x.to_vec::<f64>().unwrap(), x.shape().to_vec());
    move |index| values[index.iter().zip(&shape).fold(0, |position, (index, size)| position * size + index)]
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("there was no error about `{words}`") };
    assert!(error.to_string().contains(words), "`{error}` does not say `{words}`");
}
