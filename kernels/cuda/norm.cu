// Layer norm and RMS norm over rows, and their gradients. A null pointer stands for what is absent or not wanted.
//
// It takes the macros of rows.cuh, and BACKWARD: which kernels to make. A ragged row must be WHOLE.

// The mean is in two parts because, rounded to one, it could be off by much of the deviation.
struct Statistics {
    Real rough_mean, rest_of_mean, scale;

    INLINE Values normalise(Values x) const {
        each_place([&](Place at) { x[at] = (x[at] - rough_mean - rest_of_mean) * scale; });
        return x;
    }
};

INLINE Values weighted(Values x, const T* weight, const Stretch& stretch) {
    if (weight) {
        const Values factors = stretch.load_vector(weight);
        each_place([&](Place at) { x[at] *= factors[at]; });
    }
    return x;
}

#if !BACKWARD

INLINE Statistics measure(const Input& input, const Row& row, bool centred, Real eps) {
    const Real share = 1 / (Real)row.width;
    Real rough_mean = 0;
    if (centred) {
        row.forwards([&](const Stretch& stretch) {
            const Values x = input.in(stretch);
            rough_mean += stretch.sum([&](Place at) { return x[at]; });
        });
        rough_mean = merged_in_team(rough_mean, Adding()) * share;
    }
    Real sums[] = {0, 0};
    row.backwards([&](const Stretch& stretch) {
        const Values x = input.in(stretch);
        sums[0] += stretch.sum([&](Place at) { return x[at] - rough_mean; });
        sums[1] += stretch.sum([&](Place at) { return (x[at] - rough_mean) * (x[at] - rough_mean); });
    });
    merge_team(sums, Adding());
    const Real rest_of_mean = centred ? sums[0] * share : 0, variance = sums[1] * share - rest_of_mean * rest_of_mean;
    return {rough_mean, rest_of_mean, 1 / sqrt((variance < 0 ? 0 : variance) + eps)};
}

extern "C" __global__ void __launch_bounds__(THREADS) norm_rows(
    const Rows rows, const RowsOf inputs, const T* weight, const T* bias, u32 centred, f64 eps,
    T* results, Statistics* saved
) {
    each_row(rows, [&](const Row& row) {
        const Input input(row.of(inputs, rows), row);
        const Statistics statistics = measure(input, row, centred, (Real)eps);
        if (saved && row.is_led()) saved[row.number] = statistics;
        row.forwards([&](const Stretch& stretch) {
            Values y = weighted(statistics.normalise(input.in(stretch)), weight, stretch);
            if (bias) {
                const Values offsets = stretch.load_vector(bias);
                each_place([&](Place at) { y[at] += offsets[at]; });
            }
            stretch.store(row.of(results), [&](Place at) { return y[at]; });
        });
    });
}

#else

// The most threads that a block with several teams has.
#define SHARING_THREADS 256
// The threads along y of norm_totals.
#define ADDERS 16

// One block's part of the gradient of the weight or of the bias. A thread meets the same columns in every row, so it
// keeps their totals in registers, or if they are too many in the part itself. Such a block has one team.
// With ragged rows this holds only if the teams of the grid are a multiple of LANES in number.
struct ColumnTotals {
    Real* part;
    Values held;

    INLINE ColumnTotals(Real* parts, const Rows& rows) : part(parts ? parts + blockIdx.x * rows.width : nullptr) {
        each_place([&](Place at) { held[at] = 0; });
    }

