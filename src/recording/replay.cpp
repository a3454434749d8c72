#include "recording/replay.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "recording/formulas.h"
#include "recording/host_steps.h"
#include "runtime/host.h"

namespace gpubase::recording {
namespace {

// More lanes than fill these would leave the host's cache, or take too much of a card's memory.
constexpr Size kHostNumbers = Size{1} << 17;
constexpr Size kDeviceShare = 64;
constexpr int kTasksPerPoll = 1 << 12;

}  // namespace

Replay::Replay(const Graph& graph, const std::vector<Id>& results, Workbench& workbench,
               Input laned, Size wanted_lanes, const Known& known)
    : graph_(graph),
      workbench_(workbench),
      schedule_(graph, results, laned, known),
      jobs_(row_jobs_of(schedule_, workbench.device())),
      slots_(schedule_.tasks.size()),
      on_device_(schedule_.tasks.size()) {
  // A job computes again the long steps of earlier stages, and so needs their numbers again.
  for (const RowJob& job : jobs_) {
    for (const int index : job.numbers) schedule_.tasks[index].last_user = -1;
  }
  lay_out(wanted_lanes, known);
}

void Replay::lay_out(Size wanted_lanes, const Known& known) {
  const std::vector<Task>& tasks = schedule_.tasks;
  const auto count = static_cast<int>(tasks.size());
  // Offsets in numbers: those for each lane, and those for all.
  std::vector<Size> offsets(count, -1);
  Size wide = 0;
  Size shared = 0;
  Size on_device = 0;
  std::unordered_map<Size, std::vector<Size>> free_by_length;
  for (int i = 0; i < count; ++i) {
    const Task& task = tasks[i];
    const Size length = task.step->length;
    if (task.is_on_device && task.is_laned && task.is_stored) on_device += length;
    if (task.is_on_device && task.is_laned) on_device = std::max(on_device, length);
    const auto found = known.empty() ? known.end() : known.find(task.id);
    const double* given = found != known.end() ? found->second.data() : task.step->numbers.get();
    slots_[i].lane_step = task.is_laned || length == 1 ? length * size_of(task.step->type) : 0;
    if (given != nullptr) {
      slots_[i].data = reinterpret_cast<std::byte*>(const_cast<double*>(given));
    } else if (task.is_wanted_on_host ||
               (!task.is_on_device && task.step->kind != Kind::kConstant)) {
      std::vector<Size>& free = free_by_length[length];
      Size& end = slots_[i].lane_step > 0 ? wide : shared;
      // A download may come before the last read of what the slot held.
      const bool reuses = task.is_laned && !task.is_on_device && !free.empty();
      offsets[i] = reuses ? free.back() : std::exchange(end, end + length);
      if (reuses) free.pop_back();
    }
    for (int k = 0; k < task.operand_count && task.is_laned; ++k) {
      const int from = schedule_.operand(task, k);
      const auto first = schedule_.operands.begin() + task.first_operand;
      const bool is_repeated =
          task.step->kind == Kind::kJoin || std::find(first, first + k, from) != first + k;
      if (tasks[from].last_user == i && offsets[from] >= 0 && !is_repeated)
        free_by_length[tasks[from].step->length].push_back(offsets[from]);
    }
  }

  // A CPU gains more from keeping one point in its cache than from sharing a read of the data.
  Device& device = workbench_.device();
  const Size device_room = device.info().backend == "cpu"
                               ? 0
                               : device.pool().capacity() / kDeviceShare / size_of(DType::kDouble);
  const Size most = on_device > 0 && jobs_.empty() ? device_room / on_device : wanted_lanes;
  lanes_ = std::clamp<Size>(std::min(most, std::max<Size>(4, kHostNumbers / (wide + 1))), 1,
                            wanted_lanes);

  memory_.resize(shared + wide * lanes_ + 1);
  for (int i = 0; i < count; ++i) {
    Slot& slot = slots_[i];
    if (offsets[i] >= 0) {
      slot.data = reinterpret_cast<std::byte*>(
          &memory_[slot.lane_step > 0 ? shared + offsets[i] * lanes_ : offsets[i]]);
    }
    const Step& step = *tasks[i].step;
    if (step.op != nullptr && step.length == 1 && tasks[i].is_laned) slot.loop = step.op->loop;
  }
  for (const int operand : schedule_.operands) addresses_.push_back(slots_[operand].data);
}

void Replay::prepare(const double* other_input) {
  std::fill(on_device_.begin(), on_device_.end(), nullptr);
  perform(0, schedule_.first_laned, 1, other_input);
  for (int i = 0; i < schedule_.first_laned; ++i) {
    const Slot& slot = slots_[i];
    for (Size lane = 1; lane < lanes_ && slot.lane_step > 0; ++lane)
      std::memcpy(slot.data + lane * slot.lane_step, slot.data, slot.lane_step);
  }
}

void Replay::run(Size count, const double* inputs) {
  // A run that was interrupted leaves its values behind.
  if (std::exchange(is_running_, true))
    std::fill(on_device_.begin() + schedule_.first_laned, on_device_.end(), nullptr);
  perform(schedule_.first_laned, static_cast<int>(slots_.size()), count, inputs);
  is_running_ = false;
}

const double* Replay::result(int k, Size lane) const {
  const Slot& slot = slots_[schedule_.results[k]];
  return reinterpret_cast<const double*>(slot.data + lane * slot.lane_step);
}

void Replay::remember(Known& known) const {
  for (int i = 0; i < schedule_.first_laned; ++i) {
    const Step& step = *schedule_.tasks[i].step;
    const auto* values = reinterpret_cast<const double*>(slots_[i].data);
    const bool is_at_hand = step.kind == Kind::kConstant && !step.resident;
    if (values != nullptr && step.type == DType::kDouble && !is_at_hand)
      known.try_emplace(schedule_.tasks[i].id, values, values + step.length);
  }
}

void Replay::perform(int first, int end, Size count, const double* inputs) {
  sums_due_.clear();
  downloads_due_.clear();
  reductions_.clear();
  int stage = 0;
  const bool has_jobs = !jobs_.empty() && first == schedule_.first_laned && first < end;
  const auto end_stage = [&] {
    for (const RowJob& job : jobs_) {
      if (has_jobs && job.stage == stage) perform_job(job, count);
    }
    fetch(count);
  };
  for (int i = first; i < end; ++i) {
    const Task& task = schedule_.tasks[i];
    if (task.stage != stage) {
      end_stage();
      stage = task.stage;
    }
    if (const Slot& slot = slots_[i]; slot.loop != nullptr) {
      slot.loop(&addresses_[task.first_operand], slot.data, count);
    } else if (task.is_on_device) {
      if (!has_jobs) perform_on_device(i, count);
    } else {
      perform_on_host(i, count, inputs);
    }
    if (i % kTasksPerPoll == kTasksPerPoll - 1) host().poll_interrupt();
  }
  end_stage();
}

void Replay::perform_on_host(int index, Size count, const double* inputs) {
  const Task& task = schedule_.tasks[index];
  const Step& step = *task.step;
  const Slot& slot = slots_[index];
  auto* numbers = reinterpret_cast<double*>(slot.data);
  if (task.operand_count == 0) {
    if (step.kind == Kind::kInput) std::copy_n(inputs, step.length * count, numbers);
    if (step.is_number() && numbers != nullptr) std::fill_n(numbers, step.length, step.number);
    if (step.resident && numbers != nullptr) {
      const Array& array = step.resident->array;
      array.device->download(numbers, DType::kDouble, *array.buffer, array.type, 0, array.length);
    }
    return;
  }
  const void* const* operands = &addresses_[task.first_operand];
  const auto lane_step = [&](int k) { return slots_[schedule_.operand(task, k)].lane_step; };
  bool is_contiguous = step.op != nullptr;
  for (int k = 0; k < task.operand_count && is_contiguous; ++k) is_contiguous = lane_step(k) > 0;
  if (is_contiguous) return run_on_host(*step.op, operands, slot.data, step.length * count);
  compute_on_host(graph_, step, operands, slot.data);
  lane_addresses_.resize(count > 1 ? task.operand_count : 0);
  for (Size lane = 1; lane < count; ++lane) {
    for (int k = 0; k < task.operand_count; ++k)
      lane_addresses_[k] = static_cast<const std::byte*>(operands[k]) + lane * lane_step(k);
    compute_on_host(graph_, step, lane_addresses_.data(), slot.data + lane * slot.lane_step);
  }
}

Expr Replay::on_device(int index, Size count) {
  const Task& task = schedule_.tasks[index];
  Expr& values = on_device_[index];
  if (task.step->kind == Kind::kConstant) return workbench_.numbers_of(*task.step);
  const Size length = task.step->length * (task.is_laned ? count : 1);
  const auto* numbers = reinterpret_cast<const double*>(slots_[index].data);
  if (length == 1) return scalar(*numbers);
  if (!values)
    values = store(workbench_.device(), host_vector(numbers, DType::kDouble, length)).expression();
  return values;
}

void Replay::perform_on_device(int index, Size count) {
  host().poll_interrupt();
  const Task& task = schedule_.tasks[index];
  const Step& step = *task.step;
  std::vector<Expr> operands(task.operand_count);
  for (int k = 0; k < task.operand_count; ++k)
    operands[k] = on_device(schedule_.operand(task, k), count);
  for (int k = 0; k < task.operand_count; ++k) {
    const int from = schedule_.operand(task, k);
    if (schedule_.tasks[from].last_device_user == index) on_device_[from] = nullptr;
  }
  const bool is_sum = step.kind == Kind::kFold && static_cast<Fold>(step.option) == Fold::kSum;
  if (is_sum && step.axis.inner == 1 && step.length < kLeastDeviceLength) {
    on_device_[index] = nullptr;
    reductions_.push_back({operands.front(), Statistic::kTotal, step.length * count});
    return sums_due_.push_back(index);
  }
  const Expr values = workbench_.compute(graph_, step, operands, count);
  const bool stores = task.is_wanted_on_host || (task.is_stored && !values->is_scalar());
  on_device_[index] = stores ? store(workbench_.device(), values).expression() : values;
  if (task.is_wanted_on_host) downloads_due_.emplace_back(index, on_device_[index]);
}

void Replay::perform_job(const RowJob& job, Size count) {
  host().poll_interrupt();
  std::vector<Expr> sources;
  sources.reserve(job.sources.size());
  for (const auto [index, is_positions] : job.sources) {
    const Expr values = is_positions
                            ? workbench_.positions_of(*schedule_.tasks[index].step, job.rows)
                            : on_device(index, 1);
    sources.push_back(store(workbench_.device(), values).expression());
  }
  const auto in_lane = [this](int index, Size lane) {
    return reinterpret_cast<double*>(slots_[index].data + lane * slots_[index].lane_step);
  };
  std::vector<double> numbers;
  for (Size lane = 0; lane < count; ++lane) {
    for (const int index : job.numbers) {
      const Step& step = *schedule_.tasks[index].step;
      if (step.length >= kLeastDeviceLength) {
        numbers.push_back(step.number);
      } else {
        numbers.insert(numbers.end(), in_lane(index, lane), in_lane(index, lane) + step.length);
      }
    }
  }
  const std::vector<double> sums = job.pass->run(sources, numbers);
  const double* next = sums.data();
  for (Size lane = 0; lane < count; ++lane) {
    for (const int index : job.results) {
      const Size length = schedule_.tasks[index].step->length;
      std::copy_n(std::exchange(next, next + length), length, in_lane(index, lane));
    }
  }
}

void Replay::fetch(Size count) {
  Device& device = workbench_.device();
  if (!reductions_.empty()) {
    const std::vector<Summary> found = device.arrays().reduce(reductions_);
    auto next = found.begin();
    for (const int index : sums_due_) {
      auto* sums = reinterpret_cast<double*>(slots_[index].data);
      for (Size i = 0; i < schedule_.tasks[index].step->length * count; ++i, ++next)
        sums[i] = next->missing != 0 ? kNan : next->total.value();
    }
  }
  for (const auto& [index, values] : downloads_due_) {
    device.download(slots_[index].data, DType::kDouble, *values->source.buffer, DType::kDouble, 0,
                    values->length);
  }
  sums_due_.clear();
  downloads_due_.clear();
  reductions_.clear();
}

}  // namespace gpubase::recording
