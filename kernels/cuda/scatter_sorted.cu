// Scatters with the indices of each line sorted, so that those which name one place form a run, in their first order.
//
// RANK: the number of axes of the columns, and of the lines. LANES: how many neighbouring columns a thread takes.
//
// Columns share their indices, and lines do not. The thread at the head of a run folds it, with no atomics. So that a
// long run is not serial, it is folded as a tree. An item of level 0 is a value, and an item of the next level is the
// total of FAN items, as far as they are in the run of the first. It is made only where that run began earlier.

#define FAN_BITS 5
#define FAN (1 << FAN_BITS)
#define REPEATS 4

typedef Pack<Value, LANES> Total;

struct Plan {
    Extents<RANK> columns, lines;
    Strides<RANK> column_values, column_table, line_values, line_table;
    i64 value_step, table_step;
    // `size` is that of the table's axis, and is the key of a bad index.
    u64 length, size, column_count, totals_per_line;

    INLINE Index items(int level) const { return (Index)((length - 1) >> FAN_BITS * level) + 1; }
};

INLINE Total widened(Pack<T, LANES> pack) {
    Total total;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) total.lanes[lane] = widen(pack.lanes[lane]);
    return total;
}

// One column of one line.
struct Strand {
    const Plan& plan;
    const Entry* entries;
    const T* values;
    Total* totals;
    Offset in_table;

    INLINE Strand(const Plan& plan, Index column, Index line, const Entry* all_entries, const T* all_values,
                  Total* all_totals)
        : plan(plan) {
        Index of_column[RANK], of_line[RANK];
        plan.columns.split(column, of_column);
        plan.lines.split(line, of_line);
        entries = all_entries + line * plan.length;
        values = all_values + plan.column_values.offset(of_column) + plan.line_values.offset(of_line);
        totals = all_totals + line * plan.totals_per_line * plan.column_count + column;
        in_table = plan.column_table.offset(of_column) + plan.line_table.offset(of_line);
    }

    INLINE Entry entry(int level, Index item) const { return entries[(u64)item << FAN_BITS * level]; }

    INLINE Pack<T, LANES> value(Entry entry) const {
        return load_pack<LANES>(values + (Offset)entry.position() * (Offset)plan.value_step);
    }

    // The levels from 1 up follow one another.
    INLINE Total* total(int level, Index item) const {
        for (int lower = 1; lower < level; lower++) item += plan.items(lower);
        return totals + item * plan.column_count;
    }

    INLINE Total load(int level, Index item, Entry entry) const {
        if (level == 0) return widened(value(entry));
        return load_pack<LANES>(total(level, item)->lanes);
    }

    // Folds the items from `first` on that have this key, as far as the end of their group of FAN.
    INLINE void fold(Combine combine, int level, Index first, Key key, Total& running) const {
        const Index end = smaller<Index>((first | (FAN - 1)) + 1, plan.items(level));
        for (Index item = first; item < end; item += REPEATS) {
            Entry found[REPEATS];
            Total loaded[REPEATS];
#pragma unroll
            for (int repeat = 0; repeat < REPEATS; repeat++) {
                found[repeat] = padding();
                if (item + repeat < end) found[repeat] = entry(level, item + repeat);
            }
#pragma unroll
            for (int repeat = 0; repeat < REPEATS; repeat++) {
                if (found[repeat].key() == key) loaded[repeat] = load(level, item + repeat, found[repeat]);
            }
#pragma unroll
            for (int repeat = 0; repeat < REPEATS; repeat++) {
                if (found[repeat].key() != key) return;
#pragma unroll
                for (int lane = 0; lane < LANES; lane++) {
                    running.lanes[lane] = combined(combine, running.lanes[lane], loaded[repeat].lanes[lane]);
                }
            }
        }
    }
};

// Makes the items of one level from those below. `work` is the columns, the items and the lines.
extern "C" __global__ void __launch_bounds__(256)
total_runs(const Plan plan, const Extents<3> work, u64 count, Combine combine, const Entry* entries, const T* values,
           Total* totals, u32 level) {
    GRID_LOOP(number, count) {
        Index at[3];
        work.split((Index)number, at);
        const Strand strand(plan, at[0], at[2], entries, values, totals);
        const Index item = at[1];
        const Entry first = strand.entry(level, item);
        if (item == 0 || first.key() == plan.size) continue;
        if (strand.entry(0, (item << FAN_BITS * level) - 1).key() != first.key()) continue;
        Total running = strand.load(level - 1, item * FAN, first);
        strand.fold(combine, level - 1, item * FAN + 1, first.key(), running);
        store_pack(strand.total(level, item)->lanes, running);
    }
}

extern "C" __global__ void __launch_bounds__(256)
scatter_runs(const Plan plan, const Extents<3> work, u64 count, Combine combine, const Entry* entries, const T* values,
             Total* totals, T* table) {
    GRID_LOOP(number, count) {
        Index at[3];
        work.split((Index)number, at);
        const Strand strand(plan, at[0], at[2], entries, values, totals);
        Index item = at[1];
        const Entry own = strand.entry(0, item);
        // The last of a run replaces, and the first of it folds.
        const Index rival = combine == REPLACE ? item + 1 : item - 1;
        if (rival < (Index)plan.length && strand.entry(0, rival).key() == own.key()) continue;
        if (own.key() == plan.size) continue;
        T* target = table + strand.in_table + (Offset)own.key() * (Offset)plan.table_step;
        if (combine == REPLACE) {
            store_pack(target, strand.value(own));
            continue;
        }
        Total running = widened(load_pack<LANES>(target));
        int level = 0;
        do {
            strand.fold(combine, level, item, own.key(), running);
            item = item / FAN + 1;
            level++;
        } while (item < plan.items(level) && strand.entry(level, item).key() == own.key());
        Pack<T, LANES> result;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) result.lanes[lane] = convert<T>(running.lanes[lane]);
        store_pack(target, result);
    }
}
