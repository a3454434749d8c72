#include <algorithm>
#include <limits>
#include <utility>

#include "array/array.h"
#include "backend/gpu/array/feed.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/kernel_types.h"
#include "runtime/error.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kFoldLoads = 8;
// Several rounds of groups, so that the last one leaves little of the device idle.
constexpr Size kTasksPerUnit = 16;
// A task's closing merge should be small beside its reading.
constexpr Size kLeastBatchesPerRun = 4;
// The kernels count along a slice in 32 bits.
constexpr Size kLongestSlice = Size{1} << 30;
// The turns of all loops for one element, if none is unrolled.
constexpr Size kTurnsPerElement = 16;
// Work-items side by side that still read whole memory transactions.
constexpr Size kLeastLanesAcross = 64;
// Pairs that a lane draws before lanes share the middle axis.
constexpr Size kLeastDraws = 64;
// No fold has a larger State.
constexpr Size kStateBytes = 24;
// A shorter scan reads its values the second time from the cache.
constexpr Size kLeastChained = Size{1} << 21;
// A group holds its chunk while it waits for those before it, and a smaller one looks less far
// back.
constexpr Size kChainedGroup = 128;
// A work-item takes so many elements in the time that a scan needs to start.
constexpr Size kStepsOfScan = 256;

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
  // What one launch takes of each run.
  Size slice;

  Layout(const Axis& whole, Size group_size, Size batch)
      : axis(whole),
        group(group_size),
        lanes_i(std::min(whole.inner, group_size)),
        run(whole.length),
        slice(whole.length) {
    const Size useful = floor_power_of_two(axis.length / batch);
    if (axis.inner > group) lanes_i = std::max(group / useful, std::min(group, kLeastLanesAcross));
    lanes_k = std::min(group / lanes_i, useful);
  }

  [[nodiscard]] Size tasks_i() const { return ceil_div(axis.inner, lanes_i); }
  [[nodiscard]] Size splits() const { return ceil_div(axis.length, run); }
  [[nodiscard]] Size tasks() const {
    return tasks_i() * splits() * ceil_div(axis.outer, group / lanes_i / lanes_k);
  }
  [[nodiscard]] Size slices() const { return ceil_div(std::min(run, axis.length), slice); }
  [[nodiscard]] Size task_elements() const {
    return group / lanes_k * std::min(slice, axis.length);
  }
};

// Launches all tasks on each slice in turn. The last one writes `result`, if there is one and the
// runs are not split. `add_rest` adds the arguments after the layout's.
template <class AddRest>
void launch_fold(GpuDevice& gpu, const GpuDevice::Launcher& launch, const Layout& layout,
                 const Pace& pace, const Buffer* result, const Buffer& partials, Size bytes,
                 const AddRest& add_rest) {
  const Axis& axis = layout.axis;
  const Size tasks = layout.tasks();
  if (tasks > std::numeric_limits<unsigned>::max()) {
    throw Error(ErrorKind::kInput, "The result has too many elements for one call.");
  }
  run_in_pieces(&gpu, layout.slices() * tasks, pace, [&](Size first, Size count) {
    for (Size at = first, taken = 0; at < first + count; at += taken) {
      taken = std::min(first + count - at, tasks - at % tasks);
      const Size slice = at / tasks;
      const bool finishes =
          result != nullptr && layout.splits() == 1 && slice + 1 == layout.slices();
      Arguments arguments;
      arguments.add(finishes ? *result : partials, partials, axis.inner, axis.length, axis.outer,
                    layout.run, slice * layout.slice, layout.slice);
      for (const Size number :
           {layout.lanes_i, layout.lanes_k, layout.tasks_i(), layout.splits(), at % tasks}) {
        arguments.add(static_cast<unsigned>(number));
      }
      arguments.add(finishes ? 1U : 0U).moves(at == 0 ? bytes : 0);
      launch(taken, add_rest(std::move(arguments)));
    }
  });
}

void launch_fold(GpuDevice& gpu, const GpuDevice::Launcher& launch, const Layout& layout,
                 Feed& feed, const Buffer* result, const Buffer& partials, Size written) {
  const Program& program = feed.program();
  launch_fold(gpu, launch, layout, pace_of_groups(gpu, program, layout.task_elements()), result,
              partials, program.bytes_read() + written,
              [&](Arguments leading) { return feed.whole(std::move(leading)); });
}

// About `wanted` elements, in whole steps.
Size in_steps(Size wanted, Size step) {
  return std::max(round_up(wanted, step), kLeastBatchesPerRun * step);
}

// What `lanes` of a group's work-items can take together in one launch.
Size longest_slice(const GpuDevice& gpu, const Program& program, Size group, Size lanes) {
  const Size each = std::min(most_group_elements(gpu, program) / group,
                             gpu.limits().loop_turns / kTurnsPerElement);
  return std::min(lanes * each, kLongestSlice);
}

// Takes neighbours together if their extent is `inner`.
Describe fold_of_elements(Fold fold, Size inner) {
  return [fold, inner](Size group, const Program& form) {
    const bool in_pairs = gains_from_pairs(form, inner);
    return fold_kernel("array/fold", group, in_pairs ? 1 : batch_length(form, kFoldLoads), fold,
                       form.type(), in_pairs ? 2 : 1);
  };
}

GpuDevice::Launcher prepare_fold_of_states(GpuDevice& gpu, Fold fold, DType type) {
  return gpu.prepare([&](Size group) {
    KernelSpec spec = fold_kernel("array/fold", group, kFoldLoads / 2, fold, type);
    spec.macros += define({{"FROM_STATES", 1}});
    spec.generated_key += kernel_type(type);
    spec.generate = [type] { return generate_value_type(type); };
    return spec;
  });
}

