#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "array/array.h"

namespace gpubase::recording {

// A step's place in its graph. Its operands come before it.
using Id = std::int32_t;
// They count from 0.
using Positions = std::vector<std::int32_t>;

// Doubles, or positions, that were on a device before they entered a graph.
struct Resident {
  Array array;
  // Known once it has been asked.
  mutable std::optional<bool> is_finite{};
};
using SharedResident = std::shared_ptr<const Resident>;

// The inputs of a graph, as bits. The direction is that of a product with the Hessian.
enum Input : std::uint8_t { kParameters = 1, kDirection = 2 };

// Extents are in the step's `axis`. Matrices are stored by columns.
enum class Kind : std::uint8_t {
  kInput,
  kConstant,   // its `numbers` or `resident` ones, or else `number` throughout
  kOperation,  // element-wise, on operands of its own length
  kSpread,     // repeats its operand along the middle axis
  kFold,       // `option` is the Fold
  kScan,       // running sums of each run of axis.length
  kGather,     // at its `positions` or `resident` ones, or else at a run from axis.inner on
  kScatter,    // adds its operand to zeros at such positions
  kJoin,
  kProduct,         // inner by length times length by outer; `option` is a Transposed
  kSolve,           // an inner by inner matrix, and outer columns; NaN if rcond < `number`
  kCholesky,        // the upper factor from the upper triangle, or NaN
  kLogDeterminant,  // of its size
  kDeterminantSign,
};

enum Transposed : std::uint8_t { kNeither = 0, kLeft = 1, kRight = 2 };

struct Step {
  Kind kind = Kind::kInput;
  // Only element-wise operations give or take logicals. All else is in doubles.
  DType type = DType::kDouble;
  std::uint8_t option = 0;
  // Those on which it depends.
  std::uint8_t inputs = 0;
  // False if its derivative is 0 wherever it has one.
  bool is_smooth = false;
  Size length = 1;
  const Op* op = nullptr;
  std::vector<Id> operands;
  Axis axis{0, 0, 0};
  double number = 0;
  std::shared_ptr<const double> numbers;
  std::shared_ptr<const Positions> positions;
  // Only a step that a device takes has them.
  SharedResident resident;

  [[nodiscard]] bool is_number() const { return kind == Kind::kConstant && !numbers && !resident; }
  // Of a gather or scatter whose positions are not resident.
  [[nodiscard]] Size position(Size i) const { return positions ? (*positions)[i] : axis.inner + i; }
};

class Graph;

// A step of doubles, on which formulas can be written. A comparison gives 0, 1 or NA.
struct Term {
  Graph* graph = nullptr;
  Id id = -1;

  explicit operator bool() const { return graph != nullptr; }
  [[nodiscard]] const Step& step() const;
  [[nodiscard]] Size length() const { return step().length; }
};

// The steps of a function. Equal steps are merged, and those that change nothing are left out.
class Graph {
 public:
  [[nodiscard]] const Step& operator[](Id id) const { return steps_[id]; }
  [[nodiscard]] Size size() const { return static_cast<Size>(steps_.size()); }

  Term input(Input which, Size length);
  Term number(double value, Size length = 1);
  Term constant(std::shared_ptr<const double> numbers, Size length);
  Term constant(std::vector<double> numbers);
  Term constant(SharedResident numbers);

  // A row of the tables in array/ops/. Shorter operands are recycled.
  Term apply(std::string_view name, std::vector<Term> operands);
  Term recycle(Term x, Size length);
  Term spread(Term x, const Axis& axis);
  // Takes kSum, kLeast or kGreatest.
  Term fold(Term x, Fold fold, const Axis& axis);
  Term scan(Term x, Size run_length);
  Term slice(Term x, Size first, Size count);
  Term gather(Term x, Positions positions);
  Term gather(Term x, SharedResident positions);
  Term scatter(Term x, Positions positions, Size length);
  Term scatter(Term x, SharedResident positions, Size length);
  Term join(const std::vector<Term>& parts);
  Term product(Term a, Term b, const Axis& extents, Transposed transposed = kNeither);
  Term solve(Term a, Term b, Size order, double least_rcond = 0);
  // One of the kinds that take a square matrix alone.
  Term of_square(Kind kind, Term a, Size order);

 private:
  Term add(Step step);
  void grow_table();
  Term apply(const Op& op, std::vector<Term> operands);
  Term convert(Term x, DType type);
  Term simplified(const Op& op, const std::vector<Term>& operands);
  // The one number that all its elements are, if that is known.
  Term uniform_value(Term x);

  // References stay valid while it grows.
  std::deque<Step> steps_;
  // A hash table with open addressing, at most half full. A long loop has millions of steps.
  struct Entry {
    std::uint32_t hash = 0;
    Id id = -1;
  };
  std::vector<Entry> by_hash_ = std::vector<Entry>(64);
};

inline const Step& Term::step() const { return (*graph)[id]; }

}  // namespace gpubase::recording
