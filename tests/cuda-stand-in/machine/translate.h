// The few edits to CUDA C++ that the prelude's macros cannot make.
#pragma once

#include <string>

// Takes preprocessed text. Binds dynamic shared memory, and appends a description of each kernel and of the module.
std::string translate(std::string text);
