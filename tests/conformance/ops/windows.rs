//! Convolution, pooling, resampling and grids.

use crate::call::{Arg, Call, FromArg, Outcome, Stop};
use dimwise::{Result, prelude::*};

/// Runs `$body` with `$lengths` as what users give for that many axes: a number, a pair or a triple.
macro_rules! per_side {
    ($lengths:expr, |$side:ident| $body:expr) => {
        match $lengths[..] {
            [$side] => $body,
            [a, b] => {
                let $side = (a, b);
                $body
            }
            [a, b, c] => {
                let $side = (a, b, c);
                $body
            }
            _ => panic!("there are one to three lengths"),
        }
    };
}

pub fn dynamic(call: &Call) -> Outcome {
    let (x, other) = (|| call.tensor(0), || call.tensor(1));
    let bias = || call.optional::<DynTensor>(2, "bias");
    // The number in a name such as `max_pool2d`.
    let axes = call.op.chars().find_map(|digit| digit.to_digit(10)).unwrap_or(0) as usize;
    let with_indices = |wanted: Option<bool>, (values, indices)| {
        Ok(if wanted == Some(true) { vec![values, indices] } else { vec![values] })
    };
    Ok(vec![match call.op.as_str() {
        "conv1d" => x().conv1d(&other(), bias().as_ref(), conv(call))?,
        "conv2d" => x().conv2d(&other(), bias().as_ref(), conv(call))?,
        "conv3d" => x().conv3d(&other(), bias().as_ref(), conv(call))?,
        "conv_transpose1d" => x().conv_transpose1d(&other(), bias().as_ref(), conv(call))?,
        "conv_transpose2d" => x().conv_transpose2d(&other(), bias().as_ref(), conv(call))?,
        "conv_transpose3d" => x().conv_transpose3d(&other(), bias().as_ref(), conv(call))?,
        "nn.functional.unfold" => {
            let pair =
                |position, name, default| <[usize; 2]>::try_from(each(call, position, name, 2, default)).unwrap();
            let tuple = |position, name, default| <(usize, usize)>::from(pair(position, name, default));
            let options = ConvOptions::new().dilation(tuple(2, "dilation", 1)).padding(tuple(3, "padding", 0));
            x().im2col(pair(1, "kernel_size", 1), options.stride(tuple(4, "stride", 1)))?
        }
        "max_pool1d" | "max_pool2d" | "max_pool3d" if call.named("return_indices") == Some(true) => {
            let pool = [
                DynTensor::max_pool1d_with_indices,
                DynTensor::max_pool2d_with_indices,
                DynTensor::max_pool3d_with_indices,
            ];
            return with_indices(Some(true), pool[axes - 1](&x(), window(call, axes))?);
        }
        "max_pool1d" => x().max_pool1d(window(call, 1))?,
        "max_pool2d" => x().max_pool2d(window(call, 2))?,
        "max_pool3d" => x().max_pool3d(window(call, 3))?,
        "avg_pool1d" => x().avg_pool1d(window(call, 1))?,
        "avg_pool2d" => x().avg_pool2d(window(call, 2))?,
        "avg_pool3d" => x().avg_pool3d(window(call, 3))?,
        "adaptive_avg_pool2d" => x().adaptive_avg_pool2d(adaptive_sizes(call, 2).try_into().unwrap())?,
        "adaptive_avg_pool1d" | "adaptive_avg_pool3d" => x().adaptive_avg_pool(&adaptive_sizes(call, axes))?,
        "adaptive_max_pool1d" | "adaptive_max_pool2d" | "adaptive_max_pool3d" => {
            let pooled = x().adaptive_max_pool(&adaptive_sizes(call, axes))?;
            return with_indices(call.optional(2, "return_indices"), pooled);
        }
        "fractional_max_pool2d" | "fractional_max_pool3d" => {
            return with_indices(call.named("return_indices"), fractional_max_pool(call, axes)?);
        }
        "max_unpool1d" | "max_unpool2d" | "max_unpool3d" => {
            // The window serves only to guess a size that is not given.
            let _ = ["kernel_size", "stride", "padding"].map(|name| call.named::<Arg>(name));
            let sizes: Vec<usize> = call.get(usize::MAX, "output_size");
            x().max_unpool(&other(), &sizes[sizes.len() - axes..])?
        }
        "interpolate" => resample(call, interpolation(call))?,
        "upsample_nearest" => resample(call, Interpolation::Nearest)?,
        "upsample_bilinear" => resample(call, Interpolation::LinearAligned)?,
        "grid_sample" | "grid_sampler_2d" | "grid_sampler_3d" => x().grid_sample(&other(), grid(call))?,
        _ => return Err(Stop::Unknown),
    }])
}

/// A setting for each of `axes`, which may be given once for all. An empty list is as good as none.
fn each<T: FromArg + Clone>(call: &Call, position: usize, name: &str, axes: usize, default: T) -> Vec<T> {
    let given: Vec<T> = call.optional(position, name).unwrap_or_default();
    if given.len() > 1 { given } else { vec![given.into_iter().next().unwrap_or(default); axes] }
}

fn conv(call: &Call) -> dimwise::options::ConvSettings {
    let lengths = |name, default| each(call, usize::MAX, name, 1, default);
    let (padding, is_same) = match call.named("padding") {
        Some(Arg::Text(text)) => (vec![0], text == "same"),
        _ => (lengths("padding", 0), false),
    };
    let options = ConvOptions::new().groups(call.named("groups").unwrap_or(1)).padding_mode(pad_mode(call));
    per_side!(lengths("stride", 1), |stride| per_side!(lengths("dilation", 1), |dilation| {
        let options = options.stride(stride).dilation(dilation);
        per_side!(lengths("output_padding", 0), |extra| {
            let options = options.output_padding(extra);
            if is_same {
                options.same_padding().into()
            } else {
                per_side!(padding, |padding| options.padding(padding).into())
            }
        })
    }))
}

