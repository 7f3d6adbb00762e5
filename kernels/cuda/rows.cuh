// Work on the rows of the last axis. The threads along x are a team that shares a row, and a block has a team for
// each y. A team is a power of two up to a warp, or else whole warps.
//
// STORED: a precision. LANES: how many elements move together. PACKS: how many such packs a thread holds at once.
// WHOLE: whether a team holds all its row at once. If not, each pass reads the row again, a stretch at a time.
// RAGGED: whether a row may start or end between packs. Those edges take one more slot, with an element a thread.
// THREADS: the most that a block has. WIDE_INDEX: whether there are 2^31 rows or more.

typedef STORED T;
typedef Computed<T>::Type Real;

#define OUTER_AXES 4
#define SLOTS (PACKS + RAGGED)

// The quick form's error is far below what half precision keeps.
INLINE f32 exponential(f32 power) { return sizeof(T) == 2 ? __expf(power) : expf(power); }
INLINE f64 exponential(f64 power) { return exp(power); }

struct Rows {
    Extents<OUTER_AXES> extents;
    u64 count, width;
};

// An operand whose rows are each contiguous.
struct RowsOf {
    const T* first;
    Strides<OUTER_AXES> strides;
};

// One of the elements that a thread holds.
struct Place {
    int slot, lane;
};

struct Values {
    Real slots[SLOTS][LANES];

    INLINE Real& operator[](Place at) { return slots[at.slot][at.lane]; }
    INLINE Real operator[](Place at) const { return slots[at.slot][at.lane]; }
};

template <class Visit> INLINE void each_lane(int slot, Visit visit) {
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        if (slot < PACKS || lane == 0) visit(Place{slot, lane});
    }
}

template <class Visit> INLINE void each_place(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) each_lane(slot, visit);
}

// A thread's share of a part of a row. A slot with nothing of its own repeats other elements of the row, so that no
// load stands behind a branch and all are in flight together.
struct Stretch {
    u32 columns[SLOTS];
    bool owns[SLOTS];

    INLINE u32 column(Place at) const { return columns[at.slot] + at.lane; }

    template <class Stored> INLINE Values load(const Stored* row) const {
        Values values;
#pragma unroll
        for (int slot = 0; slot < PACKS; slot++) {
            const Pack<Stored, LANES> pack = load_pack<LANES>(row + columns[slot]);
            each_lane(slot, [&](Place at) { values[at] = widen(pack.lanes[at.lane]); });
        }
        if (RAGGED) values.slots[SLOTS - 1][0] = widen(row[columns[SLOTS - 1]]);
        return values;
    }

    // A vector has an element for each column, and starts a pack even where the row does not.
    template <class Stored> INLINE Values load_vector(const Stored* vector) const {
#if RAGGED
        Values values;
        each_place([&](Place at) { values[at] = widen((vector + columns[at.slot])[at.lane]); });
        return values;
#else
        return load(vector);
#endif
    }

    template <class Give> INLINE void store_vector(Real* vector, Give give) const {
#if RAGGED
        each_place([&](Place at) {
            if (owns[at.slot]) vector[column(at)] = give(at);
        });
#else
        store(vector, give);
#endif
    }

    template <class Stored, class Give> INLINE void store(Stored* row, Give give) const {
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            Pack<Stored, LANES> pack;
            each_lane(slot, [&](Place at) { pack.lanes[at.lane] = convert<Stored>(give(at)); });
            if (owns[slot] && slot < PACKS) store_pack(row + columns[slot], pack);
            if (owns[slot] && slot == PACKS) row[columns[slot]] = pack.lanes[0];
        }
    }

    template <class Give> INLINE Real sum(Give give) const {
        Real total = 0;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            Real of_slot = -(Real)0;
            each_lane(slot, [&](Place at) { of_slot += give(at); });
            total += owns[slot] ? of_slot : 0;
        }
        return total;
    }
};

// A team past the last row reads that row again and owns none of it, since its threads must still meet the others.
struct Row {
    u64 number;
    bool exists;
    u32 width;
    // The elements before the first whole pack, and how many whole packs there are.
    u32 head, packs;

