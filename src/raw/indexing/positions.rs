//! Turning indices into the one form that a device takes: a position for each element, along one axis.

use crate::{
    base::{Class, DType, Layout, Result, Shape, ShapeText, broadcast_shapes, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand},
};

impl DynTensor {
    /// An i64 tensor on this one's device, each of whose elements is its own position under `layout`.
    pub(super) fn positions_under(&self, layout: &Layout) -> Result<DynTensor> {
        Elementwise::over(&layout.shape, self.device(), composite!(Int, |i: Int| i), &mut [Operand::iota(layout)])?
            .run()
    }

    /// The elements along one axis, in row-major order.
    pub(super) fn flat(&self) -> Result<DynTensor> {
        self.reshaped(&[self.numel()])
    }

    pub(super) fn require_index(&self, role: &str, index: &DynTensor) -> Result<()> {
        index.require(role, &[Class::Int])?;
        index.require_device_of(self)
    }

    /// A list of positions on `axis`, stretched over this tensor's other axes.
    pub(super) fn spread_index(&self, axis: usize, index: &DynTensor) -> Result<DynTensor> {
        self.require_index("the index", index)?;
        ensure!(index.rank() <= 1, Shape, "the index must have one axis, but its shape is {}", index.describe());
        let mut spread = Shape::from_slice(self.shape());
        spread[axis] = index.numel();
        index.stretched_along(axis, &spread)
    }

    /// The part of this tensor that `index` covers on every axis but `axis`, as the sizes to narrow it to.
    pub(super) fn reach_of(&self, axis: usize, index: &DynTensor) -> Result<Shape> {
        self.require_index("the index", index)?;
        let fits = |other: usize| other == axis || index.shape()[other] <= self.shape()[other];
        ensure!(
            index.rank() == self.rank() && (0..self.rank()).all(fits),
            Shape,
            "the index {} must have the rank of the tensor {}, and be no larger on any axis but {}",
            index.describe(),
            self.describe(),
            self.axis_name(axis)
        );
        let mut reach = Shape::from_slice(index.shape());
        reach[axis] = self.shape()[axis];
        Ok(reach)
    }

    /// The start of each axis, up to these sizes.
    pub(super) fn corner(&self, sizes: &[usize]) -> DynTensor {
        sizes.iter().enumerate().fold(self.clone(), |x, (axis, &size)| x.narrowed(axis, 0, size))
    }

    /// Merges the axes from `first` on, one for each of `indices`, and gives the positions that those pick on the merged
    /// axis.
    pub(super) fn rows_at(&self, first: usize, indices: &[&DynTensor]) -> Result<(DynTensor, DynTensor)> {
        if indices.iter().any(|index| index.class() == Class::Bool) {
            return self.rows_at(first, &Vec::from_iter(&self.without_masks(first, indices)?));
        }
        let (count, rank, shape) = (indices.len(), self.rank() - first, self.describe());
        ensure!((1..=rank).contains(&count), Shape, "{shape} takes from 1 to {rank} index tensors, not {count}");
        let mut common = Shape::new();
        for index in indices {
            self.require_index("an index", index)?;
            let earlier = common.clone();
            ensure!(
                broadcast_shapes(&mut common, index.shape()).is_ok(),
                Shape,
                "the indices do not broadcast together: {} and {}",
                ShapeText::unnamed(&earlier),
                index.describe()
            );
        }
        if let [index] = indices {
            return Ok((self.clone(), (*index).clone()));
        }
        let mut rows = DynTensor::zeros(&[], DType::I64, self.device())?;
        for (axis, &index) in (first..).zip(indices) {
            // Reading a table of zeros checks the range, and adding the result passes on a fault that is found late.
            let size = self.shape()[axis];
            let zeros = DynTensor::zeros(&[], DType::I64, self.device())?.expanded(&[size])?;
            let checked = zeros.gathered_unnamed(0, &index.flat()?, true);
            let checked = checked.map_err(|error| self.with_axis_named(axis, error))?.reshaped(index.shape())?;
            let nested = composite!(Int, |outer, i, size, zero| outer * size + i.lt(0.0).select(i + size, i) + zero);
            rows = Elementwise::new(nested, &mut [rows.into(), index.into(), size.into(), checked.into()])?.run()?;
        }
        Ok((self.flatten(first as isize, (first + count - 1) as isize)?, rows))
    }

    /// `indices`, which pick along the axes from `first` on, with coordinates in place of each mask.
    fn without_masks(&self, first: usize, indices: &[&DynTensor]) -> Result<Vec<DynTensor>> {
        let mut lists = Vec::new();
        for &index in indices {
            if index.class() != Class::Bool {
                lists.push(index.clone());
                continue;
            }
            let axis = first + lists.len();
            ensure!(
                index.rank() > 0 && self.shape().get(axis..axis + index.rank()) == Some(index.shape()),
                Shape,
                "the mask {} must have the sizes of one or more axes of {}, from axis {}",
                index.describe(),
                self.describe(),
                self.axis_name(axis)
            );
            lists.extend(index.nonzero()?.unbind(1)?);
        }
        Ok(lists)
    }

    /// The shape of the rows that `index` picks on `axis`.
    pub(super) fn shape_of_rows(&self, axis: usize, index: &DynTensor) -> Shape {
        self.shape()[..axis].iter().chain(index.shape()).chain(&self.shape()[axis + 1..]).copied().collect()
    }
}
