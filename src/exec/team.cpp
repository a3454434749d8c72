#include "exec/team.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <numeric>
#include <utility>

#include "runtime/host.h"
#include "runtime/profile.h"

namespace gpubase {
namespace {

// A probe grows fourfold between these fractions, until it lasts long enough to be a measure.
constexpr double kSmallestProbe = 1.0 / 4096;
constexpr double kLargestProbe = 1.0 / 16;
constexpr double kLongEnough = 0.02;
// The others get a little less than their due, so that the fastest seldom waits for them.
constexpr double kHelperMargin = 0.9;
// Devices can slow one another down. So after this many calls the fastest tries one alone.
constexpr int kCallsBeforeTrial = 2;
// A smaller gain from sharing may be noise.
constexpr double kLeastGain = 1.1;
constexpr std::chrono::milliseconds kBetweenPolls{20};

// Rates are in the work's size a second.
struct Record {
  std::vector<double> rates;
  std::size_t fastest = 0;
  int calls = 0;
  double together = 0;
  double alone = 0;
};

double probe_rate(Device& device, const Work& work) {
  const auto seconds_for = [&](double fraction) {
    const double start = host_seconds();
    work.probe(device, fraction);
    return std::max(host_seconds() - start, 1e-9);
  };
  double fraction = kSmallestProbe;
  // The quicker of two, since the first may compile or allocate.
  double seconds = std::min(seconds_for(fraction), seconds_for(fraction));
  while (seconds < kLongEnough && fraction < kLargestProbe) {
    fraction *= 4;
    seconds = std::min(seconds_for(fraction), seconds_for(fraction));
  }
  return work.size * fraction / seconds;
}

Record& record_of(const Team& team, const Work& work) {
  static std::map<std::string, Record> records;
  std::string key = work.kind + ' ' + std::to_string(std::ilogb(work.size));
  for (const Device* device : team) key += ' ' + device->info().id;
  if (const auto found = records.find(key); found != records.end()) return found->second;
  Record record;
  for (Device* device : team) record.rates.push_back(probe_rate(*device, work));
  record.fastest =
      std::max_element(record.rates.begin(), record.rates.end()) - record.rates.begin();
  return records[key] = record;
}

std::vector<Share> in_proportion(const Record& record) {
  std::vector<double> weights = record.rates;
  weights[record.fastest] /= kHelperMargin;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Share> shares;
  double from = 0;
  for (std::size_t member = 0; member < weights.size(); ++member) {
    const double to =
        member + 1 == weights.size() ? 1 : std::min(1.0, from + weights[member] / total);
    shares.push_back({member, std::exchange(from, to), to});
  }
  std::swap(shares.front(), shares[record.fastest]);
  return shares;
}

bool has_choice(const Team& team, const Work& work) { return team.size() > 1 && work.size > 0; }

// Side threads end before anything that they use, whatever is thrown.
struct SideThreads {
  std::atomic<bool> must_stop{false};
  std::vector<std::future<void>> results;

  SideThreads() = default;
  SideThreads(const SideThreads&) = delete;
  SideThreads& operator=(const SideThreads&) = delete;
  ~SideThreads() { must_stop = true; }
};

}  // namespace

std::vector<Share> divide(const Team& team, const Work& work) {
  return has_choice(team, work) ? in_proportion(record_of(team, work))
                                : std::vector<Share>{{0, 0, 1}};
}

std::vector<double> run_together(const std::vector<Share>& shares,
                                 const std::function<void(const Share&)>& task) {
  std::vector<double> seconds(shares.size());
  const double start = host_seconds();
  const auto run = [&](std::size_t i) {
    task(shares[i]);
    seconds[i] = std::max(host_seconds() - start, 1e-9);
  };
  SideThreads others;
  for (std::size_t i = 1; i < shares.size(); ++i) {
    others.results.push_back(std::async(std::launch::async, [&, i] {
      side_thread_stop() = &others.must_stop;
      run(i);
    }));
  }
  run(0);
  for (std::future<void>& result : others.results) {
    while (result.wait_for(kBetweenPolls) != std::future_status::ready) host().poll_interrupt();
    result.get();
  }
  return seconds;
}

void share(const Team& team, const Work& work, const std::function<void(const Share&)>& task) {
  if (!has_choice(team, work)) return task({0, 0, 1});
  Record& record = record_of(team, work);
  const bool is_alone =
      record.calls == kCallsBeforeTrial || kLeastGain * record.alone > record.together;
  const std::vector<Share> shares =
      is_alone ? std::vector<Share>{{record.fastest, 0, 1}} : in_proportion(record);
  const std::vector<double> seconds = run_together(shares, task);
  ++record.calls;
  const double rate = work.size / *std::max_element(seconds.begin(), seconds.end());
  if (is_alone) {
    record.alone = std::max(record.alone, rate);
    return;
  }
  record.together = rate;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    record.rates[shares[i].member] = work.size * (shares[i].to - shares[i].from) / seconds[i];
  }
}

}  // namespace gpubase
