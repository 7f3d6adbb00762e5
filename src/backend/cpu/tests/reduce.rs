use super::*;
use crate::{
    Cpu,
    backend::{Input, Map, Reduction, Reduction::*},
    ir::composite,
};

fn reduce(reduction: Reduction, first: Map, shape: &[usize], output: &mut Array) {
    let kernel = Kernel::Reduce { reduction, first: first.code(), shape: shape.into() };
    CpuBackend.run(&kernel, first.inputs, &mut [output]).unwrap();
}

fn reduce_plainly(reduction: Reduction, input: &Array, kept: &[usize], dtype: DType) -> Vec<Scalar> {
    let program = composite!(Float Int Bool, |a| a).program(input.dtype.class());
    let first = Map { program, inputs: &[Input::Array(input)], precision: if input.dtype == F64 { F64 } else { F32 } };
    let mut output = new_array(kept, dtype).unwrap();
    reduce(reduction, first, input.shape(), &mut output);
    values(&output)
}

fn reduce_naively(reduction: Reduction, values: &[Scalar], shape: &[usize], kept: &[usize]) -> Vec<Scalar> {
    let mut lines = vec![Vec::new(); kept.iter().product()];
    for (&value, total) in values.iter().zip(positions(&Layout::contiguous(kept), shape)) {
        lines[total as usize].push(value);
    }
    let greatest = matches!(reduction, Max | ArgMax);
    let reduce = |line: &Vec<Scalar>| match reduction {
        Sum => line.iter().copied().reduce(add),
        Prod => line.iter().copied().reduce(multiply),
        Max | Min => line.iter().copied().reduce(|best, value| extreme(best, value, greatest)),
        ArgMax | ArgMin => {
            let better = |best: usize, at: usize| if beats(line[at], line[best], greatest) { at } else { best };
            (0..line.len()).reduce(better).map(Scalar::from)
        }
    };
    lines.iter().map(|line| reduce(line).unwrap()).collect()
}

#[test]
fn any_reduction_over_any_axes_gives_what_a_naive_loop_does() {
    for_each_case(900, |case| {
        let (shape, class) = (case.shape(0), case.pick(&[Class::Float, Class::Float, Class::Int, Class::Bool]));
        let reduction =
            case.pick(&[Sum, Sum, Prod, Max, Min, ArgMax, ArgMin][if class == Class::Bool { 3.. } else { 0.. }]);
        let gives_positions = matches!(reduction, ArgMax | ArgMin);
        let only = case.below(shape.len().max(1));
        let mut is_reduced = |axis| if gives_positions { axis == only } else { case.one_in(2) };
        let kept: Vec<usize> = (0..shape.len()).map(|axis| if is_reduced(axis) { 1 } else { shape[axis] }).collect();

        let [left, right] = [(); 2].map(|()| {
            let dtype = case.dtype(class);
            case.operand(&shape, dtype)
        });
        let mut staged = values(&left);
        let program = if (reduction, class) == (Prod, Class::Float) {
            // A product of signs is exact in any order.
            staged.iter_mut().for_each(|value| *value = Scalar::Float(if value.to_f64() < 0.0 { -1.0 } else { 1.0 }));
            composite!(Float, |a, _b| a.lt(0.0).select(-1.0, 1.0))
        } else if class != Class::Bool && case.one_in(2) {
            staged.iter_mut().zip(values(&right)).for_each(|(value, other)| *value = multiply(*value, other));
            composite!(Float Int, |a, b| a * b)
        } else {
            composite!(Float Int Bool, |a, _b| a)
        };
        let dtype = if gives_positions { I64 } else { case.dtype(class) };
        let mut output = case.contiguous(&kept, dtype);
        let before = whole_buffer(&output);
        let inputs = [Input::Array(&left), Input::Array(&right)];
        let first = Map { program: program.program(class), inputs: &inputs, precision: case.pick(&[F32, F64]) };
        reduce(reduction, first, &shape, &mut output);
        assert_written(case, &output, before, &reduce_naively(reduction, &staged, &shape, &kept));
    });
}

