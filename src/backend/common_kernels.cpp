// The most common come first. A kernel that is not here is compiled when it is first needed.

#include "backend/common_kernels.h"

#include <array>
#include <memory>
#include <utility>

#include "array/array.h"
#include "array/tier.h"
#include "linalg/backend.h"
#include "models/backend.h"
#include "models/maximum/approach.h"

namespace gpubase {
namespace {

constexpr DType kInteger = DType::kInteger;
constexpr Size kShort = 100;
constexpr Size kLong = 100000;
// Scans take another kernel from here on.
constexpr Size kVeryLong = Size{1} << 21;
constexpr Family kNormal = family_with(families::NORMAL, families::IDENTITY);
constexpr int kChains = 4;

using Shape = std::array<Size, 2>;
constexpr Shape kProductShapes[] = {
    {kShort, 1}, {1, kShort}, {8, 8}, {kShort, kShort}, {4096, 4096}};

class Tour {
 public:
  explicit Tour(Device& device) : device_(device), real_(type_on(device, DType::kDouble)) {}

  void foresee_all() {
    everyday_work();
    for (const char* name : {"+", "exp", "log", "^", "runif_double", "rnorm_double"})
      operations(name);
    for (const DType type : {real_, kInteger}) summaries(type);
    for (const DType type : {real_, kInteger}) sorts(type);
    products(0);
    if (real_ == DType::kDouble) models(kLogistic);
    for (const DType type : {real_, kInteger}) movements(type);
    for (const DType type : {real_, kInteger}) groups(type);
    for (const Op& op : all_ops()) operations(op.name);
    for (const int sign : {-1, 1}) products(sign);
    for (const Fold fold : {Fold::kLeast, Fold::kGreatest, Fold::kProduct})
      scans_of_expressions(real_, fold);
    for (const Fold fold : {Fold::kSum, Fold::kLeast, Fold::kGreatest}) {
      for (const DType type : {kInteger, DType::kIndex}) scans_of_expressions(type, fold);
    }
    transforms();
    if (real_ != DType::kDouble) return;
    models(kNormal);
    models(family_with(families::POISSON, families::LOG));
  }

 private:
  void foresee(const std::function<void()>& work) { device_.foresee(work, false); }
  ArrayBackend& arrays() { return device_.arrays(); }
  LinalgBackend& linalg() { return device_.linalg(); }

  [[nodiscard]] Expr vector(DType type, Size length = kLong) const {
    return device_vector(nothing_, type, length);
  }

  // The length of some kernels' batches follows the number of vectors that an expression reads.
  [[nodiscard]] std::array<Expr, 4> expressions(DType type, Size length) const {
    std::array<Expr, 4> all{vector(type, length)};
    for (std::size_t k = 1; k < all.size(); ++k) {
      all[k] = all[k - 1];
      for (int added = 0; added < 1 << (k - 1); ++added) all[k] = all[k] + vector(type, length);
    }
    return all;
  }

  [[nodiscard]] MatrixView matrix(Size rows, Size columns, bool is_transposed = false) const {
    if (is_transposed) std::swap(rows, columns);
    const MatrixView stored = MatrixView::dense(*nothing_, rows, columns);
    return is_transposed ? stored.transpose() : stored;
  }

