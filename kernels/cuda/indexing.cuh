// Positions that come from a tensor, and so may be out of range.

// The indices from `least` to just below `size` are in range. A negative one counts from the end.
struct Bounds {
    i64 least, size;
};

// Checks a thread's indices, and keeps the first bad one so that it is reported once.
struct Checker {
    bool has_failed = false;
    i64 bad = 0;

    // The place that an index names, or -1.
    INLINE i64 place(const Bounds& bounds, i64 index) {
        if (index >= bounds.least && index < bounds.size) return index < 0 ? index + bounds.size : index;
        if (!has_failed) bad = index;
        has_failed = true;
        return -1;
    }

    INLINE void finish(BadIndex* report) const {
        if (has_failed) report->report(bad);
    }
};

// A walk over the elements that are gathered or scattered. `table` has no stride along the indexed axis.
struct Route {
    Extents<RANK> extents;
    Strides<RANK> elements, index, table;
    u64 count;
    i64 table_step;
    Bounds bounds;

    INLINE Offset in_table(const Index* at, i64 place) const {
        return table.offset(at) + (Offset)place * (Offset)table_step;
    }
};
