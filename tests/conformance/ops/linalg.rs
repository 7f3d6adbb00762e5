//! Products, contractions and factorisations.

use crate::call::{Call, Outcome, Stop};
use dimwise::prelude::*;

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    Ok(vec![match call.op.as_str() {
        "matmul" => x().matmul(&call.tensor(1))?,
        "linear" => x().linear(&call.tensor(1), call.optional(2, "bias").as_ref())?,
        "outer" => x().outer(&call.tensor(1))?,
        "kron" => x().kron(&call.tensor(1))?,
        "trace" => x().trace()?,
        "dot_general" => {
            let [contract, batch]: [Vec<Vec<isize>>; 2] = [call.get(2, "contract"), call.get(3, "batch")];
            x().dot_general(&call.tensor(1), (&contract[0], &contract[1]), (&batch[0], &batch[1]))?
        }
        "einsum" => {
            let operands: Vec<DynTensor> = call.rest(1);
            DynTensor::einsum(&call.get::<String>(0, "equation"), &operands.iter().collect::<Vec<_>>())?
        }
        "lu_factor" => return Ok(<[_; 2]>::from(x().lu_factor()?).into()),
        "svd" => return signed(<[_; 3]>::from(x().svd()?).into(), 0, Some(2)),
        "qr" => return signed(<[_; 2]>::from(x().qr()?).into(), 0, Some(1)),
        "eigh" => return signed(<[_; 2]>::from(x().eigh()?).into(), 1, None),
        "solve" => x().solve(&call.tensor(1))?,
        "inv" => x().inv()?,
        "det" => x().det()?,
        _ => return Err(Stop::Unknown),
    }])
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
