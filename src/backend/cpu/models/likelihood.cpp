#include "backend/cpu/models/likelihood.h"

#include <algorithm>
#include <vector>

#include "backend/cpu/simd/simd.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

// Rows are cut into at most this many parts, each a task with partial sums of its own. The cut
// depends on the data's shape alone, so the number of threads changes no bit.
constexpr Size kMostParts = 64;
// Less work than this many elements is not worth a hand-over to another thread.
constexpr Size kLeastPartElements = 16 * kKiB;
constexpr Size kMostPartialBytes = 128 * kMiB;
// A task takes so many points, which then share a block while it is in the cache.
constexpr Size kTaskPoints = 128;

static_assert(kRowBlock <= ChainRows::kSpareRows);

// No vector of it straddles two cache lines.
struct alignas(64) Column {
  double rows[kRowBlock];
};

template <class Real>
const Real* from_row(const MatrixView& view, Size row) {
  return view.buffer != nullptr ? view.data<Real>() + row : nullptr;
}

// The data as whole blocks. A last, short block is a padded copy.
template <class Real>
class Blocks {
 public:
  Blocks(const LikelihoodData& data, Size partial_size)
      : data_(data), count_(ceil_div(data.x.rows, kRowBlock)) {
    const Size elements = data.x.rows * (data.x.columns + 1);
    const Size affordable = kMostPartialBytes / (partial_size * size_of(DType::kDouble));
    const Size parts = std::min({kMostParts, elements / kLeastPartElements, affordable});
    per_part_ = ceil_div(count_, std::max<Size>(parts, 1));
    if (const Size rows = data.x.rows % kRowBlock; rows > 0) pad(in_place(count_ - 1), rows);
  }

  [[nodiscard]] Size parts() const { return ceil_div(count_, per_part_); }

  template <class Visit>
  void visit_part(Size part, const Visit& visit) const {
    for (Size index = part * per_part_; index < std::min(count_, (part + 1) * per_part_); ++index) {
      RowBlockOf<Real> block =
          index == count_ - 1 && !padding_.empty() ? padded() : in_place(index);
      if (const ChainRows& rows = data_.chain_rows; rows.are_given()) {
        block.chain_offsets = rows.offsets.data<Real>() + index * kRowBlock;
        block.residuals = rows.residuals.data<Real>() + index * kRowBlock;
        block.chain_stride = rows.offsets.stride;
      }
      visit(block);
    }
  }

 private:
  [[nodiscard]] RowBlockOf<Real> in_place(Size index) const {
    const Size row = index * kRowBlock;
    return {from_row<Real>(data_.x, row),
            data_.x.stride,
            data_.x.columns,
            data_.intercept,
            from_row<Real>(data_.y, row),
            from_row<Real>(data_.weights, row),
            from_row<Real>(data_.offset, row),
            &data_.family};
  }

  // The padding holds y, the weights, the offset and then the columns.
  [[nodiscard]] RowBlockOf<Real> padded() const {
    const Real* y = padding_.data();
    return {y + 3 * kRowBlock, kRowBlock,         data_.x.columns, data_.intercept, y,
            y + kRowBlock,     y + 2 * kRowBlock, &data_.family};
  }

  void pad(const RowBlockOf<Real>& block, Size rows) {
    padding_.resize((3 + block.columns) * kRowBlock);
    Real* to = padding_.data();
    std::copy_n(block.y, rows, to);
    std::fill_n(to + kRowBlock, rows, Real{1});
    if (block.weights != nullptr) std::copy_n(block.weights, rows, to + kRowBlock);
    if (block.offset != nullptr) std::copy_n(block.offset, rows, to + 2 * kRowBlock);
    for (Size j = 0; j < block.columns; ++j) {
      // Repeating a real row keeps the standardised values finite.
      Real* column = to + (3 + j) * kRowBlock;
      std::fill_n(column, kRowBlock, block.x[j * block.stride]);
      std::copy_n(block.x + j * block.stride, rows, column);
    }
  }

  LikelihoodData data_;
  Size count_;
  Size per_part_;
  std::vector<Real> padding_;
};

