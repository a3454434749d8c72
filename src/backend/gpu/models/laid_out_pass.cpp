#include "backend/gpu/models/laid_out_pass.h"

#include <numeric>

#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {

void LaidOutPass::lay_out(bool is_resident) {
  plan_ = prepare(is_resident);
  data_arguments_ = likelihood_arguments(data_);
  layout_ = {&gpu_, {}, {}, plan_.row_groups, 0, {}, {}};
  layout_.width = ceil_div(chains_, plan_.batch_chains) * plan_.batch_sums;
  layout_.partials = gpu_.pool().allocate(plan_.row_groups * layout_.width * size_of(data_.type));
  const Size first = data_.intercept ? -1 : 0;
  const Size after_theta = data_.x.columns + 1;
  for (Size chain = 0; chain < chains_; ++chain) {
    const Size batch = chain / plan_.batch_chains;
    const Size own = chain % plan_.batch_chains;
    const auto add_result = [&](Size column) {
      const auto [place, count] = plan_.sums(own, column);
      layout_.results.insert(layout_.results.end(), {batch * plan_.batch_sums + place, count});
    };
    for (Size column = first; column < first + data_.parameters(); ++column) {
      layout_.parameters.push_back(batch * plan_.batch_points + plan_.point(own, column));
      add_result(column);
    }
    for (Size k = 0; k < data_.values_of_point(); ++k) add_result(after_theta + k);
  }
}

void LaidOutPass::run(int count, const double* points, double* results) {
  if (!layout_.partials) lay_out(false);
  if (count == 0) return;
  const Size batches = ceil_div(count, plan_.batch_chains);
  points_.assign(batches * plan_.batch_points, 0.0);
  for (Size k = 0; k < count * data_.parameters(); ++k) points_[layout_.parameters[k]] = points[k];
  Arguments arguments = data_arguments_;
  SharedBuffer uploaded;
  if (plan_.takes_values) {
    gpu_.driver();
    const auto length = static_cast<Size>(points_.size());
    std::vector<std::byte> bytes(length * size_of(data_.type));
    convert(bytes.data(), data_.type, points_.data(), DType::kDouble, length);
    arguments.add_bytes(bytes.data(), bytes.size());
  } else {
    uploaded = gpu_.upload_as(data_.type, points_);
    arguments.add(*uploaded);
  }
  launch(std::move(arguments), batches, *layout_.partials);
  const std::vector<double> sums =
      read_sums(gpu_, data_.type, *layout_.partials, plan_.row_groups, batches * plan_.batch_sums);
  for (Size k = 0; k < count * (data_.parameters() + data_.values_of_point()); ++k) {
    const double* first = &sums[layout_.results[2 * k]];
    results[k] = std::accumulate(first, first + layout_.results[2 * k + 1], 0.0);
  }
}

const PassLayout* LaidOutPass::make_resident() {
  lay_out(true);
  points_.assign(ceil_div(chains_, plan_.batch_chains) * plan_.batch_points, 0.0);
  layout_.points = gpu_.upload_as(data_.type, points_);
  return &layout_;
}

void LaidOutPass::queue() {
  launch(Arguments(data_arguments_).add(*layout_.points), ceil_div(chains_, plan_.batch_chains),
         *layout_.partials);
}

}  // namespace gpubase::gpu