#[test]
fn long_tiles_give_what_a_naive_loop_does() {
    for [rows, columns] in [[301, 2311], [9001, 67], [37, 17_000]] {
        let mut input = new_array(&[rows, columns], F32).unwrap();
        for (index, value) in input.as_mut_slice::<f32>().iter_mut().enumerate() {
            *value = (index * index % 1009) as f32;
        }
        let all = values(&input);
        for (reduction, kept) in [(Sum, [rows, 1]), (Sum, [1, columns]), (Max, [rows, 1]), (Min, [1, columns])] {
            let expected = reduce_naively(reduction, &all, &[rows, columns], &kept);
            assert!(reduce_plainly(reduction, &input, &kept, F64) == expected, "{reduction:?} to {kept:?}");
        }
    }
}

#[test]
fn the_first_extreme_wins_across_tiles_and_threads() {
    for columns in [1, 2, 300] {
        let rows = 300_000 / columns;
        let mut input = new_array(&[rows, columns], F32).unwrap();
        input.as_mut_slice::<f32>().fill(0.0);
        let mut set = |row: usize, value: f32| {
            input.as_mut_slice::<f32>()[row * columns..][..columns].fill(value);
            [ArgMax, ArgMin]
                .map(|reduction| reduce_plainly(reduction, &input, &[1, columns], I64)[columns - 1].to_i64() as usize)
        };
        assert_eq!(set(rows - 1, 1.0), [rows - 1, 0]);
        assert_eq!(set(rows / 2 + 1, 1.0), [rows / 2 + 1, 0]);
        assert_eq!(set(rows - 2, f32::NAN), [rows - 2; 2]);
        assert_eq!(set(rows / 3, f32::NAN), [rows / 3; 2]);
    }
}

#[test]
fn a_reduction_of_nothing_gives_its_identity() {
    for (reduction, dtype, identity) in
        [(Sum, F16, 0.0), (Prod, F64, 1.0), (Prod, I32, 1.0), (Max, Bool, 0.0), (Min, Bool, 1.0)]
    {
        let found = reduce_plainly(reduction, &new_array(&[3, 0, 7000], dtype).unwrap(), &[3, 1, 7000], dtype);
        assert_eq!(found, vec![Scalar::Float(identity).cast(dtype.class()); 21_000]);
    }
}

#[test]
fn rounding_errors_do_not_grow_with_the_count() {
    let sum = |value, dtype, shape: &[usize], kept: &[usize]| {
        let mut input = new_array(shape, dtype).unwrap();
        crate::backend::cpu::map::copy_converting(&constant(value, dtype, shape), &mut input);
        reduce_plainly(Sum, &input, kept, dtype).into_iter().map(Scalar::to_f64).collect::<Vec<_>>()
    };
    assert_eq!(sum(1.0, F32, &[20_000_000, 2], &[1, 2]), [2e7; 2]);
    assert_eq!(sum(1.0, F16, &[8192, 3], &[1, 3]), [8192.0; 3]);
    for (dtype, epsilon) in [(F32, f64::from(f32::EPSILON)), (F64, f64::EPSILON)] {
        for (rows, columns) in [(3_000_000, 1), (1_000_000, 3), (10_000, 300)] {
            let exact = stored(Scalar::Float(0.1), dtype).to_f64() * rows as f64;
            let found = sum(0.1, dtype, &[rows, columns], &[1, columns])[0];
            assert!((found / exact - 1.0).abs() < 8.0 * epsilon, "{found} for {rows} rows of {columns} in {dtype}");
        }
    }
}

#[test]
fn sums_depend_on_neither_threads_nor_instruction_set() {
    let mut input = new_array(&[700, 500], F32).unwrap();
    fill(Random { key: 1, stream: 0, distribution: Distribution::Normal }, &mut input);
    let sums = || [[1, 1], [700, 1], [1, 500]].map(|kept| reduce_plainly(Sum, &input, &kept, F64));
    let expected = sums();
    for (isa, threads) in Isa::available().flat_map(|isa| [1, 3, 0].map(|threads| (isa, threads))) {
        Cpu::set_thread_count(threads);
        assert!(isa.scope(sums) == expected, "{isa:?} on {threads} threads");
    }
}

#[test]
fn a_count_is_the_number_of_true_elements() {
    for_each_case(60, |case| {
        let shape = if case.seed == 0 { vec![4, 0] } else { case.shape(0) };
        let mask = case.array(&shape, Bool);
        let expected = values(&mask).iter().filter(|&&value| value == Scalar::Bool(true)).count();
        assert_eq!(CpuBackend.count(&mask).unwrap(), expected, "seed {}", case.seed);
    });
}