template <class Real>
class CpuGradientPass final : public GradientPass {
 public:
  CpuGradientPass(const LikelihoodData& data, int chains)
      : width_(data.parameters()),
        each_(width_ + data.values_of_point()),
        // Whole cache lines, and one to spare, keep the threads' sums apart.
        partial_size_(round_up(each_ * chains, 8) + 8),
        blocks_(data, partial_size_),
        partials_(blocks_.parts() * partial_size_) {}

  void run(int count, const double* points, double* results) override {
    const Size size = each_ * count;
    points_.assign(points, points + width_ * count);
    const auto gradient = std::get<SamplerLoops<Real>>(simd().samplers).gradient;
    parallel_for(blocks_.parts(), [&](Size part) {
      double* sums = partials_.data() + part * partial_size_;
      std::fill_n(sums, size, 0.0);
      blocks_.visit_part(part, [&](RowBlockOf<Real> block) {
        for (int chain = 0; chain < count; chain += kChainBatch) {
          gradient(block, std::min(kChainBatch, count - chain), &points_[chain * width_],
                   sums + chain * each_);
          if (block.chain_offsets == nullptr || chain + kChainBatch >= count) continue;
          block.chain_offsets += kChainBatch * block.chain_stride;
          block.residuals += kChainBatch * block.chain_stride;
        }
      });
    });
    std::fill_n(results, size, 0.0);
    for (Size part = 0; part < blocks_.parts(); ++part) {
      for (Size i = 0; i < size; ++i) results[i] += partials_[part * partial_size_ + i];
    }
  }

 private:
  Size width_;
  Size each_;
  Size partial_size_;
  Blocks<Real> blocks_;
  std::vector<Real> points_;
  std::vector<double> partials_;
};

template <class Real>
std::vector<double> values_in(const LikelihoodData& data, Size count, const double* given) {
  const std::vector<Real> points(given, given + count * data.parameters());
  const Size each = data.values_of_point();
  const Blocks<Real> blocks(data, count * each);
  const Size batches = ceil_div(count, kTaskPoints);
  const auto add_values = std::get<SamplerLoops<Real>>(simd().samplers).values;
  std::vector<std::vector<double>> parts(blocks.parts(), std::vector<double>(count * each));
  parallel_for(blocks.parts() * batches, [&](Size task) {
    const Size first = task % batches * kTaskPoints;
    blocks.visit_part(task / batches, [&](const RowBlockOf<Real>& block) {
      add_values(block, std::min(kTaskPoints, count - first), &points[first * data.parameters()],
                 &parts[task / batches][first * each]);
    });
  });
  return merged(std::move(parts));
}

}  // namespace

NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point) {
  const Size width = round_up(data.coefficients() + 1, kColumnGroup);
  const Blocks<double> blocks(data, width * width);
  const Standardisation standardisation{point.scale.data(), point.shift.data(),
                                        point.coefficients.data(), point.from_response};
  std::vector<std::vector<double>> products(blocks.parts());
  std::vector<KahanSum> log_likelihoods(blocks.parts());
  parallel_for(blocks.parts(), [&](Size part) {
    std::vector<Column> columns(width);
    auto* weighted = reinterpret_cast<double*>(columns.data());
    products[part].resize(width * width);
    blocks.visit_part(part, [&](const RowBlock& block) {
      log_likelihoods[part].add(simd().weigh(block, standardisation, weighted));
      simd().cross(weighted, width, products[part].data());
    });
  });

  NewtonSums sums(data.coefficients());
  for (const KahanSum& partial : log_likelihoods) sums.log_likelihood += partial.value();
  for (Size column = 0; column < width; ++column) {
    for (Size row = column; row < width; ++row) {
      double sum = 0;
      for (const std::vector<double>& product : products) sum += product[column * width + row];
      sums.add_product(row, column, sum);
    }
  }
  return sums;
}

std::vector<double> values(const LikelihoodData& data, Size count, const double* points) {
  return (data.is_remainder() ? values_in<float> : values_in<double>)(data, count, points);
}

std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) {
  if (data.is_remainder()) return std::make_unique<CpuGradientPass<float>>(data, chains);
  return std::make_unique<CpuGradientPass<double>>(data, chains);
}

}  // namespace gpubase::cpu
