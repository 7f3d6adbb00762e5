//! Products, contractions and norms, and the factorisations that `cases/` has.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{Result, Scalar, options::MatrixNorm, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    Ok(vec![match call.op.as_str() {
        "matmul" | "mm" | "bmm" | "mv" | "dot" => x().matmul(&call.tensor(1))?,
        "vdot" => x().conj()?.matmul(&call.tensor(1))?,
        "linalg.vecdot" => x().conj()?.mul(call.tensor(1))?.sum(&[call.named("dim").unwrap_or(-1)])?,
        "addmm" | "baddbmm" => plus_product(call, x(), call.tensor(1), call.tensor(2))?,
        "addmv" => {
            plus_product(call, x().unsqueeze(-1)?, call.tensor(1), call.tensor(2).unsqueeze(-1)?)?.squeeze(-1)?
        }
        "addr" => plus_product(call, x(), call.tensor(1).unsqueeze(1)?, call.tensor(2).unsqueeze(0)?)?,
        "addbmm" => {
            plus_product(call, x(), call.tensor(1).transpose(0, 1)?.flatten(1, 2)?, call.tensor(2).flatten(0, 1)?)?
        }
        "inner" if x().rank() == 0 || call.tensor(1).rank() == 0 => x().mul(call.tensor(1))?,
        "inner" => x().dot_general(&call.tensor(1), (&[-1], &[-1]), (&[], &[]))?,
        "tensordot" => {
            let axes: Vec<Vec<isize>> = match call.get(2, "dims") {
                Arg::Scalar(Scalar::Int(count)) => vec![(-count as isize..0).collect(), (0..count as isize).collect()],
                lists => lists.to(),
            };
            x().dot_general(&call.tensor(1), (&axes[0], &axes[1]), (&[], &[]))?
        }
        "linalg.multi_dot" => {
            let operands: Vec<DynTensor> = call.get(0, "tensors");
            let terms = Vec::from_iter((0..operands.len()).map(|at| format!("a{at} a{}", at + 1)));
            DynTensor::einsum(&format!("{} -> a0 a{}", terms.join(", "), terms.len()), &Vec::from_iter(&operands))?
        }
        "cross" | "linalg.cross" => {
            let first_of_three = x().shape().iter().position(|&size| size == 3).filter(|_| call.op == "cross");
            x().cross(&call.tensor(1), call.optional(2, "dim").unwrap_or(first_of_three.map_or(-1, |at| at as isize)))?
        }
        "cdist" => x().cdist(&call.tensor(1), call.get(2, "p"))?,
        "linalg.vander" => {
            let points = if x().rank() == 0 { x().unsqueeze(0)? } else { x() };
            points.vander(call.named("N").unwrap_or(points.size(-1)?))?
        }
        "linalg.matrix_power" => x().matrix_power(call.get(1, "n"))?,
        "matrix_exp" => x().matrix_exp()?,
        "norm" | "linalg.norm" | "linalg.matrix_norm" => norm(call)?,
        "linalg.cond" => x().cond(call.optional(1, "p").map_or(MatrixNorm::Spectral, matrix_norm))?,
        "linear" => x().linear(&call.tensor(1), call.optional(2, "bias").as_ref())?,
        "outer" => x().outer(&call.tensor(1))?,
        "kron" => x().kron(&call.tensor(1))?,
        "trace" => x().trace()?,
        "dot_general" => {
            let [contract, batch]: [Vec<Vec<isize>>; 2] = [call.get(2, "contract"), call.get(3, "batch")];
            x().dot_general(&call.tensor(1), (&contract[0], &contract[1]), (&batch[0], &batch[1]))?
        }
        "einsum" => {
            // op_db's wrapper has the operands first.
            let (equation, operands): (String, Vec<DynTensor>) = match call.get(0, "equation") {
                Arg::Text(equation) => (equation, call.rest(1)),
                operands => (call.get(1, "equation"), operands.to()),
            };
            DynTensor::einsum(&equation, &operands.iter().collect::<Vec<_>>())?
        }
        "lu_factor" => return Ok(<[_; 2]>::from(x().lu_factor()?).into()),
        "svd" => return signed(<[_; 3]>::from(x().svd()?).into(), 0, Some(2)),
        "qr" => return signed(<[_; 2]>::from(x().qr()?).into(), 0, Some(1)),
        "eigh" => return signed(<[_; 2]>::from(x().eigh()?).into(), 1, None),
        "solve" | "linalg.solve" => x().solve(&call.tensor(1))?,
        "inv" | "linalg.inv" => x().inv()?,
        "det" | "linalg.det" => x().det()?,
        _ => return Err(Stop::Unknown),
    }])
}

/// `beta * addend + alpha * left · right`, where the addend broadcasts.
fn plus_product(call: &Call, addend: DynTensor, left: DynTensor, right: DynTensor) -> Result<DynTensor> {
    let sizes = left.shape()[..left.rank() - 1].iter().chain(right.shape().last());
    let mut total = addend.expand(&Vec::from_iter(sizes.map(|&size| size as isize)))?;
    let [alpha, beta] = ["alpha", "beta"].map(|name| call.named(name).unwrap_or(Scalar::Int(1)));
    total.addmm_(&left, &right, alpha, beta).map(|()| total)
}