  // One plain form of what most scripts do, so that a machine's first script finds it ready. The
  // slowest to compile come first.
  void everyday_work() {
    factorisations();
    operations("pt");
    if (real_ == DType::kDouble) quantities();
    for (const Statistic statistic : {Statistic::kMoments, Statistic::kRange})
      foresee([&] { arrays().reduce({{vector(real_), statistic}}); });
    for (const DType type : {real_, kInteger}) {
      foresee([&] { arrays().evaluate(vector(type), *nothing_); });
      for (const Fold fold : {Fold::kSum, Fold::kMean}) {
        if (is_defined(fold, type)) whole_fold(type, fold);
      }
    }
    foresee([&] { arrays().scan(vector(kInteger), Fold::kSum, *nothing_); });
    sorts(real_);
    for (const auto& shape : kProductShapes) {
      if (shape[0] * shape[1] <= kLong) product(shape, 0);
    }
    for (const MatrixView& a : {matrix(kLong, 2), matrix(2, kLong, true)})
      foresee([&] { linalg().multiply(real_, a, matrix(a.columns, 1), matrix(a.rows, 1), {}); });
    if (real_ != DType::kDouble) return;
    multilevel_model();
    const RowFormula total{kLong, 1, {}, {{RowStep::Kind::kNumber}}, {{RowSum::Kind::kTotal, 0}}};
    foresee([&] { linalg().build_row_pass(total); });
  }

  void whole_fold(DType type, Fold fold) {
    foresee([&] { arrays().fold(vector(type), fold, {1, kLong, 1}, *nothing_); });
  }

  void operations(std::string_view name) {
    for (const DType type : {real_, DType::kIndex}) {
      const Op* op = find_op(name, type);
      if (op == nullptr || type_on(device_, op->result) != op->result) continue;
      std::vector<Expr> operands(op->arity, vector(type));
      if (op->takes_condition) operands.front() = vector(DType::kLogical);
      foresee([&] { arrays().evaluate(operation(*op, operands), *nothing_); });
    }
  }

  void summaries(DType type) {
    for (const Expr& values : expressions(type, kLong)) {
      for (const Statistic statistic : {Statistic::kTotal, Statistic::kMoments, Statistic::kRange})
        foresee([&] { arrays().reduce({{values, statistic}}); });
    }
    for (const Fold fold : {Fold::kSum, Fold::kMean, Fold::kGreatest, Fold::kLeast,
                            Fold::kFirstGreatest, Fold::kMeanOfPresent, Fold::kProduct}) {
      if (!is_defined(fold, type)) continue;
      whole_fold(type, fold);
      if (!can_scan(fold)) continue;
      foresee([&] { arrays().scan(vector(type), fold, *nothing_); });
      foresee([&] { arrays().scan(vector(type, kVeryLong), fold, *nothing_); });
      foresee([&] { arrays().scan_runs(vector(type), fold, 2, *nothing_); });
    }
    scans_of_expressions(type, Fold::kSum);
  }

  void scans_of_expressions(DType type, Fold fold) {
    for (const Expr& values : expressions(type, kLong))
      foresee([&] { arrays().scan(values, fold, *nothing_); });
  }

  void movements(DType type) {
    foresee([&] { arrays().transpose(vector(type), kShort, *nothing_); });
    foresee([&] { arrays().put(vector(DType::kIndex), vector(type), *nothing_); });
    foresee([&] {
      arrays().scatter(vector(DType::kIndex), type == kInteger ? type : DType::kIndex, *nothing_);
    });
  }

  void sorts(DType type) {
    for (const Size length : {kLong, Size{2}}) {
      for (const bool with_order : {false, true})
        foresee([&] { arrays().sort({nothing_.get(), type, length}, {}, with_order); });
    }
    const Runs runs{nothing_.get(), type, kLong};
    foresee([&] { arrays().sift(runs, 0, 1, *nothing_, 1); });
    foresee([&] {
      arrays().match({nothing_.get(), type, 1}, {nothing_.get(), type, 1}, *nothing_);
    });
    foresee([&] { arrays().search(vector(type), runs, false, *nothing_); });
    if (is_real(type)) foresee([&] { arrays().sort_greatest(runs, 1, *nothing_); });
  }

  void groups(DType type) {
    for (const Size count : {kShort, kLong / 10}) {
      const Groups groups{nothing_.get(), kLong, 1, count};
      foresee([&] { arrays().count_by_group(groups, *nothing_); });
      foresee([&] {
        arrays().fold_by_group({nothing_.get(), type, kLong}, Fold::kSum, groups, *nothing_);
      });
    }
  }

