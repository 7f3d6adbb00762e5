//! Real and complex matrices that are larger, or more degenerate, than those of the conformance cases.

use crate::support::{assert_gradients, normal};
use dimwise::options::{MatrixNorm, Triangle};
use dimwise::{ErrorKind, Result, autograd::GradOptions, prelude::*};

type Op<'a> = &'a dyn Fn(&DynTensor) -> Result<DynTensor>;

/// A real and a complex batch.
fn both_kinds(shape: &[usize], seed: u64) -> [DynTensor; 2] {
    [normal(shape, seed), DynTensor::complex(&normal(shape, seed), &normal(shape, seed + 100)).unwrap()]
}

fn identity_like(x: &DynTensor) -> Result<DynTensor> {
    DynTensor::eye(x.size(-2)?, x.size(-1)?, F64, &Cpu)?.to_dtype(x.dtype())?.expand_as(x)
}

fn positive_definite(x: &DynTensor) -> Result<DynTensor> {
    x.matmul(&x.adjoint()?)?.div(x.size(-1)? as f64)?.add(identity_like(x)?)
}

fn slope(y: DynTensor, x: &DynTensor) -> Result<DynTensor> {
    let y = y.real()?.mul(normal(y.shape(), 7))?.sin()?.sum_all()?;
    Ok(y.grad(&[x], GradOptions::new().create_graph())?.remove(0))
}

#[test]
fn cholesky_holds_across_panels_and_its_two_gradients_agree() -> Result<()> {
    for size in [1, 9, 64, 65, 140] {
        for (x, seed) in both_kinds(&[size, size], 1).into_iter().zip(both_kinds(&[size, size], 2)) {
            let matrix = positive_definite(&x)?.requires_grad()?;
            let lower = matrix.cholesky()?;
            assert_close!(lower.matmul(&lower.adjoint()?)?, matrix);
            assert_close!(matrix.tril(0)?.cholesky()?, lower.tril(0)?);
            assert_close!(matrix.transpose(0, 1)?.cholesky()?, lower.conj()?);
            assert_close!(lower.diagonal(0, 0, 1)?.real()?.log()?.sum_all()?.mul(2.0)?, matrix.slogdet()?.1);
            let loss = lower.mul(seed)?.real()?.sum_all()?;
            let recorded = loss.grad(&[&matrix], GradOptions::new().create_graph())?;
            assert_close!(loss.grad(&[&matrix], GradOptions::new())?[0], recorded[0]);
        }
    }
    let error = tensor![[[1.0, 0.0], [0.0, 1.0]], [[1.0, 2.0], [2.0, 4.0]]].cholesky().unwrap_err().to_string();
    assert!(error.contains("is not positive definite: the diagonal of its factor holds NaN at [1, 1]"), "{error}");
    Ok(())
}

