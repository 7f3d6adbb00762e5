use super::*;

fn check_vector<T: Float, S: Simd>(simd: S) {
    let lanes = T::Vector::<S>::LANES;
    let values: Vec<T> = (1..=lanes + 1).map(|value| T::from_f64(value as f64)).collect();
    for count in 0..=lanes + 1 {
        let kept = count.min(lanes);
        let vector = T::Vector::<S>::load_partial(simd, &values[..count]);
        assert_eq!(vector.reduce_sum().as_(), (kept * (kept + 1) / 2) as f64);
        assert_eq!(vector.reduce_max().as_(), kept as f64);
        let (first, whole) = (T::Vector::<S>::first_lanes(simd, count), T::Vector::<S>::load(simd, &values));
        assert_eq!(T::Vector::<S>::select(first, whole, Vector::zero(simd)).to_array(), vector.to_array());

        let mut stored = vec![-T::ONE; lanes + 2];
        (-vector).abs().store_partial(&mut stored[..count]);
        assert_eq!(stored[..kept], values[..kept]);
        assert!(stored[kept..].iter().all(|value| *value == -T::ONE));
    }

    let vector = T::Vector::<S>::load(simd, &values);
    let nan = T::Vector::<S>::splat(simd, T::from_f64(f64::NAN));
    assert_eq!(nan.max(vector).to_array(), vector.to_array());
    assert!(vector.min(nan).reduce_sum().as_().is_nan());
    assert!(!T::Vector::<S>::any(nan.less(vector)));
    assert!(T::Vector::<S>::any(vector.equal((vector * vector).sqrt())));
}

#[test]
fn vectors_agree_on_every_instruction_set() {
    for isa in Isa::available() {
        with_simd!(isa, |simd| check_vector::<f32, _>(simd));
        with_simd!(isa, |simd| check_vector::<f64, _>(simd));
    }
}

#[test]
fn a_scope_ends_even_on_a_panic() {
    let before = Isa::current();
    assert!(
        std::panic::catch_unwind(|| Isa::available().last().unwrap().scope(|| panic!("inside the scope"))).is_err()
    );
    assert_eq!(Isa::current(), before);
}

#[test]
fn a_cap_names_its_extensions_in_any_order_and_case() {
    for (setting, name) in [("avx512", "avx512"), ("neon+dot", "neon+dot"), ("AVX512+bf16+Dot", "avx512+dot+bf16")] {
        assert_eq!(format!("{:?}", isa::parse_cap(setting).unwrap()), name);
    }
    assert_eq!(isa::parse_cap(""), None);
}

#[test]
#[should_panic(expected = "DIMWISE_ISA is \"avx2+vnni\"")]
fn an_unknown_extension_is_refused() {
    isa::parse_cap("avx2+vnni");
}

#[test]
#[should_panic(expected = "DIMWISE_ISA is \"sse\", but must be avx512, avx2, neon or portable")]
fn an_unknown_cap_is_refused() {
    isa::parse_cap("sse");
}
