#include "recording/device_steps.h"

#include <numeric>

#include "array/fusion.h"
#include "array/groups.h"
#include "array/primitives.h"
#include "linalg/backend.h"
#include "recording/formulas.h"
#include "runtime/error.h"

namespace gpubase::recording {
namespace {

constexpr Size kMostSparseEntries = std::numeric_limits<SparseIndex>::max() / 2;
// One kernel chooses among so many parts of a join.
constexpr std::size_t kMostChosenParts = 4;

// For each of `length` places, the element that goes there, or -1. Empty if one has several.
Positions inverse_of(const Positions& positions, Size length) {
  Positions sources(length, -1);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (sources[positions[i]] >= 0) return {};
    sources[positions[i]] = static_cast<std::int32_t>(i);
  }
  return sources;
}

Expr host_integers(const Positions& values) {
  return host_vector(values.data(), DType::kInteger, static_cast<Size>(values.size()));
}

}  // namespace

template <class Make>
auto Workbench::kept(const std::shared_ptr<const void>& owner, Size length, const Make& make) {
  using Made = decltype(make());
  for (auto [at, end] = kept_.equal_range(owner.get()); at != end; ++at) {
    const Made* found = std::get_if<Made>(&at->second.values);
    if (found != nullptr && at->second.length == length && !at->second.owner.expired())
      return *found;
  }
  return std::get<Made>(kept_.emplace(owner.get(), Kept{owner, length, make()})->second.values);
}

void Workbench::forget_unused() {
  for (auto at = kept_.begin(); at != kept_.end();)
    at = at->second.owner.expired() ? kept_.erase(at) : std::next(at);
}

Expr Workbench::stored(const Expr& values) { return store(device_, values).expression(); }

Expr Workbench::on_own_device(const SharedResident& values) {
  const Array& array = values->array;
  if (array.device == &device_) return array.expression();
  return kept(values, array.length,
              [&] { return transfer(array, device_, array.type).expression(); });
}

Expr Workbench::numbers_of(const Step& constant) {
  if (constant.resident) return on_own_device(constant.resident);
  if (constant.is_number()) return scalar(constant.number, kDouble, constant.length);
  return kept(constant.numbers, constant.length, [&] {
    return stored(host_vector(constant.numbers.get(), kDouble, constant.length));
  });
}

Expr Workbench::positions_of(const Step& step, Size count) {
  if (step.resident) return on_own_device(step.resident);
  if (!step.positions) return counter(count) + index_scalar(step.axis.inner);
  return kept(step.positions, count, [&] { return stored(host_integers(*step.positions)); });
}

Expr Workbench::for_lanes(const Expr& values, Size length, Size lanes) {
  if (values->length == length * lanes) return values;
  if (values->is_scalar()) return scalar(values->scalar, values->type, length * lanes);
  return gather(stored(values), counter(length * lanes, {1, length}));
}

Expr Workbench::spread(const Step& step, const Expr& values, Size lanes) {
  const Size length = step.length * lanes;
  if (values->is_scalar()) return scalar(values->scalar, kDouble, length);
  const Size inner = step.axis.inner;
  const Expr blocks = counter(length, {inner * step.axis.length, 0});
  return gather(stored(values),
                inner == 1 ? blocks : counter(length, {1, inner}) + blocks * index_scalar(inner));
}

Expr Workbench::gather_from(const Expr& values, Size length, const Expr& positions, Size lanes) {
  const Size count = positions->length;
  const Expr own = cast(for_lanes(positions, count, lanes), DType::kIndex);
  return gather(stored(values),
                lanes == 1 ? own : own + counter(count * lanes, {count, 0}) * index_scalar(length));
}

Compressed Workbench::adding_matrix(const Step& step, Size count) {
  const std::shared_ptr<const void> owner =
      step.resident ? std::shared_ptr<const void>(step.resident) : step.positions;
  return kept(owner, step.length, [&] {
    HostSparseStore ones(count, step.length, count);
    std::iota(ones.starts.get(), ones.starts.get() + count + 1, 0);
    std::fill_n(ones.values.get(), count, 1);
    const Array positions = store(device_, cast(positions_of(step, count), DType::kInteger));
    device_.download(ones.indices.get(), positions.type, *positions.buffer, positions.type, 0,
                     count);
    return upload_rows(device_, transposed(ones.view()).view(), kDouble);
  });
}

