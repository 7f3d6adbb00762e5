// Products of a few rows with a packed matrix, and its rows as floats.
//
// T: the type of x and of the results. ROWS: at least the rows of x. Others: see packed.cuh.

#define MOST_WARPS 16
// The elements that move at once.
#define RUN 8

// `x · weightsᵀ`. A block takes a panel, and each half of a warp takes one of its steps at a time.
extern "C" __global__ void __launch_bounds__(MOST_WARPS * WARP)
multiply_packed(Packed weights, const T* __restrict__ x, i64 x_stride, u32 rows, T* __restrict__ result) {
    __shared__ f32 of_warp[MOST_WARPS][ROWS][PANEL];
    for (u64 first = (u64)blockIdx.x * PANEL; first < weights.rows; first += (u64)gridDim.x * PANEL) {
        f32 sums[ROWS] = {};
#pragma unroll 2
        for (u64 step = threadIdx.x / PANEL; step < weights.columns / STEP; step += blockDim.x / PANEL) {
            Step own;
            own.load(weights, first + threadIdx.x % PANEL, step);
#pragma unroll
            for (int start = 0; start < STEP; start += RUN) {
#pragma unroll
                for (u32 row = 0; row < ROWS; row++) {
                    const auto factors = load_pack<RUN>(x + (i64)smaller(row, rows - 1) * x_stride + step * STEP + start);
#pragma unroll
                    for (int i = 0; i < RUN; i++) sums[row] += widen(factors.lanes[i]) * own.at(start + i);
                }
            }
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const f32 total = sums[row] + __shfl_xor_sync(WHOLE_WARP, sums[row], PANEL);
            if (threadIdx.x % WARP < PANEL) of_warp[threadIdx.x / WARP][row][threadIdx.x % PANEL] = total;
        }
        __syncthreads();
        for (u32 place = threadIdx.x; place < rows * PANEL; place += blockDim.x) {
            f32 total = 0;
            for (u32 warp = 0; warp < blockDim.x / WARP; warp++) total += of_warp[warp][place / PANEL][place % PANEL];
            const u64 output = first + place % PANEL;
            if (output < weights.rows) result[place / PANEL * weights.rows + output] = convert<T>(total);
        }
        __syncthreads();
    }
}

// Writes `count` rows: those that are listed or, if that is null, those from `first` on. One out of range gives the last.
extern "C" __global__ void expand_packed(Packed weights, const i64* listed, u64 first, u64 count, T* __restrict__ result) {
    const u64 steps = (weights.columns + STEP - 1) / STEP;
    GRID_LOOP(item, (count + PANEL - 1) / PANEL * steps * PANEL) {
        const u64 step = item / PANEL % steps, place = item / PANEL / steps * PANEL + item % PANEL;
        if (place >= count) continue;
        Step own;
        own.load(weights, smaller(listed ? (u64)listed[place] : first + place, weights.rows - 1), step);
        T* target = result + place * weights.columns + step * STEP;
#if BITS
#pragma unroll
        for (int start = 0; start < STEP; start += RUN) {
            Pack<T, RUN> pack;
#pragma unroll
            for (int i = 0; i < RUN; i++) pack.lanes[i] = convert<T>(own.at(start + i));
            store_pack(target + start, pack);
        }
#else
        for (int i = 0; i < STEP && step * STEP + i < weights.columns; i++) target[i] = convert<T>(own.at(i));
#endif
    }
}