#[test]
fn triangular_solves_hold_for_few_and_many_columns() -> Result<()> {
    for columns in [1, 300] {
        for (x, values) in both_kinds(&[43, 43], 1).into_iter().zip(both_kinds(&[43, columns], 2)) {
            let (matrix, identity) = (positive_definite(&x)?, identity_like(&x)?);
            for matrix in [matrix.transpose(0, 1)?, matrix] {
                for (triangle, part) in [
                    (Triangle::Lower, matrix.tril(0)?),
                    (Triangle::Upper, matrix.triu(0)?),
                    (Triangle::UnitLower, matrix.tril(-1)?.add(&identity)?),
                    (Triangle::UnitUpper, matrix.triu(1)?.add(&identity)?),
                ] {
                    assert_close!(part.matmul(&matrix.solve_triangular(&values, triangle)?)?, values);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn lu_and_reflections_multiply_back_at_any_shape_and_rank() -> Result<()> {
    for shape in [[120, 120], [130, 20], [20, 130], [3, 0]] {
        for full in both_kinds(&shape, 1) {
            let with_a_zero_column = full.mul(DynTensor::eye(1, shape[1], F64, &Cpu)?.eq(0.0)?.to_dtype(F64)?)?;
            for matrix in [full, with_a_zero_column] {
                let (p, l, u) = matrix.lu()?;
                assert_close!(p.matmul(&l)?.matmul(&u)?, matrix);
                let (packed, scales) = matrix.geqrf()?;
                assert_close!(packed.ormqr(&scales, &packed.triu(0)?)?, matrix);
            }
        }
    }
    Ok(())
}

#[test]
fn ldl_solves_indefinite_matrices() -> Result<()> {
    for (x, values) in both_kinds(&[3, 30, 30], 1).into_iter().zip(both_kinds(&[30, 2], 2)) {
        for (hermitian, mirrored) in [(false, x.transpose(1, 2)?), (true, x.adjoint()?)] {
            let matrix = x.add(mirrored)?;
            let (packed, pivots) = matrix.tril(0)?.ldl_factor(hermitian)?;
            assert!(pivots.lt(0)?.any_all()?.item::<bool>()?, "some block has two rows");
            assert_close!(matrix.matmul(&packed.ldl_solve(&pivots, &values, hermitian)?)?, values.expand(&[3, 30, 2])?);
        }
    }
    Ok(())
}

#[test]
fn eigenvectors_hold_at_any_size_scale_and_rank() -> Result<()> {
    for size in [1, 2, 7, 30] {
        for full in both_kinds(&[size, size], 1) {
            let cycle = identity_like(&full)?.roll(&[1], &[0])?;
            let degenerate = [full.zeros_like()?, identity_like(&full)?, full.ones_like()?, full.triu(1)?, cycle];
            let scaled = [1.0, 1e200, 1e-200].map(|scale| (full.clone(), scale));
            for (plain, scale) in degenerate.map(|plain| (plain, 1.0)).into_iter().chain(scaled) {
                let (values, vectors) = plain.mul(scale)?.eig()?;
                assert_close!(plain.to_complex()?.matmul(&vectors)?, vectors.mul(values.mul(1.0 / scale)?)?);
                assert_close!(vectors.abs()?.square()?.sum(&[0])?, DynTensor::ones(&[size], F64, &Cpu)?);
            }
        }
    }
    Ok(())
}

#[test]
fn eigenvalues_do_not_depend_on_the_units_of_the_coordinates() -> Result<()> {
    let units = DynTensor::arange(6, F64, &Cpu)?.mul(8.0)?.exp()?;
    for plain in both_kinds(&[6, 6], 1) {
        for units in [units.clone(), units.reciprocal()?] {
            let (values, vectors) = plain.mul(&units)?.div(units.unsqueeze(1)?)?.eig()?;
            let sizes = |values: &DynTensor| Result::Ok(values.abs()?.sort(0, Order::Ascending)?.0);
            assert_close!(sizes(&values)?, sizes(&plain.eig()?.0)?);
            let vectors = vectors.mul(units.unsqueeze(1)?)?.normalize(&[0], 2.0, 0.0)?;
            assert_close!(plain.to_complex()?.matmul(&vectors)?, vectors.mul(values)?);
        }
    }
    Ok(())
}

#[test]
fn complete_factors_are_unitary() -> Result<()> {
    for shape in [[2, 40, 23], [2, 3, 7]] {
        for matrix in both_kinds(&shape, 1) {
            let ((u, s, vh), (q, r), count) = (matrix.svd_full()?, matrix.qr_full()?, shape[1].min(shape[2]));
            assert_close!(u.narrow(2, 0, count)?.mul(s.unsqueeze(1)?)?.matmul(&vh.narrow(1, 0, count)?)?, matrix);
            assert_close!(q.matmul(&r)?, matrix);
            for factor in [u, vh, q] {
                assert_close!(factor.matmul(&factor.adjoint()?)?, identity_like(&factor)?);
            }
        }
    }
    assert_gradients(&[normal(&[4, 2], 1)], |x| x[0].qr_full()?.0.narrow(1, 2, 2)?.square()?.sum(&[1]));
    Ok(())
}

#[test]
fn functions_of_the_values_have_derivatives_where_those_are_equal() -> Result<()> {
    let (square, tall) = (DynTensor::eye(3, 3, F64, &Cpu)?, DynTensor::eye(3, 2, F64, &Cpu)?);
    let symmetric = |x: &DynTensor| x.add(x.adjoint()?);
    let ops: [(&DynTensor, Op); 5] = [
        (&tall, &|x| x.pinv()),
        (&tall, &|x| Ok(x.polar_decomposition()?.0)),
        (&square, &|x| symmetric(x)?.matrix_sqrth()),
        (&square, &|x| symmetric(x)?.cholesky()),
        (&square, &|x| x.matrix_exp()),
    ];
    for (at, op) in ops {
        assert_gradients(std::slice::from_ref(at), |x| op(&x[0]));
        assert_gradients(std::slice::from_ref(at), |x| slope(slope(op(&x[0])?, &x[0])?, &x[0]));
    }
    let singular = tensor![[0.0, 3.0, 1.0], [0.0, 1.0, 2.0], [0.0, 0.0, 0.0]].to_dtype(F64).into_dyn();
    let determinant = |x: &[DynTensor]| DynTensor::complex(&x[0], &x[1])?.det();
    assert_gradients(&[singular.clone(), singular.square()?], |x| slope(determinant(x)?, &x[1]));
    Ok(())
}

#[test]
fn the_exponential_scales_each_matrix_of_a_batch_alone() -> Result<()> {
    let angles = DynTensor::from_slice(&[0.0, 1e-3, 3.0, 1000.0_f64], &[4, 1, 1], &Cpu)?;
    let turn = tensor![[0.0, -1.0], [1.0, 0.0]].to_dtype(F64).into_dyn();
    let expected = angles.cos()?.mul(identity_like(&turn)?)?.add(angles.sin()?.mul(&turn)?)?;
    assert_close!(angles.mul(turn)?.matrix_exp()?, expected);
    let spoiled = tensor![[[f32::INFINITY]], [[f32::NAN]], [[0.0]]].matrix_exp().to_vec::<f32>()?;
    assert!(!spoiled[0].is_finite() && spoiled[1].is_nan() && spoiled[2] == 1.0);
    Ok(())
}

#[test]
fn distances_by_products_match_those_by_differences() -> Result<()> {
    let points = normal(&[2, 30, 6], 1).add(1e6)?.requires_grad()?;
    let expected = points.unsqueeze(2)?.sub(points.unsqueeze(1)?)?.vector_norm(&[-1], 2.0)?;
    let found = points.cdist(&points, 2.0)?;
    assert_close!(found, expected);
    assert_close!(slope(found, &points)?, slope(expected, &points)?);
    Ok(())
}

#[test]
fn a_far_point_spoils_no_distance_among_the_others() -> Result<()> {
    let near = normal(&[30, 6], 1);
    let expected = near.unsqueeze(1)?.sub(&near)?.vector_norm(&[-1], 2.0)?;
    for padding in [1, 100] {
        let all = DynTensor::cat(&[&near, &DynTensor::full(&[padding, 6], 1e12, F64, &Cpu)?], 0)?;
        assert_close!(near.cdist(&all, 2.0)?.narrow(1, 0, 30)?, expected);
    }
    Ok(())
}

#[test]
fn products_in_bands_have_the_values_and_derivatives_of_their_definitions() -> Result<()> {
    type Pair = fn(&DynTensor, &DynTensor) -> Result<DynTensor>;
    let distances: [Pair; 2] = [|x, y| x.cdist(y, 1.0), |x, y| x.unsqueeze(1)?.sub(y)?.abs()?.sum(&[2])];
    let forms: [Pair; 2] = [
        |x, weight| x.bilinear(&x.narrow(1, 0, 2)?, weight, None),
        |x, weight| x.matmul(weight)?.mul(x.narrow(1, 0, 2)?)?.sum(&[2])?.t(),
    ];
    for (ops, shape) in [(distances, &[110, 400][..]), (forms, &[110, 400, 2])] {
        let (x, y) = (normal(&[100, 400], 1).requires_grad()?, normal(shape, 2).mul(0.05)?.requires_grad()?);
        let [found, expected] = ops.map(|op| {
            let first = slope(op(&x, &y)?, &x)?;
            let second = first.square()?.sum_all()?.grad(&[&y], GradOptions::new())?.remove(0);
            Result::Ok([op(&x, &y)?, first, second])
        });
        found?.iter().zip(expected?).for_each(|(found, expected)| assert_close!(found, expected, atol = 1e-8));
    }
    Ok(())
}

#[test]
fn values_that_share_a_matrix_are_solved_as_if_each_had_its_own() -> Result<()> {
    for shape in [&[4, 2, 3, 5, 2][..], &[3, 5, 1], &[0, 1, 3, 5, 2]] {
        for (matrices, values) in both_kinds(&[2, 1, 5, 5], 1).into_iter().zip(both_kinds(shape, 2)) {
            let batch = DynTensor::broadcast_shapes(&[&[2, 1, 1, 1], shape])?;
            let sizes = Vec::from_iter(batch[..batch.len() - 2].iter().map(|&size| size as isize).chain([5, 5]));
            let copies = matrices.expand(&sizes)?;
            assert_close!(matrices.solve(&values)?, copies.solve(&values)?);
            assert_close!(matrices.narrow(-1, 0, 3)?.lstsq(&values)?, copies.narrow(-1, 0, 3)?.lstsq(&values)?);
        }
    }
    Ok(())
}

#[test]
fn a_long_side_makes_no_singular_value_count_as_zero() -> Result<()> {
    let identity = DynTensor::eye(130, 130, BF16, &Cpu)?;
    assert_eq!(identity.matrix_rank()?.item::<i64>()?, 130);
    let line = normal(&[40, 1], 1);
    for precision in [BF16, F16, F32] {
        assert_eq!(line.matmul(&line.t()?)?.to_dtype(precision)?.matrix_rank()?.item::<i64>()?, 1);
    }
    let years = normal(&[20_000], 1).add(30.0)?.to_dtype(F32)?;
    let fitted = years.vander(2)?.lstsq(&years.mul(0.5)?.add(2.0)?)?;
    assert_close!(fitted, tensor![2.0, 0.5].into_dyn(), atol = 1e-4);
    Ok(())
}

#[test]
fn least_squares_fits_to_rounding_however_badly_conditioned() -> Result<()> {
    let x = DynTensor::arange(50, F64, &Cpu)?.div(49.0)?;
    let (design, values) = (x.vander(16)?, x.exp()?);
    for design in [design.clone(), design.requires_grad()?] {
        assert_close!(design.matmul(&design.lstsq(&values)?)?, values, rtol = 0.0, atol = 1e-12);
    }
    Ok(())
}

#[test]
fn bad_operands_are_errors() -> Result<()> {
    let (matrix, values) = (normal(&[2, 2], 1), normal(&[2], 2));
    let pivots = |pivots: &[i64]| DynTensor::from_slice(pivots, &[pivots.len()], &Cpu);
    assert_eq!(matrix.lu_solve(&pivots(&[1, 3])?, &values).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(matrix.lu_unpack(&pivots(&[1])?).unwrap_err().kind(), ErrorKind::Shape);
    for wrong in [[0, 1], [1, -2], [-1, 2]] {
        assert!(matrix.ldl_solve(&pivots(&wrong)?, &values, false)?.isnan()?.all_all()?.item::<bool>()?);
    }
    let packed = matrix.clone().requires_grad()?.geqrf()?.0;
    assert_eq!(packed.sum_all()?.backward().unwrap_err().kind(), ErrorKind::Autograd);
    assert_eq!(tensor![[1.0, 0.0], [0.0, -1.0]].matrix_sqrth().unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(tensor![[1.0, 2.0], [2.0, 4.0]].cond(MatrixNorm::Frobenius)?.item::<f32>()?, f32::INFINITY);

    // None of these may panic, whatever it is given.
    let shapes: [&[usize]; 8] = [&[], &[0], &[3], &[0, 0], &[3, 0], &[0, 2, 2], &[2, 3], &[3, 3]];
    let floats = shapes.map(|shape| normal(shape, 1));
    let tensors = Vec::from_iter(floats.iter().flat_map(|x| [x.clone(), x.to_int().unwrap(), x.to_complex().unwrap()]));
    for x in &tensors {
        _ = (x.cholesky(), x.cholesky_inverse(), x.lu(), x.ldl_factor(true), x.slogdet(), x.logdet(), x.geqrf());
        _ = (x.svd_full(), x.qr_full(), x.eig(), x.eigh_of(Triangle::Upper), x.pinv(), x.matrix_rank(), x.vander(0));
        _ = (x.matrix_sqrth(), x.polar_decomposition(), x.matrix_exp(), x.matrix_power(-2), x.tensorinv(1));
        _ = (x.cond(MatrixNorm::Spectral), x.matrix_norm(MatrixNorm::MinRowSum), x.pca_lowrank(0, 1, &mut Rng::new(0)));
        for y in &tensors {
            _ = (x.cholesky_solve(y), x.lstsq(y), x.lu_unpack(y), x.lu_solve(y, x), x.ldl_solve(y, x, true));
            _ = (x.householder_product(y), x.ormqr(y, x), x.tensorsolve(y), x.cross(y, 0), x.cdist(y, 1.0));
        }
    }
    Ok(())
}
