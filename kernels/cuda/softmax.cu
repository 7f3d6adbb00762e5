// Softmax over rows, and its gradient. It takes the macros of rows.cuh, and LOG: whether the result is the logarithm.

extern "C" __global__ void __launch_bounds__(THREADS) softmax(const Rows rows, const RowsOf scores, T* results) {
    each_row(rows, [&](const Row& row) {
        const Input input(row.of(scores, rows), row);
        const LogSumExp total = log_sum_exp(input, row);
        const Real normaliser = LOG ? log(total.sum) : 1 / total.sum;
        row.backwards([&](const Stretch& stretch) {
            const Values x = input.in(stretch);
            stretch.store(row.of(results), [&](Place at) {
                return LOG ? x[at] - total.max - normaliser : exponential(x[at] - total.max) * normaliser;
            });
        });
    });
}

extern "C" __global__ void __launch_bounds__(THREADS)
softmax_backward(const Rows rows, const RowsOf outputs, const RowsOf gradients, T* results) {
    each_row(rows, [&](const Row& row) {
        const Input output(row.of(outputs, rows), row), gradient(row.of(gradients, rows), row);
        Real total = 0;
        row.forwards([&](const Stretch& stretch) {
            const Values y = output.in(stretch), g = gradient.in(stretch);
            total += stretch.sum([&](Place at) { return LOG ? g[at] : g[at] * y[at]; });
        });
        total = merged_in_team(total, Adding());
        row.backwards([&](const Stretch& stretch) {
            const Values y = output.in(stretch), g = gradient.in(stretch);
            stretch.store(row.of(results), [&](Place at) {
                return LOG ? g[at] - exponential(y[at]) * total : (g[at] - total) * y[at];
            });
        });
    });
}
