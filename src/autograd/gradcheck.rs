//! Testing gradients against finite differences.

use super::region::{Function, call_user};
use crate::{
    base::{DType, Result, ensure},
    raw::{
        DynTensor,
        tape::{GradOptions, gradients_of},
    },
};

const STEP: f64 = 1e-6;
const TOLERANCE: f64 = 1e-5;

/// Compares the derivative of each output element by each input element. A complex one counts as its two parts.
pub(crate) fn gradcheck(function: Function, inputs: &[DynTensor]) -> Result<()> {
    let as_reals = |tensors: &[DynTensor]| -> Result<Vec<_>> {
        tensors.iter().map(|x| if x.is_complex() { x.interleaved() } else { Ok(x.clone()) }).collect()
    };
    let mut of_reals = |reals: &[DynTensor]| {
        let given =
            reals.iter().zip(inputs).map(|(x, like)| if like.is_complex() { x.deinterleaved() } else { x.clone() });
        as_reals(&function(&Vec::from_iter(given))?)
    };
    check_reals(&mut of_reals, &as_reals(inputs)?)
}

fn check_reals(function: Function, inputs: &[DynTensor]) -> Result<()> {
    let leaf = |input: &DynTensor| input.detach().in_precision(DType::F64)?.requires_grad();
    let inputs = inputs.iter().map(leaf).collect::<Result<Vec<_>>>()?;
    let outputs = call_user(true, || function(&inputs))?;

    // For each output element, the gradient of each input.
    let mut analytic: Vec<(String, Vec<Vec<f64>>)> = Vec::new();
    for (number, output) in (1..).zip(&outputs) {
        let dtype = output.dtype();
        ensure!(dtype == DType::F64, Kind, "output {number} is {dtype} for f64 inputs, which is too coarse to check");
        for element in 0..output.numel() {
            let seed = with_element(&output.zeros_like()?, element, |_| 1.0)?;
            let seeded: Vec<_> = output.is_tracked().then_some((output, &seed)).into_iter().collect();
            let gradients =
                gradients_of(&seeded, &inputs.iter().collect::<Vec<_>>(), GradOptions::new().retain_graph())?;
            let name = format!("output {number} at {:?}", output.coordinates(element));
            analytic.push((name, gradients.iter().map(DynTensor::to_vec).collect::<Result<_>>()?));
        }
    }

    for (position, input) in inputs.iter().enumerate() {
        for element in 0..input.numel() {
            let mut values_at = |shift: f64| {
                let mut moved = inputs.clone();
                moved[position] = with_element(input, element, |value| value + shift)?.requires_grad()?;
                let outputs = call_user(true, || function(&moved))?;
                Ok(outputs.iter().map(DynTensor::to_vec).collect::<Result<Vec<Vec<f64>>>>()?.concat())
            };
            let (above, below): (Result<Vec<f64>>, Result<Vec<f64>>) = (values_at(STEP), values_at(-STEP));
            for ((output, gradients), (above, below)) in analytic.iter().zip(above?.into_iter().zip(below?)) {
                let (claimed, measured) = (gradients[position][element], (above - below) / (2.0 * STEP));
                ensure!(
                    (claimed - measured).abs() <= TOLERANCE * measured.abs().max(1.0),
                    Autograd,
                    "the derivative of {output} by input {} at {:?} is {claimed:.6e}, but finite differences give {measured:.6e}",
                    position + 1,
                    input.coordinates(element)
                );
            }
        }
    }
    Ok(())
}

fn with_element(tensor: &DynTensor, element: usize, change: impl FnOnce(f64) -> f64) -> Result<DynTensor> {
    let mut values = tensor.to_vec::<f64>()?;
    values[element] = change(values[element]);
    DynTensor::from_slice(&values, tensor.shape(), tensor.device())
}
