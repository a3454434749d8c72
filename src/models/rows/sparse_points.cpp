// The log-likelihood of a SparseDesign at many points, with gradients or without.

#include <algorithm>
#include <cmath>

#include "models/rows/sparse_design.h"
#include "runtime/host.h"
#include "runtime/progress.h"

namespace gpubase {
namespace {

// Points that share a read of the design. Each takes a few vectors of its rows.
constexpr Size kVectorsOfPoint = 4;
constexpr Size kLeastPoints = 4;
constexpr Size kMostElements = 32 * kMiB;
// A row's part of the product and its terms, in multiply-adds.
constexpr double kWorkOfSparseRow = 400;

double total_of(const Summary& sum) { return sum.missing != 0 ? std::nan("") : sum.total.value(); }

}  // namespace

class SparseDesign::Points final : public GradientPass {
 public:
  Points(const SparseDesign& design, const Regression& regression)
      : design_(design),
        device_(*design.x_.device),
        family_(regression.family),
        added_(regression.intercept && !regression.skips_first_column ? 1 : 0),
        size_(design.x_.columns() + added_ + family_.shared_count) {
    const Size elements = std::min(
        {kMostElements, static_cast<Size>(device_.fixed_launch_work(kDouble) / kWorkOfSparseRow),
         device_.pool().scratch() / (kVectorsOfPoint * size_of(kDouble))});
    at_once_ = std::max(kLeastPoints, elements / std::max(design.x_.rows(), size_));
  }

  void run(int count, const double* points, double* results) override {
    for (Size first = 0; first < count; first += at_once_) {
      find_gradients(predict(std::min(at_once_, count - first), points + first * size_),
                     results + first * (size_ + 1));
    }
  }

  [[nodiscard]] std::vector<double> values(const std::vector<double>& points) const {
    const Size count = static_cast<Size>(points.size()) / size_;
    std::vector<double> all;
    for (Size first = 0; first < count; first += at_once_) {
      host().poll_interrupt();
      const Batch batch = predict(std::min(at_once_, count - first), &points[first * size_]);
      const Reduction sums{weighted(batch, families::LOG_LIKELIHOOD), Statistic::kTotal,
                           batch.count};
      for (const Summary& sum : device_.arrays().reduce({sums})) all.push_back(total_of(sum));
      Progress::advance(Progress::Unit::kRows,
                        static_cast<double>(batch.predictors.length) / static_cast<double>(count));
    }
    return all;
  }

 private:
  struct Batch {
    Size count;
    Array predictors;
    Array thetas;
  };

  [[nodiscard]] Batch predict(Size count, const double* points) const {
    const Sparse& x = design_.x_;
    const Array parameters = store(device_, host_vector(points, kDouble, size_ * count));
    const auto parameter = [&](Size j, Size each) {
      return gather(parameters.expression(),
                    counter(each * count, {each, 0}) * index_scalar(size_) + index_scalar(j));
    };
    const Array product = allocate_array(device_, kDouble, x.rows() * count);
    multiply_sparse(
        device_, x.by_rows,
        MatrixView::dense(*parameters.buffer, size_, count).middle_rows(added_, x.columns()),
        MatrixView::dense(*product.buffer, x.rows(), count));
    const Expr slopes = product.expression();
    return {count, design_.with_offset(added_ > 0 ? slopes + parameter(0, x.rows()) : slopes),
            family_.shared_count > 0 ? store(device_, parameter(size_ - 1, 1)) : Array{}};
  }

  [[nodiscard]] Expr weighted(const Batch& batch, families::Quantity quantity) const {
    return design_.weighted(
        find_quantity(family_, quantity, batch.predictors, design_.y_, batch.thetas));
  }

  void find_gradients(const Batch& batch, double* results) const {
    using namespace families;
    const Size count = batch.count;
    const Size columns = design_.x_.columns();
    const Array residuals = store(device_, weighted(batch, SCORE));
    const std::vector<double> slopes = design_.transposed_times(residuals);
    std::vector<Reduction> wanted = {{weighted(batch, LOG_LIKELIHOOD), Statistic::kTotal, count},
                                     {residuals.expression(), Statistic::kTotal, count}};
    if (family_.shared_count > 0)
      wanted.push_back({weighted(batch, THETA_SCORE), Statistic::kTotal, count});
    const std::vector<Summary> sums = device_.arrays().reduce(wanted);
    for (Size k = 0; k < count; ++k, results += size_ + 1) {
      results[0] = total_of(sums[count + k]);
      std::copy_n(slopes.begin() + k * columns, columns, results + added_);
      if (family_.shared_count > 0) results[size_ - 1] = total_of(sums[2 * count + k]);
      results[size_] = total_of(sums[k]);
    }
  }

  const SparseDesign& design_;
  Device& device_;
  Family family_;
  Size added_;
  Size size_;
  Size at_once_;
};

Answer SparseDesign::answer_to(const ValuesQuery& query) const {
  return Answer::of(Points(*this, query.regression).values(query.points));
}

std::unique_ptr<GradientPass> SparseDesign::gradient_pass(const Regression& regression,
                                                          int /*chains*/,
                                                          const ChainRows& /*rows*/) {
  return std::make_unique<Points>(*this, regression);
}

}  // namespace gpubase
