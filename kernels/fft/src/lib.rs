//! The Fourier transforms behind dimwise's CPU device. They work on slices and know nothing of tensors.
//!
//! A complex array is two contiguous planes, the real parts and the imaginary ones.
//!
//! ```
//! use dimwise_fft::{Form, Real, Transform};
//!
//! let transform = Transform { form: Form::FromReal { weight: 1.0 }, axes: vec![0], is_inverse: false, scale: 1.0 };
//! let (mut real, mut imaginary) = ([0.0; 3], [0.0; 3]);
//! f32::transform(&transform, &[4], &[&[1.0, 2.0, 3.0, 4.0]], &mut [&mut real, &mut imaginary])?;
//! assert_eq!((real, imaginary), ([10.0, -2.0, -2.0], [0.0, 2.0, 0.0]));
//! # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
//! ```

mod abreast;
mod line;
mod pass;
mod plans;
mod wide;

use dimwise_kernels::memory::{OutOfMemory, Scratch};
use line::Line;
use plans::{Kind, Planned};

/// A discrete Fourier transform over some axes of an array. It is linear over the reals.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    /// Which side is real, if either is.
    pub form: Form,
    /// At least one, and all different. A half spectrum is halved along the last of them.
    pub axes: Vec<usize>,
    /// Whether the exponent is positive.
    pub is_inverse: bool,
    /// What the result is multiplied by.
    pub scale: f64,
}

/// What a transform takes and gives.
///
/// The half spectrum of `n` real points has `n / 2 + 1` bins. All but those of frequency 0 and `n / 2` have a mirror
/// image that is left out, and are multiplied by `weight`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Two planes to two planes.
    Complex,
    /// One plane to the two of its half spectrum.
    FromReal {
        /// 1 gives the spectrum as it is.
        weight: f64,
    },
    /// The two planes of a half spectrum to the real part of its transform.
    ToReal {
        /// 2 counts the mirror images.
        weight: f64,
        /// The number of real points.
        len: usize,
    },
}

impl Transform {
    /// The axis that a half spectrum is halved along.
    pub fn last_axis(&self) -> usize {
        self.axes[self.axes.len() - 1]
    }

    /// The size of the output along the [last axis](Transform::last_axis), from the input's. The others keep theirs.
    pub fn output_len(&self, input_len: usize) -> usize {
        match self.form {
            Form::Complex => input_len,
            Form::FromReal { .. } => input_len / 2 + 1,
            Form::ToReal { len, .. } => len,
        }
    }

    /// How many planes the output has.
    pub fn output_planes(&self) -> usize {
        if matches!(self.form, Form::ToReal { .. }) { 1 } else { 2 }
    }

    /// The transpose of this transform, for an input of this size along the last axis.
    #[must_use]
    pub fn adjoint(&self, input_len: usize) -> Transform {
        let form = match self.form {
            Form::Complex => Form::Complex,
            Form::FromReal { weight } => Form::ToReal { weight, len: input_len },
            Form::ToReal { weight, .. } => Form::FromReal { weight },
        };
        Transform { form, is_inverse: !self.is_inverse, ..self.clone() }
    }
}

/// `f32` or `f64`. Its method is not generic, so the routines are compiled here and not in the caller's crate.
pub trait Real: bytemuck::Pod {
    /// Transforms the planes `input`, each of `shape`, into the planes `output`, on all threads.
    ///
    /// # Errors
    /// If there is no memory for a plan or for working space.
    ///
    /// # Panics
    /// If the shape is empty of elements, or the planes are not as many or as long as it and the form say.
    fn transform(
        transform: &Transform,
        shape: &[usize],
        input: &[&[Self]],
        output: &mut [&mut [Self]],
    ) -> Result<(), OutOfMemory>;
}

macro_rules! real {
    ($($float:ty),*) => {$(
        impl Real for $float {
            fn transform(
                transform: &Transform,
                shape: &[usize],
                input: &[&[Self]],
                output: &mut [&mut [Self]],
            ) -> Result<(), OutOfMemory> {
                run(transform, shape, input, output)
            }
        }
    )*};
}

real!(f32, f64);

/// One pass for each axis. The first reads the input, and the others work in place.
fn run<T: Planned>(
    transform: &Transform,
    shape: &[usize],
    input: &[&[T]],
    output: &mut [&mut [T]],
) -> Result<(), OutOfMemory> {
    let &Transform { form, is_inverse, scale, .. } = transform;
    let (last, others) = (transform.last_axis(), &transform.axes[..transform.axes.len() - 1]);
    let complex_passes = |shape: &[usize], mut source: Option<&[&[T]]>, target: &mut [&mut [T]]| {
        others.iter().try_for_each(|&axis| {
            let line = Line::new(complex_kind(shape, axis), shape[axis], is_inverse, 1.0, 1.0)?;
            pass::run(&line, shape, axis, source.take(), target)
        })
    };
    let (kind, len, weight) = match form {
        Form::Complex => (complex_kind(shape, last), shape[last], 1.0),
        Form::FromReal { weight } => (Kind::FromReal, shape[last], weight),
        Form::ToReal { weight, len } => (Kind::ToReal, len, weight),
    };
    let line = Line::new(kind, len, is_inverse, scale, weight)?;
    if kind == Kind::ToReal && !others.is_empty() {
        // The real pass has to come last, and its output has no room for the passes before it.
        let (mut real, mut imaginary) = (Scratch::new(input[0].len())?, Scratch::new(input[0].len())?);
        complex_passes(shape, Some(input), &mut [&mut real, &mut imaginary])?;
        return pass::run(&line, shape, last, Some(&[&real, &imaginary]), output);
    }
    pass::run(&line, shape, last, Some(input), output)?;
    let mut shape = shape.to_vec();
    shape[last] = transform.output_len(shape[last]);
    complex_passes(&shape, None, output)
}

fn complex_kind(shape: &[usize], axis: usize) -> Kind {
    if abreast::suits(shape[axis], shape[axis + 1..].iter().product()) { Kind::Abreast } else { Kind::Complex }
}
