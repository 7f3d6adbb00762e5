//! Strides, memory formats, and borrowing a tensor's elements.

use super::{counting, refusal, values};
use dimwise::{ErrorKind, Result, prelude::*};

#[test]
fn channels_last_keeps_the_values() -> Result<()> {
    for (shape, strides) in [(&[2, 3, 4, 5][..], &[60, 1, 15, 3][..]), (&[2, 3, 2, 2, 2], &[24, 1, 12, 6, 3])] {
        let x = counting(shape);
        let moved = x.channels_last()?;
        assert_eq!((moved.shape(), moved.strides()), (shape, strides));
        assert!(moved.is_channels_last() && moved.is_dense() && !moved.is_contiguous());
        assert_eq!(moved.channels_last()?.id(), moved.id());
        assert_eq!(moved.contiguous()?.as_slice::<i64>()?, x.as_slice::<i64>()?);
    }
    assert!(refusal(counting(&[2, 3]).channels_last()).contains("(2, 3)"));
    Ok(())
}

#[test]
fn a_slice_borrows_the_buffer() -> Result<()> {
    let mut x = counting(&[4, 100]);
    let start = x.as_slice::<i64>()?.as_ptr();
    assert_eq!(x.narrow(0, 2, 1)?.as_slice::<i64>()?.as_ptr(), start.wrapping_add(200));
    assert_eq!(x.as_mut_slice::<i64>()?.as_ptr(), start);
    assert_eq!(x.narrow(0, 4, 0)?.as_slice::<i64>()?, [0; 0]);
    assert_eq!(tensor![true, false].as_slice::<bool>()?, [true, false]);
    assert!(refusal(x.t()?.as_slice::<i64>()).contains("is not contiguous"));
    assert!(refusal(x.as_slice::<i32>()).contains("stored as i64, not i32"));
    assert!(refusal(x.to(&Meta)?.as_slice::<i64>()).contains("not in the host's memory"));
    Ok(())
}

#[test]
fn a_write_through_a_slice_is_seen_nowhere_else() -> Result<()> {
    let source = counting(&[2]);
    let mut stretched = source.expand(&[2, 2])?;
    let id = stretched.id();
    stretched.as_mut_slice::<i64>()?[0] = 9;
    assert_ne!(stretched.id(), id);
    assert_eq!((values(Ok(stretched)), values(Ok(source))), (vec![9, 1, 0, 1], vec![0, 1]));
    Ok(())
}

#[test]
fn a_write_through_a_slice_neither_cuts_a_gradient_nor_changes_a_saved_value() -> Result<()> {
    let (mut w, mut c) = (tensor![2.0].requires_grad(), tensor![3.0]);
    let mut y = &w * &c;
    assert_eq!(y.as_mut_slice::<f32>().unwrap_err().kind(), ErrorKind::Autograd);
    c.as_mut_slice::<f32>()?[0] = 4.0;
    assert_eq!(y.sum_all().backward()?.get(&w).unwrap().item::<f32>()?, 3.0);

    w.as_mut_slice::<f32>()?[0] = 5.0;
    assert_eq!((&w * &w).sum_all().backward()?.get(&w).unwrap().item::<f32>()?, 10.0);
    Ok(())
}

#[test]
fn a_copy_that_does_not_fit_in_memory_loses_nothing() -> Result<()> {
    let mut vast = counting(&[1]).expand(&[1 << 55])?;
    assert_eq!(vast.as_mut_slice::<i64>().unwrap_err().kind(), ErrorKind::Fault);
    assert_eq!(values(vast.narrow(0, -2, 2)), [0, 0]);
    Ok(())
}

#[test]
fn strides_reach_only_the_tensors_own_elements() -> Result<()> {
    let row = counting(&[3, 4]).narrow(0, 1, 1)?;
    assert_eq!(values(row.as_strided(&[2], &[-3], 3)), [7, 4]);
    assert_eq!(values(row.as_strided(&[1, 2], &[isize::MAX, 1], 0)), [4, 5]);
    assert_eq!(row.as_strided(&[0, 2], &[1, isize::MIN], usize::MAX)?.shape(), [0, 2]);
    for (strides, offset) in [(4, 0), (-1, 0), (1, 3), (isize::MAX, 1), (isize::MIN, 0), (0, usize::MAX)] {
        assert!(refusal(row.as_strided(&[2], &[strides], offset)).contains("reach outside the 4 elements"));
    }
    assert!(refusal(row.as_strided_scatter(&counting(&[2]), &[0], 0)).contains("twice"));
    Ok(())
}
