// cuBLAS, and as much of cuBLASLt as adds a bias: handles, and the argument checks of products.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

#include "../machine/gemm.h"
#include "../machine/memory.h"
#include "driver.h"

namespace cublas {
namespace {

enum Status { success = 0, not_initialized = 1, invalid_value = 7, execution_failed = 13, not_supported = 15 };

struct StatusText {
    int status;
    const char *name, *description;
};

constexpr StatusText status_texts[] = {
    {success, "CUBLAS_STATUS_SUCCESS", "success"},
    {not_initialized, "CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized"},
    {3, "CUBLAS_STATUS_ALLOC_FAILED", "an allocation failed"},
    {invalid_value, "CUBLAS_STATUS_INVALID_VALUE", "an argument is invalid"},
    {execution_failed, "CUBLAS_STATUS_EXECUTION_FAILED", "the function failed to launch on the GPU"},
    {not_supported, "CUBLAS_STATUS_NOT_SUPPORTED", "the request is not supported"},
    {14, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"},
};

const StatusText& text_of(int status) {
    return *std::find_if(status_texts, std::end(status_texts) - 1, [&](auto& text) { return text.status == status; });
}

enum ComputeType { f32 = 68, f32_pedantic = 69, f64 = 70, f64_pedantic = 71, f32_fast_tf32 = 77 };
enum MathMode { tf32_math = 3, disallow_reduced_precision = 16 };

struct Handle {
    Context* context;
    void* stream = nullptr;
    int math_mode = 0;
    bool scalars_on_device = false;
};

Handles<Handle> handles;

struct Operand {
    Address address;
    DataType type;
    int leading;
    long long stride = 0;
};

struct Request {
    int operation_a, operation_b, m, n, k;
    Address alpha, beta;
    Operand a, b, c;
    int compute_type, algorithm;
    int batch = 1;
    // Whether each address is that of a device array, with a pointer for each product.
    bool indirect = false;
    Address bias = 0;
};

bool supports_types(const Request& request) {
    DataType input = request.a.type, output = request.c.type;
    if (request.b.type != input) return false;
    if (request.compute_type == f64 || request.compute_type == f64_pedantic)
        return input == DataType::f64 && output == input;
    bool half = input == DataType::f16 || input == DataType::bf16;
    if (request.compute_type == f32 || request.compute_type == f32_pedantic)
        return (half || input == DataType::f32) && (output == input || output == DataType::f32);
    return request.compute_type == f32_fast_tf32 && input == DataType::f32 && output == input;
}

const char* argument_problem(const Request& r) {
    if (unsigned(r.operation_a) > 2 || unsigned(r.operation_b) > 2) return "an operation is unknown";
    if (r.m < 0 || r.n < 0 || r.k < 0 || r.batch < 0) return "a size is negative";
    if (r.a.leading < std::max(1, r.operation_a ? r.k : r.m)) return "lda is too small";
    if (r.b.leading < std::max(1, r.operation_b ? r.n : r.k)) return "ldb is too small";
    if (r.c.leading < std::max(1, r.m)) return "ldc is too small";
    if (!r.alpha || !r.beta) return "alpha or beta is null";
    if (!(r.algorithm >= -1 && r.algorithm <= 23) && !(r.algorithm >= 99 && r.algorithm <= 115))
        return "algo is unknown";
    if (r.batch > 1 && r.m && r.n && !r.indirect && r.c.stride == 0) return "the products of a batch share one C";
    return nullptr;
}

double read_scalar(const Request& request, Address address) {
    if (request.c.type == DataType::f64) return *reinterpret_cast<const double*>(address);
    return *reinterpret_cast<const float*>(address);
}

int require_device_memory(Address address, size_t bytes, const char* what) {
    if (allocation_holding(address, bytes)) return CUDA_SUCCESS;
    fprintf(stderr, "CUDA stand-in: cuBLAS needs %s in device memory\n", what);
    return CUDA_ERROR_ILLEGAL_ADDRESS;
}

Matrix matrix_of(const Operand& operand, bool transposed, int rows, int columns) {
    if (transposed) std::swap(rows, columns);
    return {operand.address, operand.type, operand.leading, rows, columns, transposed};
}

int run_batch(const Request& request, Gemm gemm, bool scalars_on_device) {
    if (scalars_on_device) {
        for (Address scalar : {request.alpha, request.beta})
            TRY(require_device_memory(scalar, request.c.type == DataType::f64 ? 8 : 4, "alpha and beta"));
        gemm.alpha = read_scalar(request, request.alpha);
        gemm.beta = read_scalar(request, request.beta);
    }
    if (request.indirect)
        for (Address array : {request.a.address, request.b.address, request.c.address})
            TRY(require_device_memory(array, request.batch * sizeof(Address), "the arrays of pointers"));
    for (int i = 0; i < request.batch; i++) {
        auto locate = [&](const Operand& operand) -> Address {
            if (request.indirect) return reinterpret_cast<const Address*>(operand.address)[i];
            return operand.address + i * operand.stride * size_of(operand.type);
        };
        gemm.a.address = locate(request.a);
        gemm.b.address = locate(request.b);
        gemm.c.address = locate(request.c);
        TRY(run_gemm(gemm));
    }
    return CUDA_SUCCESS;
}

int submit(const Handle& handle, const Request& request) {
    if (const char* problem = argument_problem(request)) {
        fprintf(stderr, "CUDA stand-in: cuBLAS refuses a product: %s\n", problem);
        return invalid_value;
    }
    if (!supports_types(request)) return not_supported;
    if (current_context() != handle.context || check_current_context()) return execution_failed;
    auto stream = find_stream(handle.stream);
    if (!stream || &stream->context != handle.context) return execution_failed;
    if (request.m == 0 || request.n == 0 || request.batch == 0) return success;

    bool tf32_by_mode = request.compute_type == f32 && (handle.math_mode & ~disallow_reduced_precision) == tf32_math;
    bool on_device = handle.scalars_on_device;
    Gemm gemm = {
        .a = matrix_of(request.a, request.operation_a, request.m, request.k),
        .b = matrix_of(request.b, request.operation_b, request.k, request.n),
        .c = matrix_of(request.c, false, request.m, request.n),
        .alpha = on_device ? 0 : read_scalar(request, request.alpha),
        .beta = on_device ? 0 : read_scalar(request, request.beta),
        .rounds_to_tf32 = request.a.type == DataType::f32 && (request.compute_type == f32_fast_tf32 || tf32_by_mode),
        .device = handle.context->device,
        .bias = request.bias,
    };
    stream->enqueue([=] { return run_batch(request, gemm, on_device); });
    return success;
}

// A description or a preference: the value of each attribute that has been set.
using Attributes = std::map<int, uint64_t>;
enum Description { compute = 0, transpose_a = 3, transpose_b = 4, epilogue = 7, bias_pointer = 8 };
enum Preference { workspace_bytes = 1, reduction_schemes = 3, alignment_a = 5, alignment_d = 8 };
constexpr int bias_epilogue = 4;

struct Layout {
    DataType type;
    int rows, columns, leading;
};

// Its algorithm holds only the alignment that the preference promised.
struct Heuristic {
    uint64_t algorithm[8], rest[4];
};

Handles<Attributes> descriptions, preferences;
Handles<Layout> layouts;

int set_attribute(std::shared_ptr<Attributes> attributes, int which, const void* value, size_t bytes, size_t expected) {
    if (!attributes || !value || bytes != expected) return invalid_value;
    memcpy(&((*attributes)[which] = 0), value, bytes);
    return success;
}

}  // namespace

#define ENTER_CUBLAS                    \
    COUNT_CALL;                         \
    std::lock_guard guard(driver_lock); \
    auto handle = handles.find(key);    \
    if (!handle) return not_initialized

EXPORT const char* cublasGetStatusName(int status) { return text_of(status).name; }

EXPORT const char* cublasGetStatusString(int status) { return text_of(status).description; }

EXPORT int cublasCreate_v2(void** key) {
    COUNT_CALL;
    std::lock_guard guard(driver_lock);
    if (!key) return invalid_value;
    if (check_current_context()) return not_initialized;
    *key = handles.add(std::make_shared<Handle>(current_context()));
    return success;
}

EXPORT int cublasDestroy_v2(void* key) {
    ENTER_CUBLAS;
    finish_streams(*handle->context);
    handles.remove(key);
    return success;
}

EXPORT int cublasSetStream_v2(void* key, void* stream) {
    ENTER_CUBLAS;
    handle->stream = stream;
    return success;
}

EXPORT int cublasSetMathMode(void* key, int mode) {
    ENTER_CUBLAS;
    if (unsigned(mode & ~disallow_reduced_precision) > tf32_math) return invalid_value;
    handle->math_mode = mode;
    return success;
}

EXPORT int cublasSetPointerMode_v2(void* key, unsigned mode) {
    ENTER_CUBLAS;
    if (mode > 1) return invalid_value;
    handle->scalars_on_device = mode;
    return success;
}

EXPORT int cublasSetWorkspace_v2(void* key, Address workspace, size_t bytes) {
    ENTER_CUBLAS;
    return workspace % 256 || (bytes && !allocation_holding(workspace, bytes)) ? invalid_value : success;
}

EXPORT int cublasGemmEx(void* key, int operation_a, int operation_b, int m, int n, int k, Address alpha, Address a,
                        DataType a_type, int lda, Address b, DataType b_type, int ldb, Address beta, Address c,
                        DataType c_type, int ldc, int compute_type, int algorithm) {
    ENTER_CUBLAS;
    return submit(*handle, {operation_a,
                            operation_b,
                            m,
                            n,
                            k,
                            alpha,
                            beta,
                            {a, a_type, lda},
                            {b, b_type, ldb},
                            {c, c_type, ldc},
                            compute_type,
                            algorithm});
}

EXPORT int cublasGemmStridedBatchedEx(void* key, int operation_a, int operation_b, int m, int n, int k, Address alpha,
                                      Address a, DataType a_type, int lda, long long a_stride, Address b,
                                      DataType b_type, int ldb, long long b_stride, Address beta, Address c,
                                      DataType c_type, int ldc, long long c_stride, int batch, int compute_type,
                                      int algorithm) {
    ENTER_CUBLAS;
    return submit(*handle, {operation_a,
                            operation_b,
                            m,
                            n,
                            k,
                            alpha,
                            beta,
                            {a, a_type, lda, a_stride},
                            {b, b_type, ldb, b_stride},
                            {c, c_type, ldc, c_stride},
                            compute_type,
                            algorithm,
                            batch});
}

EXPORT int cublasGemmBatchedEx(void* key, int operation_a, int operation_b, int m, int n, int k, Address alpha,
                               Address a, DataType a_type, int lda, Address b, DataType b_type, int ldb, Address beta,
                               Address c, DataType c_type, int ldc, int batch, int compute_type, int algorithm) {
    ENTER_CUBLAS;
    return submit(*handle, {operation_a,
                            operation_b,
                            m,
                            n,
                            k,
                            alpha,
                            beta,
                            {a, a_type, lda},
                            {b, b_type, ldb},
                            {c, c_type, ldc},
                            compute_type,
                            algorithm,
                            batch,
                            true});
}

#define ENTER_CUBLAS_LT \
    COUNT_CALL;         \
    std::lock_guard guard(driver_lock)

EXPORT int cublasLtMatmulDescCreate(void** key, int compute_type, DataType scale_type) {
    ENTER_CUBLAS_LT;
    if (scale_type != DataType::f32) return not_supported;
    *key = descriptions.add(std::make_shared<Attributes>(Attributes{{compute, compute_type}}));
    return success;
}

EXPORT int cublasLtMatmulDescSetAttribute(void* key, int which, const void* value, size_t bytes) {
    ENTER_CUBLAS_LT;
    if (which != transpose_a && which != transpose_b && which != epilogue && which != bias_pointer) return not_supported;
    return set_attribute(descriptions.find(key), which, value, bytes, which == bias_pointer ? 8 : 4);
}

EXPORT int cublasLtMatmulDescDestroy(void* key) {
    ENTER_CUBLAS_LT;
    return descriptions.remove(key) ? success : invalid_value;
}

EXPORT int cublasLtMatrixLayoutCreate(void** key, DataType type, uint64_t rows, uint64_t columns, int64_t leading) {
    ENTER_CUBLAS_LT;
    *key = layouts.add(std::make_shared<Layout>(type, int(rows), int(columns), int(leading)));
    return success;
}

EXPORT int cublasLtMatrixLayoutDestroy(void* key) {
    ENTER_CUBLAS_LT;
    return layouts.remove(key) ? success : invalid_value;
}

EXPORT int cublasLtMatmulPreferenceCreate(void** key) {
    ENTER_CUBLAS_LT;
    *key = preferences.add(std::make_shared<Attributes>());
    return success;
}

EXPORT int cublasLtMatmulPreferenceSetAttribute(void* key, int which, const void* value, size_t bytes) {
    ENTER_CUBLAS_LT;
    bool is_alignment = which >= alignment_a && which <= alignment_d;
    if (which != workspace_bytes && which != reduction_schemes && !is_alignment) return not_supported;
    return set_attribute(preferences.find(key), which, value, bytes, which == workspace_bytes ? 8 : 4);
}

EXPORT int cublasLtMatmulPreferenceDestroy(void* key) {
    ENTER_CUBLAS_LT;
    return preferences.remove(key) ? success : invalid_value;
}

EXPORT int cublasLtMatmulAlgoGetHeuristic(void* key, void* description, void* a, void* b, void* c, void* d,
                                          void* preference_key, int wanted, Heuristic* results, int* found) {
    ENTER_CUBLAS;
    auto preference = preferences.find(preference_key);
    if (!descriptions.find(description) || !preference || wanted < 1) return invalid_value;
    for (void* layout : {a, b, c, d})
        if (!layouts.find(layout)) return invalid_value;
    *results = {};
    for (int which = alignment_a; which <= alignment_d; which++)
        results->algorithm[0] = std::max<uint64_t>(results->algorithm[0], preference->count(which) ? (*preference)[which] : 256);
    *found = 1;
    return success;
}

EXPORT int cublasLtMatmul(void* key, void* description_key, Address alpha, Address a, void* a_key, Address b, void* b_key,
                          Address beta, Address c, void* c_key, Address d, void* d_key, const uint64_t* algorithm,
                          Address workspace, size_t bytes, void* stream) {
    ENTER_CUBLAS;
    auto found = descriptions.find(description_key);
    auto left = layouts.find(a_key), right = layouts.find(b_key), output = layouts.find(d_key);
    if (!found || !left || !right || !output) return invalid_value;
    if (workspace % 256 || (bytes && !allocation_holding(workspace, bytes))) return invalid_value;
    Attributes& description = *found;
    if (c != d || c_key != d_key || !algorithm || description[epilogue] != bias_epilogue) return not_supported;
    if ((a | b | d) % algorithm[0]) return not_supported;

    int operation_a = description[transpose_a], operation_b = description[transpose_b];
    auto sizes = [](const Layout& layout, bool transposed) {
        return transposed ? std::pair(layout.columns, layout.rows) : std::pair(layout.rows, layout.columns);
    };
    auto [m, k] = sizes(*left, operation_a);
    if (m != output->rows || sizes(*right, operation_b) != std::pair(k, output->columns)) return invalid_value;
    if (!description[bias_pointer]) return invalid_value;
    Request request = {operation_a, operation_b, m, output->columns, k, alpha, beta, {a, left->type, left->leading},
                       {b, right->type, right->leading}, {d, output->type, output->leading}, int(description[compute]), -1};
    request.bias = description[bias_pointer];
    return submit({handle->context, stream}, request);
}

}  // namespace cublas
