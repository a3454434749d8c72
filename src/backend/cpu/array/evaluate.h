#pragma once

#include <vector>

#include "array/backend.h"

// The members of ArrayBackend that run an expression.
namespace gpubase::cpu {

void evaluate(const Expr& expression, void* result);
std::vector<Summary> reduce(const std::vector<Reduction>& reductions);

void fold(const Expr& values, Fold fold, const Axis& axis, void* result);
void scan(const Expr& values, Fold fold, void* result);

void transpose(const Expr& values, Size rows, void* result);
void scatter(const Expr& positions, DType type, void* result);
void put(const Expr& positions, const Expr& values, void* result);

void select(const Runs& runs, Size rank, void* result);
void sort_greatest(const Runs& runs, Size count, void* result);
void sum_by_group(const Runs& columns, const std::int32_t* groups, Size count, void* result);

void distances(DistanceMetric metric, DType type, const MatrixView& matrix, void* result);

}  // namespace gpubase::cpu
