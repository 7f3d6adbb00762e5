//! Helpers that several test modules share.

use dimwise::{Cpu, DynTensor, FloatType, Result, Rng, autograd::GradOptions};

/// Seeded standard normal values in f64.
pub fn normal(shape: &[usize], seed: u64) -> DynTensor {
    DynTensor::randn(shape, FloatType::F64, &mut Rng::new(seed), &Cpu).unwrap()
}

/// Holds the gradient of `function` at each element of its f64 `inputs` against central differences.
#[track_caller]
pub fn assert_gradients(inputs: &[DynTensor], function: impl Fn(&[DynTensor]) -> Result<DynTensor>) {
    const STEP: f64 = 1e-6;
    let leaves: Vec<_> = inputs.iter().map(|input| input.detach().requires_grad().unwrap()).collect();
    let output = function(&leaves).unwrap();
    let weights = normal(output.shape(), 99);
    let loss = output.mul(&weights).unwrap().sum_all().unwrap();
    let gradients = loss.grad(&leaves.iter().collect::<Vec<_>>(), GradOptions::new()).unwrap();

    for (position, (input, gradient)) in inputs.iter().zip(gradients).enumerate() {
        for (element, analytic) in gradient.to_vec::<f64>().unwrap().into_iter().enumerate() {
            let loss_at = |shift: f64| {
                let (mut values, mut moved) = (input.to_vec::<f64>().unwrap(), leaves.clone());
                values[element] += shift;
                moved[position] = DynTensor::from_slice(&values, input.shape(), input.device())?.requires_grad()?;
                function(&moved)?.mul(&weights)?.sum_all()?.item::<f64>()
            };
            let numeric = (loss_at(STEP).unwrap() - loss_at(-STEP).unwrap()) / (2.0 * STEP);
            assert!(
                (analytic - numeric).abs() <= 1e-6 * numeric.abs().max(1.0),
                "input {position}, element {element}: the gradient is {analytic}, but differences give {numeric}"
            );
        }
    }
}

/// Requires each piece of code in the second column of a page's table to stand in the source of its tests.
#[track_caller]
pub fn assert_table_is_run(page: &str, source: &str) {
    let squeezed = |text: &str| text.replace(|letter: char| letter.is_whitespace() || letter == '\\', "");
    let (source, rows) = (squeezed(source), page.lines().filter(|line| line.starts_with("| `")));
    let cells = rows.map(|row| row.split_once(" | ").expect("a row has two cells").1);
    let entries: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(!entries.is_empty());
    for entry in entries {
        assert!(source.contains(&squeezed(entry)), "nothing here runs `{entry}`");
    }
}
