// A formula has the two tiers of an expression. Until its own kernel is ready, fixed kernels store
// its steps for one point after another, and add them up in the same order.

#include <algorithm>
#include <utility>

#include "array/fusion.h"
#include "array/tier.h"
#include "backend/gpu/array/feed.h"
#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "backend/gpu/linalg/multiply_vector.h"
#include "backend/gpu/linalg/row_code.h"
#include "exec/pieces.h"

namespace gpubase::gpu {
namespace {

// The sums that pass through local memory together.
constexpr Size kChunk = 8;
constexpr Size kPassGroupsPerUnit = 2;
// The rows of a work-item. Fewer do not repay a group's closing sums, and more would round more.
constexpr Size kLeastItemRows = 4;
constexpr Size kMostItemRows = 128;
// Those of row_pass.cl beside its sources.
constexpr Size kOwnArguments = 6;
// In multiply-adds: reading a number, and interpreting a step.
constexpr Size kWorkOfLoad = 8;
constexpr Size kWorkOfInterpreting = 100;
// About so many steps make one launch of the interpreter.
constexpr Size kStepsPerLaunch = 3;

Size work_of_row(const RowFormula& formula) {
  Size work = kWorkOfLoad * formula.sum_count();
  for (const RowStep& step : formula.steps)
    work += step.op != nullptr ? step.op->weight + step.op->library_work : kWorkOfLoad * step.count;
  return work;
}

// Those that several sums or stored steps need, so that none is computed twice.
std::vector<bool> steps_to_store(const RowFormula& formula) {
  constexpr int kNone = -1;
  std::vector<bool> is_stored(formula.steps.size());
  std::vector<int> kernel_of(formula.steps.size(), kNone);
  for (const RowSum& sum : formula.sums) is_stored[sum.step] = true;
  for (auto i = static_cast<int>(formula.steps.size()) - 1; i >= 0; --i) {
    const RowStep& step = formula.steps[i];
    const int kernel = is_stored[i] ? i : kernel_of[i];
    for (int k = 0; step.op != nullptr && k < step.op->arity; ++k) {
      const int from = step.operands[k];
      const int before = std::exchange(kernel_of[from], kernel);
      if (before != kNone && before != kernel && formula.steps[from].op != nullptr)
        is_stored[from] = true;
    }
  }
  return is_stored;
}

GpuDevice::Launcher prepare_sums(GpuDevice& gpu) {
  return gpu.prepare([](Size group) {
    return KernelSpec{"linalg/row_sums",
                      group,
                      define({{"CHUNK", kChunk},
                              {"BY_COLUMN", static_cast<Size>(RowSum::Kind::kByColumn)},
                              {"BY_GROUP", static_cast<Size>(RowSum::Kind::kByGroup)}}),
                      {"linalg/row_shares.cl"}};
  });
}

class GpuRowPass final : public RowPass {
 public:
  GpuRowPass(GpuDevice& gpu, RowFormula formula)
      : gpu_(gpu),
        formula_(std::move(formula)),
        width_(formula_.sum_count()),
        work_(work_of_row(formula_)),
        is_stored_(steps_to_store(formula_)) {
    const DriverLimits& limits = gpu.limits();
    const Size group = prepare_sums(gpu).group_size;
    const Size wanted = ceil_div(formula_.rows, limits.compute_units * kPassGroupsPerUnit * group);
    const Size most = std::clamp<Size>(limits.loop_turns / work_, 1, kMostItemRows);
    tile_length_ = group * std::min(std::max(wanted, kLeastItemRows), most);
    spec_ = {"linalg/row_pass", group, define({{"CHUNK", kChunk}}), {"linalg/row_shares.cl"}};
    spec_.generated_key = generate_row_code(formula_);
    spec_.generate = [this] { return spec_.generated_key; };
  }

  std::vector<double> run(const std::vector<Expr>& sources,
                          const std::vector<double>& numbers) override {
    const Size points = static_cast<Size>(numbers.size()) / formula_.numbers;
    const Call call{sources, numbers, points, gpu_.upload_as(kDouble, numbers),
                    gpu_.pool().allocate(tiles() * points * width_ * size_of(kDouble))};
    if (uses_own_kernel(points)) {
      run_compiled(call);
    } else {
      // A kernel for each part would only delay that of the whole.
      const ChosenTier interpreted(Tier::kInterpreted);
      Backlog backlog(gpu_, kDouble);
      for (Size point = 0; point < points; ++point) {
        backlog.add(interpreters_work());
        run_interpreted(call, point);
      }
    }
    return read_sums(gpu_, kDouble, *call.partials, tiles(), points * width_);
  }

 private:
  struct Call {
    const std::vector<Expr>& sources;
    const std::vector<double>& numbers;
    Size points;
    SharedBuffer sent_numbers;
    // For each tile, the sums of all points.
    SharedBuffer partials;
  };

  [[nodiscard]] Size tiles() const { return ceil_div(formula_.rows, tile_length_); }

  [[nodiscard]] double interpreters_work() const {
    const auto steps = static_cast<Size>(formula_.steps.size());
    return static_cast<double>(formula_.rows * (work_ + kWorkOfInterpreting * steps));
  }

  [[nodiscard]] Pace pace(Size work_of_row) const {
    return pace_for(gpu_, kDouble, static_cast<double>(work_of_row * tile_length_),
                    gpu_.limits().compute_units);
  }

