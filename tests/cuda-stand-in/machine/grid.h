// Runs a kernel's grid: one block at a time, and in it one thread at a time.
#pragma once

#include "../prelude/abi.h"
#include "common.h"

struct Launch {
    const char* name;
    const __StandInKernel* kernel;
    const __StandInModule* module;
    int device;
    uint3 grid, block;
    size_t dynamic_shared_bytes;
    void* const* arguments;
};

// Returns a driver error code, and describes any fault on stderr.
int run_grid(const Launch& launch);

// Abandons the running grid.
[[noreturn]] __attribute__((cold, format(printf, 2, 3))) void fault(int code, const char* format, ...);

// The running thread's index in its block, counted with x fastest.
inline unsigned running_thread;
