// `x · weightsᵀ` on tensor cores for some rows of x, with the weights rounded to half precision in registers.
// A block takes 16 rows of the weights, and its warps share out the depth.
//
// ELEMENT: a half precision. ROWS: 8, 16 or 32, and at least the rows of x.
// BITS: see quantized.cuh. WIDE_INDEX: see strided.cuh.

#define WARPS 8
#define RUN 16
// The runs of each row that a thread has in flight.
#define AHEAD 2

// A sum may be taken in any order, so each lane gives `multiply_add` a run of neighbours from both factors.
extern "C" __global__ void __launch_bounds__(WARPS * WARP, 2)
multiply_quantized(const T* __restrict__ x, i64 x_stride, u32 rows, Quantized weights, u64 outputs, u64 depth,
                   T* __restrict__ result) {
    __shared__ f32 of_warp[WARPS][ROWS][16];
    const u32 warp = threadIdx.x / WARP, line = lane() / 4;
    for (u64 first = (u64)blockIdx.x * 16; first < outputs; first += (u64)gridDim.x * 16) {
        f32 sums[ROWS / 8][4] = {};
        for (Index start = warp * AHEAD * 4 * RUN; start < (Index)depth; start += WARPS * AHEAD * 4 * RUN) {
            QuantizedRun<RUN> runs[AHEAD][2];
#pragma unroll
            for (int i = 0; i < 2 * AHEAD; i++) {
                const Index column = smaller<Index>(start + (i / 2 * 4 + lane() % 4) * RUN, depth - RUN);
                runs[i / 2][i % 2].load(weights, smaller(first + line + i % 2 * 8, outputs - 1), column);
            }
#pragma unroll
            for (int ahead = 0; ahead < AHEAD; ahead++) {
                const Index column = start + (ahead * 4 + lane() % 4) * RUN;
                const bool inside = column < (Index)depth;
                u32 pairs[RUN / 4][4];
#pragma unroll
                for (int i = 0; i < RUN; i++) {
                    const QuantizedRun<RUN>& run = runs[ahead][i % 2];
                    const f32 scale = inside ? run.scale : 0, even = run.unscaled(i / 2 * 2);
                    pairs[i / 4][i % 4] = pair_of<T>(even * scale, run.unscaled(i / 2 * 2 + 1) * scale);
                }
#pragma unroll
                for (u32 eight = 0; eight < ROWS / 8; eight++) {
                    const u32 row = eight * 8 + line;
                    Pack<u32, RUN / 2> factors = {};
                    if (inside && row < rows) factors = load_pack<RUN / 2>((const u32*)(x + row * x_stride + column));
#pragma unroll
                    for (int i = 0; i < RUN / 4; i++) {
                        multiply_add<T>(sums[eight], pairs[i], factors.lanes[2 * i], factors.lanes[2 * i + 1]);
                    }
                }
            }
        }
#pragma unroll
        for (int i = 0; i < ROWS / 2; i++) {
            of_warp[warp][i / 4 * 8 + lane() % 4 * 2 + i % 2][line + i % 4 / 2 * 8] = sums[i / 4][i % 4];
        }
        __syncthreads();
        for (u32 place = threadIdx.x; place < rows * 16; place += WARPS * WARP) {
            f32 total = 0;
#pragma unroll
            for (int other = 0; other < WARPS; other++) total += of_warp[other][place / 16][place % 16];
            if (first + place % 16 < outputs) result[place / 16 * outputs + first + place % 16] = convert<T>(total);
        }
        __syncthreads();
    }
}
