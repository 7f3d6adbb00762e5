//! Reading an elementwise result through a view, as reading its operands through other views.

use crate::base::{Layout, PerAxis};

/// Neighbouring axes of a result, along which its operand steps evenly too.
struct Run {
    size: isize,
    result_stride: isize,
    operand_stride: isize,
    /// The first and the last position along it that the view reaches.
    reached: [isize; 2],
}

/// The elements of `operand` from which those that `view` addresses were computed, if strides can say that.
///
/// `result` is how the buffer behind `view` was filled, and `operand` broadcasts to it.
pub(super) fn through_view(view: &Layout, result: &Layout, operand: &Layout) -> Option<Layout> {
    if !result.is_dense() || result.offset != 0 {
        return None;
    }
    let mut runs: PerAxis<Run> = PerAxis::new();
    for axis in result.memory_order().into_iter().filter(|&axis| result.shape[axis] > 1) {
        let (size, operand_stride) = (result.shape[axis] as isize, operand.broadcast_stride(axis, result.rank()));
        match runs.last_mut() {
            Some(run) if run.operand_stride.checked_mul(run.size) == Some(operand_stride) => run.size *= size,
            _ => runs.push(Run { size, result_stride: result.strides[axis], operand_stride, reached: [0; 2] }),
        }
    }

    let mut offset = operand.offset;
    for run in &mut runs {
        let start = view.offset as isize / run.result_stride % run.size;
        run.reached = [start; 2];
        offset = offset.wrapping_add_signed(start.wrapping_mul(run.operand_stride));
    }
    let mut strides = PerAxis::new();
    for (size, stride) in view.axes() {
        if size == 1 || stride == 0 {
            strides.push(0);
            continue;
        }
        let run = runs.iter_mut().rfind(|run| run.result_stride <= stride.abs())?;
        if stride % run.result_stride != 0 {
            return None;
        }
        let step = stride / run.result_stride;
        run.reached[usize::from(step > 0)] += step * (size as isize - 1);
        strides.push(step.checked_mul(run.operand_stride)?);
    }
    // An axis of the view that leaves its run carries into the next, where the operand steps differently.
    let stays_within = runs.iter().all(|run| run.reached[0] >= 0 && run.reached[1] < run.size);
    stays_within.then(|| Layout { shape: view.shape.clone(), strides, offset })
}
