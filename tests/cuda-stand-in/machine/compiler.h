// Turns CUDA C++ into a shared object with g++, and keeps it in a cache on disk.
#pragma once

#include <string>
#include <vector>

#include "common.h"

uint64_t hash_of(std::string_view text);
std::string hexadecimal(uint64_t value);
// Other threads and processes see the whole file or none of it.
bool write_file(const std::string& path, std::string_view text);

// Returns the key of the compiled module, or 0 with the reason in `log`. `definitions` are -D and -U options.
uint64_t compile_module(const std::string& name, const std::string& source, const std::vector<std::string>& definitions,
                        std::string& log);

// Returns a handle for dlsym, or null.
void* open_module(uint64_t key);
