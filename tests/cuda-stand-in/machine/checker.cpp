// With -fsanitize=thread, g++ calls a hook before each load and store. This file supplies the hooks in place of
// ThreadSanitizer's own library.
#include "checker.h"

#include <algorithm>
#include <cstdio>

#include "fiber.h"
#include "memory.h"

namespace checker {
namespace {

// A stamp is a phase, two flags and a thread. Every block, barrier and __syncwarp begins a new phase.
constexpr Stamp thread_bits = max_block_threads - 1;
constexpr Stamp several_lanes = max_block_threads, several_warps = 2 * several_lanes, phase_step = 4 * several_lanes;

Stamp phase = phase_step;
Stamp launch_phase, block_phase, barrier_phase, warp_phases[max_block_threads / warp_size];
bool block_has_fenced;

// Atomics count as reads: they may meet each other and the plain read that starts a compare-and-swap loop.
enum class Access { read, write, atomic, volatile_read, volatile_write };

const char* name_of(Access access) {
    if (access == Access::atomic) return "atomic";
    return access == Access::read || access == Access::volatile_read ? "read" : "write";
}

// Memory that the running kernel is known to be allowed to touch.
struct Region : Range {
    History* history;  // null for pinned memory, where any thread may raise the same flag
    bool shared, fully_written;
};

int device;
Range constants;
History static_shared_history, dynamic_shared_history;
std::vector<Region> regions;

[[noreturn]] void report_out_of_bounds(Address address, size_t bytes, Access access) {
    constexpr size_t nearby = 1 << 16;
    auto report_if_near = [&](const Range& range, const char* what) {
        if (address - range.begin + nearby < range.size + 2 * nearby)
            fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds %s of %zu bytes at offset %td of %s of %zu bytes",
                  name_of(access), bytes, ptrdiff_t(address - range.begin), what, range.size);
    };
    if (const Allocation* nearest = allocation_nearest(address)) report_if_near(*nearest, "an allocation");
    report_if_near(regions[0], "static shared memory");
    report_if_near(regions[1], "dynamic shared memory");
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds %s of %zu bytes at %#zx, in no live allocation", name_of(access),
          bytes, address);
}

__attribute__((noinline)) const Region* admit_region(Address address, size_t bytes, Access access) {
    if (constants.holds(address, bytes)) return nullptr;
    Allocation* allocation = allocation_holding(address, bytes);
    if (!allocation) report_out_of_bounds(address, bytes, access);
    bool pinned = allocation->device == pinned_host;
    if (!pinned && allocation->device != device)
        fault(CUDA_ERROR_ILLEGAL_ADDRESS, "%s of device %d's memory from device %d", name_of(access),
              allocation->device, device);
    regions.push_back({*allocation, pinned ? nullptr : &allocation->history, false, allocation->fully_written});
    return &regions.back();
}

// Whether the stamped access surely comes before what the running thread does now.
inline bool is_ordered(Stamp stamp, bool shared) {
    if (stamp < barrier_phase) return stamp < launch_phase || stamp >= block_phase || shared;
    if (stamp % phase_step == running_thread) return true;
    unsigned warp = running_thread / warp_size;
    return !(stamp & several_warps) && (stamp & thread_bits) / warp_size == warp && stamp < warp_phases[warp];
}

[[noreturn]] void report_race(const Region& region, Address address, Access access, Stamp other, const char* verb) {
    char who[32] = "another block";
    if (other >= block_phase && other & several_lanes) snprintf(who, sizeof who, "other threads");
    else if (other >= block_phase) snprintf(who, sizeof who, "thread %u", unsigned(other & thread_bits));
    fault(CUDA_ERROR_LAUNCH_FAILED,
          "race on %s memory: %s at offset %zu of %zu bytes, which %s %s with no barrier between",
          region.shared ? "shared" : "global", name_of(access), address - region.begin, region.size, who, verb);
}

// A store that bypassed the hooks, such as memcpy's, shows in the bytes themselves.
__attribute__((noinline)) void report_if_poisoned(const Region& region, Address address, size_t bytes) {
    auto first = reinterpret_cast<const unsigned char*>(address);
    if (std::all_of(first, first + bytes, [](unsigned char byte) { return byte == poison; }))
        fault(CUDA_ERROR_LAUNCH_FAILED, "read of uninitialised %s memory at offset %zu of %zu bytes",
              region.shared ? "shared" : "global", address - region.begin, region.size);
}

inline void note_read(Cell& cell, bool shared) {
    if (is_ordered(cell.read, shared)) {
        cell.read = phase | running_thread;
    } else if (cell.read >= block_phase) {
        bool same_warp = (cell.read & thread_bits) / warp_size == running_thread / warp_size;
        cell.read = phase | cell.read % phase_step | several_lanes | (same_warp ? 0 : several_warps);
    }
}

