// A merge sort of lines. A block sorts a tile in shared memory, and longer lines are then merged two runs at a time.
//
// T: the type of an element. RANK: the number of axes that the lines lie along.
// OF_INDICES: whether the elements are indices, whose keys are the places that they name.
//
// Each thread makes ITEMS neighbouring entries of a merge, and finds by bisection where they start in the two runs
// (Green, McColl and Bader, "GPU Merge Path", 2012). Only the first `kept` entries of any run are made.

#define ITEMS 8
#define MOST_THREADS (WIDE_ENTRY ? 256 : 512)

// A gap after each thread's entries spreads them over the banks.
struct Tile {
    Entry entries[MOST_THREADS * (ITEMS + 1)];

    INLINE Entry& operator[](u32 slot) { return entries[slot + slot / ITEMS]; }

    INLINE Entry before(u32 end, u32 slot) {
        Entry entry = padding();
        if (slot < end) entry = (*this)[slot];
        return entry;
    }

    INLINE void put(const Entry* own) {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) (*this)[threadIdx.x * ITEMS + item] = own[item];
    }

    // The entries from `skipped` on of the merge of the runs that start at `a` and at `b`.
    INLINE void merge(u32 a, u32 a_length, u32 b, u32 b_length, u32 skipped, Entry* own) {
        const u32 a_end = a + a_length, b_end = b + b_length;
        u32 low = skipped > b_length ? skipped - b_length : 0, high = smaller(skipped, a_length);
        while (low < high) {
            const u32 middle = (low + high) / 2;
            const Entry of_a = (*this)[a + middle], of_b = (*this)[b + skipped - 1 - middle];
            if (of_b.precedes(of_a)) high = middle;
            else low = middle + 1;
        }
        a += low;
        b += skipped - low;
        Entry of_a = before(a_end, a), of_b = before(b_end, b);
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const bool takes_b = of_b.precedes(of_a);
            own[item] = takes_b ? of_b : of_a;
            const Entry next = before(takes_b ? b_end : a_end, takes_b ? ++b : ++a);
            if (takes_b) of_b = next;
            else of_a = next;
        }
    }
};

// Lines of `length` entries or, if that pointer is null, of positions with `inner` lines side by side.
struct Target {
    Entry* entries;
    i64* positions;
    u64 length, inner;

    INLINE void write(u64 line, u64 slot, Entry entry) const {
        if (entries) entries[line * length + slot] = entry;
        else if (inner == 1) positions[line * length + slot] = (i64)entry.position();
        else positions[(line / inner * length + slot) * inner + line % inner] = (i64)entry.position();
    }
};

// Lines are cut into `pieces` of 2^span_bits slots. A tile holds one piece of a line, or several whole lines.
// In the target, the sorted pieces of a line start `pitch` apart.
struct Cut {
    u64 lines, length, kept, tiles, pieces, pitch;
    u32 span_bits;
};

// Batcher's odd-even merge network.
INLINE void sort_own(Entry* own) {
#pragma unroll
    for (int width = 1; width < ITEMS; width *= 2) {
#pragma unroll
        for (int gap = ITEMS / 2; gap > 0; gap /= 2) {
#pragma unroll
            for (int low = 0; low < ITEMS - gap; low++) {
                const bool leads = gap == width ? (low & gap) == 0 : gap < width && (low & gap) != 0;
                if (!leads || low / (2 * width) != (low + gap) / (2 * width)) continue;
                const Entry first = own[low], second = own[low + gap];
                const bool swaps = second.precedes(first);
                own[low] = swaps ? second : first;
                own[low + gap] = swaps ? first : second;
            }
        }
    }
}

template <class Source> INLINE void sort_pieces(Tile& tile, const Cut& cut, const Target& target, Source source) {
    const u32 span = 1u << cut.span_bits, first_own = threadIdx.x * ITEMS;
    const u32 kept = (u32)smaller<u64>((cut.kept + ITEMS - 1) / ITEMS * ITEMS, span);
    for (u64 number = blockIdx.x; number < cut.tiles; number += gridDim.x) {
        const u64 piece = number % cut.pieces, first_line = number / cut.pieces * (blockDim.x * ITEMS >> cut.span_bits);
        Entry own[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const u32 slot = threadIdx.x + item * blockDim.x;
            const u64 line = first_line + (slot >> cut.span_bits), position = piece * span + (slot & (span - 1));
            own[item] = padding();
            if (line < cut.lines && position < cut.length) own[item] = source(line, position);
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) tile[threadIdx.x + item * blockDim.x] = own[item];
        __syncthreads();
#pragma unroll
        for (int item = 0; item < ITEMS; item++) own[item] = tile[first_own + item];
        sort_own(own);
        tile.put(own);
        __syncthreads();
        for (u32 width = ITEMS; width < span; width *= 2) {
            const u32 skipped = first_own & (2 * width - 1), start = first_own - skipped, length = smaller(width, kept);
            if (skipped < kept) tile.merge(start, length, start + width, length, skipped, own);
            __syncthreads();
            if (skipped < kept) tile.put(own);
            __syncthreads();
        }
        for (u32 slot = threadIdx.x; slot < blockDim.x * ITEMS; slot += blockDim.x) {
            const u32 rank = slot & (span - 1);
            const u64 line = first_line + (slot >> cut.span_bits), place = piece * cut.pitch + rank;
            if (line < cut.lines && rank < cut.kept && place < target.length) target.write(line, place, tile[slot]);
        }
        __syncthreads();
    }
}

struct Lines {
    Extents<RANK> extents;
    Strides<RANK> strides;
    i64 step;

