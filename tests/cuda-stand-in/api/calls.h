// Counts each thread's calls, and fails those that a test asks for.
#pragma once

// A small number for the function of this name, with or without its _v2.
int call_slot(const char* name);
// Returns the error that this call must fail with, or 0.
int count_call(int slot);

#define TRY(...) \
    if (int error_code = (__VA_ARGS__)) return error_code

#define COUNT_CALL                               \
    static const int slot = call_slot(__func__); \
    TRY(count_call(slot))
