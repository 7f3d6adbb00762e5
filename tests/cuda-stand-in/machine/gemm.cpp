#include "gemm.h"

#include <bit>
#include <cmath>
#include <cstdio>

#include "memory.h"

namespace {

// Rounds to nearest, with ties to even, leaving the low `dropped` bits zero.
float round_mantissa(float value, unsigned dropped) {
    if (std::isnan(value)) return NAN;
    uint32_t bits = std::bit_cast<uint32_t>(value);
    bits += (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
    return std::bit_cast<float>(bits >> dropped << dropped);
}

template <class T> T load_element(const Matrix& matrix, size_t index) {
    switch (matrix.type) {
        case DataType::f64: return reinterpret_cast<const double*>(matrix.address)[index];
        case DataType::f32: return reinterpret_cast<const float*>(matrix.address)[index];
        case DataType::f16: return reinterpret_cast<const _Float16*>(matrix.address)[index];
        default: return std::bit_cast<float>(uint32_t(reinterpret_cast<const uint16_t*>(matrix.address)[index]) << 16);
    }
}

template <class T> void store_element(const Matrix& matrix, size_t index, T value) {
    switch (matrix.type) {
        case DataType::f64: reinterpret_cast<double*>(matrix.address)[index] = value; break;
        case DataType::f32: reinterpret_cast<float*>(matrix.address)[index] = value; break;
        case DataType::f16: reinterpret_cast<_Float16*>(matrix.address)[index] = _Float16(value); break;
        default:
            reinterpret_cast<uint16_t*>(matrix.address)[index] =
                std::bit_cast<uint32_t>(round_mantissa(value, 16)) >> 16;
    }
}

// The operand as the product sees it: transposed, dense and in the type of the sums.
template <class T> std::vector<T> unpack(const Matrix& matrix, bool rounds_to_tf32) {
    size_t rows = matrix.rows, columns = matrix.columns;
    std::vector<T> dense(rows * columns);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++) {
            T value = load_element<T>(matrix, row + column * matrix.leading);
            if (rounds_to_tf32) value = round_mantissa(value, 13);
            dense[matrix.transposed ? column + row * columns : row + column * rows] = value;
        }
    return dense;
}

template <class T>
__attribute__((optimize("O3"))) void add_scaled(T* __restrict sums, const T* column, T scale, size_t count) {
    for (size_t i = 0; i < count; i++) sums[i] += column[i] * scale;
}

Matrix bias_of(const Gemm& gemm) { return {gemm.bias, gemm.c.type, gemm.c.rows, gemm.c.rows, 1, false}; }

template <class T> void multiply(const Gemm& gemm, size_t depth) {
    // Sums go in runs, as a GPU's tiles do, which keeps long ones accurate.
    constexpr size_t run_length = 64;
    size_t rows = gemm.c.rows, columns = gemm.c.columns;
    std::vector<T> a, b, sums, run;
    if (depth) a = unpack<T>(gemm.a, gemm.rounds_to_tf32), b = unpack<T>(gemm.b, gemm.rounds_to_tf32);
    for (size_t column = 0; column < columns; column++) {
        sums.assign(rows, 0);
        for (size_t start = 0; start < depth; start += run_length) {
            run.assign(rows, 0);
            for (size_t k = start; k < depth && k < start + run_length; k++)
                add_scaled(run.data(), &a[k * rows], b[k + column * depth], rows);
            add_scaled(sums.data(), run.data(), T(1), rows);
        }
        for (size_t row = 0; row < rows; row++) {
            size_t index = row + column * gemm.c.leading;
            T value = T(gemm.alpha) * sums[row];
            if (gemm.beta != 0) value += T(gemm.beta) * load_element<T>(gemm.c, index);
            if (gemm.bias) value += load_element<T>(bias_of(gemm), row);
            store_element(gemm.c, index, value);
        }
    }
}

size_t extent(const Matrix& matrix) {
    return ((matrix.columns - 1) * size_t(matrix.leading) + matrix.rows) * size_of(matrix.type);
}

int check_matrix(const Matrix& matrix, char name, int device) {
    const Allocation* allocation = allocation_holding(matrix.address, extent(matrix));
    bool misaligned = matrix.address % size_of(matrix.type);
    bool foreign = allocation && allocation->device != device && allocation->device != pinned_host;
    if (allocation && !misaligned && !foreign) return CUDA_SUCCESS;
    fprintf(stderr, "CUDA stand-in: cuBLAS matrix %c (%d by %d, leading dimension %d) is %s\n", name, matrix.rows,
            matrix.columns, matrix.leading,
            misaligned ? "misaligned"
            : foreign  ? "on another device"
                       : "out of bounds");
    return misaligned ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

void mark_matrix_written(const Matrix& matrix) {
    Allocation* allocation = allocation_holding(matrix.address, extent(matrix));
    if (matrix.leading == matrix.rows) return allocation->mark_written(matrix.address, extent(matrix));
    size_t element = size_of(matrix.type);
    for (size_t column = 0; column < size_t(matrix.columns); column++)
        allocation->mark_written(matrix.address + column * matrix.leading * element, matrix.rows * element);
}

}  // namespace

int run_gemm(const Gemm& gemm) {
    size_t depth = gemm.alpha == 0 ? 0 : gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
    int error = check_matrix(gemm.c, 'C', gemm.device);
    if (!error && depth) error = check_matrix(gemm.a, 'A', gemm.device);
    if (!error && depth) error = check_matrix(gemm.b, 'B', gemm.device);
    if (!error && gemm.bias) error = check_matrix(bias_of(gemm), 'v', gemm.device);
    if (error) return error;
    if (gemm.c.type == DataType::f64) multiply<double>(gemm, depth);
    else multiply<float>(gemm, depth);
    mark_matrix_written(gemm.c);
    return CUDA_SUCCESS;
}
