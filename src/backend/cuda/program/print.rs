//! A program as CUDA C++. Each primitive's expression comes from the table that the CPU's routines come from.

use super::operands::{Access, Reading, computed_type};
use crate::{
    base::{DType, Scalar},
    ir::{Primitive, Program, Step},
};

/// Defines what `operands.cuh` asks for. `accesses` has the inputs, and then the outputs.
pub(super) fn print(program: &Program, precision: DType, accesses: &[Access]) -> String {
    let (inputs, outputs) = accesses.split_at(program.inputs.len());
    let [mut operands, mut loaded, mut results, mut stage, mut load, mut compute, mut store] =
        [const { String::new() }; 7];

    for (input, &access) in inputs.iter().enumerate() {
        let value = computed_type(program.inputs[input], precision);
        let (declared, source) = match access {
            Access::Unused => continue,
            Access::Output(output) => (None, format!("y{output}")),
            _ => (Some(operand_type(access, value, input)), format!("x{input}")),
        };
        operands.extend(declared.map(|declared| format!("    {declared} x{input};\n")));
        loaded += &format!("    Lanes<{value}> x{input};\n");
        load += &format!("    inputs.x{input} = operands.{source}.load<{value}>(position);\n");
        if let Access::Memory(Reading::Transposed, _) = access {
            stage += &format!("    operands.x{input}.stage(position);\n");
        }
    }
    for (position, (step, class)) in program.steps.iter().enumerate() {
        let value = computed_type(*class, precision);
        compute += &format!("        {value} v{position};\n        {}\n", assignment(position, step, value));
    }
    for (output, (&access, &step)) in outputs.iter().zip(&program.outputs).enumerate() {
        let value = computed_type(program.output_class(output), precision);
        operands += &format!("    {} y{output};\n", operand_type(access, value, output));
        results += &format!("    Lanes<{value}> y{output};\n");
        compute += &format!("        results.y{output}.lanes[lane] = v{step};\n");
        store += &format!("    operands.y{output}.store(position, results.y{output});\n");
    }

    format!(
        "#line 1 \"program\"
struct Operands {{\n{operands}}};
struct Inputs {{\n{loaded}}};
struct Results {{\n{results}}};
INLINE void stage(const Operands& operands, const Position& position) {{\n{stage}}}
INLINE Inputs load(const Operands& operands, const Position& position) {{
    Inputs inputs = {{}};\n{load}    return inputs;
}}
INLINE Results compute(const Inputs& inputs) {{
    Results results;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {{\n{compute}    }}
    return results;
}}
INLINE void store(const Operands& operands, const Position& position, const Results& results) {{\n{store}}}
"
    )
}

fn operand_type(access: Access, value: DType, number: usize) -> String {
    match access {
        Access::Memory(Reading::Transposed, stored) => format!("Transposed<{stored}, {number}>"),
        Access::Memory(reading, stored) => format!("{reading:?}<{stored}>"),
        Access::Counter => "Counter".to_owned(),
        _ => format!("Uniform<{value}>"),
    }
}

/// The statement that gives a step its value, which is of the type `value`.
fn assignment(position: usize, step: &Step, value: DType) -> String {
    let (primitive, args) = match step {
        Step::Input(input) => return format!("v{position} = inputs.x{input}.lanes[lane];"),
        Step::Constant(constant) => return format!("v{position} = ({value}){};", literal(*constant)),
        Step::Apply(primitive, args) => (primitive, args),
    };
    let expression = primitive.cuda_expression();
    let expression = match *primitive {
        // Going through f64 on the way to f32 would round an integer twice.
        Primitive::Cast(DType::F64) => format!("convert<{value}>({expression})"),
        Primitive::Cast(stored) => format!("convert<{value}>(convert<{stored}>({expression}))"),
        _ => expression.to_owned(),
    };
    let named: String = ["a", "b", "c"].iter().zip(args).map(|(name, arg)| format!("auto {name} = v{arg}; ")).collect();
    format!("{{ {named}v{position} = {expression}; }}")
}

fn literal(constant: Scalar) -> String {
    match constant {
        Scalar::Float(value) if value.is_nan() => "not_a_number<f64>()".to_owned(),
        Scalar::Float(f64::INFINITY) => "infinite<f64>()".to_owned(),
        Scalar::Float(f64::NEG_INFINITY) => "-infinite<f64>()".to_owned(),
        Scalar::Float(value) => format!("{value:e}"),
        _ => format!("{:#x}ull", constant.to_i64()),
    }
}
