#include "models/rows/model_rows.h"

#include "models/rows/device_rows.h"

namespace gpubase {
namespace {

// About as many as a fit makes for its one upload.
constexpr int kProbePasses = 6;

class SharedRows final : public Rows {
 public:
  SharedRows(const Team& team, const std::vector<ModelInput>& parts) : members_(team.size()) {
    for (const Device* device : team) require_doubles(*device);
    const Size columns = parts.front().columns;
    double rows = 0;
    for (const ModelInput& part : parts) rows += static_cast<double>(part.rows);
    const auto probe = [&](Device& device, double fraction) {
      const std::vector<double> zeros(columns + 1);
      const Query query = NewtonQuery{{kLogistic, true}, {zeros, zeros, zeros}};
      DeviceRows some(device, parts, {0, 0, fraction}, false);
      for (int pass = 0; pass < kProbePasses; ++pass) some.answer(query);
    };
    shares_ = divide(team, {"fit " + std::to_string(columns), rows, probe});
    run_together(shares_, [&](const Share& mine) {
      members_[mine.member] = std::make_unique<DeviceRows>(*team[mine.member], parts, mine, false);
    });
  }

  Answer answer(const Query& query) override {
    std::vector<Answer> answers(members_.size());
    run_together(shares_, [&](const Share& mine) {
      answers[mine.member] = members_[mine.member]->answer(query);
    });
    Answer all;
    for (Answer& answer : answers) all.merge(std::move(answer));
    return all;
  }

 private:
  std::vector<Share> shares_;
  std::vector<std::unique_ptr<DeviceRows>> members_;
};

}  // namespace

std::unique_ptr<Rows> place_rows(const Team& team, const std::vector<ModelInput>& parts,
                                 bool must_stay) {
  if (team.size() > 1 && !parts.empty()) return std::make_unique<SharedRows>(team, parts);
  return std::make_unique<DeviceRows>(*team.front(), parts, Share{0, 0, 1}, must_stay);
}

}  // namespace gpubase
