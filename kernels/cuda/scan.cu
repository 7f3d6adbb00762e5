// Running totals along the middle axis of a contiguous (outer, length, inner). The same launch gives the same bits.
//
// FOLD: one of the structs below. T: the type of an element. Out: that of a result. Wide: what totals are kept in.
//
// A team of threads goes along each line, and each of them takes ITEMS neighbours at a time. When there are too few
// lines to fill the GPU, they are cut into parts, one for each block along y, whose totals are found first.

#define THREADS 256
#define ITEMS 4

typedef Computed<T>::Type Value;

struct OfNumbers {
    typedef Wide Total;
    static INLINE Total of(Value value) { return value; }
    static INLINE Out result(Total total) { return convert<Out>(total); }
    static INLINE Total from_neighbour(Total total, int distance) {
        return __shfl_xor_sync(WHOLE_WARP, total, distance);
    }
};
struct Sum : OfNumbers {
    // Adding a positive zero would change a negative one.
    static INLINE Total start() { return (Total)-0.0; }
    static INLINE Total merge(Total a, Total b) { return plus(a, b); }
};
struct Prod : OfNumbers {
    static INLINE Total start() { return 1; }
    static INLINE Total merge(Total a, Total b) { return times(a, b); }
};

// A template, since it has no meaning for integers.
template <class Float> struct OfExponentials {
    // The sum of the exponentials is `scaled * exp(largest)`.
    struct Total {
        Wide scaled;
        Float largest;
    };
    static INLINE Total start() { return {0, -infinite<Float>()}; }
    static INLINE Total of(Float value) { return {1, value}; }
    static INLINE Total merge(Total a, Total b) {
        // Equal infinities have no difference.
        const Float ratio = a.largest == b.largest ? 1 : exp(-fabs(a.largest - b.largest));
        if (a.largest > b.largest) return {a.scaled + b.scaled * ratio, a.largest};
        return {b.scaled + a.scaled * ratio, b.largest};
    }
    static INLINE Out result(Total total) { return convert<Out>(total.largest + log1p((Float)(total.scaled - 1))); }
    static INLINE Total from_neighbour(Total total, int distance) {
        return {__shfl_xor_sync(WHOLE_WARP, total.scaled, distance),
                __shfl_xor_sync(WHOLE_WARP, total.largest, distance)};
    }
};
typedef OfExponentials<Value> LogSumExp;

typedef FOLD::Total Total;

struct Plan {
    u64 lines, length, inner, part_length;
    u32 team_bits;
};

struct Prefix {
    Total before, whole;
};

// Scans over the threads whose numbers differ only in the bits of `team`.
INLINE Prefix scan_team(Total own, u32 team) {
    __shared__ Total totals[THREADS];
    Total before = FOLD::start(), whole = own;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (!(team & distance)) continue;
        const Total other = FOLD::from_neighbour(whole, distance);
        if (threadIdx.x & distance) before = FOLD::merge(other, before);
        whole = FOLD::merge(whole, other);
    }
    if (team >= WARP) {
        const u32 warps = team & ~(WARP - 1);
        Total earlier = FOLD::start();
        totals[threadIdx.x] = whole;
        __syncthreads();
        whole = FOLD::start();
#pragma unroll
        for (u32 warp = 0; warp < THREADS; warp += WARP) {
            if (warp & ~warps) continue;
            if (warp == (threadIdx.x & warps)) earlier = whole;
            const Total other = totals[(threadIdx.x & ~warps) | warp];
            whole = FOLD::merge(whole, other);
        }
        __syncthreads();
        before = FOLD::merge(earlier, before);
    }
    return {before, whole};
}

// A thread's place in its block. Neighbouring threads take neighbouring elements, whichever axis those are along.
struct Seat {
    u32 team_size, teams, own_team, teammate, team;
    // The block's part of each line.
    u64 start, end;

    INLINE Seat(const Plan& plan) : team_size(1u << plan.team_bits), teams(THREADS >> plan.team_bits) {
        own_team = plan.inner == 1 ? threadIdx.x >> plan.team_bits : threadIdx.x & (teams - 1);
        teammate = plan.inner == 1 ? threadIdx.x & (team_size - 1) : threadIdx.x / teams;
        team = plan.inner == 1 ? team_size - 1 : THREADS - teams;
        start = blockIdx.y * plan.part_length;
        end = smaller(start + plan.part_length, plan.length);
    }
};

