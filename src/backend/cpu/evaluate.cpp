#include "backend/cpu/evaluate.h"

#include <algorithm>
#include <cstddef>

#include "backend/cpu/simd.h"
#include "core/threads.h"

namespace gpubase::cpu {
namespace {

// The intermediate values of a block stay in the first-level cache.
constexpr Size kBlock = 1024;
// One task and one partial result. It is fixed, so the number of threads changes no bit.
constexpr Size kTile = 32 * kBlock;

// Runs a program one block at a time, each step into a block of its own.
class Interpreter {
 public:
  explicit Interpreter(const Program& program)
      : steps_(program.steps()), values_(steps_.size()), blocks_(steps_.size()) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Node& node = *steps_[i].node;
      if (node.kind == Node::Kind::kVector) continue;
      blocks_[i].resize(kBlock);
      values_[i] = blocks_[i].data();
      if (node.kind == Node::Kind::kScalar) {
        const std::vector<double> copies(kBlock, node.scalar);
        convert(blocks_[i].data(), node.type, copies.data(), DType::kDouble, kBlock);
      }
    }
  }

  const void* run(Size first, Size count) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Node& node = *steps_[i].node;
      if (node.kind == Node::Kind::kVector) {
        const void* data = node.source.on_host() ? node.source.host : node.source.buffer->handle;
        values_[i] = static_cast<const std::byte*>(data) + first * size_of(node.type);
      } else if (node.kind == Node::Kind::kOperation) {
        const void* operands[kMostOperands];
        for (int k = 0; k < kMostOperands; ++k) operands[k] = values_[steps_[i].operands[k]];
        node.op->loop(operands, blocks_[i].data(), count);
      }
    }
    return values_.back();
  }

 private:
  const std::vector<Program::Step>& steps_;
  std::vector<const void*> values_;
  std::vector<std::vector<double>> blocks_;
};

template <class Consume>
void for_each_block(const Program& program, Size first, Size count, const Consume& consume) {
  Interpreter interpreter(program);
  for (Size at = first; at < first + count; at += kBlock) {
    const Size size = std::min(kBlock, first + count - at);
    consume(interpreter.run(at, size), at, size);
  }
}

Summary summarise(Statistic statistic, const double* values, Size count) {
  const auto summarise_present = simd().summarise[static_cast<int>(statistic)];
  Summary summary = summarise_present(values, count);
  if (!std::isnan(summary.total.sum + summary.moments.squares.sum)) return summary;

  // Only a block that came out as NaN is searched for missing values.
  double present[kBlock];
  Size kept = 0;
  unsigned missing = 0;
  for (Size i = 0; i < count; ++i) {
    if (!std::isnan(values[i])) {
      present[kept++] = values[i];
    } else {
      missing |= is_na(values[i]) ? kSawNa : kSawNan;
    }
  }
  summary = kept > 0 ? summarise_present(present, kept) : Summary{};
  summary.missing = missing;
  return summary;
}

void reduce_one(const Reduction& reduction, std::vector<Summary>& summaries) {
  const Expr doubles = cast(reduction.values, DType::kDouble);
  const Program program(doubles);
  const Size length = program.length() / reduction.segments;
  const Size tiles = ceil_div(length, kTile);
  std::vector<Summary> partials(tiles * reduction.segments);
  parallel_for(tiles * reduction.segments, [&](Size index) {
    const Size start = index % tiles * kTile;
    Summary partial;
    for_each_block(
        program, index / tiles * length + start, std::min(kTile, length - start),
        [&](const void* values, Size, Size count) {
          partial.merge(summarise(reduction.statistic, static_cast<const double*>(values), count));
        });
    partials[index] = partial;
  });
  for (Size segment = 0; segment < reduction.segments; ++segment) {
    Summary& summary = summaries.emplace_back();
    for (Size tile = 0; tile < tiles; ++tile) summary.merge(partials[segment * tiles + tile]);
  }
}

}  // namespace

void evaluate(const Program& program, void* result) {
  const Size width = size_of(program.type());
  parallel_pieces(program.length(), kTile, [&](Size first, Size count) {
    for_each_block(program, first, count, [&](const void* values, Size at, Size size) {
      std::memmove(static_cast<std::byte*>(result) + at * width, values, size * width);
    });
  });
}

std::vector<Summary> reduce(const std::vector<Reduction>& reductions) {
  std::vector<Summary> summaries;
  for (const Reduction& reduction : reductions) reduce_one(reduction, summaries);
  return summaries;
}

}  // namespace gpubase::cpu
