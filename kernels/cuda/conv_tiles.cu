// Convolution as a matrix product whose patches never reach global memory.
//
// A block takes OUTPUTS channels, and each of its threads gathers for one pixel. A step multiplies one tap of DEPTH
// input channels, and the taps follow one another so that the cache serves most of them.
//
// ELEMENT: f32 or a half precision. TENSOR_CORES: whether to use them, which for f32 means TF32.
// OUTPUTS: 32 or 64. WIDE_INDEX: see strided.cuh.

#define WARPS 4
#define THREADS (WARPS * WARP)
// A step is LINE words deep. Padding to PITCH spreads eight lines over all the banks.
#define LINE 16
#define PITCH 20
#define IN_WORD (4 / (int)sizeof(T))
#define DEPTH (LINE * IN_WORD)
// Each slice of 16 channels by 32 pixels is shared among a warp as `multiply_add` says.
#define SLICES (OUTPUTS / 16)
#define RESIDENT_BLOCKS (OUTPUTS == 64 ? 3 : 4)

INLINE u32 word_of(f32 value) {
    // Tensor cores cut the low bits off, so half of the last that they keep is added.
    return __float_as_uint(value) + (TENSOR_CORES && value == value ? 0x1000 : 0);
}
INLINE u32 word_of(const f32* values) { return word_of(values[0]); }
template <class Half> INLINE u32 word_of(const Half* values) { return values[0].bits | (u32)values[1].bits << 16; }

// Puts weights of (group, output, input, row, column) in the order that the steps read them, padded with zeros.
// `steps` has the kernel's columns and rows, the runs of DEPTH inputs, the tiles of OUTPUTS, and the groups.
extern "C" __global__ void arrange_weights(const T* __restrict__ weights, Strides<5> strides, u32* arranged,
                                           Extents<5> steps, u64 count, u64 inputs, u64 outputs) {
    GRID_LOOP(item, count) {
        Index at[5];
        steps.split((Index)(item / (OUTPUTS * LINE)), at);
        const u32 place = item % (OUTPUTS * LINE);
#if TENSOR_CORES
        const u32 output = place / LINE, word = place % LINE;
#else
        // A thread's channels are 8 apart, and it loads four of them at once.
        const u32 output = place % OUTPUTS / 32 * 32 + place % 4 * 8 + place % 32 / 4, word = place / OUTPUTS;
#endif
        at[2] = at[2] * DEPTH + word * IN_WORD;
        at[3] = at[3] * OUTPUTS + output;
        T values[IN_WORD];
        for (int i = 0; i < IN_WORD; i++, at[2]++) {
            values[i] = at[2] < inputs && at[3] < outputs ? weights[strides.offset(at)] : T();
        }
        arranged[item] = word_of(values);
    }
}

struct alignas(16) Memory {
    u32 weights[2][OUTPUTS * PITCH];
    // Each warp's own. It also turns the warp's sums around at the end.
    u32 pixels[WARPS][WARP * PITCH];
};

INLINE void start_weights(u32* to, const u32* from) {
#pragma unroll
    for (u32 part = 0; part < OUTPUTS * LINE / (4 * THREADS); part++) {
        const u32 word = (part * THREADS + threadIdx.x) * 4;
        start_copy<16>(to + (TENSOR_CORES ? word / LINE * PITCH + word % LINE : word), from + word, true);
    }
}

// One pixel's share of a step, on its way from global to shared memory.
struct Gathered {
    T values[DEPTH];
    bool inside;

    // In the padding, a valid place is read and then dropped, which saves a condition on each load.
    INLINE void load(const T* from, Offset channel_stride, Index channels) {
        if (channels >= DEPTH) {
#pragma unroll
            for (int i = 0; i < DEPTH; i++) values[i] = from[i * channel_stride];
        } else {
#pragma unroll
            for (int i = 0; i < DEPTH; i++) values[i] = i < channels ? from[i * channel_stride] : T();
        }
    }

    INLINE void store(u32* pixels) const {
#pragma unroll
        for (int first = 0; first < LINE; first += 4) {
            Pack<u32, 4> words;
#pragma unroll
            for (int i = 0; i < 4; i++) words.lanes[i] = inside ? word_of(values + (first + i) * IN_WORD) : 0;
#if TENSOR_CORES
            store_pack(pixels + lane() * PITCH + first, words);
#else
            // A thread's pixels are in pairs that are 8 apart, and it loads two pairs at once.
            const u32 place = lane() / 16 * 16 + lane() % 8 / 2 * 4 + lane() % 16 / 8 * 2 + lane() % 2;
#pragma unroll
            for (int i = 0; i < 4; i++) pixels[(first + i) * WARP + place] = words.lanes[i];
#endif
        }
    }
};

INLINE void multiply_step(f32 (&sums)[SLICES][4][4], const u32* weights, const u32* pixels) {
#if TENSOR_CORES
#pragma unroll
    for (int word = 0; word < LINE; word += 8) {
        u32 columns[2][4];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const u32 pixel = half * 16 + lane() / 16 * 8 + lane() % 8;
            load_matrices(columns[half], pixels + pixel * PITCH + word + lane() / 8 % 2 * 4);
        }
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            u32 rows[4];
            load_matrices(rows, weights + (slice * 16 + lane() % 16) * PITCH + word + lane() / 16 * 4);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                multiply_add<T>(sums[slice][i], rows, columns[i / 2][i % 2 * 2], columns[i / 2][i % 2 * 2 + 1]);
            }
        }
    }
