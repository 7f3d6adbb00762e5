//! What the CPU runs for each step of a program.

use crate::{
    base::Class,
    ir::{Primitive, Program, Step},
};
use dimwise_kernels::elementwise::WithProduct;

/// The work of one routine.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub primitive: Primitive,
    /// The steps that it reads. The last is repeated where there are fewer than three.
    pub args: [usize; 3],
    /// How it takes in a product, whose factors are then its first two arguments.
    pub product: Option<WithProduct>,
}

/// The operation of each step that has one. A product that feeds just one sum or difference is computed there, which
/// spares a pass over the tile and changes no bit.
pub(super) fn operations(program: &Program) -> Vec<Option<Operation>> {
    let mut uses = vec![0; program.steps.len()];
    let mut operation_of = |(step, _): &(Step, Class)| {
        let Step::Apply(primitive, args) = step else { return None };
        args.iter().for_each(|&arg| uses[arg] += 1);
        let args = std::array::from_fn(|arg| args[arg.min(args.len() - 1)]);
        Some(Operation { primitive: *primitive, args, product: None })
    };
    let mut operations: Vec<_> = program.steps.iter().map(&mut operation_of).collect();
    program.outputs.iter().for_each(|&output| uses[output] += 1);

    for step in (0..operations.len()).filter(|&step| program.steps[step].1 == Class::Float) {
        let Some(Operation { primitive, args: [left, right, _], .. }) = operations[step] else { continue };
        let ways = match primitive {
            Primitive::Add => [(right, left, WithProduct::Plus), (left, right, WithProduct::Plus)],
            Primitive::Sub => [(right, left, WithProduct::TakenFrom), (left, right, WithProduct::Minus)],
            _ => continue,
        };
        for (product, other, way) in ways {
            let is_absorbed = |it: &mut Operation| it.primitive == Primitive::Mul && uses[product] == 1;
            if let Some(Operation { args: [a, b, _], .. }) = operations[product].take_if(is_absorbed) {
                operations[step] = Some(Operation { primitive, args: [a, b, other], product: Some(way) });
                break;
            }
        }
    }
    operations
}
