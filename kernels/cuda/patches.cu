// Between images and their patches: a matrix with a row for each channel and tap, and a column for each image and
// output pixel. Its rows are `pitch` apart.
//
// T: the images' type. WIDE_INDEX: see strided.cuh.

#define LANES 4
typedef Computed<T>::Type Sum;

// A thread writes LANES columns of one channel's rows. The grid's second axis shares out the kernel's rows.
// `pixels` has the output's columns, rows and images, and `work` the packs in a row and the channels.
extern "C" __global__ void unfold(const T* __restrict__ images, Strides<4> strides, T* __restrict__ patches, u64 pitch,
                                  Slide down, Slide across, Extents<3> pixels, Extents<2> work) {
    const Index last = (Index)(across.outputs * down.outputs * pixels.axes[2].size) - 1;
    const Index column_step = (Index)strides.axes[0], row_step = (Index)strides.axes[1];
    GRID_LOOP(item, work.axes[0].size * work.axes[1].size) {
        Index place[2], tops[LANES], lefts[LANES], corners[LANES];
        work.split((Index)item, place);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            Index at[3];
            pixels.split(smaller<Index>(place[0] * LANES + lane, last), at);
            lefts[lane] = across.input_of(at[0], 0);
            tops[lane] = down.input_of(at[1], 0);
            corners[lane] = lefts[lane] * column_step + tops[lane] * row_step + place[1] * (Index)strides.axes[2] +
                            at[2] * (Index)strides.axes[3];
        }
        for (Index tap_row = blockIdx.y; tap_row < (Index)down.taps; tap_row += gridDim.y) {
            const Index below = tap_row * (Index)down.dilation;
            T* to = patches + (place[1] * down.taps + tap_row) * across.taps * pitch + place[0] * LANES;
#pragma unroll 3
            for (Index tap = 0; tap < (Index)across.taps; tap++, to += pitch) {
                const Index beside = tap * (Index)across.dilation, shift = below * row_step + beside * column_step;
                Pack<T, LANES> pack;
#pragma unroll
                for (int lane = 0; lane < LANES; lane++) {
                    const bool inside = down.has_input(tops[lane] + below) && across.has_input(lefts[lane] + beside);
                    pack.lanes[lane] = inside ? images[(Offset)(corners[lane] + shift)] : T();
                }
                store_pack(to, pack);
            }
        }
    }
}

#define CHANNELS 8

// Each element of the images gathers what the patches hold for it, in a fixed order. A thread takes one pixel of
// CHANNELS channels, which share the search for taps. `work` has the columns, rows, runs of channels and images.
extern "C" __global__ void fold(const Sum* __restrict__ patches, u64 pitch, T* __restrict__ images, Strides<4> strides,
                                Slide down, Slide across, Extents<4> work, u64 count, u64 channels, u32 adds) {
    const Index channel_pitch = (Index)(down.taps * across.taps * pitch);
    GRID_LOOP(item, count) {
        Index at[4];
        work.split((Index)item, at);
        at[2] *= CHANNELS;
        const Index last = (Index)channels - 1 - at[2];
        const Sum* plane = patches + at[2] * channel_pitch + at[3] * down.outputs * across.outputs;
        Sum sums[CHANNELS] = {};
        for (Index tap_row = 0; tap_row < (Index)down.taps; tap_row++) {
            const Index row = down.output_of(at[1], tap_row);
            if (!down.has_output(row)) continue;
            const Sum* line = plane + tap_row * across.taps * pitch + row * (Index)across.outputs;
            for (Index tap = 0; tap < (Index)across.taps; tap++, line += pitch) {
                const Index column = across.output_of(at[0], tap);
                if (!across.has_output(column)) continue;
#pragma unroll
                for (Index i = 0; i < CHANNELS; i++) sums[i] += line[smaller(i, last) * channel_pitch + column];
            }
        }
        T* element = images + strides.offset(at);
#pragma unroll
        for (Index i = 0; i < CHANNELS; i++, element += strides.axes[2]) {
            if (i <= last) *element = convert<T>(adds ? sums[i] + widen(*element) : sums[i]);
        }
    }
}
