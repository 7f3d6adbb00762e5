//! Single operations.

use crate::{
    serve::{Job, Work, median_seconds},
    work,
};
use candle_core::{D, Device, Result, Tensor};
use candle_nn::{
    attention::{AttnMask, flash_attn},
    ops::{layer_norm, softmax_last_dim},
};
use std::hint::black_box;

pub fn randn(shape: &[usize]) -> Result<Tensor> {
    Tensor::randn(0f32, 1f32, shape, &Device::Cpu)
}

/// Added to attention's scores, it hides the keys that come after each query.
pub fn causal_mask(length: usize) -> Result<Tensor> {
    let row = |query: usize| (0..length).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
    Tensor::from_vec((0..length).flat_map(row).collect::<Vec<f32>>(), (length, length), &Device::Cpu)
}

/// Attention's scaled and masked scores. The queries take the scale, since there are fewer of them.
pub fn scores(q: &Tensor, k: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let scale = (q.dim(D::Minus1)? as f64).powf(-0.5);
    q.affine(scale, 0.0)?.matmul(&k.t()?)?.broadcast_add(mask)
}

/// Times a function of normal random operands of the given shapes.
fn op(job: &Job, shapes: &[&[usize]], function: impl Fn(&[Tensor]) -> Result<Tensor> + 'static) -> Result<Work> {
    let mut operands = Vec::new();
    for (index, shape) in shapes.iter().enumerate() {
        let operand = randn(shape)?;
        operands.push(if job.transposed.contains(&(index + 1)) { operand.t()?.contiguous()?.t()? } else { operand });
    }
    Ok(work(move || function(black_box(operands.as_slice()))))
}

/// candle has two ways, and the one that is faster at these sizes stands for it.
fn attention(job: &Job, batch: usize, heads: usize, length: usize, width: usize) -> Result<Work> {
    let (mask, scale) = (causal_mask(length)?, (width as f32).powf(-0.5));
    let by_head: &[usize] = &[batch, heads, length, width];
    let by_position: &[usize] = &[batch, length, heads, width];
    let mut products = op(job, &[by_head; 3], move |x| softmax_last_dim(&scores(&x[0], &x[1], &mask)?)?.matmul(&x[2]))?;
    let mut flash = op(job, &[by_position; 3], move |x| {
        flash_attn::<f32>(&x[0], &x[1], &x[2], scale, AttnMask::causal(), None, None)
    })?;
    Ok(if median_seconds(&mut products, 0.0, None) < median_seconds(&mut flash, 0.0, None) { products } else { flash })
}

pub fn prepare(job: &Job) -> Result<Option<Work>> {
    let work = match (job.workload, &job.sizes[..]) {
        ("matmul", &[m, k, n]) => op(job, &[&[m, k], &[k, n]], |x| x[0].matmul(&x[1])),
        ("linear", &[m, k, n]) => op(job, &[&[m, k], &[n, k]], |x| x[0].matmul(&x[1].t()?)),
        ("bmm", &[batch, m, k, n]) => op(job, &[&[batch, m, k], &[batch, k, n]], |x| x[0].matmul(&x[1])),
        ("add", &[n]) => op(job, &[&[n], &[n]], |x| x[0].add(&x[1])),
        ("add_row", &[m, n]) => op(job, &[&[m, n], &[n]], |x| x[0].broadcast_add(&x[1])),
        ("exp", &[n]) => op(job, &[&[n]], |x| x[0].exp()),
        // `gelu` is the tanh approximation, which is another function.
        ("gelu", &[n]) => op(job, &[&[n]], |x| x[0].gelu_erf()),
        ("chain6", &[n]) => op(job, &[&[n], &[n], &[n]], |x| {
            let (a, b, c) = (&x[0], &x[1], &x[2]);
            a.mul(b)?.add(c)?.relu()?.mul(a)?.sub(b)?.mul(c)
        }),
        ("sum_last", &[m, n]) => op(job, &[&[m, n]], |x| x[0].sum(1)),
        ("sum_first", &[m, n]) => op(job, &[&[m, n]], |x| x[0].sum(0)),
        ("softmax", &[m, n]) => op(job, &[&[m, n]], |x| softmax_last_dim(&x[0])),
        ("layer_norm", &[m, n]) => op(job, &[&[m, n], &[n], &[n]], |x| layer_norm(&x[0], &x[1], &x[2], 1e-5)),
        ("transpose", &[m, n]) => op(job, &[&[m, n]], |x| x[0].t()?.contiguous()),
        ("conv2d", &[batch, channels, filters, height, width]) => {
            let (images, weights) = ([batch, channels, height, width], [filters, channels, 3, 3]);
            op(job, &[&images, &weights], |x| x[0].conv2d(&x[1], 1, 1, 1, 1))
        }
        ("attention", &[batch, heads, length, width]) => attention(job, batch, heads, length, width),
        _ => return Ok(None),
    };
    work.map(Some)
}
