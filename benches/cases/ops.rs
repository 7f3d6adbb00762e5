//! Single operations.

use crate::{
    precision_of,
    serve::{Job, Work},
};
use dimwise::{Result, prelude::*};
use std::hint::black_box;

dims! { Batch, Head, Seq: Positions, Row, Inner, Column, Channel, Filter }

/// The same values, stored with the last two axes swapped.
fn stored_transposed(tensor: &DynTensor) -> Result<DynTensor> {
    tensor.transpose(-2, -1)?.contiguous()?.transpose(-2, -1)
}

pub fn prepare(job: &Job, device: &AnyDevice) -> Result<Option<Work>> {
    let mut rng = Rng::new(0);
    let mut transposed = (1..).map(|operand| job.transposed.contains(&operand));

    /// Times an expression over normal random operands of the given shapes.
    macro_rules! op {
        ($($operand:ident = $dims:expr),* => $result:expr) => {{
            $(
                let mut $operand = Float::randn($dims, &mut rng, device).to_dtype(precision_of(job));
                if transposed.next() == Some(true) {
                    $operand = Float::from_dyn(stored_transposed($operand.as_dyn())?, $dims, device)?;
                }
            )*
            Box::new(move || {
                $(let $operand = black_box(&$operand);)*
                drop(black_box($result));
            })
        }};
    }

    let matrix = |rows, columns| (Row(rows), Column(columns));
    let work: Work = match (job.workload, &job.sizes[..]) {
        ("matmul", &[m, k, n]) => op!(a = (Row(m), Inner(k)), b = (Inner(k), Column(n)) => a.matmul(b)),
        ("complex_matmul", &[m, k, n]) => {
            let a = Complex::randn((Row(m), Inner(k)), &mut rng, device);
            let b = Complex::randn((Inner(k), Column(n)), &mut rng, device);
            Box::new(move || drop(black_box(black_box(&a).matmul(black_box(&b)))))
        }
        ("linear", &[m, k, n]) => op!(x = (Row(m), Inner(k)), w = (Column(n), Inner(k)) => x.linear(w, None)),
        ("bmm", &[batch, m, k, n]) => {
            op!(a = (Batch(batch), Row(m), Inner(k)), b = (Batch(batch), Inner(k), Column(n)) => a.matmul(b))
        }
        ("add", &[n]) => op!(a = (Row(n),), b = (Row(n),) => a + b),
        ("add_matrices", &[m, n]) => op!(a = matrix(m, n), b = matrix(m, n) => a + b),
        ("add_row", &[m, n]) => op!(a = matrix(m, n), b = (Column(n),) => a + b),
        ("exp", &[n]) => op!(x = (Row(n),) => x.exp()),
        ("gelu", &[n]) => op!(x = (Row(n),) => x.gelu()),
        ("chain6", &[n]) => op!(a = (Row(n),), b = (Row(n),), c = (Row(n),) => {
            fuse([a, b, c], |[a, b, c]| [((a * b + c).relu() * a - b) * c])
        }),
        ("sum_last", &[m, n]) => op!(x = matrix(m, n) => x.sum(Column)),
        ("sum_first", &[m, n]) => op!(x = matrix(m, n) => x.sum(Row)),
        ("softmax", &[m, n]) => op!(x = matrix(m, n) => x.softmax(Column)),
        ("layer_norm", &[m, n]) => {
            op!(x = matrix(m, n), w = (Column(n),), b = (Column(n),) => x.layer_norm(Some(w), Some(b), 1e-5))
        }
        ("transpose", &[m, n]) => op!(x = matrix(m, n) => x.t().contiguous()),
        #[cfg(feature = "fft")]
        ("rfft2", &[m, n]) => op!(x = matrix(m, n) => x.rfft((Row, Column))),
        ("conv2d", &[batch, channels, filters, height, width]) => {
            let images = (Batch(batch), Channel(channels), Row(height), Column(width));
            op!(x = images, w = (Filter(filters), Channel(channels), Dyn(3), Dyn(3)) => {
                x.conv2d(w, None, ConvOptions::new().padding(1))
            })
        }
        ("attention", &[batch, heads, length, width]) => {
            let dims = (Batch(batch), Head(heads), Seq(length), Column(width));
            op!(q = dims, k = dims, v = dims => scaled_dot_product_attention(q, k, v, AttentionOptions::new().causal()))
        }
        _ => return Ok(None),
    };
    Ok(Some(work))
}