template <Access access> inline void check_order(const Region& region, Address address, size_t bytes) {
    auto [first, last] = region.history->cells_of(address - region.begin, bytes, region.size);
    Stamp oldest_valid = region.shared ? block_phase : region.fully_written ? never : before_any_launch;
    for (Cell* cell = first; cell < last; cell++) {
        if (access == Access::volatile_write) {
            // Visible to all at once, as if it came before the barrier.
            cell->write = std::max(cell->write, oldest_valid);
            continue;
        }
        if (!is_ordered(cell->write, region.shared)) report_race(region, address, access, cell->write, "wrote");
        if (access == Access::write) {
            if (!is_ordered(cell->read, region.shared)) report_race(region, address, access, cell->read, "read");
            cell->write = phase | running_thread;
            continue;
        }
        if (cell->write < oldest_valid) [[unlikely]] {
            size_t width = bytes / (last - first);
            report_if_poisoned(region, address + (cell - first) * width, width);
        }
        note_read(*cell, region.shared);
    }
}

template <Access access>
__attribute__((noinline)) void check_off_stack(Address address, size_t bytes, size_t alignment) {
    auto known = std::find_if(regions.begin(), regions.end(), [&](auto& r) { return r.holds(address, bytes); });
    const Region* region = known != regions.end() ? &*known : admit_region(address, bytes, access);
    if (address & (alignment - 1))
        fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned %s of %zu bytes", name_of(access), bytes);
    if (region && region->history && access != Access::volatile_read) check_order<access>(*region, address, bytes);
}

template <Access access> inline void check(const void* pointer, size_t bytes, size_t alignment) {
    if (Address(pointer) - fiber_stacks.begin >= fiber_stacks.size)
        check_off_stack<access>(Address(pointer), bytes, alignment);
}

// The start of what g++ passes to the handlers of -fsanitize=alignment and -fsanitize=bounds.
struct SourcePlace {
    const char* file;
    unsigned line, column;
};

}  // namespace

void launch_started(const Launch& launch) {
    const __StandInModule& module = *launch.module;
    device = launch.device;
    launch_phase = phase += phase_step;
    constants = {Address(module.image_begin), size_t(module.shared_begin - module.image_begin)};
    Range static_shared = {Address(module.shared_begin), size_t(module.shared_end - module.shared_begin)};
    Range dynamic_shared = {Address(__stand_in_dynamic_shared), launch.dynamic_shared_bytes};
    regions = {{static_shared, &static_shared_history, true, false},
               {dynamic_shared, &dynamic_shared_history, true, false}};
    static_shared_history = dynamic_shared_history = {};
}

void block_started() {
    block_phase = barrier_phase = phase += phase_step;
    // A block that fenced is taken to have published its writes, for the last block to read.
    if (block_has_fenced) launch_phase = phase;
    block_has_fenced = false;
    // No thread has this phase, which leaves it for volatile writes.
    block_synchronized();
}

void block_synchronized() { barrier_phase = phase += phase_step; }

void warp_synchronized(unsigned warp) { warp_phases[warp] = phase += phase_step; }

// g++ uses the 16-byte hooks for types aligned to only 8, so -fsanitize=alignment checks the rest.
#define HOOK(access, bytes) \
    EXPORT void __tsan_##access##bytes(void* pointer) { check<Access::access>(pointer, bytes, std::min(bytes, 8)); }
#define HOOKS(access) HOOK(access, 1) HOOK(access, 2) HOOK(access, 4) HOOK(access, 8) HOOK(access, 16)
HOOKS(read)
HOOKS(write)
HOOKS(volatile_read)
HOOKS(volatile_write)

EXPORT void __tsan_read_range(void* pointer, size_t bytes) { check<Access::read>(pointer, bytes, 1); }
EXPORT void __tsan_write_range(void* pointer, size_t bytes) { check<Access::write>(pointer, bytes, 1); }
EXPORT void __tsan_init() {}

EXPORT void __ubsan_handle_out_of_bounds_abort(const SourcePlace* place, Address index) {
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "index %d is outside a fixed-size array, at %s:%u", int(index), place->file,
          place->line);
}

EXPORT void __ubsan_handle_type_mismatch_v1_abort(const SourcePlace* place, Address address) {
    fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access to %#zx, at %s:%u", address, place->file, place->line);
}

}  // namespace checker

void __stand_in_fence() { checker::block_has_fenced = true; }

void __stand_in_atomic(const void* address, unsigned size, bool reads) {
    using namespace checker;
    if (!checked_mode) return;
    if (fiber_stacks.holds(Address(address), size)) fault(CUDA_ERROR_ILLEGAL_ADDRESS, "atomic on a local variable");
    if (reads) check<Access::atomic>(address, size, size);
    check<Access::volatile_write>(address, size, size);
}
