use super::*;
use crate::backend::Scan;

/// Replaces each line along `axis` of row-major `values`.
fn map_lines(input: &Array, axis: usize, replace: impl Fn(Vec<Scalar>) -> Vec<Scalar>) -> Vec<Scalar> {
    let (mut values, mut starts) = (values(input), Layout::contiguous(input.shape()));
    let (len, stride) = starts.remove_axis(axis);
    for start in positions(&starts, &starts.shape) {
        let line = (0..len).map(|index| start as usize + index * stride as usize);
        let replaced = replace(line.clone().map(|at| values[at]).collect());
        line.zip(replaced).for_each(|(at, value)| values[at] = value);
    }
    values
}

fn running(mut line: Vec<Scalar>, combine: impl Fn(Scalar, Scalar) -> Scalar) -> Vec<Scalar> {
    (1..line.len()).for_each(|at| line[at] = combine(line[at - 1], line[at]));
    line
}

#[test]
fn running_sums_and_products_give_what_a_naive_loop_does() {
    for_each_case(150, |case| {
        let (shape, class) = (case.shape(1), case.pick(&[Class::Float, Class::Int]));
        let (axis, dtype) = (case.below(shape.len()), case.dtype(class));
        let input = case.operand(&shape, dtype);
        let wide = case.pick(&[dtype, dtype.accumulator()]);
        let mut output = case.contiguous(&shape, wide);
        let (before, scan) = (whole_buffer(&output), case.pick(&[Scan::Sum, Scan::Prod]));
        compute(Kernel::Scan { scan, axis }, [&input], &mut output).unwrap();
        let totals = map_lines(&input, axis, |line| running(line, if scan == Scan::Sum { add } else { multiply }));
        let expected: Vec<_> = totals.into_iter().map(|total| stored(total, dtype.accumulator())).collect();
        assert_written(case, &output, before, &expected);
    });
}

#[test]
fn a_running_log_sum_exp_survives_extreme_values() {
    let infinity = f64::INFINITY;
    let line = [-infinity, -infinity, 1000.0, 1000.0, -1000.0, infinity, infinity, f64::NAN, 0.0];
    let (mut input, mut output) = (new_array(&[9], F64).unwrap(), new_array(&[9], F64).unwrap());
    input.as_mut_slice().copy_from_slice(&line);
    compute(Kernel::Scan { scan: Scan::LogSumExp, axis: 0 }, [&input], &mut output).unwrap();
    let (found, twice) = (output.as_slice::<f64>(), 1000.0 + 2f64.ln());
    assert_eq!(found[..7], [-infinity, -infinity, 1000.0, twice, twice, infinity, infinity]);
    assert!(found[7].is_nan() && found[8].is_nan());
}

#[test]
fn sorting_is_stable_and_puts_nan_above_everything() {
    for_each_case(150, |case| {
        let (shape, dtype, descending) = (case.shape(1), case.pick(&DTYPES), case.one_in(2));
        let (axis, input, mut output) =
            (case.below(shape.len()), case.operand(&shape, dtype), case.contiguous(&shape, I64));
        let before = whole_buffer(&output);
        compute(Kernel::Sort { axis, descending }, [&input], &mut output).unwrap();
        let expected = map_lines(&input, axis, |line| {
            let ascending = |a: usize, b: usize| beats(line[a], line[b], true).cmp(&beats(line[b], line[a], true));
            let mut order: Vec<usize> = (0..line.len()).collect();
            order.sort_by(|&a, &b| if descending { ascending(b, a) } else { ascending(a, b) });
            order.into_iter().map(Scalar::from).collect()
        });
        assert_written(case, &output, before, &expected);
    });
}

#[test]
fn a_partial_sort_gives_the_start_of_the_whole_order() {
    for_each_case(40, |case| {
        let (rows, columns) = (case.pick(&[2, 300, 2500]), 1 + case.below(3));
        let (kept, dtype, descending) =
            (1 + case.below(rows).min(case.pick(&[3, 400])), case.pick(&DTYPES), case.one_in(2));
        let input = case.operand(&[5, rows, columns], dtype);
        let [whole, start] = [rows, kept].map(|rows| {
            let mut positions = new_array(&[5, rows, columns], I64).unwrap();
            compute(Kernel::Sort { axis: 1, descending }, [&input], &mut positions).unwrap();
            positions.as_slice::<i64>().to_vec()
        });
        let expected = whole.chunks(rows * columns).flat_map(|matrix| &matrix[..kept * columns]);
        assert!(start.iter().eq(expected), "seed {}", case.seed);
    });
}
