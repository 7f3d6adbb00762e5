//! Products of complex numbers, which alone among the primitives mix the two planes.

use crate::{
    base::{Result, Scalar, Shape},
    raw::DynTensor,
};

impl DynTensor {
    /// [`DynTensor::scaled_product`], where something is complex.
    ///
    /// It takes four real products. Three would do, but would lose a small imaginary part beside a large real one.
    pub(in crate::raw) fn complex_product(
        &self,
        right: &DynTensor,
        alpha: Scalar,
        addend: Option<(&DynTensor, Scalar)>,
    ) -> Result<DynTensor> {
        let dtype = self.common_dtype(right)?.complex();
        let wide = |plane: &DynTensor| plane.in_precision(dtype.real());
        let mut product = match (self.pair(), right.pair()) {
            (Some([a, b]), Some([c, d])) => {
                let (mut re, mut im) = (a.product(c)?, a.product(d)?);
                re.add_product(b, d, Scalar::Int(-1), Scalar::Int(1))?;
                im.add_product(b, c, Scalar::Int(1), Scalar::Int(1))?;
                DynTensor::paired(re, im)
            }
            (Some(_), None) => self.map_planes(&mut |plane| wide(plane)?.product(right))?,
            (None, _) => right.map_planes(&mut |plane| self.product(&wide(plane)?))?,
        };
        let is = |factor: Scalar, value: f64| factor.to_complex() == value.into();
        if !is(alpha, 1.0) {
            product = product.mul(alpha)?;
        }
        match addend {
            Some((addend, beta)) if !is(beta, 0.0) => product.add_scaled(addend, beta),
            _ => product.to_complex(),
        }
    }

    /// The product over `axes`, which stay with size 1, by multiplying halves together.
    pub(in crate::raw) fn complex_prod(&self, axes: &[usize]) -> Result<DynTensor> {
        let mut product = self.alias();
        for &axis in axes {
            while product.shape()[axis] != 1 {
                let len = product.shape()[axis];
                if len == 0 || len % 2 == 1 {
                    product = product.after_ones(axis, 1)?;
                    continue;
                }
                product = product.narrowed(axis, 0, len / 2).mul(product.narrowed(axis, len / 2, len / 2))?;
            }
        }
        Ok(product)
    }

    /// Running products along `axis`, by doubling each element's reach.
    pub(in crate::raw) fn complex_cumprod(&self, axis: usize) -> Result<DynTensor> {
        let len = self.shape()[axis];
        let mut reaches = (0..usize::BITS).map(|doublings| 1 << doublings).take_while(|&reach| reach < len);
        reaches
            .try_fold(self.alias(), |run, reach| run.mul(run.narrowed(axis, 0, len - reach).after_ones(axis, reach)?))
    }

    fn after_ones(&self, axis: usize, count: usize) -> Result<DynTensor> {
        let mut front = Shape::from_slice(self.shape());
        front[axis] = count;
        DynTensor::joined(&[&self.constant(&front, 1.0)?, self], axis)
    }
}
