//! op_db's factorisations and solves. What has an arbitrary sign, phase or order is given as `families/linalg.py` says.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{
    Result,
    options::{RankOptions, Triangle},
    prelude::*,
};

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    let flag = |name, default| call.named(name).unwrap_or(default);
    let adjoint_if = |condition: bool, x: DynTensor| if condition { x.adjoint() } else { Ok(x) };
    let with_pivots = |(packed, pivots): (DynTensor, DynTensor)| Ok(vec![packed, pivots.to_dtype(I32)?]);
    Ok(vec![match call.op.as_str() {
        "linalg.cholesky" => adjoint_if(flag("upper", false), adjoint_if(flag("upper", false), x())?.cholesky()?)?,
        "cholesky_solve" => adjoint_if(flag("upper", false), call.tensor(1))?.cholesky_solve(&x())?,
        "cholesky_inverse" => adjoint_if(flag("upper", false), x())?.cholesky_inverse()?,
        "linalg.solve_triangular" => {
            let is_right = !flag("left", true);
            let triangle = triangle(flag("upper", false) != is_right, flag("unitriangular", false));
            let (matrix, values) = (adjoint_if(is_right, x())?, adjoint_if(is_right, call.tensor(1))?);
            adjoint_if(is_right, matrix.solve_triangular(&values, triangle)?)?
        }
        "triangular_solve" => call.tensor(1).solve_triangular(&x(), triangle(flag("upper", true), false))?,
        "linalg.lu_factor" | "lu" => return with_pivots(x().lu_factor()?),
        "linalg.lu" => return Ok(<[_; 3]>::from(x().lu()?).into()),
        "lu_unpack" => return Ok(<[_; 3]>::from(x().lu_unpack(&call.tensor(1))?).into()),
        "lu_solve" => call.tensor(1).lu_solve(&call.tensor(2), &x())?,
        "linalg.lu_solve" => {
            let is_right = !flag("left", true);
            let solve =
                if flag("adjoint", false) == is_right { DynTensor::lu_solve } else { DynTensor::lu_solve_adjoint };
            adjoint_if(is_right, solve(&x(), &call.tensor(1), &adjoint_if(is_right, call.tensor(2))?)?)?
        }
        "linalg.ldl_factor" => return with_pivots(x().ldl_factor(flag("hermitian", false))?),
        "linalg.ldl_solve" => x().ldl_solve(&call.tensor(1), &call.tensor(2), flag("hermitian", false))?,
        "linalg.slogdet" => return Ok(<[_; 2]>::from(x().slogdet()?).into()),
        "logdet" => x().logdet()?,
        "linalg.tensorinv" => x().tensorinv(call.get(1, "ind"))?,
        "linalg.tensorsolve" => {
            let moved: Vec<isize> = call.named("dims").unwrap_or_default();
            let tensor = x().movedim(&moved, &Vec::from_iter(-(moved.len() as isize)..0))?;
            // PyTorch asks only that the values have as many elements as the leading axes.
            let leading = tensor.shape()[..call.tensor(1).rank()].iter().map(|&size| size as isize);
            tensor.tensorsolve(&call.tensor(1).reshape(&Vec::from_iter(leading))?)?
        }
        "linalg.lstsq" => x().lstsq(&call.tensor(1))?,
        "linalg.pinv" if call.variant == "singular" => product(call)?.pinv()?,
        "linalg.pinv" | "pinverse" => x().pinv_with(&rank_options(call))?,
        "linalg.matrix_rank" => x().matrix_rank_with(&rank_options(call))?,
        "linalg.matrix_sqrth" => x().matrix_sqrth()?,
        "linalg.polar" => return Ok(<[_; 2]>::from(x().polar_decomposition()?).into()),
        "geqrf" => return Ok(<[_; 2]>::from(x().geqrf()?).into()),
        "linalg.householder_product" => x().householder_product(&call.tensor(1))?,
        "ormqr" => {
            let is_right = !flag("left", true);
            let multiply =
                if flag("transpose", false) == is_right { DynTensor::ormqr } else { DynTensor::ormqr_adjoint };
            adjoint_if(is_right, multiply(&x(), &call.tensor(1), &adjoint_if(is_right, call.tensor(2))?)?)?
        }
        "linalg.svdvals" => x().svd()?.1,
        "linalg.svd" => return singular(if flag("full_matrices", true) { x().svd_full()? } else { x().svd()? }),
        "svd_lowrank" | "pca_lowrank" => {
            let matrix = call.named("M").map_or_else(|| product(call), |mean: DynTensor| product(call)?.sub(mean))?;
            let decompose = if flag("center", false) { DynTensor::pca_lowrank } else { DynTensor::svd_lowrank };
            return singular(decompose(&matrix, call.get(2, "q"), 2, &mut Rng::new(0))?);
        }
        "linalg.qr" => {
            let (q, r) =
                if call.named::<String>("mode").as_deref() == Some("complete") { x().qr_full()? } else { x().qr()? };
            let count = r.size(-2)?.min(r.size(-1)?);
            return Ok(vec![terms(&q.narrow(-1, 0, count)?, &r.narrow(-2, 0, count)?)?, projector_beyond(&q, count)?]);
        }
        "linalg.eigh" | "linalg.eigvalsh" => {
            let (values, vectors) =
                x().eigh_of(triangle(call.named::<String>("UPLO").as_deref() == Some("U"), false))?;
            return spectrum(values, Some(vectors).filter(|_| call.op == "linalg.eigh"));
        }
        "linalg.eig" | "linalg.eigvals" => {
            let (values, vectors) = x().eig()?;
            let order = values.real()?.add(values.imag()?.mul(0.37)?)?.argsort(-1, Order::Ascending)?;
            let vectors = vectors.gather(-1, &order.unsqueeze(-2)?.expand_as(&vectors)?)?;
            return spectrum(values.gather(-1, &order)?, Some(vectors).filter(|_| call.op == "linalg.eig"));
        }
        _ => return Err(Stop::Unknown),
    }])
}

