// A thread runs until it ends or must wait for others. One that ends hands its fiber to the next thread, so a kernel
// with no barrier or shuffle uses a single fiber.
#include "grid.h"

#include <setjmp.h>
#include <signal.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "checker.h"
#include "fiber.h"

#pragma GCC visibility push(default)
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
unsigned __stand_in_lane;
alignas(128) unsigned char __stand_in_dynamic_shared[opt_in_shared_limit];
}
#pragma GCC visibility pop

namespace {

enum class Collective { sync, shuffle, match, ballot };

struct Thread {
    FiberContext context;
    uint3 index;
    // The warp collective that it waits in.
    Collective collective;
    unsigned mask, source_lane;
    uint64_t offered, result;
};

// Each field is a set of lanes.
struct Warp {
    unsigned unstarted, ready, in_collective, at_barrier;
};

struct Barrier {
    unsigned arrived, votes, result;
    int line;
};

const Launch* running_launch;
Thread threads[max_block_threads];
Warp warps[max_block_threads / warp_size];
Barrier barrier;
unsigned stacks_in_use;
FiberContext scheduler, discarded_context;

thread_local bool inside_kernel;
sigjmp_buf fault_exit;
char fault_text[256];

unsigned take_lowest(unsigned& lanes) {
    unsigned lane = __builtin_ctz(lanes);
    lanes &= lanes - 1;
    return lane;
}

void become(unsigned thread) {
    running_thread = thread;
    threadIdx = threads[thread].index;
    __stand_in_lane = thread % warp_size;
}

Warp& running_warp() { return warps[running_thread / warp_size]; }

void run_unstarted_lanes() {
    Warp& warp = running_warp();
    unsigned first = running_thread / warp_size * warp_size, own_stack = stacks_in_use;
    while (warp.unstarted) {
        become(first + take_lowest(warp.unstarted));
        running_launch->kernel->run_thread(running_launch->arguments);
    }
    if (stacks_in_use == own_stack) stacks_in_use--;
    switch_fiber(&discarded_context, &scheduler);
}

// Goes straight to the warp's next ready lane, if there is one.
void wait_in(unsigned& lanes) {
    lanes |= 1u << __stand_in_lane;
    FiberContext* own = &threads[running_thread].context;
    Warp& warp = running_warp();
    if (!warp.ready) return switch_fiber(own, &scheduler);
    become(running_thread - __stand_in_lane + take_lowest(warp.ready));
    switch_fiber(own, &threads[running_thread].context);
}

uint64_t join(Collective collective, unsigned mask, uint64_t offered, unsigned source_lane = 0) {
    if (!(mask >> __stand_in_lane & 1)) fault(CUDA_ERROR_LAUNCH_FAILED, "the mask %#x leaves out its own lane", mask);
    Thread& thread = threads[running_thread];
    thread.collective = collective;
    thread.mask = mask;
    thread.offered = offered;
    thread.source_lane = source_lane;
    wait_in(running_warp().in_collective);
    return thread.result;
}

template <class Test> unsigned lanes_where(const Thread* lanes, unsigned among, Test test) {
    unsigned found = 0;
    while (among) {
        unsigned lane = take_lowest(among);
        found |= unsigned(test(lanes[lane])) << lane;
    }
    return found;
}

void finish_collective(unsigned warp, unsigned group, Collective collective) {
    Thread* lanes = threads + warp * warp_size;
    if (collective == Collective::sync) checker::warp_synchronized(warp);
    unsigned votes = 0;
    if (collective == Collective::ballot) votes = lanes_where(lanes, group, [](auto& t) { return t.offered != 0; });
    for (unsigned rest = group; rest;) {
        Thread& thread = lanes[take_lowest(rest)];
        if (collective == Collective::shuffle) {
            if (!(group >> thread.source_lane & 1)) {
                become(&thread - threads);
                fault(CUDA_ERROR_LAUNCH_FAILED, "a shuffle reads lane %u, which takes no part", thread.source_lane);
            }
            thread.result = lanes[thread.source_lane].offered;
        } else if (collective == Collective::match) {
            thread.result = lanes_where(lanes, group, [&](auto& t) { return t.offered == thread.offered; });
        } else {
            thread.result = votes;
        }
    }
}

// Finishes each collective that all of its live lanes have reached.
void finish_collectives(unsigned index) {
    Warp& warp = warps[index];
    const Thread* lanes = threads + index * warp_size;
    unsigned live = warp.in_collective | warp.at_barrier;
    for (unsigned rest = warp.in_collective; rest;) {
        const Thread& leader = lanes[__builtin_ctz(rest)];
        unsigned group = lanes_where(
            lanes, rest, [&](auto& t) { return t.mask == leader.mask && t.collective == leader.collective; });
        rest &= ~group;
        if (leader.mask & live & ~group) continue;
        finish_collective(index, group, leader.collective);
        warp.in_collective &= ~group;
        warp.ready |= group;
    }
    if (warp.ready) return;
    become(index * warp_size + __builtin_ctz(warp.in_collective));
    fault(CUDA_ERROR_LAUNCH_FAILED, "deadlock: some lanes of the mask %#x never reach this shuffle, vote or __syncwarp",
          threads[running_thread].mask);
}

// Runs until every lane has ended or is at the barrier.
void run_warp(unsigned index) {
    Warp& warp = warps[index];
    while (warp.unstarted) {
        FiberContext fresh;
        running_thread = index * warp_size;
        prepare_fiber(&fresh, stacks_in_use++, run_unstarted_lanes);
        switch_fiber(&scheduler, &fresh);
    }
    while (warp.ready || warp.in_collective) {
        if (!warp.ready) finish_collectives(index);
        become(index * warp_size + take_lowest(warp.ready));
        switch_fiber(&scheduler, &threads[running_thread].context);
    }
}

void run_block(unsigned thread_count) {
    const __StandInModule& module = *running_launch->module;
    memset(module.shared_begin, poison, module.shared_end - module.shared_begin);
    memset(__stand_in_dynamic_shared, poison, running_launch->dynamic_shared_bytes);
    checker::block_started();
    stacks_in_use = 0;
    barrier = {};
    unsigned warp_count = round_up(thread_count, warp_size) / warp_size;
    for (unsigned w = 0; w < warp_count; w++)
        warps[w] = {~0u >> (warp_size - std::min(warp_size, thread_count - w * warp_size)), 0, 0, 0};
    for (;;) {
        for (unsigned w = 0; w < warp_count; w++) run_warp(w);
        if (!barrier.arrived) return;
        barrier = {0, 0, barrier.votes, 0};
        checker::block_synchronized();
        for (unsigned w = 0; w < warp_count; w++) std::swap(warps[w].ready, warps[w].at_barrier);
    }
}

void run_blocks() {
    unsigned thread_count = 0;
    for (unsigned z = 0; z < blockDim.z; z++)
        for (unsigned y = 0; y < blockDim.y; y++)
            for (unsigned x = 0; x < blockDim.x; x++) threads[thread_count++].index = {x, y, z};
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block(thread_count);
}

struct sigaction earlier_handlers[NSIG];

// Formats nothing: printf would overflow the small signal stack that Rust installs.
void on_signal(int signal, siginfo_t*, void*) {
    if (!inside_kernel) {
        // The instruction runs again, and meets the earlier handler.
        sigaction(signal, &earlier_handlers[signal], nullptr);
        return;
    }
    bool division = signal == SIGFPE;
    strcpy(fault_text, division ? "an integer division by zero, or one that overflows" : "a wild or misaligned access");
    siglongjmp(fault_exit, division ? CUDA_ERROR_LAUNCH_FAILED : CUDA_ERROR_ILLEGAL_ADDRESS);
}

bool catch_signals() {
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(signal, &action, &earlier_handlers[signal]);
    return true;
}

}  // namespace