fn window(call: &Call, axes: usize) -> dimwise::options::PoolSettings {
    let kernel = each(call, 1, "kernel_size", axes, 1);
    let stride = call.optional::<Vec<usize>>(2, "stride").filter(|stride| !stride.is_empty()).unwrap_or(kernel.clone());
    let (padding, dilation) = (each(call, 3, "padding", 1, 0), each(call, usize::MAX, "dilation", 1, 1));
    let counts_padding = call.optional(5, "count_include_pad").unwrap_or(true);
    let (overhangs, divisor) = (call.optional(4, "ceil_mode") == Some(true), call.optional(6, "divisor_override"));
    let options = per_side!(kernel, |kernel| per_side!(dilation, |dilation| PoolOptions::new(kernel)
        .stride(1)
        .dilation(dilation)));
    let options =
        divisor.map_or(options, |divisor| options.divisor_override(divisor)).count_include_pad(counts_padding);
    let options = if overhangs { options.ceil_mode() } else { options };
    per_side!(stride, |stride| per_side!(padding, |padding| options.stride(stride).padding(padding).into()))
}

fn last_sizes(call: &Call, axes: usize) -> Vec<usize> {
    let x = call.tensor(0);
    x.shape()[x.rank() - axes..].to_vec()
}

/// A size of `None` keeps the axis's own.
fn adaptive_sizes(call: &Call, axes: usize) -> Vec<usize> {
    let sizes = each(call, 1, "output_size", axes, Arg::Null).into_iter().zip(last_sizes(call, axes));
    sizes.map(|(new, old)| if matches!(new, Arg::Null) { old } else { new.to() }).collect()
}

fn scaled_sizes(call: &Call, factors: &[f64]) -> Vec<usize> {
    last_sizes(call, factors.len()).iter().zip(factors).map(|(&size, factor)| (size as f64 * factor) as usize).collect()
}

fn fractional_max_pool(call: &Call, axes: usize) -> Result<(DynTensor, DynTensor)> {
    let sizes = match call.named::<Vec<f64>>("output_ratio") {
        Some(ratios) => scaled_sizes(call, &ratios),
        None => each(call, usize::MAX, "output_size", axes, 1),
    };
    // For images, PyTorch has the width's first.
    let phases: DynTensor = call.get(usize::MAX, "_random_samples");
    let phases = if axes == 2 { phases.flip(&[-1])? } else { phases };
    call.tensor(0).fractional_max_pool_at(&each(call, 1, "kernel_size", axes, 1), &sizes, &phases)
}

fn resample(call: &Call, mode: Interpolation) -> Result<DynTensor> {
    let (x, recomputes) = (call.tensor(0), call.named("recompute_scale_factor") == Some(true));
    let (sizes, axes) = (call.optional::<Vec<usize>>(1, "size"), x.rank() - 2);
    let factors = each(call, usize::MAX, "scale_factor", axes, 1.0);
    match sizes {
        Some(sizes) => x.interpolate(&sizes, mode),
        None if recomputes => x.interpolate(&scaled_sizes(call, &factors), mode),
        None => x.interpolate_by(&factors, mode),
    }
}

pub fn interpolation(call: &Call) -> Interpolation {
    let [aligned, antialiased] = ["align_corners", "antialias"].map(|name| call.named(name) == Some(true));
    match call.named::<String>("mode").as_deref() {
        None | Some("nearest") => Interpolation::Nearest,
        Some("nearest-exact") => Interpolation::NearestExact,
        Some("area") => Interpolation::Area,
        Some("lanczos") => Interpolation::Lanczos,
        Some("bicubic") if antialiased => Interpolation::CubicAntialiased,
        Some("bicubic") if aligned => Interpolation::CubicAligned,
        Some("bicubic") => Interpolation::Cubic,
        Some(other) if !other.ends_with("linear") => panic!("`{other}` is not a mode"),
        _ if antialiased => Interpolation::LinearAntialiased,
        _ if aligned => Interpolation::LinearAligned,
        _ => Interpolation::Linear,
    }
}

fn pad_mode(call: &Call) -> PadMode {
    match call.named::<String>("padding_mode").as_deref() {
        None | Some("zeros") => PadMode::Zeros,
        Some("border" | "replicate") => PadMode::Replicate,
        Some("reflection" | "reflect") => PadMode::Reflect,
        Some("circular") => PadMode::Circular,
        Some(other) => panic!("`{other}` is not a padding mode"),
    }
}

fn grid(call: &Call) -> GridOptions {
    let (mode, padding) = if call.op == "grid_sample" {
        (interpolation(call), pad_mode(call))
    } else {
        let modes = [Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic];
        let paddings = [PadMode::Zeros, PadMode::Replicate, PadMode::Reflect];
        (modes[call.get::<usize>(2, "mode")], paddings[call.get::<usize>(3, "padding_mode")])
    };
    let options = GridOptions::new().padding_mode(padding).mode(match mode {
        Interpolation::LinearAligned => Interpolation::Linear,
        Interpolation::CubicAligned => Interpolation::Cubic,
        other => other,
    });
    if call.get(4, "align_corners") { options.align_corners() } else { options }
}
