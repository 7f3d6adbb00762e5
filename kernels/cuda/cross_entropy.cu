// The cross-entropy of each row of logits, and its gradient. Each reads the logits once. The macros are in rows.cuh.

struct Labels {
    const i64* first;
    i64 stride, ignored;
    u64 ignores;

    INLINE i64 of(const Row& row) const { return first[(i64)row.number * stride]; }
    INLINE bool is_ignored(i64 label) const { return ignores && label == ignored; }
    INLINE bool counts(i64 label, const Row& row) const { return !is_ignored(label) && (u64)label < row.width; }
};

extern "C" __global__ void __launch_bounds__(THREADS) cross_entropy(
    const Rows rows, const RowsOf logits, const Labels labels, Real* losses, LogSumExp* saved, BadIndex* bad
) {
    bool has_reported = false;
    each_row(rows, [&](const Row& row) {
        const T* start = row.of(logits, rows);
        const i64 label = labels.of(row);
        const LogSumExp total = log_sum_exp(Input(start, row), row);
        if (!row.is_led()) return;
        const bool counts = labels.counts(label, row);
        losses[row.number] = counts ? total.max - widen(start[label]) + log(total.sum) : 0;
        if (saved) saved[row.number] = total;
        if (!counts && !labels.is_ignored(label) && !has_reported) {
            bad->report(label);
            has_reported = true;
        }
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) cross_entropy_backward(
    const Rows rows, const RowsOf logits, const Labels labels, const LogSumExp* saved,
    const Real* gradients, i64 gradient_stride, T* results
) {
    each_row(rows, [&](const Row& row) {
        const T* start = row.of(logits, rows);
        const i64 label = labels.of(row);
        const LogSumExp total = saved[row.number];
        const Real gradient = gradients[(i64)row.number * gradient_stride], scale = gradient / total.sum;
        const bool counts = labels.counts(label, row);
        row.forwards([&](const Stretch& stretch) {
            const Values x = stretch.load(start);
            stretch.store(row.of(results), [&](Place at) {
                const Real share = exponential(x[at] - total.max) * scale;
                return !counts ? 0 : stretch.column(at) == (u32)label ? share - gradient : share;
            });
        });
    });
}
