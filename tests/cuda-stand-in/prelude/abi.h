// What a compiled module and the stand-in know of each other.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

// Each kernel NAME comes with one of these, called __stand_in_kernel_NAME.
struct __StandInKernel {
    void (*run_thread)(void* const* arguments);
    unsigned max_threads;
    unsigned parameter_count;
    const unsigned* sizes;
    const unsigned* alignments;
};

// Each module has one of these, called __stand_in_module.
struct __StandInModule {
    char* shared_begin;
    char* shared_end;
    const char* image_begin;
    unsigned kernel_count;
};

#pragma GCC visibility push(default)
extern "C" {
extern unsigned char __stand_in_dynamic_shared[];

// Returns how many threads of the block passed a true predicate.
unsigned __stand_in_barrier(bool predicate, int line);
void __stand_in_sync_warp(unsigned mask);
unsigned long long __stand_in_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane);
// Returns the lanes that passed the same bits as the caller.
unsigned __stand_in_match(unsigned mask, unsigned long long bits);
unsigned __stand_in_ballot(unsigned mask, bool predicate);
void __stand_in_fence();
void __stand_in_atomic(const void* address, unsigned size, bool reads);
[[noreturn]] void __stand_in_trap();
}
#pragma GCC visibility pop
