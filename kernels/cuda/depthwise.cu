// Convolution in which each output channel reads one input channel. All arrays are contiguous.
//
// T: the type of the operands. WIDE_INDEX: see strided.cuh.
// SIDE, STEP: the side of a square, undilated kernel and its stride downwards, or 0 for any kernel. With them a thread
// keeps the kernel in registers, and the outputs of its strip share their loads.

// A thread's outputs lie one below another, so that a warp reads along rows.
#define STRIP 8
// Without a bound of two such blocks, a large kernel takes the registers of a whole multiprocessor.
#define THREADS 256
typedef Computed<T>::Type Sum;

struct Plan {
    Slide down, across;
    // The output channels for each input channel.
    Divisor multiplier;
    u64 input_channels, output_channels;

    INLINE Index taps() const { return (Index)(down.taps * across.taps); }
    INLINE Index input_plane(Index image, Index output_channel) const {
        const Index plane = image * (Index)input_channels + multiplier.divide(output_channel);
        return plane * (Index)(down.inputs * across.inputs);
    }
    INLINE Index output_at(Index image, Index channel, Index row, Index column) const {
        const Index plane = image * (Index)output_channels + channel;
        return (plane * (Index)down.outputs + row) * (Index)across.outputs + column;
    }
    INLINE Sum read(const T* plane, Index row, Index column) const {
        const bool inside = down.has_input(row) && across.has_input(column);
        return widen(inside ? plane[row * (Index)across.inputs + column] : T());
    }
};

#if SIDE
// Calls `visit(output of the strip, tap, input)` for all that a strip's outputs read.
template <class Visit> INLINE void visit_strip(const Plan& plan, const T* plane, Index row, Index column, Visit visit) {
    const Index top = plan.down.input_of(row, 0), left = plan.across.input_of(column, 0);
#pragma unroll
    for (int line = 0; line < (STRIP - 1) * STEP + SIDE; line++) {
#pragma unroll
        for (int tap = 0; tap < SIDE; tap++) {
            const Sum value = plan.read(plane, top + line, left + tap);
#pragma unroll
            for (int output = 0; output < STRIP; output++) {
                const int tap_row = line - output * STEP;
                if (tap_row >= 0 && tap_row < SIDE) visit(output, tap_row * SIDE + tap, value);
            }
        }
    }
}
#endif

// `strips` has the output's columns, strips, channels and images. `flips` turns each kernel half a turn.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
convolve(const T* __restrict__ input, const T* __restrict__ weights, const T* __restrict__ bias, T* __restrict__ output,
         Plan plan, Extents<4> strips, u64 count, u32 flips) {
    GRID_LOOP(item, count) {
        Index at[4];
        strips.split((Index)item, at);
        const Index column = at[0], row = at[1] * STRIP, channel = at[2];
        const T* plane = input + plan.input_plane(at[3], channel);
        const T* kernel = weights + channel * plan.taps();
        Sum sums[STRIP];
#pragma unroll
        for (int i = 0; i < STRIP; i++) sums[i] = bias ? widen(bias[channel]) : 0;
#if SIDE
        Sum taps[SIDE * SIDE];
#pragma unroll
        for (int tap = 0; tap < SIDE * SIDE; tap++) taps[tap] = widen(kernel[flips ? SIDE * SIDE - 1 - tap : tap]);
        visit_strip(plan, plane, row, column, [&](int i, int tap, Sum value) { sums[i] += value * taps[tap]; });
#else
        for (Index tap_row = 0, tap = 0; tap_row < (Index)plan.down.taps; tap_row++) {
            for (Index tap_column = 0; tap_column < (Index)plan.across.taps; tap_column++, tap++) {
                const Sum weight = widen(kernel[flips ? plan.taps() - 1 - tap : tap]);
                const Index beside = plan.across.input_of(column, tap_column);
#pragma unroll
                for (int i = 0; i < STRIP; i++) {
                    sums[i] += weight * plan.read(plane, plan.down.input_of(row + i, tap_row), beside);
                }
            }
        }
#endif
        T* to = output + plan.output_at(at[3], channel, row, column);
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            if (plan.down.has_output(row + i)) to[i * (Index)plan.across.outputs] = convert<T>(sums[i]);
        }
    }
}

