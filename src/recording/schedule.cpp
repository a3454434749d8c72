#include "recording/schedule.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/host.h"

namespace gpubase::recording {
namespace {

constexpr std::size_t kCollectedPerPoll = 1 << 18;
// A device takes a launch for each part.
constexpr int kMostJoinedOnDevice = 64;

bool suits_device(const Step& step, Size longest_operand, Size least_on_device) {
  const bool is_long = step.length >= least_on_device;
  switch (step.kind) {
    case Kind::kOperation:
    case Kind::kSpread:
    case Kind::kScan:
    case Kind::kGather:
      return is_long;
    case Kind::kJoin:
      return is_long && step.operands.size() <= kMostJoinedOnDevice;
    case Kind::kFold:
    case Kind::kScatter:
    case Kind::kProduct:
      return is_long || longest_operand >= least_on_device;
    case Kind::kInput:
    case Kind::kConstant:
    case Kind::kSolve:
    case Kind::kCholesky:
    case Kind::kLogDeterminant:
    case Kind::kDeterminantSign:
      break;
  }
  return false;
}

bool takes_expressions(Kind kind) {
  return kind == Kind::kOperation || kind == Kind::kFold || kind == Kind::kScan ||
         kind == Kind::kJoin;
}

// To compute it again is no more than to read it.
bool is_only_a_read(Kind kind) { return kind == Kind::kSpread || kind == Kind::kGather; }

}  // namespace

Schedule::Schedule(const Graph& graph, const std::vector<Id>& wanted, Input laned,
                   const Known& known, Size least_on_device) {
  collect(graph, wanted, known);
  place(laned, least_on_device);
  choose_stored();
  sort();
}

void Schedule::collect(const Graph& graph, const std::vector<Id>& wanted, const Known& known) {
  const auto is_known = [&known](Id id) { return !known.empty() && known.count(id) > 0; };
  // A test in a loop needs only a few steps of a long graph, and a replay needs most of them.
  std::unordered_map<Id, int> of_few;
  std::vector<int> of_most(known.empty() ? graph.size() : 0);
  const auto number_of = [&](Id id) -> int& { return known.empty() ? of_most[id] : of_few[id]; };
  std::vector<Id> needed;
  const auto need = [&](Id id) {
    if (std::exchange(number_of(id), 1) == 0) needed.push_back(id);
  };
  std::for_each(wanted.begin(), wanted.end(), need);
  for (std::size_t next = 0; next < needed.size(); ++next) {
    const std::vector<Id>& own = graph[needed[next]].operands;
    if (!is_known(needed[next])) std::for_each(own.begin(), own.end(), need);
    if (next % kCollectedPerPoll == kCollectedPerPoll - 1) host().poll_interrupt();
  }
  std::sort(needed.begin(), needed.end());
  tasks.reserve(needed.size());
  for (const Id id : needed) {
    number_of(id) = static_cast<int>(tasks.size());
    Task& task = tasks.emplace_back(Task{&graph[id], id, static_cast<int>(operands.size())});
    if (is_known(id)) continue;
    for (const Id operand : task.step->operands) operands.push_back(number_of(operand));
    task.operand_count = static_cast<int>(task.step->operands.size());
  }
  for (const Id id : wanted) results.push_back(number_of(id));
}

// Short results always pass through the host, where the steps between two large ones are.
void Schedule::place(Input laned, Size least_on_device) {
  for (Task& task : tasks) {
    task.is_laned = (task.step->inputs & laned) != 0;
    Size longest = 0;
    for (int k = 0; k < task.operand_count; ++k)
      longest = std::max(longest, tasks[operand(task, k)].step->length);
    task.is_on_device =
        task.operand_count > 0 && suits_device(*task.step, longest, least_on_device);
    task.is_wanted_on_host = task.step->length < least_on_device;
    for (int k = 0; k < task.operand_count; ++k) {
      Task& from = tasks[operand(task, k)];
      const bool crosses = !task.is_on_device || from.step->length < least_on_device;
      from.is_wanted_on_host = from.is_wanted_on_host || crosses;
      if (from.is_laned == task.is_laned)
        task.stage = std::max(task.stage, from.stage + (crosses && from.is_on_device ? 1 : 0));
    }
  }
  for (const int result : results) tasks[result].is_wanted_on_host = true;
}

// What several kernels need is stored, so that nothing is computed twice.
void Schedule::choose_stored() {
  constexpr int kNone = -1;
  std::vector<int> kernel_of(tasks.size(), kNone);
  for (auto i = static_cast<int>(tasks.size()) - 1; i >= 0; --i) {
    const Task& task = tasks[i];
    if (!task.is_on_device) continue;
    const Kind kind = task.step->kind;
    const int kernel = task.is_stored || kind != Kind::kOperation ? i : kernel_of[i];
    for (int k = 0; k < task.operand_count; ++k) {
      Task& from = tasks[operand(task, k)];
      int& own = kernel_of[operand(task, k)];
      const bool is_shared = (own != kNone && own != kernel) || from.is_laned != task.is_laned;
      from.is_stored = from.is_stored || from.is_wanted_on_host || !takes_expressions(kind) ||
                       (is_shared && !is_only_a_read(from.step->kind));
      own = kernel;
    }
  }
}

void Schedule::sort() {
  std::vector<int> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Size> ranks(tasks.size());
  std::transform(tasks.begin(), tasks.end(), ranks.begin(), [](const Task& task) {
    return (task.is_laned ? Size{1} << 40 : 0) + Size{2} * task.stage + (task.is_on_device ? 1 : 0);
  });
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return ranks[a] < ranks[b]; });
  std::vector<int> place_of(tasks.size());
  std::vector<Task> sorted;
  sorted.reserve(tasks.size());
  for (const int i : order) {
    place_of[i] = static_cast<int>(sorted.size());
    sorted.push_back(tasks[i]);
    if (!tasks[i].is_laned) ++first_laned;
  }
  tasks = std::move(sorted);
  for (int& i : operands) i = place_of[i];
  for (int& i : results) i = place_of[i];

  for (int i = 0; i < static_cast<int>(tasks.size()); ++i) {
    for (int k = 0; k < tasks[i].operand_count; ++k) {
      Task& from = tasks[operand(tasks[i], k)];
      from.last_user = from.is_laned == tasks[i].is_laned ? i : -1;
      if (tasks[i].is_on_device) from.last_device_user = from.last_user;
    }
  }
  for (const int result : results) tasks[result].last_user = -1;
}

}  // namespace gpubase::recording