fn triangle(upper: bool, unit: bool) -> Triangle {
    [[Triangle::Lower, Triangle::UnitLower], [Triangle::Upper, Triangle::UnitUpper]][usize::from(upper)]
        [usize::from(unit)]
}

/// op_db gives a matrix of low rank as two factors.
fn product(call: &Call) -> Result<DynTensor> {
    call.tensor(0).matmul(&call.tensor(1).transpose(-2, -1)?)
}

fn rank_options(call: &Call) -> RankOptions {
    let options =
        if call.named("hermitian") == Some(true) { RankOptions::new().hermitian() } else { RankOptions::new() };
    let options = match call.named("atol") {
        Some(Arg::Tensor(each)) => options.atol_each(each),
        Some(number) => options.atol(number.to()),
        None => options,
    };
    match call.named("rtol") {
        Some(Arg::Tensor(each)) => options.rtol_each(each),
        Some(number) => options.rtol(number.to()),
        None => options,
    }
}

/// The terms of a product, not yet summed.
fn terms(columns: &DynTensor, rows: &DynTensor) -> Result<DynTensor> {
    columns.unsqueeze(-1)?.mul(rows.unsqueeze(-3)?)
}

/// The projector onto the columns after the first `count`.
fn projector_beyond(columns: &DynTensor, count: usize) -> Result<DynTensor> {
    let others = columns.narrow(-1, count as isize, columns.size(-1)? - count)?;
    others.matmul(&others.adjoint()?)
}

fn singular((u, s, vh): (DynTensor, DynTensor, DynTensor)) -> Outcome {
    let count = s.size(-1)?;
    let paired = terms(&u.narrow(-1, 0, count)?, &vh.narrow(-2, 0, count)?)?;
    Ok(vec![s, paired, projector_beyond(&u, count)?, projector_beyond(&vh.adjoint()?, count)?])
}

fn spectrum(values: DynTensor, vectors: Option<DynTensor>) -> Outcome {
    let projectors = vectors.map(|vectors| terms(&vectors, &vectors.adjoint()?)).transpose()?;
    Ok([values].into_iter().chain(projectors).collect())
}
