use super::*;
use crate::{
    backend::{
        Input, Map,
        cpu::{map::run, program::Plan},
    },
    ir::{Primitive, Program, Step, Sym, composite},
};
use dimwise_kernels::streaming::Stores;
use std::sync::Arc;

const CLASSES: [Class; 5] = [Class::Float, Class::Float, Class::Float, Class::Int, Class::Bool];

fn run_map(map: Map, outputs: &mut [&mut Array]) {
    CpuBackend.run(&Kernel::Map(map.code()), map.inputs, outputs).unwrap();
}

/// A program of primitives that round correctly, so that the naive loop must agree exactly.
fn random_program(case: &mut Case, inputs: &[Class]) -> Arc<Program> {
    use Primitive::*;
    Program::trace(inputs, |inputs| {
        let mut pool = inputs.to_vec();
        let wanted = pool.len() + case.pick(&[0, 1, 1, 3, 8]);
        while pool.len() < wanted {
            let first = pool[pool.len() - 1 - case.below(pool.len().min(3))];
            let mut of_class = |class| {
                let found: Vec<Sym> = pool.iter().copied().filter(|value| value.class() == class).collect();
                if found.is_empty() || case.one_in(6) { first.literal(case.scalar(class)) } else { case.pick(&found) }
            };
            let args = [first, of_class(first.class()), of_class(Class::Bool)];
            let cast = Cast(case.pick(&DTYPES));
            let (primitive, arity) = case.pick(&[
                (Add, 2),
                (Sub, 2),
                (Mul, 2),
                (Mul, 2),
                (Max, 2),
                (Lt, 2),
                (Xor, 2),
                (Neg, 1),
                (Select, 3),
                (cast, 1),
            ]);
            if primitive.result(first.class()).is_some() {
                pool.push(Sym::apply(primitive, &args[..arity]));
            }
        }
        let mut outputs = vec![pool[pool.len() - 1]];
        outputs.extend((0..case.pick(&[0, 0, 1, 2])).map(|_| case.pick(&pool)));
        outputs
    })
}

/// Every step's value for one element.
fn interpret(program: &Program, precision: DType, input: impl Fn(usize) -> Scalar) -> Vec<Scalar> {
    let mut values: Vec<Scalar> = Vec::with_capacity(program.steps.len());
    for (step, class) in &program.steps {
        let value = match step {
            Step::Input(position) => input(*position),
            Step::Constant(value) => *value,
            Step::Apply(primitive, args) => {
                let (a, b) = (values[args[0]], values[args[args.len().min(2) - 1]]);
                match *primitive {
                    Primitive::Add => add(a, b),
                    Primitive::Sub => add(a, multiply(b, Scalar::Int(-1))),
                    Primitive::Mul => multiply(a, b),
                    Primitive::Max => extreme(a, b, true),
                    Primitive::Lt => Scalar::Bool(beats(a, b, false) && !a.to_f64().is_nan()),
                    Primitive::Xor => Scalar::Int(a.to_i64() ^ b.to_i64()).cast(*class),
                    Primitive::Neg => multiply(a, Scalar::Int(-1)),
                    Primitive::Select => [b, a][values[args[2]].to_i64() as usize],
                    Primitive::Cast(dtype) => stored(a, dtype),
                    other => unreachable!("{other:?} is never generated"),
                }
            }
        };
        values.push(if *class == Class::Float { stored(value, precision) } else { value });
    }
    values
}

#[test]
fn any_program_on_any_layouts_gives_what_a_naive_loop_does() {
    for_each_case(900, |case| {
        let (shape, precision) = (case.shape(0), case.pick(&[F32, F32, F64]));
        let classes: Vec<Class> = (0..1 + case.below(3)).map(|_| case.pick(&CLASSES)).collect();
        let program = random_program(case, &classes);
        let mut array = |class, shape: Option<&[usize]>, whole: &[usize]| {
            let (dtype, narrower) = (case.dtype(class), case.narrower(whole));
            let dtype = if dtype == F64 { precision } else { dtype };
            if let Some(shape) = shape { case.array(shape, dtype) } else { case.operand(&narrower, dtype) }
        };
        let arrays: Vec<Array> = classes.iter().map(|&class| array(class, None, &shape)).collect();
        let mut outputs: Vec<Array> = (0..program.outputs.len())
            .map(|output| array(program.output_class(output), Some(&shape), &shape))
            .collect();

        let choose = |array| {
            let (array, output): (&Array, _) = (array, case.below(outputs.len()));
            match (case.below(8), array.dtype.class()) {
                (0, class) => Input::Scalar(case.scalar(class)),
                (1, Class::Int) => Input::Iota(&array.layout),
                (2..=4, class) if class == outputs[output].dtype.class() => Input::Output(output),
                _ => Input::Array(array),
            }
        };
        let inputs: Vec<Input> = arrays.iter().map(choose).collect();
        let len = shape.iter().product();
        let read = |input: &Input| match *input {
            Input::Array(array) => values_as(array, &shape),
            Input::Scalar(value) => vec![value; len],
            Input::Iota(layout) => positions(layout, &shape).into_iter().map(Scalar::from).collect(),
            Input::Output(output) => values(&outputs[output]),
            Input::Absent => unreachable!("a program has no optional operands"),
        };
        let operands: Vec<Vec<Scalar>> = inputs.iter().map(read).collect();
        let steps: Vec<_> = (0..len).map(|at| interpret(&program, precision, |input| operands[input][at])).collect();
        let before: Vec<_> = outputs.iter().map(whole_buffer).collect();

        let map = Map { program: &program, inputs: &inputs, precision };
        let is_flat = |array: &Array| array.layout.contiguous_len() == Some(len);
        let all_flat = inputs.iter().filter_map(Input::array).chain(&outputs).all(is_flat) && outputs.len() == 1;
        if !(all_flat && case.one_in(2) && CpuBackend.map_flat(&map, len, &mut outputs[0])) {
            let stores = case.pick(&[Stores::Plain, Stores::Streamed]);
            Plan::with(&program, |plan| run(plan, map, &mut outputs.iter_mut().collect::<Vec<_>>(), stores));
        }
        for ((output, before), &step) in outputs.iter().zip(before).zip(&program.outputs) {
            assert_written(case, output, before, &steps.iter().map(|values| values[step]).collect::<Vec<_>>());
        }
    });
}

