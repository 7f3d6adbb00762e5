// Reduces the printed program's one result. No atomics are used, so the same launch gives the same bits.
//
// FOLD: one of the structs below. VALUE: the result's type. RUNNING: what totals are kept in.
// KEPT_RANK: how many of the axes are kept. REPEATS: how many loads a thread has in flight.
// ALONG_LANES: whether the reduced axes come first, and so hold the lanes, or the kept ones do.
//
// The outputs that one thread works on, one or LANES of them, are a group.

typedef VALUE Value;
typedef RUNNING Running;

template <class T> INLINE T least_of() { return -infinite<T>(); }
template <> INLINE i64 least_of<i64>() { return LEAST_I64; }
template <> INLINE bool least_of<bool>() { return false; }
template <class T> INLINE T greatest_of() { return infinite<T>(); }
template <> INLINE i64 greatest_of<i64>() { return GREATEST_I64; }
template <> INLINE bool greatest_of<bool>() { return true; }

template <class T> struct Total {
    T value;
    Index position;
};

struct OfValues {
    static constexpr bool HAS_POSITIONS = false;
    template <class T> static INLINE T result(Total<T> total) { return total.value; }
};
struct Sum : OfValues {
    template <class T> static INLINE Total<T> start() { return {0, 0}; }
    template <class T> static INLINE Total<T> merge(Total<T> a, Total<T> b) { return {plus(a.value, b.value), 0}; }
};
struct Prod : OfValues {
    template <class T> static INLINE Total<T> start() { return {1, 0}; }
    template <class T> static INLINE Total<T> merge(Total<T> a, Total<T> b) { return {times(a.value, b.value), 0}; }
};
struct Max : OfValues {
    template <class T> static INLINE Total<T> start() { return {least_of<T>(), 0}; }
    template <class T> static INLINE Total<T> merge(Total<T> a, Total<T> b) { return {larger(a.value, b.value), 0}; }
};
struct Min : OfValues {
    template <class T> static INLINE Total<T> start() { return {greatest_of<T>(), 0}; }
    template <class T> static INLINE Total<T> merge(Total<T> a, Total<T> b) { return {smaller(a.value, b.value), 0}; }
};

// NaN beats every number, and the earlier position wins a tie.
template <bool LARGEST> struct FirstExtreme {
    static constexpr bool HAS_POSITIONS = true;
    template <class T> static INLINE Total<T> start() {
        return {LARGEST ? least_of<T>() : greatest_of<T>(), ~(Index)0};
    }
    template <class T> static INLINE bool beats(T a, T b) { return b == b && (a != a || (LARGEST ? a > b : a < b)); }
    template <class T> static INLINE Total<T> merge(Total<T> a, Total<T> b) {
        return beats(a.value, b.value) || (a.position < b.position && !beats(b.value, a.value)) ? a : b;
    }
    template <class T> static INLINE i64 result(Total<T> total) { return (i64)total.position; }
};
typedef FirstExtreme<true> ArgMax;
typedef FirstExtreme<false> ArgMin;

#define REDUCED_RANK (RANK - KEPT_RANK)
#define GROUP (ALONG_LANES ? 1 : LANES)
#define FIRST_KEPT (ALONG_LANES ? REDUCED_RANK : 0)
#define FIRST_REDUCED (ALONG_LANES ? 0 : KEPT_RANK)

// Axis 0 is counted in steps of LANES, except by `inner_size`.
struct Plan {
    Extents<KEPT_RANK> kept;
    Extents<REDUCED_RANK> reduced;
    u64 groups, steps, inner_size;
};

// A total in memory, whose size the host knows.
struct Partial {
    alignas(8) Running value;
    u64 position;
};

template <class T> INLINE T from_neighbour(T value, int distance) {
    return __shfl_xor_sync(WHOLE_WARP, value, distance);
}
INLINE bool from_neighbour(bool value, int distance) { return from_neighbour((int)value, distance); }

INLINE Total<Running> merge_neighbour(Total<Running> total, int distance) {
    const Index position = FOLD::HAS_POSITIONS ? from_neighbour(total.position, distance) : 0;
    return FOLD::merge(total, {from_neighbour(total.value, distance), position});
}

// Merges the totals of the threads whose numbers differ only in the bits of `team`. The first of them gets the result.
INLINE Total<Running> merge_team(Total<Running> total, u32 team) {
    __shared__ Running values[THREADS];
    __shared__ Index positions[THREADS];
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (team & distance) total = merge_neighbour(total, distance);
    }
    if (team >= WARP) {
        values[threadIdx.x] = total.value;
        if (FOLD::HAS_POSITIONS) positions[threadIdx.x] = total.position;
        __syncthreads();
        for (u32 other = WARP; other < THREADS && (threadIdx.x & team) == 0; other += WARP) {
            const u32 thread = threadIdx.x + other;
            if (other & ~team) continue;
            total = FOLD::merge(total, {values[thread], FOLD::HAS_POSITIONS ? positions[thread] : 0});
        }
        __syncthreads();
    }
    return total;
}