#else
#pragma unroll
    for (int word = 0; word < LINE; word++) {
        Pack<u32, 4> columns[2];
#pragma unroll
        for (int i = 0; i < 2; i++) columns[i] = load_pack<4>(pixels + word * WARP + i * 16 + lane() % 4 * 4);
#pragma unroll
        for (int first = 0; first < OUTPUTS; first += 32) {
            const Pack<u32, 4> rows = load_pack<4>(weights + word * OUTPUTS + first + lane() / 4 * 4);
#pragma unroll
            for (int i = 0; i < 32; i++) {
                const int row = i / 8, column = i % 8;
                sums[first / 16 + row / 2][column / 2][row % 2 * 2 + column % 2] +=
                    __uint_as_float(rows.lanes[row]) * __uint_as_float(columns[column / 4].lanes[column % 4]);
            }
        }
    }
#endif
}

// Gives each thread its own pixel of every channel, so that a warp writes along rows. `to` is null past the last pixel.
INLINE void write_sums(const f32 (&sums)[SLICES][4][4], u32* scratch, T* to, Index plane, const T* bias,
                       Index channels) {
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const f32* pair = sums[slice][i / 2] + i % 2 * 2;
            const u32 row = lane() / 4 + i % 2 * 8, column = i / 2 * 8 + lane() % 4 * 2;
            const Pack<u32, 2> words = {{__float_as_uint(pair[0]), __float_as_uint(pair[1])}};
            store_pack(scratch + row * 2 * PITCH + column, words);
        }
        __syncwarp();
#pragma unroll
        for (int row = 0; row < 16; row++) {
            const Index channel = slice * 16 + row;
            const f32 sum = __uint_as_float(scratch[row * 2 * PITCH + lane()]);
            if (to && channel < channels) to[channel * plane] = convert<T>(bias ? sum + widen(bias[channel]) : sum);
        }
    }
}

// The output and the bias are contiguous. `tiles` has the tiles of a group's outputs, the tiles of pixels and the
// groups, and `pixels` the output's columns, rows and images. `inputs` and `outputs` are those of a group.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
convolve_tiles(const T* __restrict__ images, Strides<4> strides, const u32* __restrict__ arranged,
               const T* __restrict__ bias, T* __restrict__ output, Slide down, Slide across, Extents<3> tiles,
               Extents<3> pixels, u64 inputs, u64 outputs) {
    __shared__ Memory memory;
    u32* const own = memory.pixels[threadIdx.x / WARP];
    const Index plane = (Index)(down.outputs * across.outputs), count = plane * (Index)pixels.axes[2].size;
    const Index steps = (Index)((inputs + DEPTH - 1) / DEPTH * down.taps * across.taps);
    const Index tile_count = (Index)(tiles.axes[0].size * tiles.axes[1].size * tiles.axes[2].size);
    const Offset channel_stride = (Offset)strides.axes[2];
    for (Index number = blockIdx.x; number < tile_count; number += gridDim.x) {
        Index tile[3], at[3];
        tiles.split(number, tile);
        const Index pixel = tile[1] * THREADS + threadIdx.x;
        pixels.split(smaller(pixel, count - 1), at);
        const T* image = images + (i64)at[2] * strides.axes[3] + (i64)(tile[2] * inputs) * channel_stride;
        const u32* weights = arranged + (tile[2] * tiles.axes[0].size + tile[0]) * steps * (OUTPUTS * LINE);

        Gathered gathered;
        Index channel = 0, tap_row = 0, tap = 0;
        const auto fetch = [&](Index step) {
            start_weights(memory.weights[step % 2], weights + step * (OUTPUTS * LINE));
            const Index row = down.input_of(at[1], tap_row), column = across.input_of(at[0], tap);
            gathered.inside = down.has_input(row) && across.has_input(column);
            const Index place = gathered.inside ? row * (Index)strides.axes[1] + column * (Index)strides.axes[0] : 0;
            gathered.load(image + (Offset)(place + channel * channel_stride), channel_stride, (Index)inputs - channel);
            if (++tap == (Index)across.taps) tap = 0, tap_row++;
            if (tap_row == (Index)down.taps) tap_row = 0, channel += DEPTH;
        };

        f32 sums[SLICES][4][4] = {};
        fetch(0);
        for (Index step = 0; step < steps; step++) {
            __syncwarp();
            gathered.store(own);
            finish_copies();
            __syncthreads();
            if (step + 1 < steps) fetch(step + 1);
            multiply_step(sums, memory.weights[step % 2], own);
        }

        const Index first = tile[2] * (Index)outputs + tile[0] * OUTPUTS;
        T* to = output + (at[2] * tiles.axes[2].size * outputs + first) * plane + (pixel - at[2] * plane);
        write_sums(sums, own, pixel < count ? to : nullptr, plane, bias ? bias + first : nullptr,
                   (Index)outputs - tile[0] * OUTPUTS);
        __syncthreads();
    }
}
