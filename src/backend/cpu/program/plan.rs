//! What is worked out once for a program: its routines, and which scratch register holds each value.

use super::{
    operation::{Operation, operations},
    routine::{Routine, cost},
};
use crate::{
    base::{Class, DType, Scalar},
    ir::{Program, Step},
};
use dimwise_kernels::Isa;

/// Where a value that is not computed comes from.
#[derive(Clone, Copy)]
pub(in super::super) enum Origin {
    Input(usize),
    Constant(Scalar),
}

/// A step that reads an operand or a constant. The position of a load among the loads is also its register.
pub(in super::super) struct Load {
    pub step: usize,
    pub class: Class,
    pub origin: Origin,
    /// The last step that reads it, or `usize::MAX` if it is an output.
    pub last_use: usize,
}

/// A step that applies a primitive.
pub(in super::super) struct Instruction {
    pub step: usize,
    pub class: Class,
    /// The steps that it reads. The last is repeated where there are fewer than three.
    pub args: [usize; 3],
    pub register: usize,
    /// The first output that it gives.
    pub output: Option<usize>,
    /// Roughly how many additions an element costs.
    pub cost: usize,
    has_product: bool,
    single: Routine,
    double: Routine,
}

impl Instruction {
    /// The origin and the kind of each argument that it takes, all of which must be loads.
    fn operands(&self, program: &Program, loads: &[Load]) -> Vec<(Origin, Class)> {
        let arity = match &program.steps[self.step].0 {
            Step::Apply(_, args) if !self.has_product => args.len(),
            _ => self.args.len(),
        };
        let load_of = |step| loads.iter().find(|load| load.step == step).expect("nothing else is computed");
        self.args[..arity].iter().map(|&step| load_of(step)).map(|load| (load.origin, load.class)).collect()
    }

    #[inline]
    pub fn routine(&self, precision: DType) -> &Routine {
        if precision == DType::F64 { &self.double } else { &self.single }
    }
}

pub(in super::super) struct Plan {
    pub isa: Isa,
    pub loads: Vec<Load>,
    pub instructions: Vec<Instruction>,
    /// Where the arguments of the [sole instruction](Plan::sole_instruction) come from, with their kinds.
    pub sole_operands: Vec<(Origin, Class)>,
    /// How many registers there are, with those of the loads.
    pub registers: usize,
    pub has_integers: bool,
    pub is_of_one_kind: bool,
    /// Roughly how many additions an element costs.
    pub cost: usize,
}

impl Plan {
    /// Calls `body` with the program's plan for the current instruction set.
    #[inline]
    pub fn with<R>(program: &Program, body: impl FnOnce(&Plan) -> R) -> R {
        match Plan::kept(program) {
            Some(plan) => body(plan),
            None => body(&Plan::new(program)),
        }
    }

    /// The plan that the program keeps, unless that is for another instruction set.
    #[inline]
    pub fn kept(program: &Program) -> Option<&Plan> {
        Some(program.plan(Plan::new)).filter(|plan| plan.isa == Isa::current())
    }

    #[inline]
    pub fn sole_instruction(&self) -> Option<&Instruction> {
        self.instructions.first().filter(|_| self.instructions.len() == 1)
    }

    fn new(program: &Program) -> Plan {
        let operations = operations(program);
        let last_uses = last_uses(&operations, &program.outputs);
        let class_of = |step: usize| program.steps[step].1;
        let load = |(step, (kind, class)): (usize, &(Step, Class))| {
            let origin = match *kind {
                Step::Input(input) => Origin::Input(input),
                Step::Constant(value) => Origin::Constant(value),
                Step::Apply(..) => return None,
            };
            Some(Load { step, class: *class, origin, last_use: last_uses[step] })
        };
        let loads: Vec<Load> = program.steps.iter().enumerate().filter_map(load).collect();

        let (mut instructions, mut total_cost) = (Vec::new(), 0);
        // For each register after those of the loads, the step whose value it holds.
        let mut holders: Vec<usize> = Vec::new();
        for (step, operation) in operations.into_iter().enumerate() {
            let Some(Operation { primitive, args, product }) = operation else { continue };
            let class = class_of(step);
            let routine = |precision| match product {
                Some(product) => Routine::with_product(product, precision),
                None => Routine::new(primitive, class_of(args[0]), precision),
            };
            // A routine may overwrite an argument of the same type as it goes.
            let is_free =
                |&holder: &usize| last_uses[holder] < step || (last_uses[holder] == step && class_of(holder) == class);
            let register = holders.iter().position(is_free).unwrap_or(holders.len());
            holders.resize(holders.len().max(register + 1), step);
            holders[register] = step;
            total_cost += cost(primitive) + usize::from(product.is_some());
            instructions.push(Instruction {
                step,
                class,
                args,
                register: loads.len() + register,
                output: program.outputs.iter().position(|&output| output == step),
                cost: cost(primitive),
                has_product: product.is_some(),
                single: routine(DType::F32),
                double: routine(DType::F64),
            });
        }
        let sole_operands = if let [sole] = &instructions[..] { sole.operands(program, &loads) } else { Vec::new() };
        Plan {
            sole_operands,
            isa: Isa::current(),
            registers: loads.len() + holders.len(),
            has_integers: program.steps.iter().any(|&(_, class)| class == Class::Int),
            is_of_one_kind: program.steps.iter().all(|&(_, class)| class == class_of(0)),
            cost: total_cost.max(1),
            loads,
            instructions,
        }
    }

    /// The bytes that a register needs for each element.
    pub fn width(&self, precision: DType) -> usize {
        if self.has_integers || precision == DType::F64 { size_of::<u64>() } else { size_of::<f32>() }
    }

    /// How many elements a tile should have, so that the registers and `arrays` operands share the nearest cache.
    pub fn tile_capacity(&self, precision: DType, arrays: usize) -> usize {
        // Overflowing a 32 KiB cache a little costs less than starting each routine twice as often.
        const CACHE_BYTES: usize = 48 << 10;
        let per_element = (self.registers - self.loads.len() + arrays) * self.width(precision);
        1 << (CACHE_BYTES / per_element).clamp(256, 2048).ilog2()
    }
}

fn last_uses(operations: &[Option<Operation>], outputs: &[usize]) -> Vec<usize> {
    let mut last_uses = vec![0; operations.len()];
    for (step, operation) in operations.iter().enumerate() {
        operation.iter().flat_map(|operation| operation.args).for_each(|arg| last_uses[arg] = step);
    }
    outputs.iter().for_each(|&output| last_uses[output] = usize::MAX);
    last_uses
}