  void products(int sign) {
    for (const auto& shape : kProductShapes) product(shape, sign);
  }

  void product(const Shape& shape, int sign) {
    const Size m = shape[0];
    const Size n = shape[1];
    const Size depth = m * n > kLong ? 1 : 1024;
    // Few calls transpose both factors.
    for (const int transposed : {0, 1, 2}) {
      foresee([&] {
        linalg().multiply(real_, matrix(m, depth, transposed == 1),
                          matrix(depth, n, transposed == 2), matrix(m, n), {sign});
      });
    }
  }

  void factorisations() {
    const MatrixView a = matrix(2, 2);
    foresee([&] { linalg().cholesky(real_, a, *nothing_); });
    foresee([&] { linalg().solve_triangular(real_, {a, true}, a); });
    foresee([&] { linalg().lu(real_, a, {nothing_.get(), 0}); });
    foresee([&] { linalg().swap_rows(real_, a, {nothing_.get(), 0}, 1); });
  }

  // Those of most powers of two and of ten.
  void transforms() {
    constexpr std::array<Size, 2> kFactors[] = {{16, 16}, {16, 8}, {16, 4}, {16, 2},
                                                {16, 1},  {8, 1},  {4, 1},  {2, 1},
                                                {10, 10}, {10, 1}, {10, 2}};
    for (const auto& factors : kFactors) {
      for (const Buffer* imaginary : std::array<Buffer*, 2>{nullptr, nothing_.get()}) {
        foresee([&] {
          linalg().fourier_pass({real_, 1, factors[0] * factors[1], 1, factors[0], factors[1]},
                                {nothing_.get(), imaginary}, {nothing_.get(), nothing_.get()});
        });
      }
    }
  }

  void quantities() {
    const Array rows{&device_, nothing_, DType::kDouble, 1};
    foresee([&] {
      device_.models().find_quantity(kLogistic, families::MEAN, rows, rows, {}, *nothing_);
    });
  }

  [[nodiscard]] LikelihoodData rows_of(const Family& family, Size columns) const {
    LikelihoodData data;
    data.family = family;
    data.x = matrix(1, columns);
    data.y = matrix(1, 1);
    return data;
  }

  void gradient_pass(const LikelihoodData& data, int chains) {
    foresee([&] { device_.models().gradient_pass(data, chains)->run(0, nullptr, nullptr); });
  }

  void passes(const LikelihoodData& data) {
    constexpr Size kMostSampledColumns = 32;
    ModelBackend& backend = device_.models();
    const std::vector<double> point(data.x.columns);
    foresee([&] { backend.newton_pass(data, {point, point, point}, nullptr); });
    if (data.x.columns == 1) foresee([&] { backend.values(data, 1, point.data(), nullptr); });
    if (data.x.columns <= kMostSampledColumns) gradient_pass(data, kChains);
    if (data.coefficients() >= kLeastApproachedCoefficients) gradient_pass(data, 1);
  }

  void models(const Family& family) {
    constexpr Size kMostColumns = 160;
    for (Size columns = 1; columns <= kMostColumns; columns += 3) passes(rows_of(family, columns));
  }

  void multilevel_model() {
    LikelihoodData data = rows_of(kNormal, 1);
    passes(data);
    data.chain_rows = {matrix(1, kChains), matrix(1, kChains)};
    gradient_pass(data, kChains);
    for (const MatrixView& factor : {matrix(2, kChains), matrix(kChains, 2).transpose()})
      foresee([&] { linalg().multiply_sparse({}, factor, matrix(2, kChains)); });
  }

  Device& device_;
  DType real_;
  // No kernel runs, so none reads or writes it.
  SharedBuffer nothing_ = std::make_shared<Buffer>();
};

}  // namespace

void foresee_common_kernels(Device& device) {
  const ChosenTier interpreted(Tier::kInterpreted);
  Tour(device).foresee_all();
}

}  // namespace gpubase
