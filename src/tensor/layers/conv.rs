//! Convolution and its transpose.

use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::{ConvSettings, DynTensor};
use crate::shape::{Convolve, ConvolveTransposed, Dim, Dims, Patches, PerSide};
use crate::tensor::{Tensor, bounds::Inexact, or_panic};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Slides each filter of `weight` along the last axis, without flipping it, and adds `bias`.
    ///
    /// `(.., In, Time)` with a weight of `(Out, In, Kernel)` is `(.., Out, Time)`. The last axis is resized as in
    /// [`Tensor::conv2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let steps = tensor![[[1.0, 4.0, 9.0, 16.0]]].conv1d(&tensor![[[-1.0, 1.0]]], None, ConvOptions::new());
    /// assert_eq!(steps.to_vec::<f32>()?, [3.0, 5.0, 7.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::conv2d`], and if an option is a pair of different lengths.
    #[track_caller]
    pub fn conv1d<Out: Dim, In: Dim, Kernel: Dim, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        weight: &Tensor<K, (Out, In, Kernel), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: Convolve<(Out, In, Kernel), Options, Convolved = Output>,
    {
        let bias = self.vector_along("conv1d", bias, weight.dims.0, weight.dims);
        let kernel = self.meet("conv1d", weight);
        let convolved = in_one_batch(&self.raw, kernel, |x| x.conv1d(kernel, bias, options));
        Tensor::wrap_with(convolved, |sizes| self.dims.convolved(weight.dims, sizes))
    }

    /// Slides each filter of `weight` over the last two axes, without flipping it, and adds `bias`.
    ///
    /// `(.., In, Height, Width)` with a weight of `(Out, In, Rows, Columns)` is `(.., Out, Height, Width)`. An
    /// axis that is sized at run time keeps its name at its new size. A fixed one becomes the computed `Const` if the
    /// kernel and the [`ConvOptions`](crate::options::ConvOptions) are fixed too, and `Dyn` otherwise.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Rgb = 3, Channel }
    /// let images = Float::ones((Batch(2), Rgb, Const::<28>, Const::<28>), &Cpu);
    /// let weight = Float::ones((Channel(8), Rgb, Const::<4>, Const::<4>), &Cpu);
    /// let patches = images.conv2d(&weight, None, ConvOptions::new().stride(Const::<4>));
    /// assert_eq!(patches.dims(), (Batch(2), Channel(8), Const::<7>, Const::<7>));
    /// assert_eq!(patches.to_vec::<f32>()?[0], 48.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the channels differ in number or do not split into the groups, the kernel does not fit the padded input, or
    /// a stride or a dilation is 0.
    #[track_caller]
    pub fn conv2d<Out: Dim, In: Dim, Rows: Dim, Columns: Dim, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        weight: &Tensor<K, (Out, In, Rows, Columns), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: Convolve<(Out, In, Rows, Columns), Options, Convolved = Output>,
    {
        let bias = self.vector_along("conv2d", bias, weight.dims.0, weight.dims);
        let kernel = self.meet("conv2d", weight);
        let convolved = in_one_batch(&self.raw, kernel, |x| x.conv2d(kernel, bias, options));
        Tensor::wrap_with(convolved, |sizes| self.dims.convolved(weight.dims, sizes))
    }

    /// Slides each filter of `weight` through the last three axes, without flipping it, and adds `bias`.
    ///
    /// `(.., In, Depth, Height, Width)` with a weight of `(Out, In, Planes, Rows, Columns)` is
    /// `(.., Out, Depth, Height, Width)`. The last three axes are resized as in [`Tensor::conv2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let volume = Float::ones((One, Const::<4>, Const::<4>, Const::<4>), &Cpu);
    /// let weight = Float::ones((One, One, Const::<2>, Const::<3>, Const::<4>), &Cpu);
    /// let sums = volume.conv3d(&weight, None, ConvOptions::new().stride((Const::<2>, Const::<1>, 1)));
    /// assert_eq!(sums.dims(), (One, Const::<2>, Const::<2>, Dyn(1)));
    /// assert_eq!(sums.to_vec::<f32>()?, [24.0; 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::conv1d`].
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn conv3d<Out: Dim, In: Dim, Planes: Dim, Rows: Dim, Columns: Dim, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        weight: &Tensor<K, (Out, In, Planes, Rows, Columns), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: Convolve<(Out, In, Planes, Rows, Columns), Options, Convolved = Output>,
    {
        let bias = self.vector_along("conv3d", bias, weight.dims.0, weight.dims);
        let kernel = self.meet("conv3d", weight);
        let convolved = in_one_batch(&self.raw, kernel, |x| x.conv3d(kernel, bias, options));
        Tensor::wrap_with(convolved, |sizes| self.dims.convolved(weight.dims, sizes))
    }

    /// The transpose of [`Tensor::conv1d`]: each element adds a scaled copy of the kernel to the output.
    ///
    /// `(.., In, Time)` with a weight of `(In, Out, Kernel)` is `(.., Out, Time)`, with the last axis resized.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (signal, weight) = (tensor![[[1.0, 10.0]]], tensor![[[1.0, 2.0, 3.0]]]);
    /// let spread = signal.conv_transpose1d(&weight, None, ConvOptions::new().stride(2));
    /// assert_eq!(spread.to_vec::<f32>()?, [1.0, 2.0, 13.0, 20.0, 30.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose2d`], and if an option is a pair of different lengths.
    #[track_caller]
    pub fn conv_transpose1d<In: Dim, Out: Dim, Kernel: Dim, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        weight: &Tensor<K, (In, Out, Kernel), Dev>,
        bias: Option<&Tensor<K, (D::Channel,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: ConvolveTransposed<(In, Out, Kernel), Options, Spread = Output>,
    {
        let bias = self.meet_optional("conv_transpose1d", bias);
        let kernel = self.meet("conv_transpose1d", weight);
        let spread = in_one_batch(&self.raw, kernel, |x| x.conv_transpose1d(kernel, bias, options));
        Tensor::wrap_with(spread, |sizes| self.dims.spread(weight.dims, sizes))
    }

    /// The transpose of [`Tensor::conv2d`]: each element adds a scaled copy of the kernel to the output.
    ///
    /// `(.., In, Height, Width)` with a weight of `(In, Out, Rows, Columns)` is `(.., Out, Height, Width)`, with
    /// the last two axes resized. With groups, the weight's `Out` is one group's channels.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Channel, Rgb = 3 }
    /// let features = Float::ones((Batch(1), Channel(8), Const::<7>, Const::<7>), &Cpu);
    /// let weight = Float::ones((Channel(8), Rgb, Const::<3>, Const::<3>), &Cpu);
    /// let doubling = ConvOptions::new().stride(Const::<2>).padding(Const::<1>).output_padding(Const::<1>);
    /// let image = features.conv_transpose2d(&weight, None, doubling);
    /// assert_eq!(image.dims(), (Batch(1), Rgb, Const::<14>, Const::<14>));
    /// ```
    ///
    /// # Panics
    /// If the channels differ in number or do not split into the groups, the padding leaves no output, a stride or a
    /// dilation is 0, or the output padding is below neither of those.
    #[track_caller]
    pub fn conv_transpose2d<In: Dim, Out: Dim, Rows: Dim, Columns: Dim, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        weight: &Tensor<K, (In, Out, Rows, Columns), Dev>,
        bias: Option<&Tensor<K, (D::Channel,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: ConvolveTransposed<(In, Out, Rows, Columns), Options, Spread = Output>,
    {
        let bias = self.meet_optional("conv_transpose2d", bias);
        let kernel = self.meet("conv_transpose2d", weight);
        let spread = in_one_batch(&self.raw, kernel, |x| x.conv_transpose2d(kernel, bias, options));
        Tensor::wrap_with(spread, |sizes| self.dims.spread(weight.dims, sizes))
    }

    /// The transpose of [`Tensor::conv3d`]: each element adds a scaled copy of the kernel to the output.
    ///
    /// `(.., In, Depth, Height, Width)` with a weight of `(In, Out, Planes, Rows, Columns)` is
    /// `(.., Out, Depth, Height, Width)`, with the last three axes resized.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let volume = tensor![[[[1.0]], [[10.0]]]];
    /// let weight = Float::ones((Const::<1>, One, Const::<2>, One, One), &Cpu);
    /// assert_eq!(volume.conv_transpose3d(&weight, None, ConvOptions::new()).to_vec::<f32>()?, [1.0, 11.0, 10.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose1d`].
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn conv_transpose3d<
        In: Dim,
        Out: Dim,
        Planes: Dim,
        Rows: Dim,
        Columns: Dim,
        Options: Into<ConvSettings>,
        Output: Dims,
    >(
        &self,
        weight: &Tensor<K, (In, Out, Planes, Rows, Columns), Dev>,
        bias: Option<&Tensor<K, (D::Channel,), Dev>>,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        K: Inexact,
        D: ConvolveTransposed<(In, Out, Planes, Rows, Columns), Options, Spread = Output>,
    {
        let bias = self.meet_optional("conv_transpose3d", bias);
        let kernel = self.meet("conv_transpose3d", weight);
        let spread = in_one_batch(&self.raw, kernel, |x| x.conv_transpose3d(kernel, bias, options));
        Tensor::wrap_with(spread, |sizes| self.dims.spread(weight.dims, sizes))
    }

    /// What a convolution's kernel would meet, with a column for each of its positions: PyTorch's
    /// `nn.functional.unfold`.
    ///
    /// `(.., Channel, Height, Width)` is `(.., Prod<Prod<Channel, Rows>, Columns>, Prod<Height, Width>)`, where `Rows`
    /// and `Columns` are the kernel's, and the height and the width are resized as in [`Tensor::conv2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let patches = tensor![[[1, 2, 3], [4, 5, 6]]].im2col(Const::<2>, ConvOptions::new());
    /// assert_eq!(patches.shape(), [4, 2]);
    /// assert_eq!(patches.to_vec::<i64>()?, [1, 2, 2, 3, 4, 5, 5, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the kernel does not fit the padded input, or a kernel size, a stride or a dilation is 0.
    #[track_caller]
    #[doc(alias = "unfold")]
    pub fn im2col<Kernel: PerSide, Options: Into<ConvSettings>, Output: Dims>(
        &self,
        kernel: Kernel,
        options: Options,
    ) -> Tensor<K, Output, Dev>
    where
        D: Patches<Kernel, Options, Patched = Output>,
    {
        let patches = or_panic(self.raw.patches(kernel.lengths(), options.into()));
        let dims = self.dims.patched(kernel, patches.shape());
        Tensor::wrap(patches.reshaped(dims.sizes().as_ref()), dims)
    }
}

/// Runs `convolve` on `x` with its batch axes as one, which gives it the rank of `kernel`.
#[track_caller]
fn in_one_batch(
    x: &DynTensor,
    kernel: &DynTensor,
    convolve: impl FnOnce(&DynTensor) -> Result<DynTensor>,
) -> Result<DynTensor> {
    if x.rank() == kernel.rank() {
        return convolve(x);
    }
    let (batch, own) = x.shape().split_at(x.rank() + 1 - kernel.rank());
    let result = convolve(&x.reshaped(&[&[batch.iter().product()], own].concat())?)?;
    result.reshaped(&[batch, &result.shape()[1..]].concat())
}
