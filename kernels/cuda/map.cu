// Runs the printed program for each element.
//
// TILED: whether some operand is Transposed. REPEATS: how many loads a thread has in flight before it computes.

#if !TILED

// `extents` and `steps` count axis 0 in steps of LANES, and `inner_size` in elements.
extern "C" __global__ void __launch_bounds__(THREADS)
map_elements(const Operands operands, const Extents<RANK> extents, u64 steps, u64 inner_size) {
    const Index per_block = THREADS * REPEATS;
    const Index per_grid = gridDim.x * per_block;
    for (Index start = blockIdx.x * per_block + threadIdx.x; start < (Index)steps; start += per_grid) {
        Position positions[REPEATS];
        Inputs inputs[REPEATS];
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const Index step = start + repeat * THREADS;
            extents.split(step < (Index)steps ? step : start, positions[repeat].at);
            positions[repeat].spread((Index)inner_size);
            inputs[repeat] = load(operands, positions[repeat]);
        }
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            if (start + repeat * THREADS < (Index)steps) store(operands, positions[repeat], compute(inputs[repeat]));
        }
    }
}

#else

// `extents` and `tiles` count axes 0 and 1 in tiles, and `width` and `height` are their sizes in elements.
extern "C" __global__ void __launch_bounds__(THREADS)
map_tiles(const Operands operands, const Extents<RANK> extents, u64 tiles, u64 width, u64 height) {
    for (Index tile = blockIdx.x; tile < (Index)tiles; tile += gridDim.x) {
        Position position;
        position.lanes = 1;
        extents.split(tile, position.at);
        const Index left = position.at[0] * TILE, top = position.at[1] * TILE;
        const Index fast = threadIdx.x % TILE, slow = threadIdx.x / TILE;
#pragma unroll
        for (int line = 0; line < TILE; line += THREADS / TILE) {
            position.at[0] = left + slow + line;
            position.at[1] = top + fast;
            if (position.at[0] < (Index)width && position.at[1] < (Index)height) stage(operands, position);
        }
        __syncthreads();
#pragma unroll
        for (int line = 0; line < TILE; line += THREADS / TILE) {
            position.at[0] = left + fast;
            position.at[1] = top + slow + line;
            if (position.at[0] < (Index)width && position.at[1] < (Index)height) {
                store(operands, position, compute(load(operands, position)));
            }
        }
        __syncthreads();
    }
}

#endif
