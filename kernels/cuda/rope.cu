// Rotary position embedding. A step of a row turns LANES pairs, or past the last pair copies LANES features.
//
// STORED: the precision of the features. TABLE: that of the cosines and sines. INTERLEAVED: whether neighbours pair up.
// LANES: how many elements move together. Above 1, the features and the tables' columns are contiguous.

typedef STORED T;
typedef Computed<T>::Type Real;

// Axis 0 holds the steps, though its stride is that of the features or of the tables' columns.
#define AXES 4

template <class Stored> struct Walked {
    Stored* first;
    Strides<AXES> strides;

    INLINE Stored* address(Index* at, Index column) const {
        at[0] = column;
        return first + strides.offset(at);
    }
};

// `direction` is 1, or -1 to turn back.
extern "C" __global__ void __launch_bounds__(256) rope(
    const Walked<const T> input, const Walked<const TABLE> cosines, const Walked<const TABLE> sines,
    const Walked<T> output, const Extents<AXES> extents, u64 steps, u64 pairs, f32 direction
) {
    GRID_LOOP(step, steps) {
        Index at[AXES];
        extents.split((Index)step, at);
        const Index pair = at[0] * LANES;
        if (pair >= (Index)pairs) {
            const Index column = pair + (Index)pairs;
            store_pack(output.address(at, column), load_pack<LANES>(input.address(at, column)));
            continue;
        }
        const Index columns[] = {INTERLEAVED ? 2 * pair : pair, INTERLEAVED ? 2 * pair + LANES : pair + (Index)pairs};
        Pack<T, LANES> x[] = {
            load_pack<LANES>(input.address(at, columns[0])),
            load_pack<LANES>(input.address(at, columns[1])),
        };
        const Pack<TABLE, LANES> cos = load_pack<LANES>(cosines.address(at, pair));
        const Pack<TABLE, LANES> sin = load_pack<LANES>(sines.address(at, pair));
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const int first = INTERLEAVED ? 2 * lane : lane, second = INTERLEAVED ? first + 1 : first + LANES;
            T &along = x[first / LANES].lanes[first % LANES], &across = x[second / LANES].lanes[second % LANES];
            const Real a = widen(along), b = widen(across);
            const Real c = widen(cos.lanes[lane]), s = widen(sin.lanes[lane]) * direction;
            along = convert<T>(a * c - b * s);
            across = convert<T>(b * c + a * s);
        }
        store_pack(output.address(at, columns[0]), x[0]);
        store_pack(output.address(at, columns[1]), x[1]);
    }
}