    template <class Give> INLINE void add(const Row& row, const Stretch& stretch, Give give) {
        if (WHOLE) {
            if (row.exists) each_place([&](Place at) { held[at] += give(at); });
        } else if (part) {
            const bool is_first = row.number == blockIdx.x;
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++) {
                if (!stretch.owns[slot]) continue;
                Pack<Real, LANES> totals = {};
                if (!is_first) totals = load_pack<LANES>(part + stretch.columns[slot]);
                each_lane(slot, [&](Place at) { totals.lanes[at.lane] += give(at); });
                store_pack(part + stretch.columns[slot], totals);
            }
        }
    }

    INLINE void finish(const Rows& rows) const {
#if WHOLE
        __shared__ Pack<Real, LANES> packs[SHARING_THREADS * SLOTS];
        if (!part) return;
        // This row lies as the team's own do.
        const Row row({rows.extents, LANES, rows.width}, (blockIdx.x * blockDim.y + threadIdx.y) % LANES);
        if (blockDim.y == 1) return row.stretch(0).store_vector(part, [&](Place at) { return held[at]; });
        Real* of_teams = (Real*)packs;
        row.stretch(0).store_vector(of_teams + threadIdx.y * row.width, [&](Place at) { return held[at]; });
        __syncthreads();
        const u32 threads = blockDim.x * blockDim.y;
        for (u32 column = threadIdx.y * blockDim.x + threadIdx.x; column < row.width; column += threads) {
            Real total = 0;
            for (u32 team = 0; team < blockDim.y; team++) total += of_teams[team * row.width + column];
            part[column] = total;
        }
        __syncthreads();
#endif
    }
};

// With g the weighted gradient and n the normalised input, the input's gradient is (g - mean(g) - n mean(g n)) scale.
// RMS norm has no mean(g). The parts have a row for each block, and every block must have a row to work on.
extern "C" __global__ void __launch_bounds__(THREADS) norm_backward(
    const Rows rows, const RowsOf inputs, const RowsOf gradients, const T* weight, const Statistics* saved, u32 centred,
    T* results, Real* weight_parts, Real* bias_parts
) {
    ColumnTotals of_weight(weight_parts, rows), of_bias(bias_parts, rows);
    const Real share = 1 / (Real)rows.width;
    each_row(rows, [&](const Row& row) {
        const Statistics statistics = saved[row.number];
        const Input input(row.of(inputs, rows), row), gradient(row.of(gradients, rows), row);
        Real sums[] = {0, 0};
        Values n, g;
        row.forwards([&](const Stretch& stretch) {
            n = statistics.normalise(input.in(stretch));
            g = gradient.in(stretch);
            of_weight.add(row, stretch, [&](Place at) { return g[at] * n[at]; });
            of_bias.add(row, stretch, [&](Place at) { return g[at]; });
            g = weighted(g, weight, stretch);
            sums[0] += stretch.sum([&](Place at) { return g[at]; });
            sums[1] += stretch.sum([&](Place at) { return g[at] * n[at]; });
        });
        if (!results) return;
        merge_team(sums, Adding());
        const Real mean = centred ? sums[0] * share : 0, mean_product = sums[1] * share;
        row.backwards([&](const Stretch& stretch) {
            if (!WHOLE) {
                n = statistics.normalise(input.in(stretch));
                g = weighted(gradient.in(stretch), weight, stretch);
            }
            stretch.store(row.of(results), [&](Place at) {
                return (g[at] - mean - n[at] * mean_product) * statistics.scale;
            });
        });
    });
    of_weight.finish(rows);
    of_bias.finish(rows);
}

// Adds up the blocks' parts, always in the same order. A block is a warp by ADDERS, and those at y = 1 do the bias.
extern "C" __global__ void __launch_bounds__(WARP * ADDERS)
norm_totals(u32 parts, u32 width, const Real* weight_parts, const Real* bias_parts, T* of_weight, T* of_bias) {
    __shared__ Real of_adder[ADDERS][WARP];
    const Real* source = blockIdx.y == 0 ? weight_parts : bias_parts;
    if (!source) return;
    const u32 column = blockIdx.x * WARP + threadIdx.x;
    Real total = 0;
    if (column < width) {
#pragma unroll 8
        for (u32 part = threadIdx.y; part < parts; part += ADDERS) total += source[(u64)part * width + column];
    }
    of_adder[threadIdx.y][threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y != 0 || column >= width) return;
#pragma unroll
    for (int adder = 1; adder < ADDERS; adder++) total += of_adder[adder][threadIdx.x];
    (blockIdx.y == 0 ? of_weight : of_bias)[column] = convert<T>(total);
}

#endif
