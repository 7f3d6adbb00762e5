#include "memory.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace {

// Also the gap on each side, so that a small overrun never lands in a neighbour.
constexpr size_t allocation_alignment = 256;
// A test that fills the device should not have to fill the host.
constexpr size_t most_poisoned_bytes = 64 << 20;

// Never destroyed, here and elsewhere: other threads may still call in while the process exits.
auto& allocations = *new std::map<Address, Allocation>;

}  // namespace

void History::split(size_t boundaries, size_t total) {
    unsigned finer = __builtin_ctzll(boundaries | 16);
    std::vector<Cell> split_cells((total >> finer) + 1);
    if (!cells.empty())
        for (size_t i = 0; i < split_cells.size(); i++) split_cells[i] = cells[i >> (shift - finer)];
    cells = std::move(split_cells);
    shift = finer;
    split_mask = (size_t(1) << finer) - 1;
}

void Allocation::mark_written(Address address, size_t bytes) {
    if (bytes == size) fully_written = true;
    if (fully_written || !checked_mode || device == pinned_host || bytes == 0) return;
    auto [first, last] = history.cells_of(address - begin, bytes, size);
    std::fill(first, last, Cell{before_any_launch, never});
}

Allocation* allocate(size_t size, int device) {
    void* block = aligned_alloc(allocation_alignment, round_up(size, allocation_alignment) + 2 * allocation_alignment);
    if (!block) return nullptr;
    memset(block, poison, std::min(size, most_poisoned_bytes) + 2 * allocation_alignment);
    Address begin = Address(block) + allocation_alignment;
    return &(allocations[begin] = Allocation{{begin, size}, device, {}});
}

void release(Address begin) {
    allocations.erase(begin);
    free(reinterpret_cast<void*>(begin - allocation_alignment));
}

Allocation* allocation_holding(Address address, size_t bytes) {
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin()) return nullptr;
    Allocation& candidate = std::prev(after)->second;
    return candidate.holds(address, bytes) ? &candidate : nullptr;
}

const Allocation* allocation_nearest(Address address) {
    auto after = allocations.upper_bound(address);
    const Allocation* above = after == allocations.end() ? nullptr : &after->second;
    if (after == allocations.begin()) return above;
    const Allocation* below = &std::prev(after)->second;
    return above && above->begin - address + below->size < address - below->begin ? above : below;
}
