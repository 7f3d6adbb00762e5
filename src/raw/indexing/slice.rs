//! NumPy's basic indexing.

use crate::{
    base::{Layout, Result, Shape, SliceEntry, SliceRange, ensure, error, resolve_index},
    raw::{DynTensor, Operand, Write, op},
};
use smallvec::SmallVec;

/// A slice entry that has been checked against its axis.
#[derive(Clone, Copy)]
enum Cut {
    Select(usize),
    Keep(SliceRange),
    Insert,
}

impl DynTensor {
    /// A view of part of this tensor, with NumPy's meaning. Axes past the last entry are kept whole.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[0i64, 1, 2, 3, 4, 5], &[2, 3], &Cpu)?;
    /// assert_eq!(x.slice(&[(-1).into(), (1..).into()])?.to_vec::<i64>()?, [4, 5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are more entries than axes, two ellipses, an index out of range or a step of zero.
    #[track_caller]
    pub fn slice(&self, entries: &[SliceEntry]) -> Result<DynTensor> {
        op("slice", || {
            let cuts = self.cuts(entries)?;
            Ok(self.viewed(move |layout| apply(&cuts, layout)))
        })
    }

    /// Writes `values`, broadcast, to a slice of this tensor. The precision stays.
    /// See [`Tensor::slice_assign`](crate::Tensor::slice_assign).
    ///
    /// # Errors
    /// As for [`DynTensor::slice`], and if `values` is of another kind or does not broadcast to the slice.
    #[track_caller]
    #[doc(alias = "select_scatter", alias = "slice_scatter")]
    pub fn slice_assign<'a>(&mut self, entries: &[SliceEntry], values: impl Into<Operand<'a>>) -> Result<()> {
        self.assign_slice(entries, values.into())
    }

    #[track_caller]
    fn assign_slice(&mut self, entries: &[SliceEntry], values: Operand) -> Result<()> {
        op("slice_assign", || {
            let cuts = self.cuts(entries)?;
            self.write(move |layout| apply(&cuts, layout), Write::Replace, values)
        })
    }

    /// The shape that [`DynTensor::slice`] would give, without the allocation that making the view takes.
    pub(crate) fn sliced_shape(&self, entries: &[SliceEntry]) -> Result<Shape> {
        let mut layout = self.layout().clone();
        apply(&self.cuts(entries)?, &mut layout);
        Ok(layout.shape)
    }

    fn cuts(&self, entries: &[SliceEntry]) -> Result<SmallVec<[Cut; 8]>> {
        let ellipses = entries.iter().filter(|&&entry| entry == SliceEntry::Ellipsis).count();
        let used = entries.len() - ellipses - entries.iter().filter(|&&entry| entry == SliceEntry::NewAxis).count();
        let (shape, rank) = (self.describe(), self.rank());
        ensure!(ellipses <= 1, Value, "a slice can hold only one `...`, but this one has {ellipses}");
        ensure!(used <= rank, Shape, "the slice indexes {used} axes, but {shape} has only {rank}");

        let mut axes = self.shape().iter().copied().enumerate();
        let mut cuts = SmallVec::new();
        for &entry in entries {
            match entry {
                SliceEntry::NewAxis => cuts.push(Cut::Insert),
                SliceEntry::Ellipsis => {
                    cuts.extend(axes.by_ref().take(rank - used).map(|(_, size)| Cut::Keep(SliceRange::span(0, size))));
                }
                SliceEntry::Index(index) => {
                    let (axis, size) = axes.next().expect("the entries were counted");
                    let outside =
                        || error!(Index, "index {index} is out of range for axis {} of {shape}", self.axis_name(axis));
                    cuts.push(Cut::Select(resolve_index(index, size).ok_or_else(outside)?));
                }
                SliceEntry::Range { start, end, step } => {
                    let (axis, size) = axes.next().expect("the entries were counted");
                    ensure!(step != 0, Value, "the step is 0 on axis {} of {shape}", self.axis_name(axis));
                    cuts.push(Cut::Keep(SliceRange::clamped(start, end, step, size)));
                }
            }
        }
        Ok(cuts)
    }
}

fn apply(cuts: &[Cut], layout: &mut Layout) {
    let mut axis = 0;
    for &cut in cuts {
        match cut {
            Cut::Select(index) => layout.select(axis, index),
            Cut::Keep(range) => layout.narrow(axis, range),
            Cut::Insert => layout.insert_axis(axis, 1, 1),
        }
        axis += usize::from(!matches!(cut, Cut::Select(_)));
    }
}