fn matrix_norm(order: Arg) -> MatrixNorm {
    match order {
        Arg::Text(name) if name == "fro" => MatrixNorm::Frobenius,
        Arg::Text(name) if name == "nuc" => MatrixNorm::Nuclear,
        number => match number.to() {
            1.0 => MatrixNorm::MaxColumnSum,
            -1.0 => MatrixNorm::MinColumnSum,
            2.0 => MatrixNorm::Spectral,
            -2.0 => MatrixNorm::MinSingular,
            f64::INFINITY => MatrixNorm::MaxRowSum,
            f64::NEG_INFINITY => MatrixNorm::MinRowSum,
            other => panic!("a matrix has no norm of order {other}"),
        },
    }
}

/// `norm` takes a number as the order of a vector's norm over any axes, and `linalg.norm` only over one.
fn norm(call: &Call) -> Result<DynTensor> {
    let (x, order) = (call.tensor(0), call.optional::<Arg>(1, if call.op == "norm" { "p" } else { "ord" }));
    let axes = call.optional(2, "dim").unwrap_or_else(|| Vec::from_iter(0..x.rank() as isize));
    let keeps = call.optional(3, "keepdim").unwrap_or(false);
    match order {
        Some(order) if matches!(order, Arg::Text(_)) || (call.op != "norm" && axes.len() == 2) => {
            let norms = x.movedim(&axes, &[-2, -1])?.matrix_norm(matrix_norm(order))?;
            if keeps { norms.unsqueeze(-1)?.unsqueeze(-1)?.movedim(&[-2, -1], &axes) } else { Ok(norms) }
        }
        order if keeps => x.vector_norm_keep(&axes, order.map_or(2.0, |order| order.to())),
        order => x.vector_norm(&axes, order.map_or(2.0, |order| order.to())),
    }
}

pub fn typed(call: &Call) -> Outcome {
    let matrix = |position| call.float::<Rank2>(position);
    let batch = |position| call.float::<Rank3>(position);
    Ok(vec![match call.op.as_str() {
        "matmul" => typed_product(call)?,
        "linear" => batch(0)?.linear(&matrix(1)?, Some(&call.float::<Rank1>(2)?)).into_dyn(),
        "outer" => call.float::<Rank1>(0)?.outer(&call.float::<Rank1>(1)?).into_dyn(),
        "kron" => matrix(0)?.kron(&matrix(1)?).into_dyn(),
        "trace" => matrix(0)?.trace().into_dyn(),
        "dot_general" => {
            let axes: [Vec<Vec<isize>>; 2] = [call.get(2, "contract"), call.get(3, "batch")];
            if axes != [[[2], [0]], [[0], [2]]] {
                return Err(Stop::Unfit);
            }
            batch(0)?.dot_general(&batch(1)?, (Axis::<2>, Axis::<0>), (Axis::<0>, Axis::<2>)).into_dyn()
        }
        "einsum" => match call.get::<String>(0, "equation").as_str() {
            "aa->a" => einsum!("aa->a", matrix(1)?).into_dyn(),
            "cb,ba" => einsum!("cb,ba", matrix(1)?, matrix(2)?).into_dyn(),
            "dab,dbc->dac" => einsum!("dab,dbc->dac", batch(1)?, batch(2)?).into_dyn(),
            "...ab,...b->...a" => einsum!("...ab,...b->...a", batch(1)?, matrix(2)?).into_dyn(),
            "ab,bc,cd->ad" => einsum!("ab,bc,cd->ad", matrix(1)?, matrix(2)?, matrix(3)?).into_dyn(),
            _ => return Err(Stop::Unfit),
        },
        "lu_factor" => {
            let (packed, pivots) = batch(0)?.lu_factor()?;
            return Ok(vec![packed.into_dyn(), pivots.into_dyn()]);
        }
        "svd" => {
            return batch(0)?.svd(Dyn).map(|(u, s, vh)| signed(vec![u.into(), s.into(), vh.into()], 0, Some(2)))?;
        }
        "qr" => return batch(0)?.qr(Dyn).map(|(q, r)| signed(vec![q.into(), r.into()], 0, Some(1)))?,
        "eigh" => return batch(0)?.eigh(Dyn).map(|(values, v)| signed(vec![values.into(), v.into()], 1, None))?,
        "solve" => matrix(0)?.solve(&matrix(1)?)?.into_dyn(),
        "inv" => batch(0)?.inv()?.into_dyn(),
        "det" => batch(0)?.det().into_dyn(),
        _ => return Err(Stop::Unknown),
    }])
}

/// Makes each column of the part at `left` start above zero, and turns the rows of the part at `right` to match.
fn signed(mut parts: Vec<DynTensor>, left: usize, right: Option<usize>) -> Outcome {
    let signs = parts[left].narrow(-2, 0, 1)?.sign()?;
    parts[left] = parts[left].mul(&signs)?;
    if let Some(right) = right {
        parts[right] = parts[right].mul(signs.transpose(-2, -1)?)?;
    }
    Ok(parts)
}

fn typed_product(call: &Call) -> Result<DynTensor, Stop> {
    macro_rules! by_ranks {
        ($($left:ident $right:ident),*) => {$(
            if let (Ok(left), Ok(right)) = (call.float::<$left>(0), call.float::<$right>(1)) {
                return Ok(left.matmul(&right).into_dyn());
            }
        )*};
    }
    by_ranks!(Rank1 Rank1, Rank2 Rank1, Rank1 Rank2, Rank2 Rank2, Rank3 Rank2, Rank3 Rank3, Rank4 Rank3);
    Ok(call.int::<Rank2>(0)?.matmul(&call.int::<Rank2>(1)?).into_dyn())
}
