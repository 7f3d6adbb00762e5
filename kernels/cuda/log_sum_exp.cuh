// What softmax and cross-entropy share. It follows rows.cuh.

// In one number, a large `max` would swamp the rest. `sum` is NaN if the row holds NaN or +inf, or only -inf.
struct LogSumExp {
    Real max, sum;
};

// This skips NaN, which reaches the sum instead.
struct KeepingLargerNumber {
    INLINE f32 operator()(f32 a, f32 b) const { return fmaxf(a, b); }
    INLINE f64 operator()(f64 a, f64 b) const { return fmax(a, b); }
};

// It reads the row once.
INLINE LogSumExp log_sum_exp(const Input& input, const Row& row) {
    const KeepingLargerNumber keep_larger;
    Real max = -infinite<Real>(), sum = 0;
    row.forwards([&](const Stretch& stretch) {
        const Values x = input.in(stretch);
        const Real earlier = max;
        each_place([&](Place at) { max = keep_larger(max, x[at]); });
        if (WHOLE) max = merged_in_team(max, keep_larger);
        // A thread may have seen only -inf so far, in a row that has more.
        const Real shift = !WHOLE && max == -infinite<Real>() ? 0 : max;
        if (!WHOLE) sum *= exponential(earlier - shift);
        sum += stretch.sum([&](Place at) { return exponential(x[at] - shift); });
    });
    if (!WHOLE) {
        const Real own = max;
        max = merged_in_team(max, keep_larger);
        sum *= exponential(own - max);
    }
    return {max, merged_in_team(sum, Adding())};
}
