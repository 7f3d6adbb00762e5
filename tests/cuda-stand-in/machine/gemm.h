// One matrix product, in column-major order.
#pragma once

#include "common.h"

// The values of cudaDataType.
enum class DataType : int { f32 = 0, f64 = 1, f16 = 2, bf16 = 14 };

constexpr size_t size_of(DataType type) { return type == DataType::f64 ? 8 : type == DataType::f32 ? 4 : 2; }

struct Matrix {
    Address address;
    DataType type;
    int leading;
    // As stored, before any transposition.
    int rows, columns;
    bool transposed;
};

// c = alpha a b + beta c
struct Gemm {
    Matrix a, b, c;
    double alpha, beta;
    bool rounds_to_tf32;
    int device;
    // Null, or a column of c's type that is added to each of c's.
    Address bias;
};

// Returns a driver error code, and describes any fault on stderr.
int run_gemm(const Gemm& gemm);