    INLINE Row(const Rows& rows, u64 wanted) {
        exists = wanted < rows.count;
        number = exists ? wanted : rows.count - 1;
        width = (u32)rows.width;
        // The host has seen to it that each operand's row starts as far into a pack as a contiguous one's would.
        head = RAGGED ? (0 - (u32)number * width) % LANES : 0;
        packs = (width - head) / LANES;
    }

    INLINE const T* of(const RowsOf& operand, const Rows& rows) const {
        if (rows.extents.axes[0].size == rows.count) return operand.first + (i64)number * operand.strides.axes[0];
        Index at[OUTER_AXES];
        rows.extents.split((Index)number, at);
        return operand.first + operand.strides.offset<i64>(at);
    }

    template <class Stored> INLINE Stored* of(Stored* contiguous) const { return contiguous + number * width; }

    INLINE bool is_led() const { return exists && threadIdx.x == 0; }

    INLINE Stretch stretch(u32 first_pack) const {
        Stretch stretch;
#pragma unroll
        for (int slot = 0; slot < PACKS; slot++) {
            const u32 pack = first_pack + slot * blockDim.x + threadIdx.x;
            stretch.owns[slot] = exists && pack < packs;
            stretch.columns[slot] = head + (pack < packs ? pack : packs - 1) * LANES;
        }
        if (RAGGED) {
            const u32 column = threadIdx.x < head ? threadIdx.x : threadIdx.x + packs * LANES;
            stretch.owns[SLOTS - 1] = exists && first_pack == 0 && column < width;
            stretch.columns[SLOTS - 1] = stretch.owns[SLOTS - 1] ? column : stretch.columns[0];
        }
        return stretch;
    }

    template <class Visit> INLINE void forwards(Visit visit) const {
#if WHOLE
        visit(stretch(0));
#else
        for (u32 first = 0; first < packs; first += blockDim.x * PACKS) visit(stretch(first));
#endif
    }

    // After a pass forwards, this starts with what the cache is likeliest to hold.
    template <class Visit> INLINE void backwards(Visit visit) const {
#if WHOLE
        visit(stretch(0));
#else
        const u32 step = blockDim.x * PACKS;
        for (u32 left = (packs + step - 1) / step; left > 0; left--) visit(stretch((left - 1) * step));
#endif
    }
};

template <class Visit> INLINE void each_row(const Rows& rows, Visit visit) {
    for (u64 first = (u64)blockIdx.x * blockDim.y; first < rows.count; first += (u64)gridDim.x * blockDim.y) {
        visit(Row(rows, first + threadIdx.y));
    }
}

// A row of an operand, which is read once if it can be held.
struct Input {
    const T* start;
    Values held;

    INLINE Input(const T* start, const Row& row) : start(start) {
        if (WHOLE) held = row.stretch(0).load(start);
    }

    INLINE Values in(const Stretch& stretch) const { return WHOLE ? held : stretch.load(start); }
};

// Merges each of the values across a team, and gives all its threads the results. The whole block must call it.
template <int COUNT, class Merge> INLINE void merge_team(Real (&values)[COUNT], Merge merge) {
    __shared__ Real of_warp[THREADS / WARP][COUNT];
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        if (distance >= blockDim.x) break;
#pragma unroll
        for (int i = 0; i < COUNT; i++) values[i] = merge(values[i], __shfl_xor_sync(WHOLE_WARP, values[i], distance));
    }
    if (blockDim.x <= WARP) return;
    const u32 warps = blockDim.x / WARP, first = threadIdx.y * warps;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (threadIdx.x % WARP == 0) of_warp[first + threadIdx.x / WARP][i] = values[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < COUNT; i++) values[i] = of_warp[first][i];
#pragma unroll 1
    for (u32 warp = 1; warp < warps; warp++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) values[i] = merge(values[i], of_warp[first + warp][i]);
    }
    __syncthreads();
}

template <class Merge> INLINE Real merged_in_team(Real value, Merge merge) {
    Real values[] = {value};
    merge_team(values, merge);
    return values[0];
}
