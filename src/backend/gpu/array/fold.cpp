#include <algorithm>

#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/tiles.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kLoads = 8;
// Several rounds of groups, so that the last one leaves little of the device idle.
constexpr Size kTasksPerUnit = 16;
// A task's closing merge should be small beside its reading.
constexpr Size kLeastBatchesPerRun = 4;
// The kernels count along a run in 32 bits.
constexpr Size kLongestRun = Size{1} << 30;
// Work-items side by side that still read whole memory transactions.
constexpr Size kLeastLanesAcross = 64;
// Pairs that a lane draws before lanes share the middle axis.
constexpr Size kLeastDraws = 64;
// No fold has a larger State.
constexpr Size kStateBytes = 24;

KernelSpec fold_kernel(const char* path, Size group, Size batch, Fold fold, DType type,
                       Size width = 1) {
  constexpr const char* kFiles[] = {"array/folds/sum.cl",           "array/folds/mean.cl",
                                    "array/folds/mean.cl",          "array/folds/product.cl",
                                    "array/folds/extreme.cl",       "array/folds/extreme.cl",
                                    "array/folds/first_greatest.cl"};
  const bool is_whole_sum = fold == Fold::kSum && !is_real(type);
  const bool is_variant = fold == Fold::kMeanOfPresent || fold == Fold::kGreatest;
  return {path,
          group,
          define({{"BATCH", batch}, {"WIDTH", width}, {"VARIANT", is_variant ? 1 : 0}}),
          {is_real(type) ? "array/folds/total.cl" : nullptr,
           is_whole_sum ? "array/folds/whole_sum.cl" : kFiles[static_cast<int>(fold)]},
          std::to_string(static_cast<int>(fold))};
}

// How fold.cl's groups cover an array.
struct Layout {
  Axis axis;
  Size group;
  Size lanes_i;
  Size lanes_k;
  Size run;

  Layout(const Axis& whole, Size group_size, Size batch)
      : axis(whole),
        group(group_size),
        lanes_i(std::min(whole.inner, group_size)),
        run(whole.length) {
    const Size useful = floor_power_of_two(axis.length / batch);
    if (axis.inner > group) lanes_i = std::max(group / useful, std::min(group, kLeastLanesAcross));
    lanes_k = std::min(group / lanes_i, useful);
  }

  [[nodiscard]] Size tasks_i() const { return ceil_div(axis.inner, lanes_i); }
  [[nodiscard]] Size splits() const { return ceil_div(axis.length, run); }
  [[nodiscard]] Size tasks() const {
    return tasks_i() * splits() * ceil_div(axis.outer, group / lanes_i / lanes_k);
  }
  [[nodiscard]] Size groups() const { return std::min(tasks(), kMostGroups); }

  [[nodiscard]] Arguments arguments(const Buffer& result, const Buffer& partials) const {
    Arguments all;
    all.add(result, partials, axis.inner, axis.length, axis.outer, run);
    for (const Size count : {lanes_i, lanes_k, tasks_i(), splits(), tasks()})
      all.add(static_cast<unsigned>(count));
    return all;
  }
};

Size run_length(Size length, Size runs, Size step) {
  return std::clamp(round_up(ceil_div(length, runs), step), kLeastBatchesPerRun * step,
                    kLongestRun);
}

GpuDevice::Launcher prepare_fold(GpuDevice& gpu, const Program& program, Fold fold, Size batch,
                                 Size width) {
  return gpu.prepare([&](Size group) {
    return element_kernel(gpu, program,
                          fold_kernel("array/fold", group, batch, fold, program.type(), width));
  });
}

void fold_states(GpuDevice& gpu, const Buffer& states, Fold fold, DType type, const Axis& axis,
                 const Buffer& result) {
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    KernelSpec spec = fold_kernel("array/fold", group, kLoads / 2, fold, type);
    spec.macros += define({{"FROM_STATES", 1}});
    spec.generated_key += kernel_type(type);
    spec.generate = [type] { return generate_value_type(type); };
    return spec;
  });
  const Layout layout(axis, launch.group_size, kLoads / 2);
  launch(layout.groups(), layout.arguments(result, result).add(states).moves(states.bytes));
}

}  // namespace

void GpuArrays::fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) {
  const Program program(values);
  const Size width = gains_from_pairs(program, axis.inner) ? 2 : 1;
  const Size batch = width > 1 ? kLeastDraws : batch_length(program, kLoads);
  const GpuDevice::Launcher launch =
      prepare_fold(gpu_, program, fold, width > 1 ? 1 : batch, width);
  Layout layout({axis.inner / width, axis.length, axis.outer}, launch.group_size, batch);
  const Size runs = ceil_div(gpu_.limits().compute_units * kTasksPerUnit, layout.tasks());
  layout.run = run_length(axis.length, runs, layout.lanes_k * batch);

  const Axis of_states{axis.inner, layout.splits(), axis.outer};
  const SharedBuffer states =
      of_states.length > 1
          ? gpu_.pool().allocate(axis.inner * of_states.length * axis.outer * kStateBytes)
          : nullptr;
  const Size written =
      states ? states->bytes : axis.inner * axis.outer * size_of(result_type(fold, program.type()));
  launch(layout.groups(),
         with_program(gpu_, layout.arguments(result, states ? *states : result), program)
             .moves(program.bytes_read() + written));
  if (states) fold_states(gpu_, *states, fold, program.type(), of_states, result);
  finish_program(gpu_, program);
}

void GpuArrays::scan(const Expr& values, Fold fold, Buffer& result) {
  const Program program(values);
  const Size length = program.length();
  Size batch = batch_length(program, kLoads) | 1;
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    const auto bytes = [&] { return group * (batch * size_of(program.type()) + 2 * kStateBytes); };
    while (batch > 1 && bytes() > gpu_.limits().local_memory) batch -= 2;
    return element_kernel(gpu_, program,
                          fold_kernel("array/scan", group, batch, fold, program.type()));
  });
  const Size run =
      run_length(length, gpu_.limits().compute_units * kTasksPerUnit, launch.group_size * batch);
  const Size runs = ceil_div(length, run);
  const SharedBuffer states = gpu_.pool().allocate(runs * kStateBytes);
  if (runs > 1) {
    const GpuDevice::Launcher fold_runs =
        prepare_fold(gpu_, program, fold, batch_length(program, kLoads), 1);
    Layout layout({1, length, 1}, fold_runs.group_size, 1);
    layout.run = run;
    fold_runs(
        layout.groups(),
        with_program(gpu_, layout.arguments(result, *states), program).moves(program.bytes_read()));
  }
  launch(runs, with_program(gpu_, Arguments().add(result, *states, length, run), program)
                   .moves(program.bytes_read() + program.result_bytes()));
  finish_program(gpu_, program);
}

}  // namespace gpubase::gpu
