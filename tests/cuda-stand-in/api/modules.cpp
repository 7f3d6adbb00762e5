// Modules, functions and launches.
#include <dlfcn.h>

#include <cstdio>

#include "../machine/compiler.h"
#include "../machine/grid.h"
#include "cubin.h"
#include "driver.h"

namespace {

constexpr size_t max_parameter_bytes = 4096;

struct Module {
    Context* context;
    void* library;  // never closed, since enqueued launches may outlive the module
    std::map<std::string, void*> function_handles;
};

struct Function {
    std::string name;
    Context* context;
    const __StandInKernel* kernel;
    const __StandInModule* module;
    std::vector<size_t> offsets = {};
    size_t parameter_bytes = 0, static_shared_bytes = 0, dynamic_shared_limit = 0;
};

enum FunctionAttribute {
    max_threads_per_block,
    shared_size,
    constant_size,
    local_size,
    register_count,
    ptx_version,
    binary_version,
    cache_mode,
    max_dynamic_shared_size,
    preferred_carveout,
};

Handles<Module> modules;
Handles<Function> functions;

int load_function(const Module& module, const std::string& name, void** handle) {
    auto kernel = static_cast<const __StandInKernel*>(dlsym(module.library, ("__stand_in_kernel_" + name).c_str()));
    // Without extern "C", the kernel itself has another name.
    if (!kernel || !dlsym(module.library, name.c_str())) return CUDA_ERROR_NOT_FOUND;
    auto layout = static_cast<const __StandInModule*>(dlsym(module.library, "__stand_in_module"));
    auto function = std::make_shared<Function>(name, module.context, kernel, layout);
    for (unsigned i = 0; i < kernel->parameter_count; i++) {
        function->offsets.push_back(round_up(function->parameter_bytes, kernel->alignments[i]));
        function->parameter_bytes = function->offsets.back() + kernel->sizes[i];
    }
    // Only the module's total is known, which says nothing of one kernel among several.
    if (layout->kernel_count == 1)
        function->static_shared_bytes = (layout->shared_end - layout->shared_begin) / 16 * 16;
    if (function->parameter_bytes > max_parameter_bytes || function->static_shared_bytes > default_shared_limit) {
        fprintf(stderr,
                "CUDA stand-in: kernel %s is too large, with %zu bytes of parameters and %zu of static shared memory\n",
                name.c_str(), function->parameter_bytes, function->static_shared_bytes);
        return CUDA_ERROR_INVALID_IMAGE;
    }
    function->dynamic_shared_limit = default_shared_limit - function->static_shared_bytes;
    return write_result(handle, functions.add(function));
}

const char* launch_problem(const Function& function, uint3 grid, uint3 block, size_t dynamic_shared_bytes) {
    if (!grid.x || !grid.y || !grid.z) return "the grid is empty";
    if (grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) return "the grid is too large";
    if (!block.x || !block.y || !block.z) return "the block is empty";
    if (block.x > 1024 || block.y > 1024 || block.z > 64 || block.x * block.y * block.z > max_block_threads)
        return "the block is too large";
    if (block.x * block.y * block.z > function.kernel->max_threads) return "the block exceeds its __launch_bounds__";
    if (dynamic_shared_bytes > function.dynamic_shared_limit) return "its dynamic shared memory exceeds the limit";
    return nullptr;
}

int run_with_parameters(Launch launch, const Function& function, const std::vector<char>& parameters) {
    alignas(256) char aligned[max_parameter_bytes];
    std::copy(parameters.begin(), parameters.end(), aligned);
    std::vector<void*> arguments;
    for (size_t offset : function.offsets) arguments.push_back(aligned + offset);
    launch.arguments = arguments.data();
    return run_grid(launch);
}

}  // namespace

#define FIND_FUNCTION(handle)               \
    auto function = functions.find(handle); \
    if (!function) return CUDA_ERROR_INVALID_HANDLE

