//! Lowers a sum of products over labelled axes to matrix products.

use super::{Labelled, Labels, shape_of};
use crate::{
    backend::Reduction,
    base::{Class, DType, PerAxis, Result, Shape},
    raw::DynTensor,
    sorting::sort_by_number,
};
use dimwise_pattern::{Label, List, contraction_order};
use smallvec::{SmallVec, smallvec};

/// One einsum, with every size known.
pub(super) struct Contraction<'a> {
    pub sizes: &'a [usize],
    /// The labels that are not summed over, in the result's order.
    pub output: &'a [Label],
    /// The sizes of `output`, with any neighbours merged.
    pub output_shape: &'a [usize],
}

impl Contraction<'_> {
    /// Multiplies `operands`, whose axes split into the labels of `inputs`.
    pub fn run(&self, operands: &[&DynTensor], inputs: &[List<Label>]) -> Result<DynTensor> {
        let dtype = common_dtype(operands)?;
        let is_widened = dtype.is_int() && self.has_plain_sum(inputs);
        let dtype = if is_widened { DType::I64 } else { dtype };
        let mut factors: SmallVec<[Labelled; 2]> =
            operands.iter().zip(inputs).map(|(operand, labels)| self.factor(operand, labels)).collect::<Result<_>>()?;
        let mut holders: List<usize> = smallvec![0; self.sizes.len()];
        let every_use = factors.iter().flat_map(|factor| &factor.labels).chain(self.output);
        every_use.for_each(|&label| holders[label] += 1);
        for factor in &mut factors {
            factor.sum_over(|label| holders[label] == 1, dtype)?;
            // A pair promotes by itself, but among more, two narrow factors could meet first.
            if operands.len() > 2 || is_widened {
                factor.tensor = factor.tensor.in_precision(dtype)?;
            }
        }

        let labels: List<&[Label]> = factors.iter().map(|factor| &factor.labels[..]).collect();
        let pairs = contraction_order(&labels, self.output, self.sizes);
        drop(labels);
        let mut waiting: SmallVec<[Option<Labelled>; 3]> = factors.into_iter().map(Some).collect();
        for (left, right) in pairs {
            let [left, right] = [left, right].map(|index| waiting[index].take().expect("each factor is used once"));
            left.labels.iter().chain(&right.labels).for_each(|&label| holders[label] -= 1);
            let product = self.multiply(left, right, |label| holders[label] > 0)?;
            product.labels.iter().for_each(|&label| holders[label] += 1);
            waiting.push(Some(product));
        }
        let result = waiting.pop().flatten().expect("there is at least one operand");
        result.ordered(self.output).reshaped(self.output_shape)
    }

    /// Whether some label is summed within one operand, as `sum` would do it.
    fn has_plain_sum(&self, inputs: &[List<Label>]) -> bool {
        let holders = |label| inputs.iter().filter(|labels| labels.contains(label)).count();
        inputs.iter().flatten().any(|label| !self.output.contains(label) && holders(label) == 1)
    }

    /// `operand` with one axis for each different label. Axes of size 1 go, since they change no sum or product.
    fn factor(&self, operand: &DynTensor, labels: &[Label]) -> Result<Labelled> {
        let labels = labels.iter().copied().filter(|&label| self.sizes[label] != 1).collect();
        let mut factor = Labelled::split(operand, labels, self.sizes)?;
        for axis in (0..factor.labels.len()).rev() {
            if let Some(first) = factor.position(factor.labels[axis]).filter(|&first| first < axis) {
                factor.labels.remove(axis);
                factor.tensor = factor.tensor.viewed(move |layout| {
                    let (_, stride) = layout.remove_axis(axis);
                    // Only the strides of an empty tensor can be so large, and they are never followed.
                    layout.strides[first] = layout.strides[first].saturating_add(stride);
                });
            }
        }
        Ok(factor)
    }

    /// The product of two factors, summed over the labels that they share and that are not `needed` later.
    fn multiply(&self, mut left: Labelled, mut right: Labelled, needed: impl Fn(Label) -> bool) -> Result<Labelled> {
        let shared = left.labels.iter().copied().filter(|&label| right.has(label));
        let (mut batch, inner): (Labels, Labels) = shared.partition(|&label| needed(label));
        let (mut rows, mut columns) = (left.labels_beyond(&right), right.labels_beyond(&left));
        if inner.is_empty() {
            let labels = self.in_output_order(batch.into_iter().chain(rows).chain(columns).collect());
            return Ok(Labelled { tensor: left.aligned(&labels)?.mul(right.aligned(&labels)?)?, labels });
        }

        // A product is laid out by rows, so the factor whose labels come first in the result goes on the left.
        let first_place = |labels: &Labels| labels.iter().map(|&label| self.place(label)).min();
        if first_place(&columns).is_some_and(|place| Some(place) < first_place(&rows)) {
            (left, right, rows, columns) = (right, left, columns, rows);
        }
        let inner = cheapest_order(inner, [&left, &right]);
        let (row_count, column_count) = (self.volume(&rows), self.volume(&columns));
        let rows = self.matrix_side(&left, rows, &inner, column_count, &mut batch);
        let columns = self.matrix_side(&right, columns, &inner, row_count, &mut batch);
        let batch = self.in_output_order(batch);

        let product =
            self.matrices(&left, &batch, &rows, &inner)?.product(&self.matrices(&right, &batch, &inner, &columns)?)?;
        Labelled::split(&product, batch.into_iter().chain(rows).chain(columns).collect(), self.sizes)
    }

    /// Chooses which of a factor's `free` labels make one side of its matrices, and adds the others to `batch`.
    ///
    /// Labels that do not lie evenly in memory merge only by a copy. Treating the outer ones as batch axes avoids
    /// that, but reads the other factor, whose own side has length `other_side`, once for each matrix.
    fn matrix_side(
        &self,
        factor: &Labelled,
        free: Labels,
        inner: &[Label],
        other_side: usize,
        batch: &mut Labels,
    ) -> Labels {
        let free = factor.outermost_first(free);
        let even_from = (0..free.len()).find(|&start| factor.merges(&free[start..])).unwrap_or(0);
        let (outer, even) = free.split_at(even_from);
        if factor.merges(inner) && (outer.is_empty() || self.volume(even) >= other_side) {
            batch.extend_from_slice(outer);
            return even.into();
        }
        self.in_output_order(free)
    }

    /// `factor` as a batch of matrices, which stretches over the batch labels that it lacks.
    fn matrices(&self, factor: &Labelled, batch: &[Label], rows: &[Label], columns: &[Label]) -> Result<DynTensor> {
        let order: Labels = batch.iter().chain(rows).chain(columns).copied().collect();
        let mut shape: Shape = batch.iter().map(|&label| factor.extent(label)).collect();
        shape.extend([self.volume(rows), self.volume(columns)]);
        factor.ordered(&order).reshaped(&shape)
    }

    /// The number of elements under labels of one tensor.
    fn volume(&self, labels: &[Label]) -> usize {
        shape_of(labels, self.sizes).iter().product()
    }

    /// Where `label` is in the result. Those that are summed over come last.
    fn place(&self, label: Label) -> usize {
        self.output.iter().position(|&kept| kept == label).unwrap_or(usize::MAX)
    }

    fn in_output_order(&self, mut labels: Labels) -> Labels {
        sort_by_number(&mut labels, |&label| self.place(label) as u64);
        labels
    }
}