int run_grid(const Launch& launch) {
    [[maybe_unused]] static bool once = catch_signals();
    running_launch = &launch;
    gridDim = launch.grid;
    blockDim = launch.block;
    checker::launch_started(launch);
    inside_kernel = true;
    int code = sigsetjmp(fault_exit, 0);
    if (code == CUDA_SUCCESS) run_blocks();
    inside_kernel = false;
    if (code != CUDA_SUCCESS)
        fprintf(stderr, "CUDA stand-in: kernel %s, block (%u, %u, %u), thread (%u, %u, %u): %s\n", launch.name,
                blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, fault_text);
    return code;
}

void fault(int code, const char* format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(fault_text, sizeof fault_text, format, values);
    va_end(values);
    siglongjmp(fault_exit, code);
}

unsigned __stand_in_barrier(bool predicate, int line) {
    if (barrier.arrived++ && barrier.line != line)
        fault(CUDA_ERROR_LAUNCH_FAILED, "threads wait at different barriers, on lines %d and %d", barrier.line, line);
    barrier.line = line;
    barrier.votes += predicate;
    wait_in(running_warp().at_barrier);
    return barrier.result;
}

void __stand_in_sync_warp(unsigned mask) { join(Collective::sync, mask, 0); }

unsigned long long __stand_in_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane) {
    return join(Collective::shuffle, mask, bits, source_lane % warp_size);
}

unsigned __stand_in_match(unsigned mask, unsigned long long bits) { return join(Collective::match, mask, bits); }

unsigned __stand_in_ballot(unsigned mask, bool predicate) { return join(Collective::ballot, mask, predicate); }

void __stand_in_trap() { fault(CUDA_ERROR_LAUNCH_FAILED, "__trap was called"); }
