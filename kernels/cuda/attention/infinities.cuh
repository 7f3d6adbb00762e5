// Tensor cores take their weights in the operands' precision. In f16 a small weight becomes zero, and its product with
// an infinite value NaN. So a result that is NaN is worked out again, which costs the loop over the keys nothing.

template <class Element> struct IsF16 { static constexpr bool VALUE = false; };
template <> struct IsF16<f16> { static constexpr bool VALUE = true; };
constexpr bool WEIGHTS_MAY_VANISH = IsF16<T>::VALUE && ENGINE != PLAIN_CORES;

// One feature of a query's result that came out as NaN. Only the values that are not finite can decide it.
INLINE Real sum_of_infinities(const Problem& problem, int batch, int head, int query, int feature, Real peak) {
    const int kv_head = head / problem.group;
    const T* const own = problem.query.row(batch, head, query);
    Real sum = 0;
#pragma unroll 1
    for (int key = 0; key < problem.keys_seen_by(query) && sum == sum; key++) {
        const Real value = widen(problem.value.row(batch, kv_head, key)[feature]);
        if (fabs(value) < infinite<Real>()) continue;
        const T* const other = problem.key.row(batch, kv_head, key);
        Real score = 0;
#pragma unroll 1
        for (int i = 0; i < problem.key_width; i++) score += widen(own[i]) * widen(other[i]);
        if (MASKED) score *= (Real)problem.scale;
        if (MASKED && problem.mask.first) {
            score += widen(problem.mask.row(batch, head, query)[key * problem.mask_key_stride]);
        }
        sum += value * power_of_two((score - peak) * exponent_factor(problem));
    }
    return sum == 0 ? not_a_number<Real>() : sum;
}
