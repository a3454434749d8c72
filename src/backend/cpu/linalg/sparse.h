#pragma once

#include "linalg/compressed.h"

// These have the meanings that LinalgBackend gives them.
namespace gpubase::cpu {

void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c);
void multiply_tall_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c);
void weighted_gram(const WeightedGram& gram, const Buffer& result);
void sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                     const Buffer& result);
void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                     ConjugateState& state);

}  // namespace gpubase::cpu
