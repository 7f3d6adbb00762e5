// From a running number to a place in a strided tensor. Axes are listed innermost first.
//
// WIDE_INDEX: whether a count or an offset can reach 2^31.

#if WIDE_INDEX
typedef u64 Index;
typedef i64 Offset;
#else
typedef u32 Index;
typedef i32 Offset;
#endif

// A size, with the multiplier and shift that divide a number below 2^31 by it.
struct Divisor {
    u64 size;
    u32 multiplier, shift;

    INLINE Index divide(Index number) const {
#if WIDE_INDEX
        return number / size;
#else
        return (__umulhi(number, multiplier) + number) >> shift;
#endif
    }
};

template <int AXES> struct Extents {
    Divisor axes[AXES];

    // Writes where element `number` is along each axis.
    INLINE void split(Index number, Index* at) const {
#pragma unroll
        for (int axis = 0; axis < AXES - 1; axis++) {
            const Index outer = axes[axis].divide(number);
            at[axis] = number - outer * (Index)axes[axis].size;
            number = outer;
        }
        at[AXES - 1] = number;
    }
};

// Counted in elements, from the tensor's first.
template <int AXES> struct Strides {
    i64 axes[AXES];

    template <class Result = Offset> INLINE Result offset(const Index* at) const {
        Result total = 0;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) total += (Result)at[axis] * (Result)axes[axis];
        return total;
    }
};
