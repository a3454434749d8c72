#include <algorithm>
#include <optional>

#include "array/array.h"
#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/models/gpu_models.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

// Numbers of column sets whose pairs nearly fill a group. Few choices mean few compilations.
constexpr Size kSetChoices[] = {3, 7, 10, 15, 22};
// Fewer sums than this leave the kernel waiting for local memory; more overflow the registers.
constexpr Size kLeastWork = 4;
constexpr Size kMostWork = 7;
// Up to this, the registers hold two groups, and one multiplies while the other finds its weights.
constexpr Size kMostSharingWork = 5;
// Fewer rows than this make no full memory transaction.
constexpr Size kLeastRows = 8;
constexpr Size kNewtonGroupsPerUnit = 2;
// Weighted rows that the wide pass holds at a time.
constexpr Size kScratchBytes = 128 * kMiB;

// The macros of newton.cl.
struct NewtonShape {
  Size sets;
  Size work;
  Size rows;
  Size splits;

  [[nodiscard]] Size width() const { return sets * work; }
  [[nodiscard]] Size pairs() const { return sets * (sets + 1) / 2; }
  // Multiply-adds and loads of a work-item for each row.
  [[nodiscard]] double cost() const {
    return static_cast<double>(work * (work + 2) * ceil_div(rows, splits)) /
           static_cast<double>(rows);
  }
};

std::optional<NewtonShape> choose_shape(const DriverLimits& limits, Size group, Size width,
                                        DType type) {
  std::optional<NewtonShape> best;
  for (const Size sets : kSetChoices) {
    NewtonShape shape{sets, std::max(kLeastWork, ceil_div(width, sets)), 0, 0};
    const Size room = limits.local_memory / size_of(type) - 2 * group - 3 * shape.width();
    shape.rows = std::min(group, floor_power_of_two(room / (shape.width() | 1)));
    shape.splits = std::min(group / shape.pairs(), shape.rows);
    if (shape.work > kMostWork || shape.splits == 0 || shape.rows < kLeastRows) continue;
    if (!best || shape.cost() < best->cost()) best = shape;
  }
  return best;
}

SharedBuffer upload_point(GpuDevice& gpu, DType type, const NewtonPoint& point, Size width) {
  std::vector<double> interleaved(3 * width);
  for (std::size_t j = 0; j < point.coefficients.size(); ++j) {
    interleaved[3 * j] = point.scale[j];
    interleaved[3 * j + 1] = point.shift[j];
    interleaved[3 * j + 2] = point.coefficients[j];
  }
  return gpu.upload_as(type, interleaved);
}

NewtonSums unpack(const NewtonShape& shape, const double* products, Size coefficients) {
  NewtonSums sums(coefficients);
  for (Size a = 0; a < shape.work; ++a) {
    for (Size b = 0; b < shape.work; ++b) {
      for (Size set_a = 0; set_a < shape.sets; ++set_a) {
        for (Size set_b = 0; set_b <= set_a; ++set_b, ++products) {
          const Size i = set_a + a * shape.sets;
          const Size j = set_b + b * shape.sets;
          // A set paired with itself has each product twice.
          if (set_a != set_b || i >= j) sums.add_product(std::max(i, j), std::min(i, j), *products);
        }
      }
    }
  }
  sums.log_likelihood = *products;
  return sums;
}

NewtonSums narrow_pass(GpuDevice& gpu, const GpuDevice::Launcher& launch, const NewtonShape& shape,
                       const LikelihoodData& data, const NewtonPoint& point,
                       const std::function<void()>& meanwhile) {
  const Size width = shape.work * shape.work * shape.pairs() + 1;
  const Size affordable = gpu.pool().scratch() / (shape.splits * width * size_of(data.type));
  const Size groups =
      std::min({ceil_div(data.x.rows, shape.rows),
                gpu.limits().compute_units * kNewtonGroupsPerUnit, std::max<Size>(affordable, 1)});
  const SharedBuffer partials =
      gpu.pool().allocate(groups * shape.splits * width * size_of(data.type));
  const SharedBuffer on_device = upload_point(gpu, data.type, point, shape.width());
  launch(groups, likelihood_arguments(data).add(*on_device, static_cast<int>(point.from_response),
                                                *partials));
  const std::vector<double> products =
      read_sums(gpu, data.type, *partials, groups * shape.splits, width, meanwhile);
  return unpack(shape, products.data(), data.coefficients());
}

NewtonSums wide_pass(GpuDevice& gpu, const GpuDevice::Launcher& launch, const LikelihoodData& data,
                     const NewtonPoint& point, const std::function<void()>& meanwhile) {
  const Size width = data.coefficients() + 1;
  const Size scratch = std::min(kScratchBytes, gpu.pool().scratch());
  const Size chunk =
      std::min(data.x.rows, std::max(launch.group_size, scratch / (width * size_of(data.type))));
  const Array weighted = allocate_array(gpu, data.type, chunk * width);
  const Array log_likelihoods = allocate_array(gpu, data.type, data.x.rows);
  const Array total = allocate_array(gpu, data.type, width * width);
  const Array part = allocate_array(gpu, data.type, width * width);
  const SharedBuffer on_device = upload_point(gpu, data.type, point, width);

  for (Size first = 0; first < data.x.rows; first += chunk) {
    const LikelihoodData rows = data.middle_rows(first, std::min(chunk, data.x.rows - first));
    launch(ceil_div(rows.x.rows, launch.group_size),
           likelihood_arguments(rows).add(*on_device, static_cast<int>(point.from_response),
                                          *weighted.buffer, *log_likelihoods.buffer, first));
    const MatrixView view = MatrixView::dense(*weighted.buffer, rows.x.rows, width);
    gpu.linalg().multiply(data.type, view.transpose(), view, *(first == 0 ? total : part).buffer);
    if (first > 0) gpu.arrays().evaluate(total.expression() + part.expression(), *total.buffer);
  }

  if (meanwhile) meanwhile();
  std::vector<double> products(total.length);
  gpu.download(products.data(), DType::kDouble, *total.buffer, data.type, 0, total.length);
  NewtonSums sums(data.coefficients());
  for (Size column = 0; column < width; ++column) {
    for (Size row = column; row < width; ++row) {
      sums.add_product(row, column, products[column * width + row]);
    }
  }
  const Summary summary =
      gpu.arrays().reduce({{log_likelihoods.expression(), Statistic::kTotal}}).front();
  sums.log_likelihood = summary.missing == 0 ? summary.total.value() : std::nan("");
  return sums;
}

}  // namespace

NewtonSums GpuModels::newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                                  const std::function<void()>& meanwhile) {
  std::optional<NewtonShape> shape;
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    shape = choose_shape(gpu_.limits(), group, data.coefficients() + 1, data.type);
    if (!shape) return family_kernel("models/weigh", group, "", &data.family, data.type);
    return family_kernel("models/newton", group,
                         define({{"SETS", shape->sets},
                                 {"WORK", shape->work},
                                 {"AT_ONCE", shape->work <= kMostSharingWork ? 2 : 1},
                                 {"ROWS", shape->rows},
                                 {"SPLITS", shape->splits}}),
                         &data.family, data.type);
  });
  return shape ? narrow_pass(gpu_, launch, *shape, data, point, meanwhile)
               : wide_pass(gpu_, launch, data, point, meanwhile);
}

}  // namespace gpubase::gpu
