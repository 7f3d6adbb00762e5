//! Indexing with narrow integers, partial and empty indices, bad indices and large tables.

use super::{counting, ints, list, refusal, values};
use crate::support::{assert_gradients, normal};
use dimwise::{DType, Result, prelude::*};

#[test]
fn narrow_indices_reach_past_their_own_range() -> Result<()> {
    let x = counting(&[200, 300]);
    for dtype in [U8, U32, I32] {
        let at = list(&[199, 250]).to_dtype(dtype)?;
        let (row, column) = (at.narrow(0, 0, 1)?, at.narrow(0, 1, 1)?);
        assert_eq!(values(x.index(&[&row, &column])), [59_950]);
        assert_eq!(values(x.dynamic_slice(&at, &[1, 2])), [59_950, 59_951]);
        assert_eq!(values(x.index_select(0, &row)?.index_select(1, &at)), [59_899, 59_950]);
    }
    Ok(())
}

#[test]
fn each_index_is_checked_against_its_own_axis() {
    let x = counting(&[2, 3]);
    let message = "index: index 3 is out of range for an axis of size 3: axis 1 of (2, 3)";
    assert_eq!(refusal(x.index(&[&list(&[0]), &list(&[3])])), message);
    assert!(refusal(x.index_put(&[&list(&[1]), &list(&[-4])], 0)).starts_with("index_put: index -4 is out of range"));
    assert!(refusal(x.index(&[&list(&[0, 1]), &list(&[0, 1, 2])])).contains("do not broadcast together"));
    assert!(refusal(x.take(&list(&[i64::MIN]))).contains("out of range"));
    assert!(refusal(list(&[-1]).one_hot(3)).starts_with("one_hot: index -1 is out of range"));
    assert!(refusal(list(&[]).take(&list(&[0]))).contains("out of range"));
    assert!(refusal(x.gather(0, &normal(&[1, 3], 0))).contains("the index must be Int"));
    assert!(refusal(x.masked_fill(&x, 0)).contains("the mask must be Bool"));
    let short = refusal(x.masked_scatter(&x.to_bool().unwrap(), &list(&[1, 2])));
    assert_eq!(short, "masked_scatter: the mask holds in 5 places, but the source has only 2 elements");
    assert_eq!(values(Ok(x)), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn indices_and_masks_pick_from_any_axis() -> Result<()> {
    let (x, rows, columns) = (counting(&[2, 3, 4, 1]), ints(&[2, 0], &[2, 1]), list(&[-1]));
    let picked = x.index_from(1, &[&rows, &columns])?;
    assert_eq!((picked.shape(), picked.to_vec::<i64>()?), (&[2, 2, 1, 1][..], vec![11, 3, 23, 15]));
    let marked = x.index_put_from(1, &[&rows, &columns], -1)?.lt(0)?;
    assert_eq!(values(x.masked_select(&marked)), [3, 11, 15, 23]);

    let mask = counting(&[3, 4]).remainder(5)?.eq(0)?;
    assert_eq!(values(x.index_from(1, &[&mask])), [0, 5, 10, 12, 17, 22]);
    assert_eq!(values(x.index(&[&list(&[1]), &mask])), [12, 17, 22]);
    let message = "index: the mask (3, 4) must have the sizes of one or more axes of (2, 3, 4, 1), from axis 0";
    assert_eq!(refusal(x.index(&[&mask])), message);
    assert!(refusal(x.index_from(1, &[&rows, &list(&[4])])).ends_with("axis 2 of (2, 3, 4, 1)"));
    assert!(x.index_from(-1, &[&columns, &columns]).is_err() && x.take(&mask).is_err() && x.put(&mask, 0).is_err());
    Ok(())
}

#[test]
fn a_filling_value_gets_the_gradient_of_each_position_once() {
    assert_gradients(&[normal(&[2, 3], 1), normal(&[], 2)], |x| x[0].index_fill(1, &list(&[2, 0, -1]), &x[1]));
}

#[test]
fn an_index_may_cover_only_a_corner() {
    let (x, index) = (counting(&[2, 3]), ints(&[1, 0], &[1, 2]));
    assert_eq!(values(x.scatter(0, &index, ints(&[7, 8, 9], &[1, 3]))), [0, 8, 2, 7, 4, 5]);
    assert_gradients(&[normal(&[2, 3], 1), normal(&[2, 3], 2)], |x| x[0].scatter(0, &index, &x[1]));
    assert_gradients(&[normal(&[2, 3], 1), normal(&[1, 2], 2)], |x| x[0].scatter_add(0, &index, &x[1]));
}

#[test]
fn broadcast_values_get_their_gradients() -> Result<()> {
    let (inputs, rows) = ([normal(&[3, 2], 1), normal(&[2], 2)], list(&[2, 0]));
    let mask = DynTensor::from_slice(&[true, false, true], &[3, 1], &Cpu)?;
    assert_gradients(&inputs, |x| x[0].index_put(&[&rows], &x[1]));
    assert_gradients(&inputs, |x| x[0].masked_fill(&mask, &x[1]));
    assert_gradients(&inputs[1..], |x| x[0].masked_select(&mask));
    Ok(())
}

#[test]
fn integers_reduce_in_their_own_precision() -> Result<()> {
    let (x, groups) = (list(&[5, 5, 5]).to_dtype(I32)?, list(&[0, 0, 2]));
    let reduced = |reduce| x.scatter_reduce(0, &groups, &list(&[-3, -4, 9]), reduce, false);
    assert_eq!(values(reduced(ScatterReduce::Mean)), [-4, 5, 9]);
    assert_eq!(values(reduced(ScatterReduce::Max)), [-3, 5, 9]);
    assert_eq!(values(reduced(ScatterReduce::Min)), [-4, 5, 9]);
    assert_eq!(values(reduced(ScatterReduce::Product)), [12, 5, 9]);
    assert_eq!(reduced(ScatterReduce::Mean)?.dtype(), DType::I32);

    let bytes = list(&[200]).to_dtype(U8)?;
    assert_eq!(values(bytes.scatter_reduce(0, &list(&[0]), &bytes, ScatterReduce::Mean, true)), [200]);
    assert!(refusal(x.to_bool()?.scatter_add(0, &groups, true)).contains("must be Float or Int"));
    Ok(())
}

#[test]
fn half_precision_totals_do_not_stall() -> Result<()> {
    let (zero, everything) = (tensor![0.0].to_dtype(F16), Int::zeros((Dyn(8192),), &Cpu));
    assert_eq!(zero.scatter_add(Last, &everything, 1)?.item::<f32>()?, 8192.0);
    let hundreds = Float::full((Dyn(8192),), 100, &Cpu).to_dtype(F16);
    assert_eq!(zero.scatter_reduce(Last, &everything, &hundreds, ScatterReduce::Mean, false)?.item::<f32>()?, 100.0);
    assert_eq!(zero.masked_fill(&tensor![true], tensor![0.5]).dtype(), F16);
    Ok(())
}

#[test]
fn nothing_selected_is_an_empty_result() -> Result<()> {
    let (x, none) = (counting(&[2, 3]), list(&[]));
    let nowhere = x.lt(0)?;
    assert_eq!(x.masked_select(&nowhere)?.shape(), [0]);
    assert_eq!(values(x.masked_scatter(&nowhere, &none)), [0, 1, 2, 3, 4, 5]);
    assert_eq!(values(x.index_put(&[&none, &none], 9)), [0, 1, 2, 3, 4, 5]);
    assert_eq!((nowhere.nonzero()?.shape(), counting(&[0, 2]).nonzero()?.shape()), (&[0, 2][..], &[0, 2][..]));
    assert_eq!(ints(&[7], &[]).nonzero()?.shape(), [1, 0]);
    assert_eq!(none.embedding(&x)?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn large_masks_select_in_row_major_order() -> Result<()> {
    let x = counting(&[517, 301]).t()?;
    let (all, mask) = (x.to_vec::<i64>()?, x.remainder(7)?.eq(3)?);
    let chosen = || all.iter().copied().enumerate().filter(|(_, value)| value % 7 == 3);
    let selected = x.masked_select(&mask)?;
    assert_eq!(selected.to_vec::<i64>()?, chosen().map(|(_, value)| value).collect::<Vec<_>>());
    let coordinates: Vec<_> =
        chosen().flat_map(|(position, _)| [position as i64 / 517, position as i64 % 517]).collect();
    assert_eq!(values(mask.nonzero()), coordinates);
    assert_eq!(values(x.masked_fill(&mask, -1)?.masked_scatter(&mask, &selected)), all);
    Ok(())
}

#[test]
fn a_tied_table_gets_the_gradients_of_both_its_uses() -> Result<()> {
    let table = tensor![[1.0], [2.0]].requires_grad();
    let logits = tensor![0].embedding(&table)?.matmul(&table.t());
    assert_eq!(logits.sum_all().backward()?.get(&table).unwrap().to_vec::<f32>()?, [4.0, 1.0]);
    Ok(())
}