/// Enough calls for every trial of streaming, and for the choice that follows them.
const TUNED_CALLS: usize = 14;

#[test]
fn a_large_result_is_right_through_the_trials_of_streaming() {
    let (rows, columns) = (3701, 577);
    let values: Vec<f32> = (0..rows * columns).map(|at| (at % 1009) as f32).collect();
    let array = |values: &[f32], shape: &[usize]| {
        let buffer = CpuBackend.upload(bytemuck::cast_slice(values)).unwrap();
        Array { buffer, layout: Layout::contiguous(shape), dtype: F32 }
    };
    let (matrix, row) = (array(&values, &[rows, columns]), array(&values[..columns], &[columns]));
    let sums: Vec<f32> = values.iter().zip(values[..columns].iter().cycle()).map(|(a, b)| a + b).collect();
    let doubled: Vec<f32> = values.iter().map(|a| a + a).collect();
    let program = composite!(Float, |a, b| a + b).program(Class::Float);
    let add = |inputs: &[Input], output: &mut Array| {
        run_map(Map { program, inputs, precision: F32 }, &mut [output]);
    };
    for _ in 0..TUNED_CALLS {
        for (right, expected) in [(&row, &sums), (&matrix, &doubled)] {
            let mut output = new_array(&[rows, columns], F32).unwrap();
            add(&[Input::Array(&matrix), Input::Array(right)], &mut output);
            assert!(output.as_slice::<u8>() == bytemuck::cast_slice::<_, u8>(expected));
        }
        // Neither an output that is read nor one that is part of a buffer may be wiped for a trial.
        let mut output = array(&values, &[rows, columns]);
        add(&[Input::Output(0), Input::Array(&row)], &mut output);
        assert!(output.as_slice::<u8>() == bytemuck::cast_slice::<_, u8>(&sums));
        output.layout.narrow(0, SliceRange::span(1, rows - 1));
        add(&[Input::Array(&row), Input::Array(&row)], &mut output);
        assert_eq!(output.elements::<f32>()[..columns], sums[..columns]);
    }
}

#[test]
fn a_copy_keeps_every_bit() {
    for_each_case(200, |case| {
        let (shape, dtype) = (case.shape(0), case.pick(&[F64, F32, F32, F16, BF16, U8]));
        let (mut source, mut target) = (case.array(&shape, dtype), case.array(&shape, dtype));
        // Mostly set bits make many NaNs, signalling ones among them.
        source.elements_mut::<u8>().iter_mut().zip(0u64..).for_each(|(byte, at)| *byte = !(1 << (at * at % 251 % 8)));
        let program = composite!(Float Int, |a| a).program(dtype.class());
        run_map(Map { program, inputs: &[Input::Array(&source)], precision: F32 }, &mut [&mut target]);
        let bits = |array: &Array| -> Vec<u8> {
            let (bytes, size) = (array.elements::<u8>(), dtype.size_in_bytes());
            positions(&array.layout, &shape)
                .iter()
                .flat_map(|&at| &bytes[at as usize * size..][..size])
                .copied()
                .collect()
        };
        assert!(bits(&source) == bits(&target), "seed {}", case.seed);
    });
}

#[test]
fn outputs_may_swap_and_read_each_other_after_being_written() {
    let program = composite!(Float, |p, m, v| => [m, p + v, p * v + m]).program(Class::Float);
    for_each_case(4, |case| {
        let [mut p, mut m, mut v] = [(); 3].map(|()| case.contiguous(&[20_003], F32));
        let [old_p, old_m, old_v] = [&p, &m, &v].map(values);
        let [p_before, m_before, v_before] = [&p, &m, &v].map(whole_buffer);
        let inputs = [0, 1, 2].map(Input::Output);
        run_map(Map { program, inputs: &inputs, precision: F32 }, &mut [&mut p, &mut m, &mut v]);
        let each = |value: &dyn Fn(usize) -> Scalar| (0..20_003).map(value).collect::<Vec<_>>();
        assert_written(case, &p, p_before, &old_m);
        assert_written(case, &m, m_before, &each(&|at| add(old_p[at], old_v[at])));
        assert_written(case, &v, v_before, &each(&|at| add(multiply(old_p[at], old_v[at]), old_m[at])));
    });
}

#[test]
#[should_panic(expected = "leaves its buffer")]
fn a_layout_outside_its_buffer_is_never_followed() {
    let (source, mut target) = (new_array(&[4], F32).unwrap(), new_array(&[4], F32).unwrap());
    let source = source.view(Layout { strides: [2][..].into(), ..Layout::contiguous(&[4]) });
    let program = composite!(Float, |a| -a).program(Class::Float);
    run_map(Map { program, inputs: &[Input::Array(&source)], precision: F32 }, &mut [&mut target]);
}
