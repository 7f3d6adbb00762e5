//! Single operations.

use crate::{Case, Work};
use dimwise::prelude::*;
use std::hint::black_box;

dims! { Batch, Head, Seq, Row, Inner, Column, Channel, Filter }

const FLAT: (Row,) = (Row(4096 * 1024),);
const ROWS: (Row, Column) = (Row(4096), Column(1024));
const HEADS: (Batch, Head, Seq, Column) = (Batch(4), Head(12), Seq(512), Column(64));

/// Times an expression over normal random operands of the given shapes.
macro_rules! op {
    ($($operand:ident = $dims:expr),* => $result:expr) => {{
        let mut rng = Rng::new(0);
        $(let $operand = Float::randn($dims, &mut rng, &Cpu);)*
        Box::new(move || {
            $(let $operand = black_box(&$operand);)*
            drop(black_box($result));
        })
    }};
}

fn matmul(size: usize) -> Work {
    op!(a = (Row(size), Inner(size)), b = (Inner(size), Column(size)) => a.matmul(b))
}

pub const CASES: &[Case] = &[
    ("matmul_1024", || matmul(1024)),
    ("matmul_256", || matmul(256)),
    ("matmul_64", || matmul(64)),
    ("gemv", || op!(x = (Row(1), Inner(2048)), w = (Column(8192), Inner(2048)) => x.linear(w, None))),
    ("bmm", || op!(a = (Batch(96), Row(128), Inner(64)), b = (Batch(96), Inner(64), Column(128)) => a.matmul(b))),
    ("add_16", || op!(a = (Row(16),), b = (Row(16),) => a + b)),
    ("add_4m", || op!(a = FLAT, b = FLAT => a + b)),
    ("add_bcast", || op!(a = ROWS, b = (ROWS.1,) => a + b)),
    ("exp_4m", || op!(x = FLAT => x.exp())),
    ("gelu_4m", || op!(x = FLAT => x.gelu())),
    (
        "chain6_4m",
        || op!(a = FLAT, b = FLAT, c = FLAT => fuse([a, b, c], |[a, b, c]| [((a * b + c).relu() * a - b) * c])),
    ),
    ("sum_last", || op!(x = ROWS => x.sum(Column))),
    ("sum_first", || op!(x = ROWS => x.sum(Row))),
    ("softmax", || op!(x = ROWS => x.softmax(Column))),
    ("layer_norm", || op!(x = ROWS, w = (ROWS.1,), b = (ROWS.1,) => x.layer_norm(Some(w), Some(b), 1e-5))),
    ("transpose", || op!(x = (Row(2048), Column(2048)) => x.t().contiguous())),
    ("conv2d", || {
        op!(x = (Batch(8), Channel(64), Row(56), Column(56)), w = (Filter(64), Channel(64), Dyn(3), Dyn(3)) => {
            x.conv2d(w, None, ConvOptions::new().padding(1))
        })
    }),
    (
        "attention",
        || op!(q = HEADS, k = HEADS, v = HEADS => scaled_dot_product_attention(q, k, v, AttentionOptions::new().causal())),
    ),
];
