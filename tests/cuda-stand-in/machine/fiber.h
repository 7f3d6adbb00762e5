// Stacks, and switching between them.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include "common.h"

constexpr size_t stack_size = 256 << 10, stack_guard_size = 4096;

inline Range map_stacks() {
    size_t size = max_block_threads * stack_size;
    void* begin = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (begin == MAP_FAILED) abort();
    for (size_t offset = 0; offset < size; offset += stack_size)
        mprotect(static_cast<char*>(begin) + offset, stack_guard_size, PROT_NONE);
    return {Address(begin), size};
}

inline const Range fiber_stacks = map_stacks();

// Tops are staggered, or they would all compete for the same cache sets.
inline Address stack_top(unsigned stack) { return fiber_stacks.begin + (stack + 1) * stack_size - stack % 64 * 320; }

#ifdef __x86_64__

// The stack pointer, with the callee-saved registers and the return address on top.
using FiberContext = void*;

__attribute__((naked, noipa)) inline void switch_fiber(FiberContext* /* from */, FiberContext* /* to */) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov (%rsi), %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp;"
        "pop %rax; jmp *%rax");
}

inline void prepare_fiber(FiberContext* context, unsigned stack, void (*entry)()) {
    auto top = reinterpret_cast<void**>(stack_top(stack));
    top[-2] = reinterpret_cast<void*>(entry);
    *context = top - 8;
}

#else

// Portable, but each switch is a system call.
using FiberContext = ucontext_t;

inline void switch_fiber(FiberContext* from, FiberContext* to) { swapcontext(from, to); }

inline void prepare_fiber(FiberContext* context, unsigned stack, void (*entry)()) {
    Address bottom = fiber_stacks.begin + stack * stack_size;
    getcontext(context);
    context->uc_stack.ss_sp = reinterpret_cast<void*>(bottom);
    context->uc_stack.ss_size = stack_top(stack) - bottom;
    makecontext(context, entry, 0);
}

#endif
