// Device and pinned allocations, each with a record of who last touched its bytes.
#pragma once

#include <vector>

#include "common.h"

// When and by which thread an access was made: see checker.cpp. Later accesses have larger stamps.
using Stamp = uint64_t;
constexpr Stamp never = 0, before_any_launch = 1;

struct Cell {
    Stamp write = never, read = never;
};

// One cell for each 2^shift bytes. Cells are as wide as the narrowest access so far.
class History {
public:
    // The cells of `bytes` bytes at `offset`, in memory of `total` bytes.
    std::pair<Cell*, Cell*> cells_of(size_t offset, size_t bytes, size_t total) {
        if ((offset | bytes) & split_mask) [[unlikely]]
            split(offset | bytes, total);
        Cell* first = cells.data() + (offset >> shift);
        return {first, first + (bytes >> shift)};
    }

private:
    void split(size_t boundaries, size_t total);

    std::vector<Cell> cells;
    unsigned shift = 0;
    size_t split_mask = ~size_t(0);
};

constexpr int pinned_host = -1;

struct Allocation : Range {
    int device;  // or pinned_host
    History history;
    bool fully_written = false;

    // Notes a write by a copy, a fill or cuBLAS.
    void mark_written(Address address, size_t bytes);
};

// Returns null if the host is out of memory.
Allocation* allocate(size_t size, int device);
void release(Address begin);
// The allocation that holds all of these bytes, or null.
Allocation* allocation_holding(Address address, size_t bytes);
// The allocation that begins or ends closest to the address, or null.
const Allocation* allocation_nearest(Address address);