/// The precision of the result, once the operands are known to be numbers of one kind on one device.
fn common_dtype(operands: &[&DynTensor]) -> Result<DType> {
    operands[0].require("an operand", &[Class::Float, Class::Int, Class::Complex])?;
    operands.iter().try_fold(operands[0].dtype(), |widest, operand| {
        Ok(widest.promote(operands[0].common_dtype(operand)?).unwrap_or(widest))
    })
}

/// The order of the summed labels in which merging them copies the fewest elements.
fn cheapest_order(inner: Labels, factors: [&Labelled; 2]) -> Labels {
    let copied = |order: &Labels| -> usize {
        factors.iter().filter(|factor| !factor.merges(order)).map(|factor| factor.tensor.numel()).sum()
    };
    let [first, second] = factors.map(|factor| factor.outermost_first(inner.clone()));
    std::cmp::min_by_key(first, second, copied)
}

impl Labelled {
    fn stride(&self, label: Label) -> isize {
        self.position(label).map_or(0, |axis| self.tensor.layout().strides[axis])
    }

    fn labels_beyond(&self, other: &Labelled) -> Labels {
        self.labels.iter().copied().filter(|&label| !other.has(label)).collect()
    }

    fn outermost_first(&self, mut labels: Labels) -> Labels {
        sort_by_number(&mut labels, |&label| u64::MAX - self.stride(label).unsigned_abs() as u64);
        labels
    }

    /// Whether these axes, in this order, become one without a copy.
    fn merges(&self, labels: &[Label]) -> bool {
        let span = |label| self.stride(label).checked_mul(self.extent(label) as isize);
        labels.windows(2).all(|pair| Some(self.stride(pair[0])) == span(pair[1]))
    }

    /// Sums over the labels that are `unwanted`, in `dtype`.
    fn sum_over(&mut self, unwanted: impl Fn(Label) -> bool, dtype: DType) -> Result<()> {
        let axes: PerAxis<usize> = (0..self.labels.len()).filter(|&axis| unwanted(self.labels[axis])).collect();
        if !axes.is_empty() {
            self.tensor = self.tensor.reduced_as(Reduction::Sum, &axes, dtype)?.in_precision(dtype)?.squeezed(&axes)?;
            self.labels.retain(|label| !unwanted(*label));
        }
        Ok(())
    }
}
