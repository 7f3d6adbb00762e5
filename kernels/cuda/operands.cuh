// The operands of a scalar program. A thread computes LANES neighbours along axis 0 at a time.
//
// RANK: the number of axes. LANES: a power of two.
//
// The printed program follows this file. It defines `Operands`, a struct of the types below; `Inputs` and `Results`,
// structs of `Lanes`; and the functions `stage`, `load`, `compute` and `store`.

#define THREADS 256
#define TILE 32

struct Position {
    Index at[RANK];
    // How many lanes lie within axis 0.
    int lanes;

    // Given `at[0]` in steps of LANES, and the size of axis 0.
    INLINE void spread(Index size) {
        at[0] *= LANES;
        lanes = LANES == 1 || size - at[0] >= LANES ? LANES : (int)(size - at[0]);
    }
};

template <class T> struct Lanes {
    T lanes[LANES];
};

template <class T> INLINE Lanes<T> repeated(T value) {
    Lanes<T> values;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) values.lanes[lane] = value;
    return values;
}

// One value for all elements.
template <class T> struct alignas(8) Uniform {
    T value;

    template <class Value> INLINE Lanes<Value> load(const Position&) const { return repeated(value); }
};

// Each element is its own offset.
struct Counter {
    i64 first;
    Strides<RANK> strides;

    template <class Value> INLINE Lanes<i64> load(const Position& position) const {
        const i64 start = first + strides.offset<i64>(position.at);
        Lanes<i64> values;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) values.lanes[lane] = start + lane * strides.axes[0];
        return values;
    }
};

// Memory with any strides.
template <class T> struct Strided {
    T* first;
    Strides<RANK> strides;

    INLINE T* address(const Position& position) const { return first + strides.offset(position.at); }

    template <class Value> INLINE Lanes<Value> load(const Position& position) const {
        const T* from = address(position);
        Lanes<Value> values;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            values.lanes[lane] = convert<Value>(from[lane < position.lanes ? lane * (Offset)strides.axes[0] : 0]);
        }
        return values;
    }

    template <class Value> INLINE void store(const Position& position, const Lanes<Value>& values) const {
        T* to = address(position);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            if (lane < position.lanes) to[lane * (Offset)strides.axes[0]] = convert<T>(values.lanes[lane]);
        }
    }
};

// Memory that is broadcast along axis 0.
template <class T> struct Broadcast : Strided<T> {
    template <class Value> INLINE Lanes<Value> load(const Position& position) const {
        return repeated(convert<Value>(*this->address(position)));
    }
};

// Memory in which each thread's lanes are an aligned Pack.
template <class T> struct Packed : Strided<T> {
    template <class Value> INLINE Lanes<Value> load(const Position& position) const {
        const T* from = this->address(position);
        Pack<T, LANES> pack;
        if (position.lanes == LANES) {
            pack = load_pack<LANES>(from);
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) pack.lanes[lane] = from[lane < position.lanes ? lane : 0];
        }
        Lanes<Value> values;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) values.lanes[lane] = convert<Value>(pack.lanes[lane]);
        return values;
    }

    template <class Value> INLINE void store(const Position& position, const Lanes<Value>& values) const {
        if (position.lanes < LANES) return Strided<T>::store(position, values);
        Pack<T, LANES> pack;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) pack.lanes[lane] = convert<T>(values.lanes[lane]);
        store_pack(this->address(position), pack);
    }
};

#if RANK > 1
// Memory whose neighbours lie along axis 1. A block reads a tile of it that way into shared memory, and its threads
// then take their elements along axis 0. NUMBER gives each such operand a tile of its own.
template <class T, int NUMBER> struct Transposed : Strided<T> {
    static INLINE T& in_tile(const Position& position) {
        // The spare column puts the elements of a column in different banks.
        __shared__ T tile[TILE][TILE + 1];
        return tile[position.at[0] % TILE][position.at[1] % TILE];
    }

    INLINE void stage(const Position& position) const { in_tile(position) = *this->address(position); }

    template <class Value> INLINE Lanes<Value> load(const Position& position) const {
        return repeated(convert<Value>(in_tile(position)));
    }
};
#endif
