use super::*;
use crate::backend::{Combine, Indexing};

fn gather(table: &Array, Indexing { axis, index, wraps }: Indexing, output: &mut Array) -> Result<()> {
    compute(Kernel::Gather { axis, wraps }, [table, index], output)
}

fn scatter(
    combine: Combine,
    values: &Array,
    Indexing { axis, index, wraps }: Indexing,
    table: &mut Array,
) -> Result<()> {
    compute(Kernel::Scatter { combine, axis, wraps }, [values, index], table)
}

/// Indices of some shape, and the shape of their table.
struct Lookup {
    index: Array,
    axis: usize,
    table_shape: Vec<usize>,
}

impl Lookup {
    fn new(case: &mut Case) -> Lookup {
        let (shape, dtype, size) = (case.shape(1), case.dtype(Class::Int), case.pick(&[1, 4, 11]));
        let axis = case.below(shape.len());
        let whole_rows = (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
        let own: Vec<usize> = if case.one_in(2) { whole_rows } else { case.narrower(&shape) };
        let (layout, negatives) = (case.layout(&own), if matches!(dtype, I64 | I32) { size } else { 0 });
        let index =
            case.filled(layout, dtype, |case| Scalar::Int(case.below(size + negatives) as i64 - negatives as i64));
        let mut table_shape = shape.clone();
        table_shape[axis] = size;
        Lookup { index: index.view(index.layout.expanded(&shape)), axis, table_shape }
    }

    fn indexing(&self) -> Indexing<'_> {
        Indexing { axis: self.axis, index: &self.index, wraps: true }
    }

    /// Each element's place among the table's values in row-major order.
    fn places(&self) -> Vec<usize> {
        let mut starts = Layout::contiguous(&self.table_shape);
        let (size, stride) = starts.remove_axis(self.axis);
        starts.insert_axis(self.axis, 1, 0);
        let place = |(start, index): (isize, Scalar)| start + stride * index.to_i64().rem_euclid(size as i64) as isize;
        positions(&starts, self.index.shape())
            .into_iter()
            .zip(values(&self.index))
            .map(|at| place(at) as usize)
            .collect()
    }
}

#[test]
fn a_gather_gives_what_a_naive_loop_does() {
    for_each_case(200, |case| {
        let (lookup, dtype) = (Lookup::new(case), case.pick(&DTYPES));
        let (table, mut output) =
            (case.operand(&lookup.table_shape, dtype), case.contiguous(lookup.index.shape(), dtype));
        let (before, entries) = (whole_buffer(&output), values(&table));
        gather(&table, lookup.indexing(), &mut output).unwrap();
        assert_written(case, &output, before, &lookup.places().iter().map(|&place| entries[place]).collect::<Vec<_>>());
    });
}

#[test]
fn a_scatter_combines_in_order_and_in_at_least_single_precision() {
    use Combine::*;
    for_each_case(300, |case| {
        let (lookup, dtype, combine) =
            (Lookup::new(case), case.pick(&DTYPES), case.pick(&[Replace, Add, Mul, Max, Min]));
        let (source, mut table) =
            (case.operand(lookup.index.shape(), dtype), case.contiguous(&lookup.table_shape, dtype));
        let (before, mut expected) = (whole_buffer(&table), values(&table));
        scatter(combine, &source, lookup.indexing(), &mut table).unwrap();
        for (place, new) in lookup.places().into_iter().zip(values(&source)) {
            let combined = match combine {
                Replace => new,
                Add => add(expected[place], new),
                Mul => multiply(expected[place], new),
                Max | Min => extreme(expected[place], new, combine == Max),
            };
            expected[place] = stored(combined, dtype.accumulator());
        }
        assert_written(case, &table, before, &expected);
    });
}

#[test]
fn a_bad_index_is_named_and_changes_nothing() {
    let case = &mut Case { seed: 0, draws: 0 };
    for (bad, wraps) in [(3, true), (-4, true), (-1, false), (i64::MIN, true)] {
        let mut index = new_array(&[3], I64).unwrap();
        index.as_mut_slice().copy_from_slice(&[0, bad, 99]);
        let (mut table, mut elements) = (case.contiguous(&[3], F32), case.contiguous(&[3], F32));
        let (at, before) = (Indexing { axis: 0, index: &index, wraps }, values(&table));
        let gathered = gather(&table, at, &mut elements);
        for outcome in [gathered, scatter(Combine::Add, &elements, at, &mut table)] {
            assert_eq!(outcome.unwrap_err().to_string(), format!("index {bad} is out of range for an axis of size 3"));
        }
        assert_eq!(values(&table), before);
    }
}