  bool uses_own_kernel(Size points) {
    if (chosen_tier == Tier::kInterpreted) return false;
    KernelCache& kernels = gpu_.kernels();
    if (!kernels.is_ready(spec_)) {
      const Size launches = static_cast<Size>(formula_.steps.size()) / kStepsPerLaunch;
      const double loss =
          static_cast<double>(points) * seconds_lost(gpu_, launches, interpreters_work());
      if (chosen_tier == Tier::kAutomatic && loss <= kCompileSeconds) {
        note_loss(gpu_, spec_, loss);
        return false;
      }
      // With a smaller group it would add in another order.
      if (kernels.get(spec_).largest_group() < spec_.group_size) return false;
    }
    return true;
  }

  void run_compiled(const Call& call) {
    const GpuDevice::Launcher launch = gpu_.prepare([this](Size /*group*/) { return spec_; });
    Size bytes = 0;
    for (const Expr& source : call.sources) bytes += source->length * size_of(source->type);
    run_in_pieces(&gpu_, tiles() * call.points, pace(work_), [&](Size first, Size count) {
      Arguments arguments;
      arguments.add(*call.sent_numbers, *call.partials, formula_.rows, tile_length_, call.points,
                    first);
      for (const Expr& source : call.sources) arguments.add(*source->source.buffer);
      launch(count, arguments.moves(first == 0 ? bytes : 0));
    });
  }

  Expr values_of(const RowStep& step, const std::vector<Expr>& earlier, const Call& call,
                 Size point) {
    const Size rows = formula_.rows;
    const Size first = point * formula_.numbers + step.first;
    switch (step.kind) {
      case RowStep::Kind::kVector:
        return call.sources[step.source];
      case RowStep::Kind::kNumber:
        return scalar(call.numbers[first], kDouble, rows);
      case RowStep::Kind::kLookup:
        return gather(device_vector(call.sent_numbers, kDouble, first + step.count),
                      cast(call.sources[step.source], DType::kIndex) + index_scalar(first));
      case RowStep::Kind::kProduct: {
        const Array product = allocate_array(gpu_, kDouble, rows);
        multiply_vector(
            gpu_, kDouble,
            MatrixView::dense(*call.sources[step.source]->source.buffer, rows, step.count),
            {call.sent_numbers.get(), step.count, 1, step.count, first},
            MatrixView::dense(*product.buffer, rows, 1));
        return product.expression();
      }
      case RowStep::Kind::kOperation:
        break;
    }
    std::vector<Expr> operands(step.op->arity);
    for (int k = 0; k < step.op->arity; ++k) operands[k] = earlier[step.operands[k]];
    return fuse_silently(gpu_, *step.op, operands);
  }

  void run_interpreted(const Call& call, Size point) {
    std::vector<Expr> values;
    for (const RowStep& step : formula_.steps) {
      const Expr own = values_of(step, values, call, point);
      values.push_back(is_stored_[values.size()] ? store(gpu_, own).expression() : own);
    }
    const GpuDevice::Launcher launch = prepare_sums(gpu_);
    Size offset = point * width_;
    for (const RowSum& sum : formula_.sums) {
      const Buffer& own = *values[sum.step]->source.buffer;
      const Expr& source = sum.source >= 0 ? call.sources[sum.source] : values[sum.step];
      const Size bytes = formula_.rows * size_of(kDouble) +
                         (sum.source >= 0 ? source->length * size_of(source->type) : 0);
      const Size groups = tiles() * ceil_div(sum.count, kChunk);
      run_in_pieces(&gpu_, groups, pace(kChunk * kWorkOfLoad), [&](Size first, Size count) {
        launch(count,
               Arguments()
                   .add(own, *source->source.buffer, *source->source.buffer,
                        static_cast<int>(sum.kind), static_cast<int>(sum.count), *call.partials,
                        offset, call.points * width_, formula_.rows, tile_length_, first)
                   .moves(first == 0 ? bytes : 0));
      });
      offset += sum.count;
    }
  }

  GpuDevice& gpu_;
  RowFormula formula_;
  Size width_;
  Size work_;
  std::vector<bool> is_stored_;
  Size tile_length_ = 0;
  KernelSpec spec_{};
};

}  // namespace

std::unique_ptr<RowPass> GpuLinalg::build_row_pass(const RowFormula& formula) {
  const DriverLimits& limits = gpu_.limits();
  const auto is_product_tall = [&](const RowStep& step) {
    return step.kind != RowStep::Kind::kProduct || is_tall(formula.rows, step.count);
  };
  const Size arguments = kOwnArguments + static_cast<Size>(formula.source_types.size());
  const bool fits =
      formula.numbers > 0 && formula.numbers <= RowFormula::kMostNumbers &&
      formula.sum_count() <= RowFormula::kMostSums &&
      static_cast<Size>(formula.steps.size()) <= RowFormula::kMostSteps &&
      std::all_of(formula.steps.begin(), formula.steps.end(), is_product_tall) &&
      arguments * size_of(DType::kIndex) <= limits.argument_bytes &&
      (kChunk * limits.group_size + formula.numbers) * size_of(kDouble) <= limits.local_memory;
  return fits ? std::make_unique<GpuRowPass>(gpu_, formula) : nullptr;
}

}  // namespace gpubase::gpu
