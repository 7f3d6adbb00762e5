// The scatters that need no sorting.
//
// I: the type of an index. RANK: the number of axes.

// A thread goes along the whole of the indexed axis, which the route leaves out.
extern "C" __global__ void __launch_bounds__(256)
scatter_in_order(const Route route, const T* values, const I* index, T* table, BadIndex* report, Combine combine,
                 u64 length, i64 value_step, i64 index_step) {
    Checker checker;
    GRID_LOOP(number, route.count) {
        Index at[RANK];
        route.extents.split((Index)number, at);
        const T* own_values = values + route.elements.offset(at);
        const I* own_index = index + route.index.offset(at);
        for (i64 step = 0; step < (i64)length; step++) {
            const i64 place = checker.place(route.bounds, own_index[step * index_step]);
            if (place < 0) continue;
            const T value = own_values[step * value_step];
            T& target = table[route.in_table(at, place)];
            target = combine == REPLACE ? value : convert<T>(combined(combine, widen(target), widen(value)));
        }
    }
    checker.finish(report);
}

// The host asks for this only of the types that have an atomic addition.
template <class Element> INLINE void add_atomically(Element* target, Element value) {
    if constexpr (sizeof(Element) >= 4) atomicAdd(target, value);
}
INLINE void add_atomically(i64* target, i64 value) { atomicAdd((u64*)target, (u64)value); }

extern "C" __global__ void __launch_bounds__(256)
scatter_atomically(const Route route, const T* values, const I* index, T* table, BadIndex* report) {
    Checker checker;
    GRID_LOOP(number, route.count) {
        Index at[RANK];
        route.extents.split((Index)number, at);
        const T value = values[route.elements.offset(at)];
        const i64 place = checker.place(route.bounds, index[route.index.offset(at)]);
        if (place >= 0) add_atomically(table + route.in_table(at, place), value);
    }
    checker.finish(report);
}

// Leaves the greatest number that names each element of the table in `claims`, which starts as zeros.
extern "C" __global__ void __launch_bounds__(256) claim_places(const Route route, const I* index, Index* claims) {
    Checker checker;
    GRID_LOOP(from_end, route.count) {
        // Going backwards, most claims on a crowded place have already lost, and need no atomic.
        const Index number = (Index)(route.count - 1 - from_end);
        Index at[RANK];
        route.extents.split(number, at);
        const i64 place = checker.place(route.bounds, index[route.index.offset(at)]);
        if (place < 0) continue;
        Index* claim = claims + route.in_table(at, place);
        if (*(volatile Index*)claim < number) atomicMax(claim, number);
    }
}

extern "C" __global__ void __launch_bounds__(256)
scatter_claimed(const Route route, const T* values, const I* index, T* table, BadIndex* report, const Index* claims) {
    Checker checker;
    GRID_LOOP(number, route.count) {
        Index at[RANK];
        route.extents.split((Index)number, at);
        const i64 place = checker.place(route.bounds, index[route.index.offset(at)]);
        if (place < 0) continue;
        const Offset target = route.in_table(at, place);
        if (claims[target] == number) table[target] = values[route.elements.offset(at)];
    }
    checker.finish(report);
}
