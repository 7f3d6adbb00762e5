//! Running totals along an axis.

use crate::{
    backend::Scan,
    base::{DType, Result},
    ir::composite,
    raw::{DynTensor, Elementwise, map, op},
};

impl DynTensor {
    /// Running sums along `axis`. Those of integers are i64. See [`Tensor::cumsum`](crate::Tensor::cumsum).
    ///
    /// # Errors
    /// If the tensor is `Bool`, or has no such axis.
    #[track_caller]
    pub fn cumsum(&self, axis: isize) -> Result<DynTensor> {
        op("cumsum", || self.along(axis, |x, axis| x.scanned(Scan::Sum, axis)))
    }

    /// Running products along `axis`. Those of integers are i64. See [`Tensor::cumprod`](crate::Tensor::cumprod).
    ///
    /// # Errors
    /// If the tensor is `Bool`, or has no such axis.
    #[track_caller]
    pub fn cumprod(&self, axis: isize) -> Result<DynTensor> {
        op("cumprod", || self.along(axis, |x, axis| x.scanned(Scan::Prod, axis)))
    }

    /// The running `logsumexp` along `axis`. See [`Tensor::logcumsumexp`](crate::Tensor::logcumsumexp).
    ///
    /// # Errors
    /// If the tensor is neither `Float` nor `Complex`, or has no such axis.
    #[track_caller]
    pub fn logcumsumexp(&self, axis: isize) -> Result<DynTensor> {
        op("logcumsumexp", || self.along(axis, running_log_sum))
    }

    /// The largest value so far along `axis`, and its last position. See [`Tensor::cummax`](crate::Tensor::cummax).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn cummax(&self, axis: isize) -> Result<(DynTensor, DynTensor)> {
        op("cummax", || self.along_both(axis, |x, axis| records(x, axis, true)))
    }

    /// The smallest value so far along `axis`, and its last position. See [`Tensor::cummin`](crate::Tensor::cummin).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn cummin(&self, axis: isize) -> Result<(DynTensor, DynTensor)> {
        op("cummin", || self.along_both(axis, |x, axis| records(x, axis, false)))
    }
}

fn running_log_sum(x: &DynTensor, axis: usize) -> Result<DynTensor> {
    if !x.is_complex() {
        return x.scanned(Scan::LogSumExp, axis);
    }
    let log_of_sum = composite!(Float Complex, |a, b| {
        let largest = a.real().max(b.real()).detach();
        let shift = largest.abs().eq(f64::INFINITY).select(0.0, largest);
        ((a - shift).exp() + (b - shift).exp()).log() + shift
    });
    // Each element's reach doubles until it spans the axis. Even a lone one takes a step, which wraps its angle.
    let (size, mut totals) = (x.shape()[axis], x.alias());
    for reach in
        (0..usize::BITS).map(|doublings| 1 << doublings).take_while(|&reach| reach < size || reach == size.min(1))
    {
        let earlier = totals.narrowed(axis, 0, size - reach);
        let earlier = earlier.pad_constant(&[(axis as isize, reach as isize, 0)], f64::NEG_INFINITY)?;
        totals = map(log_of_sum, [totals.into(), earlier.into()])?;
    }
    Ok(totals)
}

/// The values are read from their positions, so that each gradient goes there.
fn records(x: &DynTensor, axis: usize, largest: bool) -> Result<(DynTensor, DynTensor)> {
    let rows = x.detach().axis_moved(axis, x.rank() - 1);
    let own = DynTensor::arange(x.shape()[axis], DType::I64, x.device())?.expanded(rows.shape())?;
    let [_, positions] = running_best([rows, own], largest)?;
    let positions = positions.axis_moved(x.rank() - 1, axis).row_major()?;
    Ok((x.gathered(axis, &positions, false)?, positions))
}

/// The best value so far along the last axis, with its position. Each step halves the rows, so the work is linear.
fn running_best(all: [DynTensor; 2], largest: bool) -> Result<[DynTensor; 2]> {
    let last = all[0].rank() - 1;
    let (size, pairs) = (all[0].shape()[last], all[0].shape()[last] / 2);
    if pairs == 0 {
        return Ok(all);
    }
    let part = |of: &[DynTensor; 2], start, len| of.each_ref().map(|x| x.narrowed(last, start, len));
    let better = |[earlier, from]: [DynTensor; 2], [later, to]: [DynTensor; 2]| {
        let choose = composite!(Float Int Bool, |earlier, later, from: Int, to: Int, largest: Bool| => {
            let wins = later.ne(later) | (largest & earlier.le(later)) | (!largest & later.le(earlier));
            [wins.select(later, earlier), wins.select(to, from)]
        });
        let operands = &mut [earlier.into(), later.into(), from.into(), to.into(), largest.into()];
        Elementwise::new(choose, operands)?.run_all().map(|best| [0, 1].map(|i| best[i].clone()))
    };
    // An odd row gets its last element twice, which changes no result.
    let halves = size - pairs;
    let split = all.each_ref().map(|x| {
        let whole =
            DynTensor::joined(&[x, &x.narrowed(last, size - 1, size % 2)], last)?.unmerged(last, [halves, 2])?;
        Ok([whole.select(-1, 0)?, whole.select(-1, 1)?])
    });
    let [values, positions]: [Result<[DynTensor; 2]>; 2] = split;
    let ([even_values, odd_values], [even_positions, odd_positions]) = (values?, positions?);
    let even = [even_values, even_positions];
    let at_odd = running_best(better(even.clone(), [odd_values, odd_positions])?, largest)?;
    let at_even = better(part(&at_odd, 0, halves - 1), part(&even, 1, halves - 1))?;
    let woven = |i: usize| -> Result<DynTensor> {
        let at_even = DynTensor::joined(&[&even[i].narrowed(last, 0, 1), &at_even[i]], last)?;
        Ok(DynTensor::stack(&[&at_even, &at_odd[i]], -1)?.merged(last)?.narrowed(last, 0, size))
    };
    Ok([woven(0)?, woven(1)?])
}
