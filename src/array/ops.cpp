#include "array/ops.h"

#include <array>
#include <string>
#include <unordered_map>

#include "array/ops/table.h"
#include "runtime/error.h"

namespace gpubase {
namespace {

class Index {
 public:
  Index() {
    ops::add_casts(table_);
    ops::add_arithmetic(table_);
    ops::add_logic(table_);
    ops::add_maths(table_);
    ops::add_complex(table_);
    ops::add_distributions(table_);
    ops::add_distribution_library(table_);
    ops::add_random(table_);
    ops::add_kernel_types(table_);
    for (const Op& op : table_.rows()) by_name_[op.name][static_cast<int>(op.operand)] = &op;
  }

  [[nodiscard]] const Op* find(std::string_view name, DType operand) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second[static_cast<int>(operand)];
  }

  [[nodiscard]] const std::vector<Op>& rows() const { return table_.rows(); }

 private:
  ops::Table table_;
  std::unordered_map<std::string_view, std::array<const Op*, kTypeCount>> by_name_;
};

const Index& the_index() {
  static const Index index;
  return index;
}

}  // namespace

const std::vector<Op>& all_ops() { return the_index().rows(); }

const Op* find_op(std::string_view name, DType operand) { return the_index().find(name, operand); }

const Op& require_op(std::string_view name, DType operand) {
  if (const Op* op = find_op(name, operand)) return *op;
  throw Error(ErrorKind::kInput, "`" + std::string(name) + "` is not defined for " +
                                     std::string(type_name(operand)) + " values.");
}

void convert(void* to, DType to_type, const void* from, DType from_type, Size count) {
  if (to_type != from_type) {
    require_op(type_name(to_type), from_type).loop(&from, to, count);
  } else if (count > 0) {
    std::memcpy(to, from, count * size_of(to_type));
  }
}

}  // namespace gpubase
