// Expands rows of a quantized matrix, for cuBLAS to multiply.
//
// T: the type of the result. BITS: see quantized.cuh. WIDE_INDEX: see strided.cuh.

#define LANES 8

// `packs` has the packs in a row of the result, and its rows. With `in_runs`, each pack is a QuantizedRun.
extern "C" __global__ void dequantize(Quantized matrix, u64 first_row, u64 columns, T* __restrict__ result,
                                      Extents<2> packs, u32 in_runs) {
    GRID_LOOP(item, packs.axes[0].size * packs.axes[1].size) {
        Index at[2];
        packs.split((Index)item, at);
        const u64 row = first_row + at[1];
        const Index column = at[0] * LANES;
        Pack<T, LANES> pack;
        if (in_runs) {
            QuantizedRun<LANES> run;
            run.load(matrix, row, column);
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) pack.lanes[lane] = convert<T>(run.unscaled(lane) * run.scale);
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                pack.lanes[lane] = column + lane < columns ? convert<T>(matrix.at(row, column + lane)) : T();
            }
        }
        store_pack(result + item * LANES, pack);
    }
}