EXPORT int cuModuleLoadData(void** handle, const void* image) {
    ENTER_CONTEXT;
    if (!handle || !image) return CUDA_ERROR_INVALID_VALUE;
    Cubin cubin;
    if (!cubin.read_from(image)) return CUDA_ERROR_INVALID_IMAGE;
    if (cubin.architecture != 80) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    void* library = open_module(cubin.key);
    if (!library) return CUDA_ERROR_INVALID_IMAGE;
    return write_result(handle, modules.add(std::make_shared<Module>(Module{current_context(), library, {}})));
}

EXPORT int cuModuleUnload(void* handle) {
    ENTER_CONTEXT;
    auto module = modules.find(handle);
    if (!module) return CUDA_ERROR_INVALID_HANDLE;
    for (auto& [name, function] : module->function_handles) functions.remove(function);
    modules.remove(handle);
    return CUDA_SUCCESS;
}

EXPORT int cuModuleGetFunction(void** handle, void* module_handle, const char* name) {
    ENTER_CONTEXT;
    auto module = modules.find(module_handle);
    if (!module) return CUDA_ERROR_INVALID_HANDLE;
    if (!name) return CUDA_ERROR_INVALID_VALUE;
    void*& known = module->function_handles[name];
    if (!known) TRY(load_function(*module, name, &known));
    return write_result(handle, known);
}

EXPORT int cuFuncGetParamInfo(void* handle, size_t index, size_t* offset, size_t* size) {
    ENTER_CONTEXT;
    FIND_FUNCTION(handle);
    if (index >= function->offsets.size()) return CUDA_ERROR_INVALID_VALUE;
    if (size) *size = function->kernel->sizes[index];
    return write_result(offset, function->offsets[index]);
}

EXPORT int cuFuncGetAttribute(int* value, int attribute, void* handle) {
    ENTER_CONTEXT;
    FIND_FUNCTION(handle);
    switch (attribute) {
        case max_threads_per_block: return write_result(value, function->kernel->max_threads);
        case shared_size: return write_result(value, function->static_shared_bytes);
        case max_dynamic_shared_size: return write_result(value, function->dynamic_shared_limit);
        case register_count: return write_result(value, 32);
        case preferred_carveout: return write_result(value, -1);
        case ptx_version:
        case binary_version: return write_result(value, 80);
        case constant_size:
        case local_size:
        case cache_mode: return write_result(value, 0);
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

EXPORT int cuFuncSetAttribute(void* handle, int attribute, int value) {
    ENTER_CONTEXT;
    FIND_FUNCTION(handle);
    if (attribute == preferred_carveout && value >= -1 && value <= 100) return CUDA_SUCCESS;
    if (attribute != max_dynamic_shared_size || value < 0 ||
        value + function->static_shared_bytes > opt_in_shared_limit)
        return CUDA_ERROR_INVALID_VALUE;
    return write_result(&function->dynamic_shared_limit, value);
}

EXPORT int cuLaunchKernel(void* handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned dynamic_shared_bytes, void* stream_handle,
                          void** arguments, void** extra) {
    ENTER_STREAM(stream_handle);
    FIND_FUNCTION(handle);
    if (function->context != &stream->context || function->context != current_context())
        return CUDA_ERROR_INVALID_HANDLE;
    if (extra) return CUDA_ERROR_NOT_SUPPORTED;
    uint3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    if (const char* problem = launch_problem(*function, grid, block, dynamic_shared_bytes)) {
        fprintf(stderr, "CUDA stand-in: kernel %s cannot be launched: %s\n", function->name.c_str(), problem);
        return CUDA_ERROR_INVALID_VALUE;
    }
    std::vector<char> parameters(function->parameter_bytes);
    for (size_t i = 0; i < function->offsets.size(); i++) {
        if (!arguments || !arguments[i]) return CUDA_ERROR_INVALID_VALUE;
        memcpy(&parameters[function->offsets[i]], arguments[i], function->kernel->sizes[i]);
    }
    Launch launch = {function->name.c_str(), function->kernel, function->module, function->context->device, grid, block,
                     dynamic_shared_bytes,   nullptr};
    stream->enqueue(
        [=, parameters = std::move(parameters)] { return run_with_parameters(launch, *function, parameters); });
    return CUDA_SUCCESS;
}