// `strips` has the input's columns, strips, channels and images.
extern "C" __global__ void input_gradient(const T* __restrict__ gradient, const T* __restrict__ weights,
                                          T* __restrict__ result, Plan plan, Extents<4> strips, u64 count) {
    const Index multiplier = (Index)plan.multiplier.size, width = (Index)plan.across.inputs;
    GRID_LOOP(item, count) {
        Index at[4];
        strips.split((Index)item, at);
        const Index top = at[1] * STRIP, first = at[2] * multiplier;
        Sum sums[STRIP] = {};
        for (Index tap_row = 0; tap_row < (Index)plan.down.taps; tap_row++) {
            Index rows[STRIP];
#pragma unroll
            for (int i = 0; i < STRIP; i++) rows[i] = plan.down.output_of(top + i, tap_row);
            for (Index tap = 0; tap < (Index)plan.across.taps; tap++) {
                const Index column = plan.across.output_of(at[0], tap);
                if (!plan.across.has_output(column)) continue;
                for (Index channel = first; channel < first + multiplier; channel++) {
                    const Sum weight = widen(weights[channel * plan.taps() + tap_row * (Index)plan.across.taps + tap]);
                    const T* line = gradient + plan.output_at(at[3], channel, 0, column);
#pragma unroll
                    for (int i = 0; i < STRIP; i++) {
                        const Index below = rows[i] * (Index)plan.across.outputs;
                        if (plan.down.has_output(rows[i])) sums[i] += weight * widen(line[below]);
                    }
                }
            }
        }
        T* line = result + plan.input_plane(at[3], first) + at[0];
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            if (plan.down.has_input(top + i)) line[(top + i) * width] = convert<T>(sums[i]);
        }
    }
}

#if SIDE
#define TAPS_AT_ONCE (SIDE * SIDE)
#else
#define TAPS_AT_ONCE 1
#endif

// A warp sums one part of a channel's strips, for TAPS_AT_ONCE taps, into `partials` of (part, channel, tap).
// `tasks` has the runs of taps, the parts and the channels, and `strips` the output's columns, strips and images.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
weight_gradient(const T* __restrict__ input, const T* __restrict__ gradient, Sum* __restrict__ partials, Plan plan,
                Extents<3> tasks, u64 task_count, Extents<3> strips, u64 strip_count) {
    const u32 lane = threadIdx.x % WARP;
    GRID_LOOP(thread, task_count * WARP) {
        Index task[3];
        tasks.split((Index)(thread / WARP), task);
        const Index channel = task[2], parts = (Index)tasks.axes[1].size;
        Sum sums[TAPS_AT_ONCE] = {};
        for (Index strip = task[1] * WARP + lane; strip < (Index)strip_count; strip += parts * WARP) {
            Index at[3];
            strips.split(strip, at);
            const Index column = at[0], row = at[1] * STRIP;
            const T* plane = input + plan.input_plane(at[2], channel);
            const T* from = gradient + plan.output_at(at[2], channel, row, column);
            Sum seeds[STRIP];
#pragma unroll
            for (int i = 0; i < STRIP; i++) {
                seeds[i] = widen(plan.down.has_output(row + i) ? from[i * (Index)plan.across.outputs] : T());
            }
            // A row past the last is skipped, since zero times an infinite input is not zero.
            auto add = [&](int i, int tap, Sum value) {
                if (plan.down.has_output(row + i)) sums[tap] += seeds[i] * value;
            };
#if SIDE
            visit_strip(plan, plane, row, column, add);
#else
            const Index tap_row = task[0] / (Index)plan.across.taps;
            const Index beside = plan.across.input_of(column, task[0] - tap_row * (Index)plan.across.taps);
#pragma unroll
            for (int i = 0; i < STRIP; i++) add(i, 0, plan.read(plane, plan.down.input_of(row + i, tap_row), beside));
#endif
        }
        Sum* to = partials + (task[1] * plan.output_channels + channel) * plan.taps() + task[0];
#pragma unroll
        for (int tap = 0; tap < TAPS_AT_ONCE; tap++) {
            const Sum total = merge_warp(sums[tap], Adding());
            if (lane == 0) to[tap] = total;
        }
    }
}