    INLINE Offset offset(u64 line, u64 position) const {
        Index at[RANK];
        extents.split((Index)line, at);
        return strides.offset(at) + (Offset)position * (Offset)step;
    }
};

#if OF_INDICES

// A bad index gets the axis's size as its key.
extern "C" __global__ void __launch_bounds__(MOST_THREADS)
sort_elements(const Cut cut, const Target target, const Lines lines, const T* input, const Bounds bounds,
              BadIndex* report) {
    __shared__ Tile tile;
    Checker checker;
    sort_pieces(tile, cut, target, [&](u64 line, u64 position) {
        const i64 place = checker.place(bounds, input[lines.offset(line, position)]);
        return Entry::of((Key)(place < 0 ? bounds.size : place), position);
    });
    checker.finish(report);
}

#else

// Unsigned numbers that order as the values do, with NaN last and the two zeros equal.
template <class Bits, class Float> INLINE Bits float_key(Float value, Bits bits) {
    const Bits sign = ~(~(Bits)0 >> 1);
    return value != value ? ~(Bits)0 : value == 0 ? sign : bits & sign ? ~bits : bits | sign;
}
INLINE u32 key_of(f32 value) { return float_key(value, __float_as_uint(value)); }
INLINE u64 key_of(f64 value) { return float_key(value, (u64)__double_as_longlong(value)); }
INLINE u32 key_of(f16 value) { return key_of(widen(value)); }
INLINE u32 key_of(bf16 value) { return key_of(widen(value)); }
INLINE u64 key_of(i64 value) { return (u64)value ^ 1ull << 63; }
INLINE u32 key_of(i32 value) { return (u32)value ^ 1u << 31; }
INLINE u32 key_of(u32 value) { return value; }
INLINE u32 key_of(u8 value) { return value; }

extern "C" __global__ void __launch_bounds__(MOST_THREADS)
sort_elements(const Cut cut, const Target target, const Lines lines, const T* input, u32 descending) {
    __shared__ Tile tile;
    sort_pieces(tile, cut, target, [&](u64 line, u64 position) {
        const Key key = key_of(input[lines.offset(line, position)]);
        return Entry::of(descending ? ~key : key, position);
    });
}

// Sorts the leaders of the pieces that an earlier launch sorted.
extern "C" __global__ void __launch_bounds__(MOST_THREADS)
sort_entries(const Cut cut, const Target target, const Entry* entries) {
    __shared__ Tile tile;
    sort_pieces(tile, cut, target, [&](u64 line, u64 position) { return entries[line * cut.length + position]; });
}

#endif

// How many of the first `count` entries of a merge come from `a`. A whole warp searches, to wait for fewer loads.
INLINE u64 share_of_first(const Entry* a, u64 a_length, const Entry* b, u64 b_length, u64 count) {
    u64 low = count > b_length ? count - b_length : 0, high = smaller(count, a_length);
    while (low < high) {
        const u64 step = (high - low + WARP - 1) / WARP, probe = low + (threadIdx.x % WARP + 1) * step - 1;
        bool is_taken = false;
        if (probe < high) {
            const Entry of_a = a[probe], of_b = b[count - 1 - probe];
            is_taken = !of_b.precedes(of_a);
        }
        low += __popc(__ballot_sync(WHOLE_WARP, is_taken)) * step;
        high = smaller(high, low + step - 1);
    }
    return low;
}

// Merges neighbouring runs that start `width` apart, a power of two. A block has at least two warps.
extern "C" __global__ void __launch_bounds__(MOST_THREADS)
merge_runs(const Target target, const Entry* entries, u64 lines, u64 length, u64 kept, u64 width) {
    __shared__ Tile tile;
    __shared__ u64 shares[2];
    const u32 tile_size = blockDim.x * ITEMS;
    const u64 tiles_per_line = (length + tile_size - 1) / tile_size;
    for (u64 number = blockIdx.x; number < lines * tiles_per_line; number += gridDim.x) {
        const u64 line = number / tiles_per_line, start = number % tiles_per_line * tile_size;
        const u64 skipped = start & (2 * width - 1), rest = length - (start - skipped), most = smaller(width, kept);
        const u64 a_length = smaller(rest, most), b_length = rest > width ? smaller(rest - width, most) : 0;
        const u64 end = smaller(smaller(a_length + b_length, kept), skipped + tile_size);
        if (skipped >= end) continue;

        const Entry *a = entries + line * length + (start - skipped), *b = a + width;
        if (threadIdx.x < 2 * WARP) {
            const u64 share = share_of_first(a, a_length, b, b_length, threadIdx.x < WARP ? skipped : end);
            if (threadIdx.x % WARP == 0) shares[threadIdx.x / WARP] = share;
        }
        __syncthreads();
        const u32 count = (u32)(end - skipped), from_a = (u32)(shares[1] - shares[0]);
        a += shares[0];
        b += skipped - shares[0];
        Entry own[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const u32 slot = threadIdx.x + item * blockDim.x;
            own[item] = padding();
            if (slot < count) own[item] = *(slot < from_a ? a + slot : b + (slot - from_a));
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) tile[threadIdx.x + item * blockDim.x] = own[item];
        __syncthreads();
        if (threadIdx.x * ITEMS < count) tile.merge(0, from_a, from_a, count - from_a, threadIdx.x * ITEMS, own);
        __syncthreads();
        tile.put(own);
        __syncthreads();
        for (u32 slot = threadIdx.x; slot < count; slot += blockDim.x) target.write(line, start + slot, tile[slot]);
        __syncthreads();
    }
}