// The part of a line that a block works on. That of a line beyond the last is empty.
struct Stretch {
    u64 origin, step, end;

    INLINE Stretch(const Plan& plan, const Seat& seat, u64 line)
        : step(plan.inner), end(line < plan.lines ? seat.end : 0) {
        origin = step == 1 ? line * plan.length : line / step * plan.length * step + line % step;
    }

    template <class Element> INLINE bool is_pack(const Element* first, u64 position) const {
        return step == 1 && position + ITEMS <= end && (u64)first % alignof(Pack<Element, ITEMS>) == 0;
    }

    INLINE Pack<T, ITEMS> load(const T* input, u64 position) const {
        const T* first = input + origin + position * step;
        if (is_pack(first, position)) return load_pack<ITEMS>(first);
        Pack<T, ITEMS> pack = {};
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            if (position + item < end) pack.lanes[item] = first[item * step];
        }
        return pack;
    }

    INLINE void store(Out* output, u64 position, Pack<Out, ITEMS> pack) const {
        Out* first = output + origin + position * step;
        if (is_pack(first, position)) return store_pack(first, pack);
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            if (position + item < end) first[item * step] = pack.lanes[item];
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) total_parts(const Plan plan, const T* input, Total* totals) {
    const Seat seat(plan);
    for (u64 first = (u64)blockIdx.x * seat.teams; first < plan.lines; first += (u64)gridDim.x * seat.teams) {
        const u64 line = first + seat.own_team;
        const Stretch stretch(plan, seat, line);
        Total total = FOLD::start();
        u64 position = seat.start + seat.teammate * ITEMS;
        for (Pack<T, ITEMS> next = stretch.load(input, position); position < stretch.end;) {
            const Pack<T, ITEMS> pack = next;
            next = stretch.load(input, position + seat.team_size * ITEMS);
#pragma unroll
            for (int item = 0; item < ITEMS; item++) {
                if (position + item < stretch.end) total = FOLD::merge(total, FOLD::of(widen(pack.lanes[item])));
            }
            position += seat.team_size * ITEMS;
        }
        total = scan_team(total, seat.team).whole;
        if (seat.teammate == 0 && line < plan.lines) totals[blockIdx.y * plan.lines + line] = total;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
scan_parts(const Plan plan, const T* input, const Total* totals, Out* output) {
    const Seat seat(plan);
    for (u64 first = (u64)blockIdx.x * seat.teams; first < plan.lines; first += (u64)gridDim.x * seat.teams) {
        const u64 line = first + seat.own_team;
        const Stretch stretch(plan, seat, line);
        Pack<T, ITEMS> next = stretch.load(input, seat.start + seat.teammate * ITEMS);
        Total carried = FOLD::start();
        if (blockIdx.y > 0) {
            for (u32 part = seat.teammate; part < blockIdx.y && line < plan.lines; part += seat.team_size) {
                const Total earlier = totals[part * plan.lines + line];
                carried = FOLD::merge(carried, earlier);
            }
            carried = scan_team(carried, seat.team).whole;
        }
        for (u64 start = seat.start; start < seat.end; start += seat.team_size * ITEMS) {
            const u64 position = start + seat.teammate * ITEMS;
            // What lies beyond the end is zero, and reaches no result.
            Total running[ITEMS];
#pragma unroll
            for (int item = 0; item < ITEMS; item++) {
                const Total one = FOLD::of(widen(next.lanes[item]));
                running[item] = item == 0 ? one : FOLD::merge(running[item == 0 ? 0 : item - 1], one);
            }
            next = stretch.load(input, position + seat.team_size * ITEMS);
            const Prefix prefix = scan_team(running[ITEMS - 1], seat.team);
            const Total before = FOLD::merge(carried, prefix.before);
            Pack<Out, ITEMS> results;
#pragma unroll
            for (int item = 0; item < ITEMS; item++) {
                results.lanes[item] = FOLD::result(FOLD::merge(before, running[item]));
            }
            stretch.store(output, position, results);
            carried = FOLD::merge(carried, prefix.whole);
        }
    }
}
