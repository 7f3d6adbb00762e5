#include "calls.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "../machine/common.h"

namespace {

constexpr size_t max_call_slots = 256;

// Plain arrays, which are still there when the destructors of a thread's other variables call the driver.
thread_local unsigned long long call_counts[max_call_slots];
thread_local int planned_failures[max_call_slots];

}  // namespace

int call_slot(const char* name) {
    static std::mutex mutex;
    static auto& slots = *new std::map<std::string, int>;
    std::string_view unversioned = name;
    if (unversioned.ends_with("_v2")) unversioned.remove_suffix(3);
    std::lock_guard guard(mutex);
    if (slots.size() == max_call_slots) abort();
    return slots.emplace(unversioned, slots.size()).first->second;
}

int count_call(int slot) {
    call_counts[slot]++;
    return std::exchange(planned_failures[slot], 0);
}

// How many times the calling thread has called this function of any of the three libraries.
EXPORT unsigned long long stand_in_calls(const char* name) { return call_counts[call_slot(name)]; }

// Makes the calling thread's next call of this function do nothing and return `code`.
EXPORT void stand_in_fail_next(const char* name, int code) { planned_failures[call_slot(name)] = code; }
