// NVRTC. It takes no lock, so threads compile side by side.
#include <cstdio>

#include "../machine/compiler.h"
#include "calls.h"
#include "cubin.h"

namespace nvrtc {
namespace {

enum Result { success = 0, invalid_input = 3, invalid_program, invalid_option, compilation };

constexpr const char* result_names[] = {
    "NVRTC_SUCCESS",
    "NVRTC_ERROR_OUT_OF_MEMORY",
    "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
    "NVRTC_ERROR_INVALID_INPUT",
    "NVRTC_ERROR_INVALID_PROGRAM",
    "NVRTC_ERROR_INVALID_OPTION",
    "NVRTC_ERROR_COMPILATION",
    "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
};

// Accepted, with no effect on the host's code.
constexpr std::string_view ignored_options[] = {
    "--std=c++17",      "-std=c++17",
    "--fmad=true",      "--fmad=false",
    "-fmad=true",       "-fmad=false",
    "-default-device",  "--device-as-default-execution-space",
    "-lineinfo",        "--generate-line-info",
    "--ftz=false",      "--prec-div=true",
    "--prec-sqrt=true", "--restrict",
    "-restrict",        "--extra-device-vectorization",
    "--minimal",        "-minimal",
    "--device-int128",  "-device-int128",
};

constexpr int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

struct Program {
    std::string source, name, log = {};
    Cubin cubin = {};

    // A virtual architecture gives no cubin.
    size_t cubin_size() const { return cubin.key && cubin.architecture ? sizeof cubin : 0; }
};

struct Options {
    std::vector<std::string> definitions;
    int architecture = 0;

    bool accept(std::string_view option) {
        auto skip = [&](std::string_view prefix) {
            bool present = option.starts_with(prefix);
            if (present) option.remove_prefix(prefix.size());
            return present;
        };
        if (skip("-D") || skip("--define-macro=")) {
            definitions.push_back("-D" + std::string(option));
            return !option.empty();
        }
        if (skip("--gpu-architecture=") || skip("-arch=")) {
            bool real = skip("sm_");
            if (!real && !skip("compute_")) return false;
            for (int known : architectures) {
                if (option != std::to_string(known)) continue;
                architecture = real ? known : 0;
                return true;
            }
            return false;
        }
        for (std::string_view ignored : ignored_options)
            if (option == ignored) return true;
        return skip("--diag-suppress=") || skip("-diag-suppress=");
    }
};

// Saves the source for compile_with_nvrtc.py, after a first line that holds its options, each behind a tab.
void save_source(const Program& program, const std::vector<std::string_view>& options) {
    std::string folder(environment("DIMWISE_STAND_IN_SOURCES")), text = "// options:";
    if (folder.empty()) return;
    for (std::string_view option : options) text.append("\t").append(option);
    text += "\n" + program.source;
    std::string path = folder + "/" + hexadecimal(hash_of(text)) + ".cu";
    if (write_file(path, text)) return;
    perror(("CUDA stand-in: cannot write " + path).c_str());
    abort();
}

int copy_out(void* destination, const void* source, size_t bytes) {
    if (!destination) return invalid_input;
    memcpy(destination, source, bytes);
    return success;
}

template <class T> int copy_out(T* destination, T value) { return copy_out(destination, &value, sizeof value); }

}  // namespace

#define ENTER_PROGRAM \
    COUNT_CALL;       \
    if (!program) return invalid_program

EXPORT const char* nvrtcGetErrorString(unsigned result) {
    return result < std::size(result_names) ? result_names[result] : "NVRTC_ERROR unknown";
}

EXPORT int nvrtcVersion(int* major, int* minor) {
    COUNT_CALL;
    TRY(copy_out(major, 13));
    return copy_out(minor, 0);
}

EXPORT int nvrtcGetNumSupportedArchs(int* count) { return copy_out(count, int(std::size(architectures))); }

EXPORT int nvrtcGetSupportedArchs(int* list) { return copy_out(list, architectures, sizeof architectures); }

EXPORT int nvrtcCreateProgram(Program** program, const char* source, const char* name, int header_count,
                              const char* const* /* headers */, const char* const* /* header_names */) {
    ENTER_PROGRAM;
    if (!source || header_count != 0) return invalid_input;
    *program = new Program{source, name && *name ? name : "default_program"};
    return success;
}

EXPORT int nvrtcDestroyProgram(Program** program) {
    ENTER_PROGRAM;
    if (!*program) return invalid_program;
    delete *program;
    *program = nullptr;
    return success;
}

EXPORT int nvrtcCompileProgram(Program* program, int option_count, const char* const* option_texts) {
    ENTER_PROGRAM;
    if (option_count < 0 || (option_count > 0 && !option_texts)) return invalid_input;
    std::vector<std::string_view> given(option_texts, option_texts + option_count);
    Options options;
    for (std::string_view option : given) {
        if (options.accept(option)) continue;
        program->log = "the CUDA stand-in does not know the option " + std::string(option);
        return invalid_option;
    }
    Cubin& cubin = program->cubin;
    cubin.key = compile_module(program->name, program->source, options.definitions, program->log);
    if (!cubin.key) return compilation;
    cubin.architecture = options.architecture;
    cubin.checksum = cubin.expected_checksum();
    save_source(*program, given);
    return success;
}

EXPORT int nvrtcGetProgramLogSize(const Program* program, size_t* size) {
    ENTER_PROGRAM;
    return copy_out(size, program->log.size() + 1);
}

EXPORT int nvrtcGetProgramLog(const Program* program, char* log) {
    ENTER_PROGRAM;
    return copy_out(log, program->log.c_str(), program->log.size() + 1);
}

EXPORT int nvrtcGetCUBINSize(const Program* program, size_t* size) {
    ENTER_PROGRAM;
    return copy_out(size, program->cubin_size());
}

EXPORT int nvrtcGetCUBIN(const Program* program, char* cubin) {
    ENTER_PROGRAM;
    return copy_out(cubin, &program->cubin, program->cubin_size());
}

}  // namespace nvrtc
