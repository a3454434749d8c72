#pragma once

#include <vector>

#include "array/backend.h"

// The members of ArrayBackend that run an expression.
namespace gpubase::cpu {

void evaluate(const Expr& expression, void* result);
std::vector<Summary> reduce(const std::vector<Reduction>& reductions);

void fold(const Expr& values, Fold fold, const Axis& axis, void* result);
void scan(const Expr& values, Fold fold, void* result);
void scan_runs(const Expr& values, Fold fold, Size length, void* result);

void transpose(const Expr& values, Size rows, void* result);
void scatter(const Expr& positions, DType type, void* result);
Expr true_positions(const Expr& mask, bool keeps_missing, MemoryPool& pool);
void put(const Expr& positions, const Expr& values, void* result);

void select(const Runs& runs, Size rank, void* result);
void sort_greatest(const Runs& runs, Size count, void* result);
Census sift(const Runs& values, double low, double high, void* kept, Size room);
// `order` may be null.
void sort(const Runs& runs, Direction direction, MemoryPool& pool, void* values,
          std::int32_t* order);

void search(const Expr& values, const Runs& sorted, bool counts_equal, std::int32_t* result);
void match(const Runs& values, const Runs& table, MemoryPool& pool, std::int32_t* result);
Size unique(const Runs& values, void* result);

void count_by_group(const Groups& groups, std::int32_t* result);
void fold_by_group(const Runs& columns, Fold fold, const Groups& groups, void* result);

void distances(DistanceMetric metric, DType type, const MatrixView& matrix, void* result);

}  // namespace gpubase::cpu
