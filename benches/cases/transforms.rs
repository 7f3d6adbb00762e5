//! Per-sample gradients, Jacobians, Hessians and forward mode.

use crate::serve::{Job, Work};
use dimwise::{
    Result,
    autograd::{hessian, jacobian, jvp, vmap},
    nn::{Conv2d, Linear},
    prelude::*,
};
use std::hint::black_box;

dims! { Batch: Items, Pixel, Hidden, Digit, Channel, Row, Column }

pub fn prepare(job: &Job, device: &AnyDevice) -> Option<Work> {
    let rng = &mut Rng::new(0);
    Some(match (job.workload, &job.sizes[..]) {
        ("per_sample_mlp", &[batch, pixels, hidden]) => {
            let (pixels, hidden) = (Pixel(pixels), Hidden(hidden));
            let (up, down) = (Linear::new(pixels, hidden, rng, device), Linear::new(hidden, Digit(10), rng, device));
            let (x, labels) = (Float::randn((Batch(batch), pixels), rng, device), digits(batch, rng, device));
            timed(move || {
                vmap(Batch, (&x, &labels), |(x, label)| {
                    cross_entropy(&down.forward(&up.forward(x).relu()), label, Digit)?.backward()
                })
            })
        }
        ("per_sample_cnn", &[batch, side, channels]) => per_sample_cnn(batch, side, channels, rng, device),
        ("jacobian", &[width]) => {
            let (net, x) = (network(width, 2, rng, device), Float::randn((Hidden(width),), rng, device));
            timed(move || jacobian(|x| through(&net, x), &x))
        }
        ("hessian", &[width]) => {
            let (net, x) = (network(width, 2, rng, device), Float::randn((Hidden(width),), rng, device));
            timed(move || hessian(|x| through(&net, x).sum(Hidden), &x))
        }
        ("jvp" | "forward", &[batch, width, depth]) => {
            let (net, is_plain) = (network(width, depth, rng, device), job.workload == "forward");
            let [x, v] = std::array::from_fn(|_| Float::randn((Batch(batch), Hidden(width)), rng, device));
            timed(move || if is_plain { Ok(through(&net, &x)) } else { Ok(jvp(|x| through(&net, x), &x, &v)?.1) })
        }
        _ => return None,
    })
}

fn timed<T>(work: impl Fn() -> Result<T> + 'static) -> Work {
    Box::new(move || drop(black_box(work().expect("the job is valid"))))
}

fn digits(count: usize, rng: &mut Rng, device: &AnyDevice) -> Tensor<Int, (Batch,), AnyDevice> {
    Int::randint((Batch(count),), 0..10, rng, device)
}

/// Two convolutions of 3 by 3, each pooled to half its size, and a linear layer.
fn per_sample_cnn(batch: usize, side: usize, channels: usize, rng: &mut Rng, device: &AnyDevice) -> Work {
    let conv = |from, to, rng: &mut Rng| {
        Conv2d::new(Channel(from), Channel(to), 3, ConvOptions::new().padding(1), rng, device)
    };
    let (first, second) = (conv(1, channels, rng), conv(channels, 2 * channels, rng));
    let features = Pixel(2 * channels * (side / 4) * (side / 4));
    let head = Linear::new(features, Digit(10), rng, device);
    let x = Float::randn((Batch(batch), One, Channel(1), Row(side), Column(side)), rng, device);
    let labels = digits(batch, rng, device);
    timed(move || {
        vmap(Batch, (&x, &labels), |(x, label)| {
            let x = second.forward(&first.forward(x).relu().max_pool2d(2)).relu().max_pool2d(2);
            cross_entropy(&head.forward(&x.reshape((features,))), label, Digit)?.backward()
        })
    })
}

type Network = Vec<Linear<Hidden, Hidden, AnyDevice>>;

fn network(width: usize, depth: usize, rng: &mut Rng, device: &AnyDevice) -> Network {
    let mut layers = Vec::from_iter((0..depth).map(|_| Linear::new(Hidden(width), Hidden(width), rng, device)));
    layers.freeze();
    layers
}

fn through<D: dimwise::shape::EndsWith<Hidden, Lead: Dims<Push<Hidden> = D>>>(
    network: &Network,
    x: &Tensor<Float, D, AnyDevice>,
) -> Tensor<Float, D, AnyDevice> {
    network.iter().fold(x.clone(), |x, layer| layer.forward(&x).tanh())
}
