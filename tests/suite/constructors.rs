//! Ranges, random tensors, printing and `assert_close!`.

use crate::panics::panic_message;
use dimwise::{DType, ErrorKind, Result, prelude::*};

dims! { Batch, Hidden }

#[test]
fn ranges_are_exact_at_their_ends() -> Result<()> {
    let spaced = DynTensor::linspace(0.1, 0.7, 1001, F64, &Cpu)?.to_vec::<f64>()?;
    assert_eq!((spaced[0], spaced[1000]), (0.1, 0.7));
    assert_eq!(Float::linspace(3.0, 9.0, One, &Cpu).to_vec::<f32>()?, [3.0]);
    assert_eq!(Int::arange(Dyn(0), &Cpu).to_vec::<i64>()?, [0; 0]);
    assert_eq!(Int::eye((Dyn(2), Dyn(3)), &Cpu).to_vec::<i64>()?, [1, 0, 0, 0, 1, 0]);
    assert_eq!(DynTensor::arange(257, U8, &Cpu).unwrap_err().to_string(), "arange: 256 does not fit in u8");
    Ok(())
}

#[test]
fn a_tensor_too_large_is_refused_without_an_abort() {
    let overflow = DynTensor::zeros(&[usize::MAX, 2], F32, &Cpu).unwrap_err();
    assert!(overflow.to_string().contains("more elements than can be addressed"), "{overflow}");
    assert!(panic_message(|| Float::zeros((Dyn(usize::MAX), Dyn(2)), &Cpu)).contains("more elements"));

    let petabyte = Float::ones((Batch(1 << 24), Hidden(1 << 24)), &Cpu).requires_grad();
    let corner = (&petabyte + 1.0).slice(s![0, 0]);
    assert_eq!(corner.item::<f32>().unwrap_err().kind(), ErrorKind::Fault);
    assert_eq!(corner.backward().err().map(|error| error.kind()), Some(ErrorKind::Fault));
    let stretched = DynTensor::ones(&[1], F32, &Cpu).unwrap().expand(&[1 << 48]).unwrap();
    assert_eq!(stretched.to_vec::<f32>().unwrap_err().kind(), ErrorKind::Fault);
}

#[test]
fn a_seed_gives_the_same_values_on_any_thread_count() -> Result<()> {
    let draw = |rng: &mut Rng| Float::randn((Dyn(300_001),), rng, &Cpu).to_vec::<f32>();
    let mut rng = Rng::new(5);
    let (first, second) = (draw(&mut rng)?, draw(&mut rng)?);
    assert!(first != second);
    let threads = Cpu::thread_count();
    for count in [1, 3, threads] {
        Cpu::set_thread_count(count);
        assert!(draw(&mut Rng::new(5))? == first, "with {count} threads");
    }
    Ok(())
}

#[test]
fn rounding_never_takes_a_sample_to_the_end_of_its_range() -> Result<()> {
    for dtype in [BF16, F16, F32] {
        let unit = DynTensor::rand(&[100_000], dtype, &mut Rng::new(1), &Cpu)?.to_vec::<f64>()?;
        assert!(unit.iter().all(|x| (0.0..1.0).contains(x)), "{dtype}");
        let shifted = DynTensor::uniform(&[100_000], 3.0..5.0, dtype, &mut Rng::new(1), &Cpu)?.to_vec::<f64>()?;
        assert!(shifted.iter().all(|x| (3.0..5.0).contains(x)), "{dtype}");
    }
    Ok(())
}

#[test]
fn integers_stay_within_any_range() -> Result<()> {
    for range in [-3..4, i64::MIN..i64::MAX, -5..i64::MAX, i64::MIN..1] {
        let drawn = Int::randint((Dyn(1000),), range.clone(), &mut Rng::new(2), &Cpu).to_vec::<i64>()?;
        assert!(drawn.iter().all(|x| range.contains(x)) && drawn.iter().any(|&x| x != drawn[0]), "{range:?}");
    }
    Ok(())
}

#[test]
fn multinomial_draws_in_proportion() -> Result<()> {
    let (weights, count) = (tensor![0.0, 1.0, 0.0, 3.0, 6.0, 0.0, 0.0], 20_000);
    let independent = weights.multinomial(Dyn(count), Replacement::With, &mut Rng::new(3))?.to_vec::<i64>()?;
    let rows = Float::ones((Dyn(count), One), &Cpu) * weights.slice(s![None]);
    let distinct = rows.multinomial(Const::<3>, Replacement::Without, &mut Rng::new(4))?;
    for drawn in [independent, distinct.slice(s![.., 0]).to_vec::<i64>()?] {
        for (position, weight) in (0..).zip(weights.to_vec::<f64>()?) {
            let share = drawn.iter().filter(|&&x| x == position).count() as f64 / count as f64;
            assert!((share - weight / 10.0).abs() <= 0.02 * weight.min(1.0), "{position} has {share}");
        }
    }
    assert!(distinct.to_vec::<i64>()?.chunks(3).all(|row| row.iter().product::<i64>() == 12));
    let too_many = weights.multinomial(Const::<4>, Replacement::Without, &mut Rng::new(0)).unwrap_err();
    assert_eq!(too_many.to_string(), "multinomial: each row along axis 0 of (7,) needs at least 4 positive weights");
    assert!(tensor![1.0, -1.0].multinomial(One, Replacement::With, &mut Rng::new(0)).is_err());
    Ok(())
}