// Where no two elements meet, it is a gather. A GPU's sums by group would wait for each other in a
// large group, so there it is a sparse product.
Expr Workbench::scatter(const Step& step, const Expr& values, Size count, Size lanes) {
  Expr sources;
  if (step.positions) {
    sources = kept(step.positions, -step.length, [&] {
      const Positions inverse = inverse_of(*step.positions, step.length);
      return inverse.empty() ? nullptr : stored(host_integers(inverse));
    });
  } else if (!step.resident) {
    sources = operation(
        "if_below", {counter(step.length) - index_scalar(step.axis.inner), index_scalar(count)});
  }
  if (!sources && (device_.info().backend == "cpu" || count > kMostSparseEntries))
    return fold_by_group(device_, values, Fold::kSum, positions_of(step, count), 0, step.length);
  if (!sources) {
    const Array terms = store(device_, values);
    const Array sums = allocate_array(device_, kDouble, step.length * lanes);
    multiply_sparse(device_, adding_matrix(step, count),
                    MatrixView::dense(*terms.buffer, count, lanes),
                    MatrixView::dense(*sums.buffer, step.length, lanes));
    return sums.expression();
  }
  const Expr own = cast(for_lanes(sources, step.length, lanes), DType::kIndex);
  return operation("ifelse", {operation(">=", {own, index_scalar(0)}),
                              gather_from(values, count, sources, lanes), scalar(0)});
}

Expr Workbench::join(const Graph& graph, const Step& step, const std::vector<Expr>& parts,
                     Size lanes) {
  // A copy takes a launch for each part of each lane.
  if (lanes > 1 && parts.size() <= kMostChosenParts) {
    const Expr place = counter(step.length * lanes, {1, step.length});
    const Expr lane = counter(step.length * lanes, {step.length, 0});
    Expr joined;
    for (Size k = 0, first = 0; first < step.length; first += graph[step.operands[k++]].length) {
      const Size length = graph[step.operands[k]].length;
      const Expr own = place - index_scalar(first);
      const Expr part =
          parts[k]->is_scalar()
              ? scalar(parts[k]->scalar, kDouble, place->length)
              : gather(stored(parts[k]),
                       parts[k]->length == length ? own : own + lane * index_scalar(length));
      joined = k == 0
                   ? part
                   : operation("ifelse", {operation(">=", {own, index_scalar(0)}), part, joined});
    }
    return joined;
  }
  std::vector<Expr> pieces;
  for (Size lane = 0; lane < lanes; ++lane) {
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const Size length = graph[step.operands[k]].length;
      pieces.push_back(parts[k]->length == length ? parts[k]
                                                  : slice(stored(parts[k]), lane * length, length));
    }
  }
  return concatenate(device_, pieces);
}

Expr Workbench::product(const Step& step, const Expr& left, const Expr& right, Size lanes) {
  const auto [m, depth, n] = step.axis;
  const Array a = store(device_, left);
  const Array b = store(device_, right);
  const Array c = allocate_array(device_, kDouble, step.length * lanes);
  // The points' own factors stand side by side, so one read of the data serves them all.
  const bool is_one = a.length == m * depth && step.option != kRight;
  const Size columns = is_one ? n * lanes : n;
  const auto view = [](const Array& of, Size rows, Size across, bool is_transposed, Size lane) {
    const Size offset = of.length > rows * across ? lane * rows * across : 0;
    return MatrixView{of.buffer.get(), rows,         across, is_transposed ? across : rows,
                      offset,          is_transposed};
  };
  for (Size lane = 0; lane < (is_one ? 1 : lanes); ++lane) {
    device_.linalg().multiply(kDouble, view(a, m, depth, step.option == kLeft, lane),
                              view(b, depth, columns, step.option == kRight, lane),
                              view(c, m, columns, false, lane), {});
  }
  return c.expression();
}

Expr Workbench::compute(const Graph& graph, const Step& step, const std::vector<Expr>& operands,
                        Size lanes) {
  const Expr& first = operands.front();
  const Size count = graph[step.operands.front()].length;
  const Axis& axis = step.axis;
  switch (step.kind) {
    case Kind::kOperation: {
      std::vector<Expr> all = operands;
      for (Expr& operand : all) operand = for_lanes(operand, step.length, lanes);
      return fuse_silently(device_, *step.op, all);
    }
    case Kind::kSpread:
      return spread(step, first, lanes);
    case Kind::kFold:
      return fold_along(device_, first, static_cast<Fold>(step.option),
                        {axis.inner, axis.length, axis.outer * lanes}, 0);
    case Kind::kScan:
      return first->length == axis.length ? scan(device_, first, Fold::kSum)
                                          : scan_runs(device_, first, Fold::kSum, axis.length);
    case Kind::kGather:
      return gather_from(first, count, positions_of(step, step.length), lanes);
    case Kind::kScatter:
      return scatter(step, first, count, lanes);
    case Kind::kJoin:
      return join(graph, step, operands, lanes);
    case Kind::kProduct:
      return product(step, first, operands.back(), lanes);
    case Kind::kInput:
    case Kind::kConstant:
    case Kind::kSolve:
    case Kind::kCholesky:
    case Kind::kLogDeterminant:
    case Kind::kDeterminantSign:
      break;
  }
  throw Error(ErrorKind::kDevice, "That step of a recording is computed on the host.");
}

}  // namespace gpubase::recording