void fold_states(GpuDevice& gpu, const Buffer& states, Fold fold, DType type, const Axis& axis,
                 const Buffer& result) {
  const GpuDevice::Launcher launch = prepare_fold_of_states(gpu, fold, type);
  const Layout layout(axis, launch.group_size, kFoldLoads / 2);
  launch_fold(gpu, launch, layout, {kMostGroups, 1, kMostGroups}, &result, result, states.bytes,
              [&](Arguments leading) { return leading.add(states); });
}

}  // namespace

void GpuArrays::fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) {
  const Describe kernel = fold_of_elements(fold, axis.inner);
  Feed feed(gpu_, values, Feed::Reach::kWhole, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Program& program = feed.program();
  const Size width = gains_from_pairs(program, axis.inner) ? 2 : 1;
  const Size batch = width > 1 ? kLeastDraws : batch_length(program, kFoldLoads);
  Layout layout({axis.inner / width, axis.length, axis.outer}, launch.group_size, batch);
  const Size runs = ceil_div(gpu_.limits().compute_units * kTasksPerUnit, layout.tasks());
  const Size step = layout.lanes_k * batch;
  layout.run = in_steps(ceil_div(axis.length, runs), step);
  layout.slice = std::min(
      layout.run, in_steps(longest_slice(gpu_, program, layout.group, layout.lanes_k), step));
  // Stored values are not taken in pairs, but are added in the same order.
  if (feed.is_interpreted()) layout.axis = axis;

  const Axis of_states{axis.inner, layout.splits(), axis.outer};
  const SharedBuffer states =
      of_states.length > 1 || layout.slices() > 1
          ? gpu_.pool().allocate(axis.inner * of_states.length * axis.outer * kStateBytes)
          : nullptr;
  const Size written =
      states ? states->bytes : axis.inner * axis.outer * size_of(result_type(fold, program.type()));
  launch_fold(gpu_, launch, layout, feed, &result, states ? *states : result, written);
  if (of_states.length > 1) fold_states(gpu_, *states, fold, program.type(), of_states, result);
  feed.finish();
}

void GpuArrays::scan(const Expr& values, Fold fold, Buffer& result) {
  const Size length = values->length;
  const bool is_chained = gpu_.limits().groups_may_wait && length >= kLeastChained;
  // The order of the additions depends on this.
  Size batch = batch_length(Program(values), is_chained ? 4 * kFoldLoads : kFoldLoads) | 1;
  std::vector<Describe> kernels = {[&](Size group, const Program& form) {
    if (is_chained) group = std::min(group, kChainedGroup);
    const auto bytes = [&] { return group * (batch * size_of(form.type()) + 2 * kStateBytes + 1); };
    while (batch > 1 && bytes() > gpu_.limits().local_memory) batch -= 2;
    KernelSpec spec = fold_kernel("array/scan", group, batch, fold, form.type());
    spec.macros += define({{"IS_CHAINED", is_chained ? 1 : 0}});
    return spec;
  }};
  if (!is_chained) kernels.push_back(fold_of_elements(fold, 1));
  Feed feed(gpu_, values, Feed::Reach::kWhole, kernels);
  const GpuDevice::Launcher launch = feed.prepare(kernels.front());
  const Program& program = feed.program();
  const Size chunk = launch.group_size * batch;
  const Size share = ceil_div(length, gpu_.limits().compute_units * kTasksPerUnit);
  const Size longest = longest_slice(gpu_, program, launch.group_size, launch.group_size);
  const Size run = is_chained ? chunk : in_steps(std::min(share, longest), chunk);
  const Size runs = ceil_div(length, run);
  const SharedBuffer states =
      is_chained ? copy(gpu_, scalar(0, DType::kIndex, runs * kStateBytes / 4 + 1)).buffer
                 : gpu_.pool().allocate(runs * kStateBytes);
  if (runs > 1 && !is_chained) {
    const GpuDevice::Launcher fold_runs = feed.prepare(kernels.back());
    Layout layout({1, length, 1}, fold_runs.group_size, 1);
    layout.run = layout.slice = run;
    launch_fold(gpu_, fold_runs, layout, feed, nullptr, *states, 0);
  }
  run_in_pieces(&gpu_, runs, pace_of_groups(gpu_, program, run), [&](Size first, Size count) {
    Arguments leading;
    leading.add(result, *states, length, run, static_cast<int>(first));
    if (first == 0) leading.moves(program.bytes_read() + program.result_bytes());
    launch(count, feed.whole(leading));
  });
  feed.finish();
}

bool GpuArrays::scan_runs(const Expr& values, Fold fold, Size length, Buffer& result) {
  const Program program(values);
  const Size runs = program.length() / length;
  const Size longest = longest_slice(gpu_, program, gpu_.limits().group_size, 1);
  if (length > std::min(runs * kStepsOfScan, longest)) return false;
  const Describe kernel = [fold](Size group, const Program& form) {
    return fold_kernel("array/scan_runs", group, batch_length(form, kFoldLoads), fold, form.type());
  };
  Feed feed(gpu_, values, Feed::Reach::kWhole, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Pace pace = pace_of_groups(gpu_, program, launch.group_size * length);
  run_in_pieces(&gpu_, ceil_div(runs, launch.group_size), pace, [&](Size first, Size count) {
    Arguments leading;
    leading.add(result, length, runs, first);
    if (first == 0) leading.moves(program.bytes_read() + program.result_bytes());
    launch(count, feed.whole(leading));
  });
  feed.finish();
  return true;
}

}  // namespace gpubase::gpu