#[test]
fn bernoulli_and_dropout_keep_the_mean() -> Result<()> {
    let chances = Float::full((Dyn(40_000),), 0.001, &Cpu).to_dtype(BF16);
    let hits = chances.bernoulli(&mut Rng::new(6))?.to_vec::<bool>()?.into_iter().filter(|&hit| hit).count();
    assert!((20..60).contains(&hits), "{hits}");
    assert!(tensor![1.5].bernoulli(&mut Rng::new(0)).is_err());

    let x = Float::ones((Dyn(40_000),), &Cpu).requires_grad();
    let dropped = x.dropout(0.25, &mut Rng::new(7));
    assert_close!(dropped.as_dyn().mean_all()?, Float::ones((), &Cpu), atol = 0.02);
    assert_close!(dropped.backward_with(&x.ones_like())?.get(&x).unwrap(), dropped);
    assert_close!(x.dropout(1.0, &mut Rng::new(7)), x.zeros_like());
    Ok(())
}

#[test]
fn tensors_print_aligned_and_elided() -> Result<()> {
    let large = DynTensor::arange(2000, DType::I64, &Cpu)?.reshape(&[20, 100])?;
    let large = Int::from_dyn(large, (Batch, Hidden), &Cpu)?;
    let expected = "\
Int i64 (Batch=20, Hidden=100) on cpu
[[   0,    1,    2, ...,   97,   98,   99],
 [ 100,  101,  102, ...,  197,  198,  199],
 [ 200,  201,  202, ...,  297,  298,  299],
 ...,
 [1700, 1701, 1702, ..., 1797, 1798, 1799],
 [1800, 1801, 1802, ..., 1897, 1898, 1899],
 [1900, 1901, 1902, ..., 1997, 1998, 1999]]";
    assert_eq!(large.to_string(), expected);

    let values = |text: String| text.split_once('\n').unwrap().1.to_owned();
    assert_eq!(
        values(tensor![[[true], [false]], [[true], [true]]].to_string()),
        "[[[ true],\n  [false]],\n\n [[ true],\n  [ true]]]"
    );
    assert_eq!(values(Tensor::from([0.1_f32, f32::NAN, -12.25]).to_string()), "[  0.10,    NaN, -12.25]");
    assert_eq!(values(tensor![1e-9, 250.0].to_string()), "[1.0e-09, 2.5e+02]");
    assert_eq!(values(format!("{:.1}", Float::full((), 2.04, &Cpu))), "2.0");
    assert_eq!(values(Float::zeros((Dyn(0),), &Cpu).to_string()), "[]");
    assert!(Float::arange(Dyn(100), &Cpu).to_string().lines().all(|line| line.len() <= 80));
    assert!(Float::zeros((One,), &Meta).to_string().contains("no values"));
    Ok(())
}

#[test]
fn assert_close_shows_the_worst_element() {
    let message = panic_message(|| assert_close!(tensor![[1.0, 2.5], [7.0, 4.0]], tensor![[1.0, 2.0], [3.0, 4.0]]));
    assert!(
        message.contains("2 of 4 elements differ") && message.contains("at [1, 0]: found 7.0, expected 3.0"),
        "{message}"
    );
    assert!(panic_message(|| assert_close!(Tensor::from([f32::NAN]), tensor![1.0], atol = 9.0)).contains("found NaN"));
    assert!(panic_message(|| assert_close!(tensor![1.0], tensor![[1.0]])).contains("the shapes differ"));
    assert!(panic_message(|| assert_close!(Tensor::from([i64::MAX]), Tensor::from([i64::MAX - 1]))).contains("1 of 1"));
}

#[test]
fn multinomial_takes_weights_of_any_scale() -> Result<()> {
    for unit in [5e-324, 5e307] {
        let weights = DynTensor::from_slice(&[unit, 0.0, 3.0 * unit], &[3], &Cpu)?.expand(&[4000, 3])?;
        for replacement in [Replacement::With, Replacement::Without] {
            let draws = weights.multinomial(1, replacement, &mut Rng::new(0))?.to_vec::<i64>()?;
            let [first, last] = [0, 2].map(|position| draws.iter().filter(|&&draw| draw == position).count());
            assert!(first + last == 4000 && (900..1100).contains(&first), "{first} and {last} at {unit:e}");
        }
    }
    Ok(())
}
