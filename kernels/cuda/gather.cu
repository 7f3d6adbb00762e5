// Reads a table at indices.
//
// Unit: what is moved at once, which is an element or several neighbours in a row. Strides count these.
// I: the type of an index. RANK: the number of axes. REPEATS: how many loads a thread has in flight.

extern "C" __global__ void __launch_bounds__(256)
gather(const Route route, const Unit* __restrict__ table, const I* __restrict__ index, Unit* __restrict__ output,
       BadIndex* report) {
    Checker checker;
    const Index count = (Index)route.count, per_block = blockDim.x * REPEATS;
    for (Index first = blockIdx.x * per_block + threadIdx.x; first < count; first += gridDim.x * per_block) {
        Index at[REPEATS][RANK];
        I indices[REPEATS];
        Unit units[REPEATS];
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const Index number = first + repeat * blockDim.x;
            route.extents.split(number < count ? number : first, at[repeat]);
            indices[repeat] = index[route.index.offset(at[repeat])];
        }
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const i64 place = checker.place(route.bounds, indices[repeat]);
            units[repeat] = Unit{};
            if (place >= 0) units[repeat] = table[route.in_table(at[repeat], place)];
        }
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const Index number = first + repeat * blockDim.x;
            if (number < count) output[number] = units[repeat];
        }
    }
    checker.finish(report);
}