INLINE Position position_of(const Plan& plan, Index group, Index step) {
    Position position;
    plan.kept.split(group, position.at + FIRST_KEPT);
    plan.reduced.split(step, position.at + FIRST_REDUCED);
    position.spread((Index)plan.inner_size);
    return position;
}

template <class T>
INLINE void write(const Strided<T>& output, const Plan& plan, Index group, int member, Total<Running> total) {
    const Position position = position_of(plan, group, 0);
    if (ALONG_LANES || member < position.lanes) {
        output.address(position)[member * (Offset)output.strides.axes[0]] = convert<T>(FOLD::result(total));
    }
}

// Adds the steps `first`, `first + stride` and so on to a group's totals. A few at a time are merged as Value, which
// keeps the work in Running's precision small.
INLINE void accumulate(
    const Operands& operands, const Plan& plan, Index group, Index first, Index stride, Total<Running>* totals
) {
    for (Index start = first; start < (Index)plan.steps; start += stride * REPEATS) {
        Inputs inputs[REPEATS];
        int lanes[REPEATS];
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const Index step = start + repeat * stride;
            const Position position = position_of(plan, group, step < (Index)plan.steps ? step : start);
            inputs[repeat] = load(operands, position);
            lanes[repeat] = step < (Index)plan.steps ? position.lanes : 0;
        }
        Total<Value> recent[GROUP];
#pragma unroll
        for (int member = 0; member < GROUP; member++) recent[member] = FOLD::start<Value>();
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const Lanes<Value> values = compute(inputs[repeat]).y0;
            const Index step = start + repeat * stride;
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const Total<Value> one = {values.lanes[lane], ALONG_LANES ? step * LANES + lane : step};
                if (lane < lanes[repeat]) recent[lane % GROUP] = FOLD::merge(recent[lane % GROUP], one);
            }
        }
#pragma unroll
        for (int member = 0; member < GROUP; member++) {
            totals[member] = FOLD::merge(totals[member], {recent[member].value, recent[member].position});
        }
    }
}

// A team of 2^team_bits threads shares each group. With more than one block along y, each of those takes a part of the
// steps and leaves its totals in `partials`.
extern "C" __global__ void __launch_bounds__(THREADS)
reduce_groups(const Operands operands, const Plan plan, u32 team_bits, Partial* partials) {
    // Neighbouring threads take neighbouring steps of axis 0, whichever kind of axis that is.
    const u32 team_size = 1u << team_bits, teams = THREADS >> team_bits;
    const u32 own_team = ALONG_LANES ? threadIdx.x >> team_bits : threadIdx.x & (teams - 1);
    const u32 teammate = ALONG_LANES ? threadIdx.x & (team_size - 1) : threadIdx.x / teams;
    const u32 team = ALONG_LANES ? team_size - 1 : THREADS - teams;

    for (Index first = (Index)blockIdx.x * teams; first < (Index)plan.groups; first += gridDim.x * teams) {
        const Index group = first + own_team;
        Total<Running> totals[GROUP];
#pragma unroll
        for (int member = 0; member < GROUP; member++) totals[member] = FOLD::start<Running>();
        if (group < (Index)plan.groups) {
            accumulate(operands, plan, group, blockIdx.y * team_size + teammate, gridDim.y * team_size, totals);
        }
#pragma unroll
        for (int member = 0; member < GROUP; member++) {
            const Total<Running> total = merge_team(totals[member], team);
            if (teammate != 0 || group >= (Index)plan.groups) continue;
            if (gridDim.y == 1) {
                write(operands.y0, plan, group, member, total);
            } else {
                Partial& partial = partials[((u64)group * GROUP + member) * gridDim.y + blockIdx.y];
                partial.value = total.value;
                partial.position = total.position;
            }
        }
    }
}

// One warp merges the parts of each output.
extern "C" __global__ void __launch_bounds__(THREADS)
reduce_partials(const Operands operands, const Plan plan, u32 parts, const Partial* partials) {
    GRID_LOOP(thread, plan.groups * GROUP * WARP) {
        const u64 output = thread / WARP;
        Total<Running> total = FOLD::start<Running>();
        for (u32 part = threadIdx.x % WARP; part < parts; part += WARP) {
            const Partial& partial = partials[output * parts + part];
            total = FOLD::merge(total, {partial.value, (Index)partial.position});
        }
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) total = merge_neighbour(total, distance);
        if (threadIdx.x % WARP == 0) write(operands.y0, plan, (Index)(output / GROUP), (int)(output % GROUP), total);
    }
}
